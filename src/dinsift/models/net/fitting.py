"""The network is fitted by gradient descent on rows of frames, on a GPU if there is one."""

import copy
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dinsift.decoding.hmm.states import StateSet
from dinsift.models.net.examples import Frames
from dinsift.models.net.model import TRUNK, Net
from dinsift.models.net.muon import Muon
from dinsift.models.net.network import STEP, Network, Restored
from dinsift.units import Floats

_ROW_FRAMES = 200 * STEP
_RATE = 6e-3
_DECAY = 0.1
_WARM_UP = 0.03
_WORD_WEIGHT = 1.0
_AVERAGED_SHARE = 0.03
_PROBE_FLOATS = 2**27

_log = logging.getLogger(__name__)


@contextmanager
def reproducible() -> Iterator[None]:
    """Sum in one order on one thread, and leave the caller's PyTorch as it was.

    The other cores are busy making examples.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            torch.random.fork_rng([0] if torch.cuda.is_available() else []),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            yield
    finally:
        torch.set_num_threads(threads)


def as_rows(frames: NDArray[Any]) -> Tensor:
    count, length = max(1, len(frames) // _ROW_FRAMES), min(len(frames) // STEP * STEP, _ROW_FRAMES)
    return torch.from_numpy(frames[: count * length].reshape(count, length, *frames.shape[1:]))


def prototypes(net: Net, frames: Frames) -> Floats:
    """Return each state's mean input to the last layer, or zeros for a state that the frames lack."""
    network, (sound, lips, states) = Restored(net), map(as_rows, frames)
    sums, middles = torch.zeros(net.towers[TRUNK][-1].weights.T.shape), states[:, STEP // 2 :: STEP].long()
    with torch.no_grad():
        for rows in torch.arange(len(sound)).split(16):
            hidden = network.hidden(sound[rows].float(), lips[rows].float() if lips.shape[2] else None)
            sums.index_add_(0, middles[rows].flatten(), hidden.flatten(0, 2))
    return (sums / middles.flatten().bincount(minlength=len(sums)).clamp(min=1)[:, None]).half().numpy()


class Loss:
    """This is cross-entropy on the states, and again on whole words, which matter more than the moment within them."""

    def __init__(self, states: StateSet, device: torch.device) -> None:
        units = np.unique([name for name, _ in states.names], return_inverse=True)[1]
        self._units = torch.tensor(units).to(device)
        self._pooling = torch.nn.functional.one_hot(self._units).float()

    def __call__(self, posteriors: Tensor, states: Tensor) -> Tensor:
        states = states.unflatten(1, (-1, STEP))
        words = (posteriors.exp() @ self._pooling + 1e-9).log()
        return (
            -posteriors.gather(2, states).mean() - _WORD_WEIGHT * words.gather(2, self._units[states]).mean()
        )


class Fitting:
    def __init__(self, states: StateSet, width: int, dropout: float, lip_inputs: int, seed: int) -> None:
        self._device = _best_device()
        self._precision = torch.bfloat16 if _has_bfloat16(self._device) else torch.float32
        torch.manual_seed(seed)
        self._network = Network(len(states), width, lip_inputs, dropout).to(self._device)
        self._average = copy.deepcopy(self._network).eval()
        self._unseen = copy.deepcopy(self._average)
        output = self._network.layers(TRUNK)[-1].linear.weight
        hidden = [each for each in self._network.parameters() if each.ndim > 1 and each is not output]
        self._muon = Muon(hidden, _DECAY, self._precision)
        others = [each for each in self._network.parameters() if each.ndim == 1 or each is output]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self._loss = Loss(states, self._device)

    def learn(
        self, epoch: Frames, rows_a_step: int, span: tuple[float, float], rng: np.random.Generator
    ) -> None:
        """`span` is the part of all training that this epoch is, from 0 to 1."""
        torch.manual_seed(int(rng.integers(2**62)))
        sound, lips, states = (as_rows(column).to(self._device) for column in epoch)
        steps = max(1, len(sound) // rows_a_step)
        order = torch.from_numpy(rng.permutation(len(sound))).to(self._device)
        live, kept = (
            [each for each in network.state_dict().values() if each.is_floating_point()]
            for network in (self._network, self._average)
        )
        share = (span[1] - span[0]) / steps
        for step, rows in enumerate(order[: steps * rows_a_step].split(rows_a_step)):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._precision == torch.bfloat16):
                posteriors = self._network(sound[rows].float(), lips[rows].float() if lips.shape[2] else None)
            self._network.zero_grad()
            torch.autograd.backward(self._loss(posteriors, states[rows].long()))
            done = span[0] + (step + 0.5) * share
            rate = _RATE * min(done / _WARM_UP, 1 - done)
            self._adam.param_groups[0]["lr"] = rate
            self._adam.step()
            self._muon.step(rate)
            torch._foreach_lerp_(kept, live, min(1, share / _AVERAGED_SHARE))

    def describe(self) -> str:
        """Return all that a saved `state` depends on."""
        shapes = [(name, *each.shape) for name, each in self._network.state_dict().items()]
        return repr((shapes, _ROW_FRAMES, _RATE, _DECAY))

    def keep_unseen(self) -> None:
        self._unseen.load_state_dict(self._average.state_dict())

    def export(self) -> tuple[Net, Net]:
        """Return the mean of the latest weights, which is steadier than any of them, and that mean at `keep_unseen`."""
        return self._average.export(), self._unseen.export()

    def state(self) -> dict[str, NDArray[Any]]:
        tensors = self._tensors()
        for place, moments in self._adam.state_dict()["state"].items():
            tensors |= {f"adam.{place}.{name}": moment for name, moment in moments.items()}
        return {name: each.cpu().contiguous().numpy() for name, each in tensors.items()}

    def resume(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))
        moments: dict[int, dict[str, Tensor]] = {}
        for key in (key for key in state if key.startswith("adam.")):
            _, place, name = key.split(".")
            moments.setdefault(int(place), {})[name] = torch.tensor(state[key])
        self._adam.load_state_dict(self._adam.state_dict() | {"state": moments})

    def _tensors(self) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = self._network.state_dict(prefix="network.") | self._average.state_dict(
            prefix="average."
        )
        tensors |= self._unseen.state_dict(prefix="stranger.")
        return tensors | {f"muon.{place}": each for place, each in enumerate(self._muon.momenta)}


def _best_device() -> torch.device:
    if torch.cuda.is_available():
        try:
            torch.ones(_PROBE_FLOATS, device="cuda").sum().item()
            return torch.device("cuda")
        except RuntimeError as fault:  # it is full, or too old for this PyTorch
            _log.warning("the GPU cannot be used, so the processor will be: %s", str(fault).splitlines()[0])
    return torch.device("cpu")


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is many times slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
