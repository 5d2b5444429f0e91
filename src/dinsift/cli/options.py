"""Several commands share these options."""

import logging
import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import dinsift
from dinsift.settings import Solver

FormatName = Literal["text", "tsv", "jsonl", "ctm", "srt", "vtt", "textgrid"]
_LIST_SUFFIXES = (".txt", ".csv", ".tsv")
_MAX_TYPED_WORDS = 100_000
_SECONDS = re.compile(r"\d*\.?\d+")

_log = logging.getLogger(__name__)


ModelOption = Annotated[
    Path | None,
    Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="A model file; whisper-tiny, whisper-base or whisper-small; or a folder with Whisper."
        " By default, the bundled English digits if they will do, and otherwise whisper-base.",
    ),
]
GrammarOption = Annotated[
    Path | None, Option("--grammar", "-g", metavar="FILE", help="A JSGF grammar of what may be said.")
]
WordsOption = Annotated[
    str | None,
    Option(
        "--words",
        "-w",
        metavar="LIST",
        help='What may be said, as in "lights on, lights off"; or a .txt file.',
    ),
]
LanguageOption = Annotated[
    str, Option("--language", "-l", metavar="CODE", help="The language of typed words, such as de or ar.")
]
SpellingOption = Annotated[
    list[str] | None,
    Option(
        "--spelling",
        metavar="WORD=SPELLING",
        help="How an odd word sounds, as in siobhan=shivawn. Repeatable.",
    ),
]
TaughtOption = Annotated[
    Path | None,
    Option("--taught", metavar="MODEL", help="A model that knows some of the typed words by their sound."),
]
NoiseOption = Annotated[
    list[Path] | None,
    Option("--noise", metavar="PATH", help="A noise file, or a folder of them. Repeatable."),
]
KnownNoiseOption = Annotated[
    list[Path] | None,
    Option(
        "--known-noise", metavar="PATH", help="Add exemplars of this noise to a sparse model. Repeatable."
    ),
]
SolverOption = Annotated[
    Solver | None, Option(help="For a sparse model. The plain one is slower than real time.")
]
MouthOnlyOption = Annotated[
    bool, Option("--mouth-only", help="The video shows a mouth and not a whole face.")
]
RejectOption = Annotated[
    bool,
    Option(help="Give no words for speech that is not the model's words or not a sentence of the grammar."),
]
WakeOption = Annotated[
    str | None, Option("--wake", metavar="WORDS", help="Take only what follows these words of the model.")
]
GateOption = Annotated[
    float | None, Option("--gate", metavar="DB", help="Ignore voices this far below the user's. Try 15.")
]
MinConfidenceOption = Annotated[
    float,
    Option(
        "--min-confidence",
        metavar="P",
        help="Reject an utterance with less confidence than this, from 0 to 1.",
    ),
]
EndpointOption = Annotated[
    list[str] | None,
    Option(
        "--endpoint",
        metavar="RULE=SECONDS",
        help="The pause that ends a closed, whole or unfinished sentence, or the longest utterance. Repeatable.",
    ),
]
DeviceOption = Annotated[
    str | None, Option("--device", metavar="NAME", help="A microphone's number, or a part of its name.")
]
FormatOption = Annotated[
    FormatName, Option("--format", "-f", case_sensitive=False, help="The output format.")
]
OutDirOption = Annotated[
    Path | None,
    Option("--out-dir", metavar="DIR", help="Write one file for each recording into this folder."),
]
ForceOption = Annotated[
    bool, Option("--force", help="Replace a file that dinsift did not write. An input is never replaced.")
]
RawOption = Annotated[
    str | None,
    Option(
        "--raw",
        metavar="ENCODING:RATE[:CHANNELS]",
        help="The format of headerless audio, such as s16le:16000.",
    ),
]
SeedOption = Annotated[int, Option("--seed", min=0, metavar="N", help="The same seed gives the same result.")]
JobsOption = Annotated[
    int | None,
    Option("--jobs", "-j", min=1, metavar="N", help="Processes to use. By default, one for each core."),
]
SameOption = Annotated[
    list[str] | None, Option("--same", metavar="A=B", help="Count words as equal, as in oh=zero. Repeatable.")
]
JsonOption = Annotated[
    Path | None, Option("--json", metavar="FILE", help="Write the figures to this file too.")
]


def as_audio(path: str | Path, raw: str | None) -> str | Path | dinsift.RawAudio:
    return dinsift.RawAudio.parse(path, raw) if raw else path


def endpointing(pairs: Iterable[str] | None) -> dinsift.Endpointing:
    names, rules = [each.name for each in fields(dinsift.Endpointing)], {}
    for pair in pairs or ():
        name, _, seconds = pair.partition("=")
        if name not in names or not _SECONDS.fullmatch(seconds):
            raise dinsift.SettingsError(
                f"--endpoint takes RULE=SECONDS, as in whole=0.8, not {pair!r}; the rules are {', '.join(names)}"
            )
        rules[name] = float(seconds)
    return dinsift.Endpointing(**rules)


def open_model(
    model: Path | str | None,
    grammar: Path | dinsift.Grammar | None = None,
    words: str | None = None,
    language: str = "en",
    spelling: list[str] | None = None,
    taught: Path | None = None,
    *,
    also: Iterable[str] = (),
    wake: str | None = None,
    known_noise: list[Path] | None = None,
    solver: Solver | None = None,
) -> dinsift.Recognizer:
    """The default model must `also` have the words of these texts, and with a grammar the `wake` word."""
    from dinsift.recognizer import default_model
    from dinsift.words import list_words, split_words, unknown_words

    compiled_grammar = read_grammar(grammar, words, language)
    required_words = [*split_words(" ".join(also), language)]
    if compiled_grammar:
        required_words += [*compiled_grammar.automaton.words, *split_words(wake or "", language)]
    spellings = parse_spellings(spelling or ())
    unused_words = unknown_words(split_words(" ".join(spellings), language), required_words)
    if required_words and unused_words:
        _log.warning("A spelling is given for %s, which is not among the words", list_words(unused_words))
    if taught and not compiled_grammar:
        raise dinsift.SettingsError(
            "--taught joins typed words, so it needs --words or --grammar; alone, it is a --model"
        )
    selected_model = model or (None if taught else default_model(required_words, language))
    recognizer = dinsift.load(
        selected_model, grammar=compiled_grammar, language=language, spellings=spellings, taught=taught
    )
    if words and _is_list_file(words):
        recognizer = dinsift.Recognizer(recognizer.decoder, [*recognizer.inputs, words])
    if known_noise:
        recognizer = recognizer.with_noise(known_noise)
    return recognizer.with_solver(solver) if solver else recognizer


def read_grammar(
    grammar: Path | dinsift.Grammar | None, words: str | None, language: str
) -> dinsift.Grammar | None:
    """Compile the value of `--grammar` or `--words`."""
    from dinsift.grammar.grammar import typed_grammar

    if words and words.lower().endswith((".gram", ".jsgf")):
        raise dinsift.SettingsError(f"{words} is a grammar; give it as --grammar")
    phrases = _read_word_list(words, language) if words and _is_list_file(words) else words
    return typed_grammar(grammar, phrases, language)


def _is_list_file(words: str) -> bool:
    return words.lower().endswith(_LIST_SUFFIXES) and "," not in words


def _read_word_list(name: str, language: str) -> list[str]:
    from dinsift.data.workspace.word_list import read_phrases
    from dinsift.files import SMALL_FILE, read_text

    text = read_text(Path(name), dinsift.GrammarError, SMALL_FILE)
    return read_phrases(text, name, _MAX_TYPED_WORDS, language)


def parse_spellings(pairs: Iterable[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for pair in pairs:
        word, _, spelling = pair.rpartition("=")
        if not (word.strip() and spelling.strip()):
            raise dinsift.SettingsError(
                f"--spelling takes WORD=SPELLING, as in siobhan=shivawn, not {pair!r}"
            )
        spellings.setdefault(word, []).append(spelling)
    return spellings
