"""A model is stored as one safetensors file. `docs/model-format.md` describes the layout."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dinsift.decoding.confidence import ConfidenceModel
from dinsift.decoding.hmm.model import AddedWords, HmmModel
from dinsift.decoding.hmm.scorer import Stored
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, StateSet
from dinsift.errors import DinsiftError, ModelError
from dinsift.features.familiarity import KnownFace
from dinsift.features.lips import Eigenlips
from dinsift.features.settings import FeatureSettings
from dinsift.files import PathLike, describe, write_atomically
from dinsift.grammar.grammar import Grammar
from dinsift.jit import interpreted
from dinsift.models.registry import declared
from dinsift.outputs import Output, back_up_file, head_of
from dinsift.video.mouths import HEIGHT, WIDTH, Mouth
from dinsift.words import MAX_VOCABULARY_SIZE

FORMAT_VERSION = 3
_TRAINED_FORMAT_VERSION = 2  # a file without typed words still opens in earlier releases
MOST_BYTES = 500 * 10**6
BUNDLED_MODEL = Path(__file__).parents[1] / "bundled" / "digits.dinsift"

# One key, because safetensors writes several in a random order, and a model should always give the same bytes.
_METADATA_KEY = "dinsift"
_LARGE_BYTES = 100_000
_ADDED = "added."
_UPGRADE = "upgrade dinsift to open it"


class TypedWords(NamedTuple):
    """The arguments of a pretrained decoder. The file names the pretrained model, and does not contain it."""

    pretrained_model: str
    language: str
    grammar: Grammar | None
    spellings: Mapping[str, list[str]]


class ModelParts(NamedTuple):
    """The content of a model file. With both parts, `trained_model` spots its words among the typed ones."""

    trained_model: HmmModel | None
    typed_words: TypedWords | None = None


def save_model(model: HmmModel | ModelParts, path: PathLike, *, keep_backup: bool = False) -> None:
    content = serialize_model(model if isinstance(model, ModelParts) else ModelParts(model))
    if keep_backup:
        back_up_file(Path(path), content)
    write_atomically(Path(path), content)


def serialize_model(parts: ModelParts) -> bytes:
    trained_model, typed_words = parts
    description: dict[str, Any] = {
        "format_version": FORMAT_VERSION if typed_words else _TRAINED_FORMAT_VERSION
    }
    arrays: dict[str, NDArray[Any]] = {}
    if trained_model:
        trained_description, arrays = _flatten_model(trained_model)
        description |= trained_description
    if typed_words:
        grammar = typed_words.grammar and typed_words.grammar.store()
        description["typed"] = typed_words._asdict() | {"grammar": grammar}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    if copies := _find_duplicate_arrays(arrays):
        description["copies"] = copies
        arrays = {name: array for name, array in arrays.items() if name not in copies}
    description["sha256"] = _compute_checksum(description, arrays)
    return safetensors.numpy.save(arrays, {_METADATA_KEY: json.dumps(description)})


def _flatten_model(model: HmmModel) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    arrays = {"states.stay": model.states.stay, **model.confidence.store()}
    if model.added:
        arrays[f"{_ADDED}first_word"] = np.array([model.added.first_word])
        arrays |= {f"{_ADDED}{name}": array for name, array in model.added.confidence.store().items()}
    if model.eigenlips:
        arrays["eigenlips"] = model.eigenlips.components
        arrays |= {
            "face.basis": model.eigenlips.face.basis,
            "face.share": np.array([model.eigenlips.face.share]),
        }
        if model.eigenlips.state_means is not None:
            arrays["face.state_means"] = model.eigenlips.state_means
    description = {
        "system": model.system,
        "words": dict(zip(model.states.words, model.states.lengths, strict=True)),
        "features": asdict(model.features),
        "search": asdict(model.search),
        "scorer": _flatten_scorer(model.scorer.store(), "scorer", arrays),
        "grammar": model.grammar and model.grammar.store(),
        "grammar_version": 2,
        "training": dict(model.training),
    }
    return description, arrays


def model_output(path: PathLike) -> Output:
    """Any model may replace another."""
    return Output(Path(path), "model", is_model_file)


def is_model_file(path: Path) -> bool:
    """The metadata comes first in the file, after eight bytes of length."""
    return path.is_file() and head_of(path).startswith(f'{{"__metadata__":{{"{_METADATA_KEY}":'.encode(), 8)


def model_path(model: PathLike | None) -> Path:
    """`bundled` names the model that comes with dinsift, unless a file has that name."""
    if model is None or (str(model) == "bundled" and not Path(model).is_file()):
        return BUNDLED_MODEL
    return Path(model)


def load_model(path: PathLike) -> HmmModel:
    trained_model, typed_words = read_model_file(path)
    if typed_words or not trained_model:
        raise ModelError(
            f"{path}: this model has typed words, and a model with only trained words is required"
        )
    return trained_model


def read_model_file(path: PathLike) -> ModelParts:
    try:
        Path(path).open("rb").close()  # safetensors does not say why it cannot open a file
        if Path(path).stat().st_size > MOST_BYTES:
            raise ModelError(f"too large; a model may have {MOST_BYTES // 10**6} MB")
        with safetensors.safe_open(path, "numpy") as file:
            description = json.loads((file.metadata() or {})[_METADATA_KEY])
            if (version := description["format_version"]) > FORMAT_VERSION:
                raise ModelError(f"its format version {version} is newer than {FORMAT_VERSION}; {_UPGRADE}")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if description.pop("sha256") != _compute_checksum(description, arrays):
            raise ModelError("the model is damaged: its checksum is wrong; copy or train it again")
        arrays |= {name: arrays[first] for name, first in description.get("copies", {}).items()}
        typed_words = _restore_typed_words(description["typed"]) if "typed" in description else None
        if typed_words and not arrays:
            return ModelParts(None, typed_words)
        return ModelParts(
            _validate_model(_assemble_model(_migrate_description(description), arrays)), typed_words
        )
    except OSError as cause:
        raise ModelError(f"{path}: {describe(cause)}") from cause
    except DinsiftError as cause:
        raise ModelError(f"{path}: {cause}") from cause
    except (
        safetensors.SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as cause:
        raise ModelError(f"{path}: not a dinsift model, or a damaged one") from cause


def format_version(path: PathLike) -> int:
    """Return the format version of a valid model file."""
    with safetensors.safe_open(path, "numpy") as file:
        return int(json.loads(file.metadata()[_METADATA_KEY])["format_version"])


def _migrate_description(description: dict[str, Any]) -> dict[str, Any]:
    """Add the keys that earlier format versions lack."""
    if description["format_version"] == 1:
        description["features"]["spectrum_lead"] = 15
    description["features"].setdefault("online_context", False)
    if description["grammar"] is not None and "grammar_version" not in description:
        description["grammar"]["legacy"] = True
    return description


def _restore_typed_words(stored: Mapping[str, Any]) -> TypedWords:
    grammar = None if stored["grammar"] is None else Grammar.from_text(**stored["grammar"])
    spellings = {word: [*map(str, texts)] for word, texts in stored["spellings"].items()}
    return TypedWords(str(stored["pretrained_model"]), str(stored["language"]), grammar, spellings)


def _assemble_model(description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> HmmModel:
    grammar = None if description["grammar"] is None else Grammar.from_text(**description["grammar"])
    if len(words := description["words"]) > MAX_VOCABULARY_SIZE:
        raise ModelError(f"too large; a model may have {MAX_VOCABULARY_SIZE:,} words")
    if (
        not words
        or any(word.split() != [word] for word in words)
        or not isinstance(description["training"], dict)
    ):
        raise ValueError("invalid words or training metadata")
    added = {name.removeprefix(_ADDED): array for name, array in arrays.items() if name.startswith(_ADDED)}
    return HmmModel(
        system=description["system"],
        features=FeatureSettings(**description["features"]),
        states=StateSet(tuple(words), tuple(words.values()), arrays["states.stay"]),
        scorer=_restore_scorer(_unflatten_scorer(description["scorer"], "scorer", arrays)),
        search=SearchSettings(**description["search"]),
        grammar=grammar,
        training=description["training"],
        eigenlips=_restore_eigenlips(arrays) if "eigenlips" in arrays else None,
        confidence=ConfidenceModel.restore(arrays),
        added=AddedWords(int(added["first_word"].item()), ConfidenceModel.restore(added)) if added else None,
    )


def _restore_eigenlips(arrays: Mapping[str, NDArray[Any]]) -> Eigenlips:
    components = arrays["eigenlips"]
    if "face.basis" not in arrays:
        return Eigenlips(components, KnownFace(components))
    face = KnownFace(arrays["face.basis"], arrays["face.share"].item())
    return Eigenlips(components, face, arrays.get("face.state_means"))


def _validate_model(model: HmmModel) -> HmmModel:
    """Score three frames in interpreted mode, because compiled loops do not check array bounds."""
    mouths = [Mouth(0, np.zeros((HEIGHT, WIDTH, 3), np.uint8))]
    with interpreted(), np.errstate(all="ignore"):
        for part in model.scorer.leaves():
            if not part.checks_itself:
                states = StateSet.of({"any": part.state_count - FIRST_WORD_STATE})
                lips = model.eigenlips if "lips" in part.features else None
                part_model = HmmModel(
                    model.system, model.features, states, part, model.search, eigenlips=lips
                )
                scores = Scoring(part_model, 8000, mouths).push(
                    np.sin(np.arange(240, dtype=np.float32)), last=True
                )
                if scores.shape != (3, len(states)) or not np.isfinite(scores).all():
                    raise ValueError("the scores have the wrong shape, or are not finite")
    return model


def _restore_scorer(stored: Stored) -> Any:
    for scorer_class in chain.from_iterable(declared("model", "STORED")):
        if scorer_class.kind == stored.kind:
            return scorer_class.restore(stored, _restore_scorer)
    raise ModelError(f"it has a part of the unknown kind {stored.kind!r}; {_UPGRADE}")


def _flatten_scorer(stored: Stored, prefix: str, arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """Move the scorer's arrays into `arrays`, and give the rest as plain data."""
    arrays.update({f"{prefix}.{name}": array for name, array in stored.arrays.items()})
    parts = {name: _flatten_scorer(part, f"{prefix}.{name}", arrays) for name, part in stored.parts.items()}
    return {"kind": stored.kind, "settings": {**stored.settings}, "arrays": [*stored.arrays], "parts": parts}


def _find_duplicate_arrays(arrays: Mapping[str, NDArray[Any]]) -> dict[str, str]:
    """Map the name of each repeated large array, such as a shared encoder's, to its first name."""
    first_names: dict[str, str] = {}
    large = {
        name: _compute_checksum({}, {"": array})
        for name, array in arrays.items()
        if array.nbytes >= _LARGE_BYTES
    }
    return {
        name: first for name, key in large.items() if (first := first_names.setdefault(key, name)) != name
    }


def _unflatten_scorer(entry: Mapping[str, Any], prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Stored:
    scorer_arrays = {name: arrays[f"{prefix}.{name}"] for name in entry["arrays"]}
    parts = {
        name: _unflatten_scorer(part, f"{prefix}.{name}", arrays) for name, part in entry["parts"].items()
    }
    return Stored(entry["kind"], scorer_arrays, entry["settings"], parts)


def _compute_checksum(description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
