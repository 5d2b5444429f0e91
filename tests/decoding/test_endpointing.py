"""The endpoint rules and the free loop, on scores in which the truth is known."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from dinsift import Endpointing, FeatureSettings, SettingsError
from dinsift.decoding.hmm.endpointer import ENDPOINTING, Endpointer
from dinsift.decoding.hmm.hypotheses import to_utterance
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER, SHORT_PAUSE, StateSet
from tests.support import grammar

STATES = StateSet.of({"a": 5, "b": 5, "c": 5})
WORD_FRAMES = 30
SLACK = 4  # frames of silence that it takes to pay for a pause


@dataclass
class NoScorer:
    state_count, features = len(STATES), ()


MODEL = HmmModel("truth", FeatureSettings(), STATES, NoScorer(), SearchSettings(word_penalty=8, scale=8))


def scores_of(*pieces, margin=10):
    """Each piece is a word, "um", or so many frames of silence."""
    truth = np.concatenate(
        [
            [SHORT_PAUSE.start] * each
            if isinstance(each, int)
            else np.repeat(FILLER, WORD_FRAMES)
            if each == "um"
            else np.repeat(STATES.of_word(STATES.number(each)), WORD_FRAMES // 5)
            for each in pieces
        ]
    )
    return (margin * (np.eye(len(STATES))[truth] - 1)).astype(np.float32)


def decoded(rule, scores, **rules):
    """Each utterance, with the frames that had been searched when it was given."""
    model = replace(MODEL, grammar=rule and grammar(f"public <s> = {rule};"))
    endpointer, found = Endpointer(model.graphs(), Endpointing(**rules).rules(ENDPOINTING)), []
    for frame, row in enumerate(scores, start=1):
        ended = endpointer.accept(row[None], last=frame == len(scores))
        found += [(to_utterance(model, each), frame) for each in ended]
    return found


@pytest.mark.parametrize(
    ("rule", "rules", "pause"),
    [
        ("a b", {}, 30),
        ("a b [c]", {}, 160),
        (None, {}, 160),
        ("a b c", {}, 400),
        ("a b", {"closed": 0.5}, 50),
        ("a b [c]", {"whole": 0.7}, 70),
        ("a b c", {"unfinished": 1}, 100),
        ("a b [c]", {"unfinished": 1}, 100),
        ("a b [c]", {"closed": 3}, 300),
    ],
)
def test_each_rule_ends_its_kind_of_sentence(rule, rules, pause):
    ((_, frame),) = decoded(rule, scores_of(77, "a", "b", 500), **rules)
    assert 0 <= frame - (77 + 2 * WORD_FRAMES + pause) <= SLACK


def test_other_sound_after_a_closed_sentence_is_waited_for():
    (_, frame), *_ = decoded("a b", scores_of("a", "b", 5, "um", 500))
    assert frame == 2 * WORD_FRAMES + 160


def test_speech_without_end_is_cut_at_the_longest_utterance_and_loses_no_word():
    found = decoded(None, scores_of(*["a", 10, "b", 10] * 20), longest=5)
    assert len(found) > 3
    assert max(each.words[-1].end - each.words[0].start for each, _ in found) <= 5
    assert " ".join(each.text for each, _ in found) == " ".join(["a b"] * 20)


@pytest.mark.parametrize("wait", [0, 139, 150, 160, 171, 400, 1234])
def test_the_wait_before_the_words_changes_nothing_but_their_times(wait):
    ((utterance, frame),) = decoded("a b", scores_of(*[wait] * bool(wait), "a", "b", 100))
    assert (utterance.text, utterance.accepted) == ("a b", True)
    assert 0 <= frame - (wait + 2 * WORD_FRAMES + 30) <= SLACK
    assert utterance.words[0].start == pytest.approx(wait / 100)


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("a b", "a b b"),
        ("a b", "a c b"),
        ("a b c", "a c"),
        ("(a | b)+", "a b c"),
        ("a b", "b a"),
        ("a", "a a"),
    ],
)
def test_what_the_grammar_lacks_is_rejected_and_not_bent_to_fit(rule, said):
    ((utterance, _),) = decoded(rule, scores_of(50, *said.split(), 50))
    assert (utterance.rejection_code, utterance.confidence < 0.01) == ("out_of_grammar", True)


def faint(*pieces):
    return np.maximum(scores_of(*pieces), scores_of(*[WORD_FRAMES] * len(pieces)) - 3)


@pytest.mark.parametrize("rule", [None, "a b", "a b [c]"])
def test_a_faint_word_that_stands_apart_from_clear_ones_is_noise(rule):
    scores = np.concatenate([faint("c"), scores_of(50, "a", "b", 50)])
    assert decoded(None, faint("c"))[0][0].text == "c"
    ((utterance, _),) = decoded(rule, scores)
    assert (utterance.text, utterance.accepted) == ("a b", True)


def test_a_faint_word_is_kept_beside_a_clear_one_or_where_the_grammar_needs_it():
    assert decoded(None, np.concatenate([faint("c"), scores_of(5, "a", "b", 50)]))[0][0].text == "c a b"
    ((utterance, _),) = decoded("c a b", np.concatenate([faint("c"), scores_of(50, "a", "b", 50)]))
    assert (utterance.text, utterance.accepted) == ("c a b", True)


def test_a_penalty_on_the_fillers_frames_gives_a_doubtful_sound_to_the_word():
    scores = np.maximum(scores_of("um"), scores_of("a") - 2)
    for penalty, labels in ((0, ()), (3, (STATES.number("a"),))):
        model = replace(MODEL, search=replace(MODEL.search, filler_frame_penalty=penalty))
        (segment,) = Endpointer(model.graphs()).accept(scores, last=True)
        assert segment.free.best.labels == labels


def test_a_hesitation_is_no_word():
    ((utterance, _),) = decoded("a b", scores_of(20, "um", 10, "a", "um", "b", 50))
    assert (utterance.text, utterance.accepted) == ("a b", True)


def test_the_grammar_settles_small_doubts_however_many_and_whatever_its_weights():
    doubt = np.maximum(scores_of("c"), scores_of("a") - 0.2)
    scores = np.concatenate([doubt, scores_of("b")] * 8)
    assert decoded(None, scores)[0][0].text == " ".join(["c b"] * 8)
    ((utterance, _),) = decoded("(/1/ a b | /999/ b b)+", scores)
    assert (utterance.text, utterance.accepted) == (" ".join(["a b"] * 8), True)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"closed": 0}, "closed must be 0.05 to 30 s"),
        ({"longest": 1e6}, "longest must be 1 to 600 s"),
        ({"closed": 2, "whole": 1}, "must not get shorter"),
        ({"whole": "1"}, "whole must be a number"),
    ],
)
def test_an_impossible_rule_is_named(rules, message):
    with pytest.raises(SettingsError, match=message):
        Endpointing(**rules)
