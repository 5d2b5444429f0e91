"""Epsilon removal, determinisation and suffix merging turn a network into a small automaton."""

import math

from dinsift.grammar.automaton import Arc, Automaton
from dinsift.grammar.network import END, Network

type _Subset = frozenset[tuple[int, float]]
"""The nodes that one word sequence leads to, each with its log weight relative to the best."""


def compact_network(network: Network, max_visits: int) -> Automaton | None:
    """Return the automaton of `network`, or None if epsilon removal needs more than `max_visits` node visits."""
    # Determinisation can be exponential, as for `<any>* one <any> <any> ...`. Epsilon removal alone is not.
    budget = min(max_visits, max_visits // 30 + 20 * len(network.epsilon_arcs))
    automaton = _remove_epsilons(network, budget, determinize=True) or _remove_epsilons(
        network, max_visits, determinize=False
    )
    return automaton and _merge_suffixes(automaton.remove_dead_ends())


def _remove_epsilons(network: Network, budget: int, *, determinize: bool) -> Automaton | None:
    """With `determinize`, this is the weighted subset construction: no state has two arcs with one word."""
    subsets: list[_Subset] = [frozenset({(network.start, 0.0)})]
    state_ids: dict[_Subset, int] = {}
    arcs = []
    finals = []
    for subset in subsets:
        closure = network.compute_closure(dict(subset))
        if (budget := budget - len(closure)) < 0:
            return None
        groups: dict[tuple[str, int | None], dict[int, float]] = {}
        for node, weight in closure.items():
            if arc := network.word_arcs.get(node):
                group = groups.setdefault((arc.word, None if determinize else arc.target), {})
                group[arc.target] = max(weight, group.get(arc.target, -math.inf))
        outgoing_arcs = []
        for (word, _), group in groups.items():
            best_weight = max(group.values())
            target = frozenset((node, round(weight - best_weight, 6)) for node, weight in group.items())
            if state_ids.setdefault(target, len(subsets)) == len(subsets):
                subsets.append(target)
            outgoing_arcs.append(Arc(word, state_ids[target], best_weight))
        arcs.append(tuple(outgoing_arcs))
        finals.append(closure.get(END, -math.inf))
    return Automaton(arcs, finals)


def _merge_suffixes(automaton: Automaton) -> Automaton:
    """Merge states that have the same arcs. In post-order, one pass merges whole suffixes."""
    representatives = list(range(len(automaton.arcs)))
    states_by_signature: dict[tuple[float, frozenset[Arc]], int] = {}

    def get_merged_arcs(state: int) -> frozenset[Arc]:
        return frozenset(
            Arc(arc.word, representatives[arc.target], round(arc.weight, 6)) for arc in automaton.arcs[state]
        )

    order = _sort_postorder(automaton)
    for state in order[:-1]:  # the start state is never merged
        signature = automaton.finals[state], get_merged_arcs(state)
        representatives[state] = states_by_signature.setdefault(signature, state)
    states = [state for state in reversed(order) if representatives[state] == state]
    state_ids = {state: index for index, state in enumerate(states)}
    arcs = [
        tuple(sorted(arc._replace(target=state_ids[arc.target]) for arc in get_merged_arcs(state)))
        for state in states
    ]
    return Automaton(arcs, [automaton.finals[state] for state in states])


def _sort_postorder(automaton: Automaton) -> list[int]:
    """Return the reachable states in depth-first post-order."""
    order = []
    visited = {0}
    stack = [(0, iter(automaton.arcs[0]))]
    while stack:
        arc = next(stack[-1][1], None)
        if arc is None:
            order.append(stack.pop()[0])
        elif arc.target not in visited:
            visited.add(arc.target)
            stack.append((arc.target, iter(automaton.arcs[arc.target])))
    return order
