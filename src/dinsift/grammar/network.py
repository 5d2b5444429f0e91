"""Expressions are expanded into a nondeterministic network of words, with their weights and tags."""

import heapq
import math
from collections.abc import Mapping
from typing import NamedTuple

from dinsift.grammar.expressions import (
    Alternation,
    Concatenation,
    Expression,
    Number,
    Repetition,
    TailRecursion,
    Terminal,
    Variable,
)
from dinsift.grammar.limits import Limits, SizeCounter
from dinsift.grammar.trampoline import Call, run_call

END = 0
"""The final node."""


class WordArc(NamedTuple):
    word: str
    target: int
    tags: tuple[str, ...]
    number: Number | None


class Network(NamedTuple):
    """Each node has either one word arc or some epsilon arcs. Words that are written earlier have higher nodes."""

    word_arcs: dict[int, WordArc]
    epsilon_arcs: list[list[tuple[int, float]]]
    """The target and the log weight of each arc, by source node."""
    intents: dict[str, int]
    """The entry node of each public rule."""
    start: int

    def compute_closure(self, weights: Mapping[int, float]) -> dict[int, float]:
        """Return the best log weight of each node in the epsilon closure of the nodes in `weights`."""
        best = dict(weights)
        queue = sorted((-weight, node) for node, weight in best.items())
        while queue:
            cost, node = heapq.heappop(queue)
            if -cost == best[node]:
                for target, weight in self.epsilon_arcs[node]:
                    if weight - cost > best.get(target, -math.inf):
                        best[target] = weight - cost
                        heapq.heappush(queue, (cost - weight, target))
        return best


def build_network(intents: Mapping[str, Expression], limits: Limits, origin: str) -> Network:
    builder = _NetworkBuilder(SizeCounter(limits, origin))
    entries = [(name, run_call(builder.build(intents[name], END))) for name in reversed(list(intents))]
    start = builder.add_node([(entry, 0.0) for _, entry in entries])
    return Network(builder.word_arcs, builder.epsilon_arcs, dict(reversed(entries)), start)


class _NetworkBuilder:
    """Builds each expression from its end backwards, given the node that follows it.

    An expression that is reached again with the same successor reuses its nodes. That shares suffixes, and turns
    tail recursion into a loop.
    """

    def __init__(self, counter: SizeCounter) -> None:
        self._counter = counter
        self._entries: dict[tuple[Expression, int], int] = {}
        self.word_arcs: dict[int, WordArc] = {}
        self.epsilon_arcs: list[list[tuple[int, float]]] = [[]]

    def add_node(self, epsilon_arcs: list[tuple[int, float]]) -> int:
        self.epsilon_arcs.append(epsilon_arcs)
        return len(self.epsilon_arcs) - 1

    def build(self, expression: Expression, successor: int) -> Call[int]:
        """Return the node from which `expression` leads to `successor`."""
        self._counter.add_node()
        key = expression, successor
        if key in self._entries:
            return self._entries[key]
        match expression:
            case Terminal(word=word, tags=tags, number=number):
                self._counter.add_word(word)
                entry = self.add_node([])
                self.word_arcs[entry] = WordArc(word, successor, tags, number)
            case Concatenation(items=items):
                entry = successor
                for item in reversed(items):
                    entry = yield self.build(item, entry)
            case Alternation(alternatives=alternatives):
                arcs = []
                for item, weight in reversed(alternatives):
                    arcs.append(((yield self.build(item, successor)), weight))
                entry = self.add_node(arcs)
            case Repetition(item=item):
                loop = self.add_node([(successor, 0.0)])
                entry = yield self.build(item, loop)
                self.epsilon_arcs[loop].append((entry, 0.0))
            case TailRecursion(variable=variable):
                entry = yield self.build(variable, successor)
            case Variable(definition=definition):
                entry = self._entries[key] = self.add_node([])
                self.epsilon_arcs[entry].append(((yield self.build(definition, successor)), 0.0))
        self._entries[key] = entry
        return entry
