"""A dictionary adapts by gaining atoms of the new speech and noise."""

from dataclasses import replace

import numpy as np

from dinsift.models.adaptation import Adaptation
from dinsift.models.sparse.atoms import draw_speech
from dinsift.models.sparse.model import ADDED_ATOMS, Exemplars, exemplars_of, with_noise_atoms
from dinsift.settings import SparseSettings

_ATOMS_A_WORD = 40


def _adapt(scorer: Exemplars, adaptation: Adaptation) -> Exemplars:
    run, dictionary, table, count = adaptation.run, scorer.dictionary, scorer.table, len(adaptation.states)
    if adaptation.noise_files:
        noises = [np.load(file) for file in adaptation.noise_files]
        dictionary = exemplars_of(with_noise_atoms(adaptation.model, noises, run.settings.seed)).dictionary
    if aligned := adaptation.aligned:
        run = replace(run, settings=replace(run.settings, sparse=SparseSettings(window=dictionary.window)))
        drawn = draw_speech(run, aligned, min(_ATOMS_A_WORD * aligned.takes.total(), ADDED_ATOMS))
        dictionary = dictionary.with_speech(drawn.windows, drawn.labels)
    if table is not None:
        table = np.pad(table, (0, count - len(table)), constant_values=table.min())
        added = np.arange(scorer.state_count, count)
        words = adaptation.states.word_numbers[added]
        # A trained row spreads over the neighbouring states, whose atoms overlap with its own.
        near = np.exp(-np.abs(added[:, None] - added) / 2) * np.equal.outer(words, words)
        table[added[:, None], added] += near / near.sum(axis=1, keepdims=True)
    return replace(scorer, dictionary=dictionary, label_count=count, table=table)


ADAPTERS = {Exemplars.kind: _adapt}
