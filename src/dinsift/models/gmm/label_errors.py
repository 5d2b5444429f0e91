"""A small model of the corpus itself finds likely label errors, and words that sound alike."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Examples, Run
from dinsift.data.shards import Aligned, Shard
from dinsift.decoding.hmm.alignment import transcript_graph
from dinsift.decoding.hmm.confidence_features import path_scores
from dinsift.decoding.hmm.graph import build_graph
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import StateSet
from dinsift.decoding.hmm.viterbi import search
from dinsift.grammar.automaton import Automaton
from dinsift.models.gmm import estimation
from dinsift.models.gmm.bootstrap import aligned_tokens
from dinsift.models.gmm.train import Columns, Hmms, train_hmms
from dinsift.units import Floats
from dinsift.wer import WordAligner

_SEARCH = SearchSettings(beam=2000, word_penalty=60, pause_penalty=0, filler_penalty=None)
_FEWEST_TAKES = 3
# In log likelihood for each frame of the words in question.
_WRONG_LEAD = 2.0
_ALIKE_LEAD = 2.5
# Where the model errs often, a lead must be this many times a usual error's.
_USUAL_PERCENTILE = 85
_TIMES_USUAL = 2.5
_MOST_LEAD = 20


class Misfit(NamedTuple):
    recording: Recording
    heard: str
    lead: float


def find_label_errors(run: Run, aligned: Aligned) -> tuple[list[Misfit], list[tuple[str, str]]]:
    examples = [Examples(shard.number, shard.store) for shard in aligned.shards]
    hmms = train_hmms(run, aligned, examples, Columns(), "Fitting Gaussians")
    common = {word for word, count in aligned.takes.items() if count >= _FEWEST_TAKES}
    misfits, leads = zip(
        *run.workers.map(partial(_decode, hmms, common), run.stage("Decoding", aligned.shards)), strict=True
    )
    words = hmms.states.words
    means = np.sum(leads, axis=0) / np.array([[aligned.takes[word]] for word in words])
    closeness = np.triu((means + means.T) / 2 < _ALIKE_LEAD, 1)
    pairs = sorted(
        np.argwhere(closeness).tolist(), key=lambda pair: means[pair[0], pair[1]] + means[pair[1], pair[0]]
    )
    worst_first = sorted((each for own in misfits for each in own), key=lambda each: -each.lead)
    usual = float(np.percentile([each.lead for each in worst_first] or [0], _USUAL_PERCENTILE))
    wrong = [each for each in worst_first if each.lead > max(_WRONG_LEAD, _TIMES_USUAL * usual)]
    return wrong, [(words[one], words[other]) for one, other in pairs]


def _decode(hmms: Hmms, common: set[str], shard: Shard) -> tuple[list[Misfit], Floats]:
    """Decode each recording by Gaussians that are estimated without it, and sum each word's lead over each other."""
    states, misfits = hmms.states, []
    leads = np.zeros((len(states.words),) * 2)
    free = build_graph(Automaton.loop(states.words), states, _SEARCH, allow_empty=False)
    for recording, frames, alignment in zip(
        shard.recordings, *map(shard.store.read, ("mfcc", "states")), strict=True
    ):
        if alignment[0] < 0:
            continue
        gmm, judged = hmms.gmm, common.issuperset(recording.words)
        if judged:
            gmm = estimation.reestimate(
                gmm, hmms.statistics - estimation.gather(gmm, frames, alignment), hmms.floors
            )
        scores = gmm.log_likelihoods(frames)
        for word, own in aligned_tokens(alignment, states):
            fits = _fits(scores[own], states)
            leads[states.number(word)] += np.minimum(fits[states.number(word)] - fits, _MOST_LEAD)
        best, forced = (
            search(graph, scores, _SEARCH.beam)
            for graph in (free, transcript_graph(recording.words, states, _SEARCH))
        )
        if judged and best and forced:
            heard = [states.words[span.label] for span in best.best.words]
            # One wrong word in a long sentence must count as much as one alone.
            length = np.mean([span.end - span.start for span in forced.best.words])
            wrong = max(WordAligner().tally(recording.words, heard).word_errors, 1)
            lead = float((best.best.score - forced.best.score) / length / wrong)
            misfits.append(Misfit(recording, " ".join(heard), lead))
    return misfits, leads


def _fits(scores: Floats, states: StateSet) -> Floats:
    """Return every word's fit to these frames, which are repeated for a word with more states than frames."""
    chains: Sequence[range] = [*map(states.of_word, range(len(states.words)))]
    stretched = (
        scores[:, own.start : own.stop].repeat(-(-len(own) // len(scores)), axis=0) for own in chains
    )
    return np.array([path_scores(np.ascontiguousarray(each)).mean() for each in stretched])
