"""The 8-bit graphs, the summarised padding and the tree of tokens agree with transformers' Whisper."""

import os
import subprocess
import sys
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pytest

from dinsift.models.whisper.mel import levelled, log_mel
from dinsift.models.whisper.network import open_network
from dinsift.models.whisper.token_tree import OVER_SILENCE, PROMPTED, UNPROMPTED, Prompt, TokenTree
from dinsift.models.whisper.word_times import monotonic_ends
from tests.support import DIGITS, RATE

SOUND = DIGITS[0].read(RATE)
TEXT = " 7, 3, 1."


@pytest.fixture(scope="module")
def network(whisper):
    return open_network(whisper)


@pytest.fixture(scope="module")
def oracle(whisper, tmp_path_factory):
    library_directory = Path(sys.prefix) / "oracle"
    if not (library_directory.is_dir() or os.environ.get("CI")):
        pytest.skip("transformers is installed apart, by `make test`")
    directory = tmp_path_factory.mktemp("oracle")
    np.savez(directory / "input.npz", samples=levelled(SOUND, 30), text=TEXT)
    subprocess.run(
        [sys.executable, Path(__file__).with_name("oracle.py"), whisper, "input.npz", "output.npz"],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": str(library_directory)},
        check=True,
    )
    return dict(np.load(directory / "output.npz"))


def test_spectrogram_matches_oracle(oracle):
    np.testing.assert_allclose(log_mel(levelled(SOUND, 30), 80), oracle["mel"], atol=2e-3)


def test_tokens_match_oracle(oracle, network):
    assert [*network.config.get_start_tokens("en"), *network.tokenised(TEXT)] == oracle["tokens"].tolist()


def test_short_input_scores_like_full_window(oracle, network):
    prompt = Prompt.of(network, "", "en")
    tokens = network.tokenised(TEXT)
    audio = network.encode(levelled(SOUND, len(SOUND) / RATE + 0.2))
    prefixes = [(UNPROMPTED, *tokens[:length]) for length in range(len(tokens) + 1)]
    probabilities = np.exp([step.scores for step in TokenTree(network, audio, prompt).decode(prefixes)])
    expected = oracle["probabilities"][len(prompt.start) - 1 :]
    assert (np.abs(probabilities - expected).sum(axis=1) / 2).mean() < 0.1


def test_branches_and_drafts_share_a_run_without_seeing_one_another(network):
    audio, prompt = network.encode(levelled(SOUND, 3)), Prompt.of(network, " Seven. Eleven.", "en")
    texts = [
        (root, *network.tokenised(text))
        for root in (PROMPTED, UNPROMPTED)
        for text in (" Seven three", " a b")
    ]
    alone = [np.exp(TokenTree(network, audio, prompt).decode([each])[0].scores) for each in texts]
    tree = TokenTree(network, audio, prompt)
    tree.decode([each[:-1] for each in texts], drafts=texts[:1])
    np.testing.assert_allclose([np.exp(each.scores) for each in tree.decode(texts)], alone, atol=0.02)
    assert np.abs(alone[0] - alone[1]).max() > 0.1


def test_a_branch_over_silence_shares_a_run_without_hearing_the_audio(network):
    audio, prompt = network.encode(levelled(SOUND, 3)), Prompt.of(network, " Seven. Eleven.", "en")
    heard, prior = TokenTree(network, audio, prompt).decode([(PROMPTED,), (OVER_SILENCE,)])
    (alone,) = TokenTree(network, network.silence, prompt).decode([(PROMPTED,)])
    np.testing.assert_allclose(np.exp(prior.scores), np.exp(alone.scores), atol=0.02)
    assert np.abs(np.exp(heard.scores) - np.exp(alone.scores)).max() > 0.3


@pytest.mark.parametrize(("tokens", "frames"), [(1, 3), (3, 7), (4, 2)])
def test_the_warping_path_is_the_best_of_all(tokens, frames):
    scores = np.random.default_rng(tokens).normal(size=(tokens, frames))
    paths = [(*ends, frames) for ends in combinations_with_replacement(range(frames + 1), tokens - 1)]
    best = max(
        paths,
        key=lambda ends: sum(row[a:b].sum() for row, a, b in zip(scores, (0, *ends), ends, strict=False)),
    )
    assert tuple(monotonic_ends(scores)) == best
