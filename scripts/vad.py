"""Train the bundled voice activity detector. `src/dinsift/bundled/MODEL_CARD.md` describes it."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from torch import nn

from dinsift.audio.files import read_audio
from dinsift.audio.mixing import at_power, looped, noise_files, read_noises, sound_files
from dinsift.audio.resampling import resample
from dinsift.audio.vad import speech_power, word_frames
from dinsift.augment.noise import NoiseSource, store_noises
from dinsift.augment.reverberation import in_room, through_channel
from dinsift.augment.synthetic_noise import filler_sound
from dinsift.convolution import Shape
from dinsift.data.corpus.manifest import read_manifest
from dinsift.decoding.vad import BUNDLED_VAD, LEAD_FRAMES
from dinsift.features import spectrum
from dinsift.features.mel import MelStream
from dinsift.models.net.model import SOUND, TRUNK
from dinsift.models.net.network import STEP, Network
from dinsift.parallel import local_workers
from dinsift.seeds import generator
from dinsift.units import HOP, MIXING_RATE, Floats, db_to_power

# Recordings to draw from each list. The babble of noise/train is left out, as it is made of the coffee orders.
_LISTS = {
    "read-train": 150,
    "voices-train": 150,
    "learners-train": 400,
    "commands-train": 700,
    "arabic-train": 400,
}
_FRAMES = 720
_SHARDS = 120
_EXAMPLES_A_SHARD = 60
_EPOCHS = 8
_BATCH = 16
_WIDTH = 80
_HANGOVER_FRAMES = 7  # to each side, so that the gaps within a word count as speech
_SPEECH_WEIGHT = 1.5


class Detector(Network):
    def __init__(self) -> None:
        nn.Module.__init__(self)
        self.towers = nn.ModuleDict()
        self._add(
            SOUND,
            (Shape(5, 1, step=STEP, bands=5, band_step=2), spectrum.VIEWS, 8),
            (Shape(3, 2, bands=3, band_step=2), 8, 16),
            (Shape(), 16 * spectrum.BANDS // 4, _WIDTH),
        )
        # The layers look only back, so that the end of speech is known soon.
        blocks = [Shape(3, 2 * spacing, spacing=spacing, residual=True) for spacing in (1, 2, 4, 8, 16, 1)]
        self._add(TRUNK, *((shape, _WIDTH, _WIDTH) for shape in blocks), (Shape(rectified=False), _WIDTH, 2))


def shard(data: Path, noises: tuple[Path, ...], number: int) -> tuple[Floats, Floats]:
    rng, clips = generator(0, "vad", number), []
    for name, count in _LISTS.items():
        recordings = read_manifest(data / f"{name}.tsv")
        for at in rng.integers(len(recordings), size=count // 20):
            clips.append(recordings[at].read(MIXING_RATE))
    events = [
        read_audio(each.path, MIXING_RATE)
        for each in read_manifest(data / "events-train.tsv")[number % 8 :: 8]
    ]
    rooms = [read_audio(file, MIXING_RATE) for file in sound_files(data / "rooms/train")[number % 15 :: 15]]
    crowd = np.concatenate([at_power(each, 1) for each in clips[:14]])
    source = NoiseSource(noises, crowd, wild=True)
    examples = [example(clips, source, crowd, events, rooms, rng) for _ in range(_EXAMPLES_A_SHARD)]
    return np.stack([each[0] for each in examples]), np.stack([each[1] for each in examples])


def example(
    clips: list[Floats],
    source: NoiseSource,
    crowd: Floats,
    events: list[Floats],
    rooms: list[Floats],
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    length = _FRAMES * HOP
    speech, labels = np.zeros(length, np.float32), np.zeros(_FRAMES)
    at = int(rng.uniform(0, rng.choice([0.3, 5])) * 100) if rng.random() < 0.85 else _FRAMES
    while at < _FRAMES - 50:
        clip = resample(clips[rng.integers(len(clips))], MIXING_RATE * rng.choice([0.9, 1, 1.1]), MIXING_RATE)
        frames = min(len(clip) // HOP, _FRAMES - at, int(rng.integers(120, 500)))
        start = int(rng.integers(len(clip) // HOP - frames + 1))
        loud = word_frames(clip) - start
        labels[at + loud[(loud >= 0) & (loud < frames)]] = 1
        gain = db_to_power(rng.normal(0, 3)) / (speech_power(clip) + 1e-12)
        speech[at * HOP : (at + frames) * HOP] = clip[start * HOP : (start + frames) * HOP] * np.sqrt(gain)
        at += frames + int(rng.uniform(0.2, 4) * 100)
    if (chance := rng.random()) < 0.2 and speech.any():
        room = rooms[rng.integers(len(rooms))]
        room = room[np.abs(room).argmax() :][:MIXING_RATE]
        wet = np.fft.irfft(np.fft.rfft(speech, 160_000) * np.fft.rfft(room, 160_000))[:length].astype(
            np.float32
        )
        speech = wet * np.float32(np.sqrt(speech_power(speech) / speech_power(wet)))
    elif chance < 0.5:
        speech = through_channel(in_room(speech, rng) if rng.random() < 0.5 else speech, rng)
    noise = at_power(source.draw(length, rng), 1)
    if rng.random() < 0.15:  # synthetic babble runs backwards, and a real crowd does not
        voices = sum(
            looped(crowd, start, length) for start in rng.integers(len(crowd), size=rng.integers(6, 20))
        )
        noise = noise * np.float32(rng.random()) + at_power(voices, 1)
    snr_db = rng.uniform(-5, 20) if rng.random() < 0.75 else rng.uniform(20, 90)
    sound = speech + at_power(noise, 1 / db_to_power(snr_db))
    if rng.random() < 0.3:
        other = (events[rng.integers(len(events))] if rng.random() < 0.6 else filler_sound(rng))[
            : length // 2
        ]
        start = rng.integers(length - len(other))
        sound[start : start + len(other)] += other * np.sqrt(
            db_to_power(rng.uniform(-15, 3)) / (speech_power(other) + 1e-12)
        )
    if rng.random() < 0.15:
        sound = resample(resample(sound, MIXING_RATE, 8000), 8000, MIXING_RATE)
    powers = MelStream(MIXING_RATE, spectrum.BANDS).push(sound.astype(np.float32) / 20, last=True)
    widened = np.convolve(labels, np.ones(2 * _HANGOVER_FRAMES + 1), "same") > 0
    closed = np.convolve(~widened, np.ones(2 * _HANGOVER_FRAMES - 3), "same") == 0
    return spectrum.spectrum(powers, LEAD_FRAMES).astype(np.float16), closed[STEP // 2 :: STEP]


def main(data: Path) -> None:
    files = [
        file for file in noise_files([data / "noise/train", data / "noise/extra"]) if file.stem != "babble"
    ]
    with tempfile.TemporaryDirectory() as folder, local_workers(None, _SHARDS) as workers:
        noises = store_noises(Path(folder), read_noises(files))
        shards = list(workers.map(partial(shard, data, noises), range(_SHARDS)))
    features, labels = (torch.from_numpy(np.concatenate(column)) for column in zip(*shards, strict=True))
    torch.manual_seed(0)
    torch.set_num_threads(1)
    network = Detector()
    adam = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(adam, 6e-3, _EPOCHS * len(features) // _BATCH)
    for epoch in range(_EPOCHS):
        losses = []
        for rows in torch.randperm(len(features)).split(_BATCH):
            posteriors = network(features[rows].float()).flatten(0, 1)
            loss = nn.functional.nll_loss(
                posteriors, labels[rows].flatten().long(), torch.tensor([1, _SPEECH_WEIGHT])
            )
            adam.zero_grad()
            loss.backward()
            adam.step()
            schedule.step()
            losses.append(loss.item())
        print(f"Epoch {epoch + 1}: cross-entropy {np.mean(losses):.3f}", flush=True)
    stored = network.eval().export().store()
    safetensors.numpy.save_file(dict(stored.arrays), BUNDLED_VAD, {"settings": json.dumps(stored.settings)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of recordings that docs/benchmarks.md describes")
    main(parser.parse_args().data)
