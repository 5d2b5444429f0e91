"""The search against the truth: every path, spelled out from the grammar and the states alone."""

import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dinsift.decoding.hmm.alignment import align_states, transcript_graph
from dinsift.decoding.hmm.graph import build_graph
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER, SHORT_PAUSE, SILENCE, StateSet
from dinsift.decoding.hmm.viterbi import ViterbiSearch, search
from tests.support import grammar

SETTINGS = SearchSettings(word_penalty=0.7, pause_penalty=0.4, quiet_bonus=0.2, filler_penalty=1.5, scale=2)
RULES = [
    "public <s> = (a | b | c)+;",
    "public <s> = a [b] c | b+;",
    "public <s> = (/3/ a | /1/ b) (/1/ c | /5/ a b);",
    "public <s> = c | a <s>;",
]


def random_states(rng):
    states = StateSet.of({"a": 1, "b": 2, "c": 3})
    return states.with_stay(rng.uniform(0.1, 0.9, len(states)))


def random_scores(rng, frames, states):
    return rng.normal(0, 3, (frames, len(states))).astype(np.float32)


def all_paths(states, scores):
    """(score, words with their frames, state at each frame) for each way to fill the frames, grammar aside."""
    units = [(None, SILENCE, 0), (None, SHORT_PAUSE, 0), (None, FILLER, SETTINGS.filler_penalty)]
    units += [(word, states.of_word(n), SETTINGS.word_penalty) for n, word in enumerate(states.words)]

    def through(chain, start):
        if not chain:
            yield 0.0, ()
            return
        stay = float(states.stay[chain[0]])
        for end in range(start + 1, len(scores) + 1):
            own = (
                scores[start:end, chain[0]].sum(dtype=float)
                + (end - start - 1) * math.log(stay)
                + math.log(1 - stay)
            )
            for score, rest in through(chain[1:], end):
                yield own + score, (chain[0],) * (end - start) + rest

    @cache
    def after(start, spoken):
        if start == len(scores):
            return [(0.0, (), ())]
        paths = []
        for word, chain, penalty in units:
            pause = chain in (SILENCE, SHORT_PAUSE)
            cost = penalty + SETTINGS.pause_penalty * (pause if spoken else chain == FILLER)
            for score, own in through(chain, start):
                gain = score - cost + SETTINGS.quiet_bonus * len(own) * pause
                heard = ((word, start, start + len(own)),) if word else ()
                onward = after(start + len(own), spoken or bool(word))
                paths += [(gain + more, heard + words, own + rest) for more, words, rest in onward]
        return paths

    return after(0, False)


def allowed_paths(automaton, states, scores):
    """Best first."""
    paths = [
        (score + SETTINGS.scale * automaton.weight(word for word, _, _ in words), words, sequence)
        for score, words, sequence in all_paths(states, scores)
    ]
    return sorted((path for path in paths if path[0] > -math.inf), reverse=True)


def timed(path, states):
    return tuple((states.words[span.label], span.start, span.end) for span in path.words)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(6))
def test_viterbi_finds_the_best_of_all_paths(rule, seed):
    rng = np.random.default_rng(seed)
    states, automaton = random_states(rng), grammar(rule).automaton
    scores = random_scores(rng, 7, states)
    graph = build_graph(automaton, states, SETTINGS, allow_empty=False)
    score, words, sequence = allowed_paths(automaton, states, scores)[0]
    best = search(graph, scores, math.inf).best
    assert (best.score, timed(best, states)) == (pytest.approx(score), words)
    aligned, aligned_score = align_states(graph, scores, math.inf)
    assert (tuple(aligned), aligned_score) == (sequence, pytest.approx(score))


@pytest.mark.parametrize("seed", range(6))
def test_n_best_lists_real_paths_with_different_words_in_order(seed):
    rng = np.random.default_rng(seed)
    states, automaton = random_states(rng), grammar(RULES[0]).automaton
    scores = random_scores(rng, 6, states)
    truth = allowed_paths(automaton, states, scores)
    paths = search(build_graph(automaton, states, SETTINGS, allow_empty=False), scores, math.inf).n_best(5)
    assert len({tuple(span.label for span in path.words) for path in paths}) == 5
    assert [path.score for path in paths] == sorted((path.score for path in paths), reverse=True)
    for path in paths:
        assert any(
            words == timed(path, states) and score == pytest.approx(path.score) for score, words, _ in truth
        )


def test_n_best_of_single_words_finds_them_all_in_order():
    rng = np.random.default_rng(3)
    states, automaton = random_states(rng), grammar("public <s> = a | b | c;").automaton
    scores = random_scores(rng, 6, states)
    truth = {}
    for score, words, _ in allowed_paths(automaton, states, scores):
        truth.setdefault(words[0][0], score)
    lattice = search(build_graph(automaton, states, SETTINGS, allow_empty=False), scores, math.inf)
    assert [timed(path, states)[0][0] for path in lattice.n_best(9)] == list(truth)


@given(st.sampled_from(RULES), st.integers(0, 10**6), st.integers(5, 80), st.sampled_from([2, 10, math.inf]))
def test_every_hypothesis_is_inside_its_grammar(rule, seed, frames, beam):
    rng = np.random.default_rng(seed)
    states, rules = random_states(rng), grammar(rule)
    graph = build_graph(rules.automaton, states, SETTINGS, allow_empty=False)
    for path in search(graph, random_scores(rng, frames, states), beam).n_best(10):
        assert rules.allows(" ".join(word for word, _, _ in timed(path, states)))


@given(st.integers(0, 10**6), st.lists(st.integers(0, 900), max_size=6))
def test_blocks_change_nothing(seed, cuts):
    rng = np.random.default_rng(seed)
    states = random_states(rng)
    graph = build_graph(grammar(RULES[0]).automaton, states, SETTINGS, allow_empty=False)
    scores, decoder = random_scores(rng, 900, states), ViterbiSearch(graph, 30)
    for block in np.split(scores, sorted(cuts)):
        decoder.accept(block)
        decoder.best_so_far()
    assert decoder.lattice().best == search(graph, scores, 30).best


def test_a_path_hidden_in_random_scores_comes_back_through_a_narrow_beam():
    rng = np.random.default_rng(0)
    states, words = StateSet.of({"a": 5, "b": 7, "c": 4}), list("abbcacab")
    chain = [1, *(state for word in words for state in states.of_word(states.number(word))), 1]
    hidden = np.repeat(chain, rng.integers(1, 5, len(chain)))
    scores = random_scores(rng, len(hidden), states)
    scores[np.arange(len(hidden)), hidden] += 25
    lattice = search(build_graph(grammar(RULES[0]).automaton, states, SETTINGS, allow_empty=True), scores, 20)
    assert [word for word, _, _ in timed(lattice.best, states)] == words
    assert min(lattice.confidences(lattice.best.words, 1)) > 0.99
    np.testing.assert_array_equal(
        align_states(transcript_graph(words, states, SETTINGS), scores, 20)[0], hidden
    )


def test_words_that_sound_the_same_share_the_confidence():
    states = StateSet.of({"a": 2, "b": 2})
    scores = np.full((6, len(states)), -50, np.float32)
    scores[:, 4:] = 0
    graph = build_graph(grammar("public <s> = /3/ a | /1/ b;").automaton, states, SETTINGS, allow_empty=False)
    lattice = search(graph, scores, math.inf)
    assert lattice.confidences(lattice.best.words, SETTINGS.scale) == pytest.approx([0.75], abs=1e-4)


def test_too_few_frames_give_no_path():
    states = StateSet.of({"a": 5})
    assert (
        search(transcript_graph(["a"], states, SETTINGS), np.zeros((4, len(states)), np.float32), 10) is None
    )


def test_added_words_leave_the_old_states_in_place():
    before = random_states(np.random.default_rng(0))
    after = before.with_words({"new": 4})
    assert after.names == (*before.names, ("new", 0), ("new", 1), ("new", 2), ("new", 3))
    np.testing.assert_array_equal(after.stay[: len(before)], before.stay)
