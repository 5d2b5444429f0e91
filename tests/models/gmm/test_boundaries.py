import numpy as np

from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.run import Run
from dinsift.data.shards import read_shards
from dinsift.decoding.hmm.states import StateSet
from dinsift.features.mfcc import DIMENSIONS
from dinsift.models.gmm import boundaries
from dinsift.models.gmm.bootstrap import align_corpus
from dinsift.models.gmm.flat_start import Token
from dinsift.parallel import local_workers, no_progress
from dinsift.settings import TrainingSettings


def test_a_word_claims_its_start_from_the_word_before_it():
    rng, states = np.random.default_rng(0), StateSet.of({"at": 3, "x": 3, "y": 3})
    sums = boundaries.no_evidence(states)
    for word, level in [("x", 2), ("y", -2)] * 40:
        # The second word starts at frame 10, but the first has been given its frames up to 16.
        frames = rng.standard_normal((30, DIMENSIONS)) + level * (np.arange(30) >= 10)[:, None]
        means = level * (np.arange(30) >= 16)[:, None]
        variances = np.repeat([1, 5, 1], [10, 6, 14])[:, None]
        fits = -((frames - means) ** 2 / variances + np.log(2 * np.pi * variances)).sum(axis=1) / 2
        tokens = [Token("at", np.arange(16)), Token(word, np.arange(16, 30))]
        boundaries.add_evidence(sums, states, tokens, frames, fits)
    claims = boundaries.find_claims(sums, states, np.full((len(states), DIMENSIONS), 0.1))
    assert claims == {"at": [0, 0], "x": [6, 0], "y": [6, 0]}
    assert [token.frames[0] for token in boundaries.with_claims(tokens, claims)] == [0, 10]


def test_real_words_in_a_fixed_order_get_their_own_lengths(data, tmp_path):
    recordings = read_manifest(data / "grid-train.tsv")[::2]
    with local_workers(None, 4) as workers:
        run = Run(TrainingSettings(), tmp_path, workers, no_progress)
        shards = read_shards(run, recordings, skip_bad=False)
        states = align_corpus(
            run, shards, sorted({word for each in recordings for word in each.words})
        ).states
    lengths = dict(zip(states.words, states.lengths, strict=True))
    assert 1.5 * max(lengths["at"], lengths["in"]) < min(lengths["again"], lengths["soon"])
