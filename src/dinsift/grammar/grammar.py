"""A JSGF grammar is checked and compiled here."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

from dinsift.arguments import checked
from dinsift.errors import GrammarError, SettingsError
from dinsift.files import PathLike
from dinsift.grammar.compaction import compact_network
from dinsift.grammar.imports import FindSource, Library, Source
from dinsift.grammar.lexical_checks import BARE_RANGE, describe_bare_range
from dinsift.grammar.limits import Limits
from dinsift.grammar.lowering import RuleLowering
from dinsift.grammar.meaning import Meaning, parse_meaning
from dinsift.grammar.network import build_network
from dinsift.grammar.sources import find_source, read_source
from dinsift.grammar.syntax_tree import Rule
from dinsift.words import (
    SEPARATING_COMMA,
    has_dotless_i,
    language_code,
    list_words,
    split_legacy_words,
    split_words,
    unknown_words,
)

_LEGACY_LIMITS = Limits(nesting_depth=sys.maxsize, word_length=sys.maxsize, mean_word_length=sys.maxsize)
_PHRASE_SEPARATOR = re.compile(rf"{SEPARATING_COMMA}|[;،؛、，；\t\r\n]")


class Grammar:
    """A grammar allows the sentences of all public rules, or of the one `rule`.

    Words are lowercased and number ranges are spelled out in `language`, or else in that of the header, or in English.
    `legacy` is for the grammar of an older stored model: it keeps that model's tokenisation, and skips newer checks.
    """

    @checked
    def __init__(
        self,
        source: Source,
        find: FindSource,
        rule: str | None = None,
        limits: Limits | None = None,
        language: str | None = None,
        *,
        legacy: bool = False,
    ) -> None:
        self._limits = limits or (_LEGACY_LIMITS if legacy else Limits())
        library = Library(
            source, find, check_syntax=not legacy, max_characters=self._limits.source_characters
        )
        self.name = library.root.name
        self.text = source.text
        self.origin = source.origin
        self.rule = rule and rule.strip("<>")
        self.language = language or library.root.locale or "en"
        self.files: tuple[Path, ...] = ()
        self._imports = library.get_imported_texts()
        self._origins = library.get_file_origins()
        self._is_legacy = legacy
        lowering = RuleLowering(library, self._limits, self.language, self._split_words)
        intents = {rule.name: lowering.lower_rule(rule) for rule in self._select_rules(library)}
        self._has_numbers = lowering.has_numbers
        self._network = build_network(intents, self._limits, self.origin)
        self._has_tags = any(arc.tags for arc in self._network.word_arcs.values())
        automaton = compact_network(self._network, self._limits.visits)
        if automaton is None:
            raise GrammarError(f"{self.origin}: too large; too many optional items follow one another")
        if not automaton.words:
            raise GrammarError(f"{self.origin}: no sentence with a word in it fits this grammar")
        self.automaton = automaton

    @classmethod
    @checked
    def from_file(cls, path: PathLike, *, rule: str | None = None, language: str | None = None) -> Grammar:
        """`import <a.b.rule>` reads `a/b.gram`, `a.b.gram` or `b.gram` from the directory of `path`."""
        grammar = cls(read_source(Path(path)), partial(find_source, Path(path).parent), rule, None, language)
        grammar.files = tuple(Path(origin).absolute() for origin in grammar._origins)
        return grammar

    @classmethod
    @checked
    def from_text(
        cls,
        text: str,
        *,
        imports: Mapping[str, str] | None = None,
        rule: str | None = None,
        language: str | None = None,
        legacy: bool = False,
    ) -> Grammar:
        """`imports` has the text of any other grammars by name. No file is ever opened."""
        sources = _create_sources(imports or {})
        return cls(Source(text, "grammar"), sources.get, rule, language=language, legacy=legacy)

    @classmethod
    @checked
    def of_words(
        cls, words: Iterable[str], *, repeated: bool = False, language: str | None = None
    ) -> Grammar:
        """Allow any one of `words` or, if `repeated`, any sequence of them."""
        if not (choice := _format_choice(words)):
            raise GrammarError("a grammar needs at least one word")
        expansion = f"({choice})+" if repeated else f"({choice})"
        return cls.from_text(
            f"#JSGF V1.0;\ngrammar words;\npublic <words> = {expansion};\n", language=language
        )

    def or_one_of(self, words: Sequence[str]) -> Grammar:
        """Return a grammar that also allows each of `words` alone."""
        name = f"added{len(self.text)}"  # the text grows, so each added rule has another name
        return self.from_text(
            f"{self.text}\npublic <{name}> = {_format_choice(words)};\n",
            imports=self._imports,
            rule=self.rule and f"{self.rule} {name}",
            language=self.language,
            legacy=self._is_legacy,
        )

    def in_language(self, language: str) -> Self:
        """Return the grammar for a recognizer's `language`. "en" is only the default, so it keeps the header's."""
        return self if language == "en" else self.with_language(language)

    def with_language(self, language: str) -> Self:
        """Return the grammar compiled for `language`. "fr" keeps the region of a grammar in "fr-BE"."""
        is_affected = self._has_numbers or has_dotless_i(language) != has_dotless_i(self.language)
        if not is_affected or language in (self.language, language_code(self.language)):
            return self
        grammar = type(self)(
            Source(self.text, self.origin),
            _create_sources(self._imports).get,
            self.rule,
            self._limits,
            language,
            legacy=self._is_legacy,
        )
        grammar.files = self.files
        return grammar

    def store(self) -> dict[str, Any]:
        """Return the arguments for `from_text`."""
        arguments: dict[str, Any] = {"text": self.text, "imports": self._imports, "rule": self.rule}
        if self._has_numbers or self.language != "en":
            arguments["language"] = self.language
        if self._is_legacy:
            arguments["legacy"] = True
        return arguments

    @checked
    def allows(self, sentence: str) -> bool:
        return self.automaton.weight(self._split_words(sentence)) > float("-inf")

    def meaning(self, words: Sequence[str]) -> Meaning:
        """Return the intent and the slots of `words`, which are one of the sentences or empty."""
        if self._has_tags or len(self._network.intents) > 1:
            return parse_meaning(self._network, words)
        return Meaning(next(iter(self._network.intents)) if words else None, {}, {})

    def check_words(self, known: Sequence[str], owner: str = "the model") -> None:
        if unknown := unknown_words(self.automaton.words, known):
            raise GrammarError(
                f"{self.origin}: {owner} lacks these words: {list_words(unknown)}. It has: {list_words(known)}"
            )

    def _split_words(self, text: str) -> tuple[str, ...]:
        return split_legacy_words(text) if self._is_legacy else split_words(text, self.language)

    def _select_rules(self, library: Library) -> list[Rule]:
        public_rules = [rule for rule in library.root.rules.values() if rule.public]
        if not public_rules:
            raise GrammarError(
                f"{self.origin}: no rule is public; write  public <rule> = ...;  for what may be said"
            )
        rules = [rule for rule in public_rules if not self.rule or rule.name in self.rule.split()]
        if not rules:
            names = list_words(f"<{rule.name}>" for rule in public_rules)
            raise GrammarError(f"{self.origin}: no public rule <{self.rule}>; it has {names}")
        return rules


def quoted(words: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", words) + '"'


def _format_choice(phrases: Iterable[str]) -> str:
    return " | ".join(map(quoted, dict.fromkeys(" ".join(phrase.split()) for phrase in phrases)))


def _create_sources(texts: Mapping[str, str]) -> dict[str, Source]:
    return {name: Source(text, name) for name, text in texts.items()}


def as_grammar(grammar: PathLike | Grammar | None, language: str = "en") -> Grammar | None:
    compiled_grammar = Grammar.from_file(grammar) if isinstance(grammar, str | os.PathLike) else grammar
    return compiled_grammar and compiled_grammar.in_language(language)


def typed_grammar(
    grammar: PathLike | Grammar | None, words: str | Iterable[str] | None, language: str
) -> Grammar | None:
    """Compile `grammar` or `words`. In one string of `words`, commas or line breaks separate the phrases."""
    if words is None:
        return as_grammar(grammar, language)
    if grammar is not None:
        raise SettingsError("give either words or a grammar, not both")
    candidates = _PHRASE_SEPARATOR.split(words) if isinstance(words, str) else words
    phrases = [phrase for phrase in candidates if any(map(str.isprintable, "".join(phrase.split())))]
    for phrase in phrases:
        if not split_words(phrase):
            raise GrammarError(f"the phrase {phrase.strip()!r} has no letters or digits; remove it")
        if bare_range := BARE_RANGE.search(phrase):
            raise GrammarError(describe_bare_range(bare_range[0]))
    return Grammar.of_words(phrases, language=language if has_dotless_i(language) else None)
