import json
import os
import re
import shutil

import pytest
import soundfile
from praatio import textgrid

from tests.support import DIGITS, ORDERS, RATE, jsgf, quiet, rows_of, run, said, write_manifest

TAKE = DIGITS[0]


def test_one_file_gives_its_words_alone():
    done = run("transcribe", TAKE.path)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{said(TAKE)}\n", "")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_bad_file_does_not_stop_a_batch(tmp_path, jobs):
    shutil.copy(TAKE.path, tmp_path / "a [b].opus")
    (tmp_path / "text.wav").write_text("not sound")
    soundfile.write(tmp_path / "silent.wav", quiet(1), RATE)
    files = ["gone.wav", "./a [b].opus", "text.wav", "silent.wav", ".", DIGITS[1].path]
    done = run("transcribe", *files, "--format", "tsv", "--jobs", jobs, cwd=tmp_path)
    assert done.stdout == f"./a [b].opus\t{said(TAKE)}\nsilent.wav\t\n{DIGITS[1].path}\t{said(DIGITS[1])}\n"
    assert done.returncode == 1
    assert re.search(r"(?s)gone.wav: not found.*text.wav: cannot be read.*3 of 6", done.stderr)


def test_jsonl_has_times_slots_and_alternatives_in_any_locale(commands, commands_file, tmp_path):
    (tmp_path / "g.gram").write_text(jsgf("public <s> = ((вперёд | влево)+) {way} стоп;"), encoding="utf-8")
    options = ["--model", commands_file, "--grammar", tmp_path / "g.gram", "--format", "jsonl", "--n-best", 2]
    entry = json.loads(
        run("transcribe", ORDERS[0].path, *options, env=os.environ | {"PYTHONIOENCODING": "ascii"}).stdout
    )
    assert (entry["path"], entry["text"]) == (str(ORDERS[0].path), said(ORDERS[0]))
    assert [list(word) for word in entry["words"]] == [["word", "start", "end", "confidence"]] * 3
    assert entry["utterances"][0]["slots"] == {"way": "вперёд влево"}
    assert len(entry["utterances"][0]["alternatives"]) == 2


def test_ctm_srt_and_textgrid_hold_the_same_times(digits, tmp_path):
    words = digits.transcribe(TAKE.path).words
    ctm = [line.split() for line in run("transcribe", TAKE.path, "--format", "ctm").stdout.splitlines()]
    assert [(name, word) for name, _, _, _, word, _ in ctm] == [("00", word.word) for word in words]
    assert [float(row[2]) + float(row[3]) for row in ctm] == pytest.approx([word.end for word in words])
    times = f"00:00:{words[0].start:06.3f} --> 00:00:{words[-1].end:06.3f}".replace(".", ",")
    assert run("transcribe", TAKE.path, "--format", "srt").stdout == f"1\n{times}\n{said(TAKE)}\n\n"
    (tmp_path / "a.TextGrid").write_text(run("transcribe", TAKE.path, "--format", "textgrid").stdout)
    tier = textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), includeEmptyIntervals=False).getTier("words")
    assert list(map(tuple, tier.entries)) == [(word.start, word.end, word.word) for word in words]


def test_recordings_with_one_name_get_files_of_their_own_and_nothing_is_overwritten(tmp_path):
    files = [TAKE.path, ORDERS[0].path]
    assert "--out-dir" in run("transcribe", *files, "--format", "srt").stderr
    assert run("transcribe", *files, "--out-dir", tmp_path).returncode == 0
    assert (tmp_path / "digits/00.txt").read_text() == f"{said(TAKE)}\n"
    (tmp_path / "orders/00.txt").write_text("mine")
    assert "exists already" in run("transcribe", *files, "--out-dir", tmp_path).stderr
    assert (tmp_path / "orders/00.txt").read_text() == "mine"


def test_a_rejection_is_no_error_and_can_be_turned_off(tmp_path):
    (tmp_path / "g.gram").write_text(jsgf("public <s> = nine two four six one one one one;"))
    arguments = ["transcribe", DIGITS[2].path, "--grammar", tmp_path / "g.gram"]
    done = run(*arguments)
    assert (done.returncode, done.stdout, "rejected" in done.stderr) == (0, "\n", True)
    assert run(*arguments, "--no-reject").stdout == "nine two four six one one one one\n"


def test_align_names_a_bad_row_and_goes_on(tmp_path):
    rows = [("gone.wav", "one"), (DIGITS[1].path, "eleven"), *rows_of([TAKE])]
    done = run("align", write_manifest(tmp_path / "list.tsv", rows), "--model", "bundled")
    assert [line.split()[4] for line in done.stdout.splitlines()] == list(TAKE.words)
    assert done.returncode == 1
    assert re.search(
        r"(?s)list.tsv:2: .*not found.*list.tsv:3: the model lacks these words: eleven", done.stderr
    )


def test_align_doubts_a_wrong_word():
    words = json.loads(run("align", TAKE.path, "--text", "seven six one", "--format", "jsonl").stdout)[
        "words"
    ]
    assert [word["confidence"] > 0.5 for word in words] == [True, False, True]


def test_tsv_keeps_a_name_that_looks_like_a_formula_as_text(tmp_path):
    (tmp_path / "=1+1.flac").write_bytes(TAKE.path.read_bytes())
    assert run("transcribe", "=1+1.flac", "-f", "tsv", cwd=tmp_path).stdout == f"'=1+1.flac\t{said(TAKE)}\n"
