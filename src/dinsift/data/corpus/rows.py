"""The rows of a table or of JSON Lines become recordings, whatever their headings."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from dinsift.audio.raw import RawAudio
from dinsift.data.corpus.recording import IntentLabel, Recording
from dinsift.data.corpus.segments import WHOLE, is_time_like, parse_channel, span_of, tidy_heading
from dinsift.errors import CorpusError, SettingsError
from dinsift.video.mouths import Video
from dinsift.words import split_words, word_key

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_HEADINGS = {
    "path": "path audiofilepath filepath audiopath file filename audio audiofile wav wavfilename",
    "text": "text sentence transcript transcription words word label",
    "speaker": "speaker speakerid clientid",
    "video": "video",
    "mouth": "mouth",
    "channel": "channel channelselector",
    "raw": "raw",
    "id": "utteranceid uttid id",
}

_log = logging.getLogger(__name__)


class Row(NamedTuple):
    origin: str
    cells: Mapping[str, str]
    """They are keyed by their headings, as written."""
    label: IntentLabel | None = None


@lru_cache(64)
def find_columns(headings: tuple[str, ...]) -> dict[str, int]:
    tidy = [*map(tidy_heading, headings)]
    return {
        name: tidy.index(found[0])
        for name, accepted in _HEADINGS.items()
        if (found := [heading for heading in accepted.split() if heading in tidy])
    }


def read_rows(rows: Iterable[Row], manifest: Path, folders: Sequence[Path]) -> list[Recording]:
    """A path is relative to the first of the `folders` that has the file."""
    listed = [(row, _recording(row, manifest, folders)) for row in rows]
    _warn_of_unknown_times(listed)
    recordings = [recording for _, recording in listed]
    ids = [recording.id for recording in recordings if recording.id]
    # An id that repeats names something else, such as a speaker.
    return recordings if len(set(ids)) == len(ids) else [replace(each, id=None) for each in recordings]


def check_plain(origin: str, *cells: str) -> None:
    if any(map(_CONTROL.search, cells)):
        raise CorpusError(f"{origin}: this row holds a control character; save the file as plain UTF-8 text")


def locate(name: str, folders: Sequence[Path]) -> Path:
    places = [folder / name.replace("\\", "/") for folder in folders]
    return next(filter(os.path.isfile, places), places[0]) if places[1:] else places[0]


def _recording(row: Row, manifest: Path, folders: Sequence[Path]) -> Recording:
    origin, values = row.origin, list(row.cells.values())
    known = {name: values[at] for name, at in find_columns(tuple(row.cells)).items()}
    if not known["path"]:
        raise CorpusError(f"{origin}: this row has no path")
    check_plain(origin, *known.values())
    files = {name: locate(known[name], folders) for name in ("path", "video", "mouth") if known.get(name)}
    if "video" in files and "mouth" in files:
        raise CorpusError(f"{origin}: this row has both a video and a mouth; keep one")
    video = Video(files.get("mouth") or files.get("video") or files["path"], mouth_only="mouth" in files)
    span, duration = span_of(row.cells, origin)
    try:  # other tools keep a raw transcript under this heading
        raw = (
            RawAudio.parse(files["path"], known["raw"]) if re.match(r"\w+:\d", known.get("raw", "")) else None
        )
    except SettingsError as cause:
        raise CorpusError(f"{origin}: {cause}") from cause
    return Recording(
        files["path"],
        split_words(known.get("text", "")),
        word_key(known.get("speaker", "")),
        origin,
        video._replace(path=raw) if raw and video.path == files["path"] else video,
        span,
        channel=parse_channel(known.get("channel", ""), origin),
        raw=raw,
        id=known.get("id") or None,
        stated_duration=duration,
        listed_in=(manifest,),
        label=row.label,
        raw_text=known.get("text", ""),
    )


def _warn_of_unknown_times(listed: Iterable[tuple[Row, Recording]]) -> None:
    """Headings come in any language, but rows that share a whole file and differ in numbers give times away."""
    firsts: dict[tuple[Path, int | None], Row] = {}
    for row, recording in listed:
        if (
            recording.span == WHOLE
            and (first := firsts.setdefault((recording.path, recording.channel), row)) is not row
        ):
            known = find_columns(tuple(row.cells)).values()
            if differing := [
                heading
                for at, (heading, cell) in enumerate(row.cells.items())
                if at not in known and is_time_like(cell) and cell != first.cells.get(heading)
            ]:
                _log.warning(
                    "%s: the whole of %s is used again; if %s select a segment, head them start and end",
                    row.origin,
                    recording.path.name,
                    " and ".join(differing),
                )
                return
