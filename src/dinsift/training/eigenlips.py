"""The corpus's mouths are found, and their principal components are the eigenlips."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from dinsift.data.run import Run
from dinsift.data.shards import Aligned, Shard
from dinsift.errors import AudioError, CorpusError
from dinsift.features.familiarity import USUAL_SHARE, KnownFace, MovementStream
from dinsift.features.lips import (
    CELLS,
    COLOURS,
    COMPONENTS,
    Eigenlips,
    at_frames,
    cells,
    lip_features,
)
from dinsift.features.settings import FeatureSettings
from dinsift.units import Floats, Ints
from dinsift.video.mouth_cache import trim_cache
from dinsift.video.mouths import HEIGHT, WIDTH
from dinsift.words import list_words

_NO_VIDEO = "has no video"
# A mean from both sides does not drift through a clip, so faces are compared under it.
_CENTRED = FeatureSettings(lip_deltas=False, online_context=False)
_SHARE_MARGIN = 0.95  # clips vary around their mean

_log = logging.getLogger(__name__)


class NoVideoError(CorpusError):
    """Not one recording has pictures."""


def train_eigenlips(run: Run, aligned: Aligned) -> Eigenlips:
    """This also adds `mouths` to each shard's store: the components at every frame of every recording."""
    scatters = find_mouths(run, aligned, aligned.states.words)
    face = known_face(run, aligned, scatters)
    measure_mouths(run, aligned, eigenlips := Eigenlips(face.basis, face))
    state_sums = partial(_state_sums, eigenlips, len(aligned.states))
    counts, sums = np.hsplit(np.sum(list(run.workers.map(state_sums, aligned.shards)), axis=0), [1])
    return replace(eigenlips, state_means=(sums / (counts + 1)).astype(np.float32))


def measure_mouths(run: Run, aligned: Aligned, eigenlips: Eigenlips) -> None:
    """Add `mouths` to each shard's store, once they have been found."""
    list(run.workers.map(partial(_measure, eigenlips), aligned.shards))


def principal_axes(scatter: Floats, count: int = COMPONENTS) -> Floats:
    return np.linalg.eigh(scatter).eigenvectors[:, :, : -count - 1 : -1].astype(np.float32)


def known_face(run: Run, aligned: Aligned, scatters: Floats) -> KnownFace:
    """The share is measured on each half of the clips with the axes of the other half, as new clips would meet it."""
    basis = principal_axes(scatters.sum(axis=0))
    crossed = [principal_axes(each) if each.any() else basis for each in scatters[::-1]]
    return KnownFace(
        basis, min(_SHARE_MARGIN * explained_share(run, aligned, crossed), USUAL_SHARE) or USUAL_SHARE
    )


def explained_share(run: Run, aligned: Aligned, bases: Sequence[Floats]) -> float:
    """Return the share of the mouths' movement that lies in a basis. The clips take the two `bases` in turn."""
    explained, total = np.sum(list(run.workers.map(partial(_movement, bases), aligned.shards)), axis=0)
    return float(explained / total) if total else 0


def static_frames(eigenlips: Eigenlips, shard: Shard) -> tuple[Floats, Ints]:
    """Return the static features and the states of the aligned frames in which a mouth was seen."""
    features = np.concatenate([lip_features(rows, _CENTRED) for rows in _measured(eigenlips, shard)])
    kept = (features[:, -1] > 0) & ((states := shard.store.read_joined("states")) >= 0)
    return features[kept, :-1], states[kept]


def _state_sums(eigenlips: Eigenlips, state_count: int, shard: Shard) -> Floats:
    frames, states = static_frames(eigenlips, shard)
    return np.column_stack([np.bincount(states, column, state_count) for column in (None, *frames.T)])


def _movement(bases: Sequence[Floats], shard: Shard) -> Floats:
    energies = [(0.0, 0.0)]
    for basis, times, clip in zip(cycle(bases), *map(shard.store.read, ("times", "cells"))):
        energies += map(MovementStream(basis).push, times, clip.astype(np.float32), strict=True)
    return np.asarray(np.sum(energies, axis=0))


def find_mouths(run: Run, aligned: Aligned, needed: Iterable[str]) -> Floats:
    """Store them, and return their scatter in each half of the clips. The `needed` words must have video."""
    scatter = np.zeros((2, COLOURS, CELLS, CELLS))
    faults: dict[str, str] = {}
    for own_scatter, own_faults in run.workers.map(_find_mouths, run.stage("Finding mouths", aligned.shards)):
        scatter, faults = scatter + own_scatter, faults | own_faults
    trim_cache()
    seen = {word for each in aligned.recordings if each.origin not in faults for word in each.words}
    if unseen := set(needed) - seen:
        telling = [fault for fault in faults.values() if not fault.endswith(_NO_VIDEO)]
        first = next(iter(telling or faults.values()))
        raise (CorpusError if seen or telling else NoVideoError)(
            f"{first}\nlip reading needs video of a face saying each word, and has none for: {list_words(unseen)}"
        )
    for fault in faults.values():
        _log.warning("%s; only its sound is used", fault)
    return scatter


def _find_mouths(shard: Shard) -> tuple[Floats, dict[str, str]]:
    """Return the scatter of the mouths around their own clip's mean, and what is wrong with each clip that has none."""
    scatter, faults = np.zeros((2, COLOURS, CELLS, CELLS)), {}
    times, clips = [], []
    for place, recording in enumerate(shard.recordings):
        try:
            mouths = recording.mouths()
            fault = f"{recording.origin}: {recording.video.path} {'shows no face' if mouths else _NO_VIDEO}"
        except AudioError as cause:
            mouths, fault = [], str(cause)
        seen = [mouth for mouth in mouths if mouth.picture is not None]
        clip = cells(
            np.array([mouth.picture for mouth in seen], np.uint8).reshape(-1, HEIGHT, WIDTH, COLOURS)
        )
        times.append(np.array([mouth.time for mouth in seen], float))
        clips.append(clip.astype(np.float16))
        if seen:
            moves = (clip - clip.mean(axis=0)).transpose(1, 0, 2)
            scatter[place % 2] += moves.transpose(0, 2, 1) @ moves
        else:
            faults[recording.origin] = fault
    shard.store.write("times", times)
    shard.store.write("cells", clips)
    return scatter, faults


def _measure(eigenlips: Eigenlips, shard: Shard) -> None:
    shard.store.write("mouths", _measured(eigenlips, shard))


def _measured(eigenlips: Eigenlips, shard: Shard) -> list[Floats]:
    columns = zip(*map(shard.store.read, ("times", "cells", "states")), strict=True)
    return [
        at_frames(times, eigenlips.measure(clip.astype(np.float32)), range(len(states)))
        for times, clip, states in columns
    ]
