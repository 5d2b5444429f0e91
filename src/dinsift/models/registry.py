"""The kinds of model are listed here, and nowhere else.

A kind is a package with up to three modules, or one module with all of their names:

- `model.STORED` lists its classes that lie in model files.
- `train.SYSTEMS` lists the `System`s that users can train.
- `adapt.ADAPTERS` maps the `kind` of each of its scorers to a function of that scorer and an `Adaptation`.

Each is imported on first use, so that recognition never loads training.
"""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

KINDS = [
    f"dinsift.models.{name}" for name in ("fusion", "gmm", "splice", "sparse", "visual", "net", "encoder")
]


def declared(module: str, name: str) -> Iterator[Any]:
    """Yield the value of `name` from that module of each kind which has it."""
    for kind in KINDS:
        is_split = hasattr(import_module(kind), "__path__") and find_spec(f"{kind}.{module}")
        if value := getattr(import_module(f"{kind}.{module}" if is_split else kind), name, None):
            yield value
