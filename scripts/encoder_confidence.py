"""Fit the calibration that `encoder` models of few speakers share. `src/dinsift/bundled/MODEL_CARD.md` describes it."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

import dinsift
from benchmarks.report import first_takes, listed
from dinsift.augment.development import CLEAN_DB, make_development_set
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run
from dinsift.data.shards import read_shards
from dinsift.decoding.confidence import utterance_features
from dinsift.decoding.hmm.model import HmmModel
from dinsift.models.encoder.calibration import BUNDLED_CALIBRATION, STRANGER_ALLOWANCE
from dinsift.models.encoder.embedding import EmbeddingStream
from dinsift.models.encoder.prototypes import Prototypes
from dinsift.models.encoder.train import pretrained_embedder
from dinsift.models.gmm.bootstrap import align_corpus
from dinsift.parallel import Workers, no_progress
from dinsift.seeds import generator
from dinsift.settings import MOST_FALSE_REJECTS, TrainingSettings
from dinsift.training.calibration import calibrate, least_odds
from dinsift.training.development import LabelledUtterance, decode_examples
from dinsift.training.pipeline import vocabulary_of
from dinsift.units import Floats

_CORPORA = ("arabic-train", "commands-train")
_TEACHERS = 6
_VOCABULARIES = (10, 10, 7, 5, 3)
_OTHER_TAKES = 500
_NEGATIVES = {"talk-train": 50, "events-train": 69, "digits-train": 250, "voices-train": 40}
_SECONDS = 2400


class Example(NamedTuple):
    embeddings: Floats
    words: list[str]
    snr_db: float


def taught(takes: Sequence[Recording], folder: Path) -> HmmModel:
    """The calibration plays no part in training, so an older one will do."""
    return dinsift.train(listed(takes, folder / "takes.tsv"), system="encoder").model


def examples(run: Run, takes: Sequence[Recording], negatives: Sequence[Recording]) -> Iterator[Example]:
    shards = read_shards(run, [*takes, *negatives], skip_bad=False)
    aligned = align_corpus(run, [each for each in shards if each.recordings[0].words], vocabulary_of(takes))
    aligned = replace(aligned, negatives=[each for each in shards if not each.recordings[0].words])
    for batch in chain(*make_development_set(run, aligned, _SECONDS, (), frozenset(["waveform"]))):
        for waveform, words, snr in zip(*map(batch.store.read, ("waveform", "words", "snr")), strict=True):
            rows = EmbeddingStream(pretrained_embedder()).push(waveform.astype(np.float32).ravel(), last=True)
            yield Example(rows, [aligned.states.words[number] for number in words], snr.item())


def _is_free(recording: Recording) -> bool:
    """FSDD's share-alike terms must not pass on to users' models."""
    return recording.path.parent.name != "fsdd"


def episodes(data: Path, corpus: str, run: Run) -> tuple[list[HmmModel], list[Example]]:
    """Return models of three takes by one speaker each, and examples of other takes and of other sounds."""
    rng, recordings = generator(0, corpus), read_manifest(data / f"{corpus}.tsv")

    def some(among: Sequence[Recording], count: int) -> list[Recording]:
        return [among[at] for at in rng.permutation(len(among))[:count]]

    teachers = list(first_takes(recordings, 3).values())
    teachers = teachers[:: len(teachers) // _TEACHERS][:_TEACHERS]
    used = set(chain(*teachers))
    negatives = [
        replace(each, words=())
        for name, count in _NEGATIVES.items()
        for each in some([*filter(_is_free, read_manifest(data / f"{name}.tsv"))], count)
    ]
    others = some([each for each in recordings if each not in used], _OTHER_TAKES)
    return [taught(takes, run.folder) for takes in teachers], list(examples(run, others, negatives))


def decoded(models: Sequence[HmmModel], heard: Sequence[Example]) -> Iterator[LabelledUtterance]:
    """Users teach more words or fewer. The words that a smaller model lacks are its hardest negatives."""
    for number, (model, size) in enumerate(product(models, _VOCABULARIES)):
        rng, scorer = generator(0, "vocabulary", number), model.scorer
        kept = sorted(rng.permutation(len(model.states.words))[:size].tolist())
        assert isinstance(scorer, Prototypes)
        scorer, states = scorer.only(model.states, kept), model.states.only(kept)
        rows = (
            (scorer.scores(each.embeddings), [] if states.unknown(each.words) else each.words, each.snr_db)
            for each in heard[number % 2 :: 2]
            if len(states.unknown(each.words)) in (0, len(set(each.words)))
        )
        yield from decode_examples(replace(model, states=states, scorer=scorer), rows, rng).utterances


def save(utterances: Sequence[LabelledUtterance]) -> None:
    """The thresholds are for quiet alone. Those that spare strangers in heavy noise let in too many other words."""
    model = calibrate(utterances, len(utterances), 0)
    utterances = [each for each in utterances if each.snr_db == CLEAN_DB]
    features = [utterance_features(each.features, model.word(each.features.words)) for each in utterances]
    odds, percents = (
        model.in_vocabulary(np.array(features)),
        np.arange(0, STRANGER_ALLOWANCE * MOST_FALSE_REJECTS + 0.1, 0.5),
    )
    thresholds = np.array([percents, [least_odds(utterances, odds, each / 100) for each in percents]])
    arrays = {name: np.ascontiguousarray(array) for name, array in model.store().items()}
    safetensors.numpy.save_file(arrays | {"thresholds": thresholds}, BUNDLED_CALIBRATION)


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = Run(TrainingSettings(), Path(folder), Workers(), no_progress)
        save([each for corpus in _CORPORA for each in decoded(*episodes(data, corpus, run))])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
    main(parser.parse_args().data)
