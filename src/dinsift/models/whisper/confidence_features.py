"""The best sentence is compared, word by word, with the reading that ignores the grammar."""

from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from dinsift.decoding.confidence import ConfidenceFeatures, ConfidenceModel
from dinsift.models.whisper.transcriber import Sentence, Transcript

BUNDLED_CONFIDENCE = Path(__file__).parents[2] / "bundled" / "whisper-confidence.safetensors"

_WIDEST_MARGIN = 4  # the search drops a rival that is further behind
_CONTEXT_FEATURES = 4


@cache
def confidence_model() -> ConfidenceModel:
    """`scripts/whisper_confidence.py` fits it."""
    return ConfidenceModel.restore(safetensors.numpy.load_file(BUNDLED_CONFIDENCE), _CONTEXT_FEATURES)


def confidence_features(transcript: Transcript, speech_frames: int) -> ConfidenceFeatures:
    """Costs are negative log probabilities. They have long tails, so their own logs are taken."""
    best, free = transcript.sentences[0], transcript.free
    text, (*tokens, last) = best.reading.text, best.reading.tokens
    matcher, shared = SequenceMatcher(None, text, free.text, autojunk=False), np.zeros(len(text))
    for start, _, size in matcher.get_matching_blocks():
        shared[start : start + size] = 1
    # A token counts for every word that it touches, and punctuation for the word before it.
    ends = np.array([token.end for token in tokens])
    starts = np.minimum([0, *ends[:-1]], ends - 1).clip(0)
    costs, is_spoken = np.array([-token.score for token in tokens]), np.diff(ends, prepend=0) > 0
    # The audio makes each token so much likelier than silence does: this is their pointwise mutual information.
    evidence = np.array([token.score - token.prior for token in tokens]) * is_spoken
    ending_cost = costs[~is_spoken].sum() - last.score  # of the punctuation and the end
    whole_costs = free.score - best.reading.score, -best.reading.score, ending_cost
    whole, rows = [*map(_squashed, whole_costs), matcher.ratio()], []
    for place, word in enumerate(best.words):
        if word.start == word.end:  # an unspoken symbol
            continue
        own = (starts < word.end) & (np.maximum(ends, 1) > word.start)
        letters = shared[int(word.start) : int(np.ceil(word.end))]
        scores = _squashed(costs[own].sum()), evidence[own].sum(), _squashed(_margin(transcript, place))
        rows.append([*scores, letters.mean(), np.log(len(letters)), *whole])
    lengths = np.log((len(free.text) + 1) / len(text)), np.log((speech_frames + 1) / len(text))
    # "[BLANK_AUDIO]" is written for faint words too, so it counts for less than the name of a sound.
    caption = transcript.is_caption * (0.5 if free.text.startswith("blank") else 1)
    context = [_squashed(best.reading.regret), caption, *lengths]
    return ConfidenceFeatures(np.array(rows), np.array(context))


def _margin(transcript: Transcript, place: int) -> float:
    """Return the lead over the best sentence without this word, as far as the beam can know it."""
    best, *rivals = transcript.sentences
    word = best.words[place].word
    return min(
        [
            _WIDEST_MARGIN,
            *(best.score - each.score for each in rivals if _count(each, word) < _count(best, word)),
        ]
    )


def _count(sentence: Sentence, word: str) -> int:
    return sum(each.word == word for each in sentence.words)


def _squashed(cost: float) -> float:
    return float(np.sign(cost) * np.log1p(abs(cost)))
