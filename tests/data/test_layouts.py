import csv
import json
from contextlib import suppress

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import dinsift
from dinsift import AudioError, CorpusError
from dinsift.data.corpus.manifest import read_manifest
from dinsift.words import split_words
from tests.support import COMMANDS, DIGITS, RATE, quiet, run, said, train_quickly, write_manifest

TAKES = sorted(COMMANDS[:2] + COMMANDS[5:7], key=said)


@pytest.fixture(scope="module")
def layouts(tmp_path_factory):
    """The same sounds and words, in every layout."""
    root, rows, segments, long = tmp_path_factory.mktemp("layouts"), [], [], []
    for number, take in enumerate(TAKES):
        for folder in (f"by-word/{said(take).upper()}", "beside", "data/train"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        for file in (f"by-word/{said(take).upper()}/{number}.wav", f"beside/{number}.wav"):
            soundfile.write(root / file, sound := take.read(RATE), RATE)
        (root / f"beside/{number}.{('txt', 'lab')[number % 2]}").write_text(
            f" {said(take)}.\r\n", "utf-8-sig"
        )
        rows.append((f"beside/{number}.wav", said(take)))
        start = sum(map(len, long)) / RATE
        segments.append(f"u{number} all {start} {start + len(sound) / RATE}")
        long += [sound, quiet(0.5)]
    (root / "by-word/_noise").mkdir()
    soundfile.write(root / "by-word/_noise/hum.wav", quiet(1), RATE)
    soundfile.write(root / "long.wav", np.concatenate(long), RATE)
    write_manifest(root / "list.tsv", rows[::-1])
    sheet = ["My takes;;", "", "Sentence;Note;Audio", *(f"{text}!;x;{path}" for path, text in rows), ";;"]
    (root / "sheet.csv").write_text("\r\n".join(sheet).replace("/", "\\"), "utf-8-sig")
    lines = [json.dumps({"audio_filepath": path, "duration": 1, "text": text}) for path, text in rows]
    (root / "list.jsonl").write_text("\n\n".join(lines))
    (root / "data/train/wav.scp").write_text("all long.wav\n")
    (root / "data/train/segments").write_text("\n".join(segments))
    (root / "data/train/text").write_text(
        "\n".join(f"u{at} {text}" for at, (_, text) in enumerate(rows)), "utf-8"
    )
    (root / "data/train/utt2spk").write_text("\n".join(f"u{at} u{at}" for at in range(len(rows))))
    return root


def results(corpus, model):
    recognizer = train_quickly(corpus, example_seconds=100, gaussians=1, jobs=1)
    recognizer.save(model)
    aligned = sorted(line.split()[2:] for line in run("align", corpus, "--model", model).stdout.splitlines())
    return model.read_bytes(), dinsift.evaluate(recognizer, corpus), dinsift.check(corpus).durations, aligned


@pytest.fixture(scope="module")
def expected(layouts):
    return results(layouts / "list.tsv", layouts / "first.dinsift")


@pytest.mark.parametrize("layout", ["sheet.csv", "list.jsonl", "by-word", "beside", "data/train"])
def test_train_evaluate_check_and_align_give_the_same_for_every_layout(layouts, expected, layout, tmp_path):
    assert results(layouts / layout, tmp_path / "model") == expected
    assert len(expected[3]) == len(TAKES)


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / "a.jsonl" if "a.jsonl" in files else folder


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"wav.scp": "a a.wav\nb touch ran |\n", "text": "a one"},
            r"wav.scp:2: this line is a command, and commands are never run",
        ),
        ({"wav.scp": "a a.wav", "text": "b one"}, "text:1: b is not in wav.scp"),
        ({"wav.scp": "a a.wav\na b.wav", "text": "a one"}, "wav.scp:2: a is already on"),
        (
            {"wav.scp": "a a.wav", "text": "u one", "segments": "u a 0,5 1,5"},
            "segments:1: times are seconds with a decimal point",
        ),
        (
            {"wav.scp": "a a.wav", "text": "u one", "segments": "u a 2 1"},
            "segments:1: a segment must end after",
        ),
        ({"wav.scp": "a a.wav"}, "text: not found"),
        ({"a.jsonl": '{"audio_filepath": "a.wav"}'}, r'a.jsonl:1: .*"text"'),
        (
            {"a.jsonl": '[\n{"audio_filepath": "a.wav", "text": "a"}]'},
            "a.jsonl:1: each line must be one whole JSON object",
        ),
        ({"a.jsonl": '{"audio_filepath": "a.wav", "text": null}'}, "the text must be a string"),
        ({"a.wav": "", "a.txt": "one", "b.wav": ""}, "b.wav has no .txt or .lab beside it"),
        ({"a.wav": "", "a.txt": "é".encode("latin-1")}, "a.txt:1: this is not UTF-8"),
        ({"ann/yes/1.wav": "", "bo/yes/1.wav": ""}, "such as yes, could be the words"),
        ({"a.wav": "", "one/b.wav": ""}, "a.wav has no transcript"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, monkeypatch, files, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CorpusError, match=message):
        read_manifest(written(tmp_path, files))
    assert not (tmp_path / "ran").exists()


def test_the_sample_kaldi_directory_is_all_commands(formats):
    with pytest.raises(CorpusError, match=r"wav\.scp:1: this line is a command"):
        read_manifest(formats / "kaldi-data-dir")


def test_numbers_stay_text_and_timed_labels_are_read(tmp_path):
    timed = {"a.wav": "", "a.lab": "0 2000000 sil\n2000000 6000000 007\n", "b.wav": "", "b.lab": "1 2 3"}
    assert [each.words for each in read_manifest(written(tmp_path / "x", timed))] == [
        ("007",),
        ("1", "2", "3"),
    ]
    (row,) = read_manifest(
        written(tmp_path, {"a.jsonl": '{"audio_filepath": "a.wav", "text": 1.50, "speaker": 7}'})
    )
    assert (row.words, row.speaker) == (("1.50",), "7")


def test_labels_in_seconds_start_and_end_columns_and_notes_on_several_lines(tmp_path):
    labels = {"a.wav": "", "a.txt": "0.000000\t0.310000\tsil\n0.310000\t0.800000\tturn left\n"}
    assert read_manifest(written(tmp_path / "x", labels))[0].words == ("turn", "left")
    (tmp_path / "a.csv").write_text(
        'file,start,end,text,note\na.wav,0.5,1,one,"loud,\nagain"\na.wav,2,3,two,'
    )
    assert [(each.span, each.words) for each in read_manifest(tmp_path / "a.csv")] == [
        ((0.5, 1), ("one",)),
        ((2, 3), ("two",)),
    ]
    (tmp_path / "a.csv").write_text('file,text\na.wav,"one\nb.wav,two"\n')
    with pytest.raises(CorpusError, match=":2: a quotation mark is not closed"):
        read_manifest(tmp_path / "a.csv")


def test_an_offset_cuts_a_segment_and_one_beyond_the_end_is_refused(tmp_path):
    lines = [
        json.dumps({"audio_filepath": str(DIGITS[0].path), "text": "a", "offset": at, "duration": 0.5})
        for at in (0.25, 60)
    ]
    inside, beyond = read_manifest(written(tmp_path, {"a.jsonl": "\n".join(lines)}))
    assert len(inside.read(RATE)) == RATE // 2
    with pytest.raises(AudioError, match=r"a\.jsonl:2: .* before the segment does"):
        beyond.read(RATE)


CELLS = st.text(st.sampled_from([*"ab 07,;\t'\"é.я"]), max_size=8)


@given(
    st.lists(CELLS, min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.permutations(["File", "TEXT", "extra"]),
)
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, texts, delimiter, quoting, headings):
    with (path := tmp_path_factory.getbasetemp() / "any.csv").open(
        "w", encoding="utf-8-sig", newline=""
    ) as file:
        writer = csv.DictWriter(file, headings, delimiter=delimiter, quoting=quoting)
        writer.writeheader()
        writer.writerows({"File": "a b.wav", "TEXT": text, "extra": text} for text in texts)
    assert [(each.path.name, each.words) for each in read_manifest(path)] == [
        ("a b.wav", split_words(text)) for text in texts
    ]


@given(
    st.sampled_from(["a.tsv", "a.jsonl", "wav.scp", "segments", "text"]),
    st.integers(0, 60),
    st.binary(max_size=3) | CELLS.map(str.encode),
)
def test_a_mangled_manifest_is_read_or_refused_with_a_message(tmp_path_factory, name, at, noise):
    files = {
        "a.tsv": b"path\ttext\na.wav\tone\n",
        "a.jsonl": b'{"audio_filepath": "a.wav", "text": "one", "offset": 1}',
        "wav.scp": b"a a.wav",
        "segments": b"u a 0 1",
        "text": b"u one",
    }
    at %= len(files[name])
    folder = tmp_path_factory.getbasetemp() / "mangled"
    written(folder, files | {name: files[name][:at] + noise + files[name][at + 1 :]})
    with suppress(CorpusError):
        assert all(
            "\0" not in str(each.path) for each in read_manifest(folder / name if name[0] == "a" else folder)
        )
