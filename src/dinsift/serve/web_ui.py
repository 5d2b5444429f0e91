"""Serves the page and its state, and recognises its files and streams, under a trial grammar if it has one."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Scope
from starlette.websockets import WebSocket

from dinsift.cache import digest
from dinsift.errors import DinsiftError
from dinsift.formats import utterance_entry
from dinsift.models.whisper.prompt import sample_sentences
from dinsift.recognizer import Recognizer, get_model_parts
from dinsift.serve.code_snippet import format_code_snippet
from dinsift.serve.editing import WorkspaceEditor
from dinsift.serve.service import RefusalError, Service, check_grammar_length
from dinsift.serve.vosk import VoskSession
from dinsift.serve.word_list import LANGUAGES, WordList, check_language, parse_word_list
from dinsift.serve.workspace_model import WorkspaceModel

_PAGE_DIRECTORY = Path(__file__).with_name("page")
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self' blob:; style-src 'self'; connect-src 'self';"
    " media-src blob:; img-src data:; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_MAX_LISTED_WORDS = 200
_MAX_EXAMPLES = 5


class WebUi:
    def __init__(self, service: Service, model: WorkspaceModel | None) -> None:
        self._service = service
        self._editor = WorkspaceEditor(service, model) if model else None
        self._describe_server_model = lru_cache(1)(self._describe_model)

    def get_routes(self) -> list[BaseRoute]:
        return [
            Route("/", lambda _: FileResponse(_PAGE_DIRECTORY / "index.html", headers=_PAGE_HEADERS)),
            Mount("/page", _RevalidatedFiles(directory=_PAGE_DIRECTORY)),
            Route("/api/state", self._get_state),
            Route("/api/trial", self._describe_trial, methods=["POST"]),
            Route("/api/utterances", self._transcribe_upload, methods=["POST"]),
            WebSocketRoute("/api/stream", self._run_stream),
            *(self._editor.get_routes() if self._editor else ()),
        ]

    async def _get_state(self, request: Request) -> Response:
        """The description of the model can be large, so it is left out if the client has its `model_revision`.

        This avoids the service's thread pools, because the page treats a slow response as a hung server.
        """
        settings = self._service.settings
        workspace_state = None
        recognizer, word_list = self._service.recognizer, None
        if self._editor:
            workspace_state = await self._editor.get_state()
            recognizer, word_list, *_rest = self._editor.updater.selection
        model = await asyncio.to_thread(self._describe_server_model, recognizer, word_list)
        state = {
            "model": None if request.query_params.get("model_revision") == model["revision"] else model,
            "wake": settings.wake,
            "language": recognizer.decoder.language if model["isTyped"] else settings.language,
            "languages": LANGUAGES,
            "maxUploadBytes": settings.upload_bytes,
            "workspace": workspace_state,
        }
        return JSONResponse(state, headers={"Cache-Control": "no-store"})

    async def _describe_trial(self, request: Request) -> Response:
        """Describe the model under a word list or a grammar. The server's recognizer does not change."""
        text = (await request.body()).decode(errors="surrogateescape")
        check_grammar_length(text)
        language = request.query_params.get("language") or self._service.settings.language

        def describe_trial() -> dict[str, Any]:
            check_language(language)
            jsgf = text if text.strip() else ""
            word_list = None
            if jsgf and request.query_params.get("kind") != "grammar":
                server_recognizer = self._service.recognizer
                typed_words = get_model_parts(server_recognizer.decoder).typed_words
                spellings = typed_words.spellings if typed_words else {}
                word_list = parse_word_list(text, language, spellings, server_recognizer.words)
                jsgf = word_list.compile().text
            recognizer = self._service.compile_jsgf(jsgf, language)
            return {"grammar": jsgf, "model": self._describe_model(recognizer, word_list)}

        await self._wait_for_model()
        return JSONResponse(await self._service.run_job(describe_trial, "short"))

    async def _transcribe_upload(self, request: Request) -> Response:
        """Unlike OpenAI's endpoint, this takes a grammar, and also returns the rejected utterances."""
        service = self._service
        async with request.form(max_files=1, max_fields=1) as form:
            if not isinstance(upload := form.get("file"), UploadFile):
                raise RefusalError(400, "send the recording as the multipart field file")
            await self._wait_for_model()
            # Browsers encode the line breaks of a form field as CRLF.
            jsgf = str(form.get("grammar", "")).replace("\r\n", "\n")
            language = request.query_params.get("language")
            recognizer = await service.run_job(partial(service.compile_jsgf, jsgf, language), "short")
            transcribe = partial(service.transcribe, recognizer, upload.file, upload.filename)
            result = await service.run_job(transcribe, "file")
        service.record_metrics("page", result.duration, result.utterances)
        return JSONResponse({"utterances": [*map(utterance_entry, result.utterances)], "notes": result.notes})

    async def _run_stream(self, socket: WebSocket) -> None:
        await _PageSession(self._service, socket, self._wait_for_model).run()

    async def _wait_for_model(self) -> None:
        if self._editor:
            await self._editor.updater.wait_until_ready()

    def _describe_model(self, recognizer: Recognizer, word_list: WordList | None) -> dict[str, Any]:
        decoder = recognizer.decoder
        examples = sample_sentences(decoder.grammar.automaton)[:_MAX_EXAMPLES] if decoder.grammar else []
        words = decoder.words
        if word_list:
            examples = [] if word_list.is_repeated else list(word_list.phrases[:_MAX_EXAMPLES])
            words = word_list.phrases
        workspace_model = self._editor.workspace.model if self._editor else None
        description = {
            "system": decoder.system,
            "language": decoder.language,
            "isTyped": decoder.has_open_vocabulary,
            "hasTaughtWords": all(get_model_parts(decoder)),
            "readsLips": decoder.reads_lips,
            "words": words[:_MAX_LISTED_WORDS],
            "examples": examples,
            "code": format_code_snippet(recognizer, word_list, self._service.settings, workspace_model),
        }
        return description | {"revision": digest(description)[:16]}


class _PageSession(VoskSession):
    """Vosk's protocol, in which audio waits for a model that is loading, and errors advise the page's user."""

    def __init__(
        self, service: Service, socket: WebSocket, wait_for_model: Callable[[], Awaitable[None]]
    ) -> None:
        super().__init__(service, socket, socket.query_params.get("language"))
        self._wait_for_model = wait_for_model

    async def receive_message(self) -> Message:
        message = await super().receive_message()
        await self._wait_for_model()
        return message

    def follows_server(self) -> bool:
        return True

    def format_error(self, error: DinsiftError) -> str:
        return error.ui_message


class _RevalidatedFiles(StaticFiles):
    """Browsers revalidate these files, so that a page never runs the scripts of an earlier release."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response
