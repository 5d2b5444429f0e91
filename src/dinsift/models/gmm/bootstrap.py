"""Viterbi training from a flat start gives every frame of the clean recordings a state, from transcripts alone."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dinsift.audio.vad import word_frames
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run
from dinsift.data.shards import Aligned, Shard, count_takes
from dinsift.decoding.hmm.alignment import align_states, transcript_graph
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SILENCE, StateSet
from dinsift.errors import CorpusError
from dinsift.features.frontend import features_of
from dinsift.features.mfcc import DIMENSIONS
from dinsift.features.settings import FeatureSettings
from dinsift.models.gmm import boundaries, estimation
from dinsift.models.gmm.boundaries import Claims
from dinsift.models.gmm.estimation import Statistics
from dinsift.models.gmm.flat_start import Token, guess_tokens, spread_states, state_count
from dinsift.models.gmm.model import Gmm
from dinsift.seeds import generator
from dinsift.units import HOP, MIXING_RATE, Floats, Ints
from dinsift.words import list_words

type _Tokens = Callable[[Shard], list[tuple[int, list[Token]]]]

_SEARCH = SearchSettings(word_penalty=0, filler_penalty=None)
# Each pass aligns, then re-estimates with this many Gaussians a state at most.
_ROUGH_PASSES = (1, 1, 1, 1)
_MOVING_PASSES = (1, 1, 1)
_MOST_MOVES = 2
_FINE_PASSES = (1, 2, 2, 4, 4, 4)
_FRAMES_PER_GAUSSIAN = 60
_SILENCE_FACTOR = 2
_QUIET_BONUS = 10  # for silence, in each frame that is not loud

_log = logging.getLogger(__name__)


def align_corpus(run: Run, shards: Sequence[Shard], vocabulary: Sequence[str]) -> Aligned:
    """A rough model finds how long each word is, and a second one, with states to suit, aligns."""
    takes = count_takes(recording for shard in shards for recording in shard.recordings)
    _check_words_remain(vocabulary, takes)
    for _ in run.workers.map(partial(_write_features, run.settings.features), shards):
        pass
    train = partial(_train, run, shards, {word: takes[word] for word in vocabulary})
    states, gmm, floors = train("Finding the words", _ROUGH_PASSES, partial(_tokens, None, {}))
    for _ in range(_MOST_MOVES if takes.total() > sum(len(shard.recordings) for shard in shards) else 0):
        evidence = sum(run.workers.map(partial(_boundary_evidence, gmm, states), shards))
        if not (claims := boundaries.find_claims(np.asarray(evidence), states, floors)):
            break
        states, gmm, floors = train("Moving boundaries", _MOVING_PASSES, partial(_tokens, states, claims))
    states, _, _ = train("Aligning", _FINE_PASSES, partial(_tokens, states, {}))
    return checked_alignment(shards, states, vocabulary)


def checked_alignment(shards: Sequence[Shard], states: StateSet, vocabulary: Sequence[str]) -> Aligned:
    aligned = Aligned(shards, states, list(_aligned_recordings(shards)))
    _check_words_remain(vocabulary, aligned.takes)
    return aligned


def _train(
    run: Run,
    shards: Sequence[Shard],
    takes: Mapping[str, int],
    stage: str,
    passes: Sequence[int],
    tokens: _Tokens,
) -> tuple[StateSet, Gmm, Floats]:
    """Return new states to suit the `tokens`, their Gaussians and variance floors.

    The shards are aligned with them.
    """
    durations, fixed = _durations(run, shards, tokens, list(takes)), run.settings.states_per_word
    states = StateSet.of({word: fixed or state_count(frames) for word, frames in durations.items()})
    gmm = estimation.single_gaussians(len(states), DIMENSIONS)
    statistics = estimation.total(run.workers.map(partial(_start, gmm, tokens, states), shards))
    floors = estimation.variance_floors(statistics, states, takes)
    for number, most in enumerate(run.stage(stage, passes)):
        wanted = np.minimum(statistics.state_counts(gmm) // _FRAMES_PER_GAUSSIAN, most).astype(int)
        wanted[:FIRST_WORD_STATE] *= _SILENCE_FACTOR
        gmm = estimation.reestimate(gmm, statistics, floors)
        gmm = estimation.split(gmm, wanted, generator(run.settings.seed, stage, number))
        statistics = estimation.total(run.workers.map(partial(_realign, gmm, states), shards))
    return states, estimation.reestimate(gmm, statistics, floors), floors


def _boundary_evidence(gmm: Gmm, states: StateSet, shard: Shard) -> Floats:
    sums = boundaries.no_evidence(states)
    for frames, alignment in zip(shard.store.read("mfcc"), shard.store.read("states"), strict=True):
        if len(tokens := aligned_tokens(alignment, states)) > 1:
            fits = gmm.log_likelihoods(frames)[np.arange(len(frames)), alignment]
            boundaries.add_evidence(sums, states, tokens, frames, fits)
    return sums


def _write_features(settings: FeatureSettings, shard: Shard) -> None:
    if settings.normalisation == "online":  # it would take the faint ends of words for silence
        settings = replace(settings, normalisation="robust")
    sounds = shard.store.read("samples")
    shard.store.write("mfcc", [features_of(samples, MIXING_RATE, settings)["mfcc"] for samples in sounds])


def _tokens(states: StateSet | None, claims: Claims, shard: Shard) -> list[tuple[int, list[Token]]]:
    """Return each recording's length and words, as aligned with `states`, or else as its loudness suggests."""
    sounds = shard.store.read("samples")
    found = (
        [aligned_tokens(row, states) for row in shard.store.read("states")] if states else [[]] * len(sounds)
    )
    return [
        (
            len(samples) // HOP,
            boundaries.with_claims(tokens, claims) or guess_tokens(samples, recording.words),
        )
        for recording, samples, tokens in zip(shard.recordings, sounds, found, strict=True)
    ]


def aligned_tokens(alignment: Ints, states: StateSet) -> list[Token]:
    spoken = np.flatnonzero(alignment >= FIRST_WORD_STATE)
    firsts = [states.of_word(number).start for number in range(len(states.words))]
    starts = np.isin(alignment[spoken], firsts) & (np.diff(alignment, prepend=-1)[spoken] != 0)
    return [
        Token(states.names[alignment[frames[0]]][0], frames)
        for frames in np.split(spoken, np.flatnonzero(starts))[1:]
    ]


def _durations(
    run: Run, shards: Sequence[Shard], find_tokens: _Tokens, vocabulary: Sequence[str]
) -> dict[str, list[int]]:
    durations: dict[str, list[int]] = {word: [] for word in vocabulary}
    for recordings in run.workers.map(find_tokens, shards):
        for _, tokens in recordings:
            for word, frames in tokens:
                durations[word].append(len(frames))
    return durations


def _start(gmm: Gmm, find_tokens: _Tokens, states: StateSet, shard: Shard) -> Statistics:
    alignments = [spread_states(tokens, frames, states) for frames, tokens in find_tokens(shard)]
    return estimation.gather(gmm, shard.store.read_joined("mfcc"), np.concatenate(alignments))


def _realign(gmm: Gmm, states: StateSet, shard: Shard) -> Statistics:
    features = shard.store.read("mfcc")
    graphs = {
        words: transcript_graph(words, states, _SEARCH) for words in {r.words for r in shard.recordings}
    }
    alignments = []
    for recording, samples, frames in zip(
        shard.recordings, shard.store.read("samples"), features, strict=True
    ):
        # Left alone, a word's first and last states grow into the silence, and fit no word that follows at once.
        scores = gmm.log_likelihoods(frames)
        scores[:, SILENCE] += _QUIET_BONUS
        scores[word_frames(samples)[:, None], SILENCE] -= _QUIET_BONUS
        found = align_states(graphs[recording.words], scores, 5 * _SEARCH.beam)
        alignments.append(found[0] if found else np.full(len(frames), -1, np.int32))
    shard.store.write("states", alignments)
    return estimation.gather(gmm, np.concatenate(features), np.concatenate(alignments))


def _aligned_recordings(shards: Sequence[Shard]) -> Iterator[Recording]:
    for shard in shards:
        for recording, alignment in zip(shard.recordings, shard.store.read("states"), strict=True):
            if alignment[0] >= 0:
                yield recording
            else:
                _log.warning(
                    "%s: %s is too short for its transcript; left out", recording.origin, recording.path
                )


def _check_words_remain(vocabulary: Sequence[str], takes: Counter[str]) -> None:
    if lost := [word for word in vocabulary if not takes[word]]:
        raise CorpusError(
            f"no usable recording is left of these words; record them again: {list_words(lost)}"
        )
