"""These settings say what to train, and how."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from dinsift.arguments import checked_fields
from dinsift.decoding.hmm.settings import SearchSettings
from dinsift.errors import SettingsError, check_whole_number
from dinsift.features.settings import FeatureSettings

Condition = Literal["clean", "multi"]
Effort = Literal["low", "normal", "high", "max"]
SpliceKind = Literal["wide", "plain"]
Reduction = Literal["pca", "lda"]

MOST_FALSE_REJECTS = 20
MOST_REGIONS = 1024
MOST_GAUSSIANS = 32
MOST_STATES_PER_WORD = 64
_MOST_EXAMPLE_SECONDS = 1_000_000
_MOST_SNR_DB = 100
Solver = Literal["tuned", "plain"]
Table = Literal["trained", "identity"]

IDENTITY_FLOOR = 1e-30
LONGEST_WINDOW = 100
# Atoms times frames. It keeps recognition under 1 GB with either solver.
MOST_ATOM_FRAMES = 1_200_000
MOST_ATOMS = 40_000


@checked_fields
@dataclass(frozen=True, kw_only=True)
class SparseSettings:
    window: int = 30
    """This is T, the number of frames in an exemplar."""
    speech_atoms: int = 4000
    noise_atoms: int = 4000
    sparsity: float | None = None
    """This is the L1 penalty on speech atoms.

    By default it is 2 at T = 30, and follows an atom's sum at other T.
    """
    own_noise: bool = True
    """It says whether each recording's quietest moments become noise atoms too."""
    best_states: int | None = None
    """This is N, the number of states that a frame's evidence is cut to. By default, all are kept."""
    table: Table = "trained"
    floor: float = IDENTITY_FLOOR
    """The identity table has this off its diagonal."""
    divides_by_priors: bool = True
    """If not, the posteriors themselves are the evidence, as in the paper."""
    weight: float | None = None
    """This is the power to which the sparse stream's likelihood is raised. By default, training tunes it."""

    def __post_init__(self) -> None:
        check_whole_number("window", self.window, 1, LONGEST_WINDOW)
        check_whole_number("speech_atoms", self.speech_atoms, 1, MOST_ATOMS)
        check_whole_number("noise_atoms", self.noise_atoms, 0, MOST_ATOMS)
        check_size(self.speech_atoms + self.noise_atoms, self.window)
        if self.best_states is not None:
            check_whole_number("best_states", self.best_states, 1, 1_000_000)
        if self.sparsity is not None and not 0 <= self.sparsity < math.inf:
            raise SettingsError(f"the sparsity must be zero or more, not {self.sparsity}")
        if not IDENTITY_FLOOR <= self.floor < 1:
            raise SettingsError(f"the floor must be at least {IDENTITY_FLOOR} and below 1, not {self.floor}")
        if self.weight is not None and not 0 < self.weight < math.inf:
            raise SettingsError(f"the stream weight must be above zero, not {self.weight}")

    @property
    def speech_penalty(self) -> float:
        return round(2 * math.sqrt(self.window / 30), 2) if self.sparsity is None else self.sparsity


def check_size(atoms: int, window: int) -> None:
    if atoms > (most := min(MOST_ATOMS, MOST_ATOM_FRAMES // window)):
        raise SettingsError(f"a dictionary with a window of {window} can hold {most:,} atoms, not {atoms:,}")


@checked_fields
@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    condition: Condition = "multi"
    """With `multi`, the HMMs are trained on noisy speech."""
    effort: Effort = "normal"
    """It sets how large the network is and how long it learns, and which systems `auto` tries."""
    false_rejects: float = 2.5
    """Rejection may lose this percentage of right answers in quiet. More keeps more OOV input out."""
    seed: int = 0
    features: FeatureSettings = field(default_factory=FeatureSettings)
    gaussians: int = 16
    """A word's state has at most this many. A state with little data gets fewer."""
    states_per_word: int | None = None
    """By default, each word gets as many as its duration calls for."""
    sparse: SparseSettings = field(default_factory=SparseSettings)
    splice: SpliceKind = "wide"
    """`plain` is the paper's. `wide` also sees the noise's level and other frames, and restores the spread."""
    regions: int = 256
    """SPLICE divides the noisy cepstra into at most this many. A small corpus gets fewer."""
    reduction: Reduction = "pca"
    """This is how feature fusion brings the joined features down to 39."""
    sound_weight: float | None = None
    """In decision fusion the sound gets this weight, and the lips get the rest of 1.

    By default, training chooses it.
    """
    lip_discriminants: int = 18
    """The lips' Gaussians see this many linear discriminants. With 0 they see the features themselves."""
    augment: bool = True
    """It says whether examples come at other speeds, and in synthetic and altered noise besides the recorded."""
    snrs: tuple[float, ...] = ()
    """Noisy examples get only these SNRs, each as often as clean speech.

    By default, they get any from -4 to 20 dB.
    """
    example_seconds: int = 24_000
    """The Gaussians learn from at most this much audio. SPLICE learns from half as much."""
    search: Mapping[str, Any] = field(default_factory=dict)
    """These fields of `SearchSettings` are fixed, where training would otherwise choose them."""

    @property
    def of_shared_parts(self) -> TrainingSettings:
        """Systems whose settings agree in this share their alignment, examples and Gaussians."""
        usual = TrainingSettings()
        own = ("false_rejects", "sparse", "reduction", "sound_weight", "search")
        return replace(self, **{name: getattr(usual, name) for name in own})

    def __post_init__(self) -> None:
        known = [each.name for each in fields(SearchSettings)]
        if unknown := [name for name in self.search if name not in known]:
            raise SettingsError(f"the search has no setting {unknown[0]}; it has {', '.join(known)}")
        SearchSettings(**self.search)
        if not all(abs(snr) <= _MOST_SNR_DB for snr in self.snrs):
            raise SettingsError(
                f"SNRs must be between -{_MOST_SNR_DB} and {_MOST_SNR_DB} dB, not {self.snrs}"
            )
        check_whole_number("lip_discriminants", self.lip_discriminants, 0, 30)
        check_whole_number("example_seconds", self.example_seconds, 100, _MOST_EXAMPLE_SECONDS)
        if not 0 <= self.false_rejects <= MOST_FALSE_REJECTS:
            raise SettingsError(
                f"false rejects must be 0 to {MOST_FALSE_REJECTS} percent, not {self.false_rejects}"
            )
        if self.sound_weight is not None and not 0 <= self.sound_weight <= 1:
            raise SettingsError(f"the sound's weight must be from 0 to 1, not {self.sound_weight}")
        check_whole_number("regions", self.regions, 1, MOST_REGIONS)
        check_whole_number("seed", self.seed, 0, 2**63 - 1)
        check_whole_number("gaussians", self.gaussians, 1, MOST_GAUSSIANS)
        if self.states_per_word is not None:
            check_whole_number("states_per_word", self.states_per_word, 1, MOST_STATES_PER_WORD)
