"""Model files with typed words."""

import pytest

import dinsift
from dinsift.models.file import ModelParts, TypedWords, format_version, save_model
from tests.support import COMMANDS, ROOT, run

TAUGHT_MODEL = ROOT / "tests/models/version-2/encoder.dinsift"


@pytest.mark.parametrize("taught", [None, TAUGHT_MODEL])
def test_saved_typed_words_give_the_same_results(whisper, tmp_path, taught):
    words = ["обратно", "стоп", "влево"]
    recognizer = dinsift.load(
        whisper, words=words, language="ru", spellings={"обратно": "назад"}, taught=taught
    )
    recognizer.save(path := tmp_path / "model.dinsift")
    restored = dinsift.load(path)
    assert (format_version(path), restored.decoder.language) == (3, "ru")
    assert restored.transcribe(COMMANDS[21].path, reject=False).text == "обратно"
    for take in COMMANDS[21:25:3]:
        assert restored.transcribe(take.path) == recognizer.transcribe(take.path)
    assert dinsift.load(path, words="вперёд").words == ("вперёд",)
    assert "whisper-tiny" in run("info", path).stdout


def test_trained_model_keeps_format_version_2(digits, tmp_path):
    digits.save(tmp_path / "model.dinsift")
    assert format_version(tmp_path / "model.dinsift") == 2


def test_missing_pretrained_directory_is_named(tmp_path):
    save_model(ModelParts(None, TypedWords("/models/tuned", "en", None, {})), tmp_path / "model.dinsift")
    with pytest.raises(dinsift.ModelError, match="its pretrained model /models/tuned was not found"):
        dinsift.load(tmp_path / "model.dinsift")
