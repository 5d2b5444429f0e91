"""One segment of audio is transcribed under one grammar."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dinsift.grammar.automaton import Automaton
from dinsift.models.whisper.mel import LONGEST_SECONDS, levelled
from dinsift.models.whisper.network import FRAMES_A_POSITION, Encoded, Network
from dinsift.models.whisper.prompt import sample_sentences
from dinsift.models.whisper.search import Beam, Reading, Search
from dinsift.models.whisper.spelling_graph import get_prompt_text
from dinsift.models.whisper.token_graph import SpeltWord, TokenGraph
from dinsift.models.whisper.token_tree import Prompt, TokenTree
from dinsift.units import MIXING_RATE, Floats, Ints
from dinsift.words import has_dotless_i

_BEAM = Beam(paths=8, margin=7, rival_margin=4)
_PARTIAL_BEAM = Beam(paths=2, margin=2, rival_margin=0)
_N_BEST_BEAM = Beam(paths=32, margin=32, rival_margin=32)
_TRAILING_SECONDS = 0.2
_TOKENS_A_SECOND = 20
MOST_TOKENS = 300  # Whisper has 448 positions, and the prompt and the drafts take the rest
# A beginning of a sentence is believed if it costs less than this, and so much for each token, over the free reading.
_BEGINNING_COST = 5
_TOKEN_COST = 0.5


class Sentence(NamedTuple):
    words: list[SpeltWord]
    score: float
    """It includes the grammar's weight."""
    reading: Reading

    @property
    def text(self) -> tuple[str, ...]:
        return tuple(each.word for each in self.words)


class Transcript(NamedTuple):
    sentences: list[Sentence]
    """They are ordered from the best."""
    free: Reading
    is_caption: bool
    """The free reading names another sound as subtitles do, such as "(laughter)" or "[BLANK_AUDIO]"."""
    is_unfinished: bool
    """The speech is more like the beginning of a sentence than like a whole one."""
    words_so_far: list[str]
    audio: Encoded
    speech: Ints
    """These positions of the audio hold speech."""
    most_tokens: int


class Transcriber:
    def __init__(
        self, network: Network, automaton: Automaton, language: str, spellings: Mapping[str, Sequence[str]]
    ) -> None:
        self._network = network
        self.automaton = automaton
        self._language = language
        self._spellings = spellings
        self._graph = TokenGraph(automaton, network, language, spellings)

    def transcribe(self, samples: Floats, is_speech: NDArray[np.bool_], *, whole: bool = True) -> Transcript:
        """Unless the audio is a `whole` utterance, only the words so far are worked out with any care."""
        seconds = len(samples) / MIXING_RATE
        audio = self._network.encode(levelled(samples, min(seconds + _TRAILING_SECONDS, LONGEST_SECONDS)))
        most_tokens = min(round(_TOKENS_A_SECOND * (seconds + 1)), MOST_TOKENS)
        speech = np.flatnonzero(is_speech[::FRAMES_A_POSITION])
        search = self._search(audio, speech, _BEAM if whole else _PARTIAL_BEAM)
        readings, beginnings, free = search.run(most_tokens, whole=whole)
        best = max([*readings[:1], *beginnings[:1]], key=lambda each: each.merit, default=Reading(-np.inf))
        believed = free.score - best.score < _BEGINNING_COST + _TOKEN_COST * len(best.tokens)
        so_far = [each.word for each in self._graph.parse(best.text, best.sequence[1:], whole=False)[0]]
        is_unfinished = believed and not self._graph.is_final(best.places)
        sentences = self._parsed(readings) if whole else []
        is_caption = (
            self._network.tokenizer.decode(list(free.sequence[1:])).lstrip().startswith(tuple("([*♪"))
        )
        return Transcript(
            sentences, free, is_caption, is_unfinished, so_far * believed, audio, speech, most_tokens
        )

    def n_best(self, transcript: Transcript, count: int) -> list[Sentence]:
        """Clear speech leaves few sentences in the beam, so a wider search may follow."""
        sentences, known = transcript.sentences, {each.text for each in transcript.sentences}
        if len(sentences) >= count:
            return sentences[:count]
        search = self._search(transcript.audio, transcript.speech, _N_BEST_BEAM)
        wider = search.run(transcript.most_tokens, whole=True)
        more = [each for each in self._parsed(wider.sentences) if each.text not in known]
        return [sentences[0], *_ordered([*sentences[1:], *more])][:count]

    def _parsed(self, readings: Sequence[Reading]) -> list[Sentence]:
        sentences: dict[tuple[str, ...], Sentence] = {}
        for reading in readings:
            words, weight = self._graph.parse(reading.text, reading.sequence[1:])
            own = Sentence(words, reading.merit + weight, reading)
            if (first := sentences.setdefault(own.text, own)) is not own:
                sentences[own.text] = first._replace(score=float(np.logaddexp(first.score, own.score)))
        return _ordered(list(sentences.values()))

    def _search(self, audio: Encoded, speech: Ints, beam: Beam) -> Search:
        return Search(self._graph, TokenTree(self._network, audio, self._prompt), speech, beam)

    @cached_property
    def _prompt(self) -> Prompt:
        text = ""
        for sample in sample_sentences(self.automaton):
            words = (get_prompt_text(word, self._language, self._spellings) for word in sample.split())
            if sentence := " ".join(filter(None, words)):
                initial = "İ" if sentence[0] == "i" and has_dotless_i(self._language) else sentence[0].upper()
                text += f" {initial}{sentence[1:].removesuffix('.')}."
        return Prompt.of(self._network, text, self._language)


def _ordered(sentences: list[Sentence]) -> list[Sentence]:
    return sorted(sentences, key=lambda each: -each.score)
