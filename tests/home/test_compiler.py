"""hassil, which Home Assistant matches transcripts with, is the reference."""

import pickle

import hassil
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dinsift.home.compiler import SentenceCompiler
from dinsift.home.grammar_builder import HomeGrammarBuilder
from dinsift.home.sentence_files import SentenceFile, load_builtin_sentences
from dinsift.home.sentence_grammar import WRITTEN_TEXT_KEY
from dinsift.home.snapshot import EntityName, Snapshot
from dinsift.words import split_words

LIGHT_NAMES = [
    "Lamp",
    "Kitchen - Ceiling",
    "Washer / Dryer",
    "Lamp 1/2",
    'Ann\'s "Lamp" {2} 💡',
    "A.C.",
    "Mr. Bright",
]
SNAPSHOT = Snapshot(
    entities=[
        *(EntityName(name, "light") for name in [*LIGHT_NAMES, "💡", "", "Lamp # 2", "x" * 255]),
        EntityName("Front Door", "lock"),
        EntityName("Movie Night", "scene"),
        EntityName("Feed Cat", "script"),
        EntityName("Robot", "vacuum"),
        EntityName("Thermostat", "climate"),
        EntityName("Kitchen / Awning", "cover"),
    ],
    areas=["Kitchen"],
    floors=["Upstairs"],
)

TEMPLATES = st.recursive(
    st.sampled_from(["a", "b c", "d ", " e", "{thing}", "<the>"]),
    lambda inner: st.tuples(
        st.sampled_from(["{}{}", "{} {}", "({}|{})", "[{}]{}", "{}[{}]", " ({};{}) "]), inner, inner
    ).map(lambda parts: parts[0].format(*parts[1:])),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def builder():
    return HomeGrammarBuilder("en")


@pytest.fixture(scope="module")
def grammar(builder):
    return pickle.loads(pickle.dumps(builder.build_grammar(SNAPSHOT)))  # as workers receive it


def compile_template(template, lists, language="en"):
    """Return the grammar, and hassil's intents."""
    content = {
        "language": language,
        "intents": {"Intent": {"data": [{"sentences": [template]}]}},
        "lists": lists,
        "expansion_rules": {"the": "(the|my) "},
    }
    return SentenceCompiler([SentenceFile(content, "")], language).build_grammar(), hassil.Intents.from_dict(
        content
    )


def list_sentences(automaton, state=0):
    if automaton.finals[state] > -np.inf:
        yield ""
    for word, target, _ in automaton.arcs[state]:
        yield from (f"{word} {rest}".strip() for rest in list_sentences(automaton, target))


def get_transcript(grammar, words):
    assert grammar.automaton.weight(words) > -np.inf, words
    return grammar.meaning(words).values.get(WRITTEN_TEXT_KEY, " ".join(words))


def create_hassil_matcher(language):
    intents = hassil.Intents.from_dict(load_builtin_sentences(language).content)
    names = [(name, name, {"domain": domain}) for name, domain, _ in SNAPSHOT.entities]
    lists = {
        "name": hassil.TextSlotList.from_tuples(names, allow_template=False),
        "area": hassil.TextSlotList.from_strings(SNAPSHOT.areas),
        "floor": hassil.TextSlotList.from_strings(SNAPSHOT.floors),
    }
    return lambda text: hassil.recognize_best(
        text, intents, lists, intent_context={"area": "here"}, best_slot_name="name"
    )


@given(TEMPLATES)
def test_template_has_the_same_sentences_as_in_hassil(template):
    grammar, intents = compile_template(
        template, {"thing": {"values": ["big lamp", {"in": "fan[s]", "out": "fan"}]}}
    )
    expected = {" ".join(text.split()) for _, text in hassil.sample_intents(intents)}
    assert set(list_sentences(grammar.automaton)) == expected


@pytest.mark.parametrize("template", ["set {n}", "set {n}%", "set {n}-minute"])
@pytest.mark.parametrize(
    ("options", "language", "expected_values"),
    [
        ({}, "en", {20, 21}),
        ({"multiplier": -1}, "en", {-20, -21}),
        ({"multiplier": 0.5, "step": 5}, "en", {10}),
        ({"fractions": "halves"}, "en", {20, 20.5, 21, 21.5}),
        ({"fractions": "halves", "digits": False}, "de", {20, 20.5, 21, 21.5}),
        ({"fractions": "tenths", "to": 20}, "en", {20 + tenths / 10 for tenths in range(10)}),
        ({"words": False}, "en", {20, 21}),
        ({"digits": False, "from": 1500, "to": 1500}, "en", {1500}),
        ({"words_language": "fr"}, "en", {20, 21}),
        ({"from": -1, "to": 0}, "en", {-1, 0}),
        ({}, "nb", {20, 21}),
        ({}, "gl", {20, 21}),  # hassil has no number words in these two
    ],
)
def test_range_values_equal_those_of_hassil(template, options, language, expected_values):
    grammar, intents = compile_template(
        template, {"n": {"range": {"from": 20, "to": 21} | options}}, language
    )
    values = set()
    for words in map(str.split, list_sentences(grammar.automaton)):
        value = grammar.meaning(words).values["n"]
        assert hassil.recognize(get_transcript(grammar, words), intents).entities["n"].value == value
        values.add(value)
    assert values == expected_values


@pytest.mark.parametrize(
    "language", ["ca", "cs", "de", "en", "es", "fr", "it", "ja", "nb", "ru", "th", "tr", "zh"]
)
def test_hassil_matches_samples_of_the_builtin_grammar(language):
    grammar = HomeGrammarBuilder(language).build_grammar(SNAPSHOT)
    automaton = grammar.automaton
    match_text = create_hassil_matcher(language)
    rng = np.random.default_rng(0)
    for _ in range(25):
        state = 0
        words = []
        while (arcs := automaton.arcs[state]) and (automaton.finals[state] == -np.inf or rng.random() < 0.3):
            word, state, _ = arcs[rng.integers(len(arcs))]
            words.append(word)
        assert match_text(get_transcript(grammar, words)), words


@pytest.mark.parametrize(
    ("sentence", "expected_intent", "expected_name"),
    [
        *((f"turn on {name}", "HassTurnOn", name) for name in LIGHT_NAMES),
        ("please turn the lamp on", "HassTurnOn", "Lamp"),
        ("turn off the lamp in the kitchen", "HassTurnOff", "Lamp"),
        ("activate movie night", "HassTurnOn", "Movie Night"),
        ("run feed cat", "HassTurnOn", "Feed Cat"),
        ("start robot", "HassVacuumStart", "Robot"),
        ("set the thermostat to twenty point five degrees", "HassClimateSetTemperature", "Thermostat"),
    ],
)
def test_command_reaches_its_entity(grammar, sentence, expected_intent, expected_name):
    words = split_words(sentence)
    meaning = grammar.meaning(words)
    result = create_hassil_matcher("en")(get_transcript(grammar, words))
    assert (meaning.intent, meaning.values["name"]) == (expected_intent, expected_name)
    assert (result.intent.name, result.entities["name"].value) == (expected_intent, expected_name)


@pytest.mark.parametrize("sentence", ["lock the lamp", "set the front door brightness to ten", "turn on 💡"])
def test_name_fits_only_its_domain_and_needs_a_letter(grammar, sentence):
    assert not grammar.allows(sentence)


def test_entity_wins_over_an_area_that_sounds_the_same(grammar):
    entity_weight = grammar.automaton.weight(["open", "kitchen", "/", "awning"])
    assert entity_weight > grammar.automaton.weight(["open", "kitchen", "awning"]) > -np.inf


@pytest.mark.parametrize(
    ("sentence", "expected_intent", "expected_transcript"),
    [
        ("party time please", "Trigger", "party time"),
        ("can you party time", "Trigger", "party time"),
        ("music please", "Trigger", "music please"),
        ("good night - house 🌙", "Trigger", "good night - house 🌙"),
        ("count to three", "Trigger", "count to three"),
        ("play", "Trigger", "play"),
        ("yes please", "Answer", "yes"),
    ],
)
def test_trigger_gives_its_own_text(builder, sentence, expected_intent, expected_transcript):
    triggers = [
        "party time",
        "music",
        "music please",
        "good night - house 🌙",
        "count to {1..3:n}",
        "play [{song}]",
    ]
    grammar = builder.build_grammar(Snapshot(triggers=triggers, answers=["(yes|no)"]))
    assert grammar.meaning(sentence.split()).intent == expected_intent
    assert get_transcript(grammar, sentence.split()) == expected_transcript


@pytest.mark.parametrize(
    "template",
    [
        "🎉",
        "-",
        "(a;b;c;d;e;f)",
        "start <rule>",
        "play {song}",
        "{0..99999999:n}",
        "(open",
        "{{ x }}",
        "[]",
        "x" * 999,
    ],
    ids=lambda template: template[:20],
)
def test_invalid_trigger_alone_is_skipped_with_one_warning(builder, caplog, template):
    for _ in range(2):
        grammar = builder.build_grammar(Snapshot(triggers=[template, "party time"]))
    assert grammar.allows("party time")
    assert caplog.text.count(f"Skipping the trigger {template!r}") == 1
