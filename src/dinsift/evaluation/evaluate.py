"""Evaluates a recogniser on a corpus, clean and in noise."""

import logging
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dinsift.arguments import checked
from dinsift.audio.mixing import noise_files, read_noises
from dinsift.data.conditions import Case, Condition, Noises, Snr, list_conditions
from dinsift.data.corpus.manifest import corpus_files, in_order, read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.decoding.endpointing import Endpointing
from dinsift.errors import AudioError, CorpusError
from dinsift.evaluation.intents import IntentCounts
from dinsift.evaluation.rejection import RejectionCounts
from dinsift.evaluation.results import Evaluation
from dinsift.evaluation.summary import build_summary
from dinsift.files import PathLike
from dinsift.parallel import Progress, in_chunks, local_workers, no_progress
from dinsift.recognizer import Recognizer
from dinsift.report.output import report_output
from dinsift.report.results import Results, TestSet
from dinsift.report.section import Section
from dinsift.report.summary import Summary
from dinsift.result import MIN_CONFIDENCE, Result
from dinsift.units import MIXING_RATE
from dinsift.video.mouth_cache import trim_cache
from dinsift.wer import ErrorCounts, WordAligner
from dinsift.words import list_words

_DEFAULT_SNRS: tuple[Snr, ...] = ("clean", 10, 0)
_DECODINGS_PER_CHUNK = 200

_log = logging.getLogger(__name__)


class _DecodedChunk(NamedTuple):
    results: list[tuple[Case, Result]]
    failures: list[str]
    warnings: list[str]


@checked
def evaluate(
    recognizer: Recognizer,
    corpus: PathLike,
    *,
    noise: PathLike | Iterable[PathLike] = (),
    snrs: Iterable[Snr] | None = None,
    same: Iterable[Sequence[str]] = (),
    min_confidence: float = MIN_CONFIDENCE,
    endpointing: Endpointing | None = None,
    seed: int = 0,
    report: PathLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Decode every recording with every noise at every SNR. `report` is the path of an HTML file to write."""
    if report is not None:
        from dinsift.report.page import Chapter, render_page  # requires the report extra
    aligner = WordAligner(same)
    recordings = in_order(read_manifest(corpus, recognizer.decoder.language))
    if not recognizer.decoder.grammar and any(row.label and not row.words for row in recordings):
        raise CorpusError(f"{corpus}: its intents need a grammar; give one with --grammar")
    if report is not None:
        inputs = [*recognizer.inputs, *corpus_files(corpus, recordings), *noise_files(noise)]
        report_file = report_output(Path(report)).claim(inputs, force=force)
    noises = {("", source.name): source for source in read_noises(noise)}
    conditions = list_conditions(snrs if snrs is not None else _DEFAULT_SNRS if noises else ["clean"], noises)
    chunks = in_chunks(list(enumerate(recordings)), _DECODINGS_PER_CHUNK // len(conditions))
    transcribe = partial(recognizer.transcribe, min_confidence=min_confidence, endpointing=endpointing)
    decode_chunk = partial(_decode_chunk, transcribe, recognizer.reads_lips, noises, conditions, seed)
    accumulator = _Accumulator(recognizer, aligner, conditions, keep_hypotheses=report is not None)
    with local_workers(jobs, len(chunks) // 2) as workers:
        for completed_count, chunk in enumerate(workers.map(decode_chunk, chunks), start=1):
            accumulator.add_chunk(chunk)
            progress("Recognising", completed_count, len(chunks))
    if recognizer.reads_lips:
        trim_cache()
    evaluation = accumulator.build_evaluation(recordings)
    if report is not None:
        chapters = []
        if hypotheses := accumulator.hypotheses:
            cases = TestSet(list(hypotheses), noises, seed, aligner)
            results = Results(recognizer.decoder.system, cases, hypotheses)
            chapters.append(Chapter(Section("Word accuracy", cases, [results])))
        summary = accumulator.build_summary(evaluation, recordings)
        title = f"Evaluation of {recognizer.decoder.system} on {Path(corpus).name}"
        report_file.write(render_page(title, chapters, summary=summary))
    return evaluation


class _Accumulator:
    """Sums the counts of decoded chunks. With `keep_hypotheses`, it also keeps what the report lists."""

    def __init__(
        self,
        recognizer: Recognizer,
        aligner: WordAligner,
        conditions: Sequence[Condition],
        *,
        keep_hypotheses: bool,
    ) -> None:
        self._aligner = aligner
        self._keep_hypotheses = keep_hypotheses
        self._language = recognizer.decoder.language
        self._has_grammar = recognizer.decoder.grammar is not None
        self._vocabulary = {aligner.key(word) for word in recognizer.words}
        self._error_counts = dict.fromkeys(conditions, ErrorCounts())
        self._rejection_counts = dict.fromkeys(conditions, RejectionCounts())
        self._intent_counts = dict.fromkeys(conditions, IntentCounts())
        self._failures: list[str] = []
        self._warnings: list[str] = []
        self._intent_errors: list[tuple[Case, Result]] = []
        self.hypotheses: dict[Case, tuple[str, ...]] = {}

    def add_chunk(self, chunk: _DecodedChunk) -> None:
        self._failures += chunk.failures
        self._warnings += chunk.warnings
        for warning in chunk.warnings:
            _log.warning("%s", warning)
        for case, result in chunk.results:
            if case.recording.label and self._has_grammar:
                counts = IntentCounts.of(case.recording.label, result, self._language)
                self._intent_counts[case.condition] += counts
                if self._keep_hypotheses and not counts.understood:
                    self._intent_errors.append((case, result))
            if case.recording.words or not case.recording.label:
                self._count_words(case, result)

    def _count_words(self, case: Case, result: Result) -> None:
        reference = case.recording.words
        hypothesis = tuple(word.word for word in result.best_guess)
        error_counts = self._aligner.tally(reference, hypothesis)
        if reference:
            self._error_counts[case.condition] += error_counts
            if self._keep_hypotheses:
                self.hypotheses[case] = hypothesis
        if self._vocabulary.isdisjoint(map(self._aligner.key, reference)):
            counts = RejectionCounts(strays=1, false_accepts=int(bool(result.words)))
        elif error_counts.word_errors:
            counts = RejectionCounts()
        else:
            counts = RejectionCounts(right=1, false_rejects=int(result.words != result.best_guess))
        self._rejection_counts[case.condition] += counts

    def build_evaluation(self, recordings: Iterable[Recording]) -> Evaluation:
        oov_words: dict[str, str] = {}
        for recording in recordings:
            for word in recording.words:
                if self._aligner.key(word) not in self._vocabulary:
                    oov_words.setdefault(word, recording.origin)
        return Evaluation(
            self._error_counts, self._rejection_counts, oov_words, self._failures, self._intent_counts
        )

    def build_summary(self, evaluation: Evaluation, recordings: Sequence[Recording]) -> Summary:
        warnings = list(self._warnings)
        if self.hypotheses and (count := sum(not recording.words for recording in recordings)):
            warnings.append(f"Recordings without a transcript are not in the word accuracy: {count:,}")
        if not self._has_grammar and any(recording.label for recording in recordings):
            warnings.append("The intents are not scored, because the recogniser has no grammar")
        if evaluation.unknown_words:
            warnings.append(
                f"Out-of-vocabulary words count as errors: {list_words(evaluation.unknown_words)}"
            )
        return build_summary(evaluation, len(recordings), self._intent_errors, warnings)


def _decode_chunk(
    transcribe: Callable[..., Result],
    reads_lips: bool,
    noises: Noises,
    conditions: Sequence[Condition],
    seed: int,
    chunk: Sequence[tuple[int, Recording]],
) -> _DecodedChunk:
    """Decode each `(manifest index, recording)` of `chunk` under each condition."""
    decoded = _DecodedChunk([], [], [])
    for index, recording in chunk:
        try:
            speech = recording.read(MIXING_RATE)
            mouths = recording.mouths() if reads_lips else []
        except AudioError as error:
            decoded.failures.append(str(error))
            continue
        if reads_lips and all(mouth.picture is None for mouth in mouths):
            decoded.warnings.append(f"{recording.origin}: no face was found, so the sound alone was used")
        for condition in conditions:
            case = Case(recording, index, condition)
            result = transcribe(case.sound(speech, noises, seed), MIXING_RATE, video=mouths)
            decoded.results.append((case, result))
    return decoded
