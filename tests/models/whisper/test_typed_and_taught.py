import itertools
import math
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dinsift
from tests.support import COMMANDS, DIGITS, RATE, grammar, in_a_row, rows_of, run, said, write_manifest

# Typed like this, the words say nothing of how they sound.
NAMES = {"вперёд": "qa", "стоп": "qb"}
RULES = "public <s> = qb | (five | six | seven three one) {code} [qa | qb] {way};"


@pytest.fixture(scope="module")
def taught_file(whisper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    rows = [(path, NAMES[text]) for path, text, _ in rows_of(COMMANDS[:15]) if text in NAMES]
    dinsift.train(write_manifest(folder / "takes.tsv", rows), effort="low").save(folder / "m.dinsift")
    return folder / "m.dinsift"


@pytest.fixture(scope="module")
def both(whisper, taught_file):
    return dinsift.load(whisper, grammar=grammar(RULES), taught=taught_file)


def test_a_typed_word_that_is_missed_is_understood_once_it_is_taught(whisper, taught_file):
    command = ["transcribe", COMMANDS[24].path, "--model", whisper, "--words", "qb, lights on"]
    assert run(*command).stdout.strip() == ""
    assert run(*command, "--taught", taught_file).stdout == "qb\n"


def test_typed_and_taught_words_share_a_sentence(both):
    sound = in_a_row(2, DIGITS[0], 0.1, COMMANDS[20], 1)
    (utterance,) = pickle.loads(pickle.dumps(both)).transcribe(sound, RATE, n_best=2).utterances
    assert utterance.accepted
    assert utterance.slots == {"code": "seven three one", "way": "qa"}
    assert [each.text for each in utterance.alternatives] == ["seven three one qa"]
    times = [time for word in utterance.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert (times[0], times[-1]) == pytest.approx((2, len(sound) / RATE - 1), abs=0.25)


def test_unspoken_symbols_surround_taught_words(whisper, taught_file):
    phrases = ["💡 qb", "seven three one - qa"]
    recognizer = dinsift.load(whisper, words=phrases, taught=taught_file)
    sound = in_a_row(1, COMMANDS[24], 2, DIGITS[0], 0.1, COMMANDS[20], 1)
    assert [utterance.text for utterance in recognizer.transcribe(sound, RATE).utterances] == phrases


def test_typed_words_are_heard_as_before_and_the_grammar_still_holds(whisper, both):
    assert both.transcribe(DIGITS[0].path) == dinsift.load(whisper, grammar=grammar(RULES)).transcribe(
        DIGITS[0].path
    )
    assert said(COMMANDS[20]) == "вперёд"
    for pieces in (
        [COMMANDS[20]],
        [COMMANDS[20], 0.1, DIGITS[1]],
        [DIGITS[2], 0.1, COMMANDS[20]],
        [COMMANDS[21]],
    ):
        assert "q" not in both.transcribe(in_a_row(1, *pieces, 1), RATE).text


def test_taught_words_need_typed_ones(whisper, taught_file):
    with pytest.raises(
        dinsift.SettingsError, match=r"none of its words is among the typed ones\. It has: qa, qb"
    ):
        dinsift.load(whisper, words="lights on", taught=taught_file)
    assert "needs --words or --grammar" in run("transcribe", DIGITS[0].path, "--taught", taught_file).stderr
    with pytest.raises(dinsift.SettingsError, match="train --from"):
        dinsift.load("bundled", taught=taught_file)


@given(st.lists(st.sampled_from("abc"), max_size=2))
def test_taking_words_out_of_a_grammar_agrees_with_brute_force(taken):
    whole = grammar("public <s> = (/3/ a b | /1/ c)+ [a] | b;").automaton
    rest = whole.remove_subsequence(taken)
    for words in (each for length in range(4) for each in itertools.product("abc", repeat=length)):
        best, length = -math.inf, len(words) + len(taken)
        for places in itertools.combinations(range(length), len(taken)):
            own, others = iter(taken), iter(words)
            best = max(best, whole.weight([next(own if at in places else others) for at in range(length)]))
        assert rest.weight(words) == pytest.approx(best)
