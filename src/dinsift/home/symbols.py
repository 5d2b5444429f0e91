"""The alphabet of template acceptors. A symbol stands for a word, a slot list, or both joined without a space."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

from hassil import ListReference, RangeSlotList, Sentence, TextSlotList
from hassil.intents import SlotList, WildcardSlotList

from dinsift.errors import GrammarError
from dinsift.home.jsgf_writer import VOID, JsgfWriter
from dinsift.home.sentence_grammar import format_rewrite_tag
from dinsift.home.slot_phrases import (
    MAX_PHRASES,
    ContextFilter,
    Phrase,
    add_phrases,
    list_number_phrases,
    list_text_phrases,
)
from dinsift.home.templates import WordParts
from dinsift.models.whisper.verbalization import has_letters
from dinsift.words import split_words


@dataclass
class RegistrySlotList(SlotList):
    """A list whose values come from Home Assistant's registries, after the templates are compiled."""


@dataclass(frozen=True, eq=False)
class _Slot:
    slot_name: str
    slot_list: SlotList
    context_filter: ContextFilter
    phrases: Sequence[Phrase]


@dataclass(frozen=True)
class BlockScope:
    """What the list references in one block of sentences resolve to."""

    slot_lists: Mapping[str, SlotList]
    expansion_rules: Mapping[str, Sentence]
    context_filter: ContextFilter
    source: Literal["builtin", "file", "trigger"]
    ignore_whitespace: bool = False


class _Symbol(NamedTuple):
    parts: tuple[str | _Slot, ...]
    separator: str
    """The text between the previous symbol and this one in the written sentence."""


class SymbolTable:
    def __init__(self, language: str) -> None:
        self._language = language
        self._symbol_indices: dict[_Symbol, int] = {}
        self._symbols: list[_Symbol] = []
        self._slots: dict[tuple[object, ...], _Slot] = {}

    def encode_word(self, scope: BlockScope, word_parts: WordParts) -> list[int] | None:
        """Return the symbols for one word, or None if it cannot be recognised."""
        parts: list[str | _Slot] = []
        for part in filter(None, word_parts):
            if not isinstance(part, str):
                parts.append(self._resolve_reference(scope, part))
            elif parts and isinstance(parts[-1], str):
                parts[-1] += part
            else:
                parts.append(part)
        if any(isinstance(part, _Slot) and isinstance(part.slot_list, WildcardSlotList) for part in parts):
            return None
        has_space = not scope.ignore_whitespace and "" not in word_parts
        symbols = _split_word(scope, parts, " " if has_space else "")
        if scope.source == "builtin" and not all(map(_is_speakable, symbols)):
            return None
        return list(map(self._intern_symbol, symbols))

    def expand_symbol(
        self, writer: JsgfWriter, registry_lists: Mapping[str, TextSlotList], index: int
    ) -> str:
        """Return the JSGF expansion of a symbol."""
        parts, separator = self._symbols[index]
        if len(parts) == 1 and isinstance(parts[0], str):
            words = split_words(parts[0], self._language)
            tag = "" if separator == " " else format_rewrite_tag(len(words), separator + parts[0])
            return writer.add_trie([(words, tag)]) if words else ""
        factors = [_get_part_phrases(part, registry_lists) for part in parts]
        expansion = add_phrases(writer, _join_phrases(factors), self._language, separator)
        # Like Home Assistant, read "kitchen light" as the entity "Kitchen - Light" rather than as an area's lights.
        return writer.add_preference(VOID, expansion) if any(map(_is_location, parts)) else expansion

    def _intern_symbol(self, symbol: _Symbol) -> int:
        if symbol not in self._symbol_indices:
            self._symbol_indices[symbol] = len(self._symbols)
            self._symbols.append(symbol)
        return self._symbol_indices[symbol]

    def _resolve_reference(self, scope: BlockScope, reference: ListReference) -> _Slot:
        inline_range = reference.get_inline_range()
        if inline_range and not (inline_range[0] <= inline_range[1] and inline_range[2] > 0):
            raise GrammarError(f"the range {reference.list_name} must ascend, with a step above 0")
        slot_list = RangeSlotList(None, *inline_range) if inline_range else self._get_list(scope, reference)
        # Blocks share a slot unless their filters can select different values.
        has_context = reference.list_name == "name" or (
            isinstance(slot_list, TextSlotList) and any(value.context for value in slot_list.values)
        )
        filter_key = repr(scope.context_filter) if has_context else None
        key = inline_range or id(slot_list), reference.slot_name, filter_key, scope.source
        if key not in self._slots:
            phrases = self._list_phrases(scope, slot_list, reference.slot_name)
            self._slots[key] = _Slot(reference.slot_name, slot_list, scope.context_filter, phrases)
        return self._slots[key]

    def _get_list(self, scope: BlockScope, reference: ListReference) -> SlotList:
        name = reference.list_name
        if name in scope.slot_lists:
            return scope.slot_lists[name]
        if scope.source == "trigger":  # in a trigger or an answer, every named list is a wildcard
            return WildcardSlotList(name)
        remedy = "give --home-assistant, or " if name in ("name", "area", "floor") else ""
        raise GrammarError(f"there is no list {name}; {remedy}define it under lists")

    def _list_phrases(self, scope: BlockScope, slot_list: SlotList, slot_name: str) -> list[Phrase]:
        if isinstance(slot_list, RangeSlotList):
            return list(list_number_phrases(slot_list, slot_name, self._language))
        if not isinstance(slot_list, TextSlotList):
            return []
        phrases = list_text_phrases(slot_list, slot_name, scope.context_filter, scope.expansion_rules)
        # Built-in lists have "1/2" for typed input, beside "half". It would only duplicate that.
        return [phrase for phrase in phrases if scope.source != "builtin" or phrase.text != "1/2"]


def _split_word(scope: BlockScope, parts: Sequence[str | _Slot], separator: str) -> list[_Symbol]:
    """Split a word around its numbers. A built-in word is split around every list, except after an elision.

    Built-in templates in languages such as Turkish put hundreds of suffixes on a list, and joining each to each
    name would multiply the grammar's size.
    """
    symbols: list[_Symbol] = []
    for previous_part, part in zip([None, *parts], parts, strict=False):
        is_elided = isinstance(previous_part, str) and previous_part.endswith("'")
        is_joined = is_elided or scope.source != "builtin"
        if not symbols:
            symbols.append(_Symbol((part,), separator))
        elif is_joined and not (_is_number(previous_part) or _is_number(part)):
            symbols[-1] = symbols[-1]._replace(parts=(*symbols[-1].parts, part))
        elif isinstance(part, str) and part.startswith("-") and has_letters(part):  # "{minutes}-minute"
            symbols.append(_Symbol((part[1:],), "-"))
        else:
            symbols.append(_Symbol((part,), ""))
    return symbols


def _is_number(part: str | _Slot | None) -> bool:
    return isinstance(part, _Slot) and isinstance(part.slot_list, RangeSlotList)


def _is_location(part: str | _Slot) -> bool:
    return isinstance(part, _Slot) and part.slot_list in (RegistrySlotList("area"), RegistrySlotList("floor"))


def _join_phrases(factors: Sequence[Sequence[Phrase]]) -> Sequence[Phrase]:
    """Return each concatenation of one phrase from every factor."""
    if len(factors) == 1:
        return factors[0]
    if math.prod(map(len, factors)) > max(MAX_PHRASES, *map(len, factors)):
        raise GrammarError(f"lists that are joined in one word form more than {MAX_PHRASES:,} phrases")
    return [
        Phrase("".join(item.text for item in items), tuple(pair for item in items for pair in item.values))
        for items in product(*factors)
    ]


def _is_speakable(symbol: _Symbol) -> bool:
    return any(isinstance(part, _Slot) or has_letters(part) for part in symbol.parts)


def _get_part_phrases(part: str | _Slot, registry_lists: Mapping[str, TextSlotList]) -> Sequence[Phrase]:
    if isinstance(part, str):
        return [Phrase(part)]
    if isinstance(part.slot_list, RegistrySlotList):
        slot_list = registry_lists[str(part.slot_list.name)]
        return list(list_text_phrases(slot_list, part.slot_name, part.context_filter, {}))
    return part.phrases
