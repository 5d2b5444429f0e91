import shutil

import dinsift
from dinsift.home.grammar_builder import build_file_grammar
from dinsift.serve.code_snippet import format_code_snippet
from dinsift.serve.settings import ServerSettings
from tests.support import DIGITS

SENTENCES = """
language: en
intents:
  Floor:
    data:
      - sentences: ["{number}"]
lists:
  number:
    range: {from: 1, to: 9}
"""


def run_snippet(recognizer, settings, capsys):
    exec(format_code_snippet(recognizer, None, settings, None), {})
    return capsys.readouterr().out


def test_snippet_keeps_sentence_values_and_stream_options(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(DIGITS[1].path, "order.wav")
    (tmp_path / "sentences.yaml").write_text(SENTENCES)
    recognizer = dinsift.load("bundled", grammar=build_file_grammar(tmp_path / "sentences.yaml", "en"))
    (utterance,) = recognizer.transcribe("order.wav").utterances
    assert utterance.values["number"] == 5
    settings = ServerSettings(endpointing=dinsift.Endpointing(whole=1))
    assert run_snippet(recognizer, settings, capsys) == f"{utterance.text} Floor {utterance.values}\n"
    assert run_snippet(recognizer, ServerSettings(wake="nine"), capsys) == ""


def test_remote_clients_do_not_see_the_model_directory(digits, tmp_path):
    digits.save(path := tmp_path / "site.dinsift")
    recognizer = dinsift.load(path)
    assert repr(str(path)) in format_code_snippet(recognizer, None, ServerSettings(), None)
    remote_settings = ServerSettings(host="0.0.0.0", token="long-secret")
    assert "    'site.dinsift',\n" in format_code_snippet(recognizer, None, remote_settings, None)
