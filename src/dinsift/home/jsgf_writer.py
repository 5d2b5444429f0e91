"""Generates JSGF text in which each distinct expansion is one rule."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from dinsift.grammar.grammar import quoted
from dinsift.home.acceptors import State

VOID = "<VOID>"
_MAX_INLINE_LENGTH = 40
_TIE_BREAKING_WEIGHT = 0.99


class JsgfWriter:
    """An expansion is a string of JSGF. The empty string stands for <NULL>."""

    def __init__(self) -> None:
        self._rule_names: dict[str, str] = {}

    def add_alternatives(self, alternatives: Iterable[str]) -> str:
        """Return an expansion for the union of `alternatives`."""
        unique = list(dict.fromkeys(item.strip() for item in alternatives if VOID not in item.split()))
        if not unique:
            return VOID
        if len(unique) == 1 and len(unique[0]) < _MAX_INLINE_LENGTH:
            return unique[0]
        return self._add_rule(" | ".join(item or "<NULL>" for item in unique))

    def add_preference(self, preferred: str, other: str) -> str:
        """Return the union of two expansions, in which a path through `other` loses any tie."""
        if other == VOID:
            return preferred
        return self._add_rule(f"/1/ {preferred or '<NULL>'} | /{_TIE_BREAKING_WEIGHT}/ {other}")

    def add_trie(self, entries: Iterable[tuple[Sequence[str], str]]) -> str:
        """Return an expansion for word sequences with shared prefixes. Each entry has tags for its last word."""
        alternatives = []
        continuations: dict[str, list[tuple[Sequence[str], str]]] = {}
        for words, tags in entries:
            if len(words) == 1:
                alternatives.append(f"{quoted(words[0])} {tags}")
            else:
                continuations.setdefault(words[0], []).append((words[1:], tags))
        alternatives += [f"{quoted(word)} {self.add_trie(rest)}" for word, rest in continuations.items()]
        return self.add_alternatives(alternatives)

    def add_acceptor(self, states: Sequence[State], start: int, expand_symbol: Callable[[int], str]) -> str:
        """Return an acceptor as right-linear rules, so that all paths to a state share its compiled suffix."""

        @cache
        def expand_state(index: int) -> str:
            is_final, arcs = states[index]
            # Symbols with the same target form one group, which precedes one reference to that target.
            groups: dict[int, list[str]] = {}
            for symbol, target in arcs:
                groups.setdefault(target, []).append(expand_symbol(symbol))
            alternatives = [
                f"{self.add_alternatives(group)} {expand_state(target)}" for target, group in groups.items()
            ]
            return self.add_alternatives([*alternatives, ""] if is_final else alternatives)

        return expand_state(start)

    def render(self, public_rules: Mapping[str, str]) -> str:
        lines = ["#JSGF V1.0;", "grammar sentences;"]
        lines += [f"public <{name}> = {expansion};" for name, expansion in public_rules.items()]
        lines += [f"{name} = {expansion};" for expansion, name in self._rule_names.items()]
        return "\n".join(lines)

    def _add_rule(self, expansion: str) -> str:
        return self._rule_names.setdefault(expansion, f"<_{len(self._rule_names)}>")


def format_tag(text: str) -> str:
    return "{" + re.sub(r"([}\\])", r"\\\1", text) + "}"
