"""A word list is read as people type one, or save it from a spreadsheet."""

import logging
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from dinsift.errors import CorpusError
from dinsift.files import SMALL_FILE
from dinsift.words import MAX_VOCABULARY_SIZE, SEPARATING_COMMA, split_words, word_key

MAX_PHRASE_WORDS = 20
MAX_PHRASES_PER_WORD = 10
CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\ud800-\udfff]")
_MOST_TITLE_LINES = 5
_DELIMITER = re.compile(r"[\t,;،、，；]")
_CELL = re.compile(r'(?:^|[\t,;،、，；])( *["“](?:[^"“”]|"")*["”] *(?=$|[\t,;،、，；])|[^\t,;،、，；]*)')
_QUOTED_CELL = re.compile(r'(?m)(?:^|(?<=[\t,;]))"(?:[^"]|"")*"(?=[\t,;]|\r?$)')
_LIST_MARKS = re.compile(r"^(?:\s*(?:\(?\d+[.):](?=\s*[^\d\s]|\s+\d)|[-–—*+]\s+(?=\S)|[•·◦▪]))+")
_SKIPPED = re.compile(r'(?:"?sep=.?"?\W*$|```|#+\s+\S|[^\t,;]+:[\t,; ]*$|[-=_*]{3,}\s*$)', re.IGNORECASE)
_HEADING = re.compile(r"(?:word|phrase|command|keyword|prompt|sentence|text|label)s?|vocabulary|word ?list")

_log = logging.getLogger(__name__)


class _Line(NamedTuple):
    number: int
    text: str
    cells: Sequence[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if split_words(cell)]


def read_phrases(
    text: str, origin: str, max_vocabulary_size: int = MAX_VOCABULARY_SIZE, language: str = "en"
) -> list[str]:
    """Return the phrases in the spelling that models keep. Written one to a line, they read back the same."""
    if len(text) > SMALL_FILE:
        raise CorpusError(f"{origin}: too large; it may have {SMALL_FILE:,} characters")
    if is_sheet := origin.lower().endswith((".csv", ".tsv")):  # a quoted cell may hold line breaks
        text = _QUOTED_CELL.sub(lambda cell: " ".join(cell[0].splitlines()), text)
    else:
        text = re.sub(f"(?!{SEPARATING_COMMA}),", "", text)
    every = (
        _Line(number, line, _CELL.findall(line)) for number, line in enumerate(text.splitlines(), start=1)
    )
    lines: Sequence[_Line] = [line for line in every if line.filled and not _SKIPPED.match(line.text.strip())]
    cells = _headed_column(lines, is_sheet)
    if cells is None:
        lines = _without_numbers(_without_title(lines, origin, is_sheet))
        cells = _listed(lines, origin, is_sheet)
    phrases = [
        phrase
        for cell in cells
        if (phrase := _read_phrase(_LIST_MARKS.sub("", cell.strip(' "“')), origin, language))
    ]
    if not phrases:
        raise CorpusError(f"{origin}: there are no words; write one on each line")
    if exceeds_vocabulary_size(phrases, max_vocabulary_size):
        raise CorpusError(f"{origin}: a model can have {max_vocabulary_size:,} words")
    if len(phrases) == 1 and phrases[0].count(" ") > 1:
        _log.warning("%s: this is read as one phrase; for single words, write one on each line", origin)
    return list({word_key(phrase): phrase for phrase in phrases}.values())


def exceeds_vocabulary_size(phrases: Collection[str], max_vocabulary_size: int) -> bool:
    """Whether `phrases` have too many different words, or are too many for a vocabulary of that size."""
    word_count = len({word for phrase in phrases for word in phrase.split()})
    return word_count > max_vocabulary_size or len(phrases) > MAX_PHRASES_PER_WORD * max_vocabulary_size


def _read_phrase(text: str, origin: str, language: str = "en") -> str:
    if CONTROL_CHARACTER.search(text):
        raise CorpusError(f"{origin}: it holds a control character; save it as plain UTF-8 text")
    if len(words := split_words(_DELIMITER.sub(" ", text), language)) > MAX_PHRASE_WORDS:
        raise CorpusError(f"{origin}: a phrase may have {MAX_PHRASE_WORDS} words; write one on each line")
    return " ".join(words)


def _is_heading(cell: str) -> bool:
    return bool(_HEADING.fullmatch(" ".join(split_words(cell))))


def _headed_column(lines: Sequence[_Line], is_sheet: bool) -> list[str] | None:
    """A heading may be a word too, so it counts only at the top of a spreadsheet, or of several columns."""
    for at, line in enumerate(lines[:_MOST_TITLE_LINES]):
        column = next((place for place, cell in enumerate(line.cells) if _is_heading(cell)), None)
        below = lines[at + 1 :]
        if column is not None and (below or is_sheet):
            in_columns = len(line.filled) > 1 and all(len(each.cells) == len(line.cells) for each in below)
            is_top = not at or lines[at - 1].number + 1 < line.number or len(line.filled) > 1
            is_top = is_top or all(
                " " in each.filled[0].strip() and each.text[0].isupper() for each in lines[:at]
            )
            if (is_sheet and is_top) or (in_columns and ", " not in line.text):
                whole = len(line.cells) == 1
                return [each.text if whole else "".join(each.cells[column : column + 1]) for each in below]
    return None


def _without_title(lines: Sequence[_Line], origin: str, is_sheet: bool) -> Sequence[_Line]:
    if len(lines) < 2 or len(lines[0].filled) > 1:
        return lines
    first, words = lines[0], split_words(lines[0].filled[0])
    gaps = [at for at in range(1, len(lines)) if lines[at - 1].number + 1 < lines[at].number]
    stands_apart = len(gaps) == 1 and gaps[0] <= min(_MOST_TITLE_LINES, len(lines) / 3)
    names_a_list = any(map(_is_heading, words))
    capitalised = not first.text.islower()
    if names_a_list and ((stands_apart and gaps == [1]) or (capitalised and (len(words) == 1 or is_sheet))):
        _log.warning("%s:%d: %s is passed over as a title", origin, first.number, first.filled[0].strip())
        return _without_title(lines[1:], origin, is_sheet)
    if len(words) > 1 and stands_apart and capitalised:
        raise CorpusError(
            f"{origin}:{first.number}: this may be a title or a phrase; remove the title, or the empty line below it"
        )
    if _is_heading(first.text):
        _log.warning(
            "%s:%d: %s is read as a word; if it is a heading, remove it", origin, first.number, words[0]
        )
    return lines


def _without_numbers(lines: Sequence[_Line]) -> Sequence[_Line]:
    """Drop a first column that only counts the rows."""
    firsts = [line.filled[0].strip(' ".)') if len(line.filled) > 1 else "" for line in lines]
    if len(lines) > 1 and any(firsts == [str(at + base) for at in range(len(lines))] for base in (0, 1)):
        return [line._replace(text=",".join(line.filled[1:]), cells=line.filled[1:]) for line in lines]
    return lines


def _listed(lines: Sequence[_Line], origin: str, is_sheet: bool) -> list[str]:
    one_to_a_line = any(len(line.filled) == 1 for line in lines)
    cells, split_lines = [], 0
    for line in lines:
        first, *rest = (_LIST_MARKS.sub("", cell).lstrip() for cell in line.filled)
        has_pause = len(rest) == 1 and re.fullmatch(r'[^\t;",،]+[,،] [^\t;",،]+', line.text.strip("\t,; "))
        is_sentence = has_pause and first[:1].isupper() and not rest[0][:1].isupper()
        if has_pause and one_to_a_line and not is_sentence:
            _log.warning(
                "%s:%d: this is read as one phrase; for two, write one on each line", origin, line.number
            )
        whole = is_sentence or (has_pause and one_to_a_line)
        cells += [line.text] if whole else line.filled
        split_lines += bool(rest) and not whole
    if is_sheet and split_lines and len(lines) > 1:
        raise CorpusError(f"{origin}: it has several columns; head the one with the words  word")
    return cells
