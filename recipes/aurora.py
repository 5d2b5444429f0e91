"""Convert AURORA-2 to WAV files and manifests, for `sun.toml`. `docs/papers.md` says how to use them."""

import argparse
import re
from pathlib import Path

import numpy as np
import soundfile

_NAMES = ("zero", "oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_WORDS = dict(zip("ZO123456789", _NAMES, strict=True))


def convert(source: Path, out: Path) -> None:
    """The files hold raw big-endian samples at 8 kHz, and their names give the speaker and the digits."""
    lists = {"train": ["train/clean"], "test": [f"testa/clean{number}" for number in range(1, 5)]}
    for folder in source.glob("test[ab]/N*_SNR*"):
        lists[f"{folder.parent.name}/{folder.name.replace('SNR', '')}"] = [str(folder.relative_to(source))]
    for name, folders in lists.items():
        (out / name).mkdir(parents=True, exist_ok=True)
        rows = ["path\ttext\tspeaker"]
        for raw in sorted(file for folder in folders for file in (source / folder).glob("*.08")):
            if not (found := re.fullmatch(r"(\w+)_([ZO1-9]+)[AB]", raw.stem.upper())):
                raise SystemExit(f"{raw}: this name does not give a speaker and digits")
            soundfile.write(out / name / f"{raw.stem}.wav", np.fromfile(raw, ">i2").astype(np.int16), 8000)
            text = " ".join(_WORDS[each] for each in found[2])
            rows.append(f"{Path(name).name}/{raw.stem}.wav\t{text}\t{found[1]}")
        (out / f"{name}.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="AURORA-2's speechdata folder")
    parser.add_argument("out", type=Path, help="the folder to write into")
    convert(**vars(parser.parse_args()))
