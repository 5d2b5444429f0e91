"""Numbers are spelled out by the rules of the Unicode CLDR, for each language."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from dinsift.words import language_code, split_words

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

USUAL_NUMBERS = frozenset([*range(1001), *range(2000, 10_001, 1000)])
"""Typed words match these as numerals too, in the forms of the language without a region."""

_ENGINE_CACHE_SIZE = 8
_LANGUAGE_ALIASES = {"tl": "fil", "nb": "no"}
_UNSPOKEN_RULESETS = re.compile("financial|days")  # these are forms for cheques and calendars


@lru_cache(_ENGINE_CACHE_SIZE)
def number_engine(language: str) -> RbnfEngine | None:
    """A region counts if it has rules of its own, as "fr-BE" does."""
    from unicode_rbnf import RbnfEngine  # it is slow to import

    engine_names = {name.lower(): name for name in RbnfEngine.get_supported_languages()} | _LANGUAGE_ALIASES
    name = engine_names.get(language.lower().replace("-", "_")) or engine_names.get(language_code(language))
    return RbnfEngine.for_language(name) if name else None


def spoken_forms(number: float, language: str) -> list[tuple[str, ...]]:
    """Return the words of a cardinal number in each gender and case. The form for counting comes first.

    The numeral is a form too, where Whisper's would not match the words, or there are no words.
    """
    from unicode_rbnf.engine import RbnfError

    if not (engine := number_engine(language)):
        return [(str(number),)]
    try:
        formatted = engine.format_number(number)
    except RbnfError:
        return [(str(number),)]
    texts = [
        formatted.text,
        *(text for name, text in formatted.text_by_ruleset.items() if not _UNSPOKEN_RULESETS.search(name)),
    ]
    base_engine = number_engine(language_code(language)) or engine
    if abs(number) not in USUAL_NUMBERS or base_engine.format_number(number).text != formatted.text:
        texts.append(str(number))
    return list(dict.fromkeys(split_words(re.sub(r"(?<=\w)-", " ", text), language) for text in texts))
