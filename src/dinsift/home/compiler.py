"""Compiles sentence files to a grammar with one public rule for each intent.

Templates are first determinised with each slot list as one symbol. A list is then expanded once for each arc of that
acceptor, not once for each template, and a change of names repeats only this second step.
"""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from hassil import Intents, TextSlotList
from hassil.intents import IntentData, SlotList

from dinsift.errors import GrammarError
from dinsift.grammar.grammar import quoted
from dinsift.grammar.imports import Source
from dinsift.grammar.limits import Limits
from dinsift.home.acceptors import AcceptorPool
from dinsift.home.jsgf_writer import VOID, JsgfWriter
from dinsift.home.sentence_files import SentenceFile, get_home_assistant_language
from dinsift.home.sentence_grammar import BODY_TAG, SentenceGrammar, format_value_tag
from dinsift.home.slot_phrases import ContextFilter
from dinsift.home.symbols import BlockScope, RegistrySlotList, SymbolTable
from dinsift.home.templates import TemplateTranslator
from dinsift.models.whisper.spelling_graph import check_pronounceable
from dinsift.models.whisper.verbalization import has_letters
from dinsift.words import language_code

_REGISTRY_LIMITS = Limits(
    words=2_000_000, visits=20_000_000, source_characters=20_000_000, word_length=10_000
)
_TRIGGER_LIMITS = Limits(words=50_000)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CompiledTemplates:
    """The templates of one intent that have the same fixed slots."""

    intent: str
    tags: str
    acceptor: int
    is_generic: bool = False
    """If true, as for the built-in "turn on the lamp", an entity with that name takes precedence."""


class SentenceCompiler:
    def __init__(
        self, files: Sequence[SentenceFile], language: str, registry_lists: Iterable[str] = ()
    ) -> None:
        """The files share lists and rules. `registry_lists` names the lists that `build_grammar` receives."""
        self._language = language
        self._origin = ", ".join(file.origin for file in files if not file.is_builtin) or files[0].origin
        self._shared = _parse_intents(_merge_definitions(files), language)
        self._slot_lists: dict[str, SlotList] = self._shared.slot_lists
        self._slot_lists |= {name: RegistrySlotList(name) for name in registry_lists}
        self._symbols = SymbolTable(get_home_assistant_language(language))
        self._pool = AcceptorPool()
        # Of two intents that match a sentence the first wins, and Home Assistant prefers the user's.
        ordered_files = sorted(files, key=lambda file: file.is_builtin)
        self._templates = [templates for file in ordered_files for templates in self._compile_file(file)]

    def build_grammar(
        self,
        registry_lists: Mapping[str, TextSlotList] | None = None,
        triggers: Sequence[CompiledTemplates] = (),
    ) -> SentenceGrammar:
        if not (self._templates or triggers):
            raise GrammarError(f"{self._origin}: there are no intents, or all their sentences have wildcards")
        limits = _REGISTRY_LIMITS if registry_lists else Limits()
        return self._assemble_grammar(
            [*triggers, *self._templates], registry_lists or {}, limits, self._origin
        )

    def compile_trigger(self, intent: str, template: str) -> CompiledTemplates:
        """Compile a sentence trigger or an answer, which Home Assistant matches without lists, rules or skip words."""
        scope = BlockScope({}, {}, ContextFilter({}, {}, ()), "trigger")
        translator = TemplateTranslator(self._pool, {}, partial(self._symbols.encode_word, scope))
        acceptor = translator.translate_template(template)
        if acceptor == AcceptorPool.EMPTY:
            raise GrammarError("a wildcard can hold any words")
        trigger = CompiledTemplates(intent, BODY_TAG, acceptor)
        # Compiled alone, a trigger that is too large or only symbols fails without affecting the others.
        grammar = self._assemble_grammar([trigger], {}, _TRIGGER_LIMITS, "its grammar")
        check_pronounceable(grammar.automaton, language_code(self._language), {})
        return trigger

    def _compile_file(self, file: SentenceFile) -> Iterable[CompiledTemplates]:
        intents = _parse_intents({"intents": file.content.get("intents", {})}, self._language)
        for intent in intents.intents.values():
            groups: dict[str, list[IntentData]] = {}
            for block in intent.data:
                fixed_slots = [(name, value) for name, value in block.slots.items() if value is not None]
                groups.setdefault(" ".join(format_value_tag(*slot) for slot in fixed_slots), []).append(block)
            for tags, blocks in groups.items():
                acceptors = [acceptor for block in blocks for acceptor in self._translate_block(file, block)]
                acceptor = self._pool.unite_acceptors(acceptors)
                if acceptor != AcceptorPool.EMPTY:
                    yield CompiledTemplates(
                        re.sub(r"[^\w-]", "_", intent.name), tags, acceptor, file.is_builtin and bool(tags)
                    )

    def _translate_block(self, file: SentenceFile, block: IntentData) -> Iterable[int]:
        scope = BlockScope(
            self._slot_lists | block.slot_lists,
            self._shared.expansion_rules | block.expansion_rules,
            ContextFilter(block.requires_context, block.excludes_context, sorted(block.name_domains or ())),
            "builtin" if file.is_builtin else "file",
            self._shared.settings.ignore_whitespace,
        )
        translator = TemplateTranslator(
            self._pool,
            scope.expansion_rules,
            partial(self._symbols.encode_word, scope),
            # Joined into words, the optional chunks of the built-in Thai templates would be millions of words.
            split_chunks=scope.ignore_whitespace
            or (file.is_builtin and language_code(self._language) == "th"),
        )
        for template in block.sentence_texts:
            try:
                yield translator.translate_template(template)
            except GrammarError as cause:
                if not file.is_builtin:
                    raise GrammarError(f"{file.get_location(template)}: {cause}") from cause
                _log.debug("Skipping the built-in template %r: %s", template, cause)

    def _assemble_grammar(
        self,
        templates: Sequence[CompiledTemplates],
        registry_lists: Mapping[str, TextSlotList],
        limits: Limits,
        origin: str,
    ) -> SentenceGrammar:
        writer = JsgfWriter()
        expand_symbol = cache(partial(self._symbols.expand_symbol, writer, registry_lists))
        intent_expansions: dict[str, list[str]] = {}
        for group in templates:
            expansion = writer.add_acceptor(self._pool.states, group.acceptor, expand_symbol)
            if group.is_generic:
                expansion = writer.add_preference(VOID, expansion)
            intent_expansions.setdefault(group.intent, []).append(f"( {expansion or VOID} ) {group.tags}")
        skip_words = writer.add_alternatives(map(quoted, filter(has_letters, self._shared.skip_words)))
        padding = writer.add_preference("", skip_words)
        public_rules = {
            intent: f"{padding} {writer.add_alternatives(expansions)} {padding}"
            for intent, expansions in intent_expansions.items()
        }
        source = Source(writer.render(public_rules), origin)
        return SentenceGrammar(source, lambda _: None, limits=limits, language=self._language)


def _merge_definitions(files: Sequence[SentenceFile]) -> dict[str, Any]:
    """Merge all but the intents, as Home Assistant does: values accumulate, and a later file's scalars win."""
    merged: dict[str, Any] = {"lists": {}, "expansion_rules": {}, "settings": {}, "skip_words": []}
    for file in files:
        merged["expansion_rules"] |= file.content.get("expansion_rules", {})
        merged["settings"] |= file.content.get("settings", {})
        merged["skip_words"] += file.content.get("skip_words", [])
        for name, definition in file.content.get("lists", {}).items():
            previous = merged["lists"].get(name, {})
            if "values" in definition:
                # The later values go first, so that the user's `out` wins over a built-in one.
                definition = {"values": definition["values"] + previous.get("values", [])}
            elif "range" in definition:
                definition = {"range": previous.get("range", {}) | definition["range"]}
                if not (definition["range"].get("digits", True) or definition["range"].get("words", True)):
                    raise GrammarError(f"{file.origin}: merged, the list {name} has neither digits nor words")
            merged["lists"][name] = definition
    return merged


def _parse_intents(content: Mapping[str, Any], language: str) -> Intents:
    return Intents.from_dict({"intents": {}, **content, "language": language})
