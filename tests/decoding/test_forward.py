from itertools import product

import numpy as np
import pytest

from dinsift.decoding.hmm import forward
from dinsift.decoding.hmm.forward import ForwardFilter
from dinsift.decoding.hmm.states import StateSet


def test_the_filter_gives_the_sum_over_all_paths_in_any_blocks(monkeypatch):
    monkeypatch.setattr(forward, "_JUMP", 0)
    rng = np.random.default_rng(0)
    states = StateSet.of({"a": 2, "b": 1}).with_stay(rng.uniform(0.2, 0.8, 7))
    entry, scores = np.array([0.4 / 3] * 3 + [0.2, 0.2, 0, 0.2]), rng.normal(size=(4, 1, 7))
    moves = np.diag(states.stay) + np.outer(1 - states.stay, entry)
    moves[4] = [0, 0, 0, 0, states.stay[4], 1 - states.stay[4], 0]
    sums = np.zeros(7)
    for path in map(list, product(range(7), repeat=5)):
        sums[path[-1]] += (
            entry[path[0]] * moves[path[:-1], path[1:]].prod() * np.exp(scores[range(4), 0, path[1:]].sum())
        )
    own = ForwardFilter(states, 1)
    own.push(scores[:1])
    assert own.push(scores[1:])[-1, 0] == pytest.approx(sums / sums.sum(), abs=1e-4)
