"""Train the bundled head of the pretrained encoder. `src/dinsift/bundled/MODEL_CARD.md` describes it."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import safetensors.numpy

from dinsift.audio.mixing import noise_files, read_noises
from dinsift.augment.noise import store_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.models.encoder.head import BUNDLED_HEAD, Head
from dinsift.models.encoder.network import PRETRAINED, pretrained_encoder
from dinsift.models.whisper.download import model_folder
from dinsift.parallel import local_workers
from dinsift.units import MIXING_RATE
from scripts.encoder_head.alignment import aligned, chosen_recordings
from scripts.encoder_head.examples import Sources, shard
from scripts.encoder_head.fitting import fit

_SHARDS = 40  # each has ten minutes


def save(head: Head) -> None:
    stored = head.store()
    arrays = {name: np.ascontiguousarray(array) for name, array in stored.arrays.items()}
    safetensors.numpy.save_file(arrays, BUNDLED_HEAD, {"settings": json.dumps(stored.settings)})


def main(data: Path) -> None:
    recordings = chosen_recordings(data)
    with local_workers(None, len(recordings)) as workers:
        utterances = [each for each in workers.map(aligned, recordings) if each and each.words]
    talk, events = (
        [each.read(MIXING_RATE) for each in read_manifest(data / name)[::step]]
        for name, step in (("voices-train.tsv", 2), ("events-train.tsv", 1))
    )
    # The babble is made of the voices of `talk-test`.
    files = [
        each for each in noise_files([data / "noise/train", data / "noise/extra"]) if each.stem != "babble"
    ]
    with tempfile.TemporaryDirectory() as folder:
        sources = Sources(utterances, talk, events, store_noises(Path(folder), read_noises(files)))
        encoder = pretrained_encoder(model_folder(PRETRAINED))
        shards = [shard(encoder, sources, number) for number in range(_SHARDS)]
    save(fit(shards))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
    main(parser.parse_args().data)
