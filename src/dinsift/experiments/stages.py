"""Each corpus goes through three stages: training, decoding and export.

A stage runs only for what the cache lacks.
"""

import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from dinsift.audio.mixing import read_noises
from dinsift.cache import digest, file_digest
from dinsift.data.conditions import Case, Condition
from dinsift.data.run import Run
from dinsift.errors import ModelError, SettingsError
from dinsift.experiments.dataset import Chunk, Dataset, recordings_key
from dinsift.experiments.decoding import DecodingConfig
from dinsift.experiments.names import distinct_file_names
from dinsift.experiments.plugins import Plugin
from dinsift.experiments.recipe import Plan, System, Variant
from dinsift.experiments.tasks import Tasks
from dinsift.experiments.trained_enhancer import TrainedEnhancer
from dinsift.models.file import BUNDLED_MODEL, load_model, save_model
from dinsift.models.whisper.download import FILES, REVISIONS, is_pretrained, model_folder
from dinsift.parallel import Progress, Workers, in_chunks
from dinsift.recognizer import load
from dinsift.report.results import Results
from dinsift.training.pipeline import train_models
from dinsift.training.systems import TrainingRequest

_RECORDINGS_A_CHUNK = 100


@dataclass
class Stages:
    plan: Plan
    tasks: Tasks
    scratch: Path
    progress: Progress
    timings: list[tuple[str, float]] = field(default_factory=list)

    def configs(self, dataset: Dataset) -> dict[Variant, DecodingConfig]:
        """They are made before any work starts, so that a mistake in the last system costs nothing."""
        variants = [
            each for each in self.plan.variants if dataset.name in (each.system.corpora or [dataset.name])
        ]
        return {each: self._config(dataset, each) for each in variants}

    def run(
        self, dataset: Dataset, configs: dict[Variant, DecodingConfig], workers: Workers, exports: Path
    ) -> None:
        groups: dict[str, dict[Variant, DecodingConfig]] = {}
        for variant, config in configs.items():
            groups.setdefault(variant.system.model or digest(variant.settings.of_shared_parts), {})[
                variant
            ] = config
        folders = distinct_file_names([variant.name for variant in configs])
        for number, group in enumerate(groups.values(), start=1):
            title = f"{dataset.name} {number}/{len(groups)}"
            missing = {
                variant: [chunk for chunk in dataset.chunks if self.tasks.guesses(config, chunk) is None]
                for variant, config in group.items()
            }
            needed = {
                variant: group[variant] for variant in group if missing[variant] or variant.system.export
            }
            self._train(title, dataset, needed, workers)
            due = list({group[variant].key: group[variant] for variant in group if missing[variant]}.values())
            chunks = list({chunk.key: chunk for own in missing.values() for chunk in own}.values())
            self._spread(f"{title}: Recognising", partial(self.tasks.decode, due), chunks, workers)
            for variant, config in group.items():
                if variant.system.export:
                    self._export(title, dataset, variant, config, exports / folders[variant.name], workers)

    def results(self, dataset: Dataset, variant: Variant, config: DecodingConfig) -> Results:
        heard = {
            case: tuple(map(sys.intern, words))
            for chunk in dataset.chunks
            for case, words in zip(chunk.cases, self.tasks.guesses(config, chunk) or (), strict=True)
            if words is not None
        }
        return Results(variant.system.name, dataset.cases, heard, variant.swept)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.timings.append((stage, round(time.monotonic() - started, 2)))

    @cached_property
    def _training_noise(self) -> list[Path]:
        return self.plan.all_in_data(self.plan.recipe.noise.train)

    @cached_property
    def _training_noise_key(self) -> str:
        return digest([each.samples for each in read_noises(self._training_noise)])

    def _config(self, dataset: Dataset, variant: Variant) -> DecodingConfig:
        system, folder = variant.system, self.plan.beside("")
        if system.model and is_pretrained(source := self._name_or_path(system.model)):
            return self._pretrained_config(dataset, system, source)
        plugin = Plugin(system.enhancer, system.enhancer_options, folder) if system.enhancer else None
        trainer = (
            Plugin(system.enhancer_trainer, system.enhancer_options, folder)
            if system.enhancer_trainer
            else None
        )
        scorer = Plugin(system.scorer, system.scorer_options, folder) if system.scorer else None
        learnt_by = [trainer.key("the pairs"), plugin.key("what was learnt")] if trainer and plugin else []
        if system.model:
            file = BUNDLED_MODEL if system.model == "bundled" else self.plan.beside(system.model)
            states, model_key = load_model(file).states, file_digest(file)
            if dataset.grammar:
                dataset.grammar.check_words(states.words)
        else:
            inputs = (
                dataset.training_key,
                self._training_noise_key,
                system.system,
                variant.settings,
                *learnt_by,
            )
            file = self.tasks.cache.file("models", *inputs)
            model_key = file.name
        enhancer: Plugin | TrainedEnhancer | None = plugin
        if trainer and plugin and system.system:
            enhancer = TrainedEnhancer(
                trainer, plugin, system.system, self.tasks.cache.file("enhancers", model_key)
            )
        grammar = dataset.grammar.store() if dataset.grammar else None
        plugin_keys = [learnt_by or (plugin and plugin.key()), scorer and scorer.key()]
        key = digest(model_key, grammar, system.solver, plugin_keys, system.noise_sets, system.endpointing)
        return DecodingConfig(
            file, grammar, system.solver, enhancer, scorer, system.noise_sets, system.endpointing, key
        )

    def _name_or_path(self, model: str) -> Path:
        return (
            self.plan.beside(model)
            if self.plan.beside(model).exists() or model not in REVISIONS
            else Path(model)
        )

    def _pretrained_config(self, dataset: Dataset, system: System, source: Path) -> DecodingConfig:
        if not dataset.grammar:
            raise SettingsError(
                f"the system {system.name} takes typed words, so corpora.{dataset.name} needs a grammar"
            )
        if system.solver or system.enhancer or system.scorer or system.export:
            raise SettingsError(
                f"the system {system.name} is pretrained, and takes no solver, plugin or export"
            )
        language, folder = self.plan.recipe.corpora[dataset.name].language, model_folder(source)
        load(folder, grammar=dataset.grammar, language=language)
        grammar, files = dataset.grammar.store(), [file_digest(folder / name) for name in FILES]
        key = digest(files, grammar, language, system.noise_sets, system.endpointing)
        return DecodingConfig(
            folder, grammar, None, None, None, system.noise_sets, system.endpointing, key, language
        )

    def _train(
        self, title: str, dataset: Dataset, configs: dict[Variant, DecodingConfig], workers: Workers
    ) -> None:
        requests = {}
        for variant, config in configs.items():
            own = config.enhancer if isinstance(config.enhancer, TrainedEnhancer) else None
            if variant.system.system and not (_opens(config.model_file) and (not own or own.is_trained)):
                system = own.as_system() if own else variant.system.system
                requests[config.model_file] = TrainingRequest(system, variant.settings)
        if not requests:
            return
        with self.timed(f"{title}: Training"), tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            run = Run(
                next(iter(requests.values())).settings.of_shared_parts,
                Path(folder),
                workers,
                lambda stage, done, steps: self.progress(f"{title}: {stage}", done, steps),
                self.tasks.cache,
            )
            models = train_models(
                run, dataset.training, self._training_noise, list(requests.values()), calibrated=False
            )
            for file, model in zip(requests, models, strict=True):
                save_model(model, file)

    def _export(
        self,
        title: str,
        dataset: Dataset,
        variant: Variant,
        config: DecodingConfig,
        folder: Path,
        workers: Workers,
    ) -> None:
        cases = [Case(each, number, Condition("clean")) for number, each in enumerate(dataset.training)]
        training = [
            Chunk(own, digest(own[0].number, recordings_key([case.recording for case in own])))
            for own in in_chunks(cases, _RECORDINGS_A_CHUNK)
        ]
        for part, chunks in {"train": training, "test": dataset.chunks}.items():
            request = config, variant.system.export, folder / part
            due = [chunk for chunk in chunks if not self.tasks.is_exported(*request, chunk)]
            stage = f"{title}: Exporting {variant.name}, {part}"
            self._spread(stage, partial(self.tasks.export, *request), due, workers)

    def _spread(self, stage: str, task: partial[None], chunks: Sequence[Chunk], workers: Workers) -> None:
        if chunks:
            with self.timed(stage):
                for done, _ in enumerate(workers.map(task, chunks), start=1):
                    self.progress(stage, done, len(chunks))


def _opens(model_file: Path) -> bool:
    try:
        load_model(model_file)
    except ModelError:
        return False
    return True
