"""A Kaldi data directory has `wav.scp` and `text`, and perhaps `segments` and `utt2spk`."""

import re
from pathlib import Path
from typing import NamedTuple

from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.rows import check_plain
from dinsift.data.corpus.segments import WHOLE, Span, parse_channel, parse_seconds
from dinsift.errors import CorpusError
from dinsift.files import describe, read_text
from dinsift.video.mouths import Video
from dinsift.words import split_words, word_key


class _Entry(NamedTuple):
    value: str
    origin: str


def read_kaldi(folder: Path) -> list[Recording]:
    files = {name: _file(entry, folder) for name, entry in _read(folder / "wav.scp").items()}
    segments, speakers = (
        _read(file) if file.exists() else None for file in (folder / "segments", folder / "utt2spk")
    )
    recordings, lists = [], tuple(folder / name for name in ("wav.scp", "text", "segments", "utt2spk"))
    for name, (text, origin) in _read(folder / "text").items():
        source, span, channel, named_at = name, WHOLE, None, origin
        if segments is not None:
            if name not in segments:
                raise CorpusError(f"{origin}: {name} is not in segments")
            cells, named_at = segments[name].value.split(), segments[name].origin
            if len(cells) not in (3, 4):
                raise CorpusError(
                    f"{named_at}: a line has an utterance, a recording, a start, an end and perhaps a channel"
                )
            start, end = (
                parse_seconds(cells[1], "the start", named_at),
                parse_seconds(cells[2], "the end", named_at),
            )
            source, span = cells[0], Span.checked(start, end, named_at)
            channel = parse_channel(cells[3], named_at) if cells[3:] else None
        if source not in files:
            raise CorpusError(f"{named_at}: {source} is not in wav.scp")
        # Kaldi's way to say that the speaker is unknown is to name the utterance.
        speaker = speakers[name].value if speakers and name in speakers else name
        speaker, path = "" if speaker == name else word_key(speaker), files[source]
        recordings.append(
            Recording(
                path,
                split_words(text),
                speaker,
                origin,
                Video(path),
                span,
                channel,
                id=name,
                listed_in=lists,
                raw_text=text,
            )
        )
    return recordings


def _read(file: Path) -> dict[str, _Entry]:
    entries: dict[str, _Entry] = {}
    for number, line in enumerate(read_text(file, CorpusError).split("\n"), start=1):
        check_plain(f"{file}:{number}", line)
        if cells := line.split(maxsplit=1):
            if cells[0] in entries:
                raise CorpusError(f"{file}:{number}: {cells[0]} is already on {entries[cells[0]].origin}")
            entries[cells[0]] = _Entry("".join(cells[1:]).strip(), f"{file}:{number}")
    return entries


def _file(entry: _Entry, folder: Path) -> Path:
    """Kaldi's paths are relative to where it runs, which is usually two folders up."""
    if entry.value.endswith("|") or entry.value.startswith("|"):
        raise CorpusError(
            f"{entry.origin}: this line is a command, and commands are never run; name a sound file"
        )
    if entry.value in ("", "-") or re.search(r"\.ark:\d+$", entry.value):
        raise CorpusError(f"{entry.origin}: this line names no sound file")
    places = [
        base / entry.value.replace("\\", "/") for base in (folder, Path(), folder / "..", folder / "../..")
    ]
    try:
        found = list({place.resolve(): place for place in reversed(places) if place.is_file()}.values())
    except OSError as cause:
        raise CorpusError(f"{entry.origin}: {describe(cause)}") from cause
    if len(found) > 1:
        raise CorpusError(f"{entry.origin}: this could be {found[0]} or {found[1]}; give the whole path")
    return (found or places)[0]
