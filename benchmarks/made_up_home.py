"""A synthetic Home Assistant installation, and commands with the service calls that they must cause."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np


class Vocabulary(NamedTuple):
    """The names and command templates of one language. Lists are comma-separated."""

    name_format: str
    areas: str
    floors: str
    devices: dict[str, str]
    """Device types by domain. Every area has one of each."""
    other_entities: dict[str, str]
    """Names by domain of entities that exist once."""
    slash_pronunciation: str
    absent_areas: str
    absent_devices: str
    commands: dict[str, str]
    """Templates by the service that they call."""
    triggers: dict[str, str]
    """Utterances by trigger template."""
    answers: dict[str, str]
    """Utterances by answer template."""


@dataclass
class Entity:
    """Registry data of one entity. `spoken_name` is what a user says for it."""

    entity_id: str
    spoken_name: str
    original_name: str | None = None
    user_name: str | None = None
    device_name: str | None = None
    parent_device_name: str | None = None
    area: str | None = None
    aliases: list[str | None] = field(default_factory=lambda: [None])
    """None stands for the computed name."""
    is_registered: bool = True


class Command(NamedTuple):
    text: str
    expected_call: dict[str, Any]
    is_answer: bool = False


VOCABULARIES = {
    "en": Vocabulary(
        "{area} {device}",
        "kitchen, living room, bedroom, bathroom, office, garage, hallway, dining room, basement, attic, guest room,"
        " nursery, laundry, pantry, porch, patio, workshop, library, studio, gym",
        "ground floor, upstairs",
        {
            "light": "ceiling light, floor lamp, reading lamp, spotlight, night light, wall light",
            "switch": "heater, radio, humidifier, power socket",
            "fan": "air purifier",
            "cover": "skylight, awning",
            "lock": "door",
            "climate": "thermostat",
        },
        {
            "light": "Lamp 1/2, Lamp 3/4, Ann's Lamp, Mr. Bright",
            "switch": "Washer / Dryer, Pump (Pool), Tea & Coffee",
            "scene": "Movie Night, Dinner, Early Morning, Relax 🌙",
            "script": "Feed the Cat, Water the Plants, Leaving Home",
            "vacuum": "Robot, Dusty",
        },
        "slash",
        "balcony, cellar, garden, sauna, lobby",
        "television, coffee machine, projector, aquarium, chandelier, printer",
        {
            "light.turn_on": "turn on the {name}, turn the {name} on, set the {name} brightness to {number} percent",
            "light.turn_off": "turn off the {name}, switch the {name} off",
            "switch.turn_on": "turn on the {name}, please turn the {name} on",
            "switch.turn_off": "turn off the {name}, turn the {name} off",
            "fan.turn_on": "switch on the {name}, set the {name} speed to {number} percent",
            "cover.open_cover": "open the {name}",
            "cover.close_cover": "close the {name}",
            "lock.lock": "lock the {name}",
            "lock.unlock": "unlock the {name}",
            "climate.set_temperature": "set the {name} to {number} degrees, set the {name} temperature to {number}",
            "scene.turn_on": "activate {name}, activate the {name} scene",
            "script.turn_on": "run {name}, run the {name} script",
            "vacuum.start": "start {name}",
            "vacuum.return_to_base": "return {name} to base",
            "timer": "set a timer for {number} minutes, start a {number} minute timer",
        },
        {
            "party time": "party time, party time please",
            "(I am|I'm) going to (bed|sleep)": "I'm going to bed, I am going to sleep",
            "good morning [house]": "good morning, good morning house",
        },
        {
            "yes [please]": "yes, yes please",
            "(no [thanks]|not now)": "no thanks, not now",
            "[ask me] later": "ask me later",
        },
    ),
    "es": Vocabulary(
        "{device} de {area}",
        "cocina, salón, dormitorio, baño, oficina, garaje, pasillo, comedor, sótano, desván, invitados, niños,"
        " lavandería, despensa, porche, terraza, taller, biblioteca, estudio, gimnasio",
        "baja, alta",
        {
            "light": "lámpara, bombilla, linterna, guirnalda, lamparita, vela",
            "switch": "estufa, radio, cafetera, regleta",
            "fan": "turbina",
            "cover": "claraboya, pérgola",
            "lock": "puerta",
            "climate": "calefacción",
        },
        {
            "light": "Lámpara 1/2, Lámpara 3/4, Luz de Ana",
            "switch": "Lavadora / Secadora, Bomba (Piscina)",
            "scene": "Noche de Cine, Cena, Descanso 🌙",
            "script": "Regar las Plantas, Salir de Casa",
            "vacuum": "Aspiradora, Escoba",
        },
        "barra",
        "balcón, bodega, jardín, sauna, entrada",
        "televisión, plancha, impresora, pecera, tostadora, nevera",
        {
            "light.turn_on": "enciende la {name}, pon el brillo de la {name} al {number} por ciento",
            "light.turn_off": "apaga la {name}",
            "switch.turn_on": "enciende la {name}",
            "switch.turn_off": "apaga la {name}",
            "fan.turn_on": "enciende la {name}",
            "cover.open_cover": "abre la {name}",
            "cover.close_cover": "cierra la {name}",
            "lock.lock": "cierra con llave la {name}",
            "climate.set_temperature": "pon la {name} a {number} grados",
            "scene.turn_on": "activa la escena {name}",
            "script.turn_on": "ejecuta {name}",
            "vacuum.start": "inicia la {name}",
            "vacuum.return_to_base": "manda la {name} a la base",
            "timer": "inicia un temporizador de {number} minutos",
        },
        {"hora de la fiesta": "hora de la fiesta, hora de la fiesta por favor", "buenos días": "buenos días"},
        {"sí [claro]": "sí claro", "(no [gracias]|ahora no)": "no gracias, ahora no"},
    ),
}
_NUMBER_FIELDS = {
    "light": "brightness_pct",
    "fan": "percentage",
    "climate": "temperature",
    "timer": "minutes",
}


def split_list(text: str) -> list[str]:
    return text.split(", ")


def build_entities(language: str) -> list[Entity]:
    """Return 15 entities for each area, which cycle through the naming schemes, and the other entities."""
    vocabulary = VOCABULARIES[language]
    entities = []
    for domain, devices in vocabulary.devices.items():
        for device, area in product(split_list(devices), split_list(vocabulary.areas)):
            name = vocabulary.name_format.format(area=area, device=device)
            schemes = _get_naming_schemes(name.title(), area)
            index = len(entities)
            entities.append(Entity(f"{domain}.entity_{index}", name, **schemes[index % len(schemes)]))
    for domain, names in vocabulary.other_entities.items():
        for name in split_list(names):
            spoken_name = name.replace(" / ", " ").replace("/", f" {vocabulary.slash_pronunciation} ")
            spoken_name = spoken_name.translate(str.maketrans("", "", "()🌙")).strip()
            entities.append(Entity(f"{domain}.entity_{len(entities)}", spoken_name, original_name=name))
    return entities


def _get_naming_schemes(name: str, area: str) -> list[dict[str, Any]]:
    """Return `Entity` arguments for each way in which Home Assistant arrives at a name that sounds like `name`."""
    first_word, _, other_words = name.partition(" ")
    return [
        {"original_name": name},
        {"original_name": name, "is_registered": False},
        {"device_name": first_word, "original_name": other_words},
        {"device_name": name},
        {"parent_device_name": first_word, "device_name": other_words},
        {"device_name": first_word, "original_name": "Channel 1", "user_name": other_words},
        {"device_name": "Hub", "original_name": name, "area": area},
        {"original_name": "ZB-4471", "aliases": [name]},
        {"original_name": f"{first_word} - {other_words}"},
        {"original_name": f"{first_word} / {other_words}"},
        {"original_name": f"{name} 💡"},
    ]


def generate_commands(language: str, rng: np.random.Generator) -> Iterator[Command]:
    """Cycle through the services, a trigger and an answer, with random names, templates and numbers."""
    vocabulary = VOCABULARIES[language]
    entities = build_entities(language)
    for service in cycle([*vocabulary.commands, "trigger", "answer"]):
        if service in ("trigger", "answer"):
            utterances = vocabulary.triggers if service == "trigger" else vocabulary.answers
            template = str(rng.choice(list(utterances)))
            text = str(rng.choice(split_list(utterances[template])))
            yield Command(text, {"service": service, "template": template}, service == "answer")
            continue
        domain = service.partition(".")[0]
        template = str(rng.choice(split_list(vocabulary.commands[service])))
        number = int(rng.integers(15, 29) if domain == "climate" else rng.integers(2, 100))
        expected_call: dict[str, Any] = {"service": service}
        if "{number}" in template:
            expected_call[_NUMBER_FIELDS[domain]] = number
        name = None
        if domain != "timer":
            entity = _choose_entity(entities, domain, vocabulary, rng)
            expected_call["entity_id"] = [entity.entity_id]
            name = entity.spoken_name
        yield Command(template.format(name=name, number=number), expected_call)


def _choose_entity(
    entities: list[Entity], domain: str, vocabulary: Vocabulary, rng: np.random.Generator
) -> Entity:
    """Choose one of `other_entities` with probability 0.25, if the domain has both kinds."""
    candidates = [entity for entity in entities if entity.entity_id.startswith(f"{domain}.")]
    if domain in vocabulary.other_entities and rng.random() < 0.25:
        candidates = candidates[-len(split_list(vocabulary.other_entities[domain])) :]
    return candidates[rng.integers(len(candidates))]


def generate_absent_device_commands(language: str, rng: np.random.Generator) -> Iterator[str]:
    """Yield commands in which either the area or the device type exists, but not both."""
    vocabulary = VOCABULARIES[language]
    combinations = [
        (vocabulary.areas, vocabulary.absent_devices),
        (vocabulary.absent_areas, vocabulary.devices["switch"]),
    ]
    for service in cycle(["switch.turn_on", "switch.turn_off"]):
        area, device = (rng.choice(split_list(names)) for names in combinations[rng.integers(2)])
        template = rng.choice(split_list(vocabulary.commands[service]))
        yield template.format(name=vocabulary.name_format.format(area=area, device=device))
