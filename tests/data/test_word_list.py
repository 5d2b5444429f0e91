import pytest

from dinsift import CorpusError
from dinsift.data.workspace.word_list import read_phrases


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Left\r\n\r\n turn  RIGHT.\n007\nleft\n"),
        ("a.txt", "left, turn right; 007"),
        ("a.txt", '"left"\t"turn right"\t007'),
        ("a.txt", "1. left\n2) turn right\n3. 007\n"),
        ("a.txt", "# For the crane\nThese:\n- left\n* turn right\n• 007\n"),
        ("a.txt", "My commands\n\nleft\nturn right\n007\n"),
        ("a.txt", "```text\nleft\nturn right\n007\n```"),
        ("a.txt", "Words\nleft\nturn right\n007\n"),
        ("a.txt", "word\tmeaning\nleft\tlinks\nturn right\trechts\n007\tBond\n"),
        ("a.csv", "sep=,\r\nleft\r\nturn right\r\n007\r\n"),
        ("a.csv", "command\nleft\nturn right\n007\n"),
        ("a.csv", "Crane commands\nleft\nturn right\n007\n"),
        ("a.csv", 'sep=;\nThe crane;;\n;;\nNo;Phrase;Note\n1;left;"a;\nb"\n2;turn right;\n3;007;x\n;;\n'),
        ("a.csv", "1,left\n2,turn right\n3,007\n"),
        ("a.csv", "left,,\nturn right,,\n007,,\n"),
    ],
)
def test_a_list_reads_the_same_however_it_was_typed_or_saved(name, text):
    assert read_phrases(text, name) == ["left", "turn right", "007"]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("lights on", ["lights on"]),
        ("Yes, please", ["yes please"]),
        ('"yes, please", no', ["yes please", "no"]),
        ("yes, please\nstop", ["yes please", "stop"]),
        ("Yes, please\nNo, thanks", ["yes please", "no thanks"]),
        ("yes, no", ["yes", "no"]),
        ("Yes, no, stop", ["yes", "no", "stop"]),
        ("1\n2\n2.5\n#\n*", ["1", "2", "2.5", "#", "*"]),
        ("text\ncall\nnext word", ["text", "call", "next word"]),
    ],
)
def test_phrases_stay_whole_and_read_back_the_same(text, phrases):
    assert read_phrases(text, "list") == phrases
    assert read_phrases("\n".join(phrases), "list") == phrases


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "Befehl;Bedeutung\nlinks;left\n", "several columns; head the one with the words"),
        ("a.csv", "word,meaning\n", "there are no words"),
        ("a.txt", "For the crane\n\nleft\nright\n", r"a\.txt:1: this may be a title or a phrase"),
    ],
)
def test_what_is_ambiguous_is_named(name, text, message):
    with pytest.raises(CorpusError, match=message):
        read_phrases(text, name)
