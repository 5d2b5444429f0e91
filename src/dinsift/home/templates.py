"""Translates hassil templates, which are over characters as in "light[s]", to acceptors over whole words."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import permutations

from hassil import expression as hassil
from hassil import parse_sentence
from hassil.parser import ParseError

from dinsift.errors import GrammarError
from dinsift.home.acceptors import AcceptorPool

_MAX_STEPS = 200_000
_MAX_PERMUTATION_ITEMS = 5
_SPACE = " "
_CHUNK_END = "\n"

type WordParts = Sequence[str | hassil.ListReference]
"""The literal texts and list references between two spaces, such as those of "l'{name}".

A leading empty text means that no space precedes the word.
"""

type _Stack = tuple[str | int, ...]
"""Each item is a literal text, or the ID of an expression."""


def parse_template(text: str) -> hassil.Sentence:
    unescaped_text = re.sub(r"\\.", "", text)
    for opening, closing in (("(", ")"), ("[", "]"), ("{", "}"), ("<", ">")):
        if unescaped_text.count(opening) != unescaped_text.count(closing):
            raise GrammarError(f"invalid template {text!r}: {opening} and {closing} are unbalanced")
    try:
        return parse_sentence(text)
    except (ParseError, AssertionError, RecursionError) as cause:
        raise GrammarError(f"invalid template {text!r}: check its brackets") from cause


class TemplateTranslator:
    def __init__(
        self,
        pool: AcceptorPool,
        expansion_rules: Mapping[str, hassil.Sentence],
        encode_word: Callable[[WordParts], Sequence[int] | None],
        *,
        split_chunks: bool = False,
    ) -> None:
        """`encode_word` returns a word's symbols, or None to drop the sentences with that word.

        With `split_chunks`, for a script without spaces, each text chunk and each list reference is a word.
        """
        self._pool = pool
        self._expansion_rules = expansion_rules
        self._encode_word = encode_word
        self._separator: _Stack = (_CHUNK_END,) if split_chunks else ()
        self._expressions: dict[int, hassil.Expression] = {}

    def translate_template(self, text: str) -> int:
        """Return the acceptor of the template's sentences."""

        @cache
        def translate(word: _Stack, remainder: _Stack) -> int:
            """Return the acceptor for the unfinished `word` followed by `remainder`."""
            if translate.cache_info().misses > _MAX_STEPS:
                raise GrammarError("the template has too many combinations of alternatives")
            if not remainder:
                return self._pool.FINAL
            item, remainder = remainder[0], remainder[1:]
            if item in (_SPACE, _CHUNK_END):
                symbols = self._encode_word([self._get_word_part(part) for part in word])
                acceptor = translate(() if item == _SPACE else ("",), remainder)
                return self._pool.EMPTY if symbols is None else self._pool.prepend_symbols(symbols, acceptor)
            if isinstance(item, str) or isinstance(self._expressions[item], hassil.ListReference):
                return translate((*word, item), self._separator + remainder)
            alternatives = self._expand_expression(self._expressions[item])
            return self._pool.unite_acceptors([translate(word, items + remainder) for items in alternatives])

        try:
            return translate((), (*self._register_expressions([parse_template(text).expression]), _SPACE))
        except RecursionError as cause:
            raise GrammarError("an expansion rule refers to itself, or the template is too long") from cause

    def _expand_expression(self, expression: hassil.Expression) -> list[_Stack]:
        """Return the alternative item sequences that `expression` stands for."""
        match expression:
            case hassil.RuleReference(rule_name=name):
                if name not in self._expansion_rules:
                    raise GrammarError(f"<{name}> is not defined under expansion_rules")
                return [self._register_expressions([self._expansion_rules[name].expression])]
            case hassil.Alternative(items=items):
                return [self._register_expressions([item]) for item in items]
            case hassil.Permutation(items=items):
                if len(items) > _MAX_PERMUTATION_ITEMS:
                    raise GrammarError(
                        f"a permutation may have {_MAX_PERMUTATION_ITEMS} parts, got {len(items)}"
                    )
                return [self._register_expressions(order) for order in permutations(items)]
        assert isinstance(expression, hassil.Sequence)
        return [self._register_expressions(expression.items)]

    def _register_expressions(self, expressions: Sequence[hassil.Expression]) -> _Stack:
        """Return hashable stack items. Text is split at its spaces."""
        items: list[str | int] = []
        for expression in expressions:
            if isinstance(expression, hassil.TextChunk):
                items += [piece.strip() or _SPACE for piece in re.findall(r"\s+|\S+", expression.text)]
            else:
                self._expressions[id(expression)] = expression
                items.append(id(expression))
        return tuple(items)

    def _get_word_part(self, item: str | int) -> str | hassil.ListReference:
        part = item if isinstance(item, str) else self._expressions[item]
        assert isinstance(part, str | hassil.ListReference)
        return part
