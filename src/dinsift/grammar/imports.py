"""JSGF imports are resolved here, and the rule behind each reference is found."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from dinsift.errors import GrammarError
from dinsift.grammar.syntax_tree import Choice, Expansion, Group, Reference, Repeat, Rule, Sequence, Tagged


@dataclass(frozen=True)
class Source:
    text: str
    origin: str


type FindSource = Callable[[str], Source | None]
"""Returns the grammar with a name such as `com.acme.polite`, if there is one."""


class Library:
    """A grammar file and its transitive imports, with every rule reference resolved."""

    def __init__(self, root: Source, find: FindSource, *, check_syntax: bool, max_characters: int) -> None:
        self._max_characters = max_characters
        self._check_syntax = check_syntax
        self._find = find
        self._character_count = 0
        self._files: dict[str, _File] = {}
        self._unresolved_files: list[_File] = []
        self.targets: dict[Reference, Rule] = {}
        self.origins: dict[Rule, str] = {}
        self.root = self._add_file(root, None)
        while self._unresolved_files:
            self._resolve_references(self._unresolved_files.pop())

    def get_imported_texts(self) -> dict[str, str]:
        """Return the text of each imported grammar, by name."""
        return {name: file.source.text for name, file in self._files.items() if file is not self.root}

    def get_file_origins(self) -> list[str]:
        return [file.source.origin for file in self._files.values()]

    def _add_file(self, source: Source, name: str | None) -> _File:
        self._character_count += len(source.text)
        if self._character_count > self._max_characters:
            raise GrammarError(
                f"{source.origin}: too large; a grammar can have {self._max_characters:,} characters at most"
            )
        file = _File(source, check_syntax=self._check_syntax)
        self._files[name or file.name] = file
        self.origins.update(dict.fromkeys(file.rules.values(), source.origin))
        self._unresolved_files.append(file)
        return file

    def _get_public_rules(self, file: _File, reference: Reference) -> dict[str, Rule]:
        """Return the rule that `<grammar.rule>` names, or all that `<grammar.*>` does."""
        grammar, _, name = reference.name.rpartition(".")
        if not re.fullmatch(r"[\w$-]+(\.[\w$-]+)*", grammar):
            raise file.create_error(
                reference, f"<{reference.name}> must name a grammar and a rule, as in <polite.please>"
            )
        if grammar not in self._files:
            if (source := self._find(grammar)) is None:
                stem = grammar.rpartition(".")[2]
                raise file.create_error(
                    reference, f"grammar {grammar} not found; put {stem}.gram beside the grammar file"
                )
            self._add_file(source, grammar)
        rules = self._files[grammar].rules
        if name != "*" and name not in rules:
            raise file.create_error(reference, f"grammar {grammar} has no rule <{name}>")
        if name != "*" and not rules[name].public:
            raise file.create_error(
                reference, f"<{reference.name}> is private; mark it public to use it from elsewhere"
            )
        return {rule.name: rule for rule in rules.values() if rule.public and name in ("*", rule.name)}

    def _resolve_references(self, file: _File) -> None:
        imported: dict[str, set[Rule]] = {}
        for reference in file.imports:
            for name, rule in self._get_public_rules(file, reference).items():
                for alias in _get_aliases(reference.name.rpartition(".")[0], name):
                    imported.setdefault(alias, set()).add(rule)
        local_rules = {
            alias: {rule} for rule in file.rules.values() for alias in _get_aliases(file.name, rule.name)
        }
        visible = imported | local_rules
        for reference in _find_references([rule.expansion for rule in file.rules.values()]):
            candidates = visible.get(reference.name, set())
            if not candidates and "." in reference.name and not reference.name.endswith("*"):
                candidates = set(self._get_public_rules(file, reference).values())
            if not candidates:
                raise file.create_error(reference, f"<{reference.name}> is not defined")
            if len(candidates) > 1:
                raise file.create_error(
                    reference, f"<{reference.name}> is in two imports; write <grammar.rule> in full"
                )
            (self.targets[reference],) = candidates


class _File:
    def __init__(self, source: Source, *, check_syntax: bool) -> None:
        from dinsift.grammar.jsgf import parse_jsgf  # lark is slow to import

        parsed = parse_jsgf(source.text, source.origin, check_syntax=check_syntax)
        self.source = source
        self.name = parsed.name
        self.imports = parsed.imports
        self.locale = parsed.locale
        self.rules: dict[str, Rule] = {}
        for rule in parsed.rules:
            if (first := self.rules.setdefault(rule.name, rule)) is not rule:
                raise self.create_error(rule, f"<{rule.name}> is already defined on line {first.line}")

    def create_error(self, node: Reference | Rule, problem: str) -> GrammarError:
        return GrammarError(f"{self.source.origin}:{node.line}: {problem}")


def _get_aliases(grammar: str, rule: str) -> tuple[str, ...]:
    return rule, f"{grammar.rpartition('.')[2]}.{rule}", f"{grammar}.{rule}"


def _find_references(stack: list[Expansion]) -> Iterator[Reference]:
    while stack:
        match expansion := stack.pop():
            case Reference():
                yield expansion
            case Sequence(items):
                stack += items
            case Choice(alternatives):
                stack += [item for item, _ in alternatives]
            case Group(item) | Repeat(item) | Tagged(item):
                stack.append(item)
