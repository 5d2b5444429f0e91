"""A training example is a string of a shard's takes, with perturbed speed, reverberation and added noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dinsift.audio.mixing import at_power
from dinsift.audio.resampling import resample
from dinsift.augment.concatenation import (
    LONGEST_MARGIN,
    Labelled,
    join_takes,
    with_pause_edges,
    with_silence,
    wordless,
)
from dinsift.augment.negatives import Negatives, hesitation, stands_out
from dinsift.augment.noise import BABBLE_SHARE, NoiseSource
from dinsift.augment.other_speech import TALK, sounds_of
from dinsift.augment.reverberation import in_room, with_echo
from dinsift.augment.synthetic_noise import hiss
from dinsift.data.corpus.recording import Recording
from dinsift.data.run import Store
from dinsift.data.shards import SPEECH_POWER, Shard
from dinsift.decoding.hmm.states import FIRST_WORD_STATE, SHORT_PAUSE, StateSet
from dinsift.features.mel import BANDS, MelStream
from dinsift.seeds import generator
from dinsift.settings import TrainingSettings
from dinsift.units import HOP, MIXING_RATE, Floats, Ints, Seconds, db_to_power, seconds_to_frames

_SPEED_STEPS = 11
_QUIET_SNR_DB = (25, 70)
_CLEAN_SNR_DB = 50
# Words that a crowd hides would only teach a network to guess at words in every crowd.
_LEAST_BABBLE_SNR_DB = 0
_WORDLESS_BABBLE_SHARE = 0.65
_STRING_SECONDS = 2.5
_STRING_TAKES = 8
_SHORTEST_WAIT = 1
_TAIL_FRAMES = seconds_to_frames(0.7)
_NEGATIVES_A_BATCH = 24
_TALKERS_A_BATCH = 12
_LONGEST_UNTOUCHED = seconds_to_frames(6)


@dataclass(frozen=True)
class AugmentationConfig:
    snr_db: tuple[float, float] = (-4, 20)
    only_snrs_db: tuple[float, ...] = ()
    """If there are any, they replace the range."""
    speeds: tuple[float, float] = (0.86, 1.16)
    tempos: tuple[float, float] = (0.9, 1.25)
    quiet_share: float = 0.15
    wordless_share: float = 0.15
    single_share: float = 0.2
    untouched_share: float = 0
    """This share of single takes keeps its own background, breaths and clicks, however long."""
    negative_share: float = 0
    splices: bool = True
    """If so, negatives are spliced from the words too. Frame by frame, Gaussians cannot tell those from words."""
    quoting_share: float = 0
    """This share of negatives is talk with a true word in it."""
    waiting_share: float = 0.1
    """This share of examples has seconds of mere noise before its speech."""
    lingering_share: float = 0.02
    """This share has them after its speech."""
    longest_wait: Seconds = 4
    hesitation_share: float = 0.04
    room_share: float = 0.12
    echo_share: float = 0.04
    mended_share: float = 0
    borrowing_share: float = 0
    """This share of negatives and mended words takes its pieces from any speaker."""
    longest_margin: Seconds = LONGEST_MARGIN
    wild_noise: bool = False
    plain_noise: bool = False
    """With this, recorded noise is used just as it is, and no other."""
    natural_weight: float = 8
    """Words that were spoken in a row weigh this much more, as only they show coarticulation."""
    balance: float = 0.5
    """At 0.5, a speaker or a word with a hundred times the takes of another is drawn ten times as often."""

    def within(self, settings: TrainingSettings) -> AugmentationConfig:
        config = self
        if settings.snrs:
            config = replace(
                config, only_snrs_db=tuple(settings.snrs), quiet_share=1 / (len(settings.snrs) + 1)
            )
        if settings.condition == "clean" or not settings.augment:
            config = replace(config, room_share=0, echo_share=0)
        if not settings.augment:
            config = replace(config, speeds=(1, 1), tempos=(1, 1), plain_noise=True)
            config = replace(config, waiting_share=0, lingering_share=0, hesitation_share=0)
        return config


USUAL_AUGMENTATION = AugmentationConfig()


class Example(NamedTuple):
    takes: tuple[Recording, ...]
    """A negative has none, even if it holds a true word."""
    speech: Floats
    noise: Floats
    states: Ints
    sources: Ints
    speed: float
    """It changes pitch and pace together, as a longer or shorter throat would."""
    tempo: float
    """It changes the pace alone."""

    def word_numbers(self, states: StateSet) -> Ints:
        return np.array([states.number(word) for take in self.takes for word in take.words], np.int32)

    def padded(self, frames: int) -> Example:
        """Return it with more silence at both ends."""
        states = np.pad(self.states, frames, constant_values=SHORT_PAUSE.start)
        noise = np.pad(self.noise, frames * HOP, mode="reflect")
        sources = np.pad(self.sources, frames, constant_values=-1)
        return self._replace(
            speech=np.pad(self.speech, frames * HOP), noise=noise, states=states, sources=sources
        )

    def quiet(self) -> Example:
        """Return it with only as much noise as a clean recording has."""
        return self._replace(noise=at_power(self.noise, SPEECH_POWER / db_to_power(_CLEAN_SNR_DB)))

    def follow(self, rows: Floats, length: int) -> Floats:
        """Return `rows`, one for each frame of the shard, cut and paced as the audio was.

        Synthetic pauses hold still.
        """
        places = np.clip(
            (np.arange(length) + 0.5) * len(self.sources) / length - 0.5, 0, len(self.sources) - 1
        )
        real = np.flatnonzero(self.sources >= 0)
        if not len(real):
            return np.zeros((length, rows.shape[1]), np.float32)
        nearest = np.interp(np.arange(len(self.sources)), real, np.arange(len(real))).round().astype(int)
        own = rows[self.sources[real[nearest]]]
        before, after = own[np.floor(places).astype(int)], own[np.ceil(places).astype(int)]
        # The last column says whether a row is there at all.
        return np.asarray(
            (before + (places % 1)[:, None] * (after - before)) * before[:, -1:] * after[:, -1:], np.float32
        )

    def frames(self, sample_rate: int, bands: int = BANDS, *, noisy: bool = True) -> tuple[Floats, Ints]:
        """Return the mel powers of the mixture or of its speech alone, and the state of each frame."""
        samples = resample(
            self.speech + self.noise if noisy else self.speech, round(MIXING_RATE * self.speed), sample_rate
        )
        return self.paced(MelStream(sample_rate, bands).push(samples, last=True))

    def paced(self, powers: Floats, paces: Floats | None = None) -> tuple[Floats, Ints]:
        """Return the example's frames, however many its speed made of them, at its tempo and with their states.

        `paces` make the tempo waver: they are the relative durations of equal parts of the example.
        """
        length = max(1, round(len(powers) / self.tempo))
        middles = (np.arange(length) + 0.5) / length
        if paces is not None:
            middles = np.interp(
                middles * paces.sum(), np.cumsum([0, *paces]), np.linspace(0, 1, len(paces) + 1)
            )
        states = self.states[(middles * len(self.states)).astype(int)]
        return powers[(middles * len(powers)).astype(int)], with_pause_edges(states)


@dataclass(frozen=True)
class Batch:
    """This is a seeded description of examples, which are rendered when they are needed."""

    shard: Shard
    weights: Floats
    """They say how likely each of the shard's recordings is to be drawn."""
    frames: int
    noise_files: tuple[Path, ...] | None
    """With `None` the examples are clean. With no files, all of their noise is synthetic."""
    seed: int
    purpose: str
    number: int
    states: StateSet
    config: AugmentationConfig = USUAL_AUGMENTATION
    negatives: tuple[Store, list[int]] | None = None
    """This says where recordings to reject are, and which of them may be used."""

    @cached_property
    def mouths(self) -> Floats:
        return self.shard.store.read_joined("mouths")

    def examples(self) -> Iterator[Example]:
        takes, config = self._takes(), self.config
        speakers = np.array([recording.speaker for recording in self.shard.recordings])
        spoken = [take.samples.reshape(-1, HOP)[take.states >= FIRST_WORD_STATE] for take in takes]
        lengths = np.array([len(frames) for frames in spoken])
        negatives = Negatives(self.states, self._negatives(), splices=self.config.splices)
        talk = np.concatenate([*negatives.negatives, *self._some(sounds_of(TALK), _TALKERS_A_BATCH)])
        noises = NoiseSource(
            self.noise_files or (), np.concatenate(spoken).ravel(), talk=talk, wild=config.wild_noise
        )
        frames = 0
        for place in count():
            rng = generator(self.seed, self.purpose, self.number, place)
            is_wordless = rng.random() < config.wordless_share
            drawn = [] if is_wordless else self._draw_takes(speakers, lengths, rng).tolist()
            pieces, untouched = [takes[at] for at in drawn], False
            if drawn and config.negative_share:
                lenders = (speakers == speakers[drawn[0]]) | (rng.random() < config.borrowing_share)
                own = [takes[at] for at in np.flatnonzero(lenders & (self.weights > 0))]
                if rng.random() < config.negative_share:
                    quotes = config.quoting_share and rng.random() < config.quoting_share
                    pieces = negatives.quoting(own, rng) if quotes else negatives.replacing(pieces, own, rng)
                    drawn = []
                else:
                    pieces = [
                        negatives.mended(piece, own, rng) if rng.random() < config.mended_share else piece
                        for piece in pieces
                    ]
            if len(drawn) == 1 and config.untouched_share and len(pieces[0].states) < _LONGEST_UNTOUCHED:
                untouched = rng.random() < config.untouched_share
            if drawn and not untouched and rng.random() < config.hesitation_share:
                pieces.insert(rng.integers(len(pieces)) * rng.integers(2), hesitation(rng))
            if pieces:
                joined = pieces[0] if untouched else join_takes(pieces, rng, config.longest_margin)
                string = self._as_recorded(joined, rng)
            else:
                string = joined = wordless(rng)
            recordings = tuple(self.shard.recordings[at] for at in drawn)
            noise = self._noise(noises, len(string.samples), rng, is_wordless=is_wordless)
            pace = rng.choice(np.linspace(*config.speeds, _SPEED_STEPS)), rng.uniform(*config.tempos)
            yield Example(recordings, string.samples, noise, string.states, string.sources, *pace)
            if (frames := frames + len(joined.states)) >= self.frames:
                return

    def _takes(self) -> list[Labelled]:
        alignments = self.shard.store.read("states")
        ends = np.cumsum([len(states) for states in alignments])
        sources = np.split(np.arange(ends[-1]), ends[:-1])
        return list(map(Labelled, self.shard.store.read("samples"), alignments, sources, strict=True))

    def _negatives(self) -> list[Floats]:
        if self.negatives is None:
            return []
        store, usable = self.negatives
        return [*filter(stands_out, store.read_some("samples", self._some(usable, _NEGATIVES_A_BATCH)))]

    def _some[Item](self, items: Sequence[Item], most: int) -> list[Item]:
        order = generator(self.seed, f"choice of {self.purpose}", self.number).permutation(len(items))
        return [items[at] for at in order[:most]]

    def _as_recorded(self, string: Labelled, rng: np.random.Generator) -> Labelled:
        """People wait before they speak, and rooms answer. What a room adds after a word counts as silence."""
        config = self.config
        before, after = (
            seconds_to_frames(rng.uniform(_SHORTEST_WAIT, config.longest_wait)) if rng.random() < share else 0
            for share in (config.waiting_share, config.lingering_share)
        )
        string = with_silence(string, before, after)
        for share, effect in ((config.room_share, in_room), (config.echo_share, with_echo)):
            if self.noise_files is not None and rng.random() < share:
                string = with_silence(string, 0, int(rng.integers(_TAIL_FRAMES)))
                string = string._replace(samples=effect(string.samples, rng))
        return string

    def _noise(
        self, noises: NoiseSource, length: int, rng: np.random.Generator, *, is_wordless: bool
    ) -> Floats:
        config = self.config
        if self.noise_files is not None and rng.random() >= config.quiet_share:
            snr_db = rng.choice(config.only_snrs_db) if config.only_snrs_db else rng.uniform(*config.snr_db)
            if config.plain_noise and self.noise_files:
                noise = noises.excerpt(length, rng)
            elif is_wordless:
                noise = noises.draw(length, rng, _WORDLESS_BABBLE_SHARE)
            else:
                noise = noises.draw(length, rng, BABBLE_SHARE if snr_db > _LEAST_BABBLE_SNR_DB else 0)
        else:
            noise = hiss(length, rng)
            snr_db = _CLEAN_SNR_DB if config.plain_noise else rng.uniform(*_QUIET_SNR_DB)
        return at_power(noise, SPEECH_POWER / db_to_power(snr_db))

    def _draw_takes(self, speakers: Ints, lengths: Ints, rng: np.random.Generator) -> Ints:
        first = rng.choice(len(speakers), p=self.weights / self.weights.sum())
        own = self.weights * (speakers == speakers[first])
        drawn = np.array([first, *rng.choice(len(speakers), _STRING_TAKES - 1, p=own / own.sum())])
        is_single = rng.random() < self.config.single_share
        wanted = 0 if is_single else seconds_to_frames(rng.uniform(0, _STRING_SECONDS))
        return drawn[: np.searchsorted(np.cumsum(lengths[drawn]), wanted) + 1]
