"""A mock of Home Assistant's WebSocket API on loopback, with the reply formats of version 2027.1."""

import json
import logging
import threading
from contextlib import contextmanager, suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

TOKEN = "a-long-lived-secret"


class MockHomeAssistant:
    """Tests change the attributes, and then call `send_event`."""

    def __init__(self):
        self.url = None
        self.token = TOKEN
        self.is_admin = True
        self.websocket_path = "/api/websocket"
        self.connections = []
        self.states = {}
        self.entries = {}
        self.exposed_entity_ids = []
        self.devices = []
        self.areas = []
        self.floors = []
        self.triggers = []
        self.configs = {}
        """The configurations of automations and scripts, by entity ID."""

    def add_entity(self, entity_id, original_name=None, *, is_exposed=True, attributes=None, **entry_fields):
        """Add a registered entity. `entry_fields` override those of its registry entry."""
        self.states[entity_id] = {"friendly_name": "Friendly Name"} | (attributes or {})
        self.entries[entity_id] = {
            "aliases": [None],
            "device_id": None,
            "name": None,
            "next_name_part": "device" if "device_id" in entry_fields else None,
            "original_name": original_name,
        } | entry_fields
        if is_exposed:
            self.exposed_entity_ids.append(entity_id)

    def add_device(self, device_id, name, **fields):
        next_name_part = "parent_device" if "parent_device_id" in fields else None
        device = {"id": device_id, "name": name, "name_by_user": None, "parent_device_id": None}
        self.devices.append(device | {"next_name_part": next_name_part} | fields)

    def send_event(self):
        self.connections[-1].send('{"id": 1, "type": "event", "event": {}}')

    def check_request(self, connection, request):
        if request.path.startswith("/moved"):
            response = connection.respond(302, "")
            response.headers["Location"] = self.websocket_path
            return response
        return None if request.path == self.websocket_path else connection.respond(404, "")

    def handle_connection(self, connection):
        self.connections.append(connection)
        with suppress(ConnectionClosed):
            connection.send('{"type": "auth_required"}')
            if json.loads(connection.recv())["access_token"] != self.token:
                connection.send('{"type": "auth_invalid"}')
                return
            connection.send('{"type": "auth_ok"}')
            for request in map(json.loads, connection):
                connection.send(
                    json.dumps({"id": request["id"], "type": "result"} | self._build_reply(request))
                )

    def _build_reply(self, request):
        if not self.is_admin:
            return {"success": False, "error": {"code": "unauthorized"}}
        results = {
            "subscribe_events": None,
            "get_states": [
                {"entity_id": entity_id, "attributes": self.states.get(entity_id, {})}
                for entity_id in self.states | self.configs
            ],
            "homeassistant/expose_entity/list": {
                "exposed_entities": {
                    entity_id: {"conversation": True} for entity_id in self.exposed_entity_ids
                }
            },
            "config/entity_registry/get_entries": {
                entity_id: self.entries.get(entity_id) for entity_id in request.get("entity_ids", ())
            },
            "config/device_registry/list": self.devices,
            "config/area_registry/list": [{"name": name, "aliases": []} for name in self.areas],
            "config/floor_registry/list": [{"name": name, "aliases": []} for name in self.floors],
            "conversation/sentences/list": {"trigger_sentences": self.triggers},
        }
        if config := self.configs.get(request.get("entity_id")):
            results[request["entity_id"].partition(".")[0] + "/config"] = {"config": config}
        if request["type"] not in results:
            return {"success": False, "error": {"code": "not_found"}}
        return {"success": True, "result": results[request["type"]]}


@contextmanager
def run_mock_server(ssl_context=None):
    """Yield a `MockHomeAssistant` that listens at its `url`."""
    mock = MockHomeAssistant()
    options = {"process_request": mock.check_request, "logger": logging.Logger("mock", logging.CRITICAL)}
    with serve(mock.handle_connection, "127.0.0.1", 0, ssl=ssl_context, **options) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mock.url = f"{'https' if ssl_context else 'http'}://127.0.0.1:{server.socket.getsockname()[1]}"
        yield mock
