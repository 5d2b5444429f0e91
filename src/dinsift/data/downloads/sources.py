"""The public corpora are downloaded and unpacked here."""

import http.client
import re
import shutil
import tarfile
import urllib.request
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from dinsift.errors import CorpusError, DinsiftError, SettingsError
from dinsift.files import describe, is_full_disk
from dinsift.parallel import Progress

GRID_SPEAKERS = ("s1", "s2", "s3", "s5", "s30", "s31", "s32")
FREESOUND_IDS = {
    "machinery": 98024,
    "car": 405285,
    "street": 44796,
    "rain": 524605,
    "train": 259988,
    "boat": 439365,
    "wind": 217506,
}
_TIMEOUT_SECONDS = 60
_BLOCK_BYTES = 2**20


class Source(NamedTuple):
    site: str
    files: Mapping[str, str]
    """They map the name to keep each file under to its address within the site."""


def _on_github(repository: str) -> Source:
    return Source(f"https://github.com/{repository}/archive/", {"HEAD.zip": "HEAD.zip"})


SOURCES = {
    "an4": Source("http://www.speech.cs.cmu.edu/databases/an4/", {"an4.tar.gz": "an4_sphere.tar.gz"}),
    "arabic": _on_github("abdulkaderghandoura/arabic-speech-commands-dataset"),
    "esc": _on_github("karolpiczak/ESC-50"),
    "freesound": Source(
        "https://freesound.org/", {f"{each}.html": f"s/{each}/" for each in FREESOUND_IDS.values()}
    ),
    "fsdd": _on_github("Jakobovski/free-spoken-digit-dataset"),
    "grid": Source(
        "https://zenodo.org/records/3625687/files/", {f"{each}.zip": f"{each}.zip" for each in GRID_SPEAKERS}
    ),
    "picovoice": _on_github("Picovoice/speech-to-intent-benchmark"),
    "soundbible": Source("https://soundbible.com/", {"1664.wav": "grab.php?id=1664&type=wav"}),
    "speech-commands": Source(
        "https://storage.googleapis.com/download.tensorflow.org/data/",
        {"speech_commands.tar.gz": "speech_commands_v0.02.tar.gz"},
    ),
}


class Sources:
    """Each corpus is downloaded when it is first needed, unless `places` says where it is."""

    def __init__(self, folder: Path, places: Mapping[str, str], progress: Progress) -> None:
        for name, place in places.items():
            if name not in SOURCES:
                raise SettingsError(f"there is no source {name}; choose from {', '.join(SOURCES)}")
            if not (_is_address(place) or Path(place).exists()):
                raise SettingsError(f"{place}: not found")
        self._folder, self._places, self._progress = folder, places, progress
        self._failures: dict[str, CorpusError] = {}

    def find(self, name: str, pattern: str) -> list[Path]:
        """Return the corpus's files that match, at any depth. There must be some."""
        folder = self._open(name)
        found = [
            file for file in sorted(folder.rglob(pattern)) if file.is_file() and not file.name.startswith(".")
        ]
        if not found:
            raise CorpusError(f"{folder} holds no {pattern}; is it the whole of {name}?")
        return found

    def _open(self, name: str) -> Path:
        place, own = self._places.get(name, SOURCES[name].site), self._folder / name
        if name in self._failures:
            raise self._failures[name]
        if not _is_address(place) and Path(place).is_dir():
            return Path(place)
        own.mkdir(parents=True, exist_ok=True)
        try:
            if not _is_address(place):
                _unpack(Path(place), own)
            for file, address in SOURCES[name].files.items() if _is_address(place) else ():
                self._fetch(f"{place.rstrip('/')}/{address}", own / file)
        except (OSError, EOFError, http.client.HTTPException, tarfile.TarError, zipfile.BadZipFile) as cause:
            if isinstance(cause, OSError) and is_full_disk(cause):
                raise DinsiftError(f"cannot write into {own}: {describe(cause)}") from cause
            self._failures[name] = CorpusError(
                f"cannot get {name} from {place} ({cause}); download it yourself, and add --source {name}=FOLDER"
            )
            raise self._failures[name] from cause
        return own

    def _fetch(self, address: str, file: Path) -> None:
        if not file.exists():
            self._download(address, file)
        if (
            file.suffix == ".html"
        ):  # Freesound's originals need an account, and the previews on its pages do not
            preview = re.search(
                rf"[^\"'\s=]*/previews/\d+/{file.stem}_\d+-hq\.mp3", file.read_text(errors="replace")
            )
            if not preview or not _is_address(sound := urljoin(address, preview[0])):
                file.unlink()
                raise OSError(f"{address} links to no sound")
            self._fetch(sound, file.with_suffix(".mp3"))
        elif file.suffix in (".zip", ".gz"):
            _unpack(file, file.parent)

    def _download(self, address: str, file: Path) -> None:
        draft = file.with_name(f".{file.name}.part")
        with (
            urllib.request.urlopen(address, timeout=_TIMEOUT_SECONDS) as response,
            draft.open("wb") as content,
        ):
            size = int(response.headers.get("Content-Length", 0))
            while content.write(response.read(_BLOCK_BYTES)):
                self._progress(
                    f"Downloading {file.parent.name}/{file.name}", content.tell(), size or content.tell()
                )
            if content.tell() < size:
                raise OSError("the download was cut off")
        draft.replace(file)


def _is_address(place: str) -> bool:
    return place.startswith(("http://", "https://"))


def _unpack(archive: Path, parent: Path) -> None:
    """The directory gets its name only once it is complete."""
    directory = parent / f"{archive.name}.unpacked"
    if directory.exists():
        return
    temporary_directory = parent / ".unpacking"
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir()
    with zipfile.ZipFile(archive) if zipfile.is_zipfile(archive) else tarfile.open(archive) as members:
        members.extractall(temporary_directory)  # both refuse or strip paths that leave the directory
    temporary_directory.replace(directory)
