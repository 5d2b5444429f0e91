"""Blocks that lag by different amounts are brought into step."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray


class FrameSynchroniser:
    """The quicker ones wait for the slowest."""

    def __init__(self) -> None:
        self._waiting: dict[str, NDArray[Any]] = {}

    def push(self, blocks: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        held = {
            name: np.concatenate([self._waiting.get(name, block[:0]), block])
            for name, block in blocks.items()
        }
        ready = min(map(len, held.values()))
        self._waiting = {name: frames[ready:] for name, frames in held.items()}
        return {name: frames[:ready] for name, frames in held.items()}
