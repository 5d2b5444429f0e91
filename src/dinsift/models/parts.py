"""Systems share their examples and trained parts. Each is trained when it is first asked for, and only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from dinsift.augment.development import DevelopmentSet, make_development_set
from dinsift.augment.examples import USUAL_AUGMENTATION, AugmentationConfig
from dinsift.augment.planning import plan_batches
from dinsift.augment.rendering import FeatureRows, render
from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned
from dinsift.decoding.hmm.states import StateSet, count_visits, stay_probabilities
from dinsift.units import Seconds

# How much sound to make up for each word spoken in the corpus, and how much is enough.
_SECONDS_A_WORD = 40
_FEWEST_SECONDS_A_WORD = 2
_MOST_SECONDS_A_WORD = 420
_SMALL_CORPUS_SECONDS = 4200
_DEVELOPMENT_SECONDS_A_TAKE = 15
_FEWEST_DEVELOPMENT_SECONDS = 300
_DEVELOPMENT_SECONDS = 4000
_DEVELOPMENT_AT_MOST_EFFORT = 4  # times as much; a good model leaves few mistakes to learn from
_NEGATIVE_SHARE = 0.1


@dataclass(frozen=True)
class Parts:
    run: Run
    aligned: Aligned
    noise_files: tuple[Path, ...]
    reads: frozenset[str]
    """They name those of `lips`, `surroundings`, `spectrum` and `waveform` that any part will need."""
    trained: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def states(self) -> StateSet:
        return with_transitions(self.aligned.states, self.examples)

    @cached_property
    def examples(self) -> list[Examples]:
        settings, takes = self.run.settings, self.aligned.takes.total()
        usual = self.seconds(settings.example_seconds)
        if settings.effort != "low":  # few takes must meet many more noises each
            usual = max(
                usual, min(_MOST_SECONDS_A_WORD * takes, _SMALL_CORPUS_SECONDS, settings.example_seconds)
            )
        has_negatives = settings.augment or self.aligned.negatives
        config = AugmentationConfig(negative_share=_NEGATIVE_SHARE if has_negatives else 0, splices=False)
        noise_files = self.run.noise_for_hmms(self.noise_files)
        return self.make("example", max(_FEWEST_SECONDS_A_WORD * takes, usual), noise_files, config=config)

    @cached_property
    def development_set(self) -> DevelopmentSet:
        takes = self.aligned.held_out_takes or len(self.aligned.recordings)
        seconds = min(_DEVELOPMENT_SECONDS_A_TAKE * takes + _FEWEST_DEVELOPMENT_SECONDS, _DEVELOPMENT_SECONDS)
        seconds *= _DEVELOPMENT_AT_MOST_EFFORT if self.run.settings.effort == "max" else 1
        return make_development_set(self.run, self.aligned, seconds, self.noise_files, self.reads)

    def seconds(self, enough: Seconds) -> Seconds:
        return min(_SECONDS_A_WORD * self.aligned.takes.total(), enough)

    def make(
        self,
        purpose: str,
        seconds: Seconds,
        noise_files: tuple[Path, ...] | None,
        *extras: str,
        config: AugmentationConfig = USUAL_AUGMENTATION,
    ) -> list[Examples]:
        batches = plan_batches(self.run, self.aligned, purpose, seconds, noise_files, config)
        rows = FeatureRows(
            self.run.settings.features,
            self.reads - {"spectrum", "waveform"} | {*extras},
            self.aligned.held_out,
        )
        return render(self.run, batches, rows, f"Making {purpose}s")


def shared[Train: Callable[..., Any]](train: Train) -> Train:
    """Make a function of `Parts` run only once for the same arguments, whichever systems ask for it."""

    def once(parts: Parts, *arguments: object) -> Any:
        if (key := (train, *arguments)) not in parts.trained:
            parts.trained[key] = train(parts, *arguments)
        return parts.trained[key]

    return cast(Train, once)


def with_transitions(states: StateSet, examples: Sequence[Examples]) -> StateSet:
    visits = sum(count_visits(each.store.read("states"), len(states)) for each in examples)
    return states.with_stay(stay_probabilities(np.asarray(visits)))
