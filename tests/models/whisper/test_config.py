"""Whisper directories as fine-tuning and other exports leave them."""

import json
import shutil

import pytest

import dinsift
from dinsift.models.whisper.config import WhisperConfig
from tests.support import DIGITS


def copy_model(whisper, directory, file_name, changes):
    """Copy the model with `changes` to one JSON file. None removes a key."""
    shutil.copytree(whisper, directory, dirs_exist_ok=True)
    content = json.loads((directory / file_name).read_bytes()) | changes
    (directory / file_name).write_text(
        json.dumps({key: value for key, value in content.items() if value is not None})
    )
    return directory


def test_model_works_without_generation_settings(whisper, tmp_path):
    changes = dict.fromkeys(["alignment_heads", "prev_sot_token_id", "lang_to_id", "task_to_id"])
    directory = copy_model(
        whisper, tmp_path, "generation_config.json", changes | {"eos_token_id": [50257, 50256]}
    )
    expected, actual = (
        dinsift.load(model, words="seven three one, stop").transcribe(DIGITS[0].path)
        for model in (whisper, directory)
    )
    assert actual.text == expected.text == "seven three one"
    assert [word.start for word in actual.words] == pytest.approx(
        [word.start for word in expected.words], abs=0.2
    )


def test_special_tokens_match_generation_config(whisper):
    config = WhisperConfig.from_directory(whisper)
    generation = json.loads((whisper / "generation_config.json").read_bytes())
    assert (config.end_token, config.context_token) == (
        generation["eos_token_id"],
        generation["prev_sot_token_id"],
    )
    assert {f"<|{code}|>": tokens[1] for code, tokens in config.start_tokens.items()} == generation[
        "lang_to_id"
    ]
    assert config.alignment_heads == generation["alignment_heads"]


def test_english_only_model_has_no_language_token(whisper, tmp_path):
    config = WhisperConfig.from_directory(copy_model(whisper, tmp_path, "config.json", {"vocab_size": 51864}))
    assert config.start_tokens == {"en": [50258, 50363]}


@pytest.mark.parametrize(
    ("file_name", "changes", "message"),
    [
        ("config.json", {"d_model": None}, "config.json lacks 'd_model'"),
        ("config.json", {"model_type": "wav2vec2"}, "model_type 'wav2vec2'"),
        ("tokenizer.json", {"added_tokens": None}, "tokenizer.json lacks '<.endoftext.>'"),
    ],
)
def test_missing_setting_is_named(whisper, tmp_path, file_name, changes, message):
    with pytest.raises(dinsift.ModelError, match=message):
        dinsift.load(copy_model(whisper, tmp_path, file_name, changes), words="stop")
