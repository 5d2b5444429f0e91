import json

import numpy as np
import pytest
import soundfile

import dinsift
from dinsift.data.workspace.word_list import read_phrases
from dinsift.decoding.vad import NetDetector
from dinsift.models.file import BUNDLED_MODEL
from dinsift.recognizer import default_model
from dinsift.wer import WordAligner
from tests.serve.running import ask, replies, running
from tests.support import (
    DIGIT,
    DIGITS,
    RATE,
    SPEECH,
    grammar,
    hiss,
    in_a_row,
    jsgf,
    pcm,
    rows_of,
    run,
    said,
    trimmed,
    write_manifest,
)

CODES = [said(each) for each in DIGITS]
FIRST, FIVE, LONG = DIGITS[:3]


@pytest.fixture(scope="module")
def typed(whisper):
    return dinsift.load(whisper, words=CODES)


def test_the_bundled_digits_are_the_default_only_where_they_will_do(digits):
    assert default_model(digits.words, "en-GB") == BUNDLED_MODEL
    assert default_model([*digits.words, "ten"], "en") == default_model(["one"], "fr") == "whisper-base"
    assert dinsift.load(words="Five, six").transcribe(FIVE.path).text == "five"
    with pytest.raises(dinsift.GrammarError, match="lacks these words: stop"):
        dinsift.load("bundled", words="five, stop")


def test_typed_phrases_are_found_with_their_times(typed, digits):
    sound = in_a_row(1, FIRST, 1, LONG, 2, FIVE, 1)
    result = typed.transcribe(sound, RATE)
    assert [each.text for each in result.utterances if each.accepted] == [said(FIRST), said(LONG), "five"]
    times = [
        [(word.start, word.end) for word in own.words] for own in (result, digits.transcribe(sound, RATE))
    ]
    np.testing.assert_allclose(*times, atol=0.2)


def test_a_stream_gives_the_files_result_in_time_with_partial_results(typed):
    sound = in_a_row(0.5, LONG, 3)
    stream, partials, finals = typed.stream(RATE), set(), []
    for block in np.array_split(sound, len(sound) // 800):
        finals += [(stream.duration, each) for each in stream.accept(block)]
        partials.add(stream.partial)
    ((when, utterance),) = finals
    assert (utterance, stream.finish()) == (typed.transcribe(sound, RATE).utterances[0], [])
    assert when < 0.5 + len(trimmed(LONG)) / RATE + 0.8
    assert partials > {""}
    assert all(said(LONG).startswith(each) for each in partials)


def test_a_pause_within_a_sentence_is_waited_for(whisper):
    code = dinsift.load(
        whisper, grammar=grammar(f"public <s> = (<d> <d> <d>) {{area}} <d> {{line}}; {DIGIT}")
    )
    (utterance,) = code.transcribe(in_a_row(0.5, FIRST, 1, FIVE, 1), RATE).utterances
    assert (utterance.accepted, utterance.slots) == (True, {"area": said(FIRST), "line": "five"})


@pytest.mark.parametrize(
    "words", ["lights on, lights off", "nine two seven six, five", "nine two four, five"]
)
def test_other_speech_is_rejected_even_if_one_word_differs(whisper, words):
    recognizer = dinsift.load(whisper, words=words)
    assert [each.accepted for each in recognizer.transcribe(LONG.path).utterances] == [False]
    assert recognizer.transcribe(LONG.path, reject=False).text in words.split(", ")


@pytest.mark.parametrize("sound", [hiss(0), hiss(0.001), 0 * hiss(1), hiss(3, 0.1), hiss(30)], ids=range(5))
def test_silence_and_noise_give_no_words(typed, sound):
    assert typed.transcribe(sound, RATE).text == ""


def test_the_detector_finds_speech_in_noise_in_blocks_of_any_size():
    speech = trimmed(LONG)
    sound = in_a_row(3, speech, 3)
    sound += hiss(len(sound) / RATE, speech.std())
    whole, detector = NetDetector()(sound, True), NetDetector()
    blocks = [detector(block, False) for block in np.array_split(sound, 50)]
    np.testing.assert_allclose(np.concatenate([*blocks, detector(sound[:0], True)]), whole, atol=1e-3)
    assert whole[50:290].max() < 0.5
    assert np.mean(whole[300 : 300 + len(speech) // 160] > 0.5) > 0.8


def test_a_long_string_is_neither_cut_short_nor_repeated(whisper):
    takes = [DIGITS[at] for at in (0, 2, 3, 5, 2, 0, 5, 3, 1, 2)]
    sound = in_a_row(*(piece for take in takes for piece in (take, 0.1)))
    recognizer = dinsift.load(whisper, grammar=grammar(f"public <s> = <d>+; {DIGIT}"))
    words = [word for take in takes for word in take.words]
    tally = WordAligner().tally(words, recognizer.transcribe(sound, RATE, reject=False).text.split())
    assert tally.word_error_percent < 10


@pytest.mark.parametrize("take", DIGITS[:6], ids=said)
def test_a_loop_in_the_grammar_repeats_nothing(whisper, take):
    recognizer = dinsift.load(whisper, grammar=grammar(f"public <s> = <d>+; {DIGIT}"))
    assert recognizer.transcribe(take.path).text == said(take)


def test_a_comma_within_a_number_separates_nothing(whisper):
    assert dinsift.load(whisper, words="pay 1,000, pay 20,30").words == ("1,000", "20", "30", "pay")
    assert read_phrases("pay 1,000\npay 20\n", "words.txt") == ["pay 1000", "pay 20"]


def test_a_word_list_is_an_input_and_is_never_replaced(tmp_path):
    (words := tmp_path / f"{FIVE.path.stem}.txt").write_text("five\n")
    done = run("transcribe", FIVE.path, "--words", words, "--out-dir", tmp_path, "--force")
    assert ("is an input too" in done.stderr, words.read_text()) == (True, "five\n")


def test_n_best_lists_other_sentences(typed):
    best, *rest = typed.transcribe(FIVE.path, n_best=3).utterances[0].alternatives
    assert best.text == "five"
    assert len({each.text for each in rest} & set(CODES) - {"five"}) == 2
    assert best.confidence + sum(each.confidence for each in rest) == pytest.approx(1)


def test_a_wake_word_may_be_any_word_and_the_gate_ignores_quiet_voices(whisper, typed):
    recognizer = dinsift.load(whisper, words=[said(FIRST), "stop"])
    assert recognizer.transcribe(in_a_row(1, FIRST, 2, FIVE, 1, FIRST, 1), RATE, wake="five").text == said(
        FIRST
    )
    sound = in_a_row(1, FIRST, 1, trimmed(LONG) / 10, 1)
    assert typed.transcribe(sound, RATE).text == f"{said(FIRST)} {said(LONG)}"
    assert typed.transcribe(sound, RATE, gate_db=12).text == said(FIRST)


def test_a_streams_grammar_can_change(whisper):
    stream = dinsift.load(whisper, words="stop").stream(RATE)
    stream.accept(in_a_row(0.5, FIRST))
    stream.set_grammar(dinsift.Grammar.of_words(CODES))
    assert [(each.text, each.accepted) for each in stream.finish()] == [(said(FIRST), True)]


def test_any_words_are_aligned(whisper, digits):
    recognizer = dinsift.load(whisper)
    ours, theirs = recognizer.align(LONG.path, "9 two 4 six"), digits.align(LONG.path, said(LONG))
    assert ours.text == "9 two 4 six"
    np.testing.assert_allclose(*([word.start for word in own.words] for own in (ours, theirs)), atol=0.2)
    with pytest.raises(dinsift.AudioError, match="aligns at most 30 s"):
        recognizer.align(hiss(31), "five", RATE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a grammar or words"),
        ({"words": " , "}, "needs at least one word"),
        ({"words": "t\udcfcr"}, "not UTF-8"),
        ({"words": "a", "grammar": "a.gram"}, "not both"),
        ({"words": "a", "language": "German"}, "no language 'german'; give a code: af, "),
        ({"words": "a b", "spellings": {"a b": "c"}}, "is for one word"),
    ],
)
def test_mistakes_are_explained(whisper, options, message):
    with pytest.raises(dinsift.DinsiftError, match=message):
        dinsift.load(whisper, **options).transcribe(FIVE.path)


def test_the_commands_take_typed_words(whisper, tmp_path):
    (tmp_path / "words.txt").write_text("xv\nsix\n")
    typing = ["--model", whisper, "--words", tmp_path / "words.txt", "--spelling", "XV=five"]
    assert run("transcribe", FIVE.path, DIGITS[4].path, *typing, "-f", "tsv", "-j", 2).stdout.split()[
        1::2
    ] == ["xv", "six"]
    manifest = write_manifest(
        tmp_path / "list.tsv", [(FIVE.path, "xv"), (LONG.path, ""), *rows_of(DIGITS[4:5])]
    )
    run("evaluate", manifest, *typing, "--json", tmp_path / "out.json")
    (counts,) = json.loads((tmp_path / "out.json").read_text())["by_snr"]
    assert [counts[key] for key in ("right", "false_rejects", "strays", "false_accepts")] == [2, 0, 1, 0]


def test_a_recipe_compares_a_pretrained_model(whisper, tmp_path):
    (tmp_path / "digits.gram").write_text(jsgf(f"public <s> = <d>+; {DIGIT}"))
    corpus = '[corpora.digits]\ntest = "digits.tsv"\ngrammar = "digits.gram"\nlanguage = "en"\n'
    (tmp_path / "r.toml").write_text(f'{corpus}[[systems]]\nname = "typed"\nmodel = "whisper-tiny"\n')
    rows = dinsift.experiment(tmp_path / "r.toml", tmp_path / "out", data=SPEECH, jobs=1)
    assert {(row["system"], row["accuracy"]) for row in rows} == {("typed", 100)}


def test_the_server_takes_typed_words_and_a_clients_phrases(whisper, tmp_path):
    soundfile.write(tmp_path / "a.wav", sound := in_a_row(0.5, FIRST, 1.5), RATE)
    with running("--model", whisper, "--words", f"{said(FIRST)}, stop") as server:
        reply = server.openai().audio.transcriptions.create(model="any", file=tmp_path / "a.wav")
        assert reply.text == said(FIRST)
        with server.socket(phrase_list=["7 3 1", "lights on"]) as socket:
            heard = [*replies(socket, pcm(sound)), ask(socket, {"eof": 1})]
        assert [each["text"] for each in heard if each.get("text")] == ["7 3 1"]


def test_with_language_spells_out_ranges_in_the_new_language(whisper):
    german = dinsift.load(whisper, grammar=grammar("public <s> = <70..70>;"), language="de").decoder
    english = german.with_language("en")
    assert (german.words, english.words, english.language) == (("siebzig",), ("seventy",), "en")
    with pytest.raises(dinsift.SettingsError, match="jp"):
        german.with_language("jp")


@pytest.mark.parametrize("phrase", ["#", "- / -", "💡", "❤️"])
def test_a_phrase_of_only_symbols_is_refused(whisper, phrase):
    with pytest.raises(dinsift.GrammarError, match="have no letters"):
        dinsift.load(whisper, words=["five", phrase])


def test_unspoken_symbols_are_returned_as_typed(whisper):
    phrase = f"💡 {said(LONG).replace(' ', ' - ', 1)} /"
    recognizer = dinsift.load(whisper, words=[phrase, "five"])
    (utterance,) = recognizer.transcribe(LONG.path, n_best=2).utterances
    assert (utterance.text, utterance.accepted, utterance.alternatives[0].text) == (phrase, True, phrase)
    assert all(word.start < word.end for word in utterance.words)
    assert recognizer.with_grammar(None).transcribe(FIVE.path).text == "five"


def test_a_wake_word_of_only_symbols_is_refused(typed):
    with pytest.raises(dinsift.GrammarError, match="have no letters"):
        typed.stream(RATE, wake="💡")


def test_a_typed_clock_time_is_accepted(whisper, data):
    recognizer = dinsift.load(whisper, words="wake me at 7:00, wake me at 7:30")
    assert recognizer.transcribe(data.parent / "faults/wake-me-at-seven.flac").text == "wake me at 7:00"
