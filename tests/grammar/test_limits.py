import tracemalloc

import pytest

from dinsift import Grammar, GrammarError
from dinsift.grammar.grammar import typed_grammar
from dinsift.grammar.imports import Source
from dinsift.grammar.limits import Limits
from tests.support import grammar, jsgf

CLIENT_LIMITS = Limits(words=5000, visits=12_000)


def nest_groups(opening, closing):
    return lambda depth: f"public <s> = {opening * depth} a {closing * depth};"


def chain_rules(depth):
    rules = "".join(f"<r{index}> = a | b <r{index + 1}>;" for index in range(1, depth))
    return f"public <s> = <r1>; {rules} <r{depth}> = a;"


def reuse_deep_rule(depth):
    outer_reference = "(" * (depth - 101) + "<deep>" + ")" * (depth - 101)
    return f"public <s> = <deep> | {outer_reference}; <deep> = {'(' * 100} a {')' * 100};"


@pytest.mark.parametrize(
    "create_rules",
    [
        nest_groups("(", ")"),
        nest_groups("[b ", "]"),
        nest_groups("(b | c ", ")* {tag}"),
        chain_rules,
        reuse_deep_rule,
    ],
)
def test_nesting_is_limited_to_200_levels(create_rules):
    assert "a" in grammar(create_rules(200)).automaton.words
    with pytest.raises(GrammarError, match="nest more than 200 deep"):
        grammar(create_rules(201))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            f"public <s> = {'<w> ' * 8}; <w> = {'a' * 18_000};",
            ":3: .* 18,000 characters, and a word may have 200",
        ),
        (f"public <s> = {'<w> ' * 600}; <w> = {'a' * 200};", "100,000 characters"),
        (f"public <s> = {'<w> ' * 100}; <w> = {'a ' * 100};", "5,000 words"),
        (f"public <s> = {'<0..10000> ' * 1000};", "5,000 words"),
        ("public <s> = a" + "".join(f"{{{index}}}" for index in range(3000)) + ";", "more than 200 deep"),
        ("public <s> = a | " + " | ".join(f"<s> {{{index}}} b" for index in range(20)) + ";", "too large"),
    ],
    ids=["long word", "characters", "words", "ranges", "tags", "tag combinations"],
)
def test_a_huge_expansion_is_refused_in_little_memory(rules, message):
    grammar("public <s> = <1..2>;")  # imports the parser and the number rules
    tracemalloc.start()
    try:
        with pytest.raises(GrammarError, match=message):
            Grammar(Source(jsgf(rules), "grammar"), {}.get, limits=CLIENT_LIMITS)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20_000_000


def test_a_typed_word_has_at_most_200_characters():
    assert typed_grammar(None, "a" * 200, "en").allows("a" * 200)
    with pytest.raises(GrammarError, match="a word may have 200"):
        typed_grammar(None, "a" * 201, "en")
