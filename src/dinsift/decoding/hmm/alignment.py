"""Forced alignment is the same search, on the graph of one transcript."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dinsift.decoding.hmm.graph import Graph, build_graph, split_arcs
from dinsift.decoding.hmm.lattice import Span
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import StateSet
from dinsift.decoding.hmm.viterbi import search
from dinsift.grammar.automaton import Automaton
from dinsift.units import Floats, Ints


def transcript_graph(words: Sequence[str], states: StateSet, settings: SearchSettings) -> Graph:
    known = replace(
        settings, pause_penalty=0, quiet_bonus=0
    )  # they keep out false words, and would bend the times
    return build_graph(Automaton.sentence(words), states, known, allow_empty=False)


def align_states(graph: Graph, scores: Floats, beam: float) -> tuple[Ints, float] | None:
    """Return the state at each frame of the best path and its score, or None if there are too few frames."""
    lattice = search(split_arcs(graph), scores, beam)
    if lattice is None:
        return None
    labels, starts, ends = np.array(lattice.best.spans, np.int32).reshape(-1, 3).T
    return np.repeat(labels, ends - starts), lattice.best.score


def word_shares(
    spans: Sequence[Span], scores: Floats, states: StateSet, settings: SearchSettings
) -> list[float]:
    """Return each aligned word's posterior, had the search been free to choose any words in its place."""
    graph = build_graph(Automaton.loop(states.words), states, settings, allow_empty=True)
    shares = []
    for span in spans:
        lattice = search(graph, scores[span.start : span.end], np.inf)
        assert lattice is not None  # silence always gets through
        shares += lattice.confidences([Span(span.label, 0, span.end - span.start)], settings.scale)
    return shares
