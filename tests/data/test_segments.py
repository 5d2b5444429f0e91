"""A column that seems to select a part of a file is honoured or named."""

import gzip
import json
import math

import numpy as np
import pytest
import soundfile

from dinsift import CorpusError
from dinsift.data.corpus.manifest import read_manifest
from tests.support import DIGITS, RATE, in_a_row, run, said

LEFT, RIGHT = DIGITS[0], DIGITS[2]


def table(folder, headings, *rows):
    (folder / "a.csv").write_text("\n".join([f"path,text,{headings}", *(f"a.wav,one,{row}" for row in rows)]))
    return read_manifest(folder / "a.csv")


@pytest.mark.parametrize(
    ("headings", "cells", "span"),
    [
        ("start,end", "1.5,", (1.5, math.inf)),
        ("start,end", ",2", (0, 2)),
        ("start,end", ",", (0, math.inf)),
        ("start,stop", "1,2", (1, 2)),
        ("Begin Time (s),End Time (s)", "1,2", (1, 2)),
        ("start_ms,end_ms", "1000,2500", (1, 2.5)),
        ("onset,offset", "1,2", (1, 2)),
        ("offset,duration", "1,2", (1, 3)),
        ("segmentStart,length", "1,2", (1, 3)),
        ("from,to", "1,2", (1, 2)),
        ("from,to,weekend,duration", "Ann,Bo,1,short", (0, math.inf)),
    ],
)
def test_a_segment_is_honoured(tmp_path, headings, cells, span):
    assert table(tmp_path, headings, cells)[0].span == span


@pytest.mark.parametrize(
    ("headings", "cells", "message"),
    [
        ("start_sample,end_sample", "8000,16000", "the column start_sample seems to select a segment"),
        ("segment", "1.5-2.5", "the column segment seems to select"),
        ("start,end", "0:01.5,0:02", "start is 0:01.5"),
        ("start,offset", "1,2", "both start and offset give the start"),
        ("start,start", "1,2", "two columns are headed start"),
        ("channel", "-3", "a channel is a number from 0"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, headings, cells, message):
    with pytest.raises(CorpusError, match=message):
        table(tmp_path, headings, cells)


def test_times_under_unknown_headings_and_a_short_duration_are_named(tmp_path, caplog):
    table(tmp_path, "Anfang,Ende", "0,1", "1,2")
    assert "a.csv:3: the whole of a.wav is used again; if anfang and ende select a segment" in caplog.text
    soundfile.write(tmp_path / "a.wav", np.zeros(3 * RATE), RATE)
    table(tmp_path, "duration", "1")[0].read(RATE)
    assert "its duration is 1 s, but all 3.0 s of the file are used" in caplog.text


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Two people speak at once, each on a channel, after a second of pause."""
    monkeypatch.chdir(tmp_path)
    for name in ("audio", "lists"):
        (tmp_path / name).mkdir()
    sides = [in_a_row(1.3, take, 4)[: 4 * RATE] for take in (LEFT, RIGHT)]
    soundfile.write("audio/call.wav", np.column_stack(sides), RATE)
    return tmp_path / "lists"


def kaldi(folder):
    (folder / "wav.scp").write_text("call audio/call.wav\n")
    (folder / "segments").write_text("ann.1 call 1 4 0\nbo/2 call 1 4 B\n")
    (folder / "text").write_text(f"ann.1 {said(LEFT)}\nbo/2 {said(RIGHT)}\n")
    return folder


def lhotse(folder):
    source = {"type": "file", "channels": [0, 1], "source": "audio/call.wav"}
    cuts = [
        {"id": "cut", "start": 0.5, "duration": 3.5, "channel": channel, "type": "MonoCut"}
        | {"recording": {"id": "call", "sources": [source]}}
        | {"supervisions": [{"id": name, "start": 0.5, "duration": 3, "text": said(take)}]}
        for channel, (name, take) in enumerate({"ann.1": LEFT, "bo/2": RIGHT}.items())
    ]
    (folder / "cuts.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, cuts)).encode()))
    return folder / "cuts.jsonl.gz"


def nemo(folder):
    rows = [
        {
            "id": name,
            "audio_filepath": "audio/call.wav",
            "offset": 1,
            "duration": 3,
            "channel": at,
            "text": said(take),
        }
        for at, (name, take) in enumerate({"ann.1": LEFT, "bo/2": RIGHT}.items())
    ]
    (folder / "train.json").write_text("\n".join(map(json.dumps, rows)))
    return folder / "train.json"


@pytest.mark.parametrize("layout", [kaldi, lhotse, nemo])
def test_other_toolkits_corpora_load_with_their_channels_and_ids(digits, call, layout):
    recordings = read_manifest(corpus := layout(call))
    assert [each.span for each in recordings] == [(1, 4)] * 2
    assert [digits.transcribe(each.read(RATE), RATE).text for each in recordings] == [said(LEFT), said(RIGHT)]
    assert {line.split()[0] for line in run("align", corpus).stdout.splitlines()} == {"ann.1", "bo/2"}
    run("align", corpus, "--out-dir", "out")
    assert sorted(file.name for file in (call.parent / "out").iterdir()) == ["ann.1.ctm", "bo_2.ctm"]


def test_a_common_voice_folder_loads(tmp_path):
    (tmp_path / "clips").mkdir()
    rows = ["client_id\tpath\tsentence\tup_votes\tsegment"]
    for number, sentence in enumerate(['"Stop, he said.', 'Go"', "Wait"]):
        (tmp_path / f"clips/{number}.mp3").touch()
        rows.append(f"c{number}\t{number}.mp3\t{sentence}\t2\tSingleword Benchmark")
    for name in ("validated.tsv", "train.tsv"):
        (tmp_path / name).write_text("\n".join(rows))
    for corpus in (tmp_path, tmp_path / "train.tsv"):
        assert [(each.path, said(each)) for each in read_manifest(corpus)] == [
            (tmp_path / f"clips/{number}.mp3", text)
            for number, text in enumerate(["stop he said", "go", "wait"])
        ]


def test_a_folder_of_audio_beside_a_manifest_is_not_a_word(tmp_path):
    (tmp_path / "wavs").mkdir()
    (tmp_path / "wavs/a.wav").touch()
    (tmp_path / "metadata.csv").write_text("file_name,transcription\nwavs/a.wav,one\n")
    assert [each.words for each in read_manifest(tmp_path)] == [("one",)]
    (tmp_path / "other.tsv").write_text("path\ttext\nwavs/a.wav\ttwo\n")
    with pytest.raises(CorpusError, match=r"name one of metadata\.csv, other\.tsv"):
        read_manifest(tmp_path)
