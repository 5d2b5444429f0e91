"""The text of one file in the JSpeech Grammar Format (JSGF), version 1.0, is parsed into its rules."""

import math
import re
from functools import cache

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedInput, UnexpectedToken, v_args

from dinsift.errors import GrammarError
from dinsift.grammar.lexical_checks import check_lexemes
from dinsift.grammar.limits import MAX_RANGE_SIZE
from dinsift.grammar.syntax_tree import (
    NULL,
    VOID,
    Choice,
    Expansion,
    Group,
    JsgfFile,
    NumberRange,
    Reference,
    Repeat,
    Rule,
    Sequence,
    Tagged,
    Text,
)

_SYNTAX = r"""
    file: HEADER "grammar" WORD ";" imports rules
    imports: ("import" RULE ";")*
    rules: rule*
    rule: [PUBLIC] RULE "=" choice ";"
    choice: alternative ("|" alternative)*
    alternative: [WEIGHT] item+
    ?item: WORD -> words
         | QUOTED -> quoted
         | RULE -> reference
         | "(" choice ")" -> group
         | "[" choice "]" -> optional
         | item "*" -> any_number
         | item "+" -> one_or_more
         | item TAG -> tagged

    HEADER: /#JSGF[ \t]+[Vv]1\.0([ \t]+[^;\n]*)?;/
    PUBLIC: "public"
    RULE: /<[^<>\s]+>/
    WORD: /[^\s;=|*+<>()\[\]{}\/"]+/
    QUOTED: /"(\\.|[^"\\\n])*"/
    TAG: /\{(\\.|[^}\\])*\}/s
    WEIGHT: /\/[^\/*\n][^\/\n]*\//
    %ignore /\s+/
    %ignore /\/\/[^\n]*/
    %ignore /\/\*.*?\*\//s
"""
_RANGE = re.compile(r"<(-?\d{1,9})\.\.(-?\d{1,9})(?:,(\d{1,9}))?>")


class _SemanticError(Exception):
    def __init__(self, token: Token, problem: str) -> None:
        super().__init__(f"{token.line}: {problem}")


def parse_jsgf(text: str, origin: str, *, check_syntax: bool) -> JsgfFile:
    """Parse `text`. With `check_syntax`, likely mistakes are refused even where JSGF allows them."""
    text = text.removeprefix("\ufeff")
    if check_syntax and "#JSGF" in text:  # a missing header is reported first
        check_lexemes(text, origin)
    try:
        parsed = _get_parser().parse(text)
    except UnexpectedInput as cause:
        raise GrammarError(f"{origin}:{max(cause.line, 1)}: {_describe_error(cause)}") from cause
    except _SemanticError as cause:
        raise GrammarError(f"{origin}:{cause}") from cause
    assert isinstance(parsed, JsgfFile)
    return parsed


@cache
def _get_parser() -> Lark:
    return Lark(_SYNTAX, start="file", parser="lalr", transformer=_TreeBuilder())


def _describe_error(error: UnexpectedInput) -> str:
    if isinstance(error, UnexpectedToken):
        expected = error.accepts or error.expected
        actual = str(error.token)
    else:
        assert isinstance(error, UnexpectedCharacters)
        expected = error.allowed
        actual = error.char
    if "HEADER" in expected:
        return "a grammar starts with the line  #JSGF V1.0;"
    if "GRAMMAR" in expected:
        return "the header is followed by a name, as in  grammar orders;"
    summary = f"unexpected {actual[:40]!r}" if actual else "the file ends early"
    if isinstance(error, UnexpectedToken):
        for terminal, mark in (("RPAR", ")"), ("RSQB", "]"), ("SEMICOLON", ";")):
            if terminal in expected:
                return f"{summary}; is a '{mark}' missing before it?"
    if actual == "<" and "RULE" in expected:
        return f"{summary}; a <rule> or a range such as <1..120> has no spaces"
    if "QUOTED" in expected:
        return f"{summary}; expected a word, a <rule> or a group"
    return f"{summary}; a rule looks like  public <answer> = yes | no;"


def _unescape(token: Token) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL)


def _parse_range(token: Token) -> NumberRange:
    bounds = _RANGE.fullmatch(token)
    first, last, step = map(int, bounds.groups("1")) if bounds else (0, 0, 0)
    if first > last or not step:
        raise _SemanticError(
            token, f"{token} is no range of whole numbers; write <1..120>, or in steps <0..100,5>"
        )
    if len(numbers := range(first, last + 1, step)) > MAX_RANGE_SIZE:
        raise _SemanticError(token, f"{token} is too large; a range may have {MAX_RANGE_SIZE:,} numbers")
    return NumberRange(numbers)


def _parse_weight(token: Token) -> float:
    try:
        weight = float(token[1:-1].strip().rstrip("fFdD"))  # Java's suffixes
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise _SemanticError(token, f"the weight {token} must be zero or a positive number, as in /0.5/")
    return weight


@v_args(inline=True)
class _TreeBuilder(Transformer[Token, JsgfFile]):
    def file(
        self, header: Token, name: Token, imports: tuple[Reference, ...], rules: tuple[Rule, ...]
    ) -> JsgfFile:
        locale = header.rstrip(";").split()[3:]  # it follows the version and the encoding
        return JsgfFile(locale[0] if locale else None, str(name), imports, rules)

    def imports(self, *names: Token) -> tuple[Reference, ...]:
        return tuple(Reference(name[1:-1], name.line or 0) for name in names)

    def rules(self, *rules: Rule) -> tuple[Rule, ...]:
        return rules

    def rule(self, public: Token | None, name: Token, expansion: Expansion) -> Rule:
        if name in ("<NULL>", "<VOID>") or "." in name:
            raise _SemanticError(name, f"a rule cannot be named {name}: NULL, VOID and dots are reserved")
        return Rule(name[1:-1], public is not None, expansion, name.line or 0)

    def choice(self, *alternatives: tuple[Token | None, Expansion]) -> Expansion:
        tokens = [token for token, _ in alternatives if token is not None]
        if tokens and len(tokens) < len(alternatives):
            raise _SemanticError(tokens[0], "give a weight to every alternative or to none")
        weights = [_parse_weight(token) for token in tokens] or [1.0] * len(alternatives)
        largest = max(weights)
        if largest == 0:
            raise _SemanticError(tokens[0], "at least one weight must be above zero")
        if len(alternatives) == 1:
            return alternatives[0][1]
        pairs = zip(alternatives, weights, strict=True)
        return Choice(
            tuple((item, math.log(weight) - math.log(largest)) for (_, item), weight in pairs if weight)
        )

    def alternative(self, weight: Token | None, *items: Expansion) -> tuple[Token | None, Expansion]:
        return weight, items[0] if len(items) == 1 else Sequence(items)

    def words(self, token: Token) -> Expansion:
        return Text(str(token), token.line or 0)

    def quoted(self, token: Token) -> Expansion:
        return Text(_unescape(token), token.line or 0)

    def reference(self, token: Token) -> Expansion:
        if ".." in token:
            return _parse_range(token)
        special: dict[str, Expansion] = {"<NULL>": NULL, "<VOID>": VOID}
        return special.get(token) or Reference(token[1:-1], token.line or 0)

    def group(self, item: Expansion) -> Expansion:
        return Group(item)

    def optional(self, item: Expansion) -> Expansion:
        return Choice(((Group(item), 0.0), (NULL, 0.0)))

    def any_number(self, item: Expansion) -> Expansion:
        return Choice(((Repeat(item), 0.0), (NULL, 0.0)))

    def one_or_more(self, item: Expansion) -> Expansion:
        return Repeat(item)

    def tagged(self, item: Expansion, tag: Token) -> Expansion:
        return Tagged(item, _unescape(tag).strip())
