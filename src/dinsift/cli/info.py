from pathlib import Path
from typing import Annotated

from typer import Argument

from dinsift.cli.console import print_table
from dinsift.errors import SettingsError
from dinsift.words import list_words


def info(
    model: Annotated[Path | None, Argument(help="A model file. By default, the English digits.")] = None,
) -> None:
    """Describe a model: its words, its parts and how it was trained."""
    from dinsift.decoding.hmm.scoring import lookahead_seconds
    from dinsift.models.file import format_version, model_path, read_model_file
    from dinsift.models.whisper.download import is_pretrained

    if is_pretrained(model):
        raise SettingsError(
            f"{model} is pretrained, and has no words of its own; info describes trained models"
        )
    path = model_path(model)
    loaded, typed_words = read_model_file(path)
    if typed_words:
        vocabulary = typed_words.grammar.automaton.words if typed_words.grammar else ()
        typed_summary = [
            ("pretrained model", typed_words.pretrained_model),
            ("language", typed_words.language),
            ("typed words", list_words(vocabulary, len(vocabulary))),
        ]
        print_table(typed_summary, "<<")
    if not loaded:
        return
    features, facts = loaded.features, dict(loaded.training)
    takes = facts.pop("takes", {})
    compared = facts.pop("compared", {})
    summary = {
        "file": f"{path} ({path.stat().st_size / 1e6:.2f} MB, format version {format_version(path)})",
        "system": loaded.system,
        "scorer": f"{len(loaded.states)} states; {loaded.scorer.describe()}",
        "features": f"{features.sample_rate} Hz, {features.energy} energy, {features.normalisation} normalisation",
        "look-ahead": f"{lookahead_seconds(loaded):.2f} s",
        "grammar": loaded.grammar.name if loaded.grammar else "none: any sequence of the words",
        "training": ", ".join(f"{name} {value}" for name, value in facts.items() if value is not None),
    }
    if {"mel", "mfcc"}.isdisjoint(loaded.scorer.features) and "spectrum" in loaded.scorer.features:
        summary["features"] = "16000 Hz, 40 log mel bands"
    if loaded.scorer.features == ("waveform",):
        summary["features"] = "16000 Hz, those of a pretrained encoder"
    if compared:
        summary["held-out errors"] = ", ".join(f"{name} {percent}%" for name, percent in compared.items())
    print_table(list(summary.items()), "<<")
    print()
    words = zip(loaded.states.words, loaded.states.lengths, strict=True)
    rows = [(str(length), str(takes.get(word, "")), word) for word, length in words]
    print_table([("states", "takes", "word"), *rows], ">><")
