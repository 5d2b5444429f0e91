"""These classes say what a recipe may hold. `docs/experiments.md` describes each key."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from dinsift.decoding.endpointing import Endpointing
from dinsift.report.results import variant_name
from dinsift.report.section import Exhibit
from dinsift.settings import Solver, TrainingSettings

Export = Literal["features", "posteriors", "alignments"]


class Corpus(BaseModel):
    train: str | None = None
    test: str
    grammar: str | None = None
    language: str = "en"
    same: list[list[str]] = []
    last_words: int = Field(0, ge=0)
    strings: int = Field(0, ge=0, le=10_000)
    every_noise: bool = True
    premixed: dict[str, str] = {}


class NoiseSets(BaseModel):
    train: str | list[str] = []
    test: dict[str, str | list[str]] = {}


class Recipe(BaseModel):
    title: str = "Experiment"
    seed: int = Field(0, ge=0)
    snrs: list[float | Literal["clean"]] = Field(["clean"], min_length=1)
    average: list[float] = []
    corpora: dict[str, Corpus] = Field(min_length=1)
    noise: NoiseSets = NoiseSets()
    settings: dict[str, dict[str, Any]] = {}
    systems: list[dict[str, Any]] = Field(min_length=1)
    exhibits: list[Exhibit] = []


class System(BaseModel):
    """Any other key of a system's table is a training setting."""

    name: str = Field(min_length=1)
    system: str | None = None
    model: str | None = None
    corpora: list[str] | None = None
    noise_sets: list[str] | None = None
    overview: bool = True
    solver: Solver | None = None
    endpointing: Endpointing = Endpointing()
    enhancer: str | None = None
    enhancer_trainer: str | None = None
    enhancer_options: dict[str, Any] = {}
    scorer: str | None = None
    scorer_options: dict[str, Any] = {}
    export: list[Export] = []


@dataclass(frozen=True, eq=False)
class Variant:
    """A variant is a system at one point of its sweep."""

    system: System
    settings: TrainingSettings
    swept: Mapping[str, object]

    @property
    def name(self) -> str:
        return variant_name(self.system.name, self.swept)


@dataclass(frozen=True)
class Plan:
    """A plan is a recipe that has been checked, and knows where its files are."""

    recipe: Recipe
    variants: list[Variant]
    file: Path
    text: str
    data: Path

    def beside(self, name: str) -> Path:
        return self.file.absolute().parent / name.replace("\\", "/")

    def in_data(self, name: str) -> Path:
        return self.data / name.replace("\\", "/")

    def all_in_data(self, names: str | list[str]) -> list[Path]:
        return [*map(self.in_data, [names] if isinstance(names, str) else names)]
