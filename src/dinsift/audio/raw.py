"""A file of bare samples has no header, so its format has to be stated."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from dinsift.arguments import checked_fields
from dinsift.audio.resampling import HIGHEST_RATE, LOWEST_RATE
from dinsift.audio.samples import MOST_CHANNELS
from dinsift.errors import AudioError, SettingsError, check_whole_number
from dinsift.files import PathLike

_PCM = [f"{kind}{order}" for kind in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be")]
ENCODINGS = (*_PCM, "u8", "s8", "mulaw", "alaw", "gsm", "g722")
# Telephone systems name the format in the suffix.
SUFFIX_FORMATS = {
    **dict.fromkeys([".ul", ".ulaw"], ("mulaw", 8000)),
    **dict.fromkeys([".al", ".alaw"], ("alaw", 8000)),
    ".gsm": ("gsm", 8000),
    ".g722": ("g722", 16_000),
    ".sln": ("s16le", 8000),
    **{f".sln{khz}": ("s16le", 1000 * khz) for khz in (16, 32, 48)},
}
HOW_TO_CONVERT = "export it as WAV, FLAC or MP3"
HOW_TO_STATE = "if it holds bare samples, state their format, as in  --raw s16le:16000"


@checked_fields
@dataclass(frozen=True)
class RawAudio(os.PathLike[str]):
    """This is a file without a header. It can stand wherever the path of a recording does."""

    path: PathLike
    encoding: str = "s16le"
    sample_rate: int = 16_000
    channels: int = 1

    def __post_init__(self) -> None:
        if self.encoding not in ENCODINGS:
            raise SettingsError(f"there is no encoding {self.encoding}; choose from {', '.join(ENCODINGS)}")
        check_whole_number("the sample rate", self.sample_rate, LOWEST_RATE, HIGHEST_RATE)
        check_whole_number("channels", self.channels, 1, MOST_CHANNELS)

    @classmethod
    def parse(cls, path: PathLike, description: str) -> RawAudio:
        if not (found := re.fullmatch(r"(\w+):(\d{1,9})(?::(\d{1,9}))?", description.strip().lower())):
            raise SettingsError(
                f"a raw format is ENCODING:RATE or ENCODING:RATE:CHANNELS, as in s16le:16000, not {description!r}"
            )
        return cls(path, found[1], int(found[2]), int(found[3] or 1))

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return str(self.path)


def format_by_suffix(path: PathLike) -> RawAudio | None:
    """Return the format of a headerless file. A suffix that leaves it open is refused, never guessed at."""
    suffix = Path(str(path)).suffix.lower()
    if suffix in (".raw", ".pcm"):
        raise AudioError(f"{path}: it has no header", cli_remedy=HOW_TO_STATE, ui_remedy=HOW_TO_CONVERT)
    return RawAudio(path, *SUFFIX_FORMATS[suffix]) if suffix in SUFFIX_FORMATS else None
