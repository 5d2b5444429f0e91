"""Whisper's text and the grammar's words are compared in a plain spelling.

It has no case, accents, spaces or punctuation. Whisper's tokens are bytes, and may hold a part of a character, so
spellings are UTF-8 bytes, held as Latin-1 text.
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache

from dinsift.grammar.numbers import USUAL_NUMBERS, number_engine

# These accents and vowel signs are optional in writing. In Indic scripts, marks are letters, and stay.
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe0f]")
_SOUND_ALIKE = str.maketrans("ةى", "هي")
POINT = "."
MINUS = "-"
_NUMBER_MARKS = re.compile(r"(?P<minus>^[-−](?=\d))|(?<=\d)[.,](?=\d)(?!\d{3}\b)")
# Whisper writes these symbols for words, so they count as letters.
_SYMBOLS = {
    "%": "percent prozent pourcent porciento percento porcento procent процент процента процентов",
    "°": "degree degrees grad graden degré degrés grado grados gradi graus градус градуса градусов",
    "+": "plus",
    "&": "and",
    **dict.fromkeys("$€£", ""),
}


def plain(text: str) -> str:
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_SOUND_ALIKE)
    composed = unicodedata.normalize("NFC", bare)
    marks = {each.start(): MINUS if each["minus"] else POINT for each in _NUMBER_MARKS.finditer(composed)}
    letters = (marks.get(at, each * _is_letter(each)) for at, each in enumerate(composed))
    return _as_bytes("".join(str(unicodedata.decimal(each, each)) for each in letters if each))


def get_spellings(word: str) -> set[str]:
    """Return the plain spellings that match `word`, whichever letter case Whisper writes it in."""
    if word.isascii() or _NUMBER_MARKS.search(word):
        return {plain(word)}
    # A character that is split between tokens is not normalised, so the unnormalised word matches too.
    letters = "".join(filter(_is_letter, word))
    spellings = {plain(word), _as_bytes(letters), _as_bytes(letters.capitalize())}
    if "ı" in word:  # its capital I is folded to i
        spellings |= {plain(word.capitalize()), plain(word.upper())}
    return spellings


def _is_letter(character: str) -> bool:
    return character in _SYMBOLS or unicodedata.category(character)[0] in "LMN"


def _as_bytes(text: str) -> str:
    return text.encode(errors="replace").decode("latin-1")


def token_spellings(vocabulary: Mapping[str, int], end: int) -> dict[str, list[int]]:
    """Return the text tokens that have each spelling. Those for punctuation have the empty one."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {256 + at: byte for at, byte in enumerate(others)}  # how byte-level BPE writes them
    tokens: dict[str, list[int]] = {}
    for text, token in vocabulary.items():
        if token < end:
            content = text.translate(byte_of).encode("latin-1")
            try:
                spelling = plain(content.decode())
            except UnicodeDecodeError:
                spelling = content.replace(b" ", b"").decode("latin-1")
            tokens.setdefault(spelling, []).append(token)
    # Within a number, these marks have a spelling too.
    tokens |= {POINT: [vocabulary["."], vocabulary[","]], MINUS: [vocabulary["Ġ-"]]}
    return dict(sorted(tokens.items()))


@cache
def numerals(language: str) -> dict[str, set[str]]:
    """Map the plain spelling of each number in words to its numeral, and each numeral to its words. Symbols too."""
    pairs = [("oh", "0"), ("ahundred", "100")] if language == "en" else []
    if engine := number_engine(language):
        for number in USUAL_NUMBERS:
            texts = engine.format_number(number).text_by_ruleset.values()
            pairs += [(plain(text), str(number)) for text in texts]
        one, five, fraction, negative = (plain(engine.format_number(each).text) for each in (1, 5, 1.5, -5))
        pairs += [
            (fraction.removeprefix(one).removesuffix(five), POINT),
            (negative.removesuffix(five), MINUS),
        ]
    pairs += [(plain(word), plain(symbol)) for symbol, words in _SYMBOLS.items() for word in words.split()]
    others: dict[str, set[str]] = {}
    for words, numeral in pairs:
        others.setdefault(words, set()).add(numeral)
        others.setdefault(numeral, set()).add(words)
    return others
