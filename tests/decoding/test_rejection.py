import json

import numpy as np
import pytest
import soundfile

import dinsift
from benchmarks.wrong_words import DIGITS as ALL_DIGITS
from benchmarks.wrong_words import code_grammar
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.decoding.hmm.states import FILLER
from tests.support import (
    COMMANDS,
    DIGITS,
    ORDERS,
    RATE,
    ROOT,
    SPEECH,
    hiss,
    in_a_row,
    rows_of,
    run,
    said,
    train_quickly,
    trimmed,
    write_manifest,
)

STRINGS = [each for each in ORDERS if len(each.words) > 1]


def test_talk_is_rejected_with_a_reason_and_a_best_guess(digits):
    for talk in STRINGS:
        result = digits.transcribe(talk.path)
        assert result.text == ""
        assert all("other speech" in each.rejection and each.confidence < 0.5 for each in result.utterances)
        assert digits.transcribe(talk.path, reject=False).words == result.best_guess != ()


def test_gaussians_reject_talk_without_examples(commands):
    assert sum(bool(commands.transcribe(each.path).words) for each in DIGITS) <= 1


def filler_share(recognizer, recordings):
    scores = [Scoring(recognizer.model, RATE, ()).push(each.read(RATE), last=True) for each in recordings]
    return np.mean(np.concatenate(scores).argmax(axis=1) == FILLER.start)


def test_the_bundled_talk_and_rows_without_a_transcript_both_teach_the_filler(commands, tmp_path):
    known, new = DIGITS[:3], DIGITS[3:]
    rows = rows_of(COMMANDS) + [(each.path, "", "") for each in known]
    taught = train_quickly(write_manifest(tmp_path / "train.tsv", rows), augment=False)
    untaught = filler_share(train_quickly(SPEECH / "commands.tsv", augment=False), new)
    assert taught.model.training["negatives"] == len(known)
    assert min(filler_share(taught, new), filler_share(commands, new)) > 1.5 * untaught
    assert [taught.transcribe(each.path).text for each in ORDERS] == [said(each) for each in ORDERS]


@pytest.mark.parametrize("name", ["net", "gmm", "net+gmm", "splice"])
def test_a_stored_model_does_not_bend_two_words_into_one(name):
    stored = dinsift.load(ROOT / f"tests/models/version-1/{name}.dinsift")
    stop = trimmed(COMMANDS[4])
    once = stored.with_grammar(dinsift.Grammar.of_words(stored.words))
    assert once.transcribe(in_a_row(3, stop, 1), RATE).text == "стоп"
    (twice,) = once.transcribe(in_a_row(3, stop, stop, 1), RATE).utterances
    assert twice.rejection_code == "out_of_grammar"


@pytest.mark.parametrize("take", [each for each in DIGITS if len(each.words) > 1], ids=said)
def test_a_code_is_accepted_only_under_a_grammar_that_has_it(digits, take):
    length, others = len(take.words), [each for each in ALL_DIGITS if each != take.words[1]]
    assert digits.with_grammar(code_grammar(length)).transcribe(take.path).text == said(take)
    for grammar in (code_grammar(length - 1), code_grammar(length + 1), code_grammar(0, others)):
        (utterance,) = digits.with_grammar(grammar).transcribe(take.path).utterances
        assert utterance.rejection == "the speech is not a whole sentence of the grammar"
        assert utterance.confidence < 0.5


def test_nothing_is_accepted_that_is_probably_wrong(digits):
    sounds = [
        each.read(RATE) + hiss(len(each.read(RATE)) / RATE, level)
        for each in DIGITS
        for level in (0.15, 0.2, 0.3, 0.4)
    ]
    lax, usual, strict = (
        [
            each
            for sound in sounds
            for each in digits.transcribe(sound, RATE, **least).utterances
            if each.accepted
        ]
        for least in ({"min_confidence": 0}, {}, {"min_confidence": 0.9})
    )
    assert usual == [each for each in lax if each.confidence >= 0.5]
    assert strict == [each for each in lax if each.confidence >= 0.9]
    assert len(lax) > len(usual) > len(strict)


def test_the_command_line_takes_the_least_confidence_and_endpoint_rules(tmp_path):
    soundfile.write(file := tmp_path / "two.wav", in_a_row(0.5, DIGITS[0], 1, DIGITS[2], 0.5), RATE)
    done = run("transcribe", file, "--format", "jsonl", "--min-confidence", 1, "--endpoint", "whole=0.6")
    found = [(each["text"], each["rejection_code"]) for each in json.loads(done.stdout)["utterances"]]
    assert found == [(said(DIGITS[0]), "low_confidence"), (said(DIGITS[2]), "low_confidence")]
    assert "in [0, 1], got 80" in run("transcribe", file, "--min-confidence", 80).stderr
    assert "the rules are closed, whole" in run("transcribe", file, "--endpoint", "short=1").stderr


def test_evaluate_counts_errors_without_rejection_and_mistakes_with_it(tmp_path):
    rows = [*rows_of(DIGITS[:2]), (STRINGS[0].path, "", ""), (DIGITS[2].path, "", "")]
    done = run("evaluate", write_manifest(tmp_path / "test.tsv", rows), "--json", tmp_path / "out.json")
    assert done.stdout.split()[-2:] == ["0/2", "1/2"]
    (figures,) = json.loads((tmp_path / "out.json").read_text())["by_snr"]
    assert (figures["words"], figures["word_errors"]) == (4, 0)
    assert figures["false_accept_percent"] == pytest.approx(50)
