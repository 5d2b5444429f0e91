"""A dataset is a recipe's corpus made ready: its recordings, their digests, and the cases to decode."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import groupby
from pathlib import Path

from dinsift.audio.mixing import read_noises
from dinsift.cache import Cache, digest, file_digest, read_sealed, write_sealed
from dinsift.data.conditions import Case, Noises, list_conditions
from dinsift.data.corpus.joining import write_strings
from dinsift.data.corpus.manifest import in_order, read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.errors import AudioError, CorpusError, DinsiftError, SettingsError
from dinsift.experiments.recipe import Corpus, Plan
from dinsift.files import describe
from dinsift.grammar.grammar import Grammar, as_grammar
from dinsift.parallel import in_chunks
from dinsift.report.results import TestSet
from dinsift.training.pipeline import read_corpus
from dinsift.wer import WordAligner

_CASES_A_CHUNK = 60


@dataclass(frozen=True)
class Chunk:
    """One task decodes a chunk, which has the cases of a few recordings."""

    cases: Sequence[Case]
    key: str


@dataclass(frozen=True)
class Dataset:
    name: str
    grammar: Grammar | None
    training: Sequence[Recording]
    training_key: str
    cases: TestSet
    chunks: Sequence[Chunk]


def read_test_noises(plan: Plan) -> Noises:
    sets = plan.recipe.noise.test
    return {(name, each.name): each for name in sets for each in read_noises(plan.all_in_data(sets[name]))}


def prepare(plan: Plan, name: str, noises: Noises, cache: Cache) -> Dataset:
    corpus = plan.recipe.corpora[name]
    grammar = as_grammar(plan.beside(corpus.grammar), corpus.language) if corpus.grammar else None
    language = grammar.language if grammar else corpus.language
    training = read_corpus(plan.in_data(corpus.train), grammar, (), language) if corpus.train else []
    recordings = _transcribed(plan.in_data(corpus.test), language)
    if corpus.strings:
        recordings = _strings(recordings, corpus.strings, cache)
    cases = list(_cases(plan, corpus, recordings, noises))
    noise_keys = {key: digest(each.samples) for key, each in noises.items()}
    chunks = [Chunk(own, _chunk_key(own, noise_keys, plan.recipe.seed)) for own in _in_chunks(cases)]
    everything = TestSet(cases, noises, plan.recipe.seed, WordAligner(corpus.same, corpus.last_words))
    return Dataset(name, grammar, training, recordings_key(training), everything, chunks)


def recordings_key(recordings: Sequence[Recording]) -> str:
    """Return a digest of their content, so that moving the files changes nothing, and changing one does."""
    key_of = functools.cache(file_digest)  # segments share their files
    parts = [(each.span, each.channel, each.raw and astuple(each.raw)[1:]) for each in recordings]
    labels = [(each.words, each.speaker, each.video.mouth_only) for each in recordings]
    return digest(parts, labels, [_file_keys(each, key_of) for each in recordings])


def _file_keys(recording: Recording, key_of: Callable[[Path], str]) -> list[str]:
    try:
        return [*map(key_of, dict.fromkeys([recording.path, Path(recording.video.path)]))]
    except OSError as cause:
        fault = AudioError(f"{cause.filename}: {describe(cause)}")
        fault.__cause__ = cause
        raise recording.locate(fault) from cause


def _transcribed(manifest: Path, language: str) -> list[Recording]:
    recordings = [recording for recording in in_order(read_manifest(manifest, language)) if recording.words]
    if not recordings:
        raise CorpusError(f"{manifest}: no recording has a transcript")
    return recordings


def _strings(singles: Sequence[Recording], count: int, cache: Cache) -> list[Recording]:
    seal = cache.file("strings", recordings_key(singles), count)
    folder = seal.with_suffix(".sounds")
    try:
        if read_sealed(seal) == recordings_key(strings := read_manifest(folder / "strings.tsv")).encode():
            return strings
    except DinsiftError:
        folder.mkdir(exist_ok=True)
    strings = read_manifest(write_strings(singles, folder, count))
    write_sealed(seal, recordings_key(strings).encode())
    return strings


def _cases(plan: Plan, corpus: Corpus, recordings: Sequence[Recording], noises: Noises) -> Iterator[Case]:
    snrs = plan.recipe.snrs
    if corpus.premixed:
        yield from _premixed(plan, corpus)
        snrs = [snr for snr in snrs if snr == "clean"]
    elif snrs != ["clean"] and not noises:
        raise SettingsError(
            f'{plan.file}: these SNRs need noise; name some, as in  noise.test.A = "hall.wav"'
        )
    sets = {name: [noise for own, noise in noises if own == name] for name, _ in noises}
    for number, recording in enumerate(recordings if snrs else ()):
        in_turn = [(name, own[number % len(own)]) for name, own in sets.items()]
        conditions = list_conditions(snrs, list(noises) if corpus.every_noise else in_turn)
        yield from (Case(recording, number, condition) for condition in conditions)


def _premixed(plan: Plan, corpus: Corpus) -> Iterator[Case]:
    for name, folder in corpus.premixed.items():
        manifests = sorted(plan.in_data(folder).glob("*.tsv"))
        named = [re.fullmatch(r"(.+)_(-?\d+(?:\.\d+)?)", manifest.stem) for manifest in manifests]
        if not (manifests and all(named)):
            raise CorpusError(
                f"{plan.in_data(folder)}: it must hold manifests named by noise and SNR, as car_-5.tsv is"
            )
        for manifest, found in zip(manifests, named, strict=True):
            if found and float(found[2]) in plan.recipe.snrs:
                (condition,) = list_conditions([float(found[2])], [(name, found[1])])
                for number, recording in enumerate(_transcribed(manifest, corpus.language)):
                    yield Case(recording, number, condition, premixed=True)


def _in_chunks(cases: Sequence[Case]) -> list[list[Case]]:
    """A recording's cases stay together, so that it is read once."""
    by_recording = [list(own) for _, own in groupby(cases, key=lambda case: case.recording)]
    size = _CASES_A_CHUNK * len(by_recording) // max(len(cases), 1)
    return [[case for own in group for case in own] for group in in_chunks(by_recording, size)]


def _chunk_key(cases: Sequence[Case], noise_keys: dict[tuple[str, str], str], seed: int) -> str:
    mixtures = [
        (number, condition, premixed or noise_keys.get((condition.noise_set, condition.noise or "")))
        for _, number, condition, premixed in cases
    ]
    return digest(recordings_key(list(dict.fromkeys(case.recording for case in cases))), mixtures, seed)
