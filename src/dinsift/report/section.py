"""A section is what a report says about one corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from dinsift.data.conditions import Snr, snr_label
from dinsift.report.results import Mask, Results, TestSet


@dataclass(frozen=True, kw_only=True)
class Exhibit:
    """An exhibit is a table or a figure that a recipe asks for."""

    title: str
    kind: Literal["table", "lines", "bars"]
    systems: tuple[str, ...]
    noise_set: str | None = None
    noise: str | None = None
    baseline: str | None = None
    """In `lines`, this system is drawn dotted."""


@dataclass(frozen=True)
class Section:
    title: str
    cases: TestSet
    overview: Sequence[Results]
    others: Sequence[Results] = ()
    """These are long sweeps, which would drown the plots and the paired tests."""
    average: Sequence[float] = ()
    """These SNRs are pooled for one figure. By default, all that have noise are."""
    exhibits: Sequence[Exhibit] = ()

    @property
    def results(self) -> list[Results]:
        return [*self.overview, *self.others]

    @property
    def pooled_snrs(self) -> list[Snr]:
        noisy: list[Snr] = [snr for snr in self.cases.snrs if snr != "clean"]
        return [snr for snr in noisy if snr in self.average] or noisy or ["clean"]

    @property
    def pooled_label(self) -> str:
        first, last = self.pooled_snrs[-1], self.pooled_snrs[0]
        return snr_label(first) if first == last else f"{first:g} to {snr_label(last)}"

    def levels(self, noise_set: str | None, noise: str | None = None) -> Iterator[tuple[str, Mask]]:
        """Yield each SNR, and then the pooled ones."""
        for snr in self.cases.snrs:
            yield snr_label(snr), self.cases.select([snr], noise_set, noise)
        if len(self.pooled_snrs) > 1:
            yield self.pooled_label, self.pooled(noise_set, noise)

    def pooled(self, noise_set: str | None, noise: str | None = None) -> Mask:
        return self.cases.select(self.pooled_snrs, noise_set, noise)

    def family(self, name: str | None) -> list[Results]:
        return [each for each in self.results if each.family == name]
