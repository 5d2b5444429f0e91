"""A finished network is fine-tuned without forgetting.

Which weights may change decides what can be forgotten. A new speaker or face changes only the layers that read
the sound and the lips, which all words share. New words change only their own outputs. These start as copies of
the filler's, and are kept faint on frames that are synthetic around the old words' prototypes.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dinsift.data.run import Run
from dinsift.decoding.hmm.states import FILLER, FIRST_WORD_STATE, SILENCE, StateSet
from dinsift.models.net.examples import Frames
from dinsift.models.net.fitting import Loss, as_rows, prototypes, reproducible
from dinsift.models.net.model import LIPS, TRUNK, Net
from dinsift.models.net.network import STEP, Restored
from dinsift.seeds import generator
from dinsift.units import Floats, Ints

_SHIFTS = (0, 301)
_ROWS_A_STEP = 4
_WORD_RATE = 1e-2
_SILENCE_RATE = 2e-4
# The fewer of the old words the recordings hold, the less the inputs may move.
_LEAST_INPUT_RATE = 1e-4
_MOST_INPUT_RATE = 1e-3
_HANDICAP = 5
_REHEARSAL_SPREAD = 1.3
_REHEARSAL_WEIGHT = 5
_MOST_FADING = 0.6
_PRIOR_POWER = 0.75


def fine_tune(run: Run, net: Net, states: StateSet, frames: Frames) -> Net:
    """States beyond the network's own are added. Frames without words train only silence."""
    old, visits = net.state_count, np.bincount(frames.states, minlength=len(states))
    if LIPS in net.towers and not frames.lips.shape[1]:
        first = net.towers[LIPS][0]
        frames = frames._replace(
            lips=np.zeros((len(frames.states), len(first.weights) // first.shape.taps), np.float16)
        )
    net = _with_outputs(net, len(states) - old)
    with reproducible():
        torch.manual_seed(run.settings.seed)
        network, loss = Restored(net), Loss(states, torch.device("cpu"))
        groups = _free_weights(network, old, visits)
        adam, rates = torch.optim.Adam(groups), [group["lr"] for group in groups]
        # Words that the recordings lack are hardly rivals, or the inputs would learn never to lead to them.
        unheard = _HANDICAP * (len(groups) > 1) * torch.tensor(visits == 0)
        own = prototypes(net, frames) if net.prototypes is not None and old < len(states) else None
        for turn, shift in enumerate(run.stage("Adapting the network", _SHIFTS)):
            sound, lips, truth = (as_rows(column[shift:]) for column in frames)
            order = torch.from_numpy(generator(run.settings.seed, "rows", turn).permutation(len(sound)))
            for step, rows in enumerate(steps := order.split(_ROWS_A_STEP)):
                hidden = network.hidden(sound[rows].float(), lips[rows].float() if lips.shape[2] else None)
                cost = loss((network.posteriors(hidden) - unheard).log_softmax(2), truth[rows].long())
                if own is not None and net.prototypes is not None:
                    usual = torch.tensor(own)[truth[rows, STEP // 2 :: STEP].long()][:, :, None]
                    cost += _REHEARSAL_WEIGHT * _theft(network, hidden.detach() - usual, net.prototypes[:old])
                for group, rate in zip(adam.param_groups, rates, strict=True):
                    group["lr"] = rate * (1 - (turn + step / len(steps)) / len(_SHIFTS))
                adam.zero_grad()
                torch.autograd.backward(cost)
                adam.step()
    # The new outputs were learnt against the filler's, under these examples' priors.
    offsets = net.offsets[FILLER.start] + _PRIOR_POWER * np.log(
        (visits[FILLER.start] + 1) / (visits[old:] + 1)
    )
    means = (
        net.prototypes if own is None or net.prototypes is None else np.r_[net.prototypes[:old], own[old:]]
    )
    return Net(network.export().towers, np.r_[net.offsets[:old], offsets].astype(np.float32), means)


def _free_weights(network: Restored, old: int, visits: Ints) -> list[dict[str, Any]]:
    """Return the weights that may change, in groups with their rates, and freeze all others."""
    network.requires_grad_(False)
    output, only_noise = (
        network.layers(TRUNK)[-1].linear.requires_grad_(),
        not visits[FIRST_WORD_STATE:].any(),
    )
    free = torch.zeros(len(visits))
    free[old:], free[: SILENCE.stop] = 1, only_noise
    output.weight.register_hook(lambda slopes: slopes * free[:, None])
    output.bias.register_hook(lambda slopes: slopes * free)
    groups = [{"params": list(output.parameters()), "lr": _SILENCE_RATE if only_noise else _WORD_RATE}]
    if heard := float(np.mean(visits[FIRST_WORD_STATE:old] > 0)):
        towers = (tower.requires_grad_() for name, tower in network.towers.items() if name != TRUNK)
        rate = max(_MOST_INPUT_RATE * heard**4, _LEAST_INPUT_RATE)
        groups.append({"params": [each for tower in towers for each in tower.parameters()], "lr": rate})
    return groups


def _theft(network: Restored, deviations: Tensor, old: Floats) -> Tensor:
    """Return how much the new outputs take from synthetic frames of the old words, which noise fades towards no
    word.
    """
    means, shape = torch.tensor(old).float(), deviations.shape[:3]
    words, others = (
        means[torch.randint(FIRST_WORD_STATE, len(old), shape)],
        means[torch.randint(FIRST_WORD_STATE, shape)],
    )
    frames = words.lerp(others, _MOST_FADING * torch.rand(*shape, 1)) + _REHEARSAL_SPREAD * deviations
    return -network.posteriors(frames.relu())[:, :, : len(old)].logsumexp(2).mean()


def _with_outputs(net: Net, added: int) -> Net:
    *hidden, last = net.towers[TRUNK]
    sources = np.r_[: net.state_count, [FILLER.start] * added].astype(int)
    bias = last.bias[sources]
    bias[net.state_count :] -= np.log(added + 1)
    wider = replace(last, weights=last.weights[:, sources], bias=bias)
    means = None if net.prototypes is None else net.prototypes[sources]
    return Net({**net.towers, TRUNK: [*hidden, wider]}, net.offsets[sources], means)
