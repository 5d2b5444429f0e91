"""Many models decode the same audio. What they have in common is computed once."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from dinsift.cache import Cache
from dinsift.data.corpus.recording import Recording
from dinsift.decoding.endpointing import Endpointing
from dinsift.decoding.hmm.decoder import HmmDecoder
from dinsift.decoding.hmm.gated_scoring import gated_scores, speech_evidence
from dinsift.decoding.hmm.lip_guard import LipGuard
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.speech_gate import Gated, SpeechGate, SpeechRun
from dinsift.errors import SettingsError
from dinsift.experiments.plugins import Plugin, like
from dinsift.experiments.trained_enhancer import TrainedEnhancer
from dinsift.features.frontend import Features, FrontEnd
from dinsift.features.lips import LipStream
from dinsift.grammar.grammar import Grammar
from dinsift.models.file import load_model
from dinsift.models.sparse.model import with_exemplars
from dinsift.settings import Solver
from dinsift.units import HOP, MIXING_RATE, Floats


@dataclass(frozen=True)
class DecodingConfig:
    """This says how a recipe wants a model decoded. Workers get this, and open the model themselves."""

    model_file: Path
    grammar: Mapping[str, Any] | None
    solver: Solver | None
    enhancer: Plugin | TrainedEnhancer | None
    scorer: Plugin | None
    noise_sets: Sequence[str] | None
    endpointing: Endpointing
    key: str
    language: str = "en"


class OpenModels:
    """These are opened models that have the same feature settings."""

    def __init__(self, configs: Sequence[DecodingConfig], cache: Cache) -> None:
        self.cache = cache
        self._shared: dict[str, Any] = {}
        self.decoders = {each.key: self._open(each) for each in configs}
        self.plugins = {
            each.key: [
                plugin and plugin.make(self.model(each).states) for plugin in (each.enhancer, each.scorer)
            ]
            for each in configs
        }
        loaded = [*map(self.model, configs)]
        self.settings = loaded[0].features
        readers = [each.enhancer for each in configs if isinstance(each.enhancer, TrainedEnhancer)]
        self.wanted = {"mel", "mfcc"}.union(
            *(each.features for each in readers), *(model.scorer.features for model in loaded)
        )
        self.lip_reader = next((model for model in loaded if model.eigenlips), None)

    def model(self, config: DecodingConfig) -> HmmModel:
        return self.decoders[config.key].model

    def _open(self, config: DecodingConfig) -> HmmDecoder:
        model = load_model(config.model_file)
        model = with_exemplars(model, solver=config.solver) if config.solver else model
        scorer = model.scorer.map_leaves(lambda leaf: leaf.shared_through(self._shared))
        grammar = Grammar.from_text(**config.grammar) if config.grammar else model.grammar
        return HmmDecoder(replace(model, scorer=scorer, grammar=grammar))


class TestInput:
    """All conditions of a recording share its audio and lips."""

    def __init__(self, models: OpenModels, recording: Recording) -> None:
        self.models, self.speech = models, recording.read(MIXING_RATE)
        self.length = len(self.speech)
        self.lips: Features = {}
        if (model := models.lip_reader) and model.eigenlips:
            stream = LipStream(model.eigenlips, recording.mouths(), model.features)
            whole = np.concatenate([*stream.padded([self.speech], MIXING_RATE)])
            features = FrontEnd(models.settings, MIXING_RATE, ["mel"], stream).push(whole, last=True)
            self.length, self.lips = (
                len(whole),
                {name: features[name] for name in ("lips", "seen", "movement")},
            )


class SharedScoring:
    """All open models score one mixture, and share the work."""

    def __init__(self, take: TestInput, sound: Floats, changes: Features | None = None) -> None:
        self._take, self._models, self._changes = take, take.models, changes or {}
        self._sound = np.pad(sound, (0, max(take.length - len(sound), 0)))
        self._known: dict[object, Floats] = {}

    @cached_property
    def features(self) -> Features:
        models, reader = self._models, self._models.lip_reader
        unfilmed = LipStream(reader.eigenlips, (), reader.features) if reader and reader.eigenlips else None
        own = FrontEnd(models.settings, MIXING_RATE, models.wanted, unfilmed).push(self._sound, last=True)
        features = {**own, **self._take.lips, "samples": self._sound}
        for name, changed in self._changes.items():
            features[name] = like(features.get(name), changed, f"the enhancer's {name}")
        return features

    def by(self, config: DecodingConfig) -> tuple[Features, Floats]:
        """Return the features that the model gets under this config, and its scores."""
        scoring, (enhancer, scorer) = self, self._models.plugins[config.key]
        if enhancer:
            changes = enhancer(_copied(self.features))
            if not isinstance(changes, Mapping):
                raise SettingsError('an enhancer gives a dict of what it changed, as in {"mfcc": cleaner}')
            before = self.features
            changes = {
                key: own for key, own in changes.items() if not np.array_equal(own, before.get(key, ()))
            }
            if not scorer:  # a plugin may read any feature
                _check_read(changes, self._models.model(config), self.features)
            sound = like(self._sound, changes.get("samples", self._sound), "the enhancer's samples")
            scoring = SharedScoring(self._take, sound, changes)
        model = self._models.model(config)
        scores = model.scorer.score_once(scoring.features, scoring._known, self._models.cache)
        if scorer:
            scores = like(scores, scorer(_copied(scoring.features), scores.copy()), "the scorer's scores")
        return scoring.features, scores

    def as_streamed(self, config: DecodingConfig) -> Floats:
        """Return the scores that a stream would search."""
        if not (model := self._models.model(config)).eigenlips:
            return self._by_sound(config)
        features, by_both = self.by(config)
        if not model.search.guards_lips and features["seen"].all():
            return by_both
        return LipGuard(model).push(self._unfilmed._by_sound(config), by_both, features, last=True)[0]

    def _by_sound(self, config: DecodingConfig) -> Floats:
        if not (model := self._models.model(config)).search.uses_vad:
            return self.by(config)[1]
        scores = gated_scores(self._runs, lambda run: self._runs[run].by(config)[1], len(model.states))
        return scores + model.search.scale * speech_evidence(self._gated.probabilities, len(model.states))

    @cached_property
    def _gated(self) -> Gated:
        return SpeechGate().push(self._sound, last=True)

    @cached_property
    def _unfilmed(self) -> SharedScoring:
        take = copy.copy(self._take)
        take.length, take.lips = 0, {}
        return SharedScoring(take, self._sound)

    @cached_property
    def _runs(self) -> dict[SpeechRun, SharedScoring]:
        """Each run of speech is scored as a recording of its own, which has no video."""
        take = self._unfilmed._take
        return {
            run: SharedScoring(take, self._sound[run.start * HOP : run.end * HOP]) for run in self._gated.runs
        }


def _check_read(changes: Features, model: HmmModel, features: Features) -> None:
    read = ("samples", *model.scorer.features)
    if changes and changes.keys() <= features.keys() and changes.keys().isdisjoint(read):
        raise SettingsError(
            f"the enhancer changes {' and '.join(changes)}, which this {model.system} model does not read;"
            f" change {' or '.join(read)}, or use another system"
        )


def _copied(features: Features) -> Features:
    """Other systems read the same arrays, so a plugin must not be able to change them."""
    return {name: frames.copy() for name, frames in features.items()}
