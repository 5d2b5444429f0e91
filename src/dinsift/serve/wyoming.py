"""Home Assistant's Wyoming protocol. Its clients have no timeout, so each request gets a reply or a disconnect."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import cast

from wyoming.asr import Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info
from wyoming.ping import Ping, Pong

from dinsift import __version__
from dinsift.errors import DinsiftError
from dinsift.home.sentence_grammar import get_written_text
from dinsift.result import Utterance
from dinsift.serve.pcm import PcmFormat, PcmStream
from dinsift.serve.service import RefusalError, Service, StoppingError


class _SizeLimitedReader:
    """Caps the payload length, which the wyoming package takes from the client unchecked."""

    def __init__(self, reader: asyncio.StreamReader, max_bytes: int) -> None:
        self._reader = reader
        self._max_bytes = max_bytes
        self.readline = reader.readline

    async def readexactly(self, count: int) -> bytes:
        if count > self._max_bytes:
            raise RefusalError(413, f"an event may have {self._max_bytes:,} bytes")
        return await self._reader.readexactly(count)


class WyomingSession:
    def __init__(self, service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._service = service
        self._writer = writer
        self._reader = cast("asyncio.StreamReader", _SizeLimitedReader(reader, service.settings.upload_bytes))
        self._pcm: PcmStream | None = None
        self._format: PcmFormat | None = None
        self._utterances: list[Utterance] = []

    async def run(self) -> None:
        with suppress(OSError, EOFError):  # the client disconnected
            try:
                with self._service.admit_client():
                    await self._handle_events()
            except DinsiftError as error:
                status = error.status if isinstance(error, RefusalError) else 400
                self._service.refusals.labels(status).inc()
                await self._send_event(Error(str(error), str(status)).event())
        self._writer.close()

    async def _handle_events(self) -> None:
        try:
            while event := await self._read_event():
                await self._handle_event(event)
        except StoppingError:
            if self._pcm:
                await self._send_transcript()

    async def _read_event(self) -> Event | None:
        try:
            return await self._service.receive_with_timeout(
                async_read_event(self._reader), has_pending_audio=bool(self._pcm)
            )
        except (LookupError, TypeError, AttributeError, RecursionError) as cause:
            raise RefusalError(400, "this is not a Wyoming event") from cause

    async def _handle_event(self, event: Event) -> None:
        if Describe.is_type(event.type):
            await self._send_event(self._build_info())
        elif Ping.is_type(event.type):
            await self._send_event(
                Pong(event.data.get("text") if isinstance(event.data, dict) else None).event()
            )
        elif AudioStart.is_type(event.type):
            self._reset_audio()
            self._open_pcm(event)
        elif AudioChunk.is_type(event.type):
            pcm = self._open_pcm(event)
            self._utterances += await pcm.accept(event.payload or b"")
            if pcm.duration > (max_seconds := self._service.settings.longest):
                raise RefusalError(413, f"one transcript may cover {max_seconds:g} s of audio")
        elif AudioStop.is_type(event.type):
            await self._send_transcript()

    def _open_pcm(self, event: Event) -> PcmStream:
        """Use the format of the first chunk, as some clients resample after announcing another."""
        try:
            pcm_format = PcmFormat(
                float(event.data["rate"]), int(event.data["width"]), int(event.data["channels"])
            )
        except (LookupError, TypeError, ValueError, OverflowError) as cause:
            raise RefusalError(400, f"{event.type} needs a rate, a width and channels") from cause
        if not self._pcm or pcm_format != self._format:
            if self._pcm and self._pcm.stream:
                raise RefusalError(400, "the format changed in the middle of the audio")
            settings = self._service.settings
            open_stream = partial(self._service.recognizer.stream, **settings.stream_options)
            self._pcm = PcmStream(self._service, "wyoming", pcm_format, open_stream)
            self._format = pcm_format
        return self._pcm

    async def _send_transcript(self) -> None:
        utterances = self._utterances + (await self._pcm.finish() if self._pcm else [])
        self._reset_audio()
        text = " ".join(get_written_text(utterance) for utterance in utterances if utterance.accepted)
        await self._send_event(Transcript(text, language=self._service.settings.language).event())

    def _reset_audio(self) -> None:
        self._pcm = None
        self._utterances = []

    def _build_info(self) -> Event:
        attribution = Attribution("dinsift", "")
        words = self._service.recognizer.words
        model = AsrModel(
            "dinsift",
            attribution,
            True,
            f"{len(words)} words",
            __version__,
            [self._service.settings.language],
        )
        return Info(
            asr=[
                AsrProgram("dinsift", attribution, True, "Small vocabularies in noise", __version__, [model])
            ]
        ).event()

    async def _send_event(self, event: Event) -> None:
        await self._service.send_with_timeout(async_write_event(event, self._writer))
