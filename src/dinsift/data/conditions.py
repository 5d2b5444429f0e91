"""A test condition says which noise is added to a recording, and at what SNR."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from dinsift.audio.mixing import Mixture, Noise, check_snr
from dinsift.data.corpus.recording import Recording
from dinsift.errors import SettingsError
from dinsift.seeds import generator
from dinsift.units import Floats

type Snr = float | Literal["clean"]
type Noises = Mapping[tuple[str, str], Noise]
"""Noises are keyed by the name of their set, and their own."""


def snr_label(snr: Snr) -> str:
    return snr if snr == "clean" else f"{snr:g} dB"


class Condition(NamedTuple):
    snr: Snr
    noise: str | None = None
    noise_set: str = ""

    @property
    def label(self) -> str:
        return " ".join(filter(None, [self.noise_set, self.noise, snr_label(self.snr)]))


class Case(NamedTuple):
    """A case is one recording under one condition."""

    recording: Recording
    number: int
    """This is the recording's place in its manifest."""
    condition: Condition
    premixed: bool = False
    """The recording holds its noise already."""

    def sound(self, speech: Floats, noises: Noises, seed: int) -> Floats:
        snr, name, noise_set = self.condition
        if snr == "clean" or name is None or self.premixed:
            return speech
        # The SNR is left out of the seed, so that only the level differs from one to the next.
        rng = generator(seed, name, self.number)
        return Mixture.draw(noises[noise_set, name], snr, len(speech), rng).render(speech)


def list_conditions(snrs: Iterable[Snr], noises: Collection[tuple[str, str]]) -> list[Condition]:
    conditions = []
    for snr in dict.fromkeys(snrs):
        if snr == "clean":
            conditions.append(Condition(snr))
            continue
        check_snr(snr)
        if not noises:
            raise SettingsError(f"an SNR of {snr:g} dB needs noise to mix in; name some with --noise")
        conditions += [Condition(snr, name, noise_set) for noise_set, name in noises]
    if not conditions:
        raise SettingsError("no SNR was given; list some, as in clean,10,0")
    return conditions
