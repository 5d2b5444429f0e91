"""Videos made for the tests: a drawn mouth that follows the sound, and any pictures in any container."""

from fractions import Fraction

import av
import cv2
import numpy as np

from dinsift.features.mel import mel_powers
from tests.support import COMMANDS, RATE, said


def drawn_mouths(samples, times, seed=0, sway=0.02):
    """The lips open with the low bands, spread with the middle ones, and show teeth with the high ones."""
    rng, powers = np.random.default_rng(seed), mel_powers(samples, RATE)[:, :23]
    levels = np.add.reduceat(powers, [0, 4, 8, 12, 17], axis=1) ** 0.25
    levels /= levels.max() + 1e-9
    for time in times:
        low, first, second, third, high = levels[min(int(time * 100), len(levels) - 1)]
        low += sway * np.sin(7 * time)  # a living face is never quite still
        picture = np.full((56, 82, 3), (200, 160, 130), np.uint8)
        for axes, colour in (
            ((20 + 18 * second, 7 + 18 * low), (170, 70, 80)),
            ((12 + 20 * third, 1 + 14 * first), (50, 20, 20)),
            ((10, 8 * high), (240, 240, 230)),
        ):
            cv2.ellipse(
                picture,
                (41 * 16, 28 * 16),
                [int(16 * a) for a in axes],
                0,
                0,
                360,
                colour,
                -1,
                cv2.LINE_AA,
                4,
            )
        yield np.clip(picture + rng.normal(0, 2, picture.shape), 0, 255).astype(np.uint8)


def film(
    path,
    pictures,
    times,
    samples=None,
    *,
    codec="libx264",
    options=None,
    rate=30,
    rotation=0,
    sound_start=0.0,
    pixel_shape=None,
):
    pictures = list(pictures)
    default_options = {"crf": "18"} if codec.startswith("lib") else {}
    with av.open(str(path), "w") as container:
        if pictures:
            video = container.add_stream(codec, rate=rate, options=options or default_options)
            video.codec_context.height, video.codec_context.width, _ = pictures[0].shape
            video.codec_context.time_base = Fraction(1, rate if path.suffix == ".y4m" else 1000)
            if rotation:
                video.set_display_rotation(rotation)
            if pixel_shape:
                video.codec_context.sample_aspect_ratio = pixel_shape
        if samples is not None:
            sound = container.add_stream(
                "libopus" if path.suffix == ".webm" else "aac", rate=RATE, layout="mono"
            )
            frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "fltp", "mono")
            frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), round(sound_start * RATE)
            container.mux([*sound.encode(frame), *sound.encode()])
        for picture, time in zip(pictures, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame.time_base, frame.pts = Fraction(1, 1000), round(time * 1000)
            container.mux(video.encode(frame))
        if pictures:
            container.mux(video.encode())
    return path


def film_speech(path, samples, *, sound="same", times=None, sway=0.02, **options):
    times = np.arange(0, len(samples) / RATE, 1 / 25) if times is None else times
    return film(
        path,
        drawn_mouths(samples, times, sway=sway),
        times,
        samples if isinstance(sound, str) else sound,
        **options,
    )


def filmed_commands(folder):
    """Sound and video are separate files here, as in CENSREC-1-AV."""
    rows = ["path\ttext\tspeaker\tvideo"]
    for number, take in enumerate(COMMANDS):
        film_speech(folder / f"{number}.mp4", take.read(RATE), sound=None)
        rows.append(f"{take.path}\t{said(take)}\t{take.speaker}\t{number}.mp4")
    (folder / "corpus.tsv").write_text("\n".join(rows), encoding="utf-8")
    return folder / "corpus.tsv"
