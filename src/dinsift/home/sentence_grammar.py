"""A grammar whose tags carry typed slot values, and the text that Home Assistant matches."""

import json
from collections.abc import Sequence
from typing import override

from dinsift.grammar.grammar import Grammar
from dinsift.grammar.meaning import Meaning, find_best_path
from dinsift.home.jsgf_writer import format_tag
from dinsift.result import Utterance, Value

WRITTEN_TEXT_KEY = "written_text"
"""The key in `Utterance.values` of the text for Home Assistant, if that differs from the recognised words."""
_REWRITE = "@rewrite"
_BODY = "@body"
BODY_TAG = format_tag(_BODY)
"""Marks the words that the written text keeps. A sentence without this tag keeps all."""


class SentenceGrammar(Grammar):
    @override
    def meaning(self, words: Sequence[str]) -> Meaning:
        _, intent, arcs = find_best_path(self._network, words)
        has_body = any(_BODY in arc.tags for arc in arcs)
        slot_words: dict[str, list[str]] = {}
        values: dict[str, Value] = {}
        written_words: list[str] = []
        for word, arc in zip(words, arcs, strict=False):
            if has_body and _BODY not in arc.tags:
                continue
            written_words.append(f" {word}")
            tags = {name: text for name, _, text in (tag.partition("=") for tag in arc.tags if tag != _BODY)}
            if rewrite := tags.pop(_REWRITE, None):
                word_count, written = json.loads(rewrite)
                written_words[-word_count:] = [written]
            for name, text in tags.items():
                slot_words.setdefault(name, []).append(word)
                is_from_list = name in arc.tags  # a list's value overrides a fixed slot, as in hassil
                if text and (is_from_list or name not in values):
                    values[name] = json.loads(text)
        written_text = "".join(written_words).strip()
        if arcs and written_text != " ".join(words):
            values[WRITTEN_TEXT_KEY] = written_text
        return Meaning(intent, {name: " ".join(spoken) for name, spoken in slot_words.items()}, values)


def format_value_tag(slot_name: str, value: object) -> str:
    """Tag a slot with a number, Boolean or string. Any other value becomes its JSON text."""
    if not isinstance(value, str | int | float):
        value = json.dumps(value, ensure_ascii=False)
    return format_tag(f"{slot_name}={json.dumps(value, ensure_ascii=False)}")


def format_rewrite_tag(word_count: int, written: str) -> str:
    """Tag the last of `word_count` words with their written form, which includes any space before them."""
    return format_tag(f"{_REWRITE}={json.dumps([word_count, written], ensure_ascii=False)}")


def get_written_text(utterance: Utterance) -> str:
    return str(utterance.values.get(WRITTEN_TEXT_KEY, utterance.text))
