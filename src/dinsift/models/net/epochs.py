"""The effort sets how large the network is, and for how many epochs it trains."""

import logging
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift import __version__
from dinsift.augment.examples import AugmentationConfig
from dinsift.augment.planning import plan_batches
from dinsift.data.run import Run
from dinsift.data.shards import Aligned
from dinsift.features.lips import STATIC
from dinsift.models.net.checkpoint import Checkpoint
from dinsift.models.net.examples import Frames, render_frames
from dinsift.models.net.model import Net
from dinsift.seeds import generator
from dinsift.units import Floats, Seconds


class Budget(NamedTuple):
    width: int
    seconds_a_word: Seconds
    """So many seconds of examples are made for each word spoken in the corpus."""
    most_seconds: Seconds
    rows_a_step: int
    dropout: float


BUDGETS = {
    "low": Budget(96, 15, 20_000, 4, 0),
    "normal": Budget(128, 60, 90_000, 8, 0),
    "high": Budget(160, 200, 300_000, 12, 0.05),
    "max": Budget(192, 600, 800_000, 16, 0.1),
}
_FEWEST_SECONDS = 2400
_FEWEST_EPOCHS = 8
_EPOCH_SECONDS = 4000
_SECONDS_A_PROTOTYPE = 2
# Making an example costs more than learning it, so each is learnt twice, with its frames grouped differently.
_SHIFTS = (0, 301)
# Held-out recordings join for the last part. The network as it was before then is the one that is calibrated.
_BLIND_SHARE = 0.75
NET_AUGMENTATION = AugmentationConfig(
    snr_db=(-8, 18),
    single_share=0.3,
    natural_weight=3,
    untouched_share=0.5,
    negative_share=0.24,
    waiting_share=0.38,
    lingering_share=0.07,
    hesitation_share=0.06,
    room_share=0.28,
    echo_share=0.14,
    quiet_share=0.2,
    mended_share=0.4,
    borrowing_share=0.6,
    tempos=(0.82, 1.35),
    wordless_share=0.08,
    longest_margin=1.5,
    wild_noise=True,
)

# A few takes are learnt in seconds, which must go to their words. The speech gate sees to long noise.
_BRIEF_AUGMENTATION = replace(
    NET_AUGMENTATION,
    negative_share=0.18,
    wordless_share=0.04,
    waiting_share=0.03,
    lingering_share=0.02,
    room_share=0.1,
    echo_share=0.06,
)
_BRIEF_ROWS_A_STEP = 4

_log = logging.getLogger(__name__)


class TrainedNet(NamedTuple):
    """Both give log posteriors."""

    net: Net
    unseen: Net
    """It has not been trained on the held-out recordings."""
    log_priors: Floats


def train_net(run: Run, aligned: Aligned, noise_files: tuple[Path, ...], *, lips: bool) -> TrainedNet:
    from dinsift.models.net.fitting import Fitting, prototypes, reproducible  # these need the train extra

    budget = BUDGETS[run.settings.effort]
    if aligned.is_small:
        budget = budget._replace(rows_a_step=_BRIEF_ROWS_A_STEP)
    seconds = min(max(budget.seconds_a_word * aligned.takes.total(), _FEWEST_SECONDS), budget.most_seconds)
    count = max(_FEWEST_EPOCHS, math.ceil(seconds / _EPOCH_SECONDS))
    blind = round(_BLIND_SHARE * count)
    with reproducible():
        lip_inputs = lips * (1 + STATIC * (3 if run.settings.features.lip_deltas else 1))
        fitting = Fitting(aligned.states, budget.width, budget.dropout, lip_inputs, run.settings.seed)
        held_out = [each in aligned.held_out for shard in aligned.shards for each in shard.recordings]
        recipe = (__version__, run.settings, budget, _augmentation(aligned), fitting.describe(), held_out)
        checkpoint = Checkpoint(repr(recipe), _inputs(aligned, noise_files, lips))
        done, visits = 0, np.ones(len(aligned.states))
        if saved := checkpoint.load():
            done, visits = saved["epochs"].item(), saved["visits"].copy()
            fitting.resume(saved)
            _log.info("Going on from epoch %d of %d, where the last run stopped", done, count)
        make = partial(
            _make_epoch, run, aligned, run.noise_for_hmms(noise_files), lips, seconds / count, blind
        )
        for number, epoch in zip(range(done, count), _ahead(run, make, range(done, count)), strict=True):
            run.progress("Training the network", number, count)
            for turn, shift in enumerate(_SHIFTS, start=number * len(_SHIFTS)):
                span = (turn / len(_SHIFTS) / count, (turn + 1) / len(_SHIFTS) / count)
                shifted = Frames._make(column[shift:] for column in epoch)
                fitting.learn(shifted, budget.rows_a_step, span, generator(run.settings.seed, "rows", turn))
            visits += np.bincount(epoch.states, minlength=len(visits))
            if number + 1 == blind:
                fitting.keep_unseen()
            checkpoint.save(fitting.state() | {"epochs": np.array([number + 1]), "visits": visits})
        run.progress("Training the network", count, count)
        net, unseen = fitting.export()
        sample = _make_epoch(
            run, aligned, noise_files, lips, _SECONDS_A_PROTOTYPE * len(aligned.states), 0, count
        )
        net = replace(net, prototypes=prototypes(net, sample))
    run.on_success.append(checkpoint.discard)
    return TrainedNet(net, unseen, np.log(visits / visits.sum()).astype(np.float32))


def _augmentation(aligned: Aligned) -> AugmentationConfig:
    return _BRIEF_AUGMENTATION if aligned.is_small else NET_AUGMENTATION


def _inputs(aligned: Aligned, noise_files: tuple[Path, ...], lips: bool) -> list[Path]:
    columns = ["samples", "states", *["mouths"] * lips]
    files = [shard.store.file(column) for shard in aligned.shards for column in columns]
    return [*files, *(shard.store.file("samples") for shard in aligned.negatives), *noise_files]


def _make_epoch(
    run: Run,
    aligned: Aligned,
    noise_files: tuple[Path, ...] | None,
    lips: bool,
    seconds: Seconds,
    blind: int,
    number: int,
) -> Frames:
    among = aligned.known if number < blind else None
    batches = plan_batches(
        run, aligned, f"epoch {number}", seconds, noise_files, _augmentation(aligned), among
    )
    return render_frames(run, batches, lips=lips)


def _ahead(run: Run, make: partial[Frames], numbers: range) -> Iterator[Frames]:
    """The workers, if there are any, make each epoch while the one before is learnt."""
    if run.workers.executor is None or not numbers:
        yield from map(make, numbers)
        return
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(make, numbers[0])
        for number in numbers[1:]:
            epoch, coming = coming.result(), thread.submit(make, number)
            yield epoch
        yield coming.result()
