"""These settings choose a model's features."""

from dataclasses import dataclass
from typing import Literal

from dinsift.arguments import checked_fields
from dinsift.errors import SettingsError, check_whole_number

Energy = Literal["c0", "log"]
Normalisation = Literal["online", "robust", "mean", "mean-variance"]


@checked_fields
@dataclass(frozen=True)
class FeatureSettings:
    sample_rate: int = 8000
    energy: Energy = "c0"
    """This is the first of the 13 cepstra: c0, or the frame's log energy."""
    normalisation: Normalisation = "online"
    """`mean` and `mean-variance` are the papers'. `robust` holds up better in noise; `online` is its causal form."""
    lip_deltas: bool = True
    """It says whether the lips' components come with their deltas and delta-deltas. The paper has none."""
    spectrum_lead: int = 0
    """The normalisation of the network's input looks so many frames ahead."""
    online_context: bool = True
    """If so, the noise's level and the mean mouth come mostly from the past, so that live results come soon.

    If not, they are taken over seconds to both sides.
    """

    def __post_init__(self) -> None:
        check_whole_number("spectrum_lead", self.spectrum_lead, 0, 100)
        if self.sample_rate not in (8000, 16000):
            raise SettingsError(f"sample_rate must be one of 8000 and 16000, not {self.sample_rate}")
