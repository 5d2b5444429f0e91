"""A state's prototype starts as the mean embedding of its frames. A perceptron then moves rival words apart."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned
from dinsift.decoding.hmm.alignment import align_states
from dinsift.decoding.hmm.graph import build_graph
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, StateSet
from dinsift.decoding.hmm.viterbi import search
from dinsift.grammar.automaton import Automaton
from dinsift.models.encoder.examples import Embedded, read_examples
from dinsift.models.encoder.head import PAUSE, SPEECH
from dinsift.models.encoder.prototypes import SEARCH, Prototypes
from dinsift.models.encoder.vectors import unit
from dinsift.seeds import generator
from dinsift.units import Floats, Ints

_PAUSE_SHARES = (0.01, 0.4)  # a word must not be a cheap way through silence
_EPOCHS = 4
_RATE = 0.01
_MARGIN = 2  # the right word should lead by this much for each frame of speech


def with_even_transitions(states: StateSet, first: int = 0) -> StateSet:
    """Another person has another pace. The states before `first` stay as they are."""
    return states.with_stay(np.where(np.arange(len(states)) < first, states.stay, 0.5))


def estimate(
    run: Run, start: Prototypes, aligned: Aligned, stored: Sequence[Examples], *, held_out: bool = True
) -> Prototypes:
    """Without `held_out`, those recordings are left out."""
    rng = generator(run.settings.seed, "perceptron")
    order = [stored[at] for _ in range(_EPOCHS) for at in rng.permutation(len(stored))]
    means = with_means(start, len(aligned.states), read_examples(stored, held_out=held_out))
    examples = read_examples(run.stage("Learning the words", order), held_out=held_out)
    return with_margins(means, with_even_transitions(aligned.states), sorted(aligned.takes), examples)


def with_means(start: Prototypes, state_count: int, examples: Iterable[Embedded]) -> Prototypes:
    """A state that `start` has already moves halfway, if it has frames."""
    vectors, (pauses, frames) = np.zeros((state_count, start.words.shape[1])), np.zeros((2, state_count))
    for rows, states, _ in examples:
        np.add.at(vectors, states, _spoken(rows))
        np.add.at(pauses, states, np.exp(rows[:, PAUSE]))
        np.add.at(frames, states, 1)
    words, known = unit(vectors[FIRST_WORD_STATE:]), slice(len(start.words))
    words[known] = unit(unit(start.words) + words[known]) * np.linalg.norm(start.words, axis=1, keepdims=True)
    shares = np.clip(pauses / frames.clip(1), *_PAUSE_SHARES)[FIRST_WORD_STATE:].astype(np.float32)
    shares[known] = start.pause_shares
    return replace(start, words=words, pause_shares=shares)


def with_margins(
    start: Prototypes, states: StateSet, vocabulary: Sequence[str], examples: Iterable[Embedded]
) -> Prototypes:
    """This is the averaged structured perceptron, with a margin.

    Only the `vocabulary` of the examples competes. Any other word would be pushed away, and never pulled back.
    """
    loop, numbers = (
        build_graph(Automaton.loop(vocabulary), states, SEARCH, allow_empty=False),
        states.word_numbers,
    )
    current, total = replace(start, words=start.words.copy()), start.words.astype(np.float64)
    count = 1
    for rows, _, words in examples:
        total, count = total + current.words, count + 1
        scores = current.scores(rows)
        if (right := _path(states, words, scores)) is None:
            continue
        is_rival = (numbers[right, None] != numbers) & (numbers[right, None] >= 0) & (numbers >= 0)
        scores += _MARGIN * np.exp(rows[:, SPEECH:]) * is_rival
        if (lattice := search(loop, scores, SEARCH.beam)) is None:
            continue
        found = [span.label for span in lattice.best.words]
        if found != words.tolist() and (wrong := _path(states, found, scores)) is not None:
            differs = numbers[right] != numbers[wrong]
            for path, rate in ((right, _RATE), (wrong, -_RATE)):
                own = differs & (path >= FIRST_WORD_STATE)
                np.add.at(current.words, path[own] - FIRST_WORD_STATE, rate * _spoken(rows[own]))
    return replace(start, words=(total / count).astype(np.float32))


def _path(states: StateSet, words: Iterable[int], scores: Floats) -> Ints | None:
    sentence = Automaton.sentence([states.words[number] for number in words])
    found = align_states(build_graph(sentence, states, SEARCH, allow_empty=False), scores, SEARCH.beam)
    return found[0] if found else None


def _spoken(rows: Floats) -> Floats:
    return np.asarray(rows[:, :PAUSE] * np.exp(rows[:, SPEECH:]))
