"""Minimal deterministic acyclic acceptors, built from the end by interning equal states."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dinsift.errors import GrammarError

_MAX_UNIONS = 300_000


class State(NamedTuple):
    is_final: bool
    arcs: tuple[tuple[int, int], ...]
    """Symbols and target states, ordered by symbol."""


class AcceptorPool:
    """An acceptor is the index of its start state. Acceptors with the same language have the same index."""

    EMPTY = 0
    FINAL = 1

    def __init__(self) -> None:
        self.states = [State(False, ()), State(True, ())]
        self._indices = {state: index for index, state in enumerate(self.states)}
        self._unions: dict[frozenset[int], int] = {}

    def prepend_symbols(self, symbols: Sequence[int], acceptor: int) -> int:
        if acceptor != self.EMPTY:
            for symbol in reversed(symbols):
                acceptor = self._intern_state(State(False, ((symbol, acceptor),)))
        return acceptor

    def unite_acceptors(self, acceptors: Iterable[int]) -> int:
        members = frozenset(acceptors) - {self.EMPTY}
        if len(members) < 2:
            return min(members, default=self.EMPTY)
        if members not in self._unions:
            if len(self._unions) > _MAX_UNIONS:
                raise GrammarError(f"the templates need more than {_MAX_UNIONS:,} states")
            targets: dict[int, list[int]] = {}
            for member in members:
                for symbol, target in self.states[member].arcs:
                    targets.setdefault(symbol, []).append(target)
            arcs = tuple((symbol, self.unite_acceptors(targets[symbol])) for symbol in sorted(targets))
            is_final = any(self.states[member].is_final for member in members)
            self._unions[members] = self._intern_state(State(is_final, arcs))
        return self._unions[members]

    def _intern_state(self, state: State) -> int:
        index = self._indices.setdefault(state, len(self.states))
        if index == len(self.states):
            self.states.append(state)
        return index
