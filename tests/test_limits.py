"""Past a limit, the command refuses, within a cap on its memory and its processor time."""

import os
import resource

import pytest

from tests.support import DIGITS, jsgf, run, write_manifest

TAKE = DIGITS[0].path
DOUBLING = (
    "public <r0> = <r1> <r1>;"
    + "".join(f"<r{n}> = <r{n + 1}> <r{n + 1}>;" for n in range(1, 60))
    + "<r60> = one;"
)


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def huge(path):
    path.touch()
    os.truncate(path, 10**10)


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (lambda f: f.write_text(jsgf(DOUBLING)), ["transcribe", TAKE, "--grammar", "big"], "200,000"),
        (
            lambda f: f.write_text(jsgf(f"public <s> = {'[' * 50_000}one{']' * 50_000};")),
            ["transcribe", TAKE, "--grammar", "big"],
            "200",
        ),
        (huge, ["transcribe", TAKE, "--grammar", "big"], "1,000,000 characters"),
        (huge, ["transcribe", TAKE, "--model", "big"], "500 MB"),
        (huge, ["train", "big", "--out", "m"], "too large"),
        (huge, ["experiment", "big", "--out", "m"], "too large"),
        (
            lambda f: write_manifest(f, [(TAKE, f"w{n}") for n in range(1001)]),
            ["train", "big", "--out", "m"],
            "1,000 different words",
        ),
        (
            lambda f: f.write_text("\n".join(f"w{n}" for n in range(1001))),
            ["record", "big", "--out", "m"],
            "1,000 words",
        ),
        (
            lambda f: f.write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1\nFRAME\n"),
            ["mouths", "big", "--out", "m.png"],
            "8192 pixels",
        ),
    ],
    ids=["doubling", "nesting", "grammar", "model", "manifest", "recipe", "vocabulary", "word list", "frame"],
)
def test_what_is_too_large_is_refused(tmp_path, make, arguments, message):
    make(tmp_path / "big")
    done = run(*arguments, cwd=tmp_path, preexec_fn=capped)
    assert (done.returncode, message in done.stderr) == (1, True), done.stderr


def test_a_very_long_line_is_scored_in_little_memory(tmp_path):
    words = [f"w{n % 1009}" for n in range(20_000)]
    (tmp_path / "said").write_text(f"{' '.join(words)} (a)")
    (tmp_path / "heard").write_text(f"x {' '.join(words[:5000])} y {' '.join(words[5001:-2])} (a)")
    done = run("score", "said", "heard", cwd=tmp_path, preexec_fn=capped)
    assert done.stdout.splitlines()[1].split()[:4] == ["20000", "1", "2", "1"]
