"""Music is a noise that the recordings lack. Debian has some under an open licence."""

import sys
from pathlib import Path


def music_files() -> list[Path]:
    files = sorted(Path("/usr/share/asterisk/moh").glob("*.g722"))
    return files or sys.exit("install Debian's asterisk-moh-opsound-g722, whose music is among the noises")
