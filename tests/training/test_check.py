import json

import soundfile

import dinsift
from tests.support import COMMANDS, RATE, SPEECH, rows_of, run, said, write_manifest


def test_a_good_corpus_has_no_faults():
    found = dinsift.check(SPEECH / "commands.tsv", jobs=1)
    assert ([fault for fault in found.faults if fault.kind != "sound"], found.alike) == ([], [])
    assert {word: sum(own.values()) for word, own in found.takes.items()} == dict.fromkeys(
        map(said, COMMANDS), 8
    )


def test_each_kind_of_fault_is_found_with_its_line(tmp_path):
    rows = rows_of(COMMANDS)
    rows[0] = (rows[0][0], said(COMMANDS[1]), rows[0][2])
    for at in (4, 14, 24, 34):
        rows[at] = (rows[at][0], "halt", rows[at][2])
    soundfile.write(tmp_path / "loud.wav", (30 * COMMANDS[2].read(RATE)).clip(-1, 1), RATE)
    rows += [rows[3], ("loud.wav", said(COMMANDS[2]), ""), ("gone.wav", "rare", "")]
    done = run(
        "check", write_manifest(tmp_path / "list.tsv", rows), "--json", tmp_path / "found.json", "--jobs", 1
    )
    assert done.returncode == 1
    for expected in (
        f'list.tsv:2 (00.opus) is listed as "{said(COMMANDS[1])}", but sounds like "{said(COMMANDS[0])}"',
        "list.tsv:42 (03.opus) is the same sound as",
        "list.tsv:43 (loud.wav): it is clipped",
        "gone.wav: not found",
        "3 more takes of: rare",
    ):
        assert expected in done.stdout
    assert json.loads((tmp_path / "found.json").read_text("utf-8"))["alike"] == [["halt", said(COMMANDS[4])]]
