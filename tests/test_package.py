"""dinsift as a user installs it: outside the checkout, with the latest libraries and no constraints."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import soundfile
from packaging.requirements import Requirement

from dinsift.cli.demo import SPOKEN
from tests.filming import film_speech
from tests.serve.running import running
from tests.support import DIGITS, RATE, ROOT, SPEECH, jsgf, run

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
LIGHTS_ON = SPEECH / "phrases/00.opus"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def install_requirement(requirement, directory):
    """Return the `dinsift` program of a new environment."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    subprocess.run(
        [*PIP, "--python", directory / "bin/python", "install", "--no-compile", requirement], check=True
    )
    return directory / "bin/dinsift"


def run_installed(program, *arguments):
    environment = ENVIRONMENT | {"DINSIFT_CACHE": os.environ["DINSIFT_CACHE"]}
    return subprocess.run(
        [program, *arguments], cwd=program.parent, env=environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", directory, ROOT], check=True)
    (path,) = directory.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install_requirement(wheel, tmp_path_factory.mktemp("from_wheel"))


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    """The last commit, with two extras."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return install_requirement(
        f"dinsift[serve,video] @ git+{ROOT.as_uri()}", tmp_path_factory.mktemp("from_git")
    )


def test_wheel_holds_all_source_files(wheel):
    files = [file for file in (ROOT / "src").rglob("*.*") if "__pycache__" not in file.parts]
    assert {file.relative_to(ROOT / "src").as_posix() for file in files} <= set(
        zipfile.ZipFile(wheel).namelist()
    )
    assert ROOT / "src/dinsift/py.typed" in files


def test_wheel_runs_the_demo(from_wheel):
    assert f"clean       0  {SPOKEN}" in run_installed(from_wheel, "demo").stdout


@pytest.mark.parametrize("installation", ["from_wheel", "from_git"])
def test_installation_reads_mp3_and_video(installation, request, tmp_path):
    samples = DIGITS[0].read(RATE)
    soundfile.write(tmp_path / "digits.mp3", samples, RATE)
    film_speech(tmp_path / "digits.mp4", samples)
    for name in ("digits.mp3", "digits.mp4"):
        process = run_installed(request.getfixturevalue(installation), "transcribe", tmp_path / name)
        assert (process.stdout, process.stderr) == ("seven three one\n", "")


@pytest.mark.parametrize("installation", ["from_wheel", "from_git"])
def test_installation_hears_typed_words(installation, request, whisper):
    program = request.getfixturevalue(installation)
    assert (
        run_installed(program, "transcribe", LIGHTS_ON, "--words", "lights on, lights off").stdout
        == "lights on\n"
    )


def test_installation_decodes_pictures(from_git, tmp_path):
    video = film_speech(tmp_path / "digits.mp4", DIGITS[0].read(RATE))
    process = run_installed(from_git, "mouths", video, "--mouth-only", "--out", tmp_path / "mouths.png")
    assert process.returncode == 0, process.stderr
    assert "face" in run_installed(from_git, "mouths", video, "--out", tmp_path / "faces.png").stderr


def test_installation_serves_a_grammar(from_git, whisper, tmp_path):
    (tmp_path / "lights.gram").write_text(jsgf("public <lights> = lights (on | off);"))
    with running("--grammar", "lights.gram", program=[from_git], cwd=tmp_path) as server:
        assert (
            server.openai().audio.transcriptions.create(model="dinsift", file=LIGHTS_ON).text == "lights on"
        )


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("serve --port 0", "serve"),
        ("listen", "mic"),
        ("experiment r.toml --out out", "report"),
        ("evaluate list.tsv --report r.html", "report"),
        ("train list.tsv --system net --out m", "train"),
        (f"mouths {ROOT}/tests/models/version-1/stop.mp4 --out m.png", "video"),
    ],
)
def test_missing_extra_is_named_with_its_command(from_wheel, arguments, extra):
    message = run_installed(from_wheel, *arguments.split()).stderr
    assert message.startswith("error: ")
    assert message.endswith(f"run: pip install '.[{extra}]'\n")


def test_read_only_home_and_installation(wheel, whisper, tmp_path):
    """A file in the place of each cache directory stops root too, as permissions would not."""
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    for package_file in (tmp_path / "site").rglob("__init__.py"):
        package_file.with_name("__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "temporary").mkdir()
    environment = {
        "HOME": tmp_path / "home",
        "PYTHONPATH": tmp_path / "site",
        "TMPDIR": tmp_path / "temporary",
    }
    transcripts = run("transcribe", DIGITS[0].path, DIGITS[1].path, "--format", "tsv", env=environment).stdout
    assert re.findall(r"\t(.*)", transcripts) == ["seven three one", "five"]
    process = run("transcribe", LIGHTS_ON, "--model", whisper, "--words", "lights on, stop", env=environment)
    assert process.stdout == "lights on\n"
    assert not list((tmp_path / "temporary").iterdir())


def test_constraints_pin_every_requirement_without_addresses():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [
        *project["dependencies"],
        *(item for extra in project["optional-dependencies"].values() for item in extra),
    ]
    _, *lines = (ROOT / "constraints.txt").read_text().splitlines()
    versions = dict(re.fullmatch(r"([\w.-]+)==([\w.]+)", line).groups() for line in lines)
    for requirement in map(Requirement, requirements):
        assert requirement.name == "dinsift" or versions[requirement.name.lower()] in requirement.specifier


@pytest.mark.parametrize("has_python", [False, True])
def test_make_finds_the_python_version_or_says_how_to_get_it(tmp_path, has_python):
    for program in ("cat", "grep", "make"):
        (tmp_path / program).symlink_to(shutil.which(program))
    (tmp_path / "python3").write_text("#!/bin/sh\necho Python 3.15.1\n")
    (tmp_path / "python3").chmod(0o755)
    if has_python:
        (tmp_path / "python3.14").symlink_to(sys.executable)
    command = ["make", "--dry-run", "demo", f"VENV={tmp_path}/venv"]
    process = subprocess.run(command, cwd=ROOT, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    if has_python:
        assert process.stdout.startswith('"python3.14" -m venv')
    else:
        (message,) = process.stderr.splitlines()
        assert "uv python install 3.14" in message


def test_shell_completes_commands_and_options():
    variables = {"_DINSIFT_COMPLETE": "complete_bash", "COMP_WORDS": "dinsift train --fr", "COMP_CWORD": "2"}
    assert run(env=os.environ | variables).stdout.split() == ["--from"]
