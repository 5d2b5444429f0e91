"""The HTML report of `evaluate`, in a browser."""

import json

import pytest

from tests.support import COMMANDS, DIGIT, DIGITS, jsgf, rows_of, run, write_manifest


@pytest.fixture(scope="module")
def browser(chromium):
    with chromium() as browser:
        yield browser


def open_report(browser, corpus, *options):
    report = corpus.with_name("report.html")
    exit_status = run("evaluate", corpus, "--report", report, *options).returncode
    page = browser.new_page()
    page.goto(report.as_uri())
    return page, exit_status


def get_rows(page, caption):
    rows = page.locator("table", has_text=caption).locator("tbody tr").all_inner_texts()
    return [" ".join(row.split()) for row in rows]


def test_intent_only_corpus_reports_intent_counts_and_errors(browser, tmp_path):
    grammar_file = tmp_path / "codes.gram"
    grammar_file.write_text(jsgf(f"public <floor> = <d> {{number}}; public <code> = <d> <d> <d>; {DIGIT}"))
    entries = [
        {"audio_filepath": str(DIGITS[0].path), "intent": "code"},
        {"audio_filepath": str(DIGITS[1].path), "intent": "floor", "slots": {"number": "five"}},
        {"audio_filepath": str(DIGITS[4].path), "intent": "floor", "slots": {"number": "<b>nine"}},
        {"audio_filepath": "missing.wav", "intent": "code"},
    ]
    corpus = tmp_path / "intents.jsonl"
    corpus.write_text("\n".join(map(json.dumps, entries)))
    page, _ = open_report(browser, corpus, "--grammar", grammar_file)
    assert get_rows(page, "Intents") == ["clean 3 66.7 1 0 1/2"]
    assert get_rows(page, "Not understood") == ["04.opus clean floor number=<b>nine floor number=six six"]
    assert "1 of 4 recordings could not be read" in page.inner_text(".failures")


@pytest.mark.parametrize("readable_count", [0, 2])
def test_unreadable_recordings_are_listed(browser, tmp_path, readable_count):
    (tmp_path / "damaged.wav").write_text("not audio")
    rows = [*rows_of(DIGITS[:readable_count]), ("damaged.wav", "one", ""), ("<b>missing.wav", "two", "")]
    page, exit_status = open_report(browser, write_manifest(tmp_path / "corpus.tsv", rows))
    assert exit_status == 1
    assert f"2 of {readable_count + 2} recordings could not be read" in page.inner_text(".failures")
    missing, damaged = page.locator(".failures li").all_inner_texts()
    assert "<b>missing.wav: not found" in missing
    assert "damaged.wav: cannot be read" in damaged
    assert ("100.0" in page.inner_text("body")) == bool(readable_count)


def test_negatives_only_corpus_reports_false_accepts(browser, tmp_path):
    corpus = write_manifest(tmp_path / "corpus.tsv", [(take.path, "", "") for take in COMMANDS[:2]])
    page, exit_status = open_report(browser, corpus)
    assert exit_status == 0
    assert get_rows(page, "Rejection") == ["clean - 0/2"]
