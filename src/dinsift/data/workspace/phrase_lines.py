"""Parses the web page's word list, in which every line is exactly one phrase."""

import re

from dinsift.data.workspace.word_list import (
    CONTROL_CHARACTER,
    MAX_PHRASE_WORDS,
    MAX_PHRASES_PER_WORD,
    exceeds_vocabulary_size,
)
from dinsift.errors import CorpusError
from dinsift.files import SMALL_FILE
from dinsift.words import MAX_VOCABULARY_SIZE, SEPARATING_COMMA, split_words, word_key

_MAX_PHRASES = MAX_PHRASES_PER_WORD * MAX_VOCABULARY_SIZE
_MAX_QUOTED_CHARACTERS = 40
_PAUSE_MARK = re.compile(rf"{SEPARATING_COMMA}|[;،؛、，；]")


def parse_phrase_lines(text: str, language: str) -> list[str]:
    """Return the distinct phrases of the non-blank lines. An invalid line is an error, and is never skipped."""
    if len(text) > SMALL_FILE:
        raise CorpusError(f"the list may have {SMALL_FILE:,} characters, and has {len(text):,}")
    phrases: dict[str, str] = {}
    for line_number, line in enumerate(text.splitlines(), start=1):
        if line.strip():
            phrase = parse_phrase(line, language, f"line {line_number}")
            phrases.setdefault(word_key(phrase), phrase)
    if exceeds_vocabulary_size(phrases, MAX_VOCABULARY_SIZE):
        raise CorpusError(
            f"the list may have {MAX_VOCABULARY_SIZE:,} different words, in {_MAX_PHRASES:,} phrases"
        )
    return list(phrases.values())


def parse_phrase(text: str, language: str, origin: str) -> str:
    """Return `text` in the spelling that models and manifests store. `origin` names it in an error."""
    if CONTROL_CHARACTER.search(text):
        raise CorpusError(f"{origin} contains a control character; type it again")
    words = split_words(_PAUSE_MARK.sub(" ", text), language)
    if not words:
        raise CorpusError(f'{origin}, "{text.strip()[:_MAX_QUOTED_CHARACTERS]}", has no words')
    if len(words) > MAX_PHRASE_WORDS:
        raise CorpusError(f"{origin} has {len(words)} words, and a phrase may have {MAX_PHRASE_WORDS}")
    return " ".join(words)
