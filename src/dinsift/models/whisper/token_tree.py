"""Any token sequences are decoded over one piece of audio, and share their prefixes and one cache."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dinsift.models.whisper.network import Encoded, Network
from dinsift.units import Floats

type Tokens = tuple[int, ...]
"""The first is `PROMPTED`, `UNPROMPTED` or `OVER_SILENCE`, and the rest are text."""

PROMPTED = -1
UNPROMPTED = -2
OVER_SILENCE = -3
"""It has the prompt too, but attends to silence in place of the audio."""
_MAX_CONTEXT_TOKENS = 112


class Prompt(NamedTuple):
    context: Sequence[Floats]
    """These are the decoder's keys and values for the text that came before."""
    start: tuple[int, ...]
    """These tokens start a transcript, and give its language and task."""

    @classmethod
    def of(cls, network: Network, text: str, language: str) -> Prompt:
        """The context is decoded once, over silence, and then serves for all audio."""
        context = network.tokenised(text)[:_MAX_CONTEXT_TOKENS]
        tree = TokenTree(network, network.silence, cls([each[:, :0] for each in network.silence.blocks], ()))
        tree.decode([(PROMPTED, network.config.context_token, *context)])
        return cls(tree.cache, network.config.get_start_tokens(language))


class Step(NamedTuple):
    """This is the decoder's output after one token."""

    scores: Floats
    """These are the log probabilities of the next token."""
    best: int
    """This is the likeliest token of text, or the end."""
    attention: Floats
    """The alignment heads attend so much to each position of the audio, as they choose the next token."""


class TokenTree:
    def __init__(self, network: Network, audio: Encoded, prompt: Prompt) -> None:
        self._network, self._start, self.cache = network, prompt.start, prompt.context
        self._audio, self._positions = _side_by_side(audio, network.silence), audio.positions
        self._places: dict[tuple[int, ...], list[int]] = {
            (PROMPTED,): list(range(self.cache[0].shape[1])),
            (OVER_SILENCE,): list(range(self.cache[0].shape[1])),
            (UNPROMPTED,): [],
        }
        """Each decoded sequence has the place of each of its tokens in the cache."""
        self._drafted: dict[Tokens, Step] = {}

    def decode(self, sequences: Sequence[Tokens], drafts: Sequence[Tokens] = ()) -> list[Step]:
        """Return the step after each sequence.

        A run costs little more for several tokens than for one. So if there has to be one, it also decodes the
        `drafts`, which are guesses at what will be asked for next.
        """
        known = self._drafted
        if missing := [each for each in sequences if each not in known]:
            wanted = list(dict.fromkeys([*missing, *drafts]))
            known = known | dict(zip(wanted, self._run(wanted), strict=True))
        self._drafted = {each: step for each, step in known.items() if len(each) > len(sequences[0])}
        return [known[each] for each in sequences]

    def _run(self, texts: Sequence[Tokens]) -> list[Step]:
        sequences = [(each[0], *self._start, *each[1:]) for each in texts]
        first, rows = self.cache[0].shape[1], dict[tuple[int, ...], int]()
        for sequence in sequences:
            known = next(
                count for count in range(len(sequence) - 1, 0, -1) if sequence[:count] in self._places
            )
            for prefix in (sequence[:count] for count in range(known + 1, len(sequence) + 1)):
                self._places[prefix] = [
                    *self._places[prefix[:-1]],
                    first + rows.setdefault(prefix, len(rows)),
                ]
        mask = np.full((len(rows), first + len(rows)), -np.inf, np.float32)
        for prefix, row in rows.items():
            mask[row, self._places[prefix]] = 0
        blocks, biases = self._audio
        scores, attention, self.cache = self._network.decode(
            [each[-1] for each in rows],
            [len(self._places[each]) - 1 for each in rows],
            mask,
            [rows[each] for each in sequences],
            self.cache,
            Encoded(blocks, biases[:, :, [int(each[0] == OVER_SILENCE) for each in rows]]),
        )
        best = scores[:, : self._network.end + 1].argmax(axis=1).tolist()
        return [*map(Step, scores, best, attention[:, : self._positions], strict=True)]


def _side_by_side(first: Encoded, second: Encoded) -> Encoded:
    """Join two inputs, so that one run serves both. Each of two rows of biases hides the other input."""
    blocks = [np.concatenate(pair, axis=1) for pair in zip(first.blocks, second.blocks, strict=True)]
    biases, edge = (
        np.full((*first.biases.shape[:2], 2, blocks[0].shape[1]), -np.inf, np.float32),
        first.biases.shape[3],
    )
    biases[:, :, :1, :edge], biases[:, :, 1:, edge:] = first.biases, second.biases
    return Encoded(blocks, biases)
