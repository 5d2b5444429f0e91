import json

import pytest
from unicode_rbnf import RbnfEngine

import dinsift
from dinsift import Grammar, GrammarError
from dinsift.grammar.numbers import spoken_forms
from tests.support import COMMANDS, DIGITS, RATE, grammar, in_a_row, jsgf, run

HOME = """
public <timer> = timer <amount> {minutes} minutes | timer (half an hour) {minutes};
public <light> = (on {state=on} | "switch off" { state = off }) {state} [(<0..100,10> percent) {level}];
public <code> = (<0..9>+) {code} | <-5..-1> {below};
public <never> = on;
<amount> = <1..120>;
"""
CODES = "public <pair> = <1..9> {first} <1..9> {second}; public <single> = <0..9> {digit};"


@pytest.mark.parametrize(
    ("sentence", "intent", "values"),
    [
        ("timer twelve minutes", "timer", {"minutes": 12}),
        ("timer one hundred twenty minutes", "timer", {"minutes": 120}),
        ("timer twenty one minutes", "timer", {"minutes": 21}),
        ("timer half an hour", "timer", {"minutes": "half an hour"}),
        ("on", "light", {"state": "on"}),
        ("switch off thirty percent", "light", {"state": "off", "level": "thirty percent"}),
        ("zero", "code", {"code": 0}),
        ("four two", "code", {"code": "four two"}),
        ("minus five", "code", {"below": -5}),
        ("on thirty one percent", None, {}),
    ],
)
def test_a_sentence_has_an_intent_and_typed_values(sentence, intent, values):
    meaning = grammar(HOME).meaning(sentence.split())
    assert (meaning.intent, meaning.values, meaning.slots.keys()) == (intent, values, values.keys())
    assert all(words in sentence for words in meaning.slots.values())


@pytest.mark.parametrize("language", [*RbnfEngine.get_supported_languages(), "yo"])
def test_numbers_come_back_in_every_language_and_form(language):
    rules = grammar("public <s> = (<0..24> | <99..101> | <1999..2000>) {n};", language=language)
    for number in (0, 1, 2, 12, 21, 100, 101, 1999):
        for words in spoken_forms(number, language):
            assert rules.meaning(words).values == {"n": number}
            assert rules.allows(" ".join(words))


def test_the_language_comes_from_the_recognizer_or_the_header_and_is_stored(whisper):
    rules = "grammar n; public <s> = <70..71>;"
    assert Grammar.from_text(f"#JSGF V1.0 UTF-8 fr-BE; {rules}").in_language("fr").allows("septante")
    boilerplate = Grammar.from_text(f"#JSGF V1.0 UTF-8 en; {rules}")
    german = dinsift.load(whisper, grammar=boilerplate, language="de")
    assert german.words == german.with_grammar(boilerplate).words == ("einundsiebzig", "siebzig")
    assert Grammar.from_text(**german.decoder.grammar.store()).allows("siebzig")


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("<9..1>", ":3: <9..1> is no range"),
        ("<1..9,0>", "is no range"),
        ("<0.5..2>", "is no range"),
        ("<1 .. 9>", "has no spaces"),
        ("<1..999999999>", "may have 10,001 numbers"),
    ],
)
def test_a_wrong_range_is_explained(item, message):
    with pytest.raises(GrammarError, match=message):
        grammar(f"public <s> = {item};")


def test_added_words_leave_the_chosen_rule_its_intent():
    wider = grammar(HOME, rule="light").or_one_of(["dim"]).or_one_of(["bright"])
    assert wider.meaning(["on"]).intent == "light"
    assert [wider.allows(each) for each in ("dim", "bright", "zero")] == [True, True, False]


def test_speech_gives_an_intent_unless_it_is_rejected():
    recognizer, sound = dinsift.load(grammar=grammar(CODES)), in_a_row(0.5, DIGITS[1], DIGITS[4], 0.5)
    (heard,) = recognizer.transcribe(sound, RATE, n_best=2).utterances
    for each in (heard, heard.alternatives[0]):
        assert (each.intent, each.values) == ("pair", {"first": 5, "second": 6})
    assert [each.intent for each in recognizer.transcribe(DIGITS[2].path).utterances] == [None]
    assert [each.intent for each in recognizer.transcribe(DIGITS[2].path, reject=False).utterances] == [
        "pair"
    ]


def test_evaluate_scores_intents_and_slots_and_train_refuses_rows_without_words(tmp_path):
    labels = [
        (DIGITS[1], {"intent": "single", "slots": {"digit": 5.0}}),
        (DIGITS[4], {"slots": {"digit": "Six"}, "text": "six"}),
        (DIGITS[4], {"intent": "single"}),
        (DIGITS[1], {"intent": "single", "slots": {}}),
        (DIGITS[1], {"intent": "pair", "slots": {"digit": 4}}),
        (COMMANDS[0], {"intent": "single", "slots": {"digit": 1}}),
    ]
    rows, rules, figures = (tmp_path / name for name in ("rows.jsonl", "codes.gram", "figures.json"))
    rows.write_text("".join(json.dumps({"path": str(take.path)} | label) + "\n" for take, label in labels))
    rules.write_text(jsgf(CODES))
    assert "clean 6 50.0 2 2 3/4" in " ".join(
        run("evaluate", rows, "--grammar", rules, "--json", figures).stdout.split()
    )
    (clean,) = json.loads(figures.read_text())["by_snr"]
    assert (clean["understood"], clean["words"], clean["strays"]) == (3, 1, 0)
    assert "need a grammar" in run("evaluate", rows).stderr
    assert "has an intent but no text" in run("train", rows, "--out", tmp_path / "model").stderr
