"""A sentence's intent and slots are read from its best path through the network."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dinsift.grammar.network import END, Network, WordArc
from dinsift.result import Value
from dinsift.words import word_key


class Meaning(NamedTuple):
    intent: str | None
    slots: dict[str, str]
    values: dict[str, Value]


class _Path(NamedTuple):
    weight: float
    intent: str | None
    arcs: tuple[WordArc, ...] = ()


_NO_PATH = _Path(-math.inf, None)


def parse_meaning(network: Network, words: Sequence[str]) -> Meaning:
    """Return the meaning of `words`, which is empty if they are no sentence. The path written first wins a tie."""
    path = find_best_path(network, words)
    tagged_words: dict[str, list[tuple[str, WordArc]]] = {}
    constants: dict[str, dict[str, None]] = {}
    for word, arc in zip(words, path.arcs, strict=False):
        tags = [tag.partition("=") for tag in arc.tags]
        for name in dict.fromkeys(name.strip() for name, _, _ in tags):
            tagged_words.setdefault(name, []).append((word, arc))
        for name, separator, text in tags:
            if separator:
                constants.setdefault(name.strip(), {})[text.strip()] = None
    slots = {name: " ".join(word for word, _ in pairs) for name, pairs in tagged_words.items()}
    values: dict[str, Value] = {}
    for name, pairs in tagged_words.items():
        number = pairs[0][1].number
        values[name] = number.value if number and number.word_count == len(pairs) else slots[name]
    return Meaning(path.intent, slots, values | {name: " ".join(texts) for name, texts in constants.items()})


def find_best_path(network: Network, words: Sequence[str]) -> _Path:
    paths: dict[int, _Path] = {}
    for intent, entry in network.intents.items():
        paths.setdefault(entry, _Path(0.0, intent))
    for key in map(word_key, words):
        next_paths: dict[int, _Path] = {}
        for source, path in paths.items():
            # Descending node order is the written order.
            for node, epsilon_weight in sorted(network.compute_closure({source: 0.0}).items(), reverse=True):
                arc = network.word_arcs.get(node)
                weight = path.weight + epsilon_weight
                if arc and word_key(arc.word) == key and weight > next_paths.get(arc.target, _NO_PATH).weight:
                    next_paths[arc.target] = _Path(weight, path.intent, (*path.arcs, arc))
        paths = next_paths
    complete_paths = (
        path._replace(weight=path.weight + network.compute_closure({node: 0.0}).get(END, -math.inf))
        for node, path in paths.items()
    )
    return max([_NO_PATH, *complete_paths], key=lambda path: path.weight)
