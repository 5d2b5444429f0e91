"""The decoding graph is an automaton whose words are spelled out in HMM states, in flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import FILLER, SHORT_PAUSE, SILENCE, StateSet
from dinsift.grammar.automaton import Automaton
from dinsift.units import Floats, Ints

NO_WORD = -1
OTHER_SOUND = -2


class Graph(NamedTuple):
    """Graph states take no time. Arcs join them, and each node of an arc takes one frame or more."""

    first_arc: Ints
    """The arcs that leave graph state `j` are `first_arc[j]` up to `first_arc[j + 1]`."""
    final: Floats
    first_node: Ints
    """This indexes the nodes of each arc in the same way."""
    target: Ints
    weight: Floats
    label: Ints
    """Each arc has its word's number in the state set, `NO_WORD` for a pause, or `OTHER_SOUND` for filler."""
    state: Ints
    stay: Floats
    leave: Floats


class Graphs(NamedTuple):
    """A search needs the grammar's graph and the free loop's. Without a grammar, the two are one object."""

    grammar: Graph
    free: Graph
    settings: SearchSettings


class _Arc(NamedTuple):
    states: range
    target: int
    weight: float
    label: int


def build_graphs(automaton: Automaton | None, states: StateSet, settings: SearchSettings) -> Graphs:
    """Without an automaton, any sequence of the words is allowed."""
    free = build_graph(Automaton.loop(states.words), states, settings, allow_empty=True)
    own = free if automaton is None else build_graph(automaton, states, settings, allow_empty=True)
    return Graphs(own, free, settings)


def build_graph(
    automaton: Automaton, states: StateSet, settings: SearchSettings, *, allow_empty: bool
) -> Graph:
    """Any graph state can be held by silence, a short pause or filler. With `allow_empty`, they alone will do."""
    numbers = {word: states.number(word) for word in automaton.words}
    leaving = []
    for graph_state, word_arcs in enumerate(automaton.arcs):
        # The first pause interrupts nothing. A filler there pays instead, or it would be cheaper than a word.
        pause = -settings.pause_penalty if graph_state else 0.0
        arcs = [_Arc(SILENCE, graph_state, pause, NO_WORD), _Arc(SHORT_PAUSE, graph_state, pause, NO_WORD)]
        if settings.filler_penalty is not None:
            filler = -settings.filler_penalty - settings.pause_penalty - pause
            arcs.append(_Arc(FILLER, graph_state, filler, OTHER_SOUND))
        for word, target, weight in word_arcs:
            cost = settings.word_penalty - settings.scale * weight
            arcs.append(_Arc(states.of_word(numbers[word]), target, -cost, numbers[word]))
        leaving.append(arcs)
    final = settings.scale * np.array(automaton.finals)
    if allow_empty:
        final[0] = 0
    graph = _flatten(leaving, final, states)
    bonus = settings.quiet_bonus * (graph.state < SILENCE.stop)
    bonus = bonus - settings.filler_frame_penalty * (graph.state == FILLER.start)
    return graph._replace(stay=graph.stay + bonus, leave=graph.leave + bonus)


def _flatten(leaving: Sequence[Sequence[_Arc]], final: Floats, states: StateSet) -> Graph:
    arcs = [arc for graph_state in leaving for arc in graph_state]
    state = np.fromiter((state for arc in arcs for state in arc.states), np.int32)
    stay = states.stay[state].astype(np.float64)
    return Graph(
        first_arc=np.cumsum([0, *map(len, leaving)], dtype=np.int32),
        final=final,
        first_node=np.cumsum([0, *(len(arc.states) for arc in arcs)], dtype=np.int32),
        target=np.array([arc.target for arc in arcs], np.int32),
        weight=np.array([arc.weight for arc in arcs], np.float64),
        label=np.array([arc.label for arc in arcs], np.int32),
        state=state,
        stay=np.log(stay),
        leave=np.log1p(-stay),
    )


def with_words_required(graph: Graph) -> Graph:
    """No word leads back to the first graph state, so a path that ends elsewhere has some."""
    return graph._replace(final=np.concatenate([[-np.inf], graph.final[1:]]))


def closed_graph_states(graph: Graph) -> NDArray[np.bool_]:
    """Tell for each graph state whether a sentence is whole there, and no word may follow."""
    words = np.add.reduceat(graph.label > NO_WORD, graph.first_arc[:-1])
    return np.asarray(np.isfinite(graph.final) & (words == 0))


def split_arcs(graph: Graph) -> Graph:
    """Return the same paths with an arc for each node, labelled by its HMM state, so that a search reports states."""
    graph_states, nodes = len(graph.final), len(graph.state)
    heads, tails = graph.first_node[:-1], graph.first_node[1:] - 1
    inner = np.ones(nodes, bool)
    inner[heads] = False
    source = graph_states - 1 + np.cumsum(inner)
    target = np.roll(source, -1)
    target[tails] = graph.target
    weight = np.zeros(nodes)
    weight[heads] = graph.weight
    order = np.concatenate([heads, np.flatnonzero(inner)])
    added = nodes - len(heads)
    return Graph(
        first_arc=np.concatenate([graph.first_arc, len(heads) + 1 + np.arange(added)], dtype=np.int32),
        final=np.concatenate([graph.final, np.full(added, -np.inf)]),
        first_node=np.arange(nodes + 1, dtype=np.int32),
        target=target[order].astype(np.int32),
        weight=weight[order],
        label=graph.state[order],
        state=graph.state[order],
        stay=graph.stay[order],
        leave=graph.leave[order],
    )
