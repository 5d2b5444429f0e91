"""A scorer is the acoustic model, as the search needs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, cast

from numpy.typing import NDArray

from dinsift.cache import Cache, digest
from dinsift.features.frontend import Features
from dinsift.units import Floats

type RestorePart = Callable[["Stored"], Any]


class ScoreStream(Protocol):
    """A scorer is at work on one recording. It carries whatever it needs from block to block."""

    def push(self, features: Features, *, last: bool) -> Floats:
        """Return the next `(frames, states)` log scores, at 100 frames a second.

        `last` brings all that are still due.
        """


@dataclass(frozen=True)
class Stored:
    """This is a scorer as it lies in a model file."""

    kind: str
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    parts: Mapping[str, Stored] = field(default_factory=dict)
    """These are the scorers that this one is made of."""


class Scorer(ABC):
    """An acoustic model gives a log score for each frame and HMM state, and declares what others need to know.

    It never changes, so one scorer serves any number of streams and threads.
    """

    kind: ClassVar[str]
    """This is its name in model files."""
    least_motion: float = 0
    """Lips that never move this much get a note."""
    partner_weight: ClassVar[float] = 0
    """After adaptation to a speaker, a scorer that is fused with this one weighs at least so much."""
    is_interpretable: ClassVar[bool] = False
    """Its kernels are quick enough to run uncompiled on a short recording, and give the same bits."""
    has_fixed_delay: ClassVar[bool] = True
    """If not, the scores of a run of speech may all come at once, when it ends."""
    is_deaf_to_level: ClassVar[bool] = False
    """It scores a faint crowd as it would a near voice."""
    checks_itself: ClassVar[bool] = False
    """It is too slow to try when a model is loaded, and checks its own shapes instead."""

    @property
    @abstractmethod
    def features(self) -> tuple[str, ...]:
        """It reads the features with these names."""

    @property
    @abstractmethod
    def state_count(self) -> int: ...

    @property
    def lookahead_frames(self) -> int:
        """Its scores lag this far behind its features."""
        return 0

    @property
    def lip_caution(self) -> float:
        """The guard holds these log odds against each second of moving lips.

        On development clips, this is the least at which another clip's video costs under two points.
        """
        return 0.9

    @abstractmethod
    def start(self) -> ScoreStream: ...

    @abstractmethod
    def describe(self) -> str:
        """Return one line for `dinsift info`."""

    @abstractmethod
    def store(self) -> Stored:
        """A class method `restore(stored, restore_part)` inverts this, and raises `ValueError` on nonsense."""

    def apart(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return its scores as each calibration knows them: that of the first words, and that of added ones."""
        return scores, scores

    def leaves(self) -> Sequence[Scorer]:
        """Return the scorers that this one fuses, or else itself."""
        return [self]

    def map_leaves(self, change: Callable[[Scorer], Scorer]) -> Scorer:
        return change(self)

    def shared_through(self, pool: dict[str, Any]) -> Scorer:
        """Return an equal scorer that shares its memory and its work with others of the `pool`."""
        return cast(Scorer, pool.setdefault(digest(self.store()), self))

    def score_once(self, features: Features, known: dict[object, Floats], cache: Cache) -> Floats:
        """Score a whole recording. `known` holds what other scorers have already computed for it."""
        if self not in known:
            known[self] = self.start().push(features, last=True)
        return known[self]
