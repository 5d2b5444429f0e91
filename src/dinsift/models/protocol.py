"""A system is a recipe for a scorer, under a name that users give to `--system`."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from dinsift.decoding.confidence import ConfidenceModel
from dinsift.decoding.hmm.scorer import Scorer
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import StateSet
from dinsift.errors import SettingsError
from dinsift.models.parts import Parts
from dinsift.models.registry import declared
from dinsift.settings import TrainingSettings


class Candidate(NamedTuple):
    scorer: Scorer
    unseen: Scorer
    """This is the scorer as it would be without the held-out recordings, which are used to calibrate it."""
    search: SearchSettings | None = None
    """It is given if the usual settings do not suit the scorer."""
    states: StateSet | None = None
    """They are given if it has transitions of its own."""
    confidence: ConfidenceModel | None = None
    """It is given if the scorer needs no development set to calibrate it."""


class Situation(NamedTuple):
    """Each system decides from these facts whether `auto` should try it."""

    lips: bool
    few_takes: bool
    """A comparison on so few would be mostly chance, so only one system should offer itself."""
    networks: bool
    """PyTorch is there, and the corpus and the effort are enough for it."""
    without_networks: bool
    """There would be time and audio for a network, but PyTorch is missing."""


class System(NamedTuple):
    name: str
    build: Callable[[SystemBuilder], Candidate]
    reads: Collection[str] = ()
    """It needs these features beside the MFCCs."""
    cost: float = 1
    """Recognition takes about this many times as long as with `gmm` on audio, or with `net` on video."""
    suits: Callable[[Situation], bool] = lambda _: False
    needs_torch: bool = False
    uses_any_video: bool = False
    fetch: Callable[[], object] | None = None
    """A system on a pretrained model downloads it with this, which raises `ModelError` if it cannot."""


class SystemBuilder:
    """Each system is built only once, so that one can be a part of another."""

    def __init__(self, parts: Parts, settings: TrainingSettings) -> None:
        self.parts, self.run = parts, replace(parts.run, settings=settings)
        self.build: Callable[[Any], Candidate] = cache(lambda name: find_system(name).build(self))


def all_systems() -> list[System]:
    return [*chain.from_iterable(declared("train", "SYSTEMS"))]


def find_system(name: str | System) -> System:
    """A recipe may bring a system of its own."""
    if isinstance(name, System):
        return name
    systems = {system.name: system for system in all_systems()}
    if name not in systems:
        raise SettingsError(f"there is no system {name!r}; choose from auto, {', '.join(systems)}")
    return systems[name]
