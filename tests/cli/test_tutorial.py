import re
import shlex
import signal
import subprocess

import dinsift
from tests.support import COMMANDS, DINSIFT, ROOT, fake_microphone, in_a_row, run, said

FIRST, MORE = ("вперёд", "назад", "стоп"), ("влево",)


def spoken(words, takes):
    """After the room has been heard, a round through the words for each take."""
    own = [take for turn in takes for take in COMMANDS[5 * turn :][:5] if said(take) in words]
    return in_a_row(11, *(piece for take in own for piece in (take, 1.5)), 20)


def test_the_tutorials_commands_lead_from_no_recordings_to_a_model_that_learns_more(whisper, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    sounds = iter([spoken(FIRST, range(3)), spoken(FIRST, [3]), spoken(MORE, range(3))])
    for name, words in (("words.txt", FIRST), ("more.txt", MORE)):
        (tmp_path / name).write_text("\n".join(words), encoding="utf-8")
    printed = {}
    for number, (_, command, *arguments) in enumerate(map(shlex.split, "".join(blocks).splitlines())):
        (own := tmp_path / str(number)).mkdir()
        options = {
            "cwd": tmp_path,
            "env": fake_microphone(own, next(sounds)) if command in ("record", "listen") else None,
        }
        if command == "listen":
            with subprocess.Popen(
                [*DINSIFT, command, *arguments], stdout=subprocess.PIPE, encoding="utf-8", **options
            ) as process:
                printed[command] = process.stdout.readline()
                process.send_signal(signal.SIGTERM)
        else:
            done = run(command, *arguments, **options)
            assert done.returncode == 0, done.stderr
            printed[command] = done.stdout
    assert printed["check"].startswith("9 recordings")
    assert printed["transcribe"].split() == printed["listen"].split()[:1] == [FIRST[0]]
    bigger, unheard = (
        dinsift.load(tmp_path / "bigger.dinsift"),
        [take for take in COMMANDS[15:20] if said(take) in FIRST + MORE],
    )
    assert bigger.model.system == "encoder"
    assert [bigger.transcribe(take.path, reject=False).text for take in unheard] == list(map(said, unheard))
