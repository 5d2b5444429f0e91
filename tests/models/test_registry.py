import pytest
from typer.testing import CliRunner

import dinsift
from dinsift.cli import app
from dinsift.models import registry
from tests.support import COMMANDS, rows_of, said, write_manifest


def command(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).stdout


def test_a_kind_in_one_module_is_trained_stored_loaded_adapted_and_described(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "KINDS", [*registry.KINDS, "tests.models.toy"])
    added, old, new = said(COMMANDS[4]), tmp_path / "old.dinsift", tmp_path / "new.dinsift"
    first, more = (
        write_manifest(
            tmp_path / f"{wanted}.tsv",
            rows_of(each for each in COMMANDS[:15] if (said(each) == added) == wanted),
        )
        for wanted in (False, True)
    )
    command("train", first, "--system", "toy", "--effort", "low", "--out", old)
    command("train", more, "--from", old, "--system", "toy", "--out", new)
    recognizer = dinsift.load(new)
    assert added not in dinsift.load(old).words
    assert [recognizer.transcribe(take.path, reject=False).text for take in COMMANDS[:5]] == [
        *map(said, COMMANDS[:5])
    ]
    assert f"{len(recognizer.model.states)} centroids" in command("info", new)
    monkeypatch.undo()
    with pytest.raises(dinsift.ModelError, match="unknown kind 'centroids'"):
        dinsift.load(new)
