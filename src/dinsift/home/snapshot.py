"""Reads the names and sentences that Home Assistant's conversation agent currently matches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dinsift.home.client import Connection, RequestError

type _Json = Mapping[str, Any]

_ASK_QUESTION_ACTION = "assist_satellite.ask_question"


class EntityName(NamedTuple):
    name: str
    domain: str
    device_class: str = ""


class Snapshot(NamedTuple):
    entities: Sequence[EntityName] = ()
    areas: Sequence[str] = ()
    floors: Sequence[str] = ()
    triggers: Sequence[str] = ()
    """The templates of automations' sentence triggers."""
    answers: Sequence[str] = ()
    """The answer templates of `ask_question` actions."""


def fetch_snapshot(connection: Connection) -> Snapshot:
    states = {state["entity_id"]: state for state in connection.request("get_states")}
    return Snapshot(
        entities=sorted(set(_fetch_entity_names(connection, states))),
        areas=_fetch_location_names(connection, "area"),
        floors=_fetch_location_names(connection, "floor"),
        triggers=sorted(set(connection.request("conversation/sentences/list")["trigger_sentences"])),
        answers=sorted(set(_fetch_answers(connection, list(states)))),
    )


def _fetch_entity_names(connection: Connection, states: Mapping[str, _Json]) -> Iterator[EntityName]:
    exposure = connection.request("homeassistant/expose_entity/list")["exposed_entities"]
    entity_ids = [entity_id for entity_id in states if exposure.get(entity_id, {}).get("conversation")]
    entries = connection.request("config/entity_registry/get_entries", entity_ids=entity_ids)
    devices = {device["id"]: device for device in connection.request("config/device_registry/list")}
    for entity_id in entity_ids:
        domain, _, object_id = entity_id.partition(".")
        attributes = states[entity_id]["attributes"]
        entry = entries.get(entity_id) or {}
        aliases = list(entry.get("aliases", ()))
        if "next_name_part" not in entry:  # unregistered, or the registry predates computed names
            aliases.append(attributes.get("friendly_name") or object_id.replace("_", " "))
        for alias in aliases:
            name = _compute_entity_name(entry, devices) if alias is None else str(alias)
            yield EntityName(name.strip(), domain, str(attributes.get("device_class") or ""))


def _compute_entity_name(entry: _Json, devices: Mapping[str, _Json]) -> str:
    """Return the name that a null alias stands for: the parent device's, the device's, then the entity's own.

    An entity or a child device that is assigned to an area directly takes no prefix from its owner.
    """
    parts = [entry.get("original_name") if entry.get("name") is None else entry["name"]]
    if entry.get("next_name_part") == "device" and (device := devices.get(entry["device_id"])):
        parts.append(_get_device_name(device))
        if device.get("next_name_part") == "parent_device":
            parts.append(_get_device_name(devices.get(device["parent_device_id"], {})))
    return " ".join(filter(None, reversed(parts)))


def _get_device_name(device: _Json) -> str | None:
    return device.get("name_by_user") or device.get("name")


def _fetch_location_names(connection: Connection, registry: str) -> list[str]:
    entries = connection.request(f"config/{registry}_registry/list")
    return sorted({name.strip() for entry in entries for name in (entry["name"], *entry.get("aliases", ()))})


def _fetch_answers(connection: Connection, entity_ids: Sequence[str]) -> Iterator[str]:
    for entity_id in entity_ids:
        domain = entity_id.partition(".")[0]
        if domain in ("automation", "script"):
            try:
                yield from _find_answers(connection.request(f"{domain}/config", entity_id=entity_id))
            except RequestError:  # a deleted automation keeps its state, but has no configuration
                continue


def _find_answers(node: object) -> Iterator[str]:
    """Search a configuration at any depth, as actions nest in `choose`, `if`, `repeat` and `parallel`."""
    match node:
        case {"enabled": False}:
            return
        case {"action": action, "data": {"answers": answers}} | {
            "service": action,
            "data": {"answers": answers},
        }:
            if action != _ASK_QUESTION_ACTION:
                return
            for answer in _ensure_list(answers):
                # In place of a mapping there may be a Jinja template, which is reported when it is compiled.
                sentences = answer.get("sentences", []) if isinstance(answer, dict) else answer
                yield from map(str, _ensure_list(sentences))
        case dict():
            yield from _find_answers(list(node.values()))
        case list():
            for child in node:
                yield from _find_answers(child)


def _ensure_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
