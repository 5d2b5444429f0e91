"""The corpus is read once and cut into fixed shards, so that memory does not grow with it."""

import logging
import math
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dinsift.audio.vad import speech_power
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run, Store
from dinsift.decoding.hmm.states import StateSet
from dinsift.errors import AudioError, CorpusError
from dinsift.units import HOP, MIXING_RATE, Floats

_FEW_TAKES = 200
_MANY_SPEAKERS = 8

LONGEST_SECONDS = 120
SPEECH_POWER = 0.05**2
_SHARD_RECORDINGS = 128
_FEWEST_FRAMES_A_WORD = 5
_MAX_LISTED_FAILURES = 20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shard:
    """The `samples` of these recordings are in `store`, at the mixing rate and at one level."""

    number: int
    recordings: tuple[Recording, ...]
    store: Store

    def only(self, recordings: Container[Recording], store: Store) -> Shard | None:
        """Copy those of its recordings that are among these to another store."""
        if not (places := [at for at, each in enumerate(self.recordings) if each in recordings]):
            return None
        store.write("samples", self.store.read_some("samples", places))
        return Shard(self.number, tuple(self.recordings[at] for at in places), store)


def read_shards(run: Run, recordings: Sequence[Recording], *, skip_bad: bool) -> list[Shard]:
    """Recordings without words get shards of their own.

    Every recording that cannot be read is named, in one error or, with `skip_bad`, in warnings.
    """
    groups = _plan([each for each in recordings if each.words])
    groups += _plan([each for each in recordings if not each.words])
    planned = [Shard(number, group, run.store(f"shard{number}")) for number, group in enumerate(groups)]
    shards: list[Shard] = []
    faults: dict[Recording, Exception] = {}
    for shard, found in run.workers.map(_read, run.stage("Reading recordings", planned)):
        shards += [shard] if shard.recordings else []
        faults |= found
    ordered = [faults[recording] for recording in recordings if recording in faults]
    unreadable = [str(fault) for fault in ordered if isinstance(fault, AudioError)]
    if unreadable and not skip_bad:
        more = (
            [f"and {len(unreadable) - _MAX_LISTED_FAILURES} more"]
            if len(unreadable) > _MAX_LISTED_FAILURES
            else []
        )
        raise CorpusError(
            "\n".join([*unreadable[:_MAX_LISTED_FAILURES], *more, "nothing was trained"]),
            cli_remedy="mend these rows, or leave them out with --skip-bad",
            ui_remedy="redo or remove these takes",
        )
    for fault in ordered:
        _log.warning("%s; left out", fault)
    return shards


def _plan(recordings: Sequence[Recording]) -> list[tuple[Recording, ...]]:
    """A speaker's takes stay together, to be joined into strings. Too many are dealt out like cards."""
    by_speaker: dict[str, list[Recording]] = {}
    for recording in recordings:
        by_speaker.setdefault(recording.speaker, []).append(recording)
    hands = []
    for takes in by_speaker.values():
        count = math.ceil(len(takes) / _SHARD_RECORDINGS)
        by_words = sorted(takes, key=lambda take: take.words)
        hands += [by_words[first::count] for first in range(count)]
    shards: list[list[Recording]] = [[] for _ in range(math.ceil(len(recordings) / _SHARD_RECORDINGS))]
    for hand in sorted(hands, key=len, reverse=True):
        min(shards, key=len).extend(hand)
    return [tuple(shard) for shard in shards]


def _read(shard: Shard) -> tuple[Shard, dict[Recording, Exception]]:
    kept, sounds = [], []
    faults: dict[Recording, Exception] = {}
    for recording in shard.recordings:
        try:
            sounds.append(_levelled(recording))
            kept.append(recording)
        except (AudioError, CorpusError) as fault:
            faults[recording] = fault
    if sounds:
        shard.store.write("samples", sounds)
    return Shard(shard.number, tuple(kept), shard.store), faults


def _levelled(recording: Recording) -> Floats:
    samples = recording.read(MIXING_RATE, longest=LONGEST_SECONDS)
    samples = samples[: len(samples) // HOP * HOP]
    name = f"{recording.origin}: {recording.path}"
    if len(samples) < HOP * _FEWEST_FRAMES_A_WORD * max(len(recording.words), 1):
        raise CorpusError(f"{name} is too short for its transcript")
    if np.ptp(samples) == 0:
        raise CorpusError(f"{name} is silent")
    return np.asarray(
        (samples - samples.mean()) * np.float32(math.sqrt(SPEECH_POWER / speech_power(samples)))
    )


@dataclass(frozen=True)
class Aligned:
    """The stores of these shards also hold `states`. A recording that could not be aligned has -1 throughout."""

    shards: Sequence[Shard]
    states: StateSet
    recordings: Sequence[Recording]
    """These are the ones that could be aligned."""
    negatives: Sequence[Shard] = ()
    """These are recordings of sounds to reject."""
    held_out: frozenset[Recording] = frozenset()
    """These come from both the recordings and the negatives."""

    @cached_property
    def known(self) -> frozenset[Recording]:
        return (
            frozenset(each for shard in (*self.shards, *self.negatives) for each in shard.recordings)
            - self.held_out
        )

    @cached_property
    def held_out_takes(self) -> int:
        return sum(bool(recording.words) for recording in self.held_out)

    @cached_property
    def takes(self) -> Counter[str]:
        return count_takes(self.recordings)

    @property
    def is_small(self) -> bool:
        return self.takes.total() < _FEW_TAKES

    @property
    def has_many_voices(self) -> bool:
        """The held-out recordings then show how new speakers will fare."""
        return not self.is_small and len({each.speaker for each in self.recordings}) >= _MANY_SPEAKERS


def count_takes(recordings: Iterable[Recording]) -> Counter[str]:
    return Counter(word for recording in recordings for word in recording.words)
