"""Keeps the server's recognizer in step with its workspace."""

import asyncio
import logging

from dinsift.errors import DinsiftError
from dinsift.serve.service import Service
from dinsift.serve.workspace_model import Selection, WorkspaceInputs, WorkspaceModel

_log = logging.getLogger(__name__)


class ModelUpdater:
    def __init__(self, service: Service, model: WorkspaceModel) -> None:
        self.selection = model.initial_selection
        self._service = service
        self._model = model
        self._requested_inputs = model.initial_inputs
        self._may_download = False
        self._is_pending = False
        self._task: asyncio.Task[None] | None = None

    @property
    def is_loading(self) -> bool:
        return self._task is not None and not self._task.done()

    def request_update(self, inputs: WorkspaceInputs, *, may_download: bool = False) -> None:
        """Rebuild the recognizer in the background if `inputs` changed, or if a download could solve a problem."""
        if inputs == self._requested_inputs and not (may_download and self.selection.problem):
            return
        self._requested_inputs = inputs
        self._may_download |= may_download
        self._is_pending = True
        if not self.is_loading:
            self._task = asyncio.create_task(self._apply_updates())

    async def wait_until_ready(self) -> None:
        while self._task and not self._task.done():
            await asyncio.wait([self._task])

    async def _apply_updates(self) -> None:
        while self._is_pending:
            may_download = self._may_download
            self._may_download = False
            self._is_pending = False
            self.selection = await asyncio.to_thread(
                self._load_selection, self._requested_inputs, may_download
            )

    def _load_selection(self, inputs: WorkspaceInputs, may_download: bool) -> Selection:
        try:
            selection = self._model.select_recognizer(inputs, may_download=may_download)
            self._service.set_recognizer(selection.recognizer)
        except DinsiftError as error:
            _log.warning("%s", error)
            message = self._model.workspace.strip_directory(error.ui_message)
            return self.selection._replace(problem=f"The earlier model is still in use: {message}.")
        return selection
