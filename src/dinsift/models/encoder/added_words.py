"""A model with added words comes apart into two models, which learn separately and are then joined again."""

from dataclasses import replace

import numpy as np

from dinsift.decoding.hmm.model import AddedWords, HmmModel
from dinsift.decoding.hmm.states import StateSet
from dinsift.models.encoder.calibration import bundled_confidence
from dinsift.models.encoder.estimation import with_even_transitions
from dinsift.models.encoder.extension import Extension
from dinsift.models.encoder.prototypes import SEARCH, Prototypes
from dinsift.models.encoder.train import pretrained_embedder
from dinsift.settings import TrainingSettings

_EXIT_COSTS = (np.log(2), 15)  # a higher cost would round the transition's probability to 0


def apart(model: HmmModel) -> tuple[HmmModel, HmmModel]:
    """Return the model without its added words, and a model of those alone, which may have none yet.

    It raises `ModelError` if it needs the pretrained encoder and cannot get it.
    """
    words, scorer = model.states.words, model.scorer
    own, added = np.split(np.arange(len(words)), [model.added.first_word if model.added else len(words)])
    if isinstance(scorer, Extension):
        old, new = scorer.old, scorer.new
    elif isinstance(scorer, Prototypes):
        old, new = (scorer.only(model.states, each.tolist()) for each in (own, added))
    else:
        embedders = (part.embedder for part in scorer.leaves() if isinstance(part, Prototypes))
        old, new = scorer, Prototypes.without_words(next(embedders, None) or pretrained_embedder())
    return (
        replace(model, states=model.states.only(own.tolist()), scorer=old, grammar=None, added=None),
        HmmModel("encoder", model.features, model.states.only(added.tolist()), new, SEARCH),
    )


def joined(base: HmmModel, added: HmmModel) -> HmmModel:
    """Where both have a word, that of `base` is kept."""
    assert isinstance(added.scorer, Prototypes)
    kept = sorted(map(added.states.number, base.states.unknown(added.states.words)))
    new, old = added.scorer.only(added.states, kept), base.scorer
    states = base.states.with_words({added.states.words[at]: added.states.lengths[at] for at in kept})
    states = with_even_transitions(states, len(base.states))
    scorer: Prototypes | Extension
    if isinstance(old, Prototypes):
        scorer = replace(
            max(old, new, key=lambda each: len(each.negatives)),  # if both met new ones, they are the same
            words=np.concatenate([old.words, new.words]),
            pause_shares=np.concatenate([old.pause_shares, new.pause_shares]),
        )
    else:
        scorer = Extension(old, new, weight := base.search.scale / SEARCH.scale)
        states = _with_exit_cost(
            states, len(base.states.words), weight * SEARCH.word_penalty - base.search.word_penalty
        )
    confidence = bundled_confidence(base.training.get("false_rejects", TrainingSettings.false_rejects))
    return replace(base, states=states, scorer=scorer, added=AddedWords(len(base.states.words), confidence))


def _with_exit_cost(states: StateSet, first_word: int, cost: float) -> StateSet:
    """One word penalty serves all words. What the added words need beyond it, they pay to leave their last state."""
    stay, lasts = states.stay.copy(), [states.of_word(at)[-1] for at in range(first_word, len(states.words))]
    stay[lasts] = -np.expm1(-np.clip(cost, *_EXIT_COSTS))
    return states.with_stay(stay)
