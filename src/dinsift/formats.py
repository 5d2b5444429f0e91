"""A result is written as text in each of the output formats."""

import html
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from dinsift.files import as_text_cell
from dinsift.result import Alternative, Result, Utterance, Word
from dinsift.units import Seconds


@dataclass(frozen=True)
class Format:
    write: Callable[[str, Result], str]
    """It takes the recording's name and its result."""
    suffix: str
    joins: bool = True
    """It says whether several recordings can follow one another in one file."""


def _text(_: str, result: Result) -> str:
    return f"{result.text}\n"


def _tsv(path: str, result: Result) -> str:
    cell = path.translate({9: r"\t", 10: r"\n", 13: r"\r"})
    return f"{as_text_cell(cell)}\t{as_text_cell(result.text)}\n"


def _jsonl(path: str, result: Result) -> str:
    words = [_word_entry(word) for word in result.words]
    entry = {
        "path": path,
        "text": result.text,
        "words": words,
        "duration": result.duration,
        "utterances": [*map(utterance_entry, result.utterances)],
        "notes": list(result.notes),
    }
    return json.dumps(entry, ensure_ascii=False) + "\n"


def utterance_entry(utterance: Utterance) -> dict[str, Any]:
    return {
        "text": utterance.text,
        "words": [*map(_word_entry, utterance.words)],
        "confidence": round(utterance.confidence, 4),
        **_meaning_entry(utterance),
        "rejection": utterance.rejection,
        "rejection_code": utterance.rejection_code,
        "alternatives": [
            {"text": each.text, "confidence": each.confidence, **_meaning_entry(each)}
            for each in utterance.alternatives
        ],
    }


def _meaning_entry(sentence: Utterance | Alternative) -> dict[str, Any]:
    return {"intent": sentence.intent, "slots": dict(sentence.slots), "values": dict(sentence.values)}


def _word_entry(word: Word) -> dict[str, Any]:
    return asdict(word) | {"confidence": round(word.confidence, 4)}


def _ctm(name: str, result: Result) -> str:
    name = re.sub(r"\s", "_", name)
    return "".join(
        f"{name} 1 {word.start:.2f} {word.end - word.start:.2f} {word.word} {word.confidence:.3f}\n"
        for word in result.words
    )


def _srt(_: str, result: Result) -> str:
    accepted = [utterance for utterance in result.utterances if utterance.accepted and utterance.words]
    return "".join(
        f"{number}\n{_clock(each.words[0].start)} --> {_clock(each.words[-1].end)}\n"
        f"{html.escape(each.text, quote=False)}\n\n"  # players read tags
        for number, each in enumerate(accepted, start=1)
    )


def _vtt(name: str, result: Result) -> str:
    return "WEBVTT\n\n" + re.sub(r"(?m)^(\S+),(\d{3} --> \S+),", r"\1.\2.", _srt(name, result))


def _clock(time: Seconds) -> str:
    seconds, milliseconds = divmod(round(1000 * time), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},{milliseconds:03}"


def _textgrid(_: str, result: Result) -> str:
    """Return praat's long text format, with one tier."""
    intervals = list(_intervals(result))
    end = intervals[-1][1]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {end}"]
    lines += ["tiers? <exists>", "size = 1", "item []:", "    item [1]:"]
    tier = ['class = "IntervalTier"', 'name = "words"', "xmin = 0", f"xmax = {end}"]
    tier.append(f"intervals: size = {len(intervals)}")
    for number, (start, stop, text) in enumerate(intervals, start=1):
        quoted = text.replace('"', '""')
        tier += [
            f"intervals [{number}]:",
            f"    xmin = {start}",
            f"    xmax = {stop}",
            f'    text = "{quoted}"',
        ]
    return "".join(f"{line}\n" for line in lines + [" " * 8 + line for line in tier])


def _intervals(result: Result) -> Iterator[tuple[Seconds, Seconds, str]]:
    """Praat wants the pauses too, and a tier of some length."""
    reached, end = 0.0, max(round(result.duration, 4), 0.01)
    for word in result.words:
        if word.start > reached:
            yield reached, word.start, ""
        yield word.start, word.end, word.word
        reached = word.end
    if end > reached:
        yield reached, end, ""


FORMATS = {
    "text": Format(_text, ".txt"),
    "tsv": Format(_tsv, ".tsv"),
    "jsonl": Format(_jsonl, ".jsonl"),
    "ctm": Format(_ctm, ".ctm"),
    "srt": Format(_srt, ".srt", joins=False),
    "vtt": Format(_vtt, ".vtt", joins=False),
    "textgrid": Format(_textgrid, ".TextGrid", joins=False),
}
