import pytest

from dinsift.data.workspace.folder import Workspace


def read_word_list(workspace):
    return workspace.read_word_list(workspace.takes())


def test_unreadable_word_list_is_backed_up_once(tmp_path):
    workspace = Workspace.open(tmp_path)
    old_content = "été\n".encode("cp1252")
    workspace.words.write_bytes(old_content)
    for phrases in (["one"], ["two"]):
        workspace.write_word_list(phrases)
    assert read_word_list(workspace) == ["two"]
    assert [file.read_bytes() for file in (tmp_path / "old words").iterdir()] == [old_content]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("text\nwords\n#\n1,000\n", ["text", "words", "#", "1,000"]),
        ("left, right\n", ["left", "right"]),
        ("left,right;stop", ["left", "right", "stop"]),
        ("My commands\n\n- left\n- right\n- stop\n", ["left", "right", "stop"]),
        ("Lights on\n\nleft\nright\n", ["lights on", "left", "right"]),
    ],
)
def test_saved_and_handwritten_word_lists_are_read(tmp_path, text, expected):
    (tmp_path / "words.txt").write_text(text)
    assert read_word_list(Workspace.open(tmp_path)) == expected


def test_phrase_stays_in_the_list_after_its_last_take_is_removed(tmp_path):
    workspace = Workspace.open(tmp_path)
    workspace.add_take(b"first", ".wav", "go")
    workspace.remove_take(workspace.add_take(b"second", ".wav", "stop"))
    assert read_word_list(workspace) == ["go", "stop"]


def test_deleting_a_phrase_with_segment_rows_backs_up_the_manifest(tmp_path):
    manifest = "path\ttext\tstart\tend\nlong.wav\tgo\t0\t1\nlong.wav\tstop\t1\t2\n"
    (tmp_path / "corpus.tsv").write_text(manifest)
    workspace = Workspace.open(tmp_path)
    workspace.write_word_list(["stop"])
    assert read_word_list(workspace) == ["stop"]
    assert (tmp_path / "old manifests/0001.tsv").read_text() == manifest
