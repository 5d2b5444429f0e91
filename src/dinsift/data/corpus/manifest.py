"""A corpus in any of its layouts is read as a list of recordings."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dinsift.audio.files import SOUND_SUFFIXES
from dinsift.data.corpus.folders import read_transcripts_beside, read_word_folders
from dinsift.data.corpus.json_lines import read_json_lines
from dinsift.data.corpus.kaldi import read_kaldi
from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.table import read_table
from dinsift.errors import CorpusError
from dinsift.files import PathLike
from dinsift.words import has_dotless_i, list_words, split_words

WORKSPACE_MANIFEST = "corpus.tsv"
_COMMON_VOICE_MANIFEST = "validated.tsv"
_JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")


def read_manifest(path: PathLike, language: str = "en") -> list[Recording]:
    """Read a corpus, and lowercase its transcripts by the rules of `language`."""
    place, suffix = Path(path), _suffix(Path(path))
    if place.is_dir():
        recordings = _read_folder(place)
    elif suffix in SOUND_SUFFIXES:
        raise CorpusError(
            f"{place} is a recording; list it in a manifest, or give align its words with --text"
        )
    elif suffix in (".xlsx", ".xls", ".ods", ".numbers"):
        raise CorpusError(f"{place} is a spreadsheet's own file; save it as CSV UTF-8")
    else:
        recordings = (read_json_lines if suffix in _JSON_SUFFIXES else read_table)(place)
    if not recordings:
        raise CorpusError(f"{place}: no recordings are listed")
    if has_dotless_i(language):
        return [
            replace(recording, words=split_words(recording.raw_text, language)) for recording in recordings
        ]
    return recordings


def in_order(recordings: Iterable[Recording]) -> list[Recording]:
    """Sort by file, so that the layout and the order of the rows change no result."""
    return sorted(
        recordings, key=lambda each: (each.path.absolute().as_posix(), each.span, each.channel or 0)
    )


def corpus_files(corpus: PathLike, recordings: Iterable[Recording] | None = None) -> Iterator[Path]:
    """Yield every file that a corpus is made of. Without its `recordings`, it is read when they are needed."""
    yield (place := Path(corpus))
    if recordings is None:
        recordings = read_manifest(place) if place.is_file() or place.is_dir() else []
    yield from {
        file: None for each in recordings for file in (*each.listed_in, each.path, Path(each.video.path))
    }


def _suffix(file: Path) -> str:
    return Path(file.name.lower().removesuffix(".gz")).suffix


def _read_folder(folder: Path) -> list[Recording]:
    if (folder / "wav.scp").is_file():
        return read_kaldi(folder)
    for name in (WORKSPACE_MANIFEST, _COMMON_VOICE_MANIFEST):
        if (folder / name).is_file():
            return read_table(folder / name)
    if recordings := read_transcripts_beside(folder):
        return recordings
    # A folder of audio beside a manifest, such as clips, must not be taken for a word.
    manifests = _manifests_in(folder)
    if not any(map(_gainsays_its_folders, manifests.values())):
        return read_word_folders(folder)
    if len(manifests) > 1:
        raise CorpusError(f"{folder} holds several manifests; name one of {list_words(manifests)}")
    return next(iter(manifests.values()))


def _manifests_in(folder: Path) -> dict[str, list[Recording]]:
    found = {}
    for file in sorted(folder.glob("[!.]*")):
        if _suffix(file) in (".tsv", ".csv", *_JSON_SUFFIXES) and file.is_file():
            with suppress(CorpusError):
                found[file.name] = read_manifest(file)
    return found


def _gainsays_its_folders(recordings: Iterable[Recording]) -> bool:
    return any(
        each.words and each.words not in map(split_words, each.path.parent.parts) for each in recordings
    )
