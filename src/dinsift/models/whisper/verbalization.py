"""Verbalisation of words that contain symbols or mix digits with other characters, such as "c++" and "1/2"."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from dinsift.models.whisper.spelling import MINUS, POINT, get_spellings, numerals, plain

type Segment = frozenset[str]
"""The alternative plain spellings of one part of a word. With the empty spelling, the part is optional."""

TOKEN_BOUNDARY = " "
"""A spelling that consumes no text and matches only between two tokens, so that "12" does not match "1/2"."""

KEYPAD_SYMBOLS = {
    "#": {
        "en": "hash pound number sharp hashtag",
        "de": "raute nummer",
        "es": "almohadilla número",
        "fr": "dièse numéro",
        "it": "cancelletto numero",
        "nl": "hekje nummer",
    },
    "*": {
        "en": "star asterisk times",
        "de": "stern mal",
        "es": "asterisco",
        "fr": "étoile fois",
        "it": "asterisco",
        "nl": "sterretje ster",
    },
}
"""The names of each symbol by language. As a whole word, such a symbol must be spoken."""

_SYMBOL_NAMES = {
    "-": "dash hyphen minus strich bindestrich tiret guion trattino streepje",
    "/": "slash or and per schrägstrich barre barra",
    ".": "dot point punkt punto ponto punt nokta точка",
    "@": "at arobase arroba chiocciola",
    "_": "underscore",
    "=": "equals gleich égale igual uguale",
    "&": "and und et y e en och og i ve и",
    "+": "plus and más più mais artı плюс",
    "%": "yüzde",
    "°": "derece",
    "$": "dollar dollars",
    "€": "euro euros",
    "£": "pound pounds",
} | {symbol: " ".join(names.values()) for symbol, names in KEYPAD_SYMBOLS.items()}
_FRACTION_NAMES = {
    "1/2": ("half", "a half", "one half"),
    "1/3": ("a third", "one third"),
    "2/3": ("two thirds",),
    "1/4": ("quarter", "a quarter", "one quarter"),
    "3/4": ("three quarters",),
}
_INTEGER = r"\d+(?:[.,]\d{3}\b)*"
_PART = re.compile(
    rf"(?P<integer>{_INTEGER})|(?P<minus>^[-−](?=\d))|(?P<point>(?:(?<=\d)[.,]|^\.)(?=\d))"
    r"|(?P<scale>(?<=°)[cf]$)|(?P<separator>(?<=\d)[-–/:](?=\d))|(?P<text>(?:[^\W\d_]|[^\x00-\x7f°€£])+)|(?P<symbol>.)"
)
_MAX_SEGMENTS = 16  # bounds the search graph; a longer word matches only as it is written
_PRICE = re.compile(r"([$€£])(\d.*)")


class Verbalization(NamedTuple):
    segments: tuple[Segment, ...]
    weight: float = 0.0
    """The log weight, which ranks words that have the same spelling."""


def has_letters(word: str) -> bool:
    """Return whether `word` has a plain spelling once its emoji are removed."""
    return bool(plain(remove_emoji(word)))


def remove_emoji(word: str) -> str:
    """Remove pictographic symbols such as emoji and ™, with their modifiers."""
    if word.isascii():
        return word
    return "".join(
        character
        for character in word
        if character in "°℃℉"
        or not (character in "\ufe0f\ufe0e" or unicodedata.category(character) in ("So", "Sk", "Me"))
    )


def needs_verbalization(word: str) -> bool:
    """Return whether `word` can be spoken in a way that its plain spelling and its numerals do not cover."""
    if word.isalpha() or re.fullmatch(_INTEGER, word):
        return False
    text = re.sub(r"(?<=\w)-(?=\w)", "", unicodedata.normalize("NFKC", word))
    return (
        not has_letters(word)
        or remove_emoji(word) != word
        or any(character.isnumeric() or character in _SYMBOL_NAMES for character in text)
    )


def verbalize_word(word: str, language: str) -> Iterator[Verbalization]:
    """Yield the ways to write or speak `word`. A word without letters or digits is optional."""
    if word in KEYPAD_SYMBOLS:
        yield Verbalization((_get_symbol_names(word),))
        return
    text = unicodedata.normalize("NFKC", remove_emoji(word)).replace("⁄", "/").lower()
    yield Verbalization(_split_segments(text, language))
    if price := _PRICE.fullmatch(text):
        yield Verbalization(_split_segments(price[2] + price[1], language))
    if language == "en" and text in _FRACTION_NAMES:
        yield Verbalization((frozenset(map(plain, _FRACTION_NAMES[text])),))


def get_number_spellings(spelling: str, language: str) -> Segment:
    """Return the plain `spelling` of a numeral or a symbol, and those of its words in `language`."""
    return frozenset({spelling, *numerals(language).get(spelling, ())})


def _split_segments(text: str, language: str) -> tuple[Segment, ...]:
    segments = []
    for part in _PART.finditer(text):
        match part.lastgroup:
            case "integer":
                segments.append(get_number_spellings(plain(part[0]), language))
            case "minus":
                segments.append(get_number_spellings(MINUS, language))
            case "point":
                if part.start() == 0:
                    segments.append(get_number_spellings("0", language) | {""})
                segments.append(get_number_spellings(POINT, language) | _get_symbol_names("."))
            case "separator":
                segments.append(_get_symbol_names(part[0]) | {TOKEN_BOUNDARY, "to", "of", "over"})
            case "scale":
                segments.append(frozenset({"", part[0], "celsius" if part[0] == "c" else "fahrenheit"}))
            case "text":
                segments.append(frozenset(get_spellings(part[0])))
            case _:
                segments.append(get_number_spellings(plain(part[0]), language) | _get_symbol_names(part[0]))
    if not 0 < len(segments) <= _MAX_SEGMENTS:
        return (frozenset(get_spellings(text)),)
    return tuple(segments)


def _get_symbol_names(symbol: str) -> Segment:
    return frozenset(map(plain, _SYMBOL_NAMES.get(symbol, "").split()))
