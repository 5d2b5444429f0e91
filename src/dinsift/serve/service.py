"""The state that all protocols share: the recognizer, the thread pools, the client count and shutdown."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, MutableSequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import BinaryIO, Literal

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from dinsift.audio.pipes import copied
from dinsift.errors import DinsiftError, GrammarError
from dinsift.grammar.grammar import Grammar
from dinsift.grammar.imports import Source
from dinsift.grammar.limits import Limits
from dinsift.models.whisper.download import DEFAULT_MODEL, is_downloaded
from dinsift.recognizer import Recognizer, load
from dinsift.result import Result, Utterance
from dinsift.serve.settings import MOST_GRAMMAR_ARCS, MOST_GRAMMAR_CHARACTERS, ServerSettings
from dinsift.units import Seconds
from dinsift.words import list_words, unknown_words

Job = Literal["live", "short", "file"]
# Streams arrive in small blocks, on which a second thread would lose more to GIL contention than it gains.
_THREAD_COUNTS: dict[Job, int] = {"live": 1, "short": 2, "file": 2}
_BUSY_JOB_COUNT = 3
_GRAMMAR_LIMITS = Limits(words=MOST_GRAMMAR_ARCS, visits=12_000)
_BUSY_SECONDS = 2
_CACHED_LANGUAGE_COUNT = 4


class RefusalError(DinsiftError):
    """A refused request, with its HTTP status."""

    def __init__(self, status: int, reason: str, *, cli_remedy: str = "", ui_remedy: str = "") -> None:
        super().__init__(reason, cli_remedy=cli_remedy, ui_remedy=ui_remedy)
        self.status = status


class StoppingError(Exception):
    """The server is stopping, and waits no longer for this client."""


def check_grammar_length(text: str) -> None:
    if len(text) > MOST_GRAMMAR_CHARACTERS:
        raise RefusalError(413, f"a grammar or phrase list may have {MOST_GRAMMAR_CHARACTERS:,} characters")


@lru_cache(_CACHED_LANGUAGE_COUNT)
def _get_in_language(recognizer: Recognizer, language: str) -> Recognizer:
    return recognizer.with_language(language)


class _ClientCountCollector(Collector):
    def __init__(self, counts: Iterable[int]) -> None:
        self._counts = counts

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("dinsift_clients", "Requests and streams in progress", sum(self._counts))


class Service:
    def __init__(
        self,
        recognizer: Recognizer,
        settings: ServerSettings,
        client_counts: MutableSequence[int] | None = None,
        worker_index: int = 0,
    ) -> None:
        """`client_counts` is shared between the workers, and this one writes at `worker_index`."""
        self.recognizer = recognizer
        self.settings = settings
        self._client_counts = [0] if client_counts is None else client_counts
        self._worker_index = worker_index
        self.stopping = False
        # Each kind of job has its own thread pool, so that no stream queues behind a long file or a large grammar.
        self._executors = {kind: ThreadPoolExecutor(count) for kind, count in _THREAD_COUNTS.items()}
        self._receive_timeouts: dict[asyncio.Timeout, bool] = {}
        self._pending_job_counts = dict.fromkeys(_THREAD_COUNTS, 0)
        self._deadline = float("inf")
        self._last_busy_time = -float("inf")
        self.registry = prometheus.CollectorRegistry()
        self.registry.register(_ClientCountCollector(self._client_counts))
        # Workers write their counts into files, and each reads them all.
        registry = self.registry if client_counts is None else None
        if registry:
            prometheus.ProcessCollector(registry=registry)
        else:
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
        self._audio_seconds = prometheus.Counter(
            "dinsift_audio_seconds", "Sound heard", ["protocol"], registry=registry
        )
        self._utterances = prometheus.Counter(
            "dinsift_utterances", "Utterances", ["protocol", "verdict"], registry=registry
        )
        self.refusals = prometheus.Counter(
            "dinsift_refusals", "Requests refused", ["status"], registry=registry
        )
        self._job_seconds = prometheus.Histogram(
            "dinsift_work_seconds", "Waiting and decoding, for each piece", ["kind"], registry=registry
        )

    @property
    def buffering_fraction(self) -> float:
        """Return the fraction of `Stream.awaited` to buffer before decoding, which is 0 unless jobs recently queued.

        It is below 1 while the live thread is idle, so that the streams do not all submit their jobs at once.
        """
        if time.monotonic() > self._last_busy_time + _BUSY_SECONDS:
            return 0
        return 1 if self._pending_job_counts["live"] else 0.7

    def set_recognizer(self, recognizer: Recognizer) -> None:
        """Use `recognizer` for new requests and streams."""
        self.recognizer = recognizer.warmed_up()

    def get_recognizer(self, language: str | None) -> Recognizer:
        """Return the server's recognizer in a client's `language`, or in its own if that is None or empty."""
        return _get_in_language(self.recognizer, language) if language else self.recognizer

    def compile_jsgf(self, jsgf: str, language: str | None = None) -> Recognizer:
        """Return a recognizer for a client's grammar, or the server's if `jsgf` is empty."""
        check_grammar_length(jsgf)
        if not jsgf:
            return self.get_recognizer(language)
        return self.apply_grammar(
            Grammar(Source(jsgf, "grammar"), lambda _: None, limits=_GRAMMAR_LIMITS), language
        )

    def apply_grammar(self, grammar: Grammar, language: str | None = None) -> Recognizer:
        """Return a recognizer for a client's grammar and `language`. A client never causes a download."""
        if language:
            grammar = grammar.in_language(language)
        if sum(map(len, grammar.automaton.arcs)) > MOST_GRAMMAR_ARCS:
            raise GrammarError(f"spelled out, a client's grammar may have {MOST_GRAMMAR_ARCS:,} words")
        recognizer = self.recognizer
        oov_words = unknown_words(grammar.automaton.words, recognizer.words)
        if recognizer.decoder.has_open_vocabulary or not (oov_words and self.settings.chooses_model):
            recognizer = recognizer.with_grammar(grammar)
            return recognizer.with_language(language) if language else recognizer
        if not is_downloaded(DEFAULT_MODEL):
            raise GrammarError(
                f"the model lacks these words: {list_words(oov_words)}",
                cli_remedy=f"for any words, start the server with --model {DEFAULT_MODEL}",
                ui_remedy=f"this server has no model for typed words, so use only: {list_words(recognizer.words)}",
            )
        return load(DEFAULT_MODEL, grammar=grammar, language=language or self.settings.language)

    def transcribe(self, recognizer: Recognizer, upload: BinaryIO, name: str | None) -> Result:
        with copied(upload, name or "file") as file:
            return recognizer.transcribe(file, **self.settings.stream_options, longest=self.settings.longest)

    async def run_job[Value](self, task: Callable[[], Value], kind: Job) -> Value:
        start_time = time.monotonic()
        self._pending_job_counts[kind] += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._executors[kind], task)
        finally:
            self._pending_job_counts[kind] -= 1
            self._job_seconds.labels(kind).observe(time.monotonic() - start_time)
            if self._pending_job_counts["live"] >= _BUSY_JOB_COUNT:
                self._last_busy_time = time.monotonic()

    def record_metrics(self, protocol: str, seconds: Seconds, utterances: Iterable[Utterance]) -> None:
        self._audio_seconds.labels(protocol).inc(seconds)
        for utterance in utterances:
            self._utterances.labels(protocol, "accepted" if utterance.accepted else "rejected").inc()

    @contextmanager
    def admit_client(self) -> Iterator[None]:
        if self.stopping:
            raise RefusalError(503, "the server is stopping")
        if sum(self._client_counts) >= self.settings.connections:
            raise RefusalError(
                503, f"the server has its limit of {self.settings.connections} clients; try again later"
            )
        self._client_counts[self._worker_index] += 1
        try:
            yield
        finally:
            self._client_counts[self._worker_index] -= 1

    async def receive_with_timeout[Value](
        self, receive: Awaitable[Value], *, has_pending_audio: bool
    ) -> Value:
        """Apply the idle timeout. Without `has_pending_audio`, a shutdown ends the wait immediately."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(self.settings.idle) as timeout:
                self._receive_timeouts[timeout] = has_pending_audio
                if self.stopping:
                    self._shorten_timeout(timeout)
                value = await receive
        except TimeoutError:
            if self.stopping:
                raise StoppingError from None
            raise RefusalError(408, f"the client was idle for {self.settings.idle:g} s") from None
        finally:
            del self._receive_timeouts[timeout]
        if (
            loop.time() > self._deadline + self.settings.grace
        ):  # a client that sends continuously never times out
            raise StoppingError
        return value

    async def send_with_timeout(self, send: Awaitable[None]) -> None:
        async with asyncio.timeout(self.settings.grace if self.stopping else self.settings.idle):
            await send

    async def drain(self) -> None:
        self.stopping = True
        loop = asyncio.get_running_loop()
        self._deadline = loop.time() + self.settings.grace
        for timeout in self._receive_timeouts:
            self._shorten_timeout(timeout)
        while self._client_counts[self._worker_index] and loop.time() < self._deadline + self.settings.idle:
            await asyncio.sleep(0.05)

    def _shorten_timeout(self, timeout: asyncio.Timeout) -> None:
        if not timeout.expired():
            timeout.reschedule(
                self._deadline if self._receive_timeouts[timeout] else asyncio.get_running_loop().time()
            )
