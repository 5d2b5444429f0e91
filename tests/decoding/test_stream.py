import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import numpy as np
import pytest

import dinsift
from benchmarks.streams import false_alarms, row_errors
from benchmarks.wrong_words import with_echo
from dinsift import DinsiftError, Grammar
from dinsift.audio.mixing import at_power, read_noises
from dinsift.audio.resampling import resample
from dinsift.audio.vad import speech_power
from dinsift.augment.synthetic_noise import clatter
from dinsift.data.corpus.manifest import read_manifest
from dinsift.decoding.hmm.endpointer import ENDPOINTING
from dinsift.decoding.hmm.scoring import Scoring, lookahead_seconds
from tests.support import COMMANDS, DIGIT, DIGITS, ORDERS, RATE, grammar, hiss, in_a_row, said, trimmed

THREE, FIVE, FOUR, SIX = DIGITS[0], DIGITS[1], DIGITS[2], DIGITS[4]
CODE = grammar(f"public <s> = <d> <d> <d>; {DIGIT}")


def streamed(stream, sound, sizes, *, watch=False):
    """Each utterance, with how much sound had come when it was given."""
    given, start = [], 0
    for size in cycle(sizes):
        given += [(each, stream.duration) for each in stream.accept(sound[start : start + size])]
        if watch:
            assert isinstance(stream.partial, str)
        if (start := start + size) >= len(sound):
            return given + [(each, np.inf) for each in stream.finish()]
    raise AssertionError


def timed(utterances):
    return [
        (each.accepted, [(word.word, word.start, word.end) for word in each.words]) for each in utterances
    ]


@pytest.fixture(params=["net", "net, closed", "gmm", "gmm, closed", "gmm, long", "net, gated"])
def case(request, digits, commands):
    single = commands.with_grammar(Grammar.of_words(commands.words))
    return {
        "net": (digits, {}, [THREE, 2.5, FIVE, 3, FOUR]),
        "net, closed": (digits.with_grammar(CODE), {}, [THREE, 0.6, DIGITS[5], 5, THREE]),
        "gmm": (commands, {}, [ORDERS[0], 2.5, ORDERS[1], 6, ORDERS[2]]),
        "gmm, closed": (single, {}, [COMMANDS[0], 0.7, COMMANDS[1], 6, COMMANDS[2]]),
        "gmm, long": (commands, {}, [piece for order in ORDERS for piece in (order, 0.4)]),
        "net, gated": (digits, {"gate_db": 15}, [THREE, 2.5, FIVE, 3, FOUR]),
    }[request.param]


@pytest.mark.parametrize("rate", [16_000, 11_025])
def test_words_and_times_are_those_of_transcribe_whatever_the_chunks(case, rate):
    recognizer, options, pieces = case
    sound = resample(in_a_row(0.5, *pieces, 0.4), RATE, rate)
    whole = recognizer.transcribe(sound, rate, **options)
    assert whole.text == " ".join(map(said, pieces[::2]))
    for sizes in ([1, 2, 331], [997], [len(sound)]):
        found = streamed(recognizer.stream(rate, **options), sound, sizes, watch=sizes == [997])
        assert timed(each for each, _ in found) == timed(whole.utterances)


def test_sound_that_is_held_back_while_more_is_awaited_makes_no_result_later(digits):
    sound, stream, start, given = in_a_row(0.5, THREE, 3, FIVE, 3), digits.stream(RATE), 0, []
    for end in range(800, len(sound), 800):
        if (end - start) / RATE >= stream.awaited:
            given += [(each, stream.duration) for each in stream.accept(sound[start:end])]
            start = end
    prompt = streamed(digits.stream(RATE), sound, [800])
    assert [each.text for each, _ in given] == [said(THREE), said(FIVE)]
    assert [when for _, when in given] == pytest.approx([when for _, when in prompt], abs=0.2)


def test_one_sample_at_a_time(digits):
    recognizer, sound = digits.with_grammar(CODE), resample(in_a_row(THREE, 0.5), RATE, 8000)
    found = [each for each, _ in streamed(recognizer.stream(8000), sound, [1])]
    assert timed(found) == timed(recognizer.transcribe(sound, 8000).utterances) != []


@pytest.mark.parametrize("rate", [8000, 16_000, 48_000])
def test_a_closed_sentence_is_final_after_its_pause_and_the_look_ahead(digits, commands, rate):
    single = commands.with_grammar(Grammar.of_words(commands.words))
    for recognizer, take in [(digits.with_grammar(CODE), THREE), *((single, each) for each in COMMANDS[:5])]:
        sound = resample(in_a_row(1, take, 3), RATE, rate)
        ((utterance, when),) = streamed(recognizer.stream(rate), sound, [rate // 100])
        assert utterance.text == said(take)
        ended = 1 + len(trimmed(take)) / RATE
        most = ENDPOINTING.closed + lookahead_seconds(recognizer.model)
        assert ENDPOINTING.closed < when - ended <= most + 0.1  # blocks are gathered for a moment


@pytest.mark.parametrize("pause", [0.3, 1.5])
def test_an_open_sentence_waits_out_a_pause_and_ends_within_three_seconds(digits, commands, pause):
    for recognizer, takes in [(digits, (THREE, FOUR)), (commands, ORDERS[:2])]:
        sound = in_a_row(1, takes[0], pause, takes[1], 5)
        ((utterance, when),) = streamed(recognizer.stream(RATE), sound, [800])
        assert utterance.text == " ".join(map(said, takes))
        assert when < len(sound) / RATE - 2.4


def test_partial_results_come_before_the_final(digits, commands):
    for recognizer, take in [(digits, THREE), (commands, ORDERS[0])]:
        stream, partials = recognizer.stream(RATE), []
        for block in np.array_split(in_a_row(1, take, 1.2), 40):
            assert stream.accept(block) == []
            partials.append(stream.partial)
        assert (partials[0], partials[-1]) == ("", said(take))
        assert len(set(partials)) > 2


@pytest.mark.parametrize("wait", [0.3, 2, 3.9, 4.1, 12])
def test_the_noise_before_the_words_adds_none_however_long_it_is(digits, commands, wait):
    rng = np.random.default_rng(0)
    for recognizer, take in [(digits, THREE), (commands, ORDERS[0])]:
        speech = in_a_row(wait, take, 0.5)
        noise = at_power(clatter(len(speech), rng), speech_power(speech) / 30)
        assert recognizer.transcribe(speech + noise, RATE).text == said(take)


@pytest.mark.parametrize("delay", [0.2, 0.35, 0.5])
def test_a_faint_echo_adds_no_digit(digits, delay):
    for sound, words in with_echo([(each.read(RATE), each.words) for each in DIGITS], delay):
        assert digits.transcribe(sound, RATE).text == " ".join(words)


def test_each_frame_is_scored_once(digits, commands, monkeypatch):
    frames, push = [], Scoring.push
    monkeypatch.setattr(
        Scoring, "push", lambda *own, last: frames.append(len(own[1])) or push(*own, last=last)
    )
    sound = in_a_row(1, THREE, 2, ORDERS[0], 6, THREE, 3)
    for recognizer in (digits.with_grammar(CODE), commands):
        frames.clear()
        streamed(recognizer.stream(RATE), sound, [1600], watch=True)
        assert len(sound) / 4 < sum(frames) <= len(sound)


def test_the_grammar_can_change_between_utterances():
    stream = dinsift.load("bundled").with_grammar(CODE).stream(RATE)
    assert [each.text for each in stream.accept(in_a_row(THREE, 1))] == [said(THREE)]
    stream.set_grammar(grammar("public <s> = (five | nine) {answer};"))
    assert [each.slots for each in stream.accept(in_a_row(FIVE, 1))] == [{"answer": "five"}]
    with pytest.raises(DinsiftError, match="lacks these words: ten"):
        stream.set_grammar(grammar("public <s> = ten;"))
    stream.set_grammar(None)
    assert [each.text for each in stream.finish(in_a_row(FOUR, 1))] == [said(FOUR)]


def test_only_what_follows_the_wake_word_counts(digits):
    sound = in_a_row(THREE, 3, FIVE, 0.3, DIGITS[5], 3, THREE, 3, FIVE, 4.5, THREE, 1, DIGITS[5], 1)
    result = digits.with_grammar(CODE).transcribe(sound, RATE, wake="Five")
    assert [each.text for each in result.utterances if each.accepted] == [said(DIGITS[5]), said(THREE)]
    assert {each.rejection for each in result.utterances} == {None, "it did not follow the wake word"}
    assert digits.transcribe(in_a_row(THREE, 3, FIVE, THREE), RATE, wake="five", reject=False).text == said(
        THREE
    )
    with pytest.raises(DinsiftError, match="lacks the wake word computer"):
        digits.stream(RATE, wake="computer")


def test_the_gate_ignores_a_much_quieter_voice_even_within_an_utterance(digits):
    other = trimmed(FOUR) / 15
    sound = in_a_row(other, 0.8, THREE, 3, other, 3, trimmed(FIVE) / 2, 0.8, other, 1)
    assert digits.transcribe(sound, RATE, gate_db=15).text == f"{said(THREE)} five"
    assert said(FOUR) in digits.transcribe(sound, RATE).text


def test_streams_of_one_model_run_in_threads(commands):
    sounds = [in_a_row(0.3, order, 2.5, order, 0.3) for order in ORDERS]
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda sound: streamed(commands.stream(RATE), sound, [1600]), sounds)
    assert [[each.text for each, _ in own] for own in found] == [[said(order)] * 2 for order in ORDERS]


def test_an_endless_silent_stream_takes_flat_memory(digits, commands):
    for recognizer in (digits.with_grammar(CODE), commands):
        stream, sizes = recognizer.stream(RATE), []
        tracemalloc.start()
        for _ in range(6):
            assert stream.accept(hiss(20)) == []
            sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        assert max(sizes[3:]) < max(sizes[:3]) + 500_000
        assert stream.finish() == []


def test_a_mirrored_channel_does_not_cancel_in_small_blocks(digits):
    sound = in_a_row(THREE, 0.5)
    ((utterance, _),) = streamed(digits.stream(RATE), np.column_stack([sound, -sound]), [800])
    assert utterance.text == said(THREE)


def test_a_buffer_may_be_filled_again(digits):
    stream, buffer, sound = digits.stream(RATE), np.zeros(160, np.float32), in_a_row(THREE, 1)
    for start in range(0, len(sound) - 160, 160):
        buffer[:] = sound[start : start + 160]
        stream.accept(buffer)
    assert stream.finish()[0].text == said(THREE)


def test_real_strings_in_a_row_and_real_noise_alone(data, digits):
    noises = read_noises([data / "noise/test-a", data / "noise/test-b"])
    strings = read_manifest(data / "digits-test.tsv")
    for snr, reject, most_points in ((10, True, 1), (0, False, 2)):  # the aim is 1; see docs/benchmarks.md
        alone, in_a_stream = row_errors(digits, strings, noises, snr, reject=reject)
        assert in_a_stream <= alone + most_points
    alarms = false_alarms(digits, noises, 60)
    assert len(alarms) <= 8
    assert sum(each.accepted for each in alarms) <= 1
