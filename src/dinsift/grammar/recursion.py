"""Mutually recursive rules are solved as a system of equations over regular expressions.

Tail recursion needs no rewriting. Other systems are solved by Gaussian elimination, with an extension of Arden's rule:

    A = A infix A | A suffix | prefix A | base   gives   A = X (infix X)*,  where X = prefix* base suffix*

An occurrence of A that remains inside those four parts is embedded. It is replaced by the previous approximation of A,
starting from the empty language (Newton's method). If an iteration adds no sentence, the approximation is the least
fixed point, and so has exactly the rules' sentences and tags. Regularity is undecidable in general, so the number of
iterations is bounded.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dinsift.errors import GrammarError
from dinsift.grammar.expressions import (
    EMPTY,
    NOTHING,
    Alternation,
    Concatenation,
    Expression,
    Repetition,
    TailRecursion,
    Variable,
    alternate,
    concatenate,
    repeat,
    repeat_optionally,
)
from dinsift.grammar.limits import SizeCounter
from dinsift.grammar.network import END, Network, build_network
from dinsift.grammar.trampoline import Call, run_call

type _Solution = dict[Variable, Expression]

_MAX_ITERATIONS = 4


class SelfEmbeddingError(Exception):
    """No regular expression was found for `variable`."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable


def solve_recursion(variables: Sequence[Variable], counter: SizeCounter) -> _Solution:
    """Return an expression without variables for each variable of one strongly connected component."""
    if all(_is_tail_recursive(variable.definition) for variable in variables):
        return {
            variable: TailRecursion(variable) if variable.definition.variables else variable.definition
            for variable in variables
        }
    approximation: _Solution = dict.fromkeys(variables, NOTHING)
    solution, embedded_variable = _eliminate_variables(approximation, counter)
    if embedded_variable is None:
        return solution
    try:
        for _ in range(_MAX_ITERATIONS):
            if all(
                _is_subset(solution[variable], approximation[variable], counter) for variable in variables
            ):
                return approximation
            approximation = solution
            solution, _ = _eliminate_variables(approximation, counter)
    except GrammarError as cause:  # the approximations outgrew the size limits
        raise SelfEmbeddingError(embedded_variable) from cause
    raise SelfEmbeddingError(embedded_variable)


def _is_tail_recursive(definition: Expression) -> bool:
    stack = [definition]
    while stack:
        match stack.pop():
            case Concatenation(items=[*leading_items, last_item], variables=variables) if variables:
                if any(item.variables for item in leading_items):
                    return False
                stack.append(last_item)
            case Alternation(alternatives=alternatives, variables=variables) if variables:
                stack += [item for item, _ in alternatives]
            case Repetition(variables=variables) if variables:
                return False
    return True


def _eliminate_variables(approximation: _Solution, counter: SizeCounter) -> tuple[_Solution, Variable | None]:
    """Return the next approximation and an embedded variable. Without such a variable, the result is exact."""
    solution: _Solution = {variable: variable.definition for variable in approximation}
    embedded_variable = None
    for variable in solution:
        expression = _apply_ardens_rule(variable, solution[variable], counter)
        if variable in expression.variables:
            embedded_variable = variable
            expression = run_call(_Substitution(variable, approximation[variable], counter).apply(expression))
        solution[variable] = expression
        substitution = _Substitution(variable, expression, counter)
        for other_variable, other_expression in solution.items():
            solution[other_variable] = run_call(substitution.apply(other_expression))
    return solution, embedded_variable


def _apply_ardens_rule(variable: Variable, definition: Expression, counter: SizeCounter) -> Expression:
    if variable not in definition.variables:
        return definition
    after_variable, others = run_call(_Factoring(variable, counter, from_end=False).apply(definition))
    from_end = _Factoring(variable, counter, from_end=True)
    infix, suffix = run_call(from_end.apply(after_variable))
    prefix, base = run_call(from_end.apply(others))
    base = alternate([(base, 0.0), (EMPTY, definition.empty_weight)])
    operand = concatenate(repeat_optionally(prefix), base, repeat_optionally(suffix))
    if infix is EMPTY:
        return repeat(operand)
    return concatenate(operand, repeat_optionally(concatenate(infix, operand)))


class _Factors(NamedTuple):
    quotient: Expression
    """What follows the variable in the alternatives that start with it."""
    remainder: Expression
    """The other nonempty alternatives."""


class _Factoring:
    """Factors a variable out of the start of expressions or, with `from_end`, out of their end."""

    def __init__(self, variable: Variable, counter: SizeCounter, *, from_end: bool) -> None:
        self._counter = counter
        self._direction = -1 if from_end else 1
        self._variable = variable
        self._results: dict[Expression, _Factors] = {variable: _Factors(EMPTY, NOTHING)}

    def apply(self, expression: Expression) -> Call[_Factors]:
        self._counter.add_node()
        if expression in self._results:
            return self._results[expression]
        if self._variable not in expression.variables and expression.empty_weight == -math.inf:
            return _Factors(NOTHING, expression)
        terms: list[tuple[_Factors, Sequence[Expression], float]] = []
        match expression:
            case Alternation(alternatives=alternatives):
                for item, weight in alternatives:
                    terms.append(((yield self.apply(item)), (), weight))
            case Repetition(item=item):
                terms.append(((yield self.apply(item)), [repeat_optionally(item)], 0.0))
            case Concatenation(items=items):
                terms = yield from self._factor_items(items[:: self._direction])
        self._results[expression] = _Factors(
            alternate((self._join(factors.quotient, *rest), weight) for factors, rest, weight in terms),
            alternate((self._join(factors.remainder, *rest), weight) for factors, rest, weight in terms),
        )
        return self._results[expression]

    def _factor_items(
        self, items: Sequence[Expression]
    ) -> Call[list[tuple[_Factors, Sequence[Expression], float]]]:
        """Return a term for each item that can come first, with what follows it and the weight of the empty items."""
        suffixes: list[Expression] = [EMPTY]
        for item in reversed(items[1:]):
            self._counter.add_node()
            suffixes.append(self._join(item, suffixes[-1]))
        terms: list[tuple[_Factors, Sequence[Expression], float]] = []
        weight = 0.0
        for item in items:
            if weight == -math.inf:
                break
            terms.append(((yield self.apply(item)), [suffixes.pop()], weight))
            weight += item.empty_weight
        return terms

    def _join(self, *items: Expression) -> Expression:
        return concatenate(*items[:: self._direction])


class _Substitution:
    def __init__(self, variable: Variable, replacement: Expression, counter: SizeCounter) -> None:
        self._counter = counter
        self._variable = variable
        self._results: dict[Expression, Expression] = {variable: replacement}

    def apply(self, expression: Expression) -> Call[Expression]:
        self._counter.add_node()
        if self._variable not in expression.variables:
            return expression
        if expression not in self._results:
            match expression:
                case Concatenation(items=items):
                    new_items = []
                    for item in items:
                        new_items.append((yield self.apply(item)))
                    self._results[expression] = concatenate(*new_items)
                case Alternation(alternatives=alternatives):
                    new_alternatives = []
                    for item, weight in alternatives:
                        new_alternatives.append(((yield self.apply(item)), weight))
                    self._results[expression] = alternate(new_alternatives)
                case Repetition(item=item):
                    self._results[expression] = repeat((yield self.apply(item)))
        return self._results[expression]


def _is_subset(subset: Expression, superset: Expression, counter: SizeCounter) -> bool:
    """Return whether `superset` has every sentence of `subset` with the same tags, by the subset construction."""
    network = build_network({"subset": subset, "superset": superset}, counter.limits, counter.origin)
    queue = [(frozenset({network.intents["subset"]}), frozenset({network.intents["superset"]}))]
    visited = set(queue)
    for subset_nodes, superset_nodes in queue:
        subset_is_final, subset_targets = _get_transitions(network, subset_nodes, counter)
        superset_is_final, superset_targets = _get_transitions(network, superset_nodes, counter)
        if subset_is_final and not superset_is_final:
            return False
        for label, targets in subset_targets.items():
            pair = frozenset(targets), frozenset(superset_targets.get(label, ()))
            if pair not in visited:
                visited.add(pair)
                queue.append(pair)
    return True


def _get_transitions(
    network: Network, nodes: frozenset[int], counter: SizeCounter
) -> tuple[bool, dict[tuple[str, tuple[str, ...]], set[int]]]:
    """Return whether a sentence can end at `nodes`, and the nodes that each tagged word leads to."""
    closure = network.compute_closure(dict.fromkeys(nodes, 0.0))
    targets: dict[tuple[str, tuple[str, ...]], set[int]] = {}
    for node in closure:
        counter.add_node()
        if arc := network.word_arcs.get(node):
            targets.setdefault((arc.word, arc.tags), set()).add(arc.target)
    return END in closure, targets
