"""Resolves a pretrained model's name to a directory, and downloads it once, at a pinned revision."""

import logging
import os
from pathlib import Path

from dinsift.errors import ModelError
from dinsift.files import PathLike, describe_with_name

DEFAULT_MODEL = "whisper-base"
REVISIONS = {
    "whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
FILES = ("config.json", "generation_config.json", "tokenizer.json", "model.safetensors")
_ORGANIZATION = "openai/"
_PROBE_TIMEOUT_SECONDS = 60

_log = logging.getLogger(__name__)

# Otherwise each download also tells the hub which other libraries and tools the user runs.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def get_model_name(model: PathLike) -> str:
    """Return `model` without the hub's organization: "whisper-tiny" for "openai/whisper-tiny"."""
    return Path(model).as_posix().removeprefix(_ORGANIZATION)


def is_pretrained(model: PathLike | None) -> bool:
    """A trained model is a file, and a pretrained one is a directory or a name of `REVISIONS`."""
    if model is None:
        return False
    return Path(model).is_dir() or (get_model_name(model) in REVISIONS and not Path(model).exists())


def model_folder(model: PathLike, remedy: str = "and give that as --model") -> Path:
    """Return the directory of `model`. No request is made once all of its files are in Hugging Face's cache.

    If the download fails, the error ends with `remedy`, which says how to use a manual copy.
    """
    directory = Path(model)
    if not directory.is_dir():
        name = get_model_name(model)
        directory = _find_cached_model(name) or _download_model(name, remedy)
    if missing := [file_name for file_name in FILES if not (directory / file_name).is_file()]:
        raise ModelError(f"{model}: this directory is not a Whisper model, as it lacks {', '.join(missing)}")
    return directory


def get_model_reference(directory: Path) -> str:
    """Return the name of a downloaded model, which is valid on any machine, or else the absolute `directory`."""
    names = (name for name, revision in REVISIONS.items() if revision == directory.name)
    return next(names, str(directory.absolute()))


def is_downloaded(name: str) -> bool:
    return _find_cached_model(name) is not None


def _find_cached_model(name: str) -> Path | None:
    import huggingface_hub  # it is slow to import

    try:
        paths = [
            huggingface_hub.try_to_load_from_cache(_ORGANIZATION + name, file_name, revision=REVISIONS[name])
            for file_name in FILES
        ]
    except OSError:  # the download will name the unusable cache
        return None
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download_model(name: str, remedy: str) -> Path:
    import huggingface_hub

    repository, revision = _ORGANIZATION + name, REVISIONS[name]
    _log.info("Downloading %s from huggingface.co, once", repository)
    try:
        # Without a network this fails at once, where a download would retry for half a minute.
        url = huggingface_hub.hf_hub_url(repository, FILES[0], revision=revision)
        huggingface_hub.get_hf_file_metadata(url, timeout=_PROBE_TIMEOUT_SECONDS)
        paths = [
            huggingface_hub.hf_hub_download(repository, file_name, revision=revision) for file_name in FILES
        ]
    except Exception as cause:  # the HTTP client's errors share no base class with the library's
        reason, cause_remedy = _describe_download_error(cause)
        raise ModelError(
            f"cannot download {name}: {reason}",
            cli_remedy=f"{cause_remedy}; or copy {', '.join(FILES)} from https://huggingface.co/{repository}"
            f" into a directory, {remedy}",
            ui_remedy="try again later, or record takes of every word and press Train",
        ) from cause
    return Path(paths[0]).parent


def _describe_download_error(error: BaseException) -> tuple[str, str]:
    """Return the cause of `error`, and its remedy."""
    from huggingface_hub import constants, errors

    match error:
        case errors.LocalEntryNotFoundError(__cause__=BaseException() as cause):
            return _describe_download_error(cause)
        case errors.OfflineModeIsEnabled():
            return "offline mode is on", "unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE"
        case errors.HfHubHTTPError(response=response):
            status = f"{response.status_code} {response.reason_phrase}"
            return f"{response.url.host} answered {status}", "check HF_TOKEN, HF_ENDPOINT and any proxy"
        case OSError(errno=int()) if not isinstance(error, ConnectionError | TimeoutError):
            return (
                f"cannot write to the cache {constants.HF_HUB_CACHE}: {describe_with_name(error)}",
                "set HF_HOME to a writable directory with free space",
            )
    return f"the connection failed ({error or type(error).__name__})", "check the network, and try again"
