"""Run a real Home Assistant on loopback with a synthetic installation, and print an access token.

`benchmarks/home_assistant.py` starts this in Home Assistant's own Python, and passes the installation as JSON.
Only `INTEGRATIONS` and their dependencies load, so there is no discovery, analytics or cloud connection. The
service `benchmark.execute` gives a text to the conversation agent, or answers a question with it, and returns the
resulting service calls.
"""

import asyncio
import json
import sys
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Any

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth.const import GROUP_ID_ADMIN
from homeassistant.auth.models import TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN
from homeassistant.components import assist_satellite, conversation
from homeassistant.components.homeassistant.exposed_entities import async_expose_entity
from homeassistant.components.http import config as http_config
from homeassistant.components.intent import async_register_timer_handler
from homeassistant.core_config import async_process_ha_core_config
from homeassistant.helpers import area_registry, device_registry, entity_registry, floor_registry
from homeassistant.setup import async_setup_component

INTEGRATIONS = (
    *("homeassistant", "http", "websocket_api", "config", "conversation", "assist_satellite", "automation"),
    *("script", "scene", "light", "switch", "fan", "cover", "lock", "climate", "vacuum"),
)
FORBIDDEN_INTEGRATIONS = {"analytics", "bluetooth", "cloud", "dhcp", "ssdp", "usb", "zeroconf"}
_DOMAIN = "benchmark"
_ALL_FEATURES = 2**14 - 1


class Satellite(assist_satellite.AssistSatelliteEntity):
    """A satellite without audio, which answers each question with `answer_text`."""

    entity_id = "assist_satellite.benchmark"
    _attr_supported_features = assist_satellite.AssistSatelliteEntityFeature.START_CONVERSATION
    answer_text = ""

    async def _resolve_announcement_media_id(self, *_: Any, **__: Any) -> None:
        """Skip speech synthesis for the question."""

    async def async_start_conversation(self, _: Any) -> None:
        self._ask_question_future.set_result(self.answer_text)

    def async_get_configuration(self) -> None: ...

    async def async_set_configuration(self, _: Any) -> None: ...

    def on_pipeline_event(self, _: Any) -> None: ...


def write_http_config(config_directory: Path, port: int) -> None:
    """Store the loopback address as stable. One from YAML is a trial that reverts to all interfaces."""
    stable_config = http_config.HTTP_STORAGE_SCHEMA({"server_host": "127.0.0.1", "server_port": port})
    store = {
        "version": http_config.STORAGE_VERSION,
        "minor_version": http_config.STORAGE_MINOR_VERSION,
        "key": http_config.STORAGE_KEY,
        "data": {"stable": stable_config, "pending": None, "yaml_migration_done": True},
    }
    (config_directory / ".storage").mkdir()
    (config_directory / ".storage" / http_config.STORAGE_KEY).write_text(json.dumps(store))


def build_config(installation: dict[str, Any]) -> dict[str, Any]:
    automations = [
        {
            "triggers": {"trigger": "conversation", "command": template},
            "actions": {"action": f"{_DOMAIN}.trigger", "data": {"template": template}},
        }
        for template in installation["triggers"]
    ]
    answers = [{"id": template, "sentences": [template]} for template in installation["answers"]]
    question = {"entity_id": Satellite.entity_id, "question": "?", "answers": answers}
    sequence = [
        {"action": "assist_satellite.ask_question", "data": question, "response_variable": "answer"},
        {"action": f"{_DOMAIN}.answer", "data": {"template": "{{ answer.id }}"}},
    ]
    return {"automation": automations, "script": {"ask": {"sequence": sequence}}}


def add_entity(
    hass: core.HomeAssistant, config_entry: config_entries.ConfigEntry, entity: dict[str, Any]
) -> None:
    entity_id = entity["entity_id"]
    attributes = {"supported_features": _ALL_FEATURES, "supported_color_modes": ["brightness"]}
    if entity["is_registered"]:
        domain, _, object_id = entity_id.partition(".")
        registry = entity_registry.async_get(hass)
        registry.async_get_or_create(
            domain,
            _DOMAIN,
            object_id,
            config_entry=config_entry,
            device_id=add_device(hass, config_entry, entity),
            has_entity_name=True,
            original_name=entity["original_name"],
            suggested_object_id=object_id,
        )
        registry.async_update_entity(
            entity_id,
            name=entity["user_name"],
            area_id=entity["area"]
            and area_registry.async_get(hass).async_get_area_by_name(entity["area"]).id,
            aliases=[alias or entity_registry.COMPUTED_NAME for alias in entity["aliases"]],
        )
    else:
        attributes["friendly_name"] = entity["original_name"]
    hass.states.async_set(entity_id, "on", attributes)
    async_expose_entity(hass, conversation.DOMAIN, entity_id, True)


def add_device(
    hass: core.HomeAssistant, config_entry: config_entries.ConfigEntry, entity: dict[str, Any]
) -> str | None:
    if not entity["device_name"]:
        return None
    registry = device_registry.async_get(hass)
    device = {"config_entry_id": config_entry.entry_id, "identifiers": {(_DOMAIN, entity["entity_id"])}}
    if not entity["parent_device_name"]:
        return registry.async_get_or_create(**device, name=entity["device_name"]).id
    parent = registry.async_get_or_create(
        config_entry_id=config_entry.entry_id,
        identifiers={(_DOMAIN, f"parent of {entity['entity_id']}")},
        name=entity["parent_device_name"],
    )
    return registry.async_get_or_create_child(
        **device, name=entity["device_name"], parent_device_id=parent.id
    ).id


async def register_services(hass: core.HomeAssistant, services: list[str]) -> None:
    """Replace `services` with recorders, and register `benchmark.execute`."""
    calls: list[dict[str, Any]] = []
    satellite = Satellite()
    await hass.data[assist_satellite.DATA_COMPONENT].async_add_entities([satellite])

    @core.callback
    def record_call(call: core.ServiceCall) -> None:
        service = f"{call.domain}.{call.service}".removeprefix(f"{_DOMAIN}.")
        calls.append({"service": service, **call.data})
        if isinstance(entity_id := call.data.get("entity_id"), str):
            calls[-1]["entity_id"] = [entity_id]

    @core.callback
    def record_timer(_: Any, timer: Any) -> None:
        calls.append({"service": "timer", "minutes": timer.seconds / 60})

    async def execute_text(call: core.ServiceCall) -> dict[str, Any]:
        calls.clear()
        if call.data["is_answer"]:
            satellite.answer_text = call.data["text"]
            await hass.services.async_call("script", "ask", blocking=True)
        else:
            await conversation.async_converse(
                hass, call.data["text"], None, core.Context(), device_id=_DOMAIN
            )
        return {"calls": list(calls)}

    for service in (*services, f"{_DOMAIN}.trigger", f"{_DOMAIN}.answer"):
        hass.services.async_register(*service.split("."), record_call)
    hass.services.async_register(
        _DOMAIN, "execute", execute_text, supports_response=core.SupportsResponse.ONLY
    )
    async_register_timer_handler(hass, _DOMAIN, record_timer)


async def create_access_token(hass: core.HomeAssistant) -> str:
    user = await hass.auth.async_create_user("Owner", group_ids=[GROUP_ID_ADMIN])
    refresh_token = await hass.auth.async_create_refresh_token(
        user,
        client_name="dinsift",
        token_type=TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
        access_token_expiration=timedelta(days=1),
    )
    return hass.auth.async_create_access_token(refresh_token)


async def run_until_eof(config_directory: Path, port: int, language: str) -> None:
    installation = json.loads(sys.stdin.readline())
    write_http_config(config_directory, port)
    hass = core.HomeAssistant(str(config_directory))
    loader.async_setup(hass)
    hass.config.skip_pip = True
    config = build_config(installation)
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await bootstrap.async_load_base_functionality(hass)
    await async_process_ha_core_config(hass, {"language": language})
    for integration in INTEGRATIONS:
        assert await async_setup_component(hass, integration, config), integration
    assert hass.http.server_host == ["127.0.0.1"]
    for name in installation["floors"]:
        floor_registry.async_get(hass).async_create(name)
    for name in installation["areas"]:
        area_registry.async_get(hass).async_create(name)
    config_entry = config_entries.ConfigEntry(
        data={},
        discovery_keys={},
        domain=_DOMAIN,
        minor_version=1,
        options={},
        source="user",
        subentries_data=None,
        title=_DOMAIN,
        unique_id=None,
        version=1,
    )
    hass.config_entries._entries[config_entry.entry_id] = (
        config_entry  # devices need an entry, but no integration
    )
    for entity in installation["entities"]:
        add_entity(hass, config_entry, entity)
    await register_services(hass, installation["services"])
    await hass.async_start()
    await hass.async_block_till_done()
    assert FORBIDDEN_INTEGRATIONS.isdisjoint(hass.config.components)
    print(await create_access_token(hass), flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await hass.async_stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        asyncio.run(run_until_eof(Path(directory), int(sys.argv[1]), sys.argv[2]))
