"""The data folder is built part by part. One that fails does not stop the others."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from dinsift.audio.files import encode_audio
from dinsift.data.corpus.table import manifest_text
from dinsift.data.downloads.lists import LISTS
from dinsift.data.downloads.noises import NOISES, noise_files
from dinsift.data.downloads.sources import Sources
from dinsift.errors import AudioError, CorpusError, SettingsError
from dinsift.outputs import claim_folder, holding, make_folder
from dinsift.parallel import Progress
from dinsift.units import MIXING_RATE

_Write = Callable[[str, bytes], None]

_CREDITS = """These recordings are other people's, under their own licences.

an4: CMU AN4, Carnegie Mellon University; BSD-style
fsdd: Free Spoken Digit Dataset, Zohar Jackson and contributors; CC BY-SA 4.0
speech-commands, dishes, bike, tap: Speech Commands, Pete Warden; CC BY 4.0
arabic, laundry, boiler: Arabic Speech Commands, Ghandoura, Hjabo and Al Dakkak; CC BY 4.0
grid: GRID, Cooke, Barker, Cunningham and Shao, doi:10.5281/zenodo.3625687; see that record
talk, babble: Picovoice's speech-to-intent benchmark; Apache-2.0
events, helicopter, chainsaw, sea: ESC-10, Karol Piczak; CC BY 3.0
machinery, street, rain, train: Tomlija, gezortenplotz, alex36917 and SDLx on Freesound; CC BY
boat, wind, car: Falcet, felix.blume and tferrino on Freesound; CC0
restaurant: stephan on SoundBible; public domain
"""


def build(
    out: Path,
    only: Sequence[str] | None,
    places: Mapping[str, str],
    progress: Progress,
    *,
    force: bool = False,
) -> list[str]:
    """Return a message for each thing that could not be had."""
    write = partial(_write, out, force)
    steps: dict[str, list[Callable[[Sources], None]]] = {
        name: [partial(_lists, write, name)] for name in LISTS
    }
    steps["noise"] = [partial(_noise, write, name) for name in NOISES]
    if unknown := [name for name in only or () if name not in steps]:
        raise SettingsError(f"there is no part {unknown[0]}; choose from {', '.join(steps)}")
    sources, credits = Sources(out / "downloads", places, progress), out / "dinsift-credits.txt"
    claim_folder(out, [credits.name], force=force)
    write(credits.name, _CREDITS.encode())
    failures = []
    for name in only or steps:
        for done, step in enumerate(steps[name]):
            progress(f"Building {name}", done, len(steps[name]))
            try:
                step(sources)
            except (AudioError, CorpusError) as failure:
                failures.append(str(failure))
    return list(dict.fromkeys(failures))


def _lists(write: _Write, part: str, sources: Sources) -> None:
    for name, clips in LISTS[part](sources).items():
        if not clips:
            raise CorpusError(f"none of the recordings of {name} was found; is its corpus whole?")
        for clip in clips:
            write(clip.name, clip.file.read_bytes())
        write(f"{name}.tsv", manifest_text(sorted(clip[1:] for clip in clips)).encode())


def _noise(write: _Write, name: str, sources: Sources) -> None:
    for file, samples in noise_files(name, sources).items():
        write(file, encode_audio(samples, MIXING_RATE, Path(file).suffix[1:]))


def _write(out: Path, force: bool, name: str, content: bytes) -> None:
    make_folder((file := out / name).parent)
    output = holding(file, "part of the data", content)
    (output.claim(force=force) if file.exists() else output).write(content)
