"""A Lhotse cut gives one recording for each of its supervisions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.rows import check_plain, locate
from dinsift.data.corpus.segments import Span
from dinsift.errors import CorpusError
from dinsift.video.mouths import Video
from dinsift.words import split_words, word_key


def is_cut(entry: Mapping[str, Any]) -> bool:
    return str(entry.get("type")).endswith("Cut") and entry.keys() & {"supervisions", "tracks"} != set()


def read_cut(cut: Mapping[str, Any], manifest: Path, folders: Sequence[Path], origin: str) -> list[Recording]:
    try:
        if "recording" not in cut or cut["recording"].get("transforms"):
            raise CorpusError(
                f"{origin}: this cut is mixed, transformed or without audio; write it out with Lhotse's save_audios"
            )
        if not cut["supervisions"]:
            raise CorpusError(f"{origin}: this cut has no supervision, so its words are unknown")
        return [_recording(cut, each, manifest, folders, origin) for each in cut["supervisions"]]
    except (LookupError, TypeError, ValueError, AttributeError) as cause:
        raise CorpusError(f"{origin}: this is not a whole Lhotse cut ({cause!r})") from cause


def _recording(
    cut: Mapping[str, Any],
    supervision: Mapping[str, Any],
    manifest: Path,
    folders: Sequence[Path],
    origin: str,
) -> Recording:
    channels = cut.get("channel", "0")
    channels = channels if isinstance(channels, list) else [channels]
    source = next(
        (each for each in cut["recording"]["sources"] if set(channels) <= set(each["channels"])), None
    )
    if source is None or 1 < len(channels) < len(source["channels"]):
        raise CorpusError(f"{origin}: a cut must take one channel, or all channels of one file")
    if source["type"] != "file":
        raise CorpusError(f"{origin}: its source is a {source['type']}, and only files are read")
    text, speaker, name = supervision["text"], supervision.get("speaker") or "", supervision["id"]
    check_plain(origin, source["source"], text, speaker, name)
    path, start = locate(source["source"], folders), float(cut["start"]) + float(supervision["start"])
    return Recording(
        path,
        split_words(text),
        word_key(speaker),
        origin,
        Video(path),
        Span.checked(start, start + float(supervision["duration"]), origin),
        channel=source["channels"].index(channels[0]) if len(channels) == 1 else None,
        id=name,
        listed_in=(manifest,),
        raw_text=text,
    )
