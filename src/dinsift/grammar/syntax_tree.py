"""The abstract syntax tree of a JSGF file."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Text:
    """A token or a quoted string, as written. It is split into words once the language is known."""

    text: str
    line: int


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    line: int


@dataclass(frozen=True, eq=False)
class Sequence:
    items: tuple[Expansion, ...]


@dataclass(frozen=True, eq=False)
class Choice:
    """Alternatives with their log weights, of which the largest is zero."""

    alternatives: tuple[tuple[Expansion, float], ...]


@dataclass(frozen=True, eq=False)
class Group:
    """An item in parentheses or square brackets, which is one level of nesting."""

    item: Expansion


@dataclass(frozen=True, eq=False)
class Repeat:
    """One or more occurrences of `item`."""

    item: Expansion


@dataclass(frozen=True, eq=False)
class Tagged:
    item: Expansion
    tag: str


@dataclass(frozen=True, eq=False)
class NumberRange:
    numbers: range


type Expansion = Text | NumberRange | Reference | Sequence | Choice | Group | Repeat | Tagged

NULL = Sequence(())
VOID = Choice(())


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    public: bool
    expansion: Expansion
    line: int


@dataclass(frozen=True)
class JsgfFile:
    locale: str | None
    name: str
    imports: tuple[Reference, ...]
    rules: tuple[Rule, ...]
