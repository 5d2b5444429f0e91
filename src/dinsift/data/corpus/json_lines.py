"""NeMo's and Lhotse's manifests have one JSON object on each line."""

import json
from pathlib import Path
from typing import Any

from dinsift.data.corpus.lhotse import is_cut, read_cut
from dinsift.data.corpus.recording import IntentLabel, Recording
from dinsift.data.corpus.rows import Row, find_columns, read_rows
from dinsift.errors import CorpusError
from dinsift.files import read_text


def read_json_lines(manifest: Path) -> list[Recording]:
    """Both toolkits write paths as seen from the working directory, so that is tried after the manifest's."""
    folders, rows, cuts = (manifest.parent, Path()), [], []
    for number, line in enumerate(read_text(manifest, CorpusError).split("\n"), start=1):
        if line.strip():
            entry = _entry(line, origin := f"{manifest}:{number}")
            if is_cut(entry):
                cuts += read_cut(entry, manifest, folders, origin)
            else:
                rows.append(_row(entry, origin))
    return cuts + read_rows(rows, manifest, folders)


def _entry(line: str, origin: str) -> dict[str, Any]:
    try:
        entry = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError) as cause:
        raise CorpusError(f"{origin}: each line must be one whole JSON object ({cause})") from cause
    return entry if isinstance(entry, dict) else {}


def _row(entry: dict[str, Any], origin: str) -> Row:
    columns, label = find_columns(tuple(entry)), _label(entry)
    if "path" not in columns or not ("text" in columns or label):
        raise CorpusError(
            f'{origin}: each line must be a Lhotse cut, or an object with "audio_filepath" and "text" or "intent"'
        )
    values = list(entry.values())
    for name, at in columns.items():
        if not isinstance(values[at], str) and (values[at] is not None or name in ("path", "text")):
            raise CorpusError(f"{origin}: the {name} must be a string")
    return Row(origin, {name: _cell(value) for name, value in entry.items()}, label)


def _label(entry: dict[str, Any]) -> IntentLabel | None:
    """Other tools keep other shapes under these names, and those are ignored."""
    intent, slots = entry.get("intent"), entry.get("values", entry.get("slots"))
    label = IntentLabel(
        intent.strip() or None if isinstance(intent, str) else None,
        tuple((name, _cell(value)) for name, value in slots.items() if _cell(value))
        if isinstance(slots, dict)
        else None,
    )
    return label if any(label) else None


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return "" if value is None else str(value).strip()
