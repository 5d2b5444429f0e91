"""These are the routes of HTTP and WebSocket."""

from functools import partial

import prometheus_client as prometheus
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from dinsift import __version__
from dinsift.serve import openai, vosk
from dinsift.serve.guard import Guard, error_response
from dinsift.serve.service import Service
from dinsift.serve.web_ui import WebUi
from dinsift.serve.workspace_model import WorkspaceModel


def make_app(service: Service, workspace: WorkspaceModel | None) -> Starlette:
    async def health(_: Request) -> Response:
        status = "stopping" if service.stopping else "ok"
        return JSONResponse({"status": status, "version": __version__}, 503 if service.stopping else 200)

    async def metrics(_: Request) -> Response:
        return Response(
            prometheus.generate_latest(service.registry), media_type=prometheus.CONTENT_TYPE_LATEST
        )

    async def converse(socket: WebSocket) -> None:
        await vosk.VoskSession(service, socket).run()

    async def explain(_: Request, fault: Exception) -> Response:
        assert isinstance(fault, HTTPException)
        return error_response(fault.status_code, fault.detail)

    routes: list[BaseRoute] = [
        Route("/health", health),
        Route("/metrics", metrics),
        Route("/v1/audio/transcriptions", partial(openai.transcribe_upload, service), methods=["POST"]),
        Route("/v1/models", openai.list_models),
        Route("/v1/models/{name:path}", openai.get_model),
        *WebUi(service, workspace).get_routes(),
        WebSocketRoute("/{path:path}", converse),
    ]
    origins = service.settings.allowed_origins
    allowing = Middleware(
        CORSMiddleware, allow_origins=origins, allow_methods=["GET", "POST"], allow_headers=["*"]
    )
    middleware = [*([allowing] if origins else []), Middleware(Guard, service)]
    return Starlette(routes=routes, middleware=middleware, exception_handlers={HTTPException: explain})
