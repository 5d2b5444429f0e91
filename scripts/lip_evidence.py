"""Fit the `WEIGHTS` of `decoding/hmm/lip_evidence.py`, and print them. `docs/video.md` describes the method.

The clips must be of the face that the models know, and held out from their training.
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

import dinsift
from benchmarks.sweep import COMPARISON, mixture
from dinsift.audio.mixing import Noise, read_noises
from dinsift.audio.resampling import resample
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.decoding.hmm.gated_scoring import sound_scoring
from dinsift.decoding.hmm.lip_evidence import WEIGHTS, LipEvidenceStream
from dinsift.decoding.hmm.scoring import Scoring
from dinsift.features.lips import LipStream
from dinsift.units import FRAMES_PER_SECOND, MIXING_RATE, Floats
from dinsift.video.mouths import HEIGHT, WIDTH, Mouth

OTHER_VOICE = 1.25  # times as fast and as high
DROWNED_DB = -15
SOUNDS = (("clean", 1), (0, 1), (-5, 1), (DROWNED_DB, 1), (5, OTHER_VOICE), (-5, OTHER_VOICE))
# Each kind of video has an importance. The warps stand for another light and camera, a like face, and another face.
IMPORTANCES = {"own": 2, "relit": 0.5, "like face": 0.1, "other face": 1, "other clip": 1, "same start": 0.3}
WARPS = {"relit": 0.3, "like face": 0.6, "other face": 1.2}
DROWNED_IMPORTANCE = 0.1


class Example(NamedTuple):
    measures: Floats
    is_trusted: bool
    importance: float


def warped(mouths: Sequence[Mouth], strength: float, rng: np.random.Generator) -> list[Mouth]:
    """Return the mouths with another shape, place, colour and texture."""

    def field(spread: float) -> Floats:
        return cv2.resize(
            rng.normal(0, spread * strength, (3, 4)), (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC
        )

    y, x = np.mgrid[:HEIGHT, :WIDTH]
    wider, taller, gamma = rng.lognormal(0, strength * np.array([0.1, 0.15, 0.25]))
    x = WIDTH // 2 + (x - WIDTH // 2) * wider + rng.normal(0, 3 * strength) + field(2)
    y = (
        HEIGHT // 2
        + (y - HEIGHT // 2) * taller
        + rng.choice([-1, 1]) * rng.uniform(2, 8) * strength
        + field(2)
    )
    colours, texture = np.eye(3) + rng.normal(0, 0.06 * strength, (3, 3)), np.exp(field(0.12))[:, :, None]

    def changed(picture: Floats) -> Floats:
        moved = cv2.remap(
            picture, np.float32(x), np.float32(y), cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
        )
        return (255 * (moved / 255) ** gamma @ colours * texture).clip(0, 255).astype(np.uint8)

    return [Mouth(time, None if picture is None else changed(picture)) for time, picture in mouths]


def videos_for(number: int, clips: Sequence[Recording]) -> dict[str, list[Mouth]]:
    own, others = clips[number], [*clips[number + 1 :], *clips[:number]]
    same_start = next((each for each in others if each.words[:2] == own.words[:2]), others[-1])
    videos = {"own": own.mouths(), "other clip": others[0].mouths(), "same start": same_start.mouths()}
    rng = np.random.default_rng(number)
    return videos | {kind: warped(videos["own"], strength, rng) for kind, strength in WARPS.items()}


def examples_of(
    recognizer: dinsift.Recognizer, number: int, clips: Sequence[Recording], noises: Sequence[Noise]
) -> Iterator[Example]:
    model, videos = recognizer.model, videos_for(number, clips)

    def errors(scores: Floats) -> int:
        heard = recognizer.decoder.decode(scores, dinsift.Endpointing())
        return COMPARISON.tally(clips[number].words, heard).word_errors

    for snr, speed in SOUNDS:
        speech = resample(clips[number].read(MIXING_RATE), round(speed * MIXING_RATE), MIXING_RATE)
        sound = mixture(speech, number, noises, snr)
        by_sound = sound_scoring(model, MIXING_RATE).push(sound, last=True)
        heard = Scoring(model, MIXING_RATE, ()).push_with_features(sound, last=True)[1]
        without_lips = errors(by_sound)
        for kind, mouths in videos.items():
            lips = LipStream(
                model.eigenlips, [Mouth(time / speed, each) for time, each in mouths], model.features
            )
            features = heard | lips.push(len(by_sound), last=True)
            by_both = model.scorer.start().push(features, last=True)
            measures = LipEvidenceStream(model).push(by_sound, by_both, features, last=True).measures
            gain = without_lips - errors(by_both)
            yield Example(
                measures.sum(axis=0) / FRAMES_PER_SECOND,
                kind in ("own", "relit") or (kind == "like face" and gain > 0),
                IMPORTANCES[kind] * (abs(gain) + 0.5) * (DROWNED_IMPORTANCE if snr == DROWNED_DB else 1),
            )


def fitted(examples: Sequence[Example]) -> dict[str, float]:
    """There is no intercept, as the log odds of frames must add up to those of a clip."""
    regression = LogisticRegression(fit_intercept=False, solver="newton-cholesky")
    regression.fit(*map(np.array, zip(*examples, strict=True)))
    return dict(zip(WEIGHTS, regression.coef_[0].astype(float).round(1).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a manifest")
    parser.add_argument("noise", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()
    clips, noises = read_manifest(arguments.clips), read_noises(arguments.noise)
    pairs = product(map(dinsift.load, arguments.models), range(len(clips)))
    print(fitted([each for model, number in pairs for each in examples_of(model, number, clips, noises)]))


if __name__ == "__main__":
    main()
