import numpy as np
import pytest

from dinsift.decoding.hmm.endpointer import best_guess
from dinsift.decoding.hmm.graph import build_graphs
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, StateSet
from dinsift.models.encoder.embedding import Embedder
from dinsift.models.encoder.estimation import with_margins, with_means
from dinsift.models.encoder.examples import Embedded
from dinsift.models.encoder.head import Head
from dinsift.models.encoder.prototypes import SEARCH, Prototypes
from dinsift.models.encoder.vectors import unit

STATES = StateSet.of({"a": 1, "b": 1, "absent": 1})
NONE = Prototypes.without_words(Embedder(None, Head({}, np.zeros((1, 3), np.float32))))


def examples(count, seed):
    """The words differ a little on the second axis, and a lot on the third, where speakers differ even more."""
    rng = np.random.default_rng(seed)
    for word in np.arange(count) % 2:
        vector = unit(np.array([1, 0.2 * (word - 0.5), 0.3 * (word - 0.5) + rng.normal(0, 0.4)]))
        rows = np.tile([*vector, -9, -9, 0], (20, 1)).astype(np.float32)
        yield Embedded(rows, np.full(20, FIRST_WORD_STATE + word), np.array([word]))


def errors(prototypes):
    graphs = build_graphs(None, STATES, SEARCH)
    found = ((best_guess(graphs, prototypes.scores(rows)), words) for rows, _, words in examples(200, 1))
    return sum([span.label for span in spans] != words.tolist() for spans, words in found)


def test_a_known_prototype_moves_halfway_and_one_without_frames_stays():
    start = Prototypes(
        NONE.embedder, 2 * np.eye(3, dtype=np.float32), np.full(3, 0.1), NONE.words, NONE.words
    )
    frames = Embedded(np.float32([[0, 1, 0, -9, -9, 0]]), np.array([FIRST_WORD_STATE]), np.array([0]))
    expected = np.array([[2**0.5, 2**0.5, 0], [0, 2, 0], [0, 0, 2]])
    assert with_means(start, len(STATES), [frames]).words == pytest.approx(expected)


def test_the_perceptron_finds_the_small_difference_that_holds_and_spares_absent_words():
    means = with_means(NONE, len(STATES), examples(200, 0))
    means.words[2] = [0.6, 0, 0]
    refined = with_margins(means, STATES, ["a", "b"], examples(600, 0))
    assert errors(means) >= 40
    assert errors(refined) <= 10
    assert refined.words[2] == pytest.approx(means.words[2])
