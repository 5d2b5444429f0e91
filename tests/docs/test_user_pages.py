"""The examples of the pages on recognising, training and serving."""

import shutil
import subprocess
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

import dinsift
from dinsift.data.corpus.manifest import read_manifest
from tests.docs.pages import read_blocks, read_commands
from tests.home.mock_server import run_mock_server
from tests.support import COMMANDS, DIGITS, RATE, ROOT, SPEECH, hiss, in_a_row, jsgf

LIGHTS_ON, CALL_112, LICHT_AN = read_manifest(SPEECH / "phrases.tsv")
# Three takes of two words. A trained model knows only their sound, so the labels are free.
TAKES = [
    replace(take, words=(label,))
    for index, label in enumerate(["computer", "siobhan"])
    for take in COMMANDS[index:15:5]
]
COMPUTER, SIOBHAN = TAKES[0], TAKES[3]


@pytest.fixture(autouse=True)
def _write_common_files(sandbox, whisper):
    sandbox.write_audio("call.wav", DIGITS[0].read(RATE))
    sandbox.write_audio("order.wav", SIOBHAN.read(RATE))
    for name in ("workshop", "hall", "press", "new-press"):
        sandbox.write_audio(f"{name}.wav", hiss(3, 0.05))
    for name in ("corpus", "takes", "test"):
        sandbox.write_corpus(f"{name}.tsv", TAKES)


def test_readme(sandbox):
    page = "README.md"
    for index, take in enumerate(TAKES):
        sandbox.write_audio(f"recordings/{take.words[0]}/{index}.wav", take.read(RATE))
    sandbox.microphone = [LIGHTS_ON, SIOBHAN]
    commands = [command for command in read_commands(page) if not command.startswith("make ")]
    transcript, typed_words, _, _, taught_words, _ = sandbox.run_commands(commands)
    assert (transcript, typed_words, taught_words) == ("seven three one\n", "lights on\n", "siobhan\n")
    assert sandbox.run_python(page).startswith("siobhan ")


@pytest.mark.parametrize("page", ["README.md", "docs/benchmarks.md"])
def test_make_commands_have_recipes(sandbox, page):
    """These are dry runs, as `make test` is what runs this test, and `make bench` takes hours."""
    sandbox.environment["MAKEFLAGS"] = "--dry-run"
    sandbox.directory = ROOT
    outputs = sandbox.run_commands(command for command in read_commands(page) if command.startswith("make "))
    assert [
        any(program in output for program in ("dinsift demo", "pytest", "benchmarks.")) for output in outputs
    ] == [True, True]


def test_commands_page(sandbox):
    page = "docs/commands.md"
    if not (shutil.which("ffmpeg") and shutil.which("arecord")):
        pytest.skip("install ffmpeg and alsa-utils to run these examples")
    for name, options in {"call.m4a": [], "meeting.mkv": [], "prompt.gsm": ["-ar", "8000"]}.items():
        subprocess.run(
            ["ffmpeg", "-v", "error", "-i", "call.wav", *options, name], cwd=sandbox.directory, check=True
        )
    sandbox.microphone = [DIGITS[0]]
    files, piped, alignment = sandbox.run_commands(read_commands(page))
    assert (files.count(": seven three one\n"), piped) == (3, "seven three one\n")
    assert [line.split()[4] for line in alignment.splitlines()] == ["four", "one", "five"]
    (session,) = read_blocks(page, "console")
    command, expected_output = session.text.removeprefix("$ ").split("\n", 1)
    assert sandbox.run_commands([f"! {command} 2>&1"]) == [expected_output]


def test_confidence_page(sandbox):
    output = sandbox.run_python("docs/confidence.md", "import dinsift; recognizer = dinsift.load()")
    assert output.startswith("seven three one ")


def test_python_page(sandbox):
    sandbox.write_text("reference.trn", "one zero (a)\n")
    sandbox.write_text("hypothesis.trn", "two oh (a)\n")
    preamble = "import numpy, soundfile; blocks = numpy.array_split(soundfile.read('call.wav')[0], 5)"
    lines = sandbox.run_python("docs/python.md", preamble).splitlines()
    assert (lines.count("seven three one"), lines[-3], lines[-1]) == (2, "clean 0.0", "1")


def test_typed_words_page(sandbox):
    page = "docs/typed-words.md"
    sandbox.write_audio("order.wav", LIGHTS_ON.read(RATE))
    sandbox.write_audio("befehl.wav", LICHT_AN.read(RATE))
    sandbox.write_text("coffee.gram", jsgf("public <order> = a large coffee | lights on;"))
    sandbox.microphone = [LIGHTS_ON, CALL_112]
    assert sandbox.run_commands(read_commands(page)) == [
        "lights on\n",
        "lights on\n",
        "licht an\n",
        "call 112\n",
    ]
    assert sandbox.run_python(page, "import dinsift") == "lights on\n"


def test_taught_words_page(sandbox):
    page = "docs/taught-words.md"
    sandbox.write_text("calls.gram", jsgf("public <call> = siobhan | hang up;"))
    sandbox.microphone = [SIOBHAN]
    assert sandbox.run_commands(read_commands(page))[-1] == "siobhan\n"
    assert {"siobhan", "seven"} < set(dinsift.load(sandbox.directory / "more.dinsift").words)
    shutil.copy(sandbox.directory / "mine.dinsift", sandbox.directory / "names.dinsift")
    preamble = (
        "import atexit, dinsift; atexit.register(lambda: print(recognizer.transcribe('order.wav').text))"
    )
    assert sandbox.run_python(page, preamble) == "siobhan\n"


def test_training_page(sandbox):
    sandbox.write_corpus("ann.tsv", TAKES[::3])
    sandbox.write_corpus("new-words.tsv", TAKES[3:])
    sandbox.run_commands(read_commands("docs/training.md"))
    for name in ("mine", "ann", "more", "hall"):
        assert dinsift.load(sandbox.directory / f"{name}.dinsift").transcribe(SIOBHAN.path).text == "siobhan"


def test_network_page(sandbox):
    sandbox.run_commands(read_commands("docs/network.md"))
    models = [dinsift.load(sandbox.directory / name) for name in ("mine.dinsift.1.bak", "mine.dinsift")]
    assert [recognizer.model.system for recognizer in models] == ["encoder", "net"]


def test_sparse_page(sandbox):
    assert sandbox.run_commands(read_commands("docs/sparse.md"))[1] == "siobhan\n"
    assert (sandbox.directory / "order.png").read_bytes().startswith(b"\x89PNG")


def test_serving_page(sandbox):
    page = "docs/serving.md"
    sandbox.write_text(
        "pin.gram",
        jsgf("<digit> = two | four | six | nine;\npublic <pin> = <digit> <digit> <digit> <digit>;"),
    )
    dinsift.train(sandbox.directory / "corpus.tsv", jobs=1).save(sandbox.directory / "mine.dinsift")
    sandbox.microphone = [DIGITS[2], in_a_row(COMPUTER, 0.2, SIOBHAN)]
    assert sandbox.run_commands(read_commands(page))[:2] == ["nine two four six\n", "siobhan\n"]
    with sandbox.start_command("dinsift serve"):
        assert sandbox.run_python(page) == "seven three one\n"


def test_home_assistant_page(sandbox):
    page = "docs/home-assistant.md"
    (sentences,) = read_blocks(page, "yaml")
    sandbox.write_text("custom_sentences/en/drinks.yaml", sentences.text)
    with run_mock_server() as home_assistant:
        home_assistant.token = "..."
        home_assistant.add_entity("light.kitchen", "Kitchen")
        sandbox.ports[8123] = urlsplit(home_assistant.url).port
        outputs = sandbox.run_commands(read_commands(page))
    assert [output.startswith("Listening on") for output in outputs] == [True, True]
    assert len(home_assistant.connections) == 1


def test_deploying_page(sandbox):
    root = sandbox.directory.with_name("root")
    (root / "etc/systemd/system").mkdir(parents=True)
    (root / "etc/orders.gram").write_text(jsgf("public <order> = lights on | lights off;"))
    sandbox.directory = ROOT
    sandbox.environment["DINSIFT_TOKEN"] = "a-long-secret"
    outputs = sandbox.run_commands(read_commands("docs/deploying.md"))
    assert sum(output.startswith("Listening on") for output in outputs) == 2


def test_architecture_page_quotes_the_toy_model():
    (block,) = read_blocks("docs/architecture.md", "python")
    assert block.text in (ROOT / "tests/models/toy.py").read_text()
