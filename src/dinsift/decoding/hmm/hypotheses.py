"""The lattice of a segment becomes words, confidences and an N-best list."""

import math
from collections.abc import Sequence

import numpy as np

from dinsift.decoding.confidence import Confidence, probability
from dinsift.decoding.hmm.confidence_features import confidence_features
from dinsift.decoding.hmm.endpointer import Segment
from dinsift.decoding.hmm.graph import build_graph
from dinsift.decoding.hmm.lattice import Lattice, Path, Span
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.viterbi import search
from dinsift.decoding.protocol import n_best_list
from dinsift.grammar.automaton import Automaton
from dinsift.result import NO_SENTENCE, OTHER_SOUND, Alternative, Utterance, Word
from dinsift.units import Seconds, frames_to_seconds

# Before any sound, a sentence of the grammar is this much likelier than a reading that differs from it in one part.
# With more words there are more such readings, and each is rarer.
_GRAMMAR_LOG_ODDS = 1
_USUAL_WORDS = 11
_CREDIBLE = 0.65  # nine in ten words that come from noise have less confidence


def to_utterance(model: HmmModel, segment: Segment, evidence: float = 0) -> Utterance:
    """`evidence` is in log odds: what the sound itself says of whether anyone spoke."""
    if (lattice := segment.lattice) is None:
        return Utterance((), rejection=NO_SENTENCE)
    confidence = _confidence(model, segment, lattice, evidence)
    agreement = _agreement(model, segment, lattice.best)
    words = tuple(
        timed_word(model, span, segment.start, confidence)
        for span, confidence in zip(lattice.best.words, confidence.words, strict=True)
    )
    reason: str | None
    if segment.is_guess:
        reason = OTHER_SOUND
    elif agreement < 0.5:
        reason = NO_SENTENCE if _confidence(model, segment, segment.free).accepted else OTHER_SOUND
    else:
        reason = None if confidence.accepted else OTHER_SOUND
    return Utterance(words, rejection=reason, confidence=min(confidence.sentence, agreement))


def is_guess(segment: Segment, utterance: Utterance) -> bool:
    """What is rejected as other sound, and has no credible word, is worth no more than filler."""
    is_credible = any(word.confidence >= _CREDIBLE for word in utterance.words)
    return segment.is_guess or (utterance.rejection == OTHER_SOUND and not is_credible)


def _confidence(model: HmmModel, segment: Segment, lattice: Lattice, evidence: float = 0) -> Confidence:
    if not model.added:
        features = confidence_features(lattice, segment.scores, model.states, model.search)
        return model.confidence.estimate(features, evidence)
    spans, calibrations = lattice.best.words, (model.confidence, model.added.confidence)
    by_span, parts = dict[Span, float](), []
    for is_added, scores in enumerate(model.scorer.apart(segment.scores)):
        if own := [span for span in spans if (span.label >= model.added.first_word) == is_added]:
            features = confidence_features(lattice, scores, model.states, model.search, own)
            parts.append(calibrations[is_added].estimate(features, evidence))
            by_span |= zip(own, parts[-1].words, strict=True)
    sentence = math.prod(part.sentence for part in parts)
    return Confidence([by_span[span] for span in spans], sentence, all(part.accepted for part in parts))


def _agreement(model: HmmModel, segment: Segment, sentence: Path) -> float:
    """Return the probability that the sentence was said, and not what the free loop found instead."""
    if (words := spell(model, sentence)) == spell(model, segment.free.best):
        return 1
    prior = _GRAMMAR_LOG_ODDS + 2 * np.log(max(len(model.states.words) / _USUAL_WORDS, 1))
    return float(probability(prior - shortfall(model, segment, words)))


def shortfall(model: HmmModel, segment: Segment, words: Sequence[str]) -> float:
    """Return the log odds by which the words trail the free loop, in the part where they trail most.

    A part lies between two boundaries that both paths share. Small doubts in many parts do not add up.
    """
    # The grammar's weights say which sentence is likelier, and not whether any was said, so they are left out.
    graph = build_graph(Automaton.sentence(words), model.states, model.search, allow_empty=False)
    forced = search(graph, segment.searched, model.search.beam)
    assert forced is not None  # the grammar's search got through with these words
    own, free = forced.running_scores(), segment.free.running_scores()
    leads = [free[frame] - own[frame] for frame in sorted(own.keys() & free.keys())]
    return float(np.diff(leads).max()) / model.search.scale


def alternatives(model: HmmModel, segment: Segment, count: int, since: Seconds) -> tuple[Alternative, ...]:
    """Return the N best sequences of the words that lie mostly after `since`."""
    assert segment.lattice is not None
    paths = segment.lattice.n_best(count)
    if len(paths) < count and (wider := segment.search_wider()):  # clear speech leaves few in the beam
        known = [spell(model, path) for path in paths]
        more = [path for path in wider.n_best(count) if spell(model, path) not in known]
        paths[1:] = sorted(paths[1:] + more, key=lambda path: -path.score)[: count - 1]
    timed = ([timed_word(model, span, segment.start, 0) for span in path.words] for path in paths)
    log_odds = [(path.score - paths[0].score) / model.search.scale for path in paths]
    return n_best_list(timed, log_odds, since, model.grammar)


def spell(model: HmmModel, path: Path) -> list[str]:
    return [model.states.words[span.label] for span in path.words]


def timed_word(model: HmmModel, span: Span, first_frame: int, confidence: float) -> Word:
    start, end = frames_to_seconds(first_frame + span.start), frames_to_seconds(first_frame + span.end)
    return Word(model.states.words[span.label], start, end, confidence)
