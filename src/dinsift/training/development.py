"""The development set is decoded as a user's audio would be."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from dinsift.augment.development import DevelopmentSet
from dinsift.data.run import Examples, Run
from dinsift.decoding.confidence import ConfidenceFeatures
from dinsift.decoding.hmm.confidence_features import confidence_features
from dinsift.decoding.hmm.endpointer import given_segments
from dinsift.decoding.hmm.graph import build_graph, build_graphs
from dinsift.decoding.hmm.hypotheses import spell
from dinsift.decoding.hmm.model import HmmModel
from dinsift.grammar.automaton import Automaton
from dinsift.models.tuning import scores_of
from dinsift.seeds import generator
from dinsift.units import Floats
from dinsift.wer import WordAligner

_TIGHT_SHARE = 0.5
_WORDS_A_SLOT = 12


class LabelledUtterance(NamedTuple):
    """A system found this utterance in the development set."""

    features: ConfidenceFeatures
    right: list[bool]
    """It says whether each of the words is right."""
    whole: bool
    """It says whether it is just what was said."""
    in_vocabulary: bool
    snr_db: float
    is_guess: bool = False


class DevelopmentResult(NamedTuple):
    utterances: list[LabelledUtterance]
    word_errors: int
    words: int


def evaluate_on(development: DevelopmentSet, run: Run, model: HmmModel, step: int) -> DevelopmentResult:
    """Decode every `step`th example. The word errors are those of the best guess, on in-vocabulary speech."""
    stage = run.stage(f"Trying {model.system} on held-out speech", [*chain(*development)])
    utterances, errors, words = zip(*run.workers.map(partial(_evaluate, model, step), stage), strict=True)
    return DevelopmentResult([*chain(*utterances)], sum(errors), sum(words))


def _evaluate(model: HmmModel, step: int, examples: Examples) -> DevelopmentResult:
    numbers, snrs = (examples.store.read(name)[::step] for name in ("words", "snr"))
    transcripts = ([model.states.words[number] for number in own] for own in numbers)
    scored = scores_of(model.scorer, model.search.scale if model.uses_vad else None, examples, step)
    rows = zip(scored, transcripts, (snr.item() for snr in snrs), strict=True)
    return decode_examples(model, rows, generator(0, "grammar", examples.shard))


def decode_examples(
    model: HmmModel, examples: Iterable[tuple[Floats, list[str], float]], rng: np.random.Generator
) -> DevelopmentResult:
    """Each example has its scores, its words and its SNR."""
    loop, aligner = build_graphs(None, model.states, model.search), WordAligner()
    utterances, errors, count = [], 0, 0
    for scores, said, snr_db in examples:
        automaton, heard = _tight_grammar(model.states.words, said, rng), []
        graphs = (
            loop._replace(grammar=build_graph(automaton, model.states, model.search, allow_empty=True))
            if automaton
            else loop
        )
        for segment in given_segments(graphs, scores):
            if segment.lattice:
                heard += (words := spell(model, segment.lattice.best))
                features = confidence_features(segment.lattice, segment.scores, model.states, model.search)
                right = aligner.matches(said, words)
                utterances.append(
                    LabelledUtterance(features, right, words == said, bool(said), snr_db, segment.is_guess)
                )
        if said:
            errors, count = errors + aligner.tally(said, heard).word_errors, count + len(said)
    return DevelopmentResult(utterances, errors, count)


def _tight_grammar(words: Sequence[str], said: Sequence[str], rng: np.random.Generator) -> Automaton | None:
    """Any grammar may be used later, so some examples get a slot for each word instead of the free loop.

    Strings of a few words, such as digits, are often left free. Those of many words hardly ever are.
    """
    if rng.random() >= _TIGHT_SHARE or (len(said) > 1 and len(words) <= _WORDS_A_SLOT):
        return None
    if len(said) <= 1:
        return Automaton.slots([words])
    rivals = (rng.permutation(len(words))[:_WORDS_A_SLOT] for _ in said)
    return Automaton.slots(
        [sorted({word, *(words[at] for at in own)}) for word, own in zip(said, rivals, strict=True)]
    )
