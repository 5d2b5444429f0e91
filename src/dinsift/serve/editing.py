"""The routes with which the page edits and trains a workspace."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, get_args

from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from dinsift.cache import digest
from dinsift.data.workspace.folder import get_transcript
from dinsift.data.workspace.phrase_lines import parse_phrase
from dinsift.models.file import serialize_model
from dinsift.recognizer import get_model_parts
from dinsift.serve.model_updater import ModelUpdater
from dinsift.serve.service import RefusalError, Service
from dinsift.serve.take_upload import SUFFIXES_BY_MEDIA_TYPE, find_recording_defect
from dinsift.serve.training_job import TrainingJob
from dinsift.serve.word_list import parse_word_list
from dinsift.serve.workspace_model import WorkspaceInputs, WorkspaceModel
from dinsift.settings import Effort
from dinsift.words import word_key

_RECORDING_NOT_FOUND = "that recording is not in the workspace"


class WorkspaceEditor:
    """Clients identify a recording by a digest, never by its path."""

    def __init__(self, service: Service, model: WorkspaceModel) -> None:
        self.updater = ModelUpdater(service, model)
        self.workspace = model.workspace
        self._service = service
        self._model = model
        self._job = TrainingJob(model.workspace, self._load_trained_model)
        self._files_lock = asyncio.Lock()

    def get_routes(self) -> list[Route]:
        return [
            Route("/api/words", self._save_words, methods=["PUT"]),
            Route("/api/recordings", self._add_recording, methods=["POST"]),
            Route("/api/recordings/{id}", self._get_recording),
            Route("/api/recordings/{id}", self._delete_recording, methods=["DELETE"]),
            Route("/api/restoring", self._restore_recordings, methods=["POST"]),
            Route("/api/training", self._start_training, methods=["POST"]),
            Route("/api/model", self._download_model),
            Route("/api/model/previous", self._revert_model, methods=["POST"]),
        ]

    async def get_state(self) -> dict[str, Any]:
        """Return the workspace as the page shows it. Changes that other programs made take effect here."""
        training_status = self._job.get_status()  # first, so that the files are never older than it
        async with self._files_lock:
            inputs, state = await asyncio.to_thread(self._read_state)
            self.updater.request_update(inputs)
        selection = self.updater.selection
        return state | {
            "training": training_status,
            "isLoading": self.updater.is_loading,
            "taughtPhrases": list(selection.taught_phrases),
            "usesWordList": selection.word_list is not None or bool(selection.problem) or not inputs.phrases,
            "canDownload": selection.is_downloadable,
            "problem": selection.problem,
        }

    def _read_state(self) -> tuple[WorkspaceInputs, dict[str, Any]]:
        workspace = self.workspace
        takes = workspace.takes()
        noises = workspace.noises()
        inputs = self._model.read_inputs(takes)
        phrases_by_key = {word_key(phrase): phrase for phrase in inputs.phrases}
        return inputs, _describe_word_list(inputs) | {
            "takes": [
                {"id": _get_id(take.path), "text": phrases_by_key.get(word_key(get_transcript(take)), "")}
                for take in takes
            ],
            "noises": [{"id": _get_id(file)} for file in noises],
            "unusedTakes": [get_transcript(take) for take in workspace.read_unused_takes()],
            "unusedNoiseCount": len(workspace.list_unused_noises()),
            "isStale": workspace.training_record.is_stale(takes, noises),
            "canRevert": self._can_revert(),
        }

    def _read_inputs(self) -> WorkspaceInputs:
        return self._model.read_inputs(self.workspace.takes())

    async def _apply_edit(self, edit: Callable[[], None], *, may_download: bool = False) -> WorkspaceInputs:
        async with self._files_lock:
            await asyncio.to_thread(edit)
            inputs = await asyncio.to_thread(self._read_inputs)
            self.updater.request_update(inputs, may_download=may_download)
        return inputs

    async def _save_words(self, request: Request) -> Response:
        """With `revision`, the list is saved only if it is unchanged since the client read that revision."""
        text = (await request.body()).decode(errors="surrogateescape")
        query = request.query_params

        def save_words() -> None:
            takes = self.workspace.takes()
            inputs = self._model.read_inputs(takes)
            if query.get("revision") not in (None, _describe_word_list(inputs)["revision"]):
                raise RefusalError(409, "another window has just changed the list; press Save words again")
            language = query.get("language", inputs.language)
            spellings = self._model.options.spellings
            word_list = parse_word_list(text, language, spellings, set(map(get_transcript, takes)))
            if word_list.phrases:
                word_list.compile()
            if language != inputs.language:
                self.workspace.write_language(language)
            self.workspace.write_word_list(word_list.phrases)

        return JSONResponse(_describe_word_list(await self._apply_edit(save_words, may_download=True)))

    async def _add_recording(self, request: Request) -> Response:
        """With `text` it is a take, and otherwise noise. `replaces` is the id of a recording to remove."""
        query = request.query_params
        media_type = request.headers.get("content-type", "").partition(";")[0]
        if not (suffix := SUFFIXES_BY_MEDIA_TYPE.get(media_type)):
            raise RefusalError(415, f"a recording must be one of {', '.join(SUFFIXES_BY_MEDIA_TYPE)}")
        text = self._parse_query_phrase(request, "text")
        content = await request.body()
        check = partial(
            find_recording_defect, content, suffix, self.workspace.directory, is_noise=text is None
        )
        if (defect := await self._service.run_job(check, "short")) and "anyway" not in query:
            raise RefusalError(422, defect)

        def add_recording() -> None:
            if text is None:
                self.workspace.add_noise(content, suffix)
            else:
                self.workspace.add_take(content, suffix, text)
            if "replaces" in query:
                with suppress(RefusalError):  # another window may have removed it
                    self._remove_recording(query["replaces"])

        await self._apply_edit(add_recording)
        return Response(status_code=201)

    async def _get_recording(self, request: Request) -> Response:
        file = self._find_recording(request.path_params["id"])
        if not (file.is_file() and file.resolve().is_relative_to(self.workspace.directory.resolve())):
            raise RefusalError(404, _RECORDING_NOT_FOUND)
        return FileResponse(
            file, headers={"Content-Security-Policy": "sandbox", "X-Content-Type-Options": "nosniff"}
        )

    async def _delete_recording(self, request: Request) -> Response:
        await self._apply_edit(partial(self._remove_recording, request.path_params["id"]))
        return Response(status_code=204)

    async def _restore_recordings(self, request: Request) -> Response:
        """Restore the last unused take of `text`, or all of them `as` another text, or else the last noise."""
        if "text" in request.query_params:
            new_text = self._parse_query_phrase(request, "as")
            await self._apply_edit(
                partial(self.workspace.restore_takes, request.query_params["text"], new_text)
            )
        else:
            await self._apply_edit(self.workspace.restore_noise)
        return Response(status_code=204)

    def _find_recording(self, recording_id: str) -> Path:
        for file in (*(take.path for take in self.workspace.takes()), *self.workspace.noises()):
            if _get_id(file) == recording_id:
                return file
        raise RefusalError(404, _RECORDING_NOT_FOUND)

    def _remove_recording(self, recording_id: str) -> None:
        file = self._find_recording(recording_id)
        if file in self.workspace.noises():
            self.workspace.remove_noise(file)
        else:
            self.workspace.remove_take(file)

    def _parse_query_phrase(self, request: Request, parameter: str) -> str | None:
        if parameter not in request.query_params:
            return None
        language = self.workspace.read_language() or self._model.options.language
        return parse_phrase(request.query_params[parameter], language, "the phrase")

    async def _start_training(self, request: Request) -> Response:
        if (effort := request.query_params.get("effort", "normal")) not in get_args(Effort):
            raise RefusalError(400, f"effort must be one of {', '.join(get_args(Effort))}")
        if self._job.is_running:
            raise RefusalError(409, "training is already under way")
        if not self.workspace.takes():
            raise RefusalError(400, "record some takes first")
        self._job.start(effort)
        return Response(status_code=202)

    async def _load_trained_model(self) -> None:
        await self._apply_edit(lambda: None)
        await self.updater.wait_until_ready()

    async def _download_model(self, _: Request) -> Response:
        await self.updater.wait_until_ready()
        selection = self.updater.selection
        if not selection.is_downloadable:
            raise RefusalError(404, "the workspace has no model yet; save some words first")
        content = await asyncio.to_thread(serialize_model, get_model_parts(selection.recognizer.decoder))
        headers = {"Content-Disposition": 'attachment; filename="model.dinsift"', "Cache-Control": "no-store"}
        return Response(content, media_type="application/octet-stream", headers=headers)

    async def _revert_model(self, _: Request) -> Response:
        if not self._can_revert():
            raise RefusalError(409, "only a damaged model can be replaced by the previous one")
        await self._apply_edit(self.workspace.restore_model)
        return Response(status_code=204)

    def _can_revert(self) -> bool:
        return self._model.is_model_damaged and self.workspace.previous_model.exists()


def _get_id(file: Path) -> str:
    return digest(str(file))[:16]


def _describe_word_list(inputs: WorkspaceInputs) -> dict[str, Any]:
    revision = digest(inputs.phrases, inputs.language)[:16]
    return {"phrases": inputs.phrases, "language": inputs.language, "revision": revision}
