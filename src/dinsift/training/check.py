"""`check` counts a corpus's takes, finds its faults, and says what to record next."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np

from dinsift.arguments import checked
from dinsift.audio.vad import speech_power
from dinsift.cache import digest
from dinsift.data.corpus.recording import Recording
from dinsift.data.shards import LONGEST_SECONDS, read_shards
from dinsift.data.workspace.takes import SILENT, take_fault
from dinsift.errors import AudioError, CorpusError
from dinsift.files import PathLike
from dinsift.models.gmm.bootstrap import align_corpus
from dinsift.models.gmm.label_errors import find_label_errors
from dinsift.parallel import Progress, in_chunks, no_progress
from dinsift.settings import TrainingSettings
from dinsift.training.pipeline import local_run, read_corpus, vocabulary_of
from dinsift.units import MIXING_RATE, Seconds
from dinsift.words import list_words

_ENOUGH_TAKES = 3
_ENOUGH_SPEAKERS = 10
_FAR_QUIETER_DB = 25
_CHUNK = 100


class Fault(NamedTuple):
    kind: str
    """It is unreadable, duplicate, sound or transcript."""
    message: str


@dataclass(frozen=True)
class Check:
    takes: Mapping[str, Mapping[str, int]]
    """They are counted by word, and then by speaker."""
    durations: Sequence[Seconds]
    levels_db: Sequence[float]
    """These are the levels of each recording's speech, against full scale."""
    faults: Sequence[Fault]
    alike: Sequence[tuple[str, str]]
    advice: Sequence[str]


class _Measure(NamedTuple):
    seconds: Seconds
    level_db: float
    fault: str | None
    key: str


@checked
def check(corpus: PathLike, *, jobs: int | None = None, progress: Progress = no_progress) -> Check:
    recordings, faults = read_corpus(corpus, None), []
    with local_run(TrainingSettings(gaussians=4), jobs, len(recordings), progress) as run:
        chunks = run.workers.map(_measure, run.stage("Measuring", in_chunks(recordings, _CHUNK)))
        measures: dict[Recording, _Measure] = {}
        for recording, found in zip(recordings, (each for chunk in chunks for each in chunk), strict=True):
            if isinstance(found, str):
                faults.append(Fault("unreadable", found))
            else:
                measures[recording] = found
        faults += _sound_faults(measures)
        spoken = [each for each, found in measures.items() if each.words and found.fault != SILENT]
        alike: list[tuple[str, str]] = []
        try:
            if shards := read_shards(run, spoken, skip_bad=True):
                vocabulary = vocabulary_of(each for shard in shards for each in shard.recordings)
                misfits, alike = find_label_errors(run, align_corpus(run, shards, vocabulary))
                for each, heard, _ in misfits:
                    listed = f'{_named(each)} is listed as "{" ".join(each.words)}"'
                    faults.append(Fault("transcript", f'{listed}, but sounds like "{heard}"'))
        except CorpusError as lack:
            faults.append(Fault("transcript", str(lack)))
    takes: dict[str, Counter[str]] = {word: Counter() for word in vocabulary_of(recordings)}
    for recording in {measures[each].key: each for each in spoken}.values():
        for word in recording.words:
            takes[word][recording.speaker] += 1
    durations, levels = (
        [each.seconds for each in measures.values()],
        [measures[each].level_db for each in spoken],
    )
    return Check(takes, durations, levels, faults, alike, list(_advice(takes, alike, recordings)))


def _measure(recordings: Sequence[Recording]) -> list[_Measure | str]:
    found: list[_Measure | str] = []
    for recording in recordings:
        try:
            sound = recording.read(MIXING_RATE, longest=LONGEST_SECONDS)
        except AudioError as fault:
            found.append(str(fault))
            continue
        level_db = float(10 * np.log10(speech_power(sound) + 1e-12))
        found.append(_Measure(len(sound) / MIXING_RATE, level_db, take_fault(sound), digest(sound)))
    return found


def _sound_faults(measures: Mapping[Recording, _Measure]) -> Iterator[Fault]:
    firsts: dict[str, Recording] = {}
    usual_db = median([found.level_db for each, found in measures.items() if each.words] or [0])
    for recording, found in measures.items():
        if (first := firsts.setdefault(found.key, recording)) is not recording:
            differs = ", with another transcript" * (first.words != recording.words)
            yield Fault("duplicate", f"{_named(recording)} is the same sound as {_named(first)}{differs}")
        elif recording.words and found.fault:
            yield Fault("sound", f"{_named(recording)}: {found.fault.partition(';')[0]}")
        elif recording.words and found.level_db < usual_db - _FAR_QUIETER_DB:
            yield Fault(
                "sound", f"{_named(recording)}: it is {usual_db - found.level_db:.0f} dB quieter than most"
            )


def _named(recording: Recording) -> str:
    is_file = recording.origin == str(recording.path)
    return recording.origin if is_file else f"{recording.origin} ({recording.path.name})"


def _advice(
    takes: Mapping[str, Counter[str]], alike: Sequence[tuple[str, str]], recordings: Sequence[Recording]
) -> Iterator[str]:
    counts = {word: own.total() for word, own in takes.items()}
    enough = max(_ENOUGH_TAKES, round(median(counts.values()) / 4))
    for lacking in sorted({enough - count for count in counts.values() if count < enough}, reverse=True):
        words = list_words(word for word, count in counts.items() if enough - count == lacking)
        yield f"{lacking} more take{'s' * (lacking > 1)} of: {words}"
    speakers = {speaker for own in takes.values() for speaker in own}
    if len(speakers) < _ENOUGH_SPEAKERS:
        for speaker in sorted(speakers - {""}):
            if unsaid := [word for word, own in takes.items() if not own[speaker]]:
                yield f"{speaker} saying: {list_words(unsaid)}"
        yield f"If strangers will use the model, {_ENOUGH_SPEAKERS} speakers or more, each named as the speaker"
    if alike:
        yield "More takes of the words that sound alike; or better, other words in their place"
    if all(recording.words for recording in recordings):
        yield "Other talk and sounds of the place, with an empty transcript, so that they are rejected"
