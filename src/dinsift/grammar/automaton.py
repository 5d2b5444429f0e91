"""The search walks a grammar as a weighted finite-state acceptor over words."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Arc(NamedTuple):
    word: str
    target: int
    weight: float = 0.0


@dataclass(frozen=True)
class Automaton:
    """Sentences start at state 0, which no arc leads back to. Weights are logs."""

    arcs: Sequence[tuple[Arc, ...]]
    """These are the arcs that leave each state."""
    finals: Sequence[float]
    """This is the weight of ending at each state, or minus infinity where a sentence cannot end."""

    @classmethod
    def loop(cls, words: Iterable[str]) -> Automaton:
        """Allow one or more of `words`, in any order."""
        arcs = tuple(Arc(word, 1) for word in words)
        return cls([arcs, arcs], [-math.inf, 0.0])

    @classmethod
    def slots(cls, choices: Sequence[Iterable[str]]) -> Automaton:
        """Allow one word of each of the `choices`, in turn."""
        arcs = [tuple(Arc(word, index + 1) for word in words) for index, words in enumerate(choices)]
        return cls([*arcs, ()], [-math.inf] * len(choices) + [0.0])

    @classmethod
    def sentence(cls, words: Sequence[str]) -> Automaton:
        return cls.slots([[word] for word in words])

    @property
    def words(self) -> set[str]:
        return {arc.word for arcs in self.arcs for arc in arcs}

    def weight(self, words: Iterable[str]) -> float:
        """Return the log weight of a sentence, or minus infinity if it is not allowed."""
        weights = {0: 0.0}
        for word in words:
            next_weights: dict[int, float] = {}
            for state, weight in weights.items():
                for arc in self.arcs[state]:
                    if arc.word == word:
                        next_weights[arc.target] = max(
                            weight + arc.weight, next_weights.get(arc.target, -math.inf)
                        )
            weights = next_weights
        return max((weight + self.finals[state] for state, weight in weights.items()), default=-math.inf)

    def remove_subsequence(self, words: Sequence[str]) -> Automaton:
        """Return an automaton for the sentences that contain `words` as a subsequence, with those words removed."""
        pairs = [(0, 0)]  # a state, and the number of `words` removed before it
        state_ids = {(0, 0): 0}
        arcs = []
        finals = []
        for pair in pairs:
            outgoing_arcs = []
            final = -math.inf
            closure = [(*pair, 0.0)]
            for state, removed_count, weight in closure:
                if removed_count == len(words):
                    final = max(final, weight + self.finals[state])
                for word, target, arc_weight in self.arcs[state]:
                    if removed_count < len(words) and word == words[removed_count]:
                        closure.append((target, removed_count + 1, weight + arc_weight))
                    if (state_id := state_ids.setdefault((target, removed_count), len(pairs))) == len(pairs):
                        pairs.append((target, removed_count))
                    outgoing_arcs.append(Arc(word, state_id, weight + arc_weight))
            arcs.append(tuple(outgoing_arcs))
            finals.append(final)
        return Automaton(arcs, finals).remove_dead_ends()._remove_unreachable_states()

    def remove_dead_ends(self) -> Automaton:
        """Return a copy without the arcs that reach no final state, as before a <VOID>."""
        sources: list[list[int]] = [[] for _ in self.arcs]
        for state, arcs in enumerate(self.arcs):
            for arc in arcs:
                sources[arc.target].append(state)
        stack = [state for state, final in enumerate(self.finals) if final > -math.inf]
        coaccessible = set(stack)
        while stack:
            new_states = set(sources[stack.pop()]) - coaccessible
            coaccessible |= new_states
            stack += new_states
        return Automaton(
            [tuple(arc for arc in arcs if arc.target in coaccessible) for arcs in self.arcs], self.finals
        )

    def _remove_unreachable_states(self) -> Automaton:
        states = sorted({0, *(arc.target for arcs in self.arcs for arc in arcs)})
        state_ids = {state: index for index, state in enumerate(states)}
        arcs = [
            tuple(arc._replace(target=state_ids[arc.target]) for arc in self.arcs[state]) for state in states
        ]
        return Automaton(arcs, [self.finals[state] for state in states])
