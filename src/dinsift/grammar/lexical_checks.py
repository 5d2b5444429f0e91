"""Checks for mistakes that the parser would accept with another meaning, or report on a later line."""

import re

from dinsift.errors import GrammarError
from dinsift.grammar.limits import MAX_NESTING_DEPTH, NESTING_ERROR

BARE_RANGE = re.compile(r"(?<![\w.])-?\d+ *(?:\.{2,3}|…) *-?\d+(?:,\d+)?(?!\w)")
"""Matches a number range that lacks its angle brackets."""

_LEXEME = re.compile(
    r"""
      (?P<comment> /\* .*? \*/ )
    | (?P<tag> \{ (?: \\. | [^}\\] )*+ \} )
    | //[^\n]* | /[^/*\n][^/\n]*/ | "(?: \\[^\n] | [^"\\\n] )*+" | <[^<>\s]+>
    | (?P<unclosed> /\* | [{"] )
    | (?P<opening> [(\[] )
    | (?P<closing> [)\]] )
    | (?P<end> ; | \Z )
    | (?P<words> [^/{"<()\[\];]+ )
    """,
    re.VERBOSE | re.DOTALL,
)
_RULE_DEFINITION = re.compile(r"(?m)(?:^|;)[ \t]*(?:public[ \t]+)?<[^<>\s]+>[ \t]*=")
_CLOSING_DELIMITERS = {"(": ")", "[": "]", "{": "}", '"': '"', "/*": "*/"}


def check_lexemes(text: str, origin: str) -> None:
    """Raise `GrammarError` on the line of an unclosed delimiter, or of a range without angle brackets."""

    def create_error(position: int, problem: str) -> GrammarError:
        return GrammarError(f"{origin}:{text.count('\n', 0, position) + 1}: {problem}")

    def create_unclosed_error(lexeme: re.Match[str]) -> GrammarError:
        opening = "/*" if lexeme[0].startswith("/*") else lexeme[0][0]
        return create_error(
            lexeme.start(), f"'{opening}' is not closed; is a '{_CLOSING_DELIMITERS[opening]}' missing?"
        )

    open_brackets: list[re.Match[str]] = []
    for lexeme in _LEXEME.finditer(text):
        match lexeme.lastgroup:
            case "unclosed":
                raise create_unclosed_error(lexeme)
            case "comment" if _is_unclosed_comment(lexeme[0][2:-2]):
                raise create_unclosed_error(lexeme)
            case "tag" if _is_unclosed_tag(lexeme[0][1:-1]):
                raise create_unclosed_error(lexeme)
            case "tag" if BARE_RANGE.fullmatch(lexeme[0][1:-1].strip()):
                raise create_error(lexeme.start(), describe_bare_range(lexeme[0][1:-1].strip()))
            case "words" if bare_range := BARE_RANGE.search(lexeme[0]):
                raise create_error(lexeme.start() + bare_range.start(), describe_bare_range(bare_range[0]))
            case "opening":
                open_brackets.append(lexeme)
                if len(open_brackets) > MAX_NESTING_DEPTH:  # before the whole file is parsed
                    raise create_error(lexeme.start(), NESTING_ERROR)
            case "closing" | "end" if open_brackets:
                bracket = open_brackets.pop()
                if lexeme[0] != _CLOSING_DELIMITERS[bracket[0]]:
                    raise create_unclosed_error(bracket)


def describe_bare_range(text: str) -> str:
    corrected = re.sub(r" *(?:\.+|…) *", "..", text)
    return (
        f"{text} is not a word; a range in a grammar has no spaces, and needs angle brackets: <{corrected}>"
    )


def _is_unclosed_comment(content: str) -> bool:
    """Return whether a comment contains rules or alternatives, and then the start of the comment that ended it."""
    swallowed_text = content.rpartition("/*")[0]
    return bool(_RULE_DEFINITION.search(swallowed_text) or re.search(r"\|\s*[\w<(\[\"/]", swallowed_text))


def _is_unclosed_tag(content: str) -> bool:
    """Return whether a tag contains a rule, or the start of the tag that ended it. JSGF allows `{ {a\\} }`."""
    unescaped = re.sub(r"(?s)\\.", "", content)
    has_unmatched_brace = unescaped.count("{") > content.count(r"\}")
    swallowed_text = unescaped.rpartition("{")[0]
    return bool(
        _RULE_DEFINITION.search(content) or (has_unmatched_brace and re.search(r"\s", swallowed_text))
    )
