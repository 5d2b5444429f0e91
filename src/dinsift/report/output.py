"""A report is known by its footer, so that it can replace an earlier one."""

from pathlib import Path

from dinsift.outputs import Output

_FOOTER = b"<footer>Made by dinsift "
_TAIL_BYTES = 200


def report_output(path: Path) -> Output:
    return Output(path, ".html file", _has_our_footer)


def _has_our_footer(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return _FOOTER in file.read()
