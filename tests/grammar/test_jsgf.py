import itertools
import math
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dinsift import Grammar, GrammarError
from tests.support import DIGIT, grammar, jsgf


def combinations(children):
    pairs = st.tuples(children, children)
    return st.one_of(
        pairs.map(lambda p: (f"{p[0][0]} {p[1][0]}", f"{p[0][1]}{p[1][1]}")),
        pairs.map(lambda p: (f"({p[0][0]} | {p[1][0]})", f"(?:{p[0][1]}|{p[1][1]})")),
        children.map(lambda c: (f"[{c[0]}]", f"(?:{c[1]})?")),
        children.map(lambda c: (f"({c[0]})*", f"(?:{c[1]})*")),
        children.map(lambda c: (f"({c[0]})+", f"(?:{c[1]})+")),
        children.map(lambda c: (f"({c[0]}) {{tag}}", c[1])),
    )


LEAVES = st.sampled_from([("a", "a"), ("b", "b"), ("c", "c"), ("<NULL>", ""), ("<VOID>", "(?!)")])


@given(st.recursive(LEAVES, combinations, max_leaves=7))
def test_a_rule_allows_what_the_same_regular_expression_does(pair):
    rules = grammar(f"public <s> = {pair[0]} | z;")
    for length in range(5):
        for words in itertools.product("abc", repeat=length):
            assert rules.allows(" ".join(words)) == bool(re.fullmatch(pair[1], "".join(words)))


@pytest.mark.parametrize(
    ("rules", "allowed", "forbidden"),
    [
        ("public <s> = a+ | b;", ["a a a", "b"], ["a b", "b a", "b b", ""]),
        ("public <s> = a b+;", ["a b b"], ["a b a b"]),
        ("public <s> = a | b <t>; <t> = c <s>;", ["b c b c a"], ["b c", "b a"]),
        ("public <s> = <t> x | y <t>; <t> = a | b <t>;", ["b a x", "y b b a"], ["y a x", "b a"]),
        ("public <s> = a; public <t> = b; <u> = c;", ["a", "b"], ["c", "a b"]),
        ("public <s> = /1/ a | /0/ b;", ["a"], ["b"]),
        (
            'public <s> = "New York" /* c */ STRASSE; // d',
            ["new york strasse"],
            ["new", "new york strasse c"],
        ),
        ("public <число> = один | 二 | ثلاثة;", ["ОДИН", "二", "ثلاثة"], ["один 二"]),
    ],
)
def test_sentences(rules, allowed, forbidden):
    assert [sentence for sentence in allowed + forbidden if grammar(rules).allows(sentence)] == allowed


def test_any_mangled_grammar_compiles_or_is_refused_with_a_reason():
    text = jsgf(
        'public <s> = /2/ take <n>+ {count} [from ("bin one" | <NULL>)] | /1/ stop*; // c\n<n> = one | two <n>;'
    )

    @given(
        st.lists(
            st.tuples(
                st.integers(0, len(text)),
                st.text('<>()[]{}|/*+;=."\\ \n#a0\0é', max_size=3),
                st.integers(0, 3),
            ),
            max_size=3,
        )
    )
    def check(edits):
        mangled = text
        for at, added, dropped in edits:
            mangled = mangled[:at] + added + mangled[at + dropped :]
        try:
            words = Grammar.from_text(mangled).automaton.words
        except GrammarError as refusal:
            words = str(refusal).startswith("grammar")
        assert words

    check()


def test_weights_are_ratios():
    automaton = grammar("public <s> = (/10/ a | /2.5/ b) (/1/ c | /0.5f/ a);").automaton
    assert automaton.weight(["b", "a"]) - automaton.weight(["a", "c"]) == pytest.approx(
        math.log(1 / 8), abs=1e-5
    )


@pytest.mark.parametrize(
    ("sentence", "slots"),
    [
        ("take two from one nine", {"count": "two", "bin": "one nine"}),
        ("take two", {"count": "two"}),
        ("stop", {"halt": "stop"}),
    ],
)
def test_tags_become_slots(sentence, slots):
    rules = grammar(f"public <s> = take <d> {{count}} [from (<d>+) {{ bin }}] | stop {{halt}}; {DIGIT}")
    assert rules.meaning(sentence.split()).slots == slots


def test_a_16_digit_code_needs_one_arc_for_each_digit_and_place():
    automaton = grammar(f"public <s> = {'<d> ' * 16}; {DIGIT}").automaton
    assert (len(automaton.arcs), sum(map(len, automaton.arcs))) == (17, 160)


def test_1000_phrases_share_their_beginnings_and_ends():
    words = [f"w{number}" for number in range(10)]
    phrases = [" ".join(phrase) for phrase in itertools.product(words, repeat=3)]
    assert sum(map(len, grammar(f"public <s> = {' | '.join(phrases)};").automaton.arcs)) == 30
    codes = [" ".join(code) for code in np.random.default_rng(0).choice(words, (1000, 6))]
    rules = grammar(f"public <s> = {' | '.join(codes)};")
    assert sum(map(len, rules.automaton.arcs)) < 2500
    assert all(map(rules.allows, codes))


def test_a_rule_whose_deterministic_form_is_huge_stays_small():
    rules = grammar(f"public <s> = <d>* one {'<d> ' * 20}; {DIGIT}")
    assert sum(map(len, rules.automaton.arcs)) < 300
    assert rules.allows("two one" + " six" * 20)
    assert not rules.allows("one two" + " six" * 20)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a\n<t> = b;", r":4: .*';' missing"),
        ("public <s> = (a | b;", r":3: .*'\)' missing"),
        ("public <s> = a | | b;", ":3: unexpected '|'"),
        ("public <s> = <t>;", ":3: <t> is not defined"),
        ("public <s> = a;\n<s> = b;", ":4: <s> is already defined on line 3"),
        ("public <s> = a <s> b | c;", "refers to itself before its end"),
        ("public <s> = /1/ a | b;", "every alternative or to none"),
        ("public <s> = /-1/ a | /1/ b;", "zero or a positive number"),
        ("<s> = a;", "no rule is public"),
        ("public <s> = a <VOID>;", "no sentence"),
        ("import <other.*>; public <s> = a;", ":3: grammar other not found"),
        ("import <../secret.x>; public <s> = a;", "must name a grammar and a rule"),
        ("public <s> = " + "[a " * 300 + "]" * 300 + ";", "nest more than"),
        ("public <r0> = a;" + "".join(f"public <r{n + 1}> = <r{n}> <r{n}>;" for n in range(30)), "too large"),
    ],
)
def test_a_mistake_is_explained(rules, message):
    with pytest.raises(GrammarError, match=message):
        grammar(rules)


def test_imports_come_from_beside_the_file_and_are_stored_with_it(tmp_path):
    (tmp_path / "main.gram").write_text(jsgf("import <shop.fruit.*>; public <s> = buy <any>;"))
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/fruit.gram").write_text(
        "#JSGF V1.0; grammar shop.fruit; public <any> = <own>; <own> = figs;"
    )
    assert Grammar.from_text(**Grammar.from_file(tmp_path / "main.gram").store()).allows("buy figs")
    (tmp_path / "main.gram").write_text(jsgf("import <shop.fruit.own>; public <s> = <own>;"))
    with pytest.raises(GrammarError, match=r"main\.gram:3: <shop\.fruit\.own> is private"):
        Grammar.from_file(tmp_path / "main.gram")


@pytest.mark.parametrize(
    ("name", "rule", "allowed", "forbidden"),
    [
        ("cards", None, ["ace of clubs", "two three", "ten king hearts"], ["ace", "clubs", "two three four"]),
        ("goforward", None, ["go forward ten meters", "go backward one"], ["go forward", "go ten meters"]),
        ("polite", None, ["", "could you please thanks", "oh mighty computer"], ["could", "mighty computer"]),
        (
            "right_recursion_53",
            None,
            ["what is your name", "one hundred meter equal to how many mile"],
            ["one what is your name", "what is your name meter equal to mile", "meter equal to mile"],
        ),
        ("test", "rightRecursion", ["stop", "start and stop and start"], ["stop and", "stop start"]),
        ("test", "nestedRightRecursion", ["something", "another"], ["", "something another"]),
        ("test", "kleene", ["don't crash", "please kindly please don't crash"], ["please"]),
        ("test", "nulltest", ["one and one two two three and three"], ["one one two two"]),
        ("test", "command", ["", "could you go go thanks", "stop stop please"], ["go stop", "thanks go"]),
    ],
)
def test_public_grammars(formats, name, rule, allowed, forbidden):
    rules = Grammar.from_file(formats / "jsgf" / f"{name}.gram", rule=rule)
    assert [sentence for sentence in allowed + forbidden if rules.allows(sentence)] == allowed


def test_every_kind_of_grammar_survives_pickling(tmp_path):
    (tmp_path / "main.gram").write_text(jsgf("import <fruit.*>; public <s> = buy <1..3> {count} <any>;"))
    (tmp_path / "fruit.gram").write_text("#JSGF V1.0; grammar fruit; public <any> = figs;")
    from_file = Grammar.from_file(tmp_path / "main.gram")
    deeply_nested = grammar("public <s> = a; <unused> = " + "[a " * 90 + "]" * 90 + ";")
    for original in (from_file, from_file.in_language("de"), deeply_nested, Grammar.of_words(["a"])):
        restored = pickle.loads(pickle.dumps(original))
        assert (restored.automaton, restored.files) == (original.automaton, original.files)
    assert pickle.loads(pickle.dumps(from_file)).meaning(["buy", "two", "figs"]).values == {"count": 2}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("public <s> = a {x;\npublic <t> = b {y};", "'{' is not closed"),
        ("public <s> = a {x\n | b {y};", "'{' is not closed"),
        ("public <s> = a {x;\npublic <t> = b;", "'{' is not closed"),
        ('public <s> = "a;\npublic <t> = "b";', "'\"' is not closed"),
        ("public <s> = a; /* x\npublic <t> = b;", r"'/\*' is not closed"),
        ("public <s> = a; /* x\npublic <t> = b; /* y */", r"'/\*' is not closed"),
        ("public <s> = a /* x\n | b /* y */;", r"'/\*' is not closed"),
        ("public <s> = (a\n | b;\npublic <t> = c;", r"'\(' is not closed"),
        ("public <s> = (a [b\n | c);", r"'\[' is not closed"),
        ("public <s> = timer 1..60 minutes;", "needs angle brackets: <1..60>"),
        ("public <s> = timer [1 .. 60];", "needs angle brackets: <1..60>"),
        ("public <s> = timer {0..100,5};", "needs angle brackets: <0..100,5>"),
        ("public <s> = heat -5...5;", "needs angle brackets: <-5..5>"),
    ],
)
def test_a_lexical_error_is_reported_on_its_line(rules, message):
    with pytest.raises(GrammarError, match=f":3: .*{message}"):
        grammar(rules)


@pytest.mark.parametrize(
    "rules",
    [
        "public <s> = a {out.x = 1;\n out.y = 2;};",
        r"public <s> = a { {nested \\ tag\} };",
        'public <s> = a | "{ (" /* " ( { 1..5 */; // [ 1..5',
        "/* banner\n/* banner\n*/ public <s> = a;",
    ],
)
def test_delimiters_may_occur_inside_tags_quotes_and_comments(rules):
    assert grammar(rules).allows("a")


@pytest.mark.parametrize(
    ("stated_encoding", "actual_encoding", "word"),
    [
        ("ISO8859-1", "latin-1", "tür"),
        ("ISO8859_1", "cp1252", "cœur"),
        ("ISO8859-1", "utf-8", "tür"),
        ("windows-1251", "cp1251", "свет"),
        ("Shift_JIS", "shift_jis", "電気"),
        ("JIS", "iso2022_jp", "電気"),
        ("UTF-16", "utf-16", "tür"),
        ("en", "utf-8-sig", "tür"),
    ],
)
def test_a_file_and_its_imports_are_decoded(tmp_path, stated_encoding, actual_encoding, word):
    texts = {"main": f"import <part.*>; public <s> = {word} <p>;", "part": f"public <p> = {word};"}
    for name, text in texts.items():
        content = f"#JSGF V1.0 {stated_encoding};\r\ngrammar {name};\r\n{text}".encode(actual_encoding)
        (tmp_path / f"{name}.gram").write_bytes(content)
    assert Grammar.from_file(tmp_path / "main.gram").allows(f"{word} {word}")


@pytest.mark.parametrize(
    ("header", "message"),
    [("#JSGF V1.0;", ":3: this is not UTF-8 text"), ("#JSGF V1.0 nonsense;", ":1: .*nonsense is unknown")],
)
def test_an_undecodable_file_is_refused(tmp_path, header, message):
    (tmp_path / "main.gram").write_bytes(f"{header}\ngrammar g;\npublic <s> = tür;".encode("latin-1"))
    with pytest.raises(GrammarError, match=message):
        Grammar.from_file(tmp_path / "main.gram")
