"""This is Viterbi beam search, by token passing.

The caller pushes blocks of scores and may ask for the best path between any two, so files, pipes and
microphones are all searched alike, and how the frames were divided into blocks changes nothing.
"""

from typing import NamedTuple

import numpy as np

from dinsift.decoding.hmm.graph import Graph
from dinsift.decoding.hmm.lattice import Backpointers, Lattice, Path, Span
from dinsift.jit import kernel
from dinsift.units import Floats, Ints


class _ActiveTokens(NamedTuple):
    """This is all that the search carries from one frame to the next."""

    score: Floats
    """Each node has the score of the best path that is in it now."""
    pointer: Ints
    """Each node has the backpointer by which that path entered the arc."""
    live: Ints
    """These are the arcs that hold a path."""
    is_live: Ints
    reached: Ints
    """These are the graph states that a path has just arrived at."""
    arrival: Ints
    """Each graph state has the best backpointer that has just arrived there, or -1."""
    counts: Ints


_FRAMES, _POINTERS, _LIVE, _REACHED = range(4)


class ViterbiSearch:
    def __init__(self, graph: Graph, beam: float = np.inf) -> None:
        self._graph, self._beam = graph, float(beam)
        nodes, arcs, graph_states = len(graph.state), len(graph.target), len(graph.final)
        self._pointers = Backpointers.empty(4096 + arcs)
        self._tokens = _ActiveTokens(
            score=np.full(nodes, -np.inf),
            pointer=np.zeros(nodes, np.int32),
            live=np.zeros(arcs, np.int32),
            is_live=np.zeros(arcs, np.int8),
            reached=np.zeros(graph_states, np.int32),
            arrival=np.full(graph_states, -1, np.int32),
            counts=np.array([0, 1, 0, 1]),
        )
        self._tokens.arrival[0] = 0
        self._state_count = int(graph.state.max()) + 1

    @property
    def frames(self) -> int:
        return int(self._tokens.counts[_FRAMES])

    def accept(self, scores: Floats) -> None:
        """Search through another `(frames, states)` block of log scores."""
        if scores.shape[1] < self._state_count:
            raise ValueError(f"the graph needs scores for {self._state_count} states, not {scores.shape[1]}")
        block = np.ascontiguousarray(scores, np.float32)
        while len(block := block[_advance(self._graph, self._tokens, self._pointers, block, self._beam) :]):
            self._pointers = self._pointers.doubled()

    def best_so_far(self) -> Path:
        """Return the best path, wherever in the graph it is. Its last span may be unfinished."""
        if self.frames == 0:
            return Path((), 0.0)
        node = int(self._tokens.score.argmax())
        arc = int(np.searchsorted(self._graph.first_node, node, side="right")) - 1
        pointer = int(self._tokens.pointer[node])
        last = Span(int(self._graph.label[arc]), int(self._pointers.end[pointer]), self.frames)
        return Path(
            (*self._pointers.spans(pointer, self._graph.label), last), float(self._tokens.score[node])
        )

    def graph_state_so_far(self) -> int:
        """Return the graph state that the best path is heading for, or pausing at."""
        node = self._tokens.score.argmax()
        return int(self._graph.target[np.searchsorted(self._graph.first_node, node, side="right") - 1])

    def lattice(self) -> Lattice | None:
        """Return the paths that end now where the graph allows, or None if none is inside the beam."""
        graph_states = self._tokens.reached[: self._tokens.counts[_REACHED]]
        graph_states = graph_states[np.isfinite(self._graph.final[graph_states])]
        if len(graph_states) == 0:
            return None
        pointers = self._pointers.first(int(self._tokens.counts[_POINTERS]))
        return Lattice(
            pointers, self._graph.label, self._tokens.arrival[graph_states], self._graph.final[graph_states]
        )


def search(graph: Graph, scores: Floats, beam: float) -> Lattice | None:
    """Search all of `scores`, widening the beam until a path gets through. Return None if none is that short."""
    for width in (beam, 10 * beam, np.inf):
        viterbi = ViterbiSearch(graph, width)
        viterbi.accept(scores)
        if lattice := viterbi.lattice():
            return lattice
    return None


@kernel
def _advance(graph: Graph, tokens: _ActiveTokens, pointers: Backpointers, scores: Floats, beam: float) -> int:
    """Take as many frames as `pointers` has room for, and say how many that was."""
    first_arc, _, first_node, target, weight, _, state, stay, leave = graph
    score, pointer, live, is_live, reached, arrival, counts = tokens
    pointer_arc, pointer_previous, pointer_winner, pointer_end, pointer_score = pointers
    frame, pointer_count, live_count, reached_count = counts[0], counts[1], counts[2], counts[3]
    entering = np.full(len(target), -1, np.int32)
    arc_best = np.empty(len(target))
    taken = 0
    while taken < len(scores) and pointer_count + len(target) <= len(pointer_arc):
        frame_scores = scores[taken]
        taken += 1
        frame += 1

        # Paths at graph states enter the arcs that leave them.
        for graph_state in reached[:reached_count]:
            for arc in range(first_arc[graph_state], first_arc[graph_state + 1]):
                entering[arc] = arrival[graph_state]
                if not is_live[arc]:
                    is_live[arc] = 1
                    live[live_count] = arc
                    live_count += 1
            arrival[graph_state] = -1

        # Each node keeps the better of staying and of coming from the node before.
        best = -np.inf
        for arc in live[:live_count]:
            came, came_pointer, top = -np.inf, entering[arc], -np.inf
            if came_pointer >= 0:
                came = pointer_score[came_pointer] + weight[arc]
                entering[arc] = -1
            for node in range(np.uint32(first_node[arc]), np.uint32(first_node[arc + 1])):
                held, held_pointer = score[node], pointer[node]
                stayed = held + stay[node]
                pointer[node] = came_pointer if came > stayed else held_pointer
                score[node] = now = max(came, stayed) + frame_scores[np.uint32(state[node])]
                top = max(top, now)
                came, came_pointer = held + leave[node], held_pointer
            arc_best[arc] = top
            best = max(best, top)

        # Arcs outside the beam die. Paths that leave the others become backpointers.
        first_pointer, survivors, reached_count = pointer_count, 0, 0
        for arc in live[:live_count]:
            last = first_node[arc + 1] - 1
            if arc_best[arc] < best - beam:
                score[first_node[arc] : last + 1] = -np.inf
                is_live[arc] = 0
                continue
            live[survivors] = arc
            survivors += 1
            if score[last] >= best - beam and score[last] > -np.inf:
                pointer_arc[pointer_count], pointer_previous[pointer_count] = arc, pointer[last]
                pointer_end[pointer_count], pointer_score[pointer_count] = frame, score[last] + leave[last]
                graph_state = target[arc]
                if arrival[graph_state] < 0:
                    reached[reached_count] = graph_state
                    reached_count += 1
                if (
                    arrival[graph_state] < 0
                    or pointer_score[pointer_count] > pointer_score[arrival[graph_state]]
                ):
                    arrival[graph_state] = pointer_count
                pointer_count += 1
        live_count = survivors
        for new in range(first_pointer, pointer_count):
            pointer_winner[new] = arrival[target[pointer_arc[new]]]

    counts[0], counts[1], counts[2], counts[3] = frame, pointer_count, live_count, reached_count
    return taken
