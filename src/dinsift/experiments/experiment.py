"""An experiment runs a recipe, from its file to its report."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from dinsift.arguments import checked
from dinsift.augment.noise import store_noises
from dinsift.cache import Cache
from dinsift.data.corpus.manifest import corpus_files
from dinsift.errors import DinsiftError, SettingsError, needing_extra
from dinsift.experiments.decoding import DecodingConfig
from dinsift.experiments.recipe import Variant
from dinsift.files import PathLike, remove_abandoned_drafts
from dinsift.outputs import Output, claim_folder
from dinsift.parallel import Progress, Workers, local_workers, no_progress
from dinsift.video.mouth_cache import trim_cache

with needing_extra("report", "an experiment"):
    import filelock

    from dinsift.experiments import outputs
    from dinsift.experiments.dataset import Dataset, prepare, read_test_noises
    from dinsift.experiments.names import distinct_file_names
    from dinsift.experiments.reading import check_among, read_recipe
    from dinsift.experiments.recipe import Plan
    from dinsift.experiments.stages import Stages
    from dinsift.experiments.tasks import Tasks
    from dinsift.experiments.version import code_version
    from dinsift.report.page import Chapter, render_page
    from dinsift.report.section import Section

_MOST_WORKERS = 1024


@checked
def experiment(
    recipe: PathLike,
    out: PathLike,
    *,
    data: PathLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> list[outputs.Row]:
    """Run a recipe, whose recordings are in `data` or else beside it. Gives the rows of `results.csv`."""
    if jobs and scheduler:
        raise SettingsError("--jobs is for this machine; with --scheduler, the cluster's workers do the work")
    plan, folder = read_recipe(Path(recipe), None if data is None else Path(data)), Path(out).absolute()
    noises = read_test_noises(plan)
    with _claimed(folder, force) as scratch:
        cache = Cache(folder / "cache", code_version())
        noise_files = dict(zip(noises, store_noises(scratch, list(noises.values())), strict=True))
        stages = Stages(plan, Tasks(cache, noise_files, plan.recipe.seed), scratch, progress)
        with stages.timed("Reading"):
            datasets = [prepare(plan, name, noises, cache) for name in plan.recipe.corpora]
            _check_exhibits(plan, datasets)
            inputs = _inputs(plan, datasets)
            files = outputs.claim_tables(folder, inputs, force=force)
            configs = [*map(stages.configs, datasets)]
        names = distinct_file_names(list(plan.recipe.corpora))
        with _workers(jobs, scheduler, [scratch, plan.data]) as workers:
            for dataset, own in zip(datasets, configs, strict=True):
                stages.run(dataset, own, workers, folder / "exports" / names[dataset.name])
        trim_cache()
        with stages.timed("Reporting"):
            progress("Reporting", 0, 1)
            sections = [_section(stages, *pair) for pair in zip(datasets, configs, strict=True) if pair[1]]
            rows = _write(plan, sections, files, partial(outputs.write_folder, inputs=inputs, force=force))
        timings = [{"stage": stage, "seconds": seconds} for stage, seconds in stages.timings]
        files["timings.csv"].write(outputs.as_csv(timings))
    return rows


@contextmanager
def _claimed(folder: Path, force: bool) -> Iterator[Path]:
    """Lock the folder, and give a scratch folder inside it, where a cluster's workers can reach it."""
    lock = folder / "cache" / "dinsift.lock"
    claim_folder(folder, ["cache/scratch", "hypotheses/.written"], force=force)
    (scratches := lock.parent / "scratch").mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(lock, blocking=False):
            for leftover in scratches.iterdir():  # of a run that was killed
                shutil.rmtree(leftover, ignore_errors=True)
            for inner, _, _ in os.walk(folder):
                remove_abandoned_drafts(Path(inner))
            with tempfile.TemporaryDirectory(dir=scratches, ignore_cleanup_errors=True) as scratch:
                yield Path(scratch)
    except filelock.Timeout as cause:
        raise DinsiftError(
            f"another experiment is running in {folder}; wait, or name another folder"
        ) from cause


def _section(stages: Stages, dataset: Dataset, configs: Mapping[Variant, DecodingConfig]) -> Section:
    results, recipe = (
        {each: stages.results(dataset, each, configs[each]) for each in configs},
        stages.plan.recipe,
    )
    shown = [own for each, own in results.items() if each.system.overview] or [*results.values()]
    others = [own for own in results.values() if own not in shown]
    return Section(dataset.name, dataset.cases, shown, others, recipe.average, recipe.exhibits)


def _inputs(plan: Plan, datasets: Sequence[Dataset]) -> list[Path]:
    files = [plan.file, *(plan.beside(each.system.model) for each in plan.variants if each.system.model)]
    for each in datasets:
        recordings = {*each.training, *(case.recording for case in each.cases.all)}
        files += [*corpus_files(plan.file, recordings), *(each.grammar.files if each.grammar else ())]
    return files


def _check_exhibits(plan: Plan, datasets: Sequence[Dataset]) -> None:
    noises = [noise for each in datasets for own in each.cases.noise_sets.values() for noise in own]
    check_among("test noise", [each.noise for each in plan.recipe.exhibits if each.noise], noises)


def _workers(
    jobs: int | None, scheduler: str | None, shared: Sequence[Path]
) -> AbstractContextManager[Workers]:
    if scheduler is None:
        return local_workers(jobs, _MOST_WORKERS)
    from dinsift.experiments.cluster import cluster_workers  # it needs the cluster extra

    return cluster_workers(scheduler, shared)


def _write(
    plan: Plan, sections: Sequence[Section], files: Mapping[str, Output], write_folder: Callable[..., None]
) -> list[outputs.Row]:
    folder = files["results.csv"].path.parent
    rows, chapters = outputs.result_rows(sections), [*map(Chapter, sections)]
    files["results.csv"].write(outputs.as_csv(rows))
    files["comparisons.csv"].write(outputs.as_csv(outputs.comparison_rows(sections)))
    transcripts = {each.title: outputs.transcripts(each) for each in sections}
    write_folder(folder / "hypotheses", outputs.in_folders(transcripts))
    figures = {each.section.title: outputs.figures(each) for each in chapters}
    write_folder(folder / "figures", outputs.in_folders(figures))
    files["report.html"].write(render_page(plan.recipe.title, chapters, plan.text))
    return rows
