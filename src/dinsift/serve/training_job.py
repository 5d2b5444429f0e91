"""Trains a workspace in a subprocess, so that the server stays responsive and can terminate it.

Run as a module, this is that subprocess. It writes status updates as JSON Lines.
"""

import asyncio
import json
import logging
import os
import signal
import sys
import tempfile
from asyncio.subprocess import PIPE
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import dinsift
from dinsift.audio.files import read_audio
from dinsift.data.corpus.recording import Recording
from dinsift.data.workspace.folder import Workspace, get_transcript
from dinsift.errors import AudioError, CorpusError, DinsiftError, ModelError
from dinsift.files import describe_with_name
from dinsift.models.file import read_model_file
from dinsift.units import MIXING_RATE

_MAX_WARNINGS = 20
_MAX_LISTED_RECORDINGS = 10


class TrainingJob:
    def __init__(self, workspace: Workspace, on_success: Callable[[], Awaitable[None]]) -> None:
        """The job counts as running until `on_success` has completed."""
        self._workspace = workspace
        self._on_success = on_success
        self._status: dict[str, Any] = {"warnings": [], "error": workspace.training_record.read_error()}
        self._task: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def get_status(self) -> dict[str, Any]:
        return self._status | {"running": self.is_running}

    def start(self, effort: str) -> None:
        # The outcome replaces this error, unless the server stops first.
        self._workspace.training_record.write_error(
            "the server stopped before it finished; press Train again"
        )
        self._status = {"stage": "Starting", "warnings": [], "error": None}
        self._task = asyncio.create_task(self._run_training(effort))

    async def _run_training(self, effort: str) -> None:
        try:
            if (exit_status := await self._run_subprocess(effort)) == 0:
                await self._on_success()
                return
            message = (
                self._status["error"] or f"its process ended with status {exit_status}; press Train again"
            )
        except (DinsiftError, OSError) as error:
            message = _format_error(self._workspace, error)
        self._status["error"] = message
        with suppress(DinsiftError):  # the disk may be full
            self._workspace.training_record.write_error(message)

    async def _run_subprocess(self, effort: str) -> int:
        """Return its exit status. All its temporary files and caches are inside the workspace."""
        directory = self._workspace.directory.absolute()
        with tempfile.TemporaryDirectory(
            prefix=".training-", dir=directory, ignore_cleanup_errors=True
        ) as temp_directory:
            environment = os.environ | dict.fromkeys(
                ["TMPDIR", "TEMP", "TMP", "DINSIFT_CACHE"], temp_directory
            )
            command = [sys.executable, "-P", "-m", __name__, str(directory), effort]
            process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, env=environment)
            assert process.stdout is not None
            try:
                async for line in process.stdout:
                    update = json.loads(line)
                    warnings = [*self._status["warnings"], *update.pop("warnings", ())][:_MAX_WARNINGS]
                    self._status |= update | {"warnings": warnings}
            except asyncio.CancelledError:
                with suppress(ProcessLookupError):
                    process.terminate()
                raise
            finally:
                exit_status = await process.wait()
        return exit_status


class _WarningHandler(logging.Handler):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(logging.WARNING)
        self._workspace = workspace

    def emit(self, record: logging.LogRecord) -> None:
        _print_update(warnings=[self._workspace.strip_directory(record.getMessage())])


def _print_update(**update: object) -> None:
    print(json.dumps(update), flush=True)


def _format_error(workspace: Workspace, error: DinsiftError | OSError) -> str:
    return workspace.strip_directory(
        error.ui_message if isinstance(error, DinsiftError) else describe_with_name(error)
    )


def _check_recordings(takes: Sequence[Recording], noises: Sequence[Path]) -> None:
    """Raise an error that names each unreadable recording as the page does."""
    readers: list[tuple[str, Callable[[int], object]]] = [
        *((f'"{get_transcript(take)}"', take.read) for take in takes),
        *(("the room's noise", partial(read_audio, file)) for file in noises),
    ]
    take_counts = Counter[str]()
    failures = []
    for title, read in readers:
        take_counts[title] += 1
        try:
            read(MIXING_RATE)
        except AudioError as error:
            failures.append(f"take {take_counts[title]} of {title} ({error.reason})")
    if failures:
        raise CorpusError(
            f"cannot read {', '.join(failures[:_MAX_LISTED_RECORDINGS])}",
            ui_remedy="redo or remove each unreadable take, and press Train again",
        )


def _train_workspace(workspace: Workspace, effort: str) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    logging.getLogger("dinsift").addHandler(_WarningHandler(workspace))
    try:
        takes = workspace.takes()
        noises = workspace.noises()
        _check_recordings(takes, noises)
        recognizer = dinsift.train(
            workspace.manifest,
            noise=noises,
            effort=effort,
            progress=lambda stage, done, steps: _print_update(stage=stage, done=done, steps=steps),
        )
        with suppress(ModelError):  # a damaged model must not replace the backup
            read_model_file(workspace.model)
            workspace.back_up_model()
        recognizer.save(workspace.model, force=True)
        workspace.training_record.write_success(takes, noises)
    except (DinsiftError, OSError) as error:
        _print_update(error=_format_error(workspace, error))
        sys.exit(1)


if __name__ == "__main__":
    _train_workspace(Workspace(Path(sys.argv[1])), sys.argv[2])
