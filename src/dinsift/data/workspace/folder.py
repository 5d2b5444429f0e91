"""A workspace is a directory of plain files that `train` reads. No recording in it is ever overwritten."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from dinsift.audio.files import SOUND_SUFFIXES
from dinsift.data.corpus.manifest import WORKSPACE_MANIFEST
from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.table import add_row, read_table, remove_row
from dinsift.data.workspace.numbered_files import write_numbered_file
from dinsift.data.workspace.phrase_lines import parse_phrase_lines
from dinsift.data.workspace.training_record import TrainingRecord
from dinsift.data.workspace.word_list import read_phrases
from dinsift.errors import CorpusError, DinsiftError
from dinsift.files import describe, read_text, remove_abandoned_drafts, write_atomically
from dinsift.words import word_key

_UNUSED_TAKES = "unused takes.tsv"
_UNUSED_NOISE = "unused noise"
_LANGUAGE = "language.txt"
_AUDIO_DIRECTORIES = ("takes", "noise", _UNUSED_NOISE)


@dataclass(frozen=True)
class Workspace:
    directory: Path

    @classmethod
    def open(cls, directory: Path) -> Workspace:
        try:
            directory.mkdir(parents=True, exist_ok=True)
        except OSError as cause:
            raise DinsiftError(f"cannot create the directory {directory}: {describe(cause)}") from cause
        workspace = cls(directory)
        foreign_audio = (
            file
            for file in directory.rglob("*")
            if file.suffix.lower() in SOUND_SUFFIXES
            and not file.relative_to(directory).parts[0].startswith((*_AUDIO_DIRECTORIES, "."))
        )
        if not workspace.manifest.exists() and (file := next(foreign_audio, None)):
            raise DinsiftError(
                f"{file} is in no {WORKSPACE_MANIFEST}, and a new one would hide it; name a new directory"
            )
        workspace.takes()  # an unreadable manifest must fail before any row is appended
        for name in (".", *_AUDIO_DIRECTORIES):
            remove_abandoned_drafts(directory / name)
        return workspace

    @property
    def manifest(self) -> Path:
        return self.directory / WORKSPACE_MANIFEST

    @property
    def words(self) -> Path:
        return self.directory / "words.txt"

    @property
    def noise(self) -> Path:
        return self.directory / "noise"

    @property
    def model(self) -> Path:
        return self.directory / "model.dinsift"

    @property
    def previous_model(self) -> Path:
        return self.directory / "previous.dinsift"

    @property
    def training_record(self) -> TrainingRecord:
        return TrainingRecord(self.model)

    def back_up_model(self) -> None:
        write_atomically(self.previous_model, self.model.read_bytes())

    def restore_model(self) -> None:
        """Replace a damaged model with the previous one, and keep the damaged file."""
        write_numbered_file(self.directory / "damaged models", self.model.read_bytes(), self.model.suffix)
        write_atomically(self.model, self.previous_model.read_bytes())
        self.training_record.mark_stale()

    def strip_directory(self, message: str) -> str:
        """Make the paths in `message` relative, so that clients do not learn the workspace's location."""
        for directory in (self.directory.absolute(), self.directory):
            if directory.name:
                message = message.replace(f"{directory}{os.sep}", "")
        return message

    def read_language(self) -> str | None:
        with suppress(CorpusError):
            return read_text(self.directory / _LANGUAGE, CorpusError).strip() or None
        return None

    def write_language(self, code: str) -> None:
        write_atomically(self.directory / _LANGUAGE, f"{code}\n".encode())

    def read_word_list(self, takes: Sequence[Recording]) -> list[str]:
        """Return the saved phrases, followed by those of `takes` that are not saved, as after `dinsift record`."""
        phrases: dict[str, str] = {}
        for phrase in filter(None, [*self._read_saved_phrases(), *map(get_transcript, takes)]):
            phrases.setdefault(word_key(phrase), phrase)
        return list(phrases.values())

    def write_word_list(self, phrases: Sequence[str]) -> None:
        """Save `phrases`, and move the takes of all other phrases to the unused takes."""
        self._write_phrases(phrases)
        kept_keys = {"", *map(word_key, phrases)}
        self._remove_rows([take for take in self.takes() if word_key(get_transcript(take)) not in kept_keys])

    def _read_saved_phrases(self) -> Sequence[str]:
        """A missing or unreadable file counts as empty, so that the page can replace it."""
        with suppress(CorpusError):
            return _parse_word_file(read_text(self.words, CorpusError), self.read_language() or "en")
        return []

    def _write_phrases(self, phrases: Sequence[str]) -> None:
        """A file with more content than its phrases, such as comments, is first copied to `old words`."""
        if self.words.is_file():
            content = self.words.read_bytes()
            if content != _encode_lines(self._read_saved_phrases()):
                write_numbered_file(self.directory / "old words", content, ".txt")
        write_atomically(self.words, _encode_lines(phrases))

    def takes(self) -> list[Recording]:
        return read_table(self.manifest) if self.manifest.exists() else []

    def noises(self) -> list[Path]:
        return _list_audio_files(self.noise)

    def read_unused_takes(self) -> list[Recording]:
        return read_table(table) if (table := self.directory / _UNUSED_TAKES).exists() else []

    def list_unused_noises(self) -> list[Path]:
        return _list_audio_files(self.directory / _UNUSED_NOISE)

    def add_take(self, content: bytes, suffix: str, text: str, speaker: str = "") -> Path:
        reserved = (take.path for take in (*self.takes(), *self.read_unused_takes()))
        file = write_numbered_file(self.directory / "takes", content, suffix, reserved)
        add_row(self.manifest, {"path": f"takes/{file.name}", "text": text, "speaker": speaker})
        return file

    def remove_take(self, file: Path) -> None:
        """Move the row of `file` to the unused takes. The file stays, and so does its phrase in the word list."""
        takes = self.takes()
        phrases = self.read_word_list(takes)
        if set(phrases) != set(self.read_word_list([take for take in takes if take.path != file])):
            self._write_phrases(phrases)
        self._remove_rows([take for take in takes if take.path == file])

    def restore_takes(self, text: str, new_text: str | None) -> None:
        """Restore the last unused take of `text` or, with `new_text`, all of them under that transcript."""
        takes = [take for take in self.read_unused_takes() if get_transcript(take) == text]
        if not new_text:
            takes = takes[-1:]
        for take in takes:
            add_row(self.manifest, self._format_row(take) | {"text": new_text or text})
        for take in reversed(takes):
            remove_row(self.directory / _UNUSED_TAKES, take)

    def _remove_rows(self, takes: Sequence[Recording]) -> None:
        if not all(map(_is_simple_row, takes)):
            write_numbered_file(self.directory / "old manifests", self.manifest.read_bytes(), ".tsv")
        for take in filter(_is_simple_row, takes):
            add_row(self.directory / _UNUSED_TAKES, self._format_row(take))
        for take in reversed(takes):  # so that the remaining line numbers stay valid
            remove_row(self.manifest, take)

    def _format_row(self, take: Recording) -> dict[str, str]:
        path = Path(os.path.relpath(take.path, self.directory)).as_posix()
        return {"path": path, "text": get_transcript(take), "speaker": take.speaker}

    def add_noise(self, content: bytes, suffix: str) -> Path:
        return write_numbered_file(self.noise, content, suffix)

    def remove_noise(self, file: Path) -> None:
        write_numbered_file(self.directory / _UNUSED_NOISE, file.read_bytes(), file.suffix)
        file.unlink()

    def restore_noise(self) -> None:
        for file in self.list_unused_noises()[-1:]:
            self.add_noise(file.read_bytes(), file.suffix)
            file.unlink()


def get_transcript(take: Recording) -> str:
    return " ".join(take.words)


@lru_cache(1)  # the page polls the list, and parsing may log warnings
def _parse_word_file(text: str, language: str) -> Sequence[str]:
    """Text in normalised spelling has one phrase per line. Any other was written by hand, in any layout."""
    phrases = []
    with suppress(CorpusError):
        phrases = parse_phrase_lines(text, language)
    if phrases != text.splitlines():
        with suppress(CorpusError):
            phrases = read_phrases(text, "words.txt", language=language)
    return phrases


def _list_audio_files(directory: Path) -> list[Path]:
    return [file for file in sorted(directory.glob("[!.]*")) if file.suffix.lower() in SOUND_SUFFIXES]


def _is_simple_row(take: Recording) -> bool:
    """Return whether the columns of the unused takes (path, text and speaker) describe `take` completely."""
    return take.is_whole_file and not take.raw and take.video.path == take.path


def _encode_lines(phrases: Sequence[str]) -> bytes:
    return "".join(f"{phrase}\n" for phrase in phrases).encode()
