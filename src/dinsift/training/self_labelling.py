"""A face is learnt without transcripts: the model labels the video by its sound alone."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from dinsift.audio.files import SOUND_SUFFIXES
from dinsift.audio.mixing import sound_files
from dinsift.data.corpus.manifest import in_order, read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.segments import Span
from dinsift.errors import AudioError, CorpusError
from dinsift.files import PathLike
from dinsift.recognizer import Recognizer
from dinsift.result import Utterance
from dinsift.units import MIXING_RATE
from dinsift.video.mouths import Video

LONGEST_SECONDS = 600
_MARGIN_SECONDS = 1
# A new voice often gets one word of a sentence wrong, and is rejected for it. The other words are still worth having.
_LEAST_MEAN_CONFIDENCE = 0.6
_FEWEST_WORDS = 10

_log = logging.getLogger(__name__)


def untranscribed(corpus: PathLike) -> list[Recording]:
    """Return the recordings of a video, a folder of videos or a manifest, if none of them has a transcript."""
    place = Path(corpus)
    files = [*place.iterdir()] if place.is_dir() else [place]
    shown = [each for each in files if not each.name.startswith(".")]
    if shown and all(each.suffix.lower() in SOUND_SUFFIXES for each in shown):
        return [Recording(file, (), "", str(file), Video(file)) for file in sound_files(place)]
    with suppress(CorpusError):  # the ordinary way of reading it will name the fault
        recordings = read_manifest(place)
        if not any(each.words or each.label for each in recordings):
            return in_order(recordings)
    return []


def self_labelled(
    recognizer: Recognizer, recordings: Sequence[Recording], *, skip_bad: bool
) -> list[Recording]:
    """Return a segment with its words for each utterance that the model is sure enough of."""
    labelled, count = list[Recording](), 0
    for recording in recordings:
        try:
            sound, mouths = recording.read(MIXING_RATE, longest=LONGEST_SECONDS), recording.mouths()
        except AudioError as fault:
            if not skip_bad:
                raise
            _log.warning("%s; left out", fault)
            continue
        if all(mouth.picture is None for mouth in mouths):
            _log.warning("%s: no face was found; left out", recording.origin)
            continue
        heard = [
            each for each in recognizer.transcribe(sound, MIXING_RATE, reject=False).utterances if each.words
        ]
        labelled += _segments(recording, heard, len(sound) / MIXING_RATE)
        count += len(heard)
    if (words := sum(len(each.words) for each in labelled)) < _FEWEST_WORDS:
        raise CorpusError(
            f"without transcripts, a face is learnt from its sound, and only {words} words were heard clearly beside"
            " a face; film about a minute of the model's own sentences, in quiet, with a pause after each"
        )
    _log.info("The sound labelled %d of %d utterances, with %d words", len(labelled), count, words)
    return labelled


def _segments(recording: Recording, heard: Sequence[Utterance], duration: float) -> Iterator[Recording]:
    middles = [(one.words[-1].end + other.words[0].start) / 2 for one, other in pairwise(heard)]
    for utterance, (earliest, latest) in zip(heard, pairwise([0, *middles, duration]), strict=False):
        if fmean(word.confidence for word in utterance.words) >= _LEAST_MEAN_CONFIDENCE:
            start = recording.span.start + max(utterance.words[0].start - _MARGIN_SECONDS, earliest)
            end = recording.span.start + min(utterance.words[-1].end + _MARGIN_SECONDS, latest)
            yield replace(
                recording,
                words=tuple(word.word for word in utterance.words),
                span=Span(start, end),
                origin=f"{recording.origin}, at {start:.1f} s",
                id=None,
                stated_duration=None,
            )
