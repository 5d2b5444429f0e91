"""Grammar files are found, and decoded in the encoding that their header states."""

import codecs
import re
from pathlib import Path

from dinsift.errors import GrammarError
from dinsift.files import describe
from dinsift.grammar.imports import Source
from dinsift.grammar.limits import MAX_SOURCE_CHARACTERS

_MAX_BYTES = 4 * MAX_SOURCE_CHARACTERS
_STATED_ENCODING = re.compile(rb"#JSGF[ \t]+[Vv]1\.0[ \t]+([\w.:-]+)")
# JIS is Java's name. Windows writes its superset of ISO 8859-1, which has printable characters from 0x80 to 0x9f.
_CODEC_ALIASES = {"jis": "iso2022_jp", "iso88591": "cp1252", "latin1": "cp1252"}


def read_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            content = file.read(_MAX_BYTES + 1)
    except OSError as cause:
        raise GrammarError(f"{path}: {describe(cause)}") from cause
    if len(content) > _MAX_BYTES:
        raise GrammarError(f"{path}: too large; it may have {MAX_SOURCE_CHARACTERS:,} characters")
    encoding = _get_encoding(content)
    try:
        text = content.decode(_CODEC_ALIASES.get(re.sub("[-_]", "", encoding.lower()), encoding))
    except LookupError as cause:
        raise GrammarError(
            f"{path}:1: the header's encoding {encoding} is unknown; save the file as UTF-8"
        ) from cause
    except UnicodeError as cause:
        line = content.count(b"\n", 0, getattr(cause, "start", 0)) + 1
        raise GrammarError(
            f"{path}:{line}: this is not {encoding} text; save the file as UTF-8, or state its encoding in the"
            " header, as in  #JSGF V1.0 ISO8859-1;"
        ) from cause
    return Source(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")), str(path))


def find_source(directory: Path, name: str) -> Source | None:
    """Read the grammar `a.b` from `a/b.gram`, `a.b.gram` or `b.gram` in `directory`."""
    stems = name.replace(".", "/"), name, name.rpartition(".")[2]
    paths = (directory / f"{stem}{suffix}" for stem in stems for suffix in (".gram", ".jsgf"))
    return next((read_source(path) for path in paths if path.is_file()), None)


def _get_encoding(content: bytes) -> str:
    """Return the encoding that the byte order mark or the header states, unless `content` is UTF-8.

    Editors save UTF-8 whatever the header says. ISO 2022 text is valid UTF-8 too, but has escape characters.
    """
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "UTF-16"
    is_utf8 = content.decode(errors="ignore").encode() == content and b"\x1b" not in content
    header = None if is_utf8 else _STATED_ENCODING.search(content)
    return header[1].decode() if header else "UTF-8"
