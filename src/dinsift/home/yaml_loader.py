"""Parses YAML with line numbers, and without YAML 1.1's conversions of `on`, `22:30` and `010`."""

import re
from pathlib import Path
from typing import Any

import yaml

from dinsift.errors import GrammarError
from dinsift.files import SMALL_FILE, read_text

type KeyPath = tuple[str | int, ...]

_MAX_NODES = 200_000
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(?P<fraction>\.[0-9]+)?")
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTING_HINT = "put each sentence in quotes, and use plain spaces, not tabs or no-break spaces"


class YamlDocument:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.text_lines: dict[str, int] = {}
        """The first line on which each scalar occurs."""
        self._path_lines: dict[KeyPath, int] = {}
        try:
            root = yaml.compose(read_text(path, GrammarError, SMALL_FILE), yaml.SafeLoader)
            self.content = self._convert_node(root, ()) if root else None
        except yaml.MarkedYAMLError as cause:
            is_unclosed = "end of stream" in str(cause.problem)
            mark = cause.context_mark if is_unclosed else cause.problem_mark
            line_number = mark.line + 1 if mark else 1
            raise GrammarError(
                f"{path}:{line_number}: invalid YAML: {cause.problem}; {_QUOTING_HINT}"
            ) from cause
        except yaml.YAMLError as cause:
            raise GrammarError(f"{path}: invalid YAML: {cause}") from cause
        except RecursionError as cause:
            raise GrammarError(f"{path}: nested too deeply, or an alias refers to itself") from cause

    def get_location(self, key_path: KeyPath) -> str:
        """Return "file:line" for the longest prefix of `key_path` that the document has."""
        while key_path and key_path not in self._path_lines:
            key_path = key_path[:-1]
        return f"{self.path}:{self._path_lines.get(key_path, 1)}"

    def _convert_node(self, node: yaml.Node, key_path: KeyPath) -> Any:
        line_number = node.start_mark.line + 1
        self._path_lines.setdefault(key_path, line_number)
        if len(self._path_lines) > _MAX_NODES:
            raise GrammarError(
                f"{self.path}: too large; with aliases expanded, at most {_MAX_NODES:,} values"
            )
        if node.tag.startswith("!"):
            raise GrammarError(f"{self.path}:{line_number}: sentence files cannot use the tag {node.tag}")
        if isinstance(node, yaml.MappingNode):
            return self._convert_mapping(node, key_path)
        if isinstance(node, yaml.SequenceNode):
            return [self._convert_node(item, (*key_path, index)) for index, item in enumerate(node.value)]
        assert isinstance(node, yaml.ScalarNode)
        self.text_lines.setdefault(node.value, line_number)
        if node.style:  # quoted, or a block scalar
            return node.value
        if number := _NUMBER.fullmatch(node.value):
            return float(node.value) if number["fraction"] else int(node.value)
        return _CONSTANTS.get(node.value.lower(), node.value)

    def _convert_mapping(self, node: yaml.MappingNode, key_path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key = key_node.value
            line_number = key_node.start_mark.line + 1
            if not isinstance(key, str):
                raise GrammarError(f"{self.path}:{line_number}: a key must be text; {_QUOTING_HINT}")
            if key in mapping:
                raise GrammarError(
                    f"{self.path}:{line_number}: the key {key} is also on line"
                    f" {self._path_lines[*key_path, key]}; join the two, as Home Assistant reads only the last"
                )
            self._path_lines[*key_path, key] = line_number
            mapping[key] = self._convert_node(value_node, (*key_path, key))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise GrammarError(f"{self.get_location((*key_path, '<<'))}: << takes mappings")
            mapping = defaults | mapping
        return mapping
