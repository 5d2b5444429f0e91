"""Usage lines and inline commands name only real options, and no page has examples that no test runs."""

import re

import pytest
import typer.main

from dinsift.cli import app
from tests.docs.pages import read_blocks
from tests.support import ROOT

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def find_usage_lines(page):
    inline_commands = re.findall(r"`(dinsift [a-z][^`]*)`", (ROOT / page).read_text(encoding="utf-8"))
    usage_text = "".join(block.text for block in read_blocks(page, "text"))
    return inline_commands + re.findall(r"^dinsift .*(?:\n +.*)*", usage_text, re.M)


@pytest.mark.parametrize("usage", sorted({usage for page in PAGES for usage in find_usage_lines(page)}))
def test_usage_line_names_real_options(usage):
    parameters = COMMANDS[usage.split()[1]].params
    options = {option for parameter in parameters for option in (*parameter.opts, *parameter.secondary_opts)}
    assert set(re.findall(r"--[a-z-]+", usage)) <= options


@pytest.mark.parametrize("page", [page for page in PAGES if read_blocks(page, "sh", "python", "console")])
def test_page_with_examples_is_run_by_a_test(page):
    test_files = [*(ROOT / "tests/docs").glob("test_*_pages.py"), ROOT / "tests/cli/test_tutorial.py"]
    assert any(f'"{page}"' in path.read_text(encoding="utf-8") for path in test_files)
