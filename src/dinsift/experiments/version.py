"""Cached results depend on the version of the code."""

from functools import cache
from importlib.metadata import version
from pathlib import Path

import dinsift
from dinsift.cache import digest, file_digest

_WITHOUT_INFLUENCE = ("cli/", "data/downloads/", "report/", "serve/")
_LIBRARIES = ("numba", "numpy", "av", "soundfile", "soxr")


@cache
def code_version() -> str:
    """Return a digest of the source itself, so that an edit counts before it is released."""
    root = Path(dinsift.__file__).parent
    unused = {file for name in _WITHOUT_INFLUENCE for file in (root / name).rglob("*.py")}
    sources = sorted({*root.rglob("*.py")} - unused)
    return digest(*map(file_digest, sources), *map(version, _LIBRARIES))
