"""The page's word list, and its validation, which neither loads nor downloads a model."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from dinsift.data.workspace.phrase_lines import parse_phrase_lines
from dinsift.errors import GrammarError, SettingsError
from dinsift.grammar.automaton import Automaton
from dinsift.grammar.grammar import Grammar
from dinsift.models.whisper.spelling_graph import check_pronounceable
from dinsift.words import language_code, list_words

_LANGUAGE_CODES = """
    af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id is
    it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk
    sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo zh
"""
LANGUAGES = tuple(_LANGUAGE_CODES.split())
"""The languages of the pretrained models that dinsift downloads."""


class WordList(NamedTuple):
    phrases: tuple[str, ...]
    language: str
    is_repeated: bool = False
    """Whether an utterance may be any sequence of the phrases, instead of exactly one."""

    def compile(self) -> Grammar:
        return Grammar.of_words(self.phrases, repeated=self.is_repeated, language=self.language)


def parse_word_list(
    text: str,
    language: str,
    spellings: Mapping[str, Sequence[str]],
    recorded_phrases: Collection[str] = (),
) -> WordList:
    """Parse one phrase per line. Each must be pronounceable, or among `recorded_phrases`."""
    check_language(language)
    phrases = parse_phrase_lines(text, language)
    typed_phrases = [phrase for phrase in phrases if phrase not in recorded_phrases]
    if untypeable := find_untypeable_phrases(typed_phrases, language, spellings):
        raise GrammarError(describe_untypeable_phrases(untypeable))
    return WordList(tuple(phrases), language)


def check_language(language: str) -> None:
    if language_code(language) not in LANGUAGES or not re.fullmatch(
        r"[A-Za-z]+([-_][A-Za-z\d]{2,8})*", language
    ):
        raise SettingsError(
            f'there is no language "{language}"; choose a code from the Language list, such as en, de or ja'
        )


def find_untypeable_phrases(
    phrases: Sequence[str], language: str, spellings: Mapping[str, Sequence[str]]
) -> list[str]:
    """Return the phrases that the pretrained model cannot pronounce, such as "#"."""
    untypeable = []
    for phrase in phrases:
        try:
            check_pronounceable(Automaton.sentence(phrase.split()), language_code(language), spellings)
        except GrammarError:
            untypeable.append(phrase)
    return untypeable


def describe_untypeable_phrases(phrases: Sequence[str]) -> str:
    return (
        f'these lines cannot be pronounced: {list_words(phrases)}; write them as spoken, as in "hash" for "#"'
    )
