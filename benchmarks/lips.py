"""The models that `auto` can choose for GRID: under faces that mislead, after learning a face, and with a camera."""

import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

import dinsift
from benchmarks.report import GRID_GRAMMAR, data_folder, percents, print_header, print_row
from benchmarks.sweep import mixture
from dinsift.audio.mixing import Noise, read_noises
from dinsift.data.conditions import Snr
from dinsift.data.corpus.manifest import read_manifest
from dinsift.data.corpus.recording import Recording
from dinsift.data.corpus.table import write_manifest
from dinsift.units import MIXING_RATE, Floats
from dinsift.video.mouths import Mouth
from dinsift.video.pictures import Image, read_pictures
from dinsift.wer import ErrorCounts, WordAligner

SYSTEMS = ["splice", "av-splice+lips", "net+av-splice+lips"]
SNRS = ("clean", 10, 5, 0, -5)
LEARNT_CLIPS = 10
LIVE_CLIPS = 40
WAIT_PICTURES = 50
BLOCK = MIXING_RATE // 20

Videos = Sequence[Sequence[Mouth]]


def errors(
    recognizer: dinsift.Recognizer,
    clips: Sequence[Recording],
    videos: Videos,
    noises: Sequence[Noise],
    snr: Snr | None,
    last_words: int = 3,
) -> ErrorCounts:
    """Each clip meets one of the noises, in turn."""
    counts, aligner = ErrorCounts(), WordAligner(last_words=last_words)
    for number, (clip, video) in enumerate(zip(clips, videos, strict=True)):
        sound = mixture(clip.read(MIXING_RATE), number, noises, snr)
        counts += aligner.tally(
            clip.words, recognizer.transcribe(sound, MIXING_RATE, video=video, reject=False).text.split()
        )
    return counts


def videos_for(clips: Sequence[Recording], others: Sequence[Recording]) -> dict[str, Videos]:
    own = [each.mouths() for each in clips]
    return {
        "no video": [[]] * len(clips),
        "its own face": own,
        "a frozen picture": [
            [Mouth(time, video[len(video) // 2].picture) for time, _ in video] for video in own
        ],
        "another person's face": [others[number % len(others)].mouths() for number in range(len(clips))],
    }


def measure_guard(models: dict[str, dinsift.Recognizer], data: Path) -> None:
    known, unseen = (read_manifest(data / f"grid-{name}.tsv") for name in ("test", "others-test"))
    noises = read_noises(data / "noise/test-a")
    for title, clips, others, last_words, snrs in (
        ("Unseen speakers", unseen, known, 3, SNRS),
        ("The known speaker", known, unseen, 0, ("clean", 0, -5, None)),
    ):
        print_header(title, *("no sound" if snr is None else str(snr) for snr in snrs))
        videos = videos_for(clips, others)
        for name, model in models.items():
            for kind in videos if model.reads_lips else ["no video"]:
                found = (errors(model, clips, videos[kind], noises, snr, last_words) for snr in snrs)
                print_row(f"`{name}`, {kind}", *percents(100 - each.word_error_percent for each in found))


def learnt_face(
    recognizer: dinsift.Recognizer, clips: Sequence[Recording], folder: Path
) -> dinsift.Recognizer:
    write_manifest(folder / "face.tsv", [(each.path, "", "") for each in clips])
    return dinsift.adapt(recognizer, folder / "face.tsv")


def measure_faces(recognizer: dinsift.Recognizer, data: Path, folder: Path) -> None:
    """Each of the other clips meets every noise at -5 dB."""
    others, noises = read_manifest(data / "grid-others-test.tsv"), read_noises(data / "noise/test-a")
    print_header(
        f"`{recognizer.model.system}`, errors", "words", "before", "without video", "with video", "seconds"
    )
    for speaker in ("s2", "s3", "s5"):
        clips, started = [each for each in others if each.speaker == speaker], time.monotonic()
        adapted = learnt_face(recognizer, clips[:LEARNT_CLIPS], folder)
        seconds, rest = time.monotonic() - started, [each for each in clips[LEARNT_CLIPS:] for _ in noises]
        videos = videos_for(rest, rest)
        found = [
            errors(model, rest, videos[kind], noises, -5)
            for model, kind in (
                (recognizer, "its own face"),
                (adapted, "no video"),
                (adapted, "its own face"),
            )
        ]
        print_row(speaker, found[0].words, *(each.word_errors for each in found), f"{seconds:.0f}")


def filmed_session(clips: Sequence[Recording]) -> tuple[Floats, Iterator[Image], list[float]]:
    """Return the sound, 25 pictures a second at 640 by 512, and each clip's start. The face rests after each clip."""
    sounds = [
        np.pad(each.read(MIXING_RATE), (0, 3 * MIXING_RATE))[: (75 + WAIT_PICTURES) * MIXING_RATE // 25]
        for each in clips
    ]

    def pictures() -> Iterator[Image]:
        for clip in clips:
            own = [cv2.resize(picture, (640, 512)) for _, picture in read_pictures(clip.path)]
            resting = [*own[:-6:-1], *own[-5:]] * WAIT_PICTURES
            yield from [*own, *resting][: 75 + WAIT_PICTURES]

    return (
        np.concatenate(sounds),
        pictures(),
        [number * (75 + WAIT_PICTURES) / 25 for number in range(len(clips))],
    )


def listened(
    recognizer: dinsift.Recognizer, sound: Floats, pictures: Iterator[Image] | None
) -> tuple[list[tuple[dinsift.Utterance, float]], float]:
    """Return each utterance with the time at which a listener would have it, and the share of a core."""
    stream, given, shown, busy = recognizer.stream(MIXING_RATE, reject=False), [], 0, []

    def timed(work: Callable[..., object], *arguments: object) -> object:
        started = time.process_time()
        result = work(*arguments)
        busy[-1] += time.process_time() - started
        return result

    free_at = 0.0
    for start in range(0, len(sound), BLOCK):
        now = (start + BLOCK) / MIXING_RATE
        busy.append(0.0)
        while pictures and shown / 25 < now and (picture := next(pictures, None)) is not None:
            timed(stream.accept_picture, picture, shown / 25)
            shown += 1
        utterances = timed(stream.accept, sound[start : start + BLOCK])
        free_at = max(free_at, now) + busy[-1]
        given += [(each, free_at) for each in utterances if each.words]
    return given, sum(busy) / stream.duration


def measure_camera(recognizer: dinsift.Recognizer, data: Path) -> None:
    clips, noises = read_manifest(data / "grid-test.tsv")[:LIVE_CLIPS], read_noises(data / "noise/test-a")
    print_header(
        f"`{recognizer.model.system}`, live", "accuracy", "median delay", "longest", "share of a core"
    )
    for snr, has_camera in (("clean", False), ("clean", True), (0, False), (0, True)):
        speech, pictures, starts = filmed_session(clips)
        sound = np.concatenate(
            [mixture(each, number, noises, snr) for number, each in enumerate(np.split(speech, len(clips)))]
        )
        given, load = listened(recognizer.warmed_up(), sound, pictures if has_camera else None)
        heard = [word.word for each, _ in given for word in each.words]
        counts = WordAligner().tally([word for each in clips for word in each.words], heard)
        ends = [
            start + recognizer.align(clip.path, " ".join(clip.words)).words[-1].end
            for start, clip in zip(starts, clips, strict=True)
        ]
        # A sentence is answered by the last utterance that starts before it ends.
        delays = [
            max((at for each, at in given if each.words[0].start < end), default=end) - end for end in ends
        ]
        print_row(
            f"{snr}, {'with' if has_camera else 'without'} the camera",
            *percents([100 - counts.word_error_percent]),
            *(f"{each:.2f}" for each in (np.median(delays), max(delays), load)),
        )


def main() -> None:
    data = data_folder(__doc__).resolve()
    *trained, chosen = dinsift.train_systems(
        data / "grid-train.tsv", [*SYSTEMS, "auto"], noise=data / "noise/train", grammar=GRID_GRAMMAR
    )
    print(f"`auto` chose {chosen.model.system}. Held-out word errors %: {chosen.model.training['compared']}")
    measure_guard(dict(zip(SYSTEMS, trained, strict=True)), data)
    with tempfile.TemporaryDirectory() as folder:
        measure_faces(chosen, data, Path(folder))
    measure_camera(chosen, data)


if __name__ == "__main__":
    main()
