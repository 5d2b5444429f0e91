"""Stand-ins for `sudo`, `systemctl` and `docker`, which act on the directory STAND_IN_ROOT instead of the machine."""

import configparser
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(os.environ["STAND_IN_ROOT"])


def rebase_paths(arguments):
    return [re.sub(r"^(?=/(opt|etc)/)", str(ROOT), argument) for argument in arguments]


def run_sudo(*arguments):
    os.execvp(rebase_paths(arguments)[0], rebase_paths(arguments))


def run_systemctl(verb, flag, name):
    """Run the unit's ExecStart in the foreground, with the variables of its EnvironmentFile."""
    assert (verb, flag) == ("enable", "--now")
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / f"etc/systemd/system/{name}.service")
    (environment_file,) = rebase_paths([unit["Service"]["EnvironmentFile"].removeprefix("-")])
    os.environ.update(line.split("=", 1) for line in Path(environment_file).read_text().splitlines())
    run_sudo(*shlex.split(os.path.expandvars(unit["Service"]["ExecStart"])))


def build_image(dockerfile, context):
    """Build the wheel from only the files that the Dockerfile copies."""
    text = dockerfile.read_text()
    assert text.startswith(f"FROM python:{sys.version_info.major}.{sys.version_info.minor}-")
    for *sources, target in map(str.split, re.findall(r"^COPY (.*)", text, re.M)):
        (ROOT / f".{target}").mkdir(parents=True, exist_ok=True)
        for source in (context / name for name in sources):
            if source.is_dir():
                shutil.copytree(source, ROOT / f".{target}", dirs_exist_ok=True)
            else:
                shutil.copy(source, ROOT / f".{target}")
    assert (ROOT / re.search(r"--constraint /(\S+)", text)[1]).is_file()
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", ROOT, ROOT / "source"], check=True
    )
    zipfile.ZipFile(next(ROOT.glob("*.whl"))).extractall(ROOT / "image")
    (ROOT / "entry_point.json").write_text(re.search(r"^ENTRYPOINT (.*)", text, re.M)[1])


def run_docker(verb, *arguments):
    if verb == "build":
        build_image(Path(arguments[arguments.index("-f") + 1]), Path(arguments[-1]))
        return
    command = [
        *json.loads((ROOT / "entry_point.json").read_text()),
        *arguments[arguments.index("dinsift") + 1 :],
    ]
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT / "image"), os.environ["PYTHONPATH"]])
    os.execvp(command[0], command)


if __name__ == "__main__":
    {"sudo": run_sudo, "systemctl": run_systemctl, "docker": run_docker}[sys.argv[1]](*sys.argv[2:])
