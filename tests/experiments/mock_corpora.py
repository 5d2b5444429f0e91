"""Mock corpora with the layouts of the real ones, served from loopback."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import soundfile

from dinsift.data.downloads.sources import FREESOUND_IDS, GRID_SPEAKERS, SOURCES
from tests.support import RATE

FILES = {
    "an4": [
        "an4/wav/an4_clstk/fash/cen1-fash-b.sph",
        *(f"an4/wav/an4test_clstk/fcaw/{n}-fcaw-b.sph" for n in ("an1", "cen3")),
    ],
    "arabic": [
        *(
            f"main/dataset/{word}/000000{speaker}_NO_01.wav"
            for word in ("one", "stop")
            for speaker in ("01", "02", "03")
        ),
        "main/background_noise/boiler.wav",
        "main/background_noise/washing_machine.wav",
    ],
    "esc": [
        f"main/audio/{fold}-7-A-{kind}.wav" for fold in (1, 3, 5) for kind in (0, 11, 12, 20, 21, 38, 40, 41)
    ],
    "fsdd": [
        "main/recordings/7_theo_0.wav",
        "main/recordings/7_theo_30.wav",
        "main/recordings/7_other_0.wav",
    ],
    "picovoice": [f"main/data/speech/clean/{number:08x}-0.wav" for number in range(122)],
    "speech-commands": [
        *(
            f"{word}/{speaker}_nohash_0.wav"
            for word in ("six", "go", "bed")
            for speaker in ("0c40e715", "03401e93")
        ),
        *(f"_background_noise_/{name}.wav" for name in ("doing_the_dishes", "exercise_bike", "running_tap")),
    ],
}


def write_noise(file, kind="WAV"):
    file.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, np.random.default_rng(0).normal(0, 0.1, RATE // 4), RATE, format=kind)


@contextmanager
def serve_mock_corpora(root):
    """Write the corpora under `root`, and yield the address of each."""
    for name, files in FILES.items():
        for file in files:
            write_noise(root / name / file, "NIST" if file.endswith("sph") else "WAV")
    (root / "an4/an4/etc").mkdir()
    (root / "an4/an4/etc/an4_train.transcription").write_text("<s> ONE OH </s> (cen1-fash-b)\n")
    (root / "an4/an4/etc/an4_test.transcription").write_text("YES (an1-fcaw-b)\nSIX (cen3-fcaw-b)\n")
    for name in FILES:
        (archive,) = SOURCES[name].files.values()
        stem, _, kind = archive.replace("tar.gz", "gztar").rpartition(".")
        shutil.make_archive(str(root / "site" / name / stem), kind, root / name)
    for speaker in GRID_SPEAKERS:
        for code in ("bbal9a", "swwczp"):
            write_noise(root / "grid" / speaker / f"{code}.mpg")
        shutil.make_archive(str(root / "site/grid" / speaker), "zip", root / "grid", speaker)
    for number in FREESOUND_IDS.values():
        write_noise(root / f"site/freesound/previews/1/{number}_5-hq.mp3", "MP3")
        (page := root / f"site/freesound/s/{number}").mkdir(parents=True)
        (page / "index.html").write_text(f'<a href="/freesound/previews/1/{number}_5-hq.mp3">')
    write_noise(root / "site/soundbible/grab.php")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield {name: f"http://127.0.0.1:{server.server_port}/{name}" for name in SOURCES}
        server.shutdown()
