"""Vosk's WebSocket protocol, in which each binary frame gets exactly one reply."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat, ValidationError
from starlette.types import Message
from starlette.websockets import WebSocket, WebSocketDisconnect

from dinsift.decoding.stream import MOST_ALTERNATIVES, Stream
from dinsift.errors import DinsiftError
from dinsift.formats import utterance_entry
from dinsift.grammar.grammar import Grammar
from dinsift.recognizer import Recognizer
from dinsift.result import NO_WAKE_WORD, Alternative, Utterance, Word
from dinsift.serve.pcm import PcmFormat, PcmStream
from dinsift.serve.service import RefusalError, Service, StoppingError, check_grammar_length
from dinsift.serve.settings import MOST_GRAMMAR_CHARACTERS
from dinsift.words import split_words

PINGED = "pinged"
"""Each ping or pong sets this key in a connection's state."""
_UNKNOWN_WORD = "[unk]"
_CLOSE_NORMAL = 1000
_CLOSE_GOING_AWAY = 1001
_CLOSE_POLICY_VIOLATION = 1008
_MAX_CLOSE_REASON_BYTES = 120
_MAX_TEXT_FRAME_LENGTH = 8 * MOST_GRAMMAR_CHARACTERS  # a JSON escape has six characters
_COMMANDS = {"config", "picture", "eof", "reset"}


class Config(BaseModel):
    """Other keys are ignored, including `model`: a client must never make the server open a path."""

    sample_rate: float = 8000
    phrase_list: list[str] | None = None
    words: bool = True
    max_alternatives: int = Field(default=0, ge=0, le=MOST_ALTERNATIVES)
    grammar: str | None = None
    details: bool = False


class Picture(BaseModel):
    jpeg: str
    time: FiniteFloat | None = None


class VoskSession:
    def __init__(self, service: Service, socket: WebSocket, language: str | None = None) -> None:
        """`language` applies to typed words from the first message that sets `grammar` or `phrase_list`."""
        self._service = service
        self._socket = socket
        self._language = language
        self._recognizer = service.recognizer
        self._server_recognizer = service.recognizer  # the one that `_recognizer` derives from
        self._config = Config()
        self._client_jsgf = ""
        self._client_words: list[str] = []
        self._allows_words = True  # false for the phrase list ["[unk]"]
        self._allows_unknown = False
        self._offset_seconds = 0.0
        self._has_pending_audio = False
        self._pcm = self._open_pcm(self._config)

    async def run(self) -> None:
        await self._socket.accept()
        with suppress(WebSocketDisconnect, RuntimeError):  # starlette raises either after a disconnect
            reason = ""
            try:
                await self._handle_messages()
                code = _CLOSE_NORMAL
            except StoppingError:
                await self._flush_pending_audio()
                code = _CLOSE_GOING_AWAY
                reason = "the server is stopping"
            except DinsiftError as error:
                status = error.status if isinstance(error, RefusalError) else 400
                self._service.refusals.labels(status).inc()
                reason = self.format_error(error)
                if status == 408:
                    await self._flush_pending_audio()
                else:
                    await self._send_reply({"error": reason})
                code = _CLOSE_POLICY_VIOLATION
            truncated_reason = reason.encode(errors="replace")[:_MAX_CLOSE_REASON_BYTES]
            await self._socket.close(code, truncated_reason.decode(errors="ignore"))

    def format_error(self, error: DinsiftError) -> str:
        return str(error)

    def follows_server(self) -> bool:
        """Return whether this stream switches when the server's recognizer is replaced."""
        return not (self._client_jsgf or self._client_words)

    async def receive_message(self) -> Message:
        """Pings restart the idle timeout, because Asterisk sends nothing else between its prompts."""
        state = self._socket.scope["state"]
        while True:
            state[PINGED] = False
            try:
                return await self._service.receive_with_timeout(
                    self._socket.receive(), has_pending_audio=self._has_pending_audio
                )
            except RefusalError:
                if not state[PINGED]:
                    raise

    async def _handle_messages(self) -> None:
        while True:
            message = await self.receive_message()
            if message["type"] == "websocket.disconnect":
                raise WebSocketDisconnect
            if (data := message.get("bytes")) is not None:
                await self._accept_audio(data)
                continue
            command = _parse_command(message["text"])
            if "config" in command:
                await self._apply_config(_validate_field(Config, command, "config"))
            elif "picture" in command:
                picture = _validate_field(Picture, command, "picture")
                time = None if picture.time is None else picture.time - self._offset_seconds
                await self._send_reply(await self._pcm.accept_picture(picture.jpeg, time))
            else:
                await self._send_reply(self._format_final_result(await self._pcm.finish()))
                if "eof" in command:
                    return
                self._restart_stream(self._config)

    async def _accept_audio(self, data: bytes) -> None:
        if self._server_recognizer is not self._service.recognizer and self.follows_server():
            self._recognizer = await self._service.run_job(self._derive_recognizer, "short")
            self._offset_seconds += self._pcm.rewind()
        utterances = await self._pcm.accept(data)
        self._has_pending_audio = not utterances or bool(self._pcm.partial)
        if utterances:
            await self._send_reply(self._format_final_result(utterances))
        else:
            await self._send_reply({"partial": self._pcm.partial if self._allows_words else ""})

    async def _flush_pending_audio(self) -> None:
        if self._has_pending_audio:
            await self._send_reply(self._format_final_result(await self._pcm.finish()))

    async def _apply_config(self, update: Config) -> None:
        fields = update.model_dump(exclude_unset=True)
        config = self._config.model_copy(update=fields)
        if fields.keys() & {"phrase_list", "grammar"}:
            await self._service.run_job(
                lambda: self._set_grammar(update.phrase_list or (), update.grammar or ""), "short"
            )
        if (
            config.sample_rate != self._config.sample_rate
            or config.max_alternatives != self._config.max_alternatives
        ):
            if self._pcm.stream:
                raise RefusalError(
                    400,
                    'sample_rate and max_alternatives can change only at the start, or after {"reset": 1}',
                )
            self._restart_stream(config)
        self._config = config

    def _set_grammar(self, phrases: Sequence[str], jsgf: str) -> None:
        check_grammar_length("".join([jsgf, *phrases]))
        language = self._language or self._service.recognizer.decoder.language
        listed_words = [] if jsgf else [word for phrase in phrases for word in split_words(phrase, language)]
        self._client_jsgf = jsgf
        self._client_words = [word for word in listed_words if word != _UNKNOWN_WORD]
        self._allows_words = bool(self._client_words or not listed_words)
        self._allows_unknown = _UNKNOWN_WORD in listed_words
        previous_system = self._recognizer.decoder.system
        previous_server_recognizer = self._server_recognizer
        self._recognizer = self._derive_recognizer()
        if self._recognizer.decoder.system != previous_system:
            self._restart_stream(self._config)
        elif self._server_recognizer is not previous_server_recognizer:
            self._offset_seconds += self._pcm.rewind()
        elif self._pcm.stream:
            self._pcm.stream.set_grammar(self._recognizer.decoder.grammar)

    def _derive_recognizer(self) -> Recognizer:
        """Return the server's current recognizer under the client's grammar. A phrase list allows any word order."""
        self._server_recognizer = self._service.recognizer
        if self._client_words:
            return self._service.apply_grammar(
                Grammar.of_words(self._client_words, repeated=True), self._language
            )
        return self._service.compile_jsgf(self._client_jsgf, self._language)

    def _restart_stream(self, config: Config) -> None:
        self._offset_seconds += self._pcm.duration
        self._pcm = self._open_pcm(config)
        self._has_pending_audio = False

    def _open_pcm(self, config: Config) -> PcmStream:
        def open_stream(sample_rate: float) -> Stream:
            options = self._service.settings.stream_options
            return self._recognizer.stream(sample_rate, n_best=max(config.max_alternatives, 1), **options)

        return PcmStream(self._service, "vosk", PcmFormat(config.sample_rate), open_stream)

    def _format_final_result(self, utterances: Sequence[Utterance]) -> dict[str, Any]:
        """One long frame can contain several utterances. Alternatives differ only in the last one."""
        accepted = [
            utterance
            for utterance in map(self._substitute_unknown, utterances)
            if utterance.accepted and utterance.words
        ]
        words = [word for utterance in accepted for word in utterance.words]
        if self._config.max_alternatives:
            last = accepted[-1] if accepted else Utterance(())
            earlier_words = words[: len(words) - len(last.words)]
            alternatives = last.alternatives or [Alternative(last.text, last.confidence, words=last.words)]
            return {
                "alternatives": [
                    {"confidence": alternative.confidence}
                    | self._format_words([*earlier_words, *alternative.words])
                    for alternative in alternatives
                ]
            }
        details = {"utterances": [*map(utterance_entry, utterances)]} if self._config.details else {}
        return self._format_words(words) | details

    def _substitute_unknown(self, utterance: Utterance) -> Utterance:
        """As in Vosk, a phrase list that contains [unk] returns that word for out-of-grammar speech."""
        if not (self._allows_unknown and utterance.words) or utterance.rejection == NO_WAKE_WORD:
            return utterance
        if utterance.accepted and self._allows_words:
            return utterance
        confidence = 1 - utterance.confidence if self._allows_words else 1.0
        word = Word(_UNKNOWN_WORD, utterance.words[0].start, utterance.words[-1].end, confidence)
        return Utterance((word,), confidence=confidence)

    def _format_words(self, words: Iterable[Word]) -> dict[str, Any]:
        entries = [
            {
                "word": word.word,
                "start": round(self._offset_seconds + word.start, 3),
                "end": round(self._offset_seconds + word.end, 3),
                "conf": round(word.confidence, 4),
            }
            for word in words
        ]
        reply = {"text": " ".join(str(entry["word"]) for entry in entries)}
        return reply | {"result": entries} if entries and self._config.words else reply

    async def _send_reply(self, reply: dict[str, Any]) -> None:
        """The idle timeout also applies to a client that does not read."""
        try:
            await self._service.send_with_timeout(self._socket.send_text(json.dumps(reply)))
        except TimeoutError:
            raise WebSocketDisconnect from None


def _parse_command(text: str) -> dict[str, Any]:
    if len(text) > _MAX_TEXT_FRAME_LENGTH:
        raise RefusalError(413, f"a text frame may have {_MAX_TEXT_FRAME_LENGTH:,} characters")
    with suppress(ValueError, RecursionError):
        if isinstance(command := json.loads(text), dict) and command.keys() & _COMMANDS:
            return command
    raise RefusalError(400, "a text frame must be a JSON object with config, picture, eof or reset")


def _validate_field[Model: BaseModel](model: type[Model], command: dict[str, Any], key: str) -> Model:
    try:
        return model.model_validate(command[key])
    except ValidationError as cause:
        error = cause.errors()[0]
        raise RefusalError(400, f"{key} {'.'.join(map(str, error['loc']))}: {error['msg']}") from cause
