"""Each requested system is built, evaluated on the development set, and calibrated."""

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from dinsift.audio.files import is_sound_only
from dinsift.data.run import Run
from dinsift.data.shards import Aligned
from dinsift.decoding.hmm.model import HmmModel
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.errors import AudioError, CorpusError
from dinsift.features.lips import Eigenlips
from dinsift.models.parts import Parts
from dinsift.models.protocol import System, SystemBuilder, find_system
from dinsift.settings import TrainingSettings
from dinsift.training import auto
from dinsift.training.calibration import calibrate
from dinsift.training.development import DevelopmentResult, evaluate_on
from dinsift.training.eigenlips import NoVideoError, train_eigenlips

AUTO = "auto"
_AFFORDABLE_COST = 10

_log = logging.getLogger(__name__)


class TrainingRequest(NamedTuple):
    system: str | System
    settings: TrainingSettings


def build_models(
    run: Run,
    aligned: Aligned,
    noise_files: tuple[Path, ...],
    requests: Sequence[TrainingRequest],
    *,
    calibrated: bool,
) -> Iterator[HmmModel]:
    """The `requests` must agree with `run` in their shared parts. Unless `calibrated`, only `auto` can reject."""
    named = [find_system(request.system) for request in requests if request.system != AUTO]
    any_auto, eigenlips = len(named) < len(requests), None
    if any("lips" in system.reads for system in named):
        eigenlips = train_eigenlips(run, aligned)
    elif any_auto or any(system.uses_any_video for system in named):
        eigenlips = _eigenlips_if_filmed(run, aligned)
    candidates = auto.candidates(aligned, run.settings.effort, lips=eigenlips is not None) if any_auto else []
    systems = [*named, *map(find_system, candidates)]
    reads = frozenset(["lips"] if eigenlips else []).union(*(system.reads for system in systems))
    parts = Parts(run, aligned, noise_files, reads)
    for settings, alike in groupby(requests, key=lambda request: request.settings):
        builder = SystemBuilder(parts, settings)
        for name, _ in alike:
            if name == AUTO:
                yield _best(builder, candidates, eigenlips)
            elif calibrated:
                yield _calibrated(builder, name, eigenlips)
            else:
                yield _model(builder, name, eigenlips)


def _best(builder: SystemBuilder, candidates: Sequence[str], eigenlips: Eigenlips | None) -> HmmModel:
    if len(candidates) == 1 and builder.build(only := candidates[0]).confidence:
        _log.info("Chose %s, which learns best from a few takes", only)
        return _calibrated(builder, only, eigenlips)
    results = {name: _evaluate(builder, name, eigenlips, _step(candidates)) for name in candidates}
    reading_lips = [name for name in candidates if "lips" in builder.build(name).scorer.features]
    chosen, errors = auto.choose_system(results, reading_lips), auto.error_percents(results)
    _log.info(
        "%s",
        auto.explain(
            chosen, errors, held_out=bool(builder.parts.aligned.held_out_takes), lips=bool(reading_lips)
        ),
    )
    return replace(_calibrated(builder, chosen, eigenlips, results[chosen]), training={"compared": errors})


def _step(compared: Sequence[str | System]) -> int:
    """Slow systems decode only every third example, which still meets each SNR in turn. So must their rivals."""
    return 3 if any(find_system(name).cost > _AFFORDABLE_COST for name in compared) else 1


def _eigenlips_if_filmed(run: Run, aligned: Aligned) -> Eigenlips | None:
    with contextlib.suppress(AudioError):  # a missing video is named, with its row, further on
        if all(is_sound_only(recording.video.path) for recording in aligned.recordings):
            return None
    try:
        return train_eigenlips(run, aligned)
    except NoVideoError:
        return None
    except CorpusError as lack:
        _log.warning("%s; so the model will not read lips", lack)
        return None


def _model(builder: SystemBuilder, name: str | System, eigenlips: Eigenlips | None) -> HmmModel:
    (scorer, _, search, states, _), settings = builder.build(name), builder.run.settings
    states = states or builder.parts.states
    search = replace(search or SearchSettings.for_words(states.lengths), **settings.search)
    lips = eigenlips if "lips" in scorer.features else None
    return HmmModel(find_system(name).name, settings.features, states, scorer, search, eigenlips=lips)


def _evaluate(
    builder: SystemBuilder, name: str | System, eigenlips: Eigenlips | None, step: int
) -> DevelopmentResult:
    unseen = replace(_model(builder, name, eigenlips), scorer=builder.build(name).unseen)
    return evaluate_on(builder.parts.development_set, builder.run, unseen, step)


def _calibrated(
    builder: SystemBuilder,
    name: str | System,
    eigenlips: Eigenlips | None,
    result: DevelopmentResult | None = None,
) -> HmmModel:
    if not (confidence := builder.build(name).confidence):
        result = result or _evaluate(builder, name, eigenlips, _step([name]))
        loss = builder.run.settings.false_rejects / 100
        confidence = calibrate(result.utterances, builder.parts.aligned.held_out_takes, loss)
    return replace(_model(builder, name, eigenlips), confidence=confidence)
