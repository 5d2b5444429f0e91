"""The transcription endpoint follows OpenAI's."""

import math
import zlib
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from dinsift.formats import FORMATS
from dinsift.result import Result
from dinsift.serve.service import RefusalError, Service

_FORMATS = ("json", "text", "srt", "vtt", "verbose_json")
_MAX_FIELD_COUNT = 10_000  # each item of a list, such as keywords[], is a field


async def transcribe_upload(service: Service, request: Request) -> Response:
    """Fields that whisper-1 ignores, such as `stream` and `keywords[]`, are ignored here too."""
    async with request.form(max_files=1, max_fields=_MAX_FIELD_COUNT) as form:
        file = form.get("file")
        response_format = str(form.get("response_format") or "json")
        language = str(form.get("language") or "")
        if not isinstance(file, UploadFile):
            raise RefusalError(400, "send the recording as the multipart field file")
        if response_format not in _FORMATS:
            raise RefusalError(400, f"response_format must be one of {', '.join(_FORMATS)}")
        recognizer = await service.run_job(partial(service.get_recognizer, language), "short")
        result = await service.run_job(
            partial(service.transcribe, recognizer, file.file, file.filename), "file"
        )
    service.record_metrics("openai", result.duration, result.utterances)
    if response_format not in ("json", "verbose_json"):
        write: Callable[[str, Result], str] = FORMATS[response_format].write
        return PlainTextResponse(write("", result))
    reply: dict[str, Any] = {"text": result.text}
    if response_format == "verbose_json":
        is_typed = recognizer.decoder.has_open_vocabulary
        reply |= _build_verbose_fields(
            result, recognizer.decoder.language if is_typed else service.settings.language
        )
    if result.notes:
        reply["notes"] = result.notes
    return JSONResponse(reply)


async def list_models(_: Request) -> Response:
    return JSONResponse({"object": "list", "data": [_describe_model("dinsift")]})


async def get_model(request: Request) -> Response:
    """Transcription takes any name for the one model, so any name is found."""
    return JSONResponse(_describe_model(request.path_params["name"]))


def _describe_model(name: str) -> dict[str, Any]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "dinsift"}


def _build_verbose_fields(result: Result, language: str) -> dict[str, Any]:
    accepted = [utterance for utterance in result.utterances if utterance.accepted and utterance.words]
    return {
        "task": "transcribe",
        "language": language,
        "duration": result.duration,
        "words": [vars(word) for word in result.words],
        "segments": [
            {
                "id": number,
                "start": utterance.words[0].start,
                "end": utterance.words[-1].end,
                "text": utterance.text,
                "seek": 0,
                "tokens": [],
                "temperature": 0.0,
                "avg_logprob": fmean(math.log(max(word.confidence, 1e-9)) for word in utterance.words),
                "compression_ratio": len(utterance.text.encode())
                / len(zlib.compress(utterance.text.encode())),
                "no_speech_prob": 0.0,  # what is not speech gives no segment
                "confidence": utterance.confidence,
                "intent": utterance.intent,
                "slots": dict(utterance.slots),
                "values": dict(utterance.values),
            }
            for number, utterance in enumerate(accepted)
        ],
    }
