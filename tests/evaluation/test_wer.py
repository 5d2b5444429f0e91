import re
import shutil
import subprocess

import numpy as np
import pytest

import dinsift
from dinsift import wer
from dinsift.wer import ErrorCounts, WordAligner


def sclite(reference, hypothesis):
    """Substitutions, deletions and insertions for each sentence, by its id."""
    if not shutil.which("sctk"):
        pytest.skip("sclite is not installed (Debian: sctk)")
    command = [
        "sctk",
        "sclite",
        "-r",
        reference,
        "trn",
        "-h",
        hypothesis,
        "trn",
        "-i",
        "rm",
        "-o",
        "pra",
        "stdout",
    ]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    found = re.findall(r"id: \((\S+)\)\s+Scores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", report)
    return {name: tuple(map(int, counts)) for name, *counts in found}


def errors(tally):
    return tally.substitutions, tally.deletions, tally.insertions


def test_each_kind_of_error_is_counted():
    tally = WordAligner().tally(["a", "b", "c", "d", "e"], ["A", "x", "c", "e", "f"])
    assert tally == ErrorCounts(
        sentences=1, sentence_errors=1, words=5, substitutions=1, deletions=1, insertions=1
    )
    assert tally.word_error_percent == 60


def test_words_can_count_as_the_same():
    comparison = WordAligner([["oh", "zero"], ["nought", "Oh"]])
    assert errors(comparison.tally(["zero", "oh", "one"], ["nought", "zero", "oh"])) == (1, 0, 0)


def test_random_sentences_agree_with_sclite(tmp_path):
    rng = np.random.default_rng(0)
    pairs = [[list(rng.choice(list("abcd"), rng.integers(0, 12))) for _ in "rh"] for _ in range(1500)]
    for side, name in enumerate(["ref", "hyp"]):
        (tmp_path / name).write_text(
            "".join(f"{' '.join(pair[side])} (s_{n})\n" for n, pair in enumerate(pairs))
        )
    ours = {f"s_{n}": errors(WordAligner().tally(*pair)) for n, pair in enumerate(pairs)}
    assert ours == sclite(tmp_path / "ref", tmp_path / "hyp")


def test_nists_sample_agrees_with_sclite(formats, tmp_path):
    reference, hypothesis = formats / "sclite/csrnab.ref", formats / "sclite/csrnab.hyp"
    plain = [line for line in reference.read_text().splitlines() if "{" not in line]
    names = {line.rpartition("(")[2].strip(" )").lower() for line in plain}
    theirs = np.array([counts for name, counts in sclite(reference, hypothesis).items() if name in names])
    tally = dinsift.score(reference, hypothesis)
    assert (tally.sentences, tally.sentence_errors) == (len(plain), theirs.any(axis=1).sum())
    assert errors(tally) == tuple(theirs.sum(axis=0))


def test_a_missing_hypothesis_counts_as_deleted(tmp_path, caplog):
    (tmp_path / "ref").write_text("a b (one)\nc d (two)\n")
    (tmp_path / "hyp").write_text("a b (ONE)\n")
    assert dinsift.score(tmp_path / "ref", tmp_path / "hyp") == ErrorCounts(2, 1, 4, deletions=2)
    assert "two" in caplog.text


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("a b\n", "hyp:1: a line ends with its id"),
        ("a (x)\nb (x)\n", "already on line 1"),
        ("a (y)\n", "is not in"),
    ],
)
def test_a_faulty_line_is_named(tmp_path, lines, message):
    (tmp_path / "ref").write_text("a (x)\n")
    (tmp_path / "hyp").write_text(lines)
    with pytest.raises(dinsift.CorpusError, match=message):
        dinsift.score(tmp_path / "ref", tmp_path / "hyp")


@pytest.mark.parametrize("seed", range(5))
def test_aligning_in_bands_gives_the_pairs_of_the_whole_table(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    said, heard = (tuple(rng.choice([*"abc"], rng.integers(250, 400)).tolist()) for _ in range(2))
    banded = wer._cheapest_pairs.__wrapped__(said, heard)
    monkeypatch.setattr(wer, "_SHORT_SENTENCE", 1000)
    assert banded == wer._cheapest_pairs.__wrapped__(said, heard)


def test_only_the_last_words_count_if_asked():
    counts = WordAligner(last_words=2).tally(["bin", "at", "f", "two"], ["lay", "s", "two"])
    assert (counts.words, counts.substitutions, counts.word_errors) == (2, 1, 1)
