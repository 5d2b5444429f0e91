"""Weighted regular expressions over tagged words, the compiler's intermediate representation.

Subexpressions are shared, so an expression is a DAG, and its nodes compare by identity.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Number(NamedTuple):
    value: int
    word_count: int


class Expression:
    variables: frozenset[Variable] = frozenset()
    """The recursive rules that it refers to, and that are not solved yet."""
    empty_weight = -math.inf
    """The log weight with which it matches no words. Rule references count as nonempty."""


class Terminal(Expression):
    def __init__(self, word: str, tags: tuple[str, ...], number: Number | None = None) -> None:
        """`number` is given for the first word of a number from a range."""
        self.word = word
        self.tags = tags
        self.number = number


class Concatenation(Expression):
    def __init__(self, items: Sequence[Expression]) -> None:
        self.items = items
        self.variables = _collect_variables(items)
        self.empty_weight = sum(item.empty_weight for item in items)


class Alternation(Expression):
    def __init__(self, alternatives: Sequence[tuple[Expression, float]]) -> None:
        self.alternatives = alternatives
        self.variables = _collect_variables(item for item, _ in alternatives)
        self.empty_weight = max(
            (item.empty_weight + weight for item, weight in alternatives), default=-math.inf
        )


class Repetition(Expression):
    """One or more occurrences of `item`."""

    def __init__(self, item: Expression) -> None:
        self.item = item
        self.variables = item.variables
        self.empty_weight = item.empty_weight


class Variable(Expression):
    """A reference to a recursive rule, under one set of tags."""

    definition: Expression

    def __init__(self) -> None:
        self.variables = frozenset({self})


class TailRecursion(Expression):
    """A solved `variable`, whose definition refers to variables only in tail position."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable


def _collect_variables(items: Iterable[Expression]) -> frozenset[Variable]:
    return Expression.variables.union(*(item.variables for item in items if item.variables))


EMPTY = Concatenation(())
"""Matches only the empty sentence."""
NOTHING = Alternation(())
"""Matches no sentence."""


def concatenate(*items: Expression) -> Expression:
    if NOTHING in items:
        return NOTHING
    nonempty_items = [item for item in items if item is not EMPTY]
    if len(nonempty_items) > 1:
        return Concatenation(nonempty_items)
    return nonempty_items[0] if nonempty_items else EMPTY


def alternate(alternatives: Iterable[tuple[Expression, float]]) -> Expression:
    """Return the union of expressions, each with its log weight."""
    weights: dict[Expression, float] = {}
    for item, weight in alternatives:
        if item is not NOTHING and weight > weights.get(item, -math.inf):
            weights[item] = weight
    if list(weights.values()) == [0]:
        return next(iter(weights))
    return Alternation(list(weights.items())) if weights else NOTHING


def repeat(item: Expression) -> Expression:
    """Return one or more occurrences of `item`."""
    return item if item in (EMPTY, NOTHING) or isinstance(item, Repetition) else Repetition(item)


def repeat_optionally(item: Expression) -> Expression:
    """Return zero or more occurrences of `item`."""
    return alternate([(repeat(item), 0.0), (EMPTY, 0.0)])
