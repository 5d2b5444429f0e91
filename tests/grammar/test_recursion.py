import math
import random

import pytest

from dinsift import Grammar, GrammarError
from tests.support import grammar

MAX_LENGTH = 6


def format_rules(rules):
    """Format `{name: [(weight, [item, ...]), ...]}` as JSGF. An item is a word or a rule name, in capitals."""
    lines = []
    for name, alternatives in rules.items():
        texts = (
            f"/{weight}/ " + (" ".join(f"<{item}>" if item in rules else item for item in items) or "<NULL>")
            for weight, items in alternatives
        )
        lines.append(f"{'public' if name == 'A' else ''} <{name}> = {' | '.join(texts)};")
    return "\n".join(lines)


def derive_sentences(rules):
    """Return the best log weight of each short sentence of rule A, by iterating the rules to their fixed point."""
    sentences = {name: {} for name in rules}
    is_changed = True
    while is_changed:
        is_changed = False
        for name, alternatives in rules.items():
            for weight, items in alternatives:
                prefixes = {(): math.log(weight / max(weight for weight, _ in alternatives))}
                for item in items:
                    extended = {}
                    for prefix, prefix_weight in prefixes.items():
                        for words, item_weight in sentences.get(item, {(item,): 0}).items():
                            if len(sentence := prefix + words) <= MAX_LENGTH:
                                total = prefix_weight + item_weight
                                extended[sentence] = max(total, extended.get(sentence, -math.inf))
                    prefixes = extended
                for sentence, total in prefixes.items():
                    if total > sentences[name].get(sentence, -math.inf) + 1e-9:
                        sentences[name][sentence] = total
                        is_changed = True
    return sentences["A"]


def enumerate_sentences(automaton):
    """Return the best log weight of each short sentence of `automaton`."""
    sentences = {}
    paths = {((), 0): 0.0}
    for _ in range(MAX_LENGTH + 1):
        next_paths = {}
        for (words, state), weight in paths.items():
            if (total := weight + automaton.finals[state]) > sentences.get(words, -math.inf):
                sentences[words] = total
            for arc in automaton.arcs[state]:
                key = (*words, arc.word), arc.target
                next_paths[key] = max(weight + arc.weight, next_paths.get(key, -math.inf))
        paths = next_paths
    return sentences


def generate_rules(rng, names, shapes):
    """Return random rules with alternatives of the given `shapes`, in which R is a rule and w a word."""
    return {
        name: [
            (rng.randint(1, 3), [rng.choice(names if kind == "R" else "xy") for kind in shape])
            for shape in ("w", *rng.choices(shapes, k=rng.randint(1, 3)))
        ]
        for name in names
    }


@pytest.mark.parametrize(
    ("names", "shapes"),
    [
        ("ABC", ["Rw", "Rww", "R", ""]),
        ("ABC", ["wR", "wwR", "R", ""]),
        ("A", ["RR", "RwR", "Rw", "wR", "R", ""]),
    ],
)
def test_regular_recursion_has_the_derived_sentences_and_weights(names, shapes):
    rng = random.Random(0)
    for _ in range(40):
        rules = generate_rules(rng, names, shapes)
        actual = enumerate_sentences(grammar(format_rules(rules)).automaton)
        assert actual == pytest.approx(derive_sentences(rules), abs=1e-4), rules


def test_any_recursion_has_the_derived_sentences_or_is_refused():
    rng = random.Random(0)
    compiled_count = 0
    for _ in range(40):
        rules = generate_rules(rng, "AB", ["RR", "RRR", "RwR", "wRw", "Rw", "wR", "R", ""])
        try:
            automaton = grammar(format_rules(rules)).automaton
        except GrammarError as error:
            assert "self-embedding" in str(error)  # noqa: PT017
            continue
        assert enumerate_sentences(automaton).keys() == derive_sentences(rules).keys(), rules
        compiled_count += 1
    assert compiled_count > 0


@pytest.mark.parametrize(
    ("recursive_rules", "equivalent"),
    [
        ("<a> = <a> <a> | x;", "x+"),
        ("<a> = <a> <a> <a> | x | y;", "(x | y) ((x | y) (x | y))*"),
        ("<a> = <a>+ | x;", "x+"),
        ("<a> = x <a>*;", "x+"),
        ("<a> = [<a>] x [<a>];", "x+"),
        ("<a> = <a> [y] <a> | x;", "x ([y] x)*"),
        ("<a> = <a> (y <a>)* | x;", "x (y x)*"),
        ("<a> = [y] <a> [z] | x;", "y* x z*"),
        ("<a> = <a> <a> x | <NULL>;", "x*"),
        ("<a> = <empty> <a> y | x; <empty> = <NULL>;", "x y*"),
        ("<a> = y <a> z <VOID> | x;", "x"),
        ("<a> = <b> <b> | x; <b> = <a> | y;", "x | (x | y) (x | y)+"),
        ("<a> = <a> <b> | x; <b> = <b> <a> | y;", "x [y (x | y)*]"),
        ("<a> = <a> y <b> | <b>; <b> = <b> z x | x;", "x ((y | z) x)*"),
        ("<a> = <a> {left} y <a> {right} | x;", "x (y x)*"),
    ],
)
def test_recursion_equals_its_regular_expression(recursive_rules, equivalent):
    actual = enumerate_sentences(grammar(f"public {recursive_rules}").automaton)
    assert actual == enumerate_sentences(grammar(f"public <a> = {equivalent};").automaton)


@pytest.mark.parametrize(
    ("rules", "sentence", "slots"),
    [
        ("<a> = <a> and y {item} | x {first};", "x and y and y", {"first": "x", "item": "y y"}),
        ("<a> = <a> {head} y | x;", "x y y", {"head": "x y"}),
        ("<a> = <a> <a> | x {p} | y {q};", "x y x", {"p": "x x", "q": "y"}),
    ],
)
def test_tags_in_recursive_rules_become_slots(rules, sentence, slots):
    assert grammar(f"public {rules}").meaning(sentence.split()).slots == slots


@pytest.mark.parametrize(
    "rules",
    [
        "<a> = x <a> y | z;",
        "<a> = x <b> | z; <b> = <a> y;",
        "<a> = <a> <a> | x <a> y | <NULL>;",
        "<a> = x <a> <a> | y;",
    ],
)
def test_self_embedding_is_refused(rules):
    with pytest.raises(GrammarError, match=r":3: <[ab]> refers to itself .*self-embedding"):
        grammar(f"public {rules}")


def test_the_self_doubling_grammar_compiles(data):
    compiled = Grammar.from_file(data.parent / "faults/self-doubling.gram")
    assert compiled.allows("please now please turn on the lights")
    assert not compiled.allows("turn on the lights please")
