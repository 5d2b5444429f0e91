"""The sparse classifier is a scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, get_args

import numpy as np

from dinsift.cache import Cache, digest
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.scorer import RestorePart, Scorer, Stored
from dinsift.errors import SettingsError
from dinsift.features.frontend import Features
from dinsift.features.sliding import Sliding
from dinsift.models.sparse import evidence
from dinsift.models.sparse.decomposition import CHUNK_FRAMES, Decomposer, spread_labels
from dinsift.models.sparse.dictionary import Dictionary
from dinsift.models.sparse.noise_atoms import noise_windows
from dinsift.seeds import generator
from dinsift.settings import IDENTITY_FLOOR, Solver
from dinsift.units import Floats, Ints

ADDED_ATOMS = 1000


@dataclass(frozen=True, eq=False)
class Exemplars(Scorer):
    kind: ClassVar[str] = "exemplars"
    features: ClassVar[tuple[str, ...]] = ("mel",)
    checks_itself = True

    dictionary: Dictionary
    label_count: int
    table: Floats | None = None
    """`[state, label]` is the probability that the classifier says `label` in `state`. None is the identity."""
    best_states: int | None = None
    own_noise: bool = True
    solver: Solver = "tuned"
    floor: float = IDENTITY_FLOOR
    divides_by_priors: bool = True

    def __post_init__(self) -> None:
        if self.solver not in get_args(Solver):
            raise ValueError("the solver is unknown")
        if self.dictionary.labels.max() >= self.state_count or (self.best_states or 1) < 1:
            raise ValueError("the atoms' labels must be states")
        if not IDENTITY_FLOOR <= self.floor < 1:
            raise ValueError("the floor is impossible")
        if self.table is not None and not (
            self.table.shape == (self.state_count,) * 2 and self.table.min() > 0
        ):
            raise ValueError("the table needs a probability for each state and label")

    @property
    def state_count(self) -> int:
        return self.label_count

    @property
    def lookahead_frames(self) -> int:
        return CHUNK_FRAMES + self.dictionary.window + evidence.BALANCING_REACH

    @cached_property
    def priors(self) -> Floats:
        if not self.divides_by_priors:
            return np.ones(self.state_count, np.float32)
        return evidence.state_priors(self.dictionary.labels, self.state_count)

    @cached_property
    def fingerprint(self) -> str:
        """Return a digest of all that the posteriors depend on."""
        return digest(self.dictionary, self.state_count, self.own_noise, self.solver)

    def posteriors(self, mel_powers: Floats, cache: Cache | None, left_out: Ints | None = None) -> Floats:
        """Return the posteriors of a whole recording."""

        def solve() -> Floats:
            return self.start(left_out).push_posteriors(mel_powers, last=True)

        return (
            cache.array("posteriors", (self.fingerprint, left_out, mel_powers), solve) if cache else solve()
        )

    def scores(self, posteriors: Floats) -> Floats:
        cut = evidence.virtual_evidence(posteriors, self.priors, self.best_states)
        return evidence.log_likelihoods(cut, self.table, self.floor)

    def start(self, left_out: Ints | None = None) -> ExemplarStream:
        return ExemplarStream(self, left_out)

    def shared_through(self, pool: dict[str, Any]) -> Self:
        return replace(self, dictionary=pool.setdefault(self.fingerprint, self.dictionary))

    def score_once(self, features: Features, known: dict[object, Floats], cache: Cache) -> Floats:
        """Every table and every N shares the posteriors."""
        if self.fingerprint not in known:
            known[self.fingerprint] = self.posteriors(features["mel"], cache)
        return self.scores(known[self.fingerprint])

    def describe(self) -> str:
        atoms, speech = len(self.dictionary.atoms), self.dictionary.speech_count
        return (
            f"{speech} speech and {atoms - speech} noise atoms of {self.dictionary.window} frames,"
            f" {'identity' if self.table is None else 'trained'} table, N = {self.best_states or 'all'}"
        )

    def store(self) -> Stored:
        arrays = {name: getattr(self.dictionary, name) for name in ("atoms", "labels", "band_scales")}
        arrays["atoms"] = arrays["atoms"].astype(np.float16)
        settings = {
            name: getattr(self, name)
            for name in ("state_count", "best_states", "own_noise", "solver", "floor", "divides_by_priors")
        }
        settings["sparsity"] = self.dictionary.sparsity
        return Stored(self.kind, arrays if self.table is None else arrays | {"table": self.table}, settings)

    @classmethod
    def restore(cls, stored: Stored, restore_part: RestorePart) -> Self:
        arrays, settings = stored.arrays, dict(stored.settings)
        atoms = arrays["atoms"].astype(np.float32)
        dictionary = Dictionary(atoms, arrays["labels"], arrays["band_scales"], settings.pop("sparsity"))
        return cls(dictionary, settings.pop("state_count"), table=arrays.get("table"), **settings)


class ExemplarStream:
    """The classifier is at work on one recording, without the atoms that are `left_out`."""

    def __init__(self, scorer: Exemplars, left_out: Ints | None) -> None:
        self._scorer = scorer
        self._decomposer = Decomposer(
            scorer.dictionary,
            lambda weights, _, starts, sums: spread_labels(
                weights, scorer.dictionary.labels, scorer.state_count, starts, sums
            ),
            scorer.state_count + 1,
            solver=scorer.solver,
            own_noise=scorer.own_noise,
            left_out=left_out,
        )
        reach = evidence.BALANCING_REACH
        self._balancing = Sliding(evidence.balanced_posteriors, behind=reach, ahead=reach)

    def push_posteriors(self, mel_powers: Floats, *, last: bool) -> Floats:
        return self._balancing.push(self._decomposer.push(mel_powers, last=last), last=last)

    def push(self, features: Features, *, last: bool) -> Floats:
        return self._scorer.scores(self.push_posteriors(features["mel"], last=last))


def exemplars_of(model: HmmModel) -> Exemplars:
    for scorer in model.scorer.leaves():
        if isinstance(scorer, Exemplars):
            return scorer
    raise SettingsError(f"this {model.system} model has no exemplars; train one with --system gmm+sc")


def with_exemplars(model: HmmModel, **changes: Any) -> HmmModel:
    old = exemplars_of(model)
    return replace(
        model, scorer=model.scorer.map_leaves(lambda each: replace(old, **changes) if each is old else each)
    )


def with_noise_atoms(model: HmmModel, noises: Sequence[Floats], seed: int = 0) -> HmmModel:
    old, rate = exemplars_of(model).dictionary, model.features.sample_rate
    windows = noise_windows(noises, ADDED_ATOMS, old.window, rate, generator(seed, "noise"))
    return with_exemplars(model, dictionary=old.with_noise(windows))


STORED = [Exemplars]
