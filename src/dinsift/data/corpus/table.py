"""A manifest may be a table, with a `path`, a `text` and perhaps more in each row."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.rows import Row, find_columns, read_rows
from dinsift.data.corpus.segments import is_time_heading
from dinsift.errors import CorpusError
from dinsift.files import as_text_cell, from_text_cell, read_text, write_atomically

_MOST_LINES_A_ROW = 30
_ROW_LIKE = re.compile(r"\.\w{2,4}\s*(?:[\t,;]|$)", re.M)  # a file's name in a cell of its own
_COMMON_VOICE = {"client_id", "path", "sentence"}


def read_table(manifest: Path) -> list[Recording]:
    lines = enumerate(read_text(manifest, CorpusError).split("\n"), start=1)
    delimiter, headings = _find_header(manifest, lines)
    # Common Voice keeps its audio in clips, and never quotes a cell.
    common_voice = set(headings) >= _COMMON_VOICE and delimiter == "\t"
    rows = []
    for number, line in lines:
        origin = f"{manifest}:{number}"
        if common_voice and (
            line.count("\t") + 1 == len(headings) and '"' in line.split("\t")[headings.index("sentence")]
        ):
            cells = [cell.strip() for cell in line.split("\t")]
        else:
            cells = _row_cells(line, (more for _, more in lines), delimiter, origin)
        if not any(cells):
            continue
        if any(cells[len(headings) :]):
            raise CorpusError(f"{origin}: more cells than headings; quote any text that holds {delimiter!r}")
        if len(cells) == 1 and " " in cells[0]:
            raise CorpusError(f"{origin}: only one cell; separate the path from the text with {delimiter!r}")
        rows.append(Row(origin, dict(zip(headings, cells + [""] * len(headings), strict=False))))
    return read_rows(rows, manifest, [manifest.parent, *[manifest.parent / "clips"] * common_voice])


def add_row(manifest: Path, row: Mapping[str, str]) -> None:
    """Add the row in the manifest's own layout. Whatever else it holds stays as it is."""
    if not manifest.exists():
        write_manifest(manifest, [])
    text = read_text(manifest, CorpusError)
    delimiter, headings = _find_header(manifest, enumerate(text.split("\n"), start=1))
    columns, width = find_columns(headings), len(headings)
    if lacking := [name for name, cell in row.items() if cell and name not in columns]:
        raise CorpusError(f"{manifest}: it needs a column headed {lacking[0]}")
    cells = {column: row.get(name, "") for name, column in columns.items()}
    _write(
        manifest, text.rstrip("\n") + "\n" + _lines([[cells.get(at, "") for at in range(width)]], delimiter)
    )


def remove_row(manifest: Path, recording: Recording) -> None:
    lines = read_text(manifest, CorpusError).split("\n")
    first, delimiter = (
        int(recording.origin.rpartition(":")[2]) - 1,
        _find_header(manifest, enumerate(lines))[0],
    )
    _row_cells(lines[first], rest := iter(lines[first + 1 :]), delimiter, recording.origin)
    _write(manifest, "\n".join([*lines[:first], *rest]))


def write_manifest(path: Path, rows: Iterable[Sequence[object]]) -> None:
    _write(path, manifest_text(rows))


def manifest_text(rows: Iterable[Sequence[object]]) -> str:
    """Each row is a path, a text and a speaker."""
    return _lines([("path", "text", "speaker"), *rows], "\t")


def _write(path: Path, text: str) -> None:
    """A byte-order mark stays, as Excel needs it."""
    marked = path.is_file() and path.read_bytes().startswith(codecs.BOM_UTF8)
    write_atomically(path, text.encode("utf-8-sig" if marked else "utf-8"))


def _lines(rows: Iterable[Sequence[object]], delimiter: str) -> str:
    writer = csv.writer(content := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([as_text_cell(str(cell)) for cell in row] for row in rows)
    return content.getvalue()


def _find_header(manifest: Path, lines: Iterator[tuple[int, str]]) -> tuple[str, tuple[str, ...]]:
    """Read `lines` up to the header, and return its delimiter and its headings."""
    for number, line in lines:
        for delimiter in "\t,;":
            try:
                headings = tuple(cell.casefold() for cell in _cells(line, delimiter))
            except csv.Error:
                continue
            columns = find_columns(headings)
            if "path" in columns and "text" in columns:
                used = [*(headings[at] for at in columns.values()), *filter(is_time_heading, headings)]
                if twice := [heading for heading in used if headings.count(heading) > 1]:
                    raise CorpusError(f"{manifest}:{number}: two columns are headed {twice[0]}")
                return delimiter, headings
    raise CorpusError(f"{manifest}:1: no header; start with a line of path and text, separated by a tab")


def _row_cells(line: str, following: Iterator[str], delimiter: str, origin: str) -> list[str]:
    """A quoted cell may hold line breaks, but none that looks like further rows."""
    for _ in range(_MOST_LINES_A_ROW):
        with suppress(csv.Error):
            cells = _cells(line, delimiter)
            if not any("\n" in cell and _ROW_LIKE.search(cell.partition("\n")[2]) for cell in cells):
                return cells
            break
        line += "\n" + next(following, "")
    raise CorpusError(f"{origin}: a quotation mark is not closed on this line, or the line is too long")


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line + "\n"], delimiter=delimiter, skipinitialspace=True), [])
    if cells and cells[-1].endswith("\n") and not line.endswith('\n"'):
        raise csv.Error("unclosed quotation")
    return [from_text_cell(cell.strip()) for cell in cells]
