"""A recipe's text becomes a plan, or a message that names the mistake."""

import difflib
import json
import math
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dinsift.audio.mixing import check_snr
from dinsift.errors import DinsiftError, SettingsError
from dinsift.experiments import trained_enhancer
from dinsift.experiments.recipe import Plan, Recipe, System, Variant
from dinsift.files import SMALL_FILE, read_text
from dinsift.settings import TrainingSettings
from dinsift.training.pipeline import check_systems

MOST_VARIANTS = 1000
_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    kind: TypeAdapter(kind) for kind in (Recipe, System, TrainingSettings)
}
_UNKNOWN = ("extra_forbidden", "unexpected_keyword_argument")


class _KeyMistakeError(SettingsError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def read_recipe(file: Path, data: Path | None) -> Plan:
    text = read_text(file, DinsiftError, SMALL_FILE)
    try:
        recipe = _validated(Recipe, tomllib.loads(text))
        for name, table in recipe.settings.items():
            with _within(f"settings.{name}"):
                _training_settings(table)
        variants = [each for table in recipe.systems for each in _variants(recipe, table)]
        _check_names(recipe, variants)
    except (tomllib.TOMLDecodeError, RecursionError) as cause:
        is_path = re.search("Unescaped|hex value", str(cause))
        hint = "; write paths with / or in 'single quotes'" if is_path else ""
        raise SettingsError(f"{file}: this is not TOML: {cause}{hint}") from cause
    except SettingsError as cause:
        line = _line_of(cause.key, text) if isinstance(cause, _KeyMistakeError) else ""
        raise SettingsError(f"{file}{line}: {cause}") from cause
    return Plan(recipe, variants, file, text, (data or file.parent).absolute())


def _line_of(key: str, text: str) -> str:
    """Name the line only if there is no doubt. tomllib keeps no positions."""
    pattern = re.compile(rf"[^#]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=.\]]")
    numbers = [number for number, line in enumerate(text.split("\n"), start=1) if pattern.match(line)]
    return f":{numbers[0]}" if len(numbers) == 1 else ""


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except SettingsError as mistake:
        mistake.args = (f"{place}: {mistake}",)
        raise


def _validated[Checked](kind: type[Checked], table: Mapping[str, Any]) -> Checked:
    try:
        # As JSON, strictness lets a list be a tuple and a table a dataclass, but never "3" a number.
        checked: Checked = _ADAPTERS[kind].validate_json(
            json.dumps(table, default=str), strict=True, extra="forbid"
        )
    except ValidationError as cause:
        # A mistyped key also leaves the right one missing, which says less.
        fault = min(cause.errors(), key=lambda each: each["type"] not in _UNKNOWN)
        keys = [str(key) for key in fault["loc"] if key not in ("float", "str") and not isinstance(key, int)]
        if fault["type"] in _UNKNOWN:
            message = f"there is no key {'.'.join(keys)}{_suggestion(keys[-1], _known_keys())}"
        elif fault["type"] == "missing":
            message = f"{'.'.join(keys)} is missing"
        else:
            message = f"{'.'.join(keys)}: {fault['msg'].lower()}, not {fault['input']!r}"
        raise _KeyMistakeError(keys[-1] if keys else "", message) from cause
    return checked


def _known_keys() -> list[str]:
    schemas = [adapter.json_schema() for adapter in _ADAPTERS.values()]
    tables = [table for schema in schemas for table in (schema, *schema.get("$defs", {}).values())]
    return ["sweep", *(key for table in tables for key in table.get("properties", ()))]


def _suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), set(known), 1)
    if close == [name]:
        return "; it belongs in another table"
    return f"; did you mean {close[0]}?" if close else ""


def _training_settings(table: Mapping[str, Any]) -> TrainingSettings:
    if isinstance(sparse := table.get("sparse"), dict) and sparse.get("best_states") == "all":
        table = _merged(table, {"sparse": {"best_states": None}})  # TOML has no word for nothing
    return _validated(TrainingSettings, table)


def _variants(recipe: Recipe, table: Mapping[str, Any]) -> Iterator[Variant]:
    own = {"name": table["system"], **table} if "system" in table else dict(table)
    with _within(f"the system {own.get('name', 'without a name')}"):
        sweep = dict(_leaves(own.pop("sweep", {})))
        if math.prod(map(len, sweep.values())) > MOST_VARIANTS:
            raise SettingsError(f"its sweep has more than {MOST_VARIANTS} points")
        if "settings" in own:
            check_among("settings", [shared := str(own.pop("settings"))], recipe.settings)
            own = _merged(recipe.settings[shared], own)
        for values in product(*sweep.values()):
            point, swept = own, dict(zip(sweep, values, strict=True))
            for path, value in swept.items():
                for key in reversed(path.split(".")):
                    value = {key: value}
                point = _merged(point, value)
            yield _variant(recipe, point, swept)


def _variant(recipe: Recipe, table: Mapping[str, Any], swept: Mapping[str, object]) -> Variant:
    training = {key: value for key, value in table.items() if key not in System.model_fields}
    settings = _training_settings({"seed": recipe.seed} | training)
    system = _validated(System, {key: table[key] for key in table.keys() - training.keys()})
    if (system.system is None) == (system.model is None):
        raise SettingsError("give either a system to train, or a model")
    if system.model and training:
        raise SettingsError(f"a model is trained already, so {', '.join(training)} can change nothing")
    if system.enhancer_trainer and not (system.enhancer and system.system in trained_enhancer.SYSTEMS):
        systems = " or ".join(trained_enhancer.SYSTEMS)
        raise SettingsError(
            f"an enhancer_trainer needs an enhancer, which takes SPLICE's place in the system {systems}"
        )
    check_systems(filter(None, [system.system]))
    check_among("corpus", system.corpora or (), recipe.corpora)
    for name in system.corpora or recipe.corpora:
        if system.system and not recipe.corpora[name].train:
            raise SettingsError(f"corpora.{name} has no train list")
    return Variant(system, settings, swept)


def _leaves(sweep: object, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    if isinstance(sweep, dict):
        for key, inner in sweep.items():
            yield from _leaves(inner, f"{path}.{key}".lstrip("."))
    elif isinstance(sweep, list) and sweep and path:
        yield path, sweep
    else:
        raise SettingsError(f"a sweep lists values for a key, as in  sweep.{path or 'gaussians'} = [4, 8]")


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    return dict(base) | {
        key: _merged(base[key], value)
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def _check_names(recipe: Recipe, variants: list[Variant]) -> None:
    name, count = Counter(each.name for each in variants).most_common(1)[0]
    if count > 1:
        raise SettingsError(f"two systems are called {name}; give each a name of its own")
    if not any(each.system.overview for each in variants):
        raise SettingsError("at least one system must be in the overview")
    for snr in recipe.snrs:
        if snr != "clean":
            check_snr(snr)
    check_among("SNR to average", [f"{snr}" for snr in recipe.average], [f"{snr}" for snr in recipe.snrs])
    sets = {*recipe.noise.test, *(name for corpus in recipe.corpora.values() for name in corpus.premixed)}
    for each in variants:
        check_among("noise set", each.system.noise_sets or (), sets)
    for exhibit in recipe.exhibits:
        with _within(f"the exhibit {exhibit.title}"):
            systems = filter(None, [*exhibit.systems, exhibit.baseline])
            check_among("system", systems, [each.system.name for each in variants])
            check_among("noise set", filter(None, [exhibit.noise_set]), sets)
            if not exhibit.systems or (exhibit.kind == "lines" and len(exhibit.systems) > 1):
                raise SettingsError("lines show one system, and tables and bars one or more")


def check_among(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise SettingsError(
                f"there is no {kind} {name}; the recipe has: {', '.join(dict.fromkeys(known)) or 'none'}"
            )
