"""Verbalisation of clock times, such as "7:30", "19:45" and "7 am"."""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from dinsift.models.whisper.spelling import POINT, plain
from dinsift.models.whisper.verbalization import Segment, Verbalization, get_number_spellings

CLOCK_SUFFIX = re.compile(r"(?P<meridiem>[ap])\.?m\.?|(?P<unit>o'clock|uhr|uur|h)")
CLOCK_TIME = re.compile(
    rf"(?P<hour>\d\d?)(?:(?P<separator>[:.h])(?P<minute>[0-5]\d))? ?(?:{CLOCK_SUFFIX.pattern})?"
)
_AMBIGUOUS_WEIGHT = -0.01  # "seven" matches 19:00 only if the grammar has no 7:00 at that position

# Spaces separate the segments of a template and "|" their alternatives. "?" marks an optional segment.
# H is the hour, N the next hour, M the minutes, MM the minutes as two digits, and R the minutes until N.
# The key is the minute that the template is for, or None for every minute but 0.
type _Templates = Mapping[int | None, tuple[str, ...]]
_NUMERIC_TEMPLATES: _Templates = {0: ("H", "H .? MM"), None: ("H .? MM",)}
_TEMPLATES: dict[str, _Templates] = {
    "en": {
        0: ("H oclock", "H .? MM oclock"),
        15: ("a? quarter past|after H",),
        30: ("half past? H",),
        45: ("a? quarter to|till|before|of N",),
        None: ("M minute|minutes? past|after H", "R minute|minutes? to|till|before N"),
    },
    "de": {
        0: ("H uhr", "H .? MM uhr"),
        15: ("viertel nach H", "viertel N"),
        25: ("fünf|5 vor halb N",),
        30: ("halb N",),
        35: ("fünf|5 nach halb N",),
        45: ("viertel vor N", "dreiviertel N"),
        None: ("H uhr M|MM", "H .? MM uhr", "M minuten? nach H", "R minuten? vor N"),
    },
    "nl": {
        0: ("H uur", "H .? MM uur"),
        15: ("kwart over H",),
        20: ("tien|10 voor half N",),
        25: ("vijf|5 voor half N",),
        30: ("half N",),
        35: ("vijf|5 over half N",),
        40: ("tien|10 over half N",),
        45: ("kwart voor N",),
        None: ("H uur M|MM", "H .? MM uur", "M over H", "R voor N"),
    },
    "fr": {
        0: ("H h|heure|heures MM?",),
        15: ("H h|heure|heures et quart",),
        30: ("H h|heure|heures et demie",),
        45: ("N h|heure|heures moins le? quart",),
        None: ("H h|heure|heures M|MM", "N h|heure|heures moins R"),
    },
    "es": {
        0: ("H enpunto|horas",),
        15: ("H y cuarto",),
        30: ("H y media",),
        45: ("N menos cuarto",),
        None: ("H y|con M", "N menos R"),
    },
    "it": {
        15: ("H e un quarto",),
        30: ("H e mezza|mezzo",),
        45: ("N meno un quarto",),
        None: ("H e M", "N meno R"),
    },
    "pt": {0: ("H h|hora|horas",), 30: ("H e meia",), None: ("H h|horas? e M", "H h M|MM", "R para as|a N")},
    "tr": {30: ("H buçuk",)},
    "zh": {0: ("H 点|點 整|钟|鐘?",), 30: ("H 点|點 半",), None: ("H 点|點 M|MM 分?",)},
    "ja": {0: ("H 時",), 30: ("H 時 半",), None: ("H 時 M 分",)},
}
# The suffixes that mark a 12-hour time as before noon and after noon.
_MERIDIEM_TEMPLATES = {
    "en": ("am|inthemorning", "pm|intheafternoon|intheevening|atnight"),
    "de": ("morgens|früh|vormittags", "nachmittags|abends"),
    "nl": ("sochtends|smorgens", "smiddags|savonds"),
    "fr": ("dumatin", "delaprèsmidi|dusoir"),
    "es": ("am|delamañana", "pm|delatarde|delanoche"),
    "it": ("dimattina|delmattino", "delpomeriggio|disera"),
    "pt": ("damanhã", "datarde|danoite"),
}
_HOUR_NAMES = {
    "en": {0: "midnight|twelvemidnight|12midnight", 12: "noon|midday|twelvenoon|12noon"},
    "de": {0: "mitternacht", 12: "mittag"},
    "fr": {0: "minuit", 12: "midi"},
    "es": {0: "medianoche", 12: "mediodía"},
}


def verbalize_clock_time(text: str, language: str) -> Iterator[Verbalization]:
    """Yield the ways to write or speak the time `text`, of one or two words. Other text yields nothing.

    A time without "am" or "pm" is on the 24-hour clock. A time with either matches only if that is spoken too.
    """
    time = CLOCK_TIME.fullmatch(text)
    if not time or not (time["meridiem"] or time["unit"] or time["separator"] in (":", "h")):
        return
    hour = int(time["hour"])
    minute = int(time["minute"] or 0)
    if hour > (12 if time["meridiem"] else 24):
        return
    if time["meridiem"]:
        hour = hour % 12 + (12 if time["meridiem"] == "p" else 0)
    is_after_noon = 12 <= hour < 24
    meridiem = _parse_segment(_MERIDIEM_TEMPLATES.get(language, ("am", "pm"))[is_after_noon], {})
    hour_12 = hour % 12 or 12
    is_24_hour_only = hour != hour_12
    if not time["meridiem"]:
        meridiem |= {""}
    for segments in _expand_templates(hour_12, hour_12 % 12 + 1, minute, language):
        yield Verbalization((*segments, meridiem), _AMBIGUOUS_WEIGHT if is_24_hour_only else 0.0)
    if is_24_hour_only:
        yield from map(Verbalization, _expand_templates(hour, (hour + 1) % 24, minute, language))
    if language == "en" and minute == 0 and (is_24_hour_only or not time["meridiem"]):
        yield Verbalization(
            _parse_template("H hundred|00 hours?", {"H": _get_hour_spellings(hour, language)})
        )
    if minute == 0 and (name := _HOUR_NAMES.get(language, {}).get(hour % 24)):
        yield Verbalization(_parse_template(name, {}))


def _expand_templates(hour: int, next_hour: int, minute: int, language: str) -> Iterator[tuple[Segment, ...]]:
    fields = {
        "H": _get_hour_spellings(hour, language),
        "N": get_number_spellings(str(next_hour), language),
        "M": get_number_spellings(str(minute), language),
        "MM": _get_two_digit_spellings(minute, language),
        "R": get_number_spellings(str(60 - minute), language),
    }
    for templates in (_NUMERIC_TEMPLATES, _TEMPLATES.get(language, {})):
        for template in (*templates.get(minute, ()), *(templates.get(None, ()) if minute else ())):
            yield _parse_template(template, fields)


def _get_hour_spellings(hour: int, language: str) -> Segment:
    return get_number_spellings(str(hour), language) | _get_two_digit_spellings(hour, language)


@cache
def _get_two_digit_spellings(number: int, language: str) -> Segment:
    """Return the spellings of `number` with a leading zero below 10, such as "05" and "oh five"."""
    spellings = get_number_spellings(str(number), language)
    if number >= 10:
        return spellings
    zeros = get_number_spellings("0", language) | {"o"}
    return frozenset(zero + spelling for zero in zeros for spelling in spellings)


def _parse_template(template: str, fields: Mapping[str, Segment]) -> tuple[Segment, ...]:
    return tuple(_parse_segment(text, fields) for text in template.split())


def _parse_segment(text: str, fields: Mapping[str, Segment]) -> Segment:
    spellings = {""} if text.endswith("?") else set()
    for alternative in text.removesuffix("?").split("|"):
        spellings |= fields.get(alternative) or {_normalize_literal(alternative)}
    return frozenset(spellings)


@cache
def _normalize_literal(text: str) -> str:
    return POINT if text == "." else plain(text)
