"""The HMM search is a `Decoder`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dinsift.audio.samples import marking_last
from dinsift.decoding.endpointing import Endpointing
from dinsift.decoding.hmm.alignment import transcript_graph, word_shares
from dinsift.decoding.hmm.endpointer import ENDPOINTING, Endpointer, Segment, best_guess
from dinsift.decoding.hmm.gated_scoring import sound_scoring
from dinsift.decoding.hmm.hypotheses import alternatives, is_guess, spell, timed_word, to_utterance
from dinsift.decoding.hmm.level_gate import LevelGate
from dinsift.decoding.hmm.lip_scoring import LipScoring
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.presence import Presence
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.decoding.hmm.states import only_silence
from dinsift.decoding.hmm.viterbi import search
from dinsift.decoding.protocol import Decoder, Hypothesis, Listening
from dinsift.errors import CorpusError, SettingsError
from dinsift.grammar.grammar import Grammar
from dinsift.result import Result, Utterance
from dinsift.units import Floats, Seconds, frames_to_seconds, seconds_to_frames
from dinsift.video.mouths import Mouth

_MOST_INTERPRETED_NODE_SECONDS = 2500
# A small block costs nearly as much as a large one, so audio is gathered for this share of the shortest pause.
_GATHERED_SHARE = 0.2
_MOST_GATHERED_SECONDS = 0.2
_MOST_AWAITED_SECONDS = 1


class HmmDecoder:
    has_open_vocabulary = False

    def __init__(self, model: HmmModel, language: str = "en") -> None:
        self.model, self.graphs = model, model.graphs()
        self.system, self.words, self.grammar = model.system, model.states.words, model.grammar
        self._requested_language = language
        self.language = model.grammar.language if model.grammar and language == "en" else language
        self.reads_lips = model.eigenlips is not None
        interpretable = all(part.is_interpretable for part in model.scorer.leaves())
        nodes = len(self.graphs.free.state) + bool(model.grammar) * len(self.graphs.grammar.state)
        self.interpretable_seconds = interpretable * _MOST_INTERPRETED_NODE_SECONDS / nodes

    def with_grammar(self, grammar: Grammar | None) -> HmmDecoder:
        return HmmDecoder(replace(self.model, grammar=grammar), self._requested_language)

    def start(self, sample_rate: float, mouths: Iterable[Mouth], listening: Listening) -> _HmmStream:
        return _HmmStream(self, sample_rate, mouths, listening)

    def align(
        self, words: Sequence[str], blocks: Iterable[Floats], sample_rate: float, mouths: Iterable[Mouth]
    ) -> Result:
        model, pieces, duration = self.model, [], 0.0
        ungated = replace(model, search=replace(model.search, uses_vad=False))
        lips = LipScoring(ungated, sample_rate, mouths) if self.reads_lips else None
        scoring = lips or Scoring(model, sample_rate, ())
        for block, last in marking_last(lips.padded(blocks) if lips else blocks):
            pieces.append(scoring.push(block, last=last))
            duration += len(block) / sample_rate
        scores = np.concatenate(pieces)
        lattice = search(transcript_graph(words, model.states, model.search), scores, model.search.beam)
        if lattice is None:
            raise CorpusError(f"{duration:.2f} s of sound is too short for the transcript")
        shares = word_shares(spans := lattice.best.words, scores, model.states, model.search)
        timed = tuple(timed_word(model, span, 0, share) for span, share in zip(spans, shares, strict=True))
        utterances = (Utterance(timed, confidence=min(shares)),) if timed else ()
        return Result(utterances, duration, lips.notes if lips else ())

    def decode(self, scores: Floats, endpointing: Endpointing) -> list[str]:
        """Return the best guess from a whole recording's `(frames, states)` log scores."""
        return [
            self.words[span.label] for span in best_guess(self.graphs, scores, endpointing.rules(ENDPOINTING))
        ]


def hmm_model(decoder: Decoder) -> HmmModel:
    if not isinstance(decoder, HmmDecoder):
        raise SettingsError(f"this needs a model that dinsift trained, and not {decoder.system}")
    return decoder.model


class _HmmStream:
    """Each frame is scored once, and searched as soon as its score is known."""

    def __init__(
        self, decoder: HmmDecoder, rate: float, mouths: Iterable[Mouth], listening: Listening
    ) -> None:
        self._model, self._rate = decoder.model, rate
        self._wake, gate_db, endpointing = listening
        self._rules = endpointing.rules(ENDPOINTING)
        self._endpointer = Endpointer(
            self._model.graphs(self._wake) if self._wake else decoder.graphs, self._rules
        )
        self._presence = Presence()
        self._lips = (
            LipScoring(self._model, rate, mouths, self._presence.accept) if decoder.reads_lips else None
        )
        self._scoring = self._lips or sound_scoring(self._model, rate, self._presence.accept)
        self._gate = None if gate_db is None else LevelGate(rate, gate_db)
        self._gathered: list[Floats] = []
        self._gathered_samples = self._scored_samples = 0
        self._scores = only_silence(0, len(self._model.states))
        """These wait for the level gate."""

    @property
    def awaited(self) -> Seconds:
        frames = self._endpointer.frames_awaited
        has_fixed_delay = all(part.has_fixed_delay for part in self._model.scorer.leaves())
        if self._model.uses_vad or self._lips or not has_fixed_delay:
            # When a run ends, all of its scores come at once.
            frames -= seconds_to_frames(self._scored_samples / self._rate) - self._endpointer.position
        return min(
            max(frames_to_seconds(frames) - self._gathered_samples / self._rate, 0), _MOST_AWAITED_SECONDS
        )

    @property
    def partial(self) -> list[str]:
        return spell(self._model, self._endpointer.best_so_far())

    @property
    def notes(self) -> tuple[str, ...]:
        return self._lips.notes if self._lips else ()

    @property
    def lips_set_aside(self) -> str | None:
        return self._lips.set_aside if self._lips else None

    def push(self, samples: Floats, *, last: bool) -> Iterable[Hypothesis]:
        self._gathered.append(samples.copy())  # a microphone's driver fills the same buffer again
        self._gathered_samples += len(samples)
        enough = min(
            _GATHERED_SHARE * frames_to_seconds(self._endpointer.shortest_pause), _MOST_GATHERED_SECONDS
        )
        if not last and self._gathered_samples < enough * self._rate:
            return ()
        samples, self._gathered, self._gathered_samples = np.concatenate(self._gathered), [], 0
        self._scored_samples += len(samples)
        self._presence.forget(self._endpointer.start)
        if self._lips:
            self._lips.forget(self._endpointer.start)
        scores = self._scoring.push(samples, last=last)
        if not self._gate:
            return self._hypotheses(self._endpointer.accept(scores, last=last))
        self._gate.accept(samples, self._endpointer.start)
        scores = np.concatenate([self._scores, scores])
        ready = len(scores) if last else max(self._gate.ready - self._endpointer.position, 0)
        scores, self._scores = np.split(scores, [ready])
        return self._hypotheses(self._endpointer.accept(scores, last=last, mask=self._gate.masked))

    def set_grammar(self, grammar: Grammar | None) -> Iterable[Hypothesis]:
        self._model = replace(self._model, grammar=grammar)
        self._endpointer, ended = self._endpointer.under(self._model.graphs(self._wake))
        return self._hypotheses(ended)

    def padded(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        return self._lips.padded(blocks) if self._lips else blocks

    def note_accepted(self, utterance: Utterance) -> None:
        if self._gate:
            self._gate.learn(*map(seconds_to_frames, (utterance.words[0].start, utterance.words[-1].end)))

    def _hypotheses(self, segments: Iterable[Segment]) -> Iterator[Hypothesis]:
        model = self._model
        for found in segments:
            for segment in self._without_quiet_words(found):
                utterance = to_utterance(model, segment, self._presence_log_odds(segment))
                yield Hypothesis(
                    utterance, is_guess(segment, utterance), partial(alternatives, model, segment)
                )

    def _presence_log_odds(self, segment: Segment) -> float:
        """Lips may speak without a sound."""
        log_odds = self._presence.log_odds(segment)
        if not (self._lips and segment.lattice):
            return log_odds
        words = segment.lattice.best.words
        return log_odds * (
            1 - self._lips.weight(segment.start + words[0].start, segment.start + words[-1].end)
        )

    def _without_quiet_words(self, segment: Segment) -> Iterable[Segment]:
        scores = self._gate.without_quiet_words(segment) if self._gate else segment.scores
        if scores is segment.scores and self._model.scorer.is_deaf_to_level:
            scores = self._presence.without_crowd(segment)
        if scores is segment.scores:
            return [segment]
        return Endpointer(self._endpointer.graphs, self._rules, segment.start).accept(scores, last=True)
