import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift import AudioError, CorpusError, GrammarError
from dinsift.audio.resampling import resample
from dinsift.jit import interpreted
from tests.support import DIGIT, DIGITS, RATE, ROOT, grammar, hiss, quiet, said, trimmed

TAKE = DIGITS[0]


def test_the_bundled_model_hears_synthetic_voices(digits):
    assert [digits.transcribe(take.path).text for take in DIGITS] == list(map(said, DIGITS))


def test_word_times_are_where_the_words_were_put(digits):
    word = trimmed(DIGITS[1])
    sound = np.concatenate([quiet(1), word, quiet(0.5), word, quiet(1)])
    length = len(word) / RATE
    expected = [1, 1 + length, 1.5 + length, 1.5 + 2 * length]
    for result in (digits.transcribe(sound, RATE), digits.align(sound, "FIVE five.", RATE)):
        assert [time for each in result.words for time in (each.start, each.end)] == pytest.approx(
            expected, abs=0.1
        )


@pytest.mark.parametrize(
    ("rate", "suffix", "subtype"),
    [
        (8000, "wav", "ULAW"),
        (11025, "wav", "PCM_16"),
        (44100, "flac", "PCM_24"),
        (48000, "wav", "FLOAT"),
        (44100, "mp3", None),
        (22050, "ogg", None),
    ],
)
def test_any_rate_and_coding_with_a_dead_channel(digits, tmp_path, rate, suffix, subtype):
    samples = resample(TAKE.read(RATE), RATE, rate)
    soundfile.write(tmp_path / f"a.{suffix}", np.column_stack([0 * samples, samples]), rate, subtype)
    assert digits.transcribe(tmp_path / f"a.{suffix}").text == said(TAKE)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x / 32,
        lambda x: x + 0.3,
        lambda x: np.column_stack([x, -x]),
        lambda x: np.clip(4 * x, -1, 1),
        lambda x: (x * 32767).astype(np.int16),
        lambda x: (x * 32767).astype(int).tolist(),
        lambda x: x * 32767.0,
        lambda x: np.concatenate([quiet(25), x, quiet(25)]),
        lambda x: np.concatenate([quiet(3), x + hiss(len(x) / RATE, 0.02), quiet(3)]),
        lambda x: trimmed(TAKE),
        lambda x: np.concatenate([quiet(0.2), 0.2 * np.sin(np.arange(4000) * 0.4), x]),
    ],
    ids=[
        "quiet",
        "offset",
        "mirrored",
        "clipped",
        "int16",
        "list",
        "wide",
        "zeros",
        "noisy in zeros",
        "tight",
        "beep",
    ],
)
def test_the_same_words_after_a_harmless_change(digits, change):
    assert digits.transcribe(change(TAKE.read(RATE)), RATE).text == said(TAKE)


@pytest.mark.parametrize(
    "sound",
    [quiet(0), np.ones(1), hiss(0.02), quiet(5), hiss(60) + (np.arange(60 * RATE) % 47_000 == 9) / 2],
    ids=["empty", "one sample", "two frames", "zeros", "room with clicks"],
)
@pytest.mark.parametrize("rule", ["<d>+", "<d> <d> <d> <d>"])
def test_no_speech_gives_no_words(digits, sound, rule):
    result = digits.with_grammar(grammar(f"public <s> = {rule}; {DIGIT}")).transcribe(sound, RATE)
    assert (result.text, result.utterances) == ("", ())


def test_one_digit_four_times_without_a_gap(digits):
    assert digits.transcribe(np.tile(trimmed(DIGITS[1]), 4), RATE).text == "five five five five"


@pytest.mark.parametrize("pause", [0.3, 1.5])
def test_a_pause_between_groups_does_not_cut_a_code(digits, pause):
    sound = np.concatenate([trimmed(DIGITS[0]), quiet(pause), trimmed(DIGITS[2])])
    recognizer = digits.with_grammar(grammar(f"public <s> = (<d> <d> <d>) {{area}} <d> <d> <d> <d>; {DIGIT}"))
    (utterance,) = recognizer.transcribe(sound, RATE).utterances
    assert (utterance.text, utterance.slots) == (
        f"{said(DIGITS[0])} {said(DIGITS[2])}",
        {"area": said(DIGITS[0])},
    )


def test_the_grammar_applies_to_each_utterance_of_a_recording(digits):
    sound = np.concatenate([TAKE.read(RATE), quiet(3), DIGITS[5].read(RATE) / 30])
    result = digits.with_grammar(grammar(f"public <s> = <d> <d> <d>; {DIGIT}")).transcribe(sound, RATE)
    assert [utterance.text for utterance in result.utterances] == [said(TAKE), said(DIGITS[5])]


def test_half_a_sentence_is_rejected_with_a_reason_or_else_forced_into_the_grammar(digits):
    rules = grammar(f"public <s> = {'<d> ' * 8}; {DIGIT}")
    result = digits.with_grammar(rules).transcribe(DIGITS[2].path)
    assert result.text == ""
    assert "grammar" in result.utterances[0].rejection
    assert rules.allows(digits.with_grammar(rules).transcribe(DIGITS[2].path, reject=False).text)


def test_alternatives_start_with_the_result_and_share_out_the_confidence(digits):
    (utterance,) = digits.transcribe(TAKE.path, n_best=4).utterances
    shares = [alternative.confidence for alternative in utterance.alternatives]
    assert utterance.alternatives[0].text == said(TAKE)
    assert len({alternative.text for alternative in utterance.alternatives}) == 4
    assert (shares, sum(shares)) == (sorted(shares, reverse=True), pytest.approx(1))


def test_a_long_recording_takes_flat_memory_and_keeps_time(digits, tmp_path):
    minute = resample(np.concatenate([TAKE.read(RATE), quiet(60)])[: 60 * RATE], RATE, 11025)
    peaks, results = [], []
    for minutes in (2, 15):
        soundfile.write(tmp_path / "long.wav", np.tile(minute, minutes), 11025)
        tracemalloc.start()
        results.append(digits.transcribe(tmp_path / "long.wav"))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]
    assert [utterance.text for utterance in results[1].utterances] == [said(TAKE)] * 15
    assert results[1].words[-1].end == pytest.approx(results[0].words[2].end + 14 * 60, abs=0.05)


def test_the_compiler_starts_only_for_a_second_file_or_to_warm_up():
    for second in ("r.transcribe(sys.argv[1])", "r.warmed_up()"):
        first = "r.transcribe(sys.argv[1]); " * ("transcribe" in second)
        started = "print('numba' in sys.modules)"
        script = f"import sys, dinsift; r = dinsift.load(); {first}{started}; {second}; {started}"
        assert subprocess.check_output([sys.executable, "-c", script, DIGITS[0].path]).split() == [
            b"False",
            b"True",
        ]


def test_kernels_give_the_same_bits_compiled_and_interpreted(digits):
    noisy = TAKE.read(RATE) + hiss(len(TAKE.read(RATE)) / RATE, 0.05)
    with interpreted():
        plain = digits.transcribe(noisy, RATE, n_best=3)
    assert plain == digits.transcribe(noisy, RATE, n_best=3)


def test_threads_share_one_recognizer(digits):
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(digits.transcribe, [take.path for take in DIGITS * 4]))
    assert results == [digits.transcribe(take.path) for take in DIGITS] * 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda r: r.transcribe(quiet(1)), AudioError, "samples need their rate"),
        (lambda r: r.transcribe(np.full(900, np.nan), RATE), AudioError, "NaN"),
        (lambda r: r.transcribe(np.zeros((2, 9000)), RATE), AudioError, "time must be the first axis"),
        (lambda r: r.transcribe(quiet(1), 16), AudioError, "the sample rate is 16 Hz"),
        (
            lambda _: dinsift.load("bundled").align(TAKE.path, "one ten"),
            CorpusError,
            "lacks these words: ten",
        ),
        (lambda r: r.align(TAKE.path, "one " * 90), CorpusError, "too short for the transcript"),
        (
            lambda _: dinsift.load("bundled").with_grammar(grammar("public <s> = ONE go | stop;")),
            GrammarError,
            "words: go, stop",
        ),
    ],
)
def test_a_mistake_is_explained(digits, call, error, message):
    with pytest.raises(error, match=message):
        call(digits)


def test_recognition_imports_neither_training_nor_the_command_line():
    code = f"import sys, dinsift; dinsift.load().transcribe({str(TAKE.path)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "dinsift.decoding.hmm.viterbi" in modules
    assert not [
        name
        for name in modules
        if name.startswith(
            ("dinsift.training", "dinsift.augment", "dinsift.data", "dinsift.cli", "typer", "lark")
        )
    ]


def test_every_public_name_exists():
    assert [getattr(dinsift, name).__name__ for name in dinsift.__all__] == dinsift.__all__


@pytest.mark.parametrize("options", [{}, {"words": "five, stop"}])
def test_ignored_video_is_noted(whisper, options):
    recognizer = dinsift.load(**options)
    video = ROOT / "tests/models/version-1/stop.mp4"
    assert recognizer.transcribe(DIGITS[1].path).notes == ()
    for result in (
        recognizer.transcribe(DIGITS[1].path, video=video),
        recognizer.align(DIGITS[1].path, "five", video=video),
    ):
        (note,) = result.notes
        assert (result.text, "does not read lips" in note) == ("five", True)
