"""A worker decodes a chunk of cases, or exports its arrays."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dinsift.audio.mixing import Noise
from dinsift.cache import Cache, digest, file_digest, read_sealed, write_sealed
from dinsift.data.conditions import Case, Noises
from dinsift.decoding.hmm.alignment import align_states, transcript_graph
from dinsift.experiments.dataset import Chunk
from dinsift.experiments.decoding import DecodingConfig, OpenModels, SharedScoring, TestInput
from dinsift.experiments.names import case_name, file_name
from dinsift.experiments.recipe import Export
from dinsift.files import write_atomically
from dinsift.grammar.grammar import Grammar
from dinsift.models.whisper.download import is_pretrained
from dinsift.recognizer import load
from dinsift.units import MIXING_RATE

_latest_models: dict[str, OpenModels] = {}
"""A worker's tasks come for one group of models after another, and opening them takes longer than a task."""


@dataclass(frozen=True)
class Tasks:
    """This holds what every task needs."""

    cache: Cache
    noise_files: Mapping[tuple[str, str], Path]
    seed: int

    def guesses(self, config: DecodingConfig, chunk: Chunk) -> list[list[str] | None] | None:
        """Return the hypotheses if they are in the cache. A case in a set that the config skips has none."""
        content = read_sealed(self._guesses_file(config, chunk))
        return None if content is None else list(json.loads(content))

    def decode(self, configs: Sequence[DecodingConfig], chunk: Chunk) -> None:
        if is_pretrained(configs[0].model_file):
            for each in configs:
                self._transcribe(each, chunk)
            return
        models = self._models(configs)
        heard: dict[str, list[list[str] | None]] = {
            each.key: [] for each in configs if self.guesses(each, chunk) is None
        }
        due = [each for each in configs if each.key in heard]
        for case, _, scoring in self._scorings(models, chunk):
            for each in due:
                decoder = models.decoders[each.key]
                heard[each.key].append(
                    decoder.decode(scoring.as_streamed(each), each.endpointing)
                    if _meets(each, case)
                    else None
                )
        for each in due:
            write_sealed(self._guesses_file(each, chunk), json.dumps(heard[each.key]).encode())

    def is_exported(
        self, config: DecodingConfig, kinds: Sequence[Export], folder: Path, chunk: Chunk
    ) -> bool:
        files = _export_files(config, folder, chunk).values()
        seal = read_sealed(self.cache.file("exports", config.key, kinds, chunk.key))
        return all(file.is_file() for file in files) and seal == digest(*map(file_digest, files)).encode()

    def export(self, config: DecodingConfig, kinds: Sequence[Export], folder: Path, chunk: Chunk) -> None:
        models, files = self._models([config]), _export_files(config, folder, chunk)
        for case, take, scoring in self._scorings(models, chunk):
            if case in files:
                np.savez(content := io.BytesIO(), **_arrays(config, kinds, case, take, scoring))  # type: ignore[arg-type]
                files[case].parent.mkdir(parents=True, exist_ok=True)
                write_atomically(files[case], content.getvalue())
        seal = digest(*map(file_digest, files.values())).encode()
        write_sealed(self.cache.file("exports", config.key, kinds, chunk.key), seal)

    def _transcribe(self, config: DecodingConfig, chunk: Chunk) -> None:
        """A pretrained model has no frame scores to share."""
        grammar, noises = Grammar.from_text(**config.grammar or {}), self._noises()
        recognizer, heard = load(config.model_file, grammar=grammar, language=config.language), []
        for recording, cases in groupby(chunk.cases, key=lambda case: case.recording):
            speech = recording.read(MIXING_RATE)
            for case in cases:
                sound = case.sound(speech, noises, self.seed)
                result = (
                    recognizer.transcribe(sound, MIXING_RATE, reject=False, endpointing=config.endpointing)
                    if _meets(config, case)
                    else None
                )
                heard.append(result and [word.word for word in result.best_guess])
        write_sealed(self._guesses_file(config, chunk), json.dumps(heard).encode())

    def _noises(self) -> Noises:
        return {key: Noise(key[1], np.load(file, "r")) for key, file in self.noise_files.items()}

    def _guesses_file(self, config: DecodingConfig, chunk: Chunk) -> Path:
        return self.cache.file("guesses", config.key, chunk.key)

    def _models(self, configs: Sequence[DecodingConfig]) -> OpenModels:
        key = digest(str(self.cache.folder), [each.key for each in configs])
        if not (models := _latest_models.get(key)):
            _latest_models.clear()
            models = _latest_models[key] = OpenModels(configs, self.cache)
        return models

    def _scorings(self, models: OpenModels, chunk: Chunk) -> Iterator[tuple[Case, TestInput, SharedScoring]]:
        noises = self._noises()
        for recording, cases in groupby(chunk.cases, key=lambda case: case.recording):
            take = TestInput(models, recording)
            for case in cases:
                yield case, take, SharedScoring(take, case.sound(take.speech, noises, self.seed))


def _meets(config: DecodingConfig, case: Case) -> bool:
    sets = config.noise_sets
    return sets is None or case.condition.snr == "clean" or case.condition.noise_set in sets


def _export_files(config: DecodingConfig, folder: Path, chunk: Chunk) -> dict[Case, Path]:
    cases = (case for case in chunk.cases if _meets(config, case))
    return {case: folder / file_name(case.condition.label) / f"{case_name(case)}.npz" for case in cases}


def _arrays(
    config: DecodingConfig, kinds: Sequence[Export], case: Case, take: TestInput, scoring: SharedScoring
) -> dict[str, NDArray[Any]]:
    model, words = take.models.model(config), case.recording.words
    features, scores = scoring.by(config)
    arrays: dict[str, NDArray[Any]] = {}
    if "features" in kinds:
        arrays |= {name: frames for name, frames in features.items() if name != "samples"}
    if "posteriors" in kinds:
        arrays["posteriors"] = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
    if "alignments" in kinds:
        found = None
        if not model.states.unknown(words):
            clean = SharedScoring(take, take.speech).by(config)[1]
            found = align_states(
                transcript_graph(words, model.states, model.search), clean, model.search.beam
            )
        arrays["alignment"] = found[0] if found else np.full(len(scores), -1, np.int32)
    return arrays | {"states": np.array([f"{word} {position}" for word, position in model.states.names])}
