"""A recording is a file, or a part of one, with its transcript."""

import logging
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dinsift.audio.files import read_audio
from dinsift.audio.raw import RawAudio
from dinsift.data.corpus.segments import WHOLE, Span
from dinsift.errors import AudioError, DinsiftError
from dinsift.units import Floats, Seconds
from dinsift.video.mouth_cache import cached_mouths
from dinsift.video.mouths import Mouth, Video

_DURATION_SLACK = 0.5

_log = logging.getLogger(__name__)


class IntentLabel(NamedTuple):
    """This is what a recording means. What is None is not scored."""

    intent: str | None
    slots: tuple[tuple[str, str], ...] | None


@dataclass(frozen=True)
class Recording:
    """The sound is read only when it is needed."""

    path: Path
    words: tuple[str, ...]
    speaker: str
    origin: str
    """Messages name this manifest and line."""
    video: Video
    """This is the recording itself, unless the row names another file."""
    span: Span = WHOLE
    channel: int | None = None
    raw: RawAudio | None = None
    id: str | None = None
    """This is the corpus's own name for it."""
    stated_duration: Seconds | None = None
    listed_in: tuple[Path, ...] = field(default=(), compare=False)
    label: IntentLabel | None = None
    raw_text: str = field(default="", compare=False)
    """The transcript as the corpus has it, before it is split and lowercased."""

    @property
    def is_whole_file(self) -> bool:
        return self.span == WHOLE and self.channel is None

    @property
    def name(self) -> str:
        if self.id or self.is_whole_file:
            return self.id or str(self.path)
        channel = "" if self.channel is None else f"-{self.channel}"
        return f"{self.path.stem}{channel}-{self.span.start:.10g}".replace(".", "_")

    def read(self, sample_rate: int, *, longest: Seconds = math.inf) -> Floats:
        try:
            samples = read_audio(
                self.raw or self.path, sample_rate, longest=longest, span=self.span, channel=self.channel
            )
        except AudioError as cause:
            raise self.locate(cause) from cause
        if (
            self.stated_duration
            and (seconds := len(samples) / sample_rate) > self.stated_duration + _DURATION_SLACK
        ):
            _log.warning(
                "%s: its duration is %g s, but all %.1f s of the file are used; for a segment, add a start",
                self.origin,
                self.stated_duration,
                seconds,
            )
        return samples

    def mouths(self) -> list[Mouth]:
        try:
            mouths, (start, end) = cached_mouths(self.video), self.span
        except AudioError as cause:
            raise self.locate(cause) from cause
        return [
            Mouth(time - start, picture) for time, picture in mouths if (start or -math.inf) <= time < end
        ]

    def locate(self, error: DinsiftError) -> DinsiftError:
        """Return the same error, naming this row."""
        is_missing = isinstance(error.__cause__, FileNotFoundError)
        return type(error)(
            f"{self.origin}: {error.reason}",
            cli_remedy="paths are relative to the manifest" if is_missing else error.cli_remedy,
            ui_remedy=error.ui_remedy,
        )
