"""Turkish casing applies wherever users' text is lowercased."""

import pytest

import dinsift
from dinsift.cli.options import open_model
from tests.support import DIGITS, RATE, write_manifest

FIVE = DIGITS[1]


@pytest.fixture(scope="module")
def recognizer(whisper):
    return dinsift.load(whisper, words="SARI", language="tr", spellings={"SARI": ["five"]})


def test_a_word_list_file(whisper, tmp_path):
    (tmp_path / "words.txt").write_text("Işığı aç\nSARI\n", encoding="utf-8")
    assert open_model(whisper, words=str(tmp_path / "words.txt"), language="tr").words == (
        "aç",
        "sarı",
        "ışığı",
    )


def test_a_change_of_language(recognizer):
    assert recognizer.with_language("en").transcribe(FIVE.path).text == "sari"


def test_an_aligned_transcript(recognizer):
    assert recognizer.align(FIVE.path, "Işık").text == "ışık"


def test_a_trained_models_wake_word():
    with pytest.raises(dinsift.GrammarError, match="lacks the wake word ışık"):
        dinsift.load("bundled", language="tr").stream(RATE, wake="IŞIK")


def test_evaluation_references(recognizer, tmp_path):
    manifest = write_manifest(tmp_path / "test.tsv", [(FIVE.path, "SARI", "speaker")])
    evaluation = dinsift.evaluate(recognizer, manifest)
    assert (evaluation.by_snr()["clean"].word_errors, evaluation.unknown_words) == (0, {})
