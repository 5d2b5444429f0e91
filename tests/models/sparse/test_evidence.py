import numpy as np
import pytest

from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SILENCE
from dinsift.models.sparse.dual_input import count_labels, estimate_table
from dinsift.models.sparse.evidence import balanced_posteriors, log_likelihoods, virtual_evidence

STATES = FIRST_WORD_STATE + 4


def test_silence_wins_where_the_speech_atoms_are_idle():
    activity = np.zeros((40, STATES + 1), np.float32)
    activity[:, 5] = 0.01
    activity[10:20, 6] = 1
    posteriors = balanced_posteriors(activity)
    assert posteriors.sum(axis=1) == pytest.approx(1)
    assert np.all(posteriors[10:20, 6] > 0.95)
    assert np.all(posteriors[20:, SILENCE].sum(axis=1) > 0.95)


def test_the_likeliest_states_are_kept_and_divided_by_their_priors():
    posteriors = np.float32([[0.01, 0.01, 0.01, 0, 0.4, 0.3, 0.2, 0.07]])
    priors = np.float32([0.1, 0.1, 0.1, 0.1, 0.4, 0.1, 0.1, 0.1])
    assert virtual_evidence(posteriors, priors, 2)[0] == pytest.approx([0, 0, 0, 0, 0.25, 0.75, 0, 0])
    assert virtual_evidence(posteriors, priors, None)[0, 4] == pytest.approx(1 / 7)


def test_the_identity_table_has_the_papers_floor():
    assert log_likelihoods(np.float32([[1, 0]]), None)[0] == pytest.approx([0, np.log(1e-30)])


def test_a_trained_table_learns_a_habitual_confusion():
    states = np.repeat([0, 1, 2], 3000)
    evidence = np.eye(3, dtype=np.float32)[np.array([0, 2, 2])[states]]
    table = estimate_table(count_labels(np.ones((3, 3), np.float32), evidence, states))
    assert table.sum(axis=1) == pytest.approx(1)
    assert table[1, 2] > 0.9
    assert log_likelihoods(evidence[3000:3001], table)[0] == pytest.approx(np.log(table[:, 2]))
