from typing import NamedTuple

import numpy as np
import pytest

from dinsift import Grammar
from dinsift.models.whisper.network import open_network
from dinsift.models.whisper.prompt import sample_sentences
from dinsift.models.whisper.search import Beam, Search
from dinsift.models.whisper.token_graph import TokenGraph
from dinsift.models.whisper.token_tree import Step
from tests.support import DIGIT, grammar


class Dictation(NamedTuple):
    """It stands for audio of which Whisper is sure."""

    tokens: tuple
    end: int

    def decode(self, sequences, drafts):
        steps = []
        for sequence in sequences:
            scores, best = np.full(self.end + 1, -30.0), (*self.tokens[len(sequence) - 1 :], self.end)[0]
            scores[best] = 0
            steps.append(Step(scores, best, np.ones(1)))
        return steps


def decode_text(model_directory, rules, written, language="en", spellings=None):
    """Return the grammar's words for text that Whisper might write, or None if the search could not take it."""
    network = open_network(model_directory)
    graph = TokenGraph(
        grammar(f"public <s> = {rules};", language=language).automaton, network, language, spellings or {}
    )
    tokens = network.tokenised(written)
    search = Search(graph, Dictation(tokens, network.end), np.arange(1), Beam(8, 5, 5))
    sentences = search.run(40, whole=True).sentences
    if sentences and sentences[0].score > -1:
        return " ".join(word.word for word in graph.parse(sentences[0].text, tokens)[0])
    return None


@pytest.mark.parametrize(
    ("rules", "written", "language", "words"),
    [
        ("i'd like wifi", " I'D like, Wi-Fi!", "en", "i'd like wifi"),
        ("(twelve | twenty) ounce", " 12-ounce", "en", "twelve ounce"),
        ("twenty [one | two]", " 22.", "en", "twenty two"),
        ("room (12 | 13)", " Room thirteen", "en", "room 13"),
        (f"<d>+; {DIGIT[:-1]}", " 4-15", "en", "four one five"),
        ("cafe creme", " Café crème", "fr", "cafe creme"),
        ("éteins vingt et un", " Eteins 21", "fr", "éteins vingt et un"),
        ("si | sí", " Sí.", "es", "sí"),
        ("si | sí", " Si.", "es", "si"),
        ("вперёд", " Вперед!", "ru", "вперёд"),
        ("أربعة", " اربعه", "ar", "أربعة"),
        ("打开 空调", "打开空调。", "zh", "打开 空调"),
        ("बत्ती जलाओ", " बत्ती जलाओ", "hi", "बत्ती जलाओ"),
        ("fifteen | one point five", " 1.5.", "en", "one point five"),
        ("fifteen | 1.5", " 15.", "en", "fifteen"),
        ("fünfzehn | eins komma fünf", " 1,5", "de", "eins komma fünf"),
        ("one [point]", " 1.", "en", "one"),
        ("one thousand", " 1,000", "en", "one thousand"),
        ("[minus] five", " -5", "en", "minus five"),
        ("[minus] five", " - 5", "en", "five"),
        ("fifty [percent]", " 50%.", "en", "fifty percent"),
        ("fifteen | one five", " 1.5", "en", None),
        ("five", " -5", "en", None),
        ("five", " $5", "en", None),
        ("twelve | twenty", " 13", "en", None),
        ("lights on", " Lights", "en", None),
        ("lights on", " Lights only", "en", None),
    ],
)
def test_whispers_spelling_becomes_the_grammars(whisper, rules, written, language, words):
    assert decode_text(whisper, rules, written, language) == words


@pytest.mark.parametrize(
    ("phrase", "language", "matching_texts", "other_texts"),
    [
        (
            "kitchen - ceiling",
            "en",
            ["Kitchen ceiling.", "Kitchen - Ceiling", "Kitchen dash ceiling"],
            ["Kitchen"],
        ),
        ("washer / dryer", "en", ["Washer dryer", "Washer/dryer", "Washer slash dryer"], ["Dryer"]),
        ("💡 lamp — left ❤️", "en", ["Lamp left."], ["Lamp"]),
        ("lamp💡 1️⃣ acme™", "en", ["Lamp one Acme"], []),
        (
            "lamp 1/2",
            "en",
            ["Lamp 1/2", "Lamp 1, 2", "Lamp one two", "Lamp half"],
            ["Lamp 12", "Lamp twelve"],
        ),
        ("lamp ½", "en", ["Lamp one half", "Lamp 1 slash 2"], ["Lamp 12"]),
        (".net", "en", [".NET", "Dot net", "Net"], []),
        ("c++", "en", ["C++", "C plus plus"], ["C"]),
        ("c#", "en", ["C#", "C sharp"], []),
        ("r&b", "en", ["R&B", "R and B"], []),
        ("waschen & trocknen", "de", ["Waschen und trocknen"], []),
        ("e.g. this", "en", ["E.g. this", "EG this"], []),
        ("50%", "en", ["50%", "50 percent", "Fifty percent"], ["50", "15%"]),
        ("20 ℃", "en", ["20°C", "20 degrees", "Twenty degrees Celsius"], ["20"]),
        ("$5", "en", ["$5", "Five dollars"], ["5"]),
        ("room #5", "en", ["Room 5", "Room number five"], []),
        ("press #", "en", ["Press hash", "Press pound"], ["Press"]),
        ("-1.5", "en", ["-1.5", "Minus one point five"], ["1.5", "-15"]),
        (".5", "en", ["0.5", "Point five"], ["5"]),
        ("ışığı aç", "tr", ["Işığı aç.", "ışığı aç"], []),
        ("7:00", "en", ["7", "Seven", "7:00", "7.00", "7 o'clock", "7 a.m."], ["7:30", "7 p.m.", "17"]),
        ("7:30", "en", ["7:30", "7.30", "730", "Seven thirty", "Half past seven"], ["7", "Half past 8"]),
        ("19:45", "en", ["19:45", "Nineteen forty-five", "7.45 pm", "A quarter to eight"], ["7:45 am"]),
        ("07:05", "en", ["7:05", "Seven oh five", "Oh seven oh five", "5 past 7"], ["75", "5 to 7"]),
        (
            "7 am",
            "en",
            ["7am", "7:00 a.m.", "Seven in the morning", "7 o'clock in the morning"],
            ["7 pm", "7"],
        ),
        ("7:15 p.m.", "en", ["7.15pm", "Quarter past seven in the evening", "19:15"], ["7:15 am"]),
        ("12:00", "en", ["Noon", "12 o'clock", "12 pm"], ["Midnight"]),
        ("12am", "en", ["Midnight", "Twelve a.m."], ["Noon"]),
        ("18:00", "en", ["Eighteen hundred", "6 pm", "Six o'clock"], ["6 am"]),
        ("7:30 uhr", "de", ["7.30 Uhr", "Sieben Uhr dreißig", "Halb acht"], ["Halb sieben"]),
        ("7:30", "fr", ["7h30", "Sept heures et demie"], ["7h"]),
    ],
)
def test_symbols_and_clock_times_are_returned_as_typed(
    whisper, phrase, language, matching_texts, other_texts
):
    results = {
        text: decode_text(whisper, f'"{phrase}"', f" {text}", language)
        for text in matching_texts + other_texts
    }
    assert results == dict.fromkeys(matching_texts, phrase) | dict.fromkeys(other_texts)


@pytest.mark.parametrize(
    ("rules", "text", "expected"),
    [
        ('"1/2" | 12', " 12", "12"),
        ('12 | "1/2"', " 1/2", "1/2"),
        ('12 | "1/2"', " one two", "1/2"),
        ("c | c#", " C#", "c#"),
        ("c# | c", " C.", "c"),
        ("net | .net", " dot net", ".net"),
        ("19:00 | 7:00", " seven", "7:00"),
        ("19:00 | 7:00", " 7 p.m.", "19:00"),
        ("(a | - | b)+", " A - b", "a b"),
    ],
)
def test_similar_words_are_distinguished(whisper, rules, text, expected):
    assert decode_text(whisper, rules, text) == expected


def test_users_add_spellings(whisper):
    assert decode_text(whisper, "call siobhan", " Call Shivawn") is None
    spellings = {"siobhan": ["shivawn"], "#": ["hash"]}
    assert decode_text(whisper, 'siobhan "#"', " Shivawn hash", spellings=spellings) == "siobhan #"
    assert decode_text(whisper, 'siobhan "#"', " Shivawn", spellings=spellings) is None


def test_the_prompt_is_sentences_of_the_grammar_with_many_of_its_words():
    own = grammar(f"public <s> = take <d>+ [from <d> <d>] | stop; {DIGIT}")
    sentences = sample_sentences(own.automaton)
    assert all(map(own.allows, sentences))
    assert set(" ".join(sentences).split()) == own.automaton.words
    assert len(sample_sentences(Grammar.of_words(f"w{number}" for number in range(500)).automaton)) == 80
