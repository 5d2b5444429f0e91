from collections import Counter
from dataclasses import replace

from dinsift.data.splits import hold_out
from tests.support import COMMANDS


def corpus(speakers, takes, words="abcde"):
    return [
        replace(COMMANDS[0], words=(word,), speaker=str(speaker), origin=f"{speaker} {word} {take}")
        for speaker in range(speakers)
        for word in words
        for take in range(takes)
    ]


def test_whole_speakers_are_held_out():
    recordings = corpus(40, 2)
    held = hold_out(recordings, 0)
    assert Counter(Counter(each.speaker for each in held).values()) == {10: 6}
    assert held == hold_out(recordings, 0) != hold_out(recordings, 1)


def test_one_speaker_gives_up_one_take_in_three_and_never_one_of_two():
    assert sorted(each.words[0] for each in hold_out(corpus(1, 3), 0)) == list("abcde")
    assert not hold_out(corpus(1, 2), 0)


def test_the_only_speaker_of_a_word_stays():
    recordings = corpus(8, 2) + corpus(1, 2, words="z")
    assert all(each.speaker != "0" for seed in range(20) for each in hold_out(recordings, seed))
