"""Generates the Python code that reproduces a recognizer. All values are written with `repr`."""

from dataclasses import asdict
from pathlib import Path

from dinsift.grammar.grammar import Grammar
from dinsift.models.file import BUNDLED_MODEL, is_model_file
from dinsift.recognizer import Recognizer, get_model_parts
from dinsift.result import MIN_CONFIDENCE
from dinsift.serve.settings import ServerSettings, is_loopback
from dinsift.serve.word_list import WordList

_TEMPLATE = """\
import {module}

{comment}recognizer = dinsift.load(
{load_arguments})
for utterance in recognizer.transcribe({transcribe_arguments}).utterances:
    if utterance.accepted:
        print(utterance.text, utterance.intent, utterance.values)
"""


def format_code_snippet(
    recognizer: Recognizer, word_list: WordList | None, settings: ServerSettings, workspace_model: Path | None
) -> str:
    """`word_list` is the source of the recognizer's grammar, if any. `workspace_model` stands for the download."""
    trained_model, typed_words = get_model_parts(recognizer.decoder)
    grammar = recognizer.decoder.grammar
    if typed_words and not grammar:
        return "# Type some words first.\n"
    if typed_words and trained_model and grammar:
        words = grammar.automaton.words
        trained_model = None if trained_model.states.unknown(words) == words else trained_model
    comment = ""
    model_argument = None
    if trained_model:
        model_path = next(filter(is_model_file, recognizer.inputs), workspace_model)
        if workspace_model and model_path == workspace_model.absolute():
            comment = '# "Download the model" gives model.dinsift.\n'
            model_argument = repr("model.dinsift")
        else:
            model_argument = (
                repr("bundled") if model_path == BUNDLED_MODEL else _format_path(str(model_path), settings)
            )
    arguments = [_format_path(typed_words.pretrained_model, settings) if typed_words else model_argument]
    if grammar:
        arguments.append(_format_word_list(word_list) if word_list else _format_grammar(grammar))
    if typed_words or recognizer.decoder.language != "en":
        arguments.append(f"language={recognizer.decoder.language!r}")
    if typed_words and typed_words.spellings:
        arguments.append(f"spellings={typed_words.spellings!r}")
    if typed_words and model_argument:
        arguments.append(f"taught={model_argument}")
    return _TEMPLATE.format(
        module=_get_grammar_module(grammar),
        comment=comment,
        load_arguments="".join(f"    {argument},\n" for argument in arguments),
        transcribe_arguments=", ".join([repr("order.wav"), *_format_stream_options(settings)]),
    )


def _format_path(path: str, settings: ServerSettings) -> str:
    """A client on another machine gets only the file's name, because it cannot use the server's directories."""
    return repr(path if is_loopback(settings.host) else Path(path).name)


def _format_word_list(word_list: WordList) -> str:
    phrases = list(word_list.phrases)
    if word_list.is_repeated:
        return f"grammar=dinsift.Grammar.of_words({phrases!r}, repeated=True)"
    return f"words={phrases!r}"


def _format_grammar(grammar: Grammar) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in grammar.store().items() if value)
    return f"grammar={_get_grammar_module(grammar)}.{type(grammar).__name__}.from_text({arguments})"


def _get_grammar_module(grammar: Grammar | None) -> str:
    """A subclass, such as that of Home Assistant's sentences, is not in the package's namespace."""
    return "dinsift" if grammar is None or type(grammar) is Grammar else type(grammar).__module__


def _format_stream_options(settings: ServerSettings) -> list[str]:
    options: dict[str, object] = {"wake": settings.wake, "gate_db": settings.gate_db}
    if settings.min_confidence != MIN_CONFIDENCE:
        options["min_confidence"] = settings.min_confidence
    arguments = _format_keywords(options)
    if settings.endpointing and (rules := _format_keywords(asdict(settings.endpointing))):
        arguments.append(f"endpointing=dinsift.Endpointing({', '.join(rules)})")
    return arguments


def _format_keywords(values: dict[str, object]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items() if value is not None]
