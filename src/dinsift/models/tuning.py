"""Stream weights are tuned together with the penalties, which depend on the range of the scores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dinsift.augment.development import in_runs
from dinsift.data.run import Examples, Run
from dinsift.decoding.hmm.endpointer import best_guess
from dinsift.decoding.hmm.gated_scoring import gated_scores, speech_evidence
from dinsift.decoding.hmm.graph import build_graphs
from dinsift.decoding.hmm.scorer import Scorer
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import StateSet
from dinsift.decoding.speech_gate import SpeechRun
from dinsift.features.frontend import Features
from dinsift.models.fusion import fuse
from dinsift.units import Floats, Ints
from dinsift.wer import WordAligner

type Streams = Callable[[Examples], Iterable[Sequence[Floats]]]
"""It gives each example's scores in each stream, from parts that were not trained on it."""


class Choice(NamedTuple):
    weights: tuple[float, ...]
    search: SearchSettings


def with_pins(run: Run, choices: Sequence[Choice]) -> list[Choice]:
    """Return the choices that still differ, once they have the search settings that the user has fixed."""
    pinned = (Choice(weights, replace(search, **run.settings.search)) for weights, search in choices)
    return list(dict.fromkeys(pinned))


def choose(
    run: Run, states: StateSet, examples: Sequence[Examples], streams: Streams, choices: Sequence[Choice]
) -> Choice:
    """Return the first choice whose word errors are within chance of the fewest, so list the usual ones first."""
    choices = with_pins(run, choices)
    count = partial(_count_errors, states, streams, choices)
    errors = np.sum(list(run.workers.map(count, run.stage("Tuning the stream weights", examples))), axis=0)
    return choices[int(np.argmax(errors <= errors.min() + np.sqrt(errors.min() + 1) / 2))]


def _count_errors(states: StateSet, streams: Streams, choices: Sequence[Choice], examples: Examples) -> Ints:
    graphs = [build_graphs(None, states, choice.search) for choice in choices]
    errors, aligner = np.zeros(len(choices), int), WordAligner()
    for scores, words in zip(streams(examples), examples.store.read("words"), strict=True):
        said = [states.words[number] for number in words]
        for place, (choice, graph) in enumerate(zip(choices, graphs, strict=True)):
            heard = [states.words[span.label] for span in best_guess(graph, fuse(scores, choice.weights))]
            errors[place] += aligner.tally(said, heard).word_errors
    return errors


def scores_of(
    scorer: Scorer, gated_scale: float | None, examples: Examples, step: int = 1
) -> Iterator[Floats]:
    """Yield a stream's scores for every `step`th example of the development set.

    Given the scorer's scale, they are those from behind the speech gate.
    """
    names = [in_runs(name) for name in scorer.features] if gated_scale else scorer.features
    columns = (examples.store.read(name)[::step] for name in ("runs", "speech", *names))
    for runs, speech, *row in zip(*columns, strict=True):
        features, count = dict(zip(scorer.features, row, strict=True)), scorer.state_count
        if gated_scale:
            scores = gated_scores(
                map(SpeechRun._make, runs.tolist()), partial(_score_run, scorer, features), count
            )
            yield scores + gated_scale * speech_evidence(speech, count)
        else:
            yield scorer.start().push(features, last=True)


def _score_run(scorer: Scorer, features: Features, run: SpeechRun) -> Floats:
    return scorer.start().push(
        {name: rows[run.start : run.end] for name, rows in features.items()}, last=True
    )
