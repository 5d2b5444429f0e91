"""Loads sentence templates from the user's YAML files and from the home-assistant-intents package."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import home_assistant_intents

from dinsift.errors import GrammarError
from dinsift.home.sentence_schema import validate_sentence_file
from dinsift.home.yaml_loader import YamlDocument
from dinsift.words import language_code, list_words

# Whisper's codes, and those that Home Assistant uses for the same languages.
_LANGUAGE_ALIASES = {"no": "nb", "iw": "he"}


@dataclass(frozen=True)
class SentenceFile:
    content: Mapping[str, Any]
    """The input of hassil's `Intents.from_dict`."""
    origin: str
    text_lines: Mapping[str, int] = field(default_factory=dict)
    is_builtin: bool = False

    def get_location(self, text: str) -> str:
        """Return "file:line" for a template."""
        return f"{self.origin}:{self.text_lines[text]}" if text in self.text_lines else self.origin


def load_sentence_files(path: Path, language: str) -> list[SentenceFile]:
    """Load a file, or those files under a directory that are in `language` or name no language."""
    paths = [path]
    if path.is_dir():
        paths = sorted(child for child in path.rglob("[!.]*") if child.suffix.lower() in (".yaml", ".yml"))
    if not paths:
        raise GrammarError(f"{path}: the directory has no YAML file")
    files = []
    other_languages = []
    for document in map(YamlDocument, paths):
        file_language = document.content.get("language") if isinstance(document.content, dict) else None
        if isinstance(file_language, str) and _get_base_language(file_language) != _get_base_language(
            language
        ):
            other_languages.append(file_language)
        else:
            files.append(
                SentenceFile(validate_sentence_file(document), str(document.path), document.text_lines)
            )
    if not files:
        raise GrammarError(
            f"{path}: the sentences are in {list_words(other_languages)}, not {language}; set --language"
        )
    return files


def load_builtin_sentences(language: str) -> SentenceFile | None:
    content = home_assistant_intents.get_intents(get_home_assistant_language(language))
    return SentenceFile(content, "Home Assistant's sentences", is_builtin=True) if content else None


def get_home_assistant_language(language: str) -> str:
    """Return the closest of Home Assistant's languages, such as "nb" for "no", or else `language`."""
    base_language = _get_base_language(language)
    variants = [
        name for name in home_assistant_intents.get_languages() if language_code(name) == base_language
    ]
    tag = language.replace("_", "-").lower()
    return min(variants, key=lambda variant: variant.lower() != tag, default=language)


def _get_base_language(language: str) -> str:
    code = language_code(language)
    return _LANGUAGE_ALIASES.get(code, code)
