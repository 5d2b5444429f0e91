"""The dictionary's atoms are drawn from examples, and each remembers whose speech it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dinsift.augment.examples import Batch
from dinsift.augment.noise import NoiseSource
from dinsift.augment.planning import plan_batches
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run
from dinsift.data.shards import Aligned
from dinsift.decoding.hmm.states import FIRST_WORD_STATE
from dinsift.features.mel import BANDS
from dinsift.models.sparse.dictionary import Dictionary, magnitudes, windows_of
from dinsift.models.sparse.noise_atoms import noise_windows
from dinsift.seeds import generator
from dinsift.settings import TrainingSettings
from dinsift.units import HOP, Floats, Ints

# Enough examples to draw from that atoms seldom overlap much.
_SECONDS_AN_ATOM = 0.5
_MIN_SPEECH_FRACTION = 0.25
_ATOMS_A_SYNTHETIC_NOISE = 10
_FEWEST_SPEAKERS = 4
_FEWEST_TAKES = 3


@dataclass(frozen=True)
class Sources:
    """An example must not meet its own atoms, or training would learn that the classifier is never wrong."""

    atoms: dict[str, Ints]
    """These are the atoms of each speaker or, with few speakers, of each recording.

    With few takes too, there are none.
    """
    by_speaker: bool

    def own_atoms(self, takes: Sequence[Recording]) -> Ints:
        owned = [self.atoms.get(take.speaker if self.by_speaker else take.origin) for take in takes]
        return np.concatenate([np.zeros(0, int), *(atoms for atoms in owned if atoms is not None)])


class _Drawn(NamedTuple):
    windows: Floats
    labels: Ints
    takes: list[tuple[Recording, ...]]


def draw_dictionary(run: Run, aligned: Aligned, noise_files: tuple[Path, ...]) -> tuple[Dictionary, Sources]:
    sparse, noise = run.settings.sparse, _noise_atoms(run.settings, aligned, noise_files)
    speech, labels, takes = draw_speech(run, aligned, sparse.speech_atoms)
    return Dictionary.of(speech, labels, noise, sparse.speech_penalty), _sources(aligned, takes)


def draw_speech(run: Run, aligned: Aligned, wanted: int) -> _Drawn:
    batches = plan_batches(run, aligned, "atoms", wanted * _SECONDS_AN_ATOM, noise_files=None)
    bounds = np.cumsum([0, *(batch.frames for batch in batches)])
    tasks = list(zip(batches, np.diff(wanted * bounds // bounds[-1]).tolist(), strict=True))
    drawn = run.workers.map(partial(_draw, run.settings), run.stage("Drawing exemplars", tasks))
    windows, labels, takes = zip(*drawn, strict=True)
    return _Drawn(np.concatenate(windows), np.concatenate(labels), [each for own in takes for each in own])


def _draw(settings: TrainingSettings, task: tuple[Batch, int]) -> _Drawn:
    batch, count = task
    window = settings.sparse.window
    sounds: list[Floats] = []
    alignments, places = [], []
    for example in batch.examples():
        if not example.takes:
            continue
        # A word shorter than the window needs silence around it.
        powers, states = example.padded(window).frames(settings.features.sample_rate, noisy=False)
        spoken = sliding_window_view(states >= FIRST_WORD_STATE, window).sum(axis=1)
        starts = np.flatnonzero(spoken >= min(_MIN_SPEECH_FRACTION * window, int(spoken.max())))
        places += [(len(sounds), start, example.takes) for start in starts]
        sounds.append(windows_of(magnitudes(powers), window))
        alignments.append(sliding_window_view(states, window))
    chosen = [
        places[at] for at in generator(batch.seed, "atom", batch.number).permutation(len(places))[:count]
    ]
    return _Drawn(
        np.array([sounds[number][start] for number, start, _ in chosen], np.float32).reshape(
            -1, window, BANDS
        ),
        np.array([alignments[number][start] for number, start, _ in chosen], np.int32).reshape(-1, window),
        [takes for _, _, takes in chosen],
    )


def _noise_atoms(settings: TrainingSettings, aligned: Aligned, noise_files: tuple[Path, ...]) -> Floats:
    """Draw them from the user's noise as far as it goes, and then from synthetic noise."""
    wanted, window = settings.sparse.noise_atoms, settings.sparse.window
    rng = generator(settings.seed, "noise atoms")
    cut = partial(noise_windows, window=window, sample_rate=settings.features.sample_rate, rng=rng)
    recorded = cut([np.load(file, mmap_mode="r") for file in noise_files], wanted)
    source, missing = NoiseSource((), aligned.shards[0].store.read_joined("samples")), wanted - len(recorded)
    length = HOP * (window + 10 * _ATOMS_A_SYNTHETIC_NOISE)
    synthetic = [
        cut([source.draw(length, rng)], min(missing - done, _ATOMS_A_SYNTHETIC_NOISE))
        for done in range(0, missing, _ATOMS_A_SYNTHETIC_NOISE)
    ]
    return np.concatenate([recorded, *synthetic])


def _sources(aligned: Aligned, takes_by_atom: Sequence[tuple[Recording, ...]]) -> Sources:
    by_speaker = len({recording.speaker for recording in aligned.recordings}) >= _FEWEST_SPEAKERS
    atoms: dict[str, list[int]] = {}
    if by_speaker or np.median(list(aligned.takes.values())) >= _FEWEST_TAKES:
        for atom, takes in enumerate(takes_by_atom):
            for owner in {take.speaker if by_speaker else take.origin for take in takes}:
                atoms.setdefault(owner, []).append(atom)
    return Sources({owner: np.array(own) for owner, own in atoms.items()}, by_speaker)
