from collections import Counter

import numpy as np
import pytest

from dinsift import CorpusError, DinsiftError, Grammar
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.workspace.folder import Workspace
from dinsift.data.workspace.prompts import prompts
from dinsift.data.workspace.take_detection import detect_take
from dinsift.data.workspace.takes import CLIPPED, CUT_OFF, SILENT, take_fault
from dinsift.data.workspace.word_list import read_phrases
from tests.support import (
    COMMANDS,
    DIGIT,
    ROOT,
    fake_microphone,
    grammar,
    hiss,
    in_a_row,
    quiet,
    run,
    said,
    trimmed,
)

WORD = trimmed(COMMANDS[0])


@pytest.mark.parametrize(
    ("sound", "fault"),
    [
        (in_a_row(0.3, WORD, 0.3), None),
        (in_a_row(0.3, WORD / 30, 0.3), None),
        (np.pad(WORD, (6000, 24000 - 6000 - len(WORD))) + hiss(1.5, WORD.std()), None),
        (in_a_row(0.3, 20 * WORD, 0.3).clip(-1, 1), CLIPPED),
        (hiss(2, 0.05), SILENT),
        (quiet(2), SILENT),
        (quiet(0), SILENT),
        (in_a_row(0.5, WORD[: np.abs(WORD).argmax() + 200]), CUT_OFF),
        (in_a_row(WORD[np.abs(WORD).argmax() - 200 :], 0.5), CUT_OFF),
    ],
    ids=["fine", "quiet", "0 dB", "clipped", "noise", "zeros", "empty", "no end", "no start"],
)
def test_a_takes_fault_is_named(sound, fault):
    assert take_fault(sound) == fault


def test_a_spreadsheet_of_words_gives_its_word_column():
    assert read_phrases("Meaning;Word\nhello;hola\n;buenos días", "list.csv") == ["hola", "buenos días"]


def test_waiting_in_vain_gives_no_take():
    room = hiss(2)
    assert len(detect_take(lambda: room[:800], room)) == 0


def test_a_folder_of_other_recordings_is_not_taken_over(tmp_path):
    (tmp_path / "yes").mkdir()
    (tmp_path / "yes/1.wav").touch()
    with pytest.raises(DinsiftError, match="would hide it"):
        Workspace.open(tmp_path)


def test_a_phrase_counts_once_and_an_empty_list_is_refused():
    assert read_phrases("turn left\nturn left", "list") == ["turn left"]
    with pytest.raises(CorpusError, match="there are no words"):
        read_phrases(" ,\n", "list")


@pytest.mark.parametrize(
    ("script", "most"),
    [
        (Grammar.from_file(ROOT / "recipes/grid.gram"), 50),
        (grammar(f"public <s> = stop | go <d>+ [now]; {DIGIT}"), 12),
    ],
)
def test_a_grammars_prompts_are_few_sentences_that_cover_every_word_and_resume(script, most):
    sentences = prompts(script, [], 2)
    counts = Counter(" ".join(sentences).split())
    assert all(map(script.allows, sentences))
    assert min(counts[word] for word in script.automaton.words) >= 2
    assert len(sentences) <= most
    assert prompts(script, [each.split() for each in sentences[:3]], 2) == sentences[3:]


def test_a_bad_take_is_asked_for_again_and_a_second_run_overwrites_nothing(tmp_path):
    (tmp_path / "words.txt").write_text(said(COMMANDS[0]), encoding="utf-8")
    command, messages, files = (
        ["record", tmp_path / "words.txt", "--out", tmp_path / "mine", "--speaker", "=Ann"],
        [],
        [],
    )
    for takes, sound in [
        (1, in_a_row(11, (20 * WORD).clip(-1, 1), 2, WORD, 20)),
        (2, in_a_row(3, COMMANDS[5], 20)),
    ]:
        (own := tmp_path / str(takes)).mkdir()
        done = run(*command, "--takes", takes, env=fake_microphone(own, sound))
        assert done.returncode == 0
        messages.append(done.stderr)
        files.append(
            {file.name + file.parent.name: file.read_bytes() for file in tmp_path.glob("mine/*/*.wav")}
        )
    assert [each.count("Say:") for each in messages] == [2, 1]
    assert "Not kept: it is clipped" in messages[0]
    assert files[0].items() < files[1].items()
    assert [(said(each), each.speaker) for each in read_manifest(tmp_path / "mine")] == [
        (said(COMMANDS[0]), "=ann")
    ] * 2
    assert "\t=Ann" not in (tmp_path / "mine/corpus.tsv").read_text("utf-8")


def test_a_manifest_that_the_user_has_edited_keeps_its_layout(tmp_path):
    (tmp_path / "corpus.tsv").write_text("My takes\nNote;Text;File\nlost;go;takes/0007.wav\ngood;go;old.wav")
    workspace = Workspace.open(tmp_path)
    workspace.remove_take(workspace.add_take(b"first", ".wav", "stop"))
    workspace.add_take(b"second", ".wav", "a;b")
    assert (
        (tmp_path / "corpus.tsv")
        .read_text()
        .endswith('Note;Text;File\nlost;go;takes/0007.wav\ngood;go;old.wav\n;"a;b";takes/0009.wav\n')
    )
    assert (tmp_path / "takes/0008.wav").read_bytes() == b"first"
