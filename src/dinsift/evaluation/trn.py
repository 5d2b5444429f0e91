"""sclite's trn format has one sentence a line, with its id in brackets at the end."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from dinsift.arguments import checked
from dinsift.errors import CorpusError
from dinsift.files import PathLike, read_text
from dinsift.wer import ErrorCounts, WordAligner
from dinsift.words import list_words, word_key

_MOST_WORDS_A_LINE = 50_000  # the time grows with the square

_log = logging.getLogger(__name__)


class _Sentence(NamedTuple):
    name: str
    words: list[str]
    line: int


@checked
def score(reference: PathLike, hypothesis: PathLike, *, same: Iterable[Sequence[str]] = ()) -> ErrorCounts:
    """A sentence without a hypothesis counts as wholly deleted. Those with alternations are left out."""
    aligner = WordAligner(same)
    said, heard = _read_trn(Path(reference)), _read_trn(Path(hypothesis))
    if not said:
        raise CorpusError(f"{reference}: no sentences")
    for key, sentence in heard.items():
        if key not in said:
            raise CorpusError(f"{hypothesis}:{sentence.line}: ({sentence.name}) is not in {reference}")
    total, skipped, missing = ErrorCounts(), [], []
    for key, sentence in said.items():
        words = heard[key].words if key in heard else []
        if any(word.startswith("{") for word in (*sentence.words, *words)):
            skipped.append(sentence.name)
        else:
            total += aligner.tally(sentence.words, words)
            missing += [] if key in heard else [sentence.name]
    if missing:
        _log.warning("%s: counted as wholly deleted, for want of a line: %s", hypothesis, list_words(missing))
    if skipped:
        _log.warning("left out, because they have { alternations }: %s", list_words(skipped))
    return total


def _read_trn(path: Path) -> dict[str, _Sentence]:
    sentences: dict[str, _Sentence] = {}
    for number, line in enumerate(read_text(path, CorpusError).split("\n"), start=1):
        if not line.strip() or line.startswith(";;"):
            continue
        text, _, ending = line.rpartition("(")
        if "(" not in line or not (found := re.fullmatch(r"([^()]+)\)\s*", ending)):
            raise CorpusError(f"{path}:{number}: a line ends with its id in brackets, as in  one two (take7)")
        sentence = _Sentence(found[1].strip(), text.split(), number)
        if len(sentence.words) > _MOST_WORDS_A_LINE:
            raise CorpusError(f"{path}:{number}: a line may have {_MOST_WORDS_A_LINE:,} words; split it")
        if (first := sentences.setdefault(word_key(sentence.name), sentence)) is not sentence:
            raise CorpusError(f"{path}:{number}: ({sentence.name}) is already on line {first.line}")
    return sentences
