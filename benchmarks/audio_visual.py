"""SPLICE on Arabic strings; every audio-visual system on GRID; and the speed of transcribing video."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import av
import numpy as np

import dinsift
from benchmarks.report import GRID_GRAMMAR, arabic_strings, data_folder, percents, print_header, print_row
from benchmarks.sweep import AVERAGED_SNRS, accuracies, mean_in_noise, print_sweep, print_sweep_header
from dinsift.data.corpus.manifest import read_manifest

SYSTEMS = ["gmm", "splice", "feature-fusion", "decision-fusion", "av-splice", "av-splice+lips"]


def measure_splice(data: Path, folder: Path) -> None:
    strings = arabic_strings(data, folder)
    print_sweep_header("Arabic strings, clean HMMs")
    for kind in ("wide", "plain"):
        model = dinsift.train(
            data / "arabic-train.tsv",
            system="splice",
            splice=kind,
            condition="clean",
            noise=data / "noise/train",
        )
        print_sweep(f"`splice`, {kind}", model, strings, data)


def measure_grid(data: Path, condition: str) -> dict[str, dinsift.Recognizer]:
    names = [*SYSTEMS, "lips"]
    trained = dinsift.train_systems(
        data / "grid-train.tsv", names, condition=condition, noise=data / "noise/train", grammar=GRID_GRAMMAR
    )
    models = dict(zip(names, trained, strict=True))
    test, noise = data / "grid-test.tsv", data / "noise/test-a"
    print_header(f"GRID, {condition}", "clean", "0 to 20 dB", "-5 dB")
    for name in SYSTEMS:
        own = accuracies(models[name], test, noise, ["clean", *AVERAGED_SNRS, -5])
        print_row(f"`{name}`", *percents([own["clean"]]), f"{mean_in_noise(own):.2f}", *percents([own[-5]]))
    silent = [
        accuracies(models["lips"], test, noise, [None]),
        accuracies(models["lips"], data / "grid-others-test.tsv", noise, [None], last_words=3),
    ]
    print_header("`lips`, no sound", "the known face", "other faces")
    print_row("", *percents(found[None] for found in silent))
    print(
        f"\n`decision-fusion` chose a sound weight of {models['decision-fusion'].model.scorer.gate[0, 0]:.1f}"
    )
    return models


def enlarged(clip: Path, folder: Path) -> Path:
    """The clip as H.264 at 1920 by 1080, with its sound."""
    with av.open(clip) as source, av.open(folder / clip.name, "w") as target:
        video, sound = (
            target.add_stream("libx264", 25),
            target.add_stream_from_template(source.streams.audio[0]),
        )
        video.codec_context.width, video.codec_context.height = 1920, 1080
        for packet in source.demux():
            if packet.stream.type == "video":
                for frame in packet.decode():
                    picture = frame.to_ndarray(width=1350, height=1080, format="rgb24")
                    wide = np.pad(picture, ((0, 0), (285, 285), (0, 0)), mode="edge")
                    target.mux(video.encode(av.VideoFrame.from_ndarray(wide, "rgb24")))
            elif packet.size:
                packet.stream = sound
                target.mux(packet)
        target.mux(video.encode())
    return folder / clip.name


def decode_only(clip: Path) -> None:
    with av.open(clip) as source:
        source.streams.video[0].codec_context.thread_count = 1
        for _ in source.decode():
            pass


def processor_seconds(work: Callable[[Path], object], clips: Sequence[Path]) -> float:
    work(clips[0])
    started = time.process_time()
    for clip in clips:
        work(clip)
    return time.process_time() - started


def measure_speed(recognizer: dinsift.Recognizer, data: Path, folder: Path) -> None:
    clips = [recording.path for recording in read_manifest(data / "grid-test.tsv")[:20]]
    print_header("`av-splice+lips`, one core", "times real time", "time over PyAV's decoding alone")
    for name, files in {"360 by 288": clips, "1080p": [enlarged(clip, folder) for clip in clips[:3]]}.items():
        ours, peer = processor_seconds(recognizer.transcribe, files), processor_seconds(decode_only, files)
        print_row(
            name,
            f"{sum(recognizer.transcribe(file).duration for file in files) / ours:.1f}",
            f"{ours / peer:.1f}",
        )


def count_mouths(data: Path) -> None:
    recordings = read_manifest(data / "grid-others-test.tsv")
    shares = [np.mean([mouth.picture is not None for mouth in each.mouths()]) for each in recordings]
    print_header("Other faces", "clips with a mouth", "pictures with a mouth")
    print_row(len(shares), sum(map(bool, shares)), f"{np.mean(shares):.1%}")


def main() -> None:
    data = data_folder(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        measure_speed(measure_grid(data, "multi")["av-splice+lips"], data, Path(folder))
        count_mouths(data)
        measure_grid(data, "clean")
        measure_splice(data, Path(folder))


if __name__ == "__main__":
    main()
