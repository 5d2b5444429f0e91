import re

import pytest

import dinsift
from dinsift import GrammarError
from dinsift.home.grammar_builder import build_file_grammar

SENTENCES = """language: fr
intents:
  Switch:
    data:
      - sentences:
          - "mets l'{thing} sur {mode}"
          - "attends {1..30:minutes}( |-)minute[s]"
          - "dis {anything}"
        slots: {domain: light}
lists:
  thing:
    values: [ampoule, {in: "écran[ plat]", out: "tv}"}]
  mode:
    values: [on, off]
  anything:
    wildcard: true
skip_words: ["s'il te plaît"]
"""
PICK = "intents: {Pick: {data: [{sentences: ['pick {item}']}]}}\n"


@pytest.fixture
def compile_text(tmp_path):
    def compile_file(text, language="en"):
        (tmp_path / "sentences.yaml").write_text(text, "utf-8", newline="")
        return build_file_grammar(tmp_path, language)

    return compile_file


@pytest.mark.parametrize("text", [SENTENCES, "\ufeff" + SENTENCES.replace("\n", "\r\n")])
def test_directory_gives_intents_and_values(tmp_path, compile_text, text):
    (tmp_path / "other.yml").write_text("language: de\nintents: {Other: {data: [{sentences: [hallo]}]}}")
    grammar = compile_text(text, "fr-FR")
    meaning = grammar.meaning(["mets", "l'écran", "plat", "sur", "off", "s'il", "te", "plaît"])
    assert (meaning.intent, meaning.values) == ("Switch", {"thing": "tv}", "mode": "off", "domain": "light"})
    assert grammar.meaning(["attends", "vingt", "et", "un", "minutes"]).values["minutes"] == 21
    assert grammar.automaton.words.isdisjoint(["hallo", "dis"])


@pytest.mark.parametrize(
    ("definition", "words", "expected_value"),
    [
        ("values: [{in: late, out: 22:30}]", "late", "22:30"),
        ("values: [{in: code, out: 010}]", "code", "010"),
        ("values: [{in: day, out: 2027-01-08}]", "day", "2027-01-08"),
        ("values: [{in: half, out: 0.5}]", "half", 0.5),
        ("values: [{in: none, out: 0}]", "none", 0),
        ("values: [{in: yes, out: true}]", "yes", True),
        ("values: [{in: both, out: [a, b]}]", "both", '["a", "b"]'),
        ("values: [1, 2]", "2", 2),
        ("values: ['(big|small) cup']", "small cup", "small cup"),
        ("values: [{<<: {in: tea, out: a}, out: b}]", "tea", "b"),
    ],
)
def test_yaml_scalars_keep_their_typed_meaning(compile_text, definition, words, expected_value):
    grammar = compile_text(f"{PICK}lists:\n  item:\n    {definition}")
    value = grammar.meaning(["pick", *words.split()]).values["item"]
    assert (value, type(value)) == (expected_value, type(expected_value))


def test_list_value_overrides_a_fixed_slot(compile_text):
    grammar = compile_text("intents: {Wait: {data: [{sentences: ['wait [{1..9:n}] now'], slots: {n: 1}}]}}")
    assert [grammar.meaning(text.split()).values["n"] for text in ("wait now", "wait two now")] == [1, 2]


def test_empty_keys_are_ignored(compile_text):
    grammar = compile_text(
        "lists:\nintents:\n  Stop:\n    data:\n      - sentences: [stop]\n        slots:\n"
    )
    assert grammar.meaning(["stop"]) == ("Stop", {}, {})


def test_unknown_key_is_reported_with_its_line(compile_text, caplog):
    compile_text(SENTENCES.replace("slots:", "slot:"), "fr")
    assert "sentences.yaml:9: ignoring the unknown key slot" in caplog.text


def test_files_extend_lists_and_intents(tmp_path, compile_text):
    (tmp_path / "more.yaml").write_text(PICK.replace("pick", "take") + "lists: {item: {values: [tea]}}")
    grammar = compile_text(PICK + "lists: {item: {values: [coffee]}}")
    for sentence in ("pick tea", "pick coffee", "take tea", "take coffee"):
        assert grammar.meaning(sentence.split()).intent == "Pick"


def test_builtin_lists_and_rules_are_known_and_extensible(compile_text):
    grammar = compile_text(
        "intents: {Paint: {data: [{sentences: ['paint <the> wall {color}']}]}}\n"
        "lists: {color: {values: [teal, {in: red, out: '#f00'}]}}"
    )
    values = [
        grammar.meaning(["paint", "my", "wall", color]).values["color"] for color in ("blue", "teal", "red")
    ]
    assert values == ["blue", "teal", "#f00"]
    assert not grammar.allows("what time is it")


def test_builtin_wildcard_list_is_known(data):
    grammar = build_file_grammar(data.parent / "faults/builtin-list.yaml", "en")
    assert grammar.automaton.words == {"start", "the", "fan"}


@pytest.mark.parametrize("language", ["nb", "no"])
def test_norwegian_has_two_codes(compile_text, whisper, language):
    grammar = compile_text("language: nb\nintents: {Stop: {data: [{sentences: [stopp]}]}}", language)
    assert dinsift.load(whisper, grammar=grammar, language=language).words == ("stopp",)


@pytest.mark.parametrize(
    ("original", "replacement", "message"),
    [
        ("language: fr", "language: de", ": the sentences are in de, not fr; set --language"),
        ("{mode}", "{area}", ":6: there is no list area; give --home-assistant"),
        ("sur", "<undefined>", ":6: <undefined> is not defined under expansion_rules"),
        ("sur", "(sur", ":6: intents.Switch.data.sentences: invalid template"),
        ("sur", "sur)", ":6: intents.Switch.data.sentences: invalid template"),
        (
            'sur {mode}"\n',
            "<loop>\"\n        expansion_rules: {loop: 'a <loop>'}\n      - sentences:\n",
            ":6: an expa",
        ),
        ("1..30", "0..99999999", ":7: the range 0 to 99999999 has 100,000,000 numbers; the limit is 10,001"),
        ("1..30", "30..1", ":7: the range 30..1 must ascend"),
        ("values: [on, off]", "range: {from: 0, to: 99999999}", ":6: the range 0 to 99999999"),
        ("values: [on, off]", "range: {from: 0, to: 9999, fractions: tenths}", ":6: the range 0 to 9999 has"),
        ("values: [on, off]", "range: {from: 2, to: 1}", ":14: lists.mode.range: from must be at most to"),
        ("values: [on, off]", "range: {from: 2}", ":14: lists.mode.range.to: this key is missing"),
        ("[on, off]", "tea", ":14: lists.mode.values: expected a list"),
        ("[on, off]", f"['{'(a|b)' * 30}']", ":6: a value of the list mode has more than 10,001 phrases"),
        ("[on, off]", "!include other.yaml", ":14: sentence files cannot use the tag !include"),
        ("[on, off]", "&self [*self]", ": nested too deeply, or an alias refers to itself"),
        ("    values: [on, off]\n", "", ":13: lists.mode: expected a mapping"),
        ('["s\'il te plaît"]', "please", ":17: skip_words: expected a list"),
        ("lists:", "  Switch:\n    data: []\nlists:", ":10: the key Switch is also on line 3"),
        ('"dis {anything}"', "[dis] moi", ":8: invalid YAML"),
        (
            '"dis {anything}"',
            "[dis]",
            ":8: intents.Switch.data.sentences: expected text; put each sentence in",
        ),
        ("    data:", "    date:", ":3: intents.Switch.data: this key is missing"),
        (SENTENCES, "", ": there are no intents"),
        (SENTENCES, "- a list", ":1: the top level: expected a mapping"),
    ],
    ids=lambda value: value[:20],
)
def test_error_names_its_line(compile_text, original, replacement, message):
    location = r"sentences\.yaml" if message[1].isdigit() else ""
    with pytest.raises(GrammarError, match=location + re.escape(message)):
        compile_text(SENTENCES.replace(original, replacement), "fr")
