"""The NumPy network against its twin in PyTorch."""

import numpy as np
import pytest
import torch

from dinsift.features import spectrum
from dinsift.features.frontend import FrontEnd
from dinsift.features.settings import FeatureSettings
from dinsift.models.net.model import Net
from dinsift.models.net.muon import orthogonal
from dinsift.models.net.network import STEP, Network
from tests.support import DIGITS, RATE

STATES, LIP_INPUTS = 17, 31


def random_network(lip_inputs):
    torch.manual_seed(0)
    network = Network(STATES, 32, lip_inputs)
    for _ in range(3):  # so that normalisation has something to fold in
        network(2 + 3 * torch.randn(2, 30, 120), torch.randn(2, 30, lip_inputs) if lip_inputs else None)
    return network.eval()


def random_features(frames):
    rng = np.random.default_rng(frames)
    sizes = {"spectrum": spectrum.BANDS * spectrum.VIEWS, "lips": LIP_INPUTS - 1, "seen": 1}
    return {name: rng.normal(size=(frames, size)).astype(np.float32) for name, size in sizes.items()}


@pytest.mark.parametrize("lip_inputs", [0, LIP_INPUTS])
@pytest.mark.parametrize("frames", [1, 2, 3, 4, 50, 301])
def test_numpy_gives_what_pytorch_gives(frames, lip_inputs):
    network, features = random_network(lip_inputs), random_features(frames)
    lips = torch.tensor(np.hstack([features["lips"], features["seen"]]))[None] if lip_inputs else None
    expected = network(torch.tensor(features["spectrum"])[None], lips)[0].detach().numpy()
    net = Net.restore(network.export().store(), None)
    scores = net.start().push(features, last=True)
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose(scores, expected.repeat(STEP, axis=0)[:frames], atol=0.002)


@pytest.mark.parametrize("size", [1, 2, 7, 100])
def test_blocks_change_nothing_and_scores_come_when_promised(size):
    net, features = random_network(LIP_INPUTS).export(), random_features(200)
    stream, blocks = net.start(), []
    for start in range(0, 200, size):
        blocks.append(
            stream.push({name: rows[start : start + size] for name, rows in features.items()}, last=False)
        )
        assert sum(map(len, blocks)) >= min(start + size, 200) - net.lookahead_frames
    blocks.append(stream.push({name: rows[:0] for name, rows in features.items()}, last=True))
    np.testing.assert_allclose(np.concatenate(blocks), net.start().push(features, last=True), atol=1e-4)


def test_no_frames_give_no_scores():
    assert random_network(0).export().start().push(random_features(0), last=True).shape == (0, STATES)


def spectrum_of(samples, size=10**9):
    front_end = FrontEnd(FeatureSettings(), RATE, ["spectrum"])
    blocks = [
        front_end.push(samples[at : at + size], last=at + size >= len(samples))
        for at in range(0, len(samples), size)
    ]
    return np.concatenate([block["spectrum"] for block in blocks])


def test_the_spectrum_depends_on_neither_blocks_nor_loudness():
    speech = np.concatenate([each.read(RATE) for each in DIGITS[:3]])
    speech += np.random.default_rng(0).normal(0, 0.002, len(speech)).astype(np.float32)
    whole = spectrum_of(speech)
    assert len(whole) > 2 * spectrum.SPAN_FRAMES
    np.testing.assert_allclose(spectrum_of(speech, 777), whole, atol=1e-3)
    np.testing.assert_allclose(spectrum_of(speech / 30), whole, atol=1e-2)


def test_muon_evens_out_the_singular_values():
    torch.manual_seed(0)
    matrix = torch.randn(20, 60) * torch.logspace(0, -1.5, 20)[:, None]
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    evened = left.T @ orthogonal(matrix[None])[0] @ right.T
    torch.testing.assert_close(evened, torch.eye(20), atol=0.35, rtol=0)
    torch.testing.assert_close(evened, evened.diag().diag(), atol=1e-3, rtol=0)
