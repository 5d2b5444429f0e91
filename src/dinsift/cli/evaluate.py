from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dinsift
from dinsift.cli import error_counts, options
from dinsift.cli.console import complain, print_table, progress_display, tell
from dinsift.cli.figures import json_output, write_json
from dinsift.outputs import claim_all
from dinsift.result import MIN_CONFIDENCE

if TYPE_CHECKING:
    from dinsift.data.conditions import Snr
    from dinsift.evaluation.results import Evaluation


def evaluate(
    corpus: Annotated[Path, typer.Argument(help="A manifest of recordings and what was said in them.")],
    model: options.ModelOption = None,
    grammar: options.GrammarOption = None,
    words: options.WordsOption = None,
    language: options.LanguageOption = "en",
    spelling: options.SpellingOption = None,
    taught: options.TaughtOption = None,
    noise: options.NoiseOption = None,
    snr: Annotated[
        str | None, typer.Option(metavar="LIST", help="SNRs in dB. With --noise, clean,10,0 by default.")
    ] = None,
    same: options.SameOption = None,
    min_confidence: options.MinConfidenceOption = MIN_CONFIDENCE,
    endpoint: options.EndpointOption = None,
    json_file: options.JsonOption = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write an HTML page with plots and the worst recordings."),
    ] = None,
    force: options.ForceOption = False,
    seed: options.SeedOption = 0,
    jobs: options.JobsOption = None,
    known_noise: options.KnownNoiseOption = None,
    solver: options.SolverOption = None,
) -> None:
    """Count a model's errors with rejection off, and its false rejects and false accepts with it on."""
    from dinsift.audio.mixing import noise_files
    from dinsift.data.corpus.manifest import corpus_files
    from dinsift.evaluation.results import Evaluation
    from dinsift.report.output import report_output

    snrs = None if snr is None else [_parse_snr(item) for item in snr.replace(",", " ").split()]
    recognizer = options.open_model(
        model, grammar, words, language, spelling, taught, known_noise=known_noise, solver=solver
    )
    if output := json_file and json_output(json_file, Evaluation({}, {}, {}, [], {}).as_dict()):
        inputs = chain(recognizer.inputs, corpus_files(corpus), noise_files(noise or ()))
        claim_all([output, *([report_output(report)] if report else [])], inputs, force=force)
    with progress_display() as progress:
        evaluation = dinsift.evaluate(
            recognizer,
            corpus,
            noise=noise or (),
            snrs=snrs,
            same=error_counts.parse_same(same),
            min_confidence=min_confidence,
            endpointing=options.endpointing(endpoint),
            seed=seed,
            report=report,
            force=force,
            jobs=jobs,
            progress=progress,
        )
    for word, origin in evaluation.unknown_words.items():
        owner = "grammar" if recognizer.decoder.has_open_vocabulary else "model"
        tell(f"warning: {origin}: the {owner} lacks the word {word}, so it counts as an error")
    _print_evaluation(evaluation)
    if output:
        write_json(output, evaluation.as_dict())
    for failure in evaluation.failures:
        complain(f"{failure}; left out of the figures")
    if evaluation.failures:
        raise typer.Exit(1)


def _parse_snr(text: str) -> Snr:
    from dinsift.audio.mixing import check_snr

    if text.lower() == "clean":
        return "clean"
    try:
        check_snr(snr := float(text.replace("−", "-")))
    except ValueError:
        raise dinsift.SettingsError(
            f"--snr takes numbers and clean, as in clean,10,-5, not {text!r}"
        ) from None
    return snr


def _print_evaluation(evaluation: Evaluation) -> None:
    from dinsift.evaluation import summary

    has_intents = any(counts.labelled for counts in evaluation.intents.values())
    has_transcripts = any(counts.words for counts in evaluation.tallies.values())
    if not has_intents or has_transcripts or any(counts.strays for counts in evaluation.verdicts.values()):
        rows = [
            [snr, noise, *error_counts.cells(errors), *summary.format_rejection_counts(rejections)]
            for (snr, noise, errors), (_, _, rejections) in zip(
                summary.group_by_snr(evaluation.tallies),
                summary.group_by_snr(evaluation.verdicts),
                strict=True,
            )
        ]
        _print_rows([*error_counts.HEADINGS, *summary.REJECTION_HEADINGS], rows)
    if has_intents:
        rows = [
            [snr, noise, *summary.format_intent_counts(counts)]
            for snr, noise, counts in summary.group_by_snr(evaluation.intents)
        ]
        _print_rows(summary.INTENT_HEADINGS, rows)


def _print_rows(headings: Sequence[str], rows: list[list[str]]) -> None:
    print_table([["SNR", "noise", *headings], *rows], "><" + ">" * len(headings))
