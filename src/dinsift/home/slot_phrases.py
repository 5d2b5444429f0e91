"""Enumerates the phrases of hassil's slot lists, with their values and spoken forms."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from hassil import RangeSlotList, Sentence, TextSlotList, sample_expression
from hassil.errors import HassilError
from hassil.intents import RangeFractionType, TextSlotValue
from hassil.numbers import get_rbnf_engine
from hassil.util import check_excluded_context, check_required_context
from unicode_rbnf.engine import RbnfError

from dinsift.errors import GrammarError
from dinsift.grammar.limits import MAX_RANGE_SIZE
from dinsift.grammar.numbers import spoken_forms
from dinsift.home.jsgf_writer import VOID, JsgfWriter, format_tag
from dinsift.home.sentence_grammar import format_rewrite_tag, format_value_tag
from dinsift.models.whisper.verbalization import KEYPAD_SYMBOLS, has_letters
from dinsift.words import language_code, split_words

MAX_PHRASES = MAX_RANGE_SIZE
"""The limit for one range, for one list value's template, and for lists that are joined in one word."""
_NUMBER_CACHE_SIZE = 2 * MAX_PHRASES


class Phrase(NamedTuple):
    text: str
    """The text that hassil matches."""
    values: tuple[tuple[str, Any], ...] = ()
    """Slot names and their values."""
    spoken_text: str | None = None
    """The words to recognise, if they differ from `text`."""
    is_variant: bool = False
    """If true, it loses a tie with another form of the same number."""


@dataclass(frozen=True)
class ContextFilter:
    """Selects the list values that a block of sentences accepts, such as the names of lights."""

    required: Mapping[str, Any]
    excluded: Mapping[str, Any]
    domains: Sequence[str]

    def accepts_value(self, value: TextSlotValue) -> bool:
        context = value.context or {}
        return (
            check_required_context(dict(self.required), context, allow_missing_keys=True)
            and check_excluded_context(dict(self.excluded), context)
            and (not self.domains or context.get("domain") in (None, *self.domains))
        )


def list_text_phrases(
    slot_list: TextSlotList,
    slot_name: str,
    context_filter: ContextFilter,
    expansion_rules: Mapping[str, Sentence],
) -> Iterator[Phrase]:
    for value in filter(context_filter.accepts_value, slot_list.values):
        try:
            samples = sample_expression(value.text_in, expansion_rules=dict(expansion_rules))
            texts = [" ".join(text.split()) for text in islice(samples, MAX_PHRASES + 1)]
        except (HassilError, RecursionError) as cause:
            raise GrammarError(f"a value of the list {slot_list.name} cannot be expanded: {cause}") from cause
        if len(texts) > MAX_PHRASES:
            raise GrammarError(f"a value of the list {slot_list.name} has more than {MAX_PHRASES:,} phrases")
        for text in filter(has_letters, texts):
            yield Phrase(text, ((slot_name, text if value.value_out is None else value.value_out),))


def list_number_phrases(number_range: RangeSlotList, slot_name: str, language: str) -> Iterator[Phrase]:
    integer_count = (number_range.stop - number_range.start) // number_range.step + 1
    number_count = integer_count * (1 + len(RangeFractionType.get_fractions(number_range.fraction_type)))
    if number_count > MAX_PHRASES:
        raise GrammarError(
            f"the range {number_range.start} to {number_range.stop} has {number_count:,} numbers;"
            f" the limit is {MAX_PHRASES:,}"
        )
    words_language = number_range.words_language or language
    for number in number_range.get_numbers():
        number = round(number, 1)
        value = number if number_range.multiplier is None else number * number_range.multiplier
        values = ((slot_name, int(value) if value == int(value) else value),)
        spellings = _list_hassil_spellings(number, words_language) if number_range.words else []
        spoken_texts = _list_spoken_texts(number, words_language) if spellings else [str(number)]
        default_text = spellings[0] if spellings and not number_range.digits else str(number)
        for index, spoken_text in enumerate(spoken_texts):
            text = spoken_text if spoken_text in spellings else default_text
            yield Phrase(text, values, spoken_text, is_variant=index > 0)


@lru_cache(_NUMBER_CACHE_SIZE)
def _list_spoken_texts(number: float, language: str) -> list[str]:
    return [" ".join(words) for words in spoken_forms(number, language)]


@lru_cache(_NUMBER_CACHE_SIZE)
def _list_hassil_spellings(number: float, language: str) -> list[str]:
    """Return the words that hassil parses as `number`. In some languages, such as nb, it parses only digits."""
    try:
        texts = get_rbnf_engine(language).format_number(number).text_by_ruleset.values()
    except ValueError, RbnfError:
        return []
    return [text.lower().replace("-", " ") for text in texts]


def add_phrases(writer: JsgfWriter, phrases: Iterable[Phrase], language: str, separator: str) -> str:
    """Return a JSGF expansion for any one of `phrases`, which all fill the same slots.

    In the written text, `separator` precedes the phrase.
    """
    entries: dict[bool, list[tuple[Sequence[str], str]]] = {False: [], True: []}
    slot_tags = ""
    for phrase in phrases:
        words = split_words(phrase.spoken_text or phrase.text, language)
        # Where Whisper has no name for "#" or "*", such a word would invalidate the whole grammar.
        words = tuple(
            word for word in words if word not in KEYPAD_SYMBOLS or _has_symbol_name(word, language)
        )
        if not words:
            continue
        slot_tags = " ".join(format_tag(name) for name, _ in phrase.values)
        tags = " ".join(format_value_tag(name, value) for name, value in phrase.values)
        if separator != " " or " ".join(words) != phrase.text.lower():
            tags += format_rewrite_tag(len(words), separator + phrase.text)
        entries[phrase.is_variant].append((words, tags))
    expansion = writer.add_preference(writer.add_trie(entries[False]), writer.add_trie(entries[True]))
    return VOID if expansion == VOID else writer.add_alternatives([f"({expansion}) {slot_tags}"])


def _has_symbol_name(symbol: str, language: str) -> bool:
    return language_code(language) in KEYPAD_SYMBOLS[symbol]
