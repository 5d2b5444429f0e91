import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dinsift.audio.vad import frame_powers
from dinsift.augment.concatenation import Labelled, join_takes, with_pause_edges
from dinsift.decoding.hmm.states import FIRST_WORD_STATE
from dinsift.units import HOP


def take(first_state):
    """Five states of six frames, between two quiet stretches."""
    states = np.concatenate([[1] * 8, np.arange(first_state, first_state + 5).repeat(6), [1] * 8])
    levels = np.concatenate([np.zeros(8), np.hanning(32)[1:-1], np.zeros(8)])
    return Labelled(
        (levels.repeat(HOP) * np.resize([1, -1], len(states) * HOP)).astype(np.float32),
        states,
        100 * first_state + np.arange(len(states)),
    )


@given(st.integers(0, 10**6))
def test_a_joined_string_keeps_its_labels_in_order_and_on_its_sound(seed):
    takes = [take(4), take(9), take(4)]
    string = join_takes(takes, np.random.default_rng(seed))
    spoken = string.states[string.states >= FIRST_WORD_STATE]
    assert list(spoken[np.diff(spoken, prepend=-1) != 0]) == [*range(4, 14), *range(4, 9)]
    powers = frame_powers(string.samples)
    assert powers[string.states == 1].max(initial=0) < 1e-4 < powers[string.states == 6].min()
    assert set(string.sources[string.states == 11]) <= set(range(908, 938))
    np.testing.assert_array_equal(takes[0].samples, take(4).samples)


def test_only_long_pauses_get_the_edge_states_of_silence():
    edged = with_pause_edges(np.array([1] * 8 + [5, 0, 2, 6]))
    assert list(edged) == [0, 0, 0, 1, 1, 2, 2, 2, 5, 1, 1, 6]
