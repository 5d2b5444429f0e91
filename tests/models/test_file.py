import json
import os
import re
from contextlib import suppress
from functools import reduce
from operator import getitem

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import dinsift
from dinsift import ModelError
from dinsift.models.file import BUNDLED_MODEL, _compute_checksum
from dinsift.models.registry import declared
from dinsift.video.reading import read_mouths
from tests.support import COMMANDS, ORDERS, RATE, ROOT, grammar, in_a_row

MODELS = ROOT / "tests/models/version-1"
STORED = sorted(MODELS.parent.glob("version-*/*.dinsift"))


def test_a_model_comes_back_whole_with_its_grammar(commands, tmp_path):
    imports = {"ways": "#JSGF V1.0; grammar ways; public <way> = вперёд | влево;"}
    rules = grammar("import <ways.way>; public <s> = (<way>+) {route} стоп;", imports=imports)
    original = commands.with_grammar(rules)
    original.save(tmp_path / "model")
    loaded = dinsift.load(tmp_path / "model")
    assert loaded.transcribe(ORDERS[0].path) == original.transcribe(ORDERS[0].path)
    assert loaded.transcribe(ORDERS[0].path).utterances[0].slots == {"route": "вперёд влево"}
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "model").read_bytes()


def test_an_older_models_grammar_keeps_its_tokenization_and_skips_newer_checks(digits, tmp_path):
    digits.save(tmp_path / "model")
    with safetensors.safe_open(tmp_path / "model", "numpy") as file:
        description = json.loads(file.metadata()["dinsift"])
    arrays = safetensors.numpy.load_file(tmp_path / "model")
    del description["grammar_version"], description["sha256"]
    text = "#JSGF V1.0 UTF-8 tr; grammar g; public <s> = SIX | .one {a;\npublic <t> = two {b};"
    description["grammar"] = {"text": text, "imports": {}, "rule": None}
    description["sha256"] = _compute_checksum(description, arrays)
    safetensors.numpy.save_file(arrays, tmp_path / "model", {"dinsift": json.dumps(description)})
    dinsift.load(tmp_path / "model").save(tmp_path / "copy")
    for name in ("model", "copy"):
        assert dinsift.load(tmp_path / name).decoder.grammar.automaton.words == {"six", "one"}


def test_damage_anywhere_is_refused(commands_file, tmp_path):
    content, rng = commands_file.read_bytes(), np.random.default_rng(0)
    places = [*rng.integers(900, size=60), *rng.integers(len(content), size=20)]
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in places]
    for damaged in [b"", b"hello", content[:100], content[:-1], *flipped]:
        (tmp_path / "model").write_bytes(damaged)
        with pytest.raises(ModelError, match=r"model: .*(damaged|newer)"):
            dinsift.load(tmp_path / "model")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    metadata = {"dinsift": json.dumps({"format_version": 4})}
    safetensors.numpy.save_file({"anything": np.zeros(1)}, tmp_path / "model", metadata)
    with pytest.raises(ModelError, match="format version 4 is newer than 3; upgrade dinsift"):
        dinsift.load(tmp_path / "model")


def test_a_missing_model_and_a_folder_are_named(tmp_path):
    with pytest.raises(ModelError, match="gone: not found"):
        dinsift.load(tmp_path / "gone")
    with pytest.raises(ModelError, match="this directory is not a Whisper model"):
        dinsift.load(tmp_path)


def test_a_failed_save_leaves_the_older_model(commands, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_bytes(b"older")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(dinsift.DinsiftError, match="no space left"):
        commands.save(tmp_path / "model", force=True)
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model", b"older")]


@pytest.mark.parametrize("file", STORED, ids=lambda file: f"{file.parent.name} {file.stem}")
def test_every_kind_of_stored_model_opens_and_hears_as_it_did(file, tmp_path):
    """These files stand for what users have stored. Never make them again."""
    recognizer, expected = (
        dinsift.load(file),
        json.loads((file.parent / "heard.json").read_text("utf-8"))[file.stem],
    )
    (word,) = recognizer.transcribe(MODELS / "stop.mp4", reject=False).words
    assert (word.word, [word.start, word.end, word.confidence]) == (
        expected[0],
        pytest.approx(expected[1:], abs=0.031),
    )
    recognizer.save(tmp_path / "again")
    assert dinsift.load(tmp_path / "again").transcribe(MODELS / "stop.mp4", reject=False).words == (word,)


@pytest.mark.parametrize("system", ["av-splice+lips", "net+av-splice+lips", "decision-fusion"])
def test_stored_models_set_a_frozen_picture_aside(system):
    recognizer, video = dinsift.load(MODELS / f"{system}.dinsift"), MODELS / "stop.mp4"
    mouths = list(read_mouths(dinsift.Video(video)))
    result = recognizer.transcribe(video, video=[each._replace(picture=mouths[0].picture) for each in mouths])
    assert result.text == "стоп"
    assert result.notes[0].endswith("as the picture is frozen")


def test_the_fixtures_hold_every_kind_of_part():
    kinds = {kind for file in STORED for kind in re.findall(rb'kind\\": \\"([\w -]+)', file.read_bytes())}
    assert {kind.decode() for kind in kinds} == {
        each.kind for own in declared("model", "STORED") for each in own
    }


def places_in(tree, path=()):
    for key, inner in (
        tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ()
    ):
        yield (*path, key)
        yield from places_in(inner, (*path, key))


@settings(max_examples=300)
@given(st.data())
def test_a_well_sealed_but_senseless_model_is_refused_or_works(tmp_path_factory, data):
    with safetensors.safe_open(data.draw(st.sampled_from(STORED)), "numpy") as file:
        description = json.loads(file.metadata()["dinsift"])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    del description["sha256"]
    if data.draw(st.booleans()):
        *path, last = data.draw(st.sampled_from(list(places_in(description))))
        reduce(getitem, path, description)[last] = data.draw(
            st.sampled_from([None, -1, 0, 2, 10**12, 0.5, "x", [], {}])
        )
    else:
        name = data.draw(st.sampled_from(sorted(arrays)))
        changes = [
            lambda a: a[1:],
            lambda a: a[..., 1:],
            lambda a: a[None],
            lambda a: -a,
            lambda a: a * np.nan,
        ]
        arrays[name] = np.ascontiguousarray(data.draw(st.sampled_from(changes))(arrays[name]))
    description["sha256"] = _compute_checksum(description, arrays)
    path = tmp_path_factory.getbasetemp() / "odd.dinsift"
    safetensors.numpy.save_file(arrays, path, {"dinsift": json.dumps(description)})
    with suppress(ModelError):
        result = dinsift.load(path).transcribe(in_a_row(COMMANDS[4]), RATE, reject=False)
        assert all(0 <= word.confidence <= 1 for word in result.words)


def test_the_bundled_model_is_small():
    assert BUNDLED_MODEL.stat().st_size < 3e6
