import unicodedata

import pytest

from dinsift import CorpusError
from dinsift.data.corpus.manifest import read_manifest

CLEAN = "path\ttext\tspeaker\nclips/a.wav\tвперёд 007\tann\nb.wav\tdon't\tbo\n"


def read(tmp_path, content):
    (tmp_path / "list.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(tmp_path / "list.tsv")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", ";").replace("\n", ";;\n") + ";;;;\n",
        "My takes\n\n" + CLEAN.rstrip(),
        CLEAN.replace("/", "\\"),
        unicodedata.normalize("NFD", CLEAN),
        'Speaker,Sentence,File\nAnn,"Вперёд,  007.",clips/a.wav\nbo,DON’T!,b.wav\n',
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, content):
    assert [(each.path, each.words, each.speaker) for each in read(tmp_path, content)] == [
        (tmp_path / "clips/a.wav", ("вперёд", "007"), "ann"),
        (tmp_path / "b.wav", ("don't",), "bo"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: no header"),
        ("a.wav\tone\n", ":1: no header"),
        ("path\ttext\n", "no recordings"),
        ("path\ttext\na.wav one\n", ":2: only one cell"),
        ("path,text\na.wav,one, two\n", ":2: more cells than headings"),
        ('path\ttext\na.wav\t"one\nb.wav\ttwo\n', ":2: a quotation mark is not closed"),
        ("path\ttext\na.wav\tone\0\n", ":2: this row holds a control character"),
        ("path\ttext\n\tone\n", ":2: this row has no path"),
        (CLEAN.encode("cp1251"), ":2: this is not UTF-8"),
        (CLEAN.encode("utf-16"), ":1: this is not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(CorpusError, match=message):
        read(tmp_path, content)
