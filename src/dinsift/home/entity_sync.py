"""Keeps a grammar in step with Home Assistant, over one connection."""

import logging
import time
from collections.abc import Generator
from contextlib import closing

from dinsift.errors import DinsiftError, GrammarError
from dinsift.grammar.grammar import Grammar
from dinsift.home.client import AuthenticationError, ConnectionSettings, open_connection
from dinsift.home.grammar_builder import HomeGrammarBuilder
from dinsift.home.snapshot import Snapshot, fetch_snapshot

_EVENT_TYPES = (
    "entity_registry_updated",
    "device_registry_updated",
    "area_registry_updated",
    "floor_registry_updated",
    "automation_reloaded",
    "service_registered",  # a script has no reload event, but registers a service
    "homeassistant_started",
)
_DEBOUNCE_SECONDS = 1
_POLL_INTERVAL_SECONDS = 60  # an entity without a unique ID changes without a registry event
_RECONNECT_DELAY_SECONDS = 5

_log = logging.getLogger(__name__)


def stream_grammars(settings: ConnectionSettings, builder: HomeGrammarBuilder) -> Generator[Grammar]:
    """Yield the current grammar, then block until each change.

    A failure before the first grammar raises `DinsiftError`. Later failures are logged, and a refused token ends
    the iteration.
    """
    with closing(_stream_changed_snapshots(settings)) as snapshots:
        yield builder.build_grammar(next(snapshots))
        for snapshot in snapshots:
            try:
                grammar = builder.build_grammar(snapshot)
            except GrammarError as error:
                _log.warning("%s; the last grammar stays in use", error)
                continue
            yield grammar
            _log.info("The grammar has followed a change in Home Assistant")


def _stream_changed_snapshots(settings: ConnectionSettings) -> Generator[Snapshot]:
    last_snapshot = None
    last_error_message = None
    while True:
        try:
            with open_connection(settings) as connection:
                for event_type in _EVENT_TYPES:
                    connection.request("subscribe_events", event_type=event_type)
                while True:
                    connection.discard_events()
                    snapshot = fetch_snapshot(connection)
                    last_error_message = None
                    if snapshot != last_snapshot:
                        last_snapshot = snapshot
                        yield snapshot
                    connection.wait_for_event(_POLL_INTERVAL_SECONDS)
                    time.sleep(_DEBOUNCE_SECONDS)
        except DinsiftError as error:
            if last_snapshot is None:
                raise
            if isinstance(error, AuthenticationError):
                _log.warning("%s; the last grammar stays in use until dinsift is restarted", error)
                return
            if str(error) != last_error_message:
                _log.warning("%s; the last grammar stays in use", error)
            last_error_message = str(error)
        time.sleep(_RECONNECT_DELAY_SECONDS)
