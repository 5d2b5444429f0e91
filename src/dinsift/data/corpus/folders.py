"""A corpus without a manifest has a transcript beside each recording, or else a folder for each word."""

import re
from collections import Counter
from pathlib import Path

from dinsift.audio.mixing import sound_files
from dinsift.data.corpus.recording import Recording
from dinsift.errors import CorpusError
from dinsift.files import read_text
from dinsift.video.mouths import Video
from dinsift.words import split_words

_TRANSCRIPTS = (".txt", ".lab", ".TXT", ".LAB")
# A start and an end: in HTK's units of 100 ns, or in seconds, as Audacity has them.
_TIMED_LABEL = re.compile(r"\s*(?:\d+\s+\d{6,}\s+(\S+).*|\d+(?:\.\d+)?\s+\d+\.\d+\s+(.+))")
_PAUSES = ("sil", "sp")


def read_transcripts_beside(folder: Path) -> list[Recording]:
    """Return nothing if no recording has a transcript."""
    beside = {file: _transcript_file(file) for file in _files(folder)}
    if not any(beside.values()):
        return []
    return [_recording(file, _transcript(file, own), own) for file, own in beside.items()]


def read_word_folders(folder: Path) -> list[Recording]:
    files = _files(folder)
    if loose := [file for file in files if file.parent == folder]:
        raise CorpusError(
            f"{loose[0]} has no transcript; put a .txt beside it, or move it into a folder named for its word"
        )
    places = {file.parent.relative_to(folder).parts[:2] for file in files}
    inner, alone = (
        Counter(place[1] for place in places if place[1:]),
        len({place[0] for place in places}) == 1,
    )
    if doubtful := [name for name, count in inner.items() if count > 1 or alone]:
        doubt = f"either its folders or those inside them, such as {min(doubtful)}, could be the words"
        raise CorpusError(
            f"{folder}: {doubt}; name the folder that holds the words, or list the recordings in a table"
        )
    return [_recording(file, file.relative_to(folder).parts[0]) for file in files]


def _files(folder: Path) -> list[Path]:
    """Folders whose names start with an underscore are passed over, as Speech Commands keeps noise in one."""
    return [
        file for file in sound_files(folder) if not file.relative_to(folder).parent.as_posix().startswith("_")
    ]


def _recording(file: Path, text: str, transcript: Path | None = None) -> Recording:
    return Recording(
        file, split_words(text), "", str(file), Video(file), listed_in=(transcript or file,), raw_text=text
    )


def _transcript_file(file: Path) -> Path | None:
    names = (name for suffix in _TRANSCRIPTS for name in (file.stem + suffix, file.name + suffix))
    return next((own for name in names if (own := file.with_name(name)).is_file()), None)


def _transcript(file: Path, beside: Path | None) -> str:
    if beside is None:
        raise CorpusError(f"{file} has no .txt or .lab beside it, and other recordings have")
    text = read_text(beside, CorpusError)
    labels = [_TIMED_LABEL.fullmatch(line) for line in text.strip().split("\n")]
    if all(labels) and (beside.suffix.lower() == ".lab" or "\t" in text):
        return " ".join(
            word for found in labels if found and (word := found[1] or found[2].strip()) not in _PAUSES
        )
    return text
