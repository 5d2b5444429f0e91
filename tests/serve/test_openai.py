"""The fields of OpenAI's endpoint that change, or must not change, the result."""

import openai
import pytest

from dinsift.data.corpus.manifest import read_manifest
from tests.serve.running import running
from tests.support import DIGITS, SPEECH, jsgf

LICHT_AN = read_manifest(SPEECH / "phrases.tsv")[2]


def transcribe(server, recording, **fields):
    return server.openai().audio.transcriptions.create(model="whisper-1", file=recording.path, **fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"stream": "true"},
        {"keywords": [f"word {index}" for index in range(60)]},
        {"language": "de"},
        {"language": ""},
    ],
)
def test_unused_fields_are_ignored_by_a_trained_model(server, fields):
    assert transcribe(server, DIGITS[0], extra_body=fields).text == "seven three one"


def test_language_applies_to_one_request(whisper, tmp_path):
    """A range has the number words of the request's language."""
    (tmp_path / "mixed.gram").write_text(jsgf("public <number> = <1..9>; public <light> = licht (an | aus);"))
    with running("--grammar", tmp_path / "mixed.gram", "--language", "de") as server:
        english = transcribe(server, DIGITS[1], language="en", response_format="verbose_json")
        german = transcribe(server, LICHT_AN, response_format="verbose_json")
        assert [(reply.language, reply.text) for reply in (english, german)] == [
            ("en", "five"),
            ("de", "licht an"),
        ]
        with pytest.raises(openai.BadRequestError, match="no language 'jp'"):
            transcribe(server, LICHT_AN, language="jp")
