"""Tokenisation and normalisation of users' text, in any script."""

import re
import unicodedata
from collections.abc import Iterable

MAX_VOCABULARY_SIZE = 1000
SEPARATING_COMMA = r"(?:(?<!\d),|,(?!\d{3}(?!\d)))"
"""Matches a comma that is not a thousands separator, as in 1,000."""

# Sentence punctuation, which is stripped from both ends of a token. Other symbols are part of the word.
_PUNCTUATION = '.,;:!?…¡¿"“”„«»。、，；：！？．「」،؛؟۔।॥։።'
# Editors insert direction marks, soft hyphens and curly apostrophes. `str.lower` maps İ to two characters.
_CHARACTER_MAP = str.maketrans("’İ\u200b", "'i ", "\u00ad\u200e\u200f\u061c\u202a\u202b\u202c\ufeff")
_DOTTED_ABBREVIATION = re.compile(r"[\d:]*(?:[^\W\d_]{1,2}\.)+[^\W\d_]")


def split_words(text: str, language: str = "en") -> tuple[str, ...]:
    """Return the words of `text` in NFC, lowercased by the rules of `language`, without sentence punctuation."""
    text = unicodedata.normalize("NFC", text)
    if has_dotless_i(language):
        text = text.replace("I", "ı")
    return tuple(word for token in _tokenize(text) if (word := _strip_punctuation(token)))


def split_legacy_words(text: str) -> tuple[str, ...]:
    """Return the words of a legacy stored grammar, whose model has "net" for ".net" and "sari" for "SARI"."""
    return tuple(word for token in _tokenize(text) if (word := token.strip(_PUNCTUATION)))


def _tokenize(text: str) -> list[str]:
    return unicodedata.normalize("NFC", text.translate(_CHARACTER_MAP).lower()).split()


def _strip_punctuation(token: str) -> str:
    """Strip sentence punctuation, except a period that is part of the word, as in ".net", ".5" and "e.g."."""
    word = token.strip(_PUNCTUATION)
    if not word or "." not in token:
        return word
    prefix, _, suffix = token.partition(word)
    if suffix.startswith(".") and _DOTTED_ABBREVIATION.fullmatch(word):
        word += "."
    if prefix.endswith(".") and not prefix.endswith("..") and word[0].isalnum():
        word = "." + word
    return word


def has_dotless_i(language: str) -> bool:
    """Return whether `language` lowercases I to a dotless i, as Turkish and Azeri do."""
    return language_code(language) in ("tr", "az")


def word_key(word: str) -> str:
    """Return a key that is equal for spellings that differ only in letter case or Unicode form."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", word).casefold())


def list_words(words: Iterable[str], max_count: int = 30) -> str:
    """Format the first `max_count` distinct words, in sorted order, for a message."""
    sorted_words = sorted(set(words))
    suffix = f" and {len(sorted_words) - max_count} more" if len(sorted_words) > max_count else ""
    return ", ".join(sorted_words[:max_count]) + suffix


def unknown_words(words: Iterable[str], vocabulary: Iterable[str]) -> set[str]:
    """Return the out-of-vocabulary (OOV) words."""
    keys = set(map(word_key, vocabulary))
    return {word for word in words if word_key(word) not in keys}


def language_code(language: str) -> str:
    """Return the primary subtag of a language tag, such as "pt" for "pt-BR"."""
    return language.strip().lower().replace("_", "-").partition("-")[0]
