"""The results of a batch of recordings go to standard output, or to a folder."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

import typer

from dinsift.cli.console import complain, tell
from dinsift.cli.options import FormatName
from dinsift.errors import DinsiftError, SettingsError
from dinsift.files import PathLike
from dinsift.formats import FORMATS
from dinsift.outputs import Output, claim_all, make_folder
from dinsift.result import Result

_UNSAFE = re.compile(r'[/\\:*?"<>|\s]')


class Batch:
    """It is made before the work starts, so that a mistake in the options costs nothing."""

    def __init__(
        self,
        labels: Sequence[str],
        name: FormatName,
        folder: Path | None,
        *,
        inputs: Iterable[PathLike],
        force: bool,
        ids: Sequence[str | None] = (),
    ) -> None:
        """Each label is a path, unless the recording has one of the `ids`, which then names its lines and file."""
        self._labels, self._name, self._format = labels, name, FORMATS[name]
        named = list(zip_longest(labels, ids))
        stems = _distinct_stems([label for label, own in named if not own])
        self._stems = [own or stems[label] for label, own in named]
        self._outputs: list[Output] = []
        if folder is not None:
            names = [_UNSAFE.sub("_", own) if own else stems[label] for label, own in named]
            if (commonest := Counter(names).most_common(1)[0])[1] > 1:
                raise DinsiftError(f"{commonest[0]} is listed twice, and --out-dir has only one file for it")
            self._outputs = [Output(folder / f"{each}{self._format.suffix}", "transcript") for each in names]
            for parent in dict.fromkeys([folder, *(each.path.parent for each in self._outputs)]):
                make_folder(parent)
            claim_all(self._outputs, inputs, force=force)
        elif len(labels) > 1 and not self._format.joins:
            raise SettingsError(f"one {name} file holds one recording; for several, add --out-dir DIR")

    def write_all(self, outcomes: Iterable[Result | DinsiftError]) -> None:
        """A failure is reported, the rest go on, and the exit status tells."""
        failures = 0
        for number, outcome in enumerate(outcomes):
            if isinstance(outcome, DinsiftError):
                complain(str(outcome))
                failures += 1
            else:
                self._write(number, outcome)
        if failures:
            if len(self._labels) > 1:
                tell(f"{failures} of {len(self._labels)} recordings failed")
            raise typer.Exit(1)

    def _write(self, number: int, result: Result) -> None:
        path = self._labels[number]
        content = self._format.write(self._stems[number] if self._name == "ctm" else path, result)
        if self._outputs:
            self._outputs[number].write(content.encode(errors="surrogateescape"))
        else:
            labelled = self._name == "text" and len(self._labels) > 1
            print(f"{path}: {content}" if labelled else content, end="", flush=True)
        for note in result.notes:
            tell(f"{path}: {note}")
        for utterance in result.utterances:
            if not utterance.accepted:
                tell(f"{path}: rejected: {utterance.rejection}")


def _distinct_stems(paths: Sequence[str]) -> dict[str, str]:
    """Return each file's stem. Where two would be alike, add as much of the path as tells them apart."""
    files = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100  (links keep their own names)
    stems = Counter(file.stem.casefold() for file in set(files.values()))
    if max(stems.values(), default=1) == 1:
        return {path: file.stem for path, file in files.items()}
    root = os.path.commonpath([file.parent for file in files.values()])
    bare = Counter((file.parent, file.stem.casefold()) for file in set(files.values()))
    part = "stem" if max(bare.values()) == 1 else "name"
    return {
        path: (file.parent.relative_to(root) / getattr(file, part)).as_posix() for path, file in files.items()
    }
