"""Builds the server's grammar from sentence files alone, or with a snapshot of Home Assistant."""

import logging
from dataclasses import replace
from functools import cache
from pathlib import Path

from hassil import TextSlotList

from dinsift.errors import GrammarError
from dinsift.grammar.grammar import Grammar
from dinsift.home.compiler import CompiledTemplates, SentenceCompiler
from dinsift.home.sentence_files import load_builtin_sentences, load_sentence_files
from dinsift.home.snapshot import Snapshot

_log = logging.getLogger(__name__)


def build_file_grammar(sentences_path: Path, language: str) -> Grammar:
    """Compile the user's intents. They may use the built-in lists and expansion rules."""
    files = load_sentence_files(sentences_path, language)
    if builtin := load_builtin_sentences(language):
        definitions = {key: builtin.content.get(key, {}) for key in ("lists", "expansion_rules", "settings")}
        files.insert(0, replace(builtin, content=definitions))
    return SentenceCompiler(files, language).build_grammar()


class HomeGrammarBuilder:
    """Compiles the built-in and the user's intents once, and combines them with each snapshot."""

    def __init__(self, language: str, sentences_path: Path | None = None) -> None:
        files = load_sentence_files(sentences_path, language) if sentences_path else []
        if builtin := load_builtin_sentences(language):
            files.insert(0, builtin)
        if not files:
            raise GrammarError(
                f"Home Assistant has no sentences for {language}; give your own with --sentences"
            )
        self._compiler = SentenceCompiler(files, language, registry_lists=("name", "area", "floor"))
        self._get_trigger = cache(self._compile_trigger)  # so each failure is logged once

    def build_grammar(self, snapshot: Snapshot) -> Grammar:
        entities = (
            (name, name, {"domain": domain, "device_class": device_class})
            for name, domain, device_class in snapshot.entities
        )
        registry_lists = {
            "name": TextSlotList.from_tuples(entities, allow_template=False),
            "area": TextSlotList.from_strings(snapshot.areas, allow_template=False),
            "floor": TextSlotList.from_strings(snapshot.floors, allow_template=False),
        }
        triggers = [self._get_trigger("Trigger", template) for template in snapshot.triggers]
        triggers += [self._get_trigger("Answer", template) for template in snapshot.answers]
        return self._compiler.build_grammar(registry_lists, list(filter(None, triggers)))

    def _compile_trigger(self, intent: str, template: str) -> CompiledTemplates | None:
        try:
            if "{{" in template or "{%" in template:
                raise GrammarError("a Jinja template has no fixed text")
            return self._compiler.compile_trigger(intent, template)
        except GrammarError as error:
            _log.warning("Skipping the %s %r: %s", intent.lower(), template, error)
            return None
