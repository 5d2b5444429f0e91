"""Why Sun et al.'s fusion follows the sparse stream here: its sparsity, its solver, and the GMM's margins.

All is measured on a third of the training speakers, who are held out, so settings may be chosen by it.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import dinsift
from benchmarks.report import data_folder, percents, print_header, print_row
from benchmarks.sweep import COMPARISON, mixture
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.joining import write_strings
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.table import write_manifest
from dinsift.decoding.hmm.alignment import align_states, transcript_graph
from dinsift.decoding.hmm.states import FIRST_WORD_STATE
from dinsift.experiments.reading import read_recipe
from dinsift.features.frontend import features_of
from dinsift.models.sparse.model import Exemplars, exemplars_of
from dinsift.units import MIXING_RATE, Floats
from dinsift.wer import ErrorCounts

RECIPE = Path(__file__).parents[1] / "recipes/sun.toml"
SNRS = ("clean", 10, -5)
SPARSITIES = (0.2, 0.65, 1.3, 2.6, 5)
ARABIC_STRINGS = 10


class Trial(NamedTuple):
    words: Sequence[str]
    mel: Floats
    gmm_scores: Floats


def split(data: Path, corpus: str, folder: Path) -> tuple[Path, Path]:
    """Return the lists to train on and to test on. Only AN4's speakers say strings in English."""
    recordings = read_manifest(data / f"{corpus}-train.tsv")
    candidates = [each for each in recordings if len(each.words) > 1] or recordings
    held_out = sorted({each.speaker for each in candidates})[::3]
    lists = folder / "train.tsv", folder / "test.tsv"
    for file, is_test in zip(lists, (False, True), strict=True):
        own = [each for each in recordings if (each.speaker in held_out) == is_test]
        write_manifest(file, [(each.path, " ".join(each.words), each.speaker) for each in own])
    if corpus == "arabic":
        return lists[0], write_strings(read_manifest(lists[1]), folder, ARABIC_STRINGS)
    return lists


def trained(data: Path, corpus: Path, window: int) -> dinsift.Recognizer:
    variants = read_recipe(RECIPE, data).variants
    paper = next(each.settings for each in variants if each.system.name == "GMM/SC(1)")
    paper = replace(paper, sparse=replace(paper.sparse, window=window))
    options = {each.name: getattr(paper, each.name) for each in fields(paper)}
    return dinsift.train(corpus, system="gmm+sc", noise=data / "noise/train", **options)


def trials_of(recognizer: dinsift.Recognizer, test: Path, data: Path, snr: float | str) -> list[Trial]:
    model, noises, trials = recognizer.model, read_noises(data / "noise/train"), []
    for number, each in enumerate(read_manifest(test)):
        features = features_of(
            mixture(each.read(MIXING_RATE), number, noises, snr), MIXING_RATE, model.features
        )
        trials.append(Trial(each.words, features["mel"], model.scorer.parts["gmm"].push(features, last=True)))
    return trials


def accuracy(recognizer: dinsift.Recognizer, trials: Sequence[Trial], scores: Sequence[Floats]) -> float:
    heard = (recognizer.decoder.decode(each, dinsift.Endpointing()) for each in scores)
    counts = (COMPARISON.tally(trial.words, words) for trial, words in zip(trials, heard, strict=True))
    return 100 - sum(counts, ErrorCounts()).word_error_percent


def three_systems(recognizer: dinsift.Recognizer, sc: Exemplars, trials: Sequence[Trial]) -> str:
    """Return the accuracies of SC(base), SC(1) and GMM/SC(1)."""
    posteriors = [sc.posteriors(each.mel, None) for each in trials]
    base, best = ([replace(sc, best_states=count).scores(each) for each in posteriors] for count in (None, 1))
    fused = [trial.gmm_scores + own for trial, own in zip(trials, best, strict=True)]
    return " / ".join(percents(accuracy(recognizer, trials, each) for each in (base, best, fused)))


def print_margins(recognizer: dinsift.Recognizer, trials: Sequence[Trial]) -> None:
    """By how much does the GMM prefer the true state, where the classifier names another word?"""
    model, margins, spoken = recognizer.model, [], 0
    for words, mel, scores in trials:
        truth, _ = align_states(transcript_graph(words, model.states, model.search), scores, np.inf)
        named, numbers = exemplars_of(model).posteriors(mel, None).argmax(axis=1), model.states.word_numbers
        wrong = (truth >= FIRST_WORD_STATE) & (numbers[named] != numbers[truth])
        margins += [*(scores[wrong, truth[wrong]] - scores[wrong, named[wrong]])]
        spoken += (truth >= FIRST_WORD_STATE).sum()
    print_header("Frames of another word %", "the GMM's median margin", "its 99th percentile")
    print_row(*percents([100 * len(margins) / spoken, *np.percentile(margins, [50, 99])]))


def measure(data: Path, corpus: str, folder: Path) -> None:
    train, test = split(data, corpus, folder)
    for window in (10, 30):
        recognizer = trained(data, train, window)
        sc = exemplars_of(recognizer.model)
        by_snr = [trials_of(recognizer, test, data, snr) for snr in SNRS]
        print_header(f"{corpus}, T = {window}: SC(base) / SC(1) / GMM/SC(1)", *map(str, SNRS))
        print_row(
            "GMM", *percents(accuracy(recognizer, own, [each.gmm_scores for each in own]) for own in by_snr)
        )
        for sparsity in SPARSITIES:
            own = replace(sc, dictionary=replace(sc.dictionary, sparsity=sparsity))
            print_row(f"Sparsity {sparsity}", *(three_systems(recognizer, own, each) for each in by_snr))
    print_margins(recognizer, by_snr[0])
    if corpus == "digits":
        print_header(f"Solver, at sparsity {sc.dictionary.sparsity}", "clean", "-5")
        for solver in ("tuned", "plain"):
            print_row(
                solver, *(three_systems(recognizer, replace(sc, solver=solver), each) for each in by_snr[::2])
            )


def main() -> None:
    data = data_folder(__doc__).resolve()
    for corpus in ("arabic", "digits"):
        with tempfile.TemporaryDirectory() as folder:
            measure(data, corpus, Path(folder))


if __name__ == "__main__":
    main()
