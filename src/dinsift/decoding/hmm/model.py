"""An HMM model holds everything that training learns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dinsift.decoding.confidence import UNCALIBRATED, ConfidenceModel
from dinsift.decoding.hmm.graph import Graphs, build_graphs
from dinsift.decoding.hmm.scorer import Scorer
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.decoding.hmm.states import StateSet
from dinsift.decoding.wake_word import WakeWord
from dinsift.features.lips import Eigenlips
from dinsift.features.settings import FeatureSettings
from dinsift.grammar.automaton import Automaton
from dinsift.grammar.grammar import Grammar


class AddedWords(NamedTuple):
    """Words that were added later were learnt from other recordings, and so have a calibration of their own."""

    first_word: int
    confidence: ConfidenceModel


@dataclass(frozen=True, eq=False)
class HmmModel:
    system: str
    features: FeatureSettings
    states: StateSet
    scorer: Scorer
    search: SearchSettings
    grammar: Grammar | None = None
    """Without one, any sequence of the words is allowed."""
    training: Mapping[str, Any] = field(default_factory=dict)
    """These are plain facts about how the model was made. Recognition does not read them."""
    eigenlips: Eigenlips | None = None
    confidence: ConfidenceModel = UNCALIBRATED
    added: AddedWords | None = None

    def __post_init__(self) -> None:
        if self.scorer.state_count != len(self.states):
            raise ValueError("the scorer and the states do not belong together")
        if ("lips" in self.scorer.features) != (self.eigenlips is not None):
            raise ValueError("the scorer and the lips' components do not belong together")
        if self.added and not 0 < self.added.first_word < len(self.states.words):
            raise ValueError("the added words are impossible")
        if self.grammar is not None:
            self.grammar.check_words(self.states.words)

    @property
    def automaton(self) -> Automaton:
        return self.grammar.automaton if self.grammar else Automaton.loop(self.states.words)

    @property
    def uses_vad(self) -> bool:
        """It says whether all scores come from behind the speech gate. Lips may speak without a sound."""
        return self.search.uses_vad and self.eigenlips is None

    def graphs(self, wake: WakeWord | None = None) -> Graphs:
        if wake:
            return build_graphs(wake.before(self.automaton), self.states, self.search)
        return build_graphs(self.automaton if self.grammar else None, self.states, self.search)
