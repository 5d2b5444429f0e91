"""A researcher's own enhancers and scorers are named by import path."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dinsift.cache import digest, file_digest
from dinsift.decoding.hmm.states import StateSet
from dinsift.errors import SettingsError
from dinsift.units import Floats


@dataclass(frozen=True)
class Plugin:
    path: str
    """It has the form `module:name`.

    The name is called once with the states and the options, and gives a function.
    """
    options: Mapping[str, Any]
    folder: Path
    """Modules are looked for in the recipe's folder too."""

    def key(self, *given: str) -> str:
        """Return a digest of its code, its options, and any files that they name. It is also `given` these."""
        try:
            signature(self._factory()).bind((), *given, **self.options)
        except TypeError as cause:
            first = " and ".join(["the states", *given])
            raise SettingsError(f"{self.path} must take {first}, and then its options: {cause}") from cause
        texts = [value for value in self.options.values() if isinstance(value, str)]
        named = [base / text for text in texts for base in (self.folder, Path())]
        files = [file_digest(file) for file in named if os.path.isfile(file)]  # noqa: PTH113
        return digest(self.path, self.options, files, _imported[self._top].key)

    def make(self, states: StateSet, *given: object) -> Any:
        return self._factory()(states.names, *given, **self.options)

    @property
    def _top(self) -> str:
        return self.path.partition(":")[0].partition(".")[0]

    def _factory(self) -> Any:
        """A notebook or a cluster's worker outlives an edit, so code that has changed is imported again."""
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        if (before := _imported.get(self._top)) and before != _Code.of(self._top, self.folder):
            for name, module in list(sys.modules.items()):
                if name != "__main__" and Path(getattr(module, "__file__", None) or "") in before.files:
                    del sys.modules[name]
        importlib.invalidate_caches()
        try:
            factory = pkgutil.resolve_name(self.path)
        except (ImportError, AttributeError, ValueError) as cause:
            remedy = "write module:name, with the module beside the recipe or installed"
            raise SettingsError(f"cannot import {self.path}: {cause}; {remedy}") from cause
        _imported[self._top] = _Code.of(self._top, self.folder)
        return factory


def like(original: Floats | None, changed: Floats, name: str) -> Floats:
    """Check what a plugin gave."""
    if original is None:
        raise SettingsError(f"{name} is no feature of this system")
    array = np.asarray(changed, np.float32)
    if array.shape != original.shape or not np.isfinite(array).all():
        raise SettingsError(f"{name} must be finite, and shaped {original.shape}; the shape is {array.shape}")
    return array


class _Code(NamedTuple):
    files: list[Path]
    key: str

    @classmethod
    def of(cls, name: str, folder: Path) -> _Code:
        """Take a whole package; or a module, with its neighbours if it lies beside the recipe."""
        module = sys.modules.get(name)
        files = [
            file for root in getattr(module, "__path__", ()) for file in sorted(Path(root).rglob("*.py"))
        ]
        if not files and (own := Path(getattr(module, "__file__", None) or "")).is_file():
            files = sorted(folder.glob("*.py")) if own.parent == folder else [own]
        return cls(files, digest(*map(file_digest, files)))


_imported: dict[str, _Code] = {}
