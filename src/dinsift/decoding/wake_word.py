"""With a wake word, utterances count only if they start with it, or follow it."""

import math
from collections.abc import Sequence

from dinsift.errors import GrammarError, SettingsError
from dinsift.grammar.automaton import Arc, Automaton
from dinsift.grammar.grammar import Grammar
from dinsift.result import Word
from dinsift.words import list_words, split_words, unknown_words, word_key

_AWAKE_SECONDS = 5
_LEAST_CONFIDENCE = 0.5


class WakeWord:
    def __init__(self, phrase: str, vocabulary: Sequence[str] | None, language: str = "en") -> None:
        """`vocabulary` is None for an open-vocabulary model. `language` decides how `phrase` is lowercased."""
        if not (words := split_words(phrase, language)):
            raise SettingsError("the wake word is empty")
        vocabulary = words if vocabulary is None else vocabulary
        if unknown := unknown_words(words, vocabulary):
            raise GrammarError(
                f"the model lacks the wake word {list_words(unknown)}. It has: {list_words(vocabulary)}"
            )
        words_by_key = {word_key(word): word for word in vocabulary}
        self.words = tuple(words_by_key[word_key(word)] for word in words)
        self._awake_until = -math.inf

    def before(self, automaton: Automaton) -> Automaton:
        """The wake word is optional here. If it were not, the search would find it in any sound."""
        first = len(automaton.arcs)
        steps = [(Arc(word, first + place),) for place, word in enumerate(self.words)]
        arcs = [automaton.arcs[0] + steps[0], *automaton.arcs[1:], *steps[1:], automaton.arcs[0]]
        return Automaton(arcs, [*automaton.finals, *[-math.inf] * (len(steps) - 1), 0])

    def command_start(self, grammar: Grammar | None, words: Sequence[Word]) -> int | None:
        """Return how many of the words come before the command, or None if we were not addressed."""
        count = len(self.words)
        for at in range(len(words) - count + 1):
            call, rest = words[at : at + count], " ".join(word.word for word in words[at + count :])
            if (
                tuple(word.word for word in call) == self.words
                and min(word.confidence for word in call) >= _LEAST_CONFIDENCE
                and (not rest or not grammar or grammar.allows(rest))
            ):
                return at + count
        return 0 if words and words[0].start <= self._awake_until else None

    def note(self, words: Sequence[Word], command_start: int) -> None:
        """The wake word alone lets one more utterance in."""
        self._awake_until = words[-1].end + _AWAKE_SECONDS if command_start == len(words) else -math.inf
