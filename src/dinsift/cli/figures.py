"""`--json` writes a command's figures to a file."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dinsift.outputs import Output

_LARGEST_BYTES = 10**8


def json_output(path: Path, keys: Collection[str]) -> Output:
    """An object with just these `keys` is an earlier result of the same command."""

    def is_ours(file: Path) -> bool:
        with suppress(ValueError, RecursionError):
            content = json.loads(file.read_bytes()) if file.stat().st_size < _LARGEST_BYTES else None
            return isinstance(content, dict) and content.keys() == set(keys)
        return False

    return Output(path, ".json file", is_ours)


def write_json(output: Output, figures: Mapping[str, Any]) -> None:
    output.write((json.dumps(figures, indent=2, ensure_ascii=False) + "\n").encode(errors="replace"))
