"""Writes the latest installable version of every dependency to a constraints file, without any address."""

import json
import subprocess
import sys
from pathlib import Path

_HEADER = "# The versions that the tests ran with. `make constraints` updates them; users' installs do not read them.\n"


def resolve_versions(*requirements: str) -> dict[str, str]:
    """Return the version that pip would install of each package that comes from an index."""
    options = ["--dry-run", "--ignore-installed", "--quiet", "--report", "-"]
    report = json.loads(
        subprocess.check_output([sys.executable, "-m", "pip", "install", *options, *requirements])
    )
    packages = [item["metadata"] for item in report["install"] if not item["is_direct"]]
    return {package["name"].lower().replace("_", "-"): package["version"] for package in packages}


def main() -> None:
    versions = resolve_versions("--group", "peers") | resolve_versions(".[dev,bench]")
    lines = [f"{name}=={version}\n" for name, version in sorted(versions.items())]
    Path(sys.argv[1]).write_text(_HEADER + "".join(lines))


if __name__ == "__main__":
    main()
