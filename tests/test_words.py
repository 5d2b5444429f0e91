import pytest

from dinsift import Grammar, GrammarError
from dinsift.grammar.grammar import typed_grammar
from dinsift.words import split_words


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Işığı SARI İzmir I\u0307zmir", "tr", "ışığı sarı izmir izmir"),
        ("IŞIQ", "az-AZ", "ışıq"),
        ("LIGHT İzmir", "en", "light izmir"),
        ("Open .NET, C++ and C#.", "en", "open .net c++ and c#"),
        ("E.g., at 7a.m. or .5!", "en", "e.g. at 7a.m. or .5"),
        ("...and stop. Go to example.com.", "en", "and stop go to example.com"),
        ("Kitchen - Ceiling 💡 50%", "en", "kitchen - ceiling 💡 50%"),
    ],
)
def test_text_is_normalized_idempotently(text, language, expected):
    assert split_words(text, language) == split_words(expected, language) == tuple(expected.split())


def test_grammars_are_lowercased_in_their_language():
    with_header = Grammar.from_text("#JSGF V1.0 UTF-8 tr; grammar g; public <s> = SARI;")
    grammars = [
        with_header,
        Grammar.from_text(**with_header.store()),
        typed_grammar(None, "SARI", "tr"),
        typed_grammar(None, "SARI", "en").with_language("tr"),
        typed_grammar(Grammar.from_text("#JSGF V1.0; grammar g; public <s> = SARI;"), None, "az"),
    ]
    assert all(grammar.automaton.words == {"sarı"} and grammar.allows("SARI") for grammar in grammars)
    assert with_header.with_language("en").automaton.words == {"sari"}


@pytest.mark.parametrize(("words", "message"), [("yes, ?!", "has no letters"), ("timer 1..60", "<1..60>")])
def test_an_unspeakable_typed_phrase_is_refused(words, message):
    with pytest.raises(GrammarError, match=message):
        typed_grammar(None, words, "en")
