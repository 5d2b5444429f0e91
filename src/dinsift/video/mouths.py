"""To lip reading, a video is a series of mouths."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.files import PathLike
from dinsift.units import Seconds

WIDTH = 81
HEIGHT = 55
SHORTEST_FRAME_SECONDS = 1 / 65  # lip reading needs no more pictures than this allows


class Video(NamedTuple):
    path: PathLike
    mouth_only: bool = False
    """The whole picture is the mouth. One too small to hold a readable face is taken so anyway."""


class Mouth(NamedTuple):
    time: Seconds
    picture: NDArray[np.uint8] | None
    """It is shaped `(55, 81, 3)`, or is None where no face was found."""
