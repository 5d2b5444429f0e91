"""New recordings are aligned with an old model's states, and with new states for the words that it lacks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dinsift.data.run import Run
from dinsift.data.shards import Aligned, Shard
from dinsift.decoding.hmm.alignment import align_states, transcript_graph
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, StateSet, count_visits, stay_probabilities
from dinsift.models.gmm.bootstrap import align_corpus, checked_alignment
from dinsift.units import HOP, MIXING_RATE, Ints


def align_with(run: Run, model: HmmModel, shards: Sequence[Shard], vocabulary: Sequence[str]) -> Aligned:
    states, renumbering = model.states, None
    if added := sorted(model.states.unknown(vocabulary)):
        own = align_corpus(run, shards, vocabulary).states
        states = states.with_words({word: own.lengths[own.number(word)] for word in added})
        renumbering = _renumbering(own, states)
    visits = sum(run.workers.map(partial(_align, model, states, renumbering), run.stage("Aligning", shards)))
    stay = stay_probabilities(np.asarray(visits))
    stay[: len(model.states)] = model.states.stay
    return checked_alignment(shards, states.with_stay(stay), vocabulary)


def _renumbering(own: StateSet, states: StateSet) -> Ints:
    """Map each of `own` to the state that lies as far through the same word. The last entry keeps -1 as it is."""
    numbers = [np.arange(FIRST_WORD_STATE)]
    for word, length in zip(own.words, own.lengths, strict=True):
        target = states.of_word(states.number(word))
        numbers.append(np.linspace(target[0], target[-1], length).round().astype(int))
    return np.concatenate([*numbers, [-1]]).astype(np.int32)


def _align(model: HmmModel, states: StateSet, renumbering: Ints | None, shard: Shard) -> Ints:
    """Align by the audio alone, as an unseen speaker's lips would mislead."""
    search, alignments = replace(model.search, filler_penalty=None), []
    rough = [] if renumbering is None else shard.store.read("states")
    for place, (recording, samples) in enumerate(
        zip(shard.recordings, shard.store.read("samples"), strict=True)
    ):
        if renumbering is not None and model.states.unknown(recording.words):
            alignments.append(renumbering[rough[place]])
            continue
        scores = Scoring(model, MIXING_RATE, ()).push(samples, last=True)
        found = align_states(transcript_graph(recording.words, model.states, search), scores, np.inf)
        alignments.append(found[0] if found else np.full(len(samples) // HOP, -1, np.int32))
    shard.store.write("states", alignments)
    return count_visits(alignments, len(states))
