"""The pipeline leads from a corpus to a recogniser."""

import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from dinsift.arguments import checked
from dinsift.audio.mixing import noise_files, read_noises
from dinsift.augment.noise import store_noises
from dinsift.data.corpus.manifest import corpus_files, in_order, read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Run
from dinsift.data.shards import Aligned, Shard, read_shards
from dinsift.data.splits import hold_out
from dinsift.decoding.hmm.decoder import HmmDecoder
from dinsift.decoding.hmm.model import HmmModel
from dinsift.errors import CorpusError, SettingsError, needing_extra
from dinsift.files import PathLike
from dinsift.grammar.grammar import Grammar, as_grammar
from dinsift.models.gmm.bootstrap import align_corpus
from dinsift.models.protocol import find_system
from dinsift.parallel import Progress, local_workers, no_progress
from dinsift.recognizer import Recognizer
from dinsift.settings import TrainingSettings
from dinsift.training.systems import AUTO, TrainingRequest, build_models
from dinsift.words import MAX_VOCABULARY_SIZE, word_key

_RECORDINGS_A_WORKER = 20
_FEWEST_NEGATIVES_TO_SPLIT = 6
_RECORDED_SETTINGS = ("condition", "effort", "false_rejects", "seed", "gaussians", "states_per_word")

_log = logging.getLogger(__name__)


@checked
def train(
    corpus: PathLike,
    *,
    system: str = "auto",
    noise: PathLike | Iterable[PathLike] = (),
    grammar: PathLike | Grammar | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Recognizer:
    """Learn the words of a manifest. `options` are the fields of `TrainingSettings`, such as `condition`.

    The same corpus, noise and options give the same model, whatever the number of `jobs`.
    """
    options |= {"noise": noise, "grammar": grammar, "skip_bad": skip_bad, "jobs": jobs, "progress": progress}
    return train_systems(corpus, [system], **options)[0]


@checked
def train_systems(
    corpus: PathLike,
    systems: Sequence[str],
    *,
    noise: PathLike | Iterable[PathLike] = (),
    grammar: PathLike | Grammar | None = None,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Recognizer]:
    """Return what `train` would give for each of several systems. The parts that they share are trained once."""
    settings, own_grammar = TrainingSettings(**options), as_grammar(grammar)
    check_systems(systems)
    recordings = read_corpus(corpus, own_grammar)
    with local_run(settings, jobs, len(recordings), progress) as run:
        requests = [TrainingRequest(name, settings) for name in systems]
        models = list(train_models(run, recordings, noise, requests, skip_bad=skip_bad))
    inputs = [*corpus_files(corpus, recordings), *noise_files(noise)]
    return [Recognizer(HmmDecoder(replace(model, grammar=own_grammar)), inputs) for model in models]


@contextmanager
def local_run(
    settings: TrainingSettings, jobs: int | None, recordings: int, progress: Progress
) -> Iterator[Run]:
    with (
        tempfile.TemporaryDirectory(prefix="dinsift-") as folder,
        local_workers(jobs, recordings // _RECORDINGS_A_WORKER) as workers,
    ):
        yield Run(settings, Path(folder), workers, progress)


def check_systems(names: Iterable[str]) -> None:
    systems = [find_system(name) for name in names if name != AUTO]
    for system in systems:
        if system.fetch:
            system.fetch()
    if any(system.needs_torch for system in systems):
        with needing_extra("train", "the network", SettingsError):
            import torch  # noqa: F401


def read_corpus(
    corpus: PathLike, grammar: Grammar | None, known: Sequence[str] = (), language: str = "en"
) -> list[Recording]:
    language = grammar.language if grammar else language
    recordings = _with_one_spelling(in_order(read_manifest(corpus, language)), known)
    if unwritten := [each for each in recordings if each.label and not each.words]:
        raise CorpusError(
            f"{unwritten[0].origin}: this row has an intent but no text, and training needs its words"
        )
    if not (vocabulary := vocabulary_of(recordings)):
        raise CorpusError(f"{corpus}: no recording has a transcript")
    if (count := len({*vocabulary, *known})) > MAX_VOCABULARY_SIZE:
        raise CorpusError(
            f"{corpus}: a model can have {MAX_VOCABULARY_SIZE:,} different words, and this would have {count:,}"
        )
    if grammar:
        grammar.check_words(vocabulary, "the corpus")
    return recordings


def train_models(
    run: Run,
    recordings: Sequence[Recording],
    noise: PathLike | Iterable[PathLike],
    requests: Sequence[TrainingRequest],
    *,
    skip_bad: bool = False,
    calibrated: bool = True,
) -> Iterator[HmmModel]:
    """Yield each model as soon as it is made."""
    noises, vocabulary = store_noises(run.folder, read_noises(noise)), vocabulary_of(recordings)
    aligned = _prepare(run, read_shards(run, recordings, skip_bad=skip_bad), vocabulary)
    facts = {
        "recordings": len(aligned.recordings),
        "speakers": len({recording.speaker for recording in aligned.recordings} - {""}),
        "negatives": sum(len(shard.recordings) for shard in aligned.negatives),
        "noises": len(noises),
        "takes": {word: aligned.takes[word] for word in vocabulary},
    }
    models = build_models(run, aligned, noises, requests, calibrated=calibrated)
    for request, model in zip(requests, models, strict=True):
        settings = {name: getattr(request.settings, name) for name in _RECORDED_SETTINGS}
        yield replace(model, training=settings | facts | {**model.training})
    for tidy in run.on_success:
        tidy()


def vocabulary_of(recordings: Iterable[Recording]) -> list[str]:
    return sorted({word for recording in recordings for word in recording.words})


def _prepare(run: Run, shards: Sequence[Shard], vocabulary: Sequence[str]) -> Aligned:
    wordless = [shard for shard in shards if not shard.recordings[0].words]
    negatives = [recording for shard in wordless for recording in shard.recordings]
    if negatives:
        _log.warning(
            "Rows without a transcript are taught as sounds to reject: %d, such as %s",
            len(negatives),
            negatives[0].origin,
        )
    aligned = align_corpus(run, [shard for shard in shards if shard.recordings[0].words], vocabulary)
    held_out = hold_out(aligned.recordings, run.settings.seed)
    if len(negatives) >= _FEWEST_NEGATIVES_TO_SPLIT:
        held_out |= hold_out(negatives, run.settings.seed)
    return replace(aligned, negatives=wordless, held_out=held_out)


def _with_one_spelling(recordings: Sequence[Recording], known: Iterable[str]) -> list[Recording]:
    """Spellings that count as the same word all become the first of them."""
    spellings = {word_key(word): word for word in known}
    respelt = ([spellings.setdefault(word_key(word), word) for word in each.words] for each in recordings)
    return [replace(each, words=tuple(words)) for each, words in zip(recordings, respelt, strict=True)]
