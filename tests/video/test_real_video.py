"""Real faces, in the shapes in which video really comes."""

import cv2
import numpy as np
import pytest

from benchmarks.sweep import COMPARISON
from dinsift import Video
from dinsift.data.corpus.manifest import read_manifest
from dinsift.features.lips import STATIC, LipStream
from dinsift.video.pictures import read_pictures
from dinsift.video.reading import read_mouths
from dinsift.wer import ErrorCounts
from tests.filming import film
from tests.support import RATE, rows_of, said, train_quickly, write_manifest

TIMES = np.arange(75) / 25


@pytest.fixture(scope="module")
def takes(data):
    """A corner of GRID, so that training is quick."""
    return [take for take in read_manifest(data / "grid-train.tsv") if take.words[:2] == ("bin", "blue")]


@pytest.fixture(scope="module")
def model(takes, tmp_path_factory):
    corpus = write_manifest(tmp_path_factory.mktemp("grid") / "some.tsv", rows_of(takes))
    return train_quickly(corpus, system="av-splice+lips", gaussians=4, regions=32)


@pytest.fixture(scope="module")
def clip(takes):
    take = takes[3]  # the first that so small a model gets right as it is
    return np.array([picture for _, picture in read_pictures(take.path)]), take.read(RATE), said(take)


def at(times, pictures):
    return pictures[np.minimum(np.round(times * 25).astype(int), 74)], times


def shaken(pictures):
    for time, picture in zip(TIMES, pictures, strict=True):
        move = np.float32([[1, 0, 25 * np.sin(3 * time)], [0, 1, 10 * np.sin(5 * time)]])
        yield cv2.warpAffine(picture, move, (360, 288), borderMode=cv2.BORDER_REPLICATE)


VARIANTS = {
    "29.97 a second": lambda pictures: (*at(np.arange(90) / 29.97, pictures), {}),
    "30 a second": lambda pictures: (*at(np.arange(90) / 30, pictures), {}),
    "variable rate": lambda pictures: (*at(np.r_[TIMES[:30:2], TIMES[30:]], pictures), {}),
    "rotated": lambda pictures: (np.rot90(pictures, 1, (1, 2)), TIMES, {"rotation": -90}),
    "starting late": lambda pictures: (pictures[8:], TIMES[8:], {}),
    "MPEG-4": lambda pictures: (pictures, TIMES, {"codec": "mpeg4", "options": {"b": "600k"}}),
    "low quality": lambda pictures: (pictures, TIMES, {"options": {"crf": "30"}}),
    "larger": lambda pictures: (
        pictures.repeat(3, axis=1).repeat(3, axis=2),
        TIMES,
        {"options": {"preset": "ultrafast"}},
    ),
    "darker": lambda pictures: ((pictures * 0.6).astype(np.uint8), TIMES, {}),
    "hand-held": lambda pictures: (shaken(pictures), TIMES, {}),
}


def lip_movements(model, path):
    stream = LipStream(model.model.eigenlips, read_mouths(Video(path)), model.model.features)
    return stream.push(295, last=True)["lips"][40:, :STATIC].ravel()


def test_the_lips_alone_are_read(model, takes):
    """Without the lips, silence gives no words, and so 100% errors."""
    counts = ErrorCounts()
    for take in takes[:12]:
        result = model.transcribe(0 * take.read(RATE), RATE, video=take.mouths(), reject=False)
        counts += COMPARISON.tally(take.words, result.text.split())
    assert counts.word_error_percent < 10


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_same_lips_are_seen_and_the_same_words_heard(model, takes, clip, variant, tmp_path):
    original, sound, text = clip
    pictures, times, options = VARIANTS[variant](original)
    path = film(tmp_path / "a.mp4", pictures, times, sound, **options)
    assert model.transcribe(path).text == text
    # What so small a model reads from lips alone differs between processors, so the features are compared.
    explained = np.corrcoef(lip_movements(model, path), lip_movements(model, takes[3].path))[0, 1] ** 2
    assert explained > 0.5


def test_where_the_face_leaves_the_sound_is_used(model, takes, tmp_path):
    errors = {"face leaves": 0, "sound alone": 0}
    for take in takes[:6]:
        gone, sound = np.array([picture for _, picture in read_pictures(take.path)]), take.read(RATE)
        gone[30:55] = gone[0, 0, 0]
        path = film(tmp_path / "a.mp4", gone, TIMES, sound)
        missed = [mouth.picture is None for mouth in read_mouths(Video(path))]
        assert all(missed[30:55])
        assert not any(missed[:25] + missed[60:])
        result = model.transcribe(path)
        assert result.notes[0].startswith("no face was in view for 1")
        for name, each in zip(errors, (result, model.transcribe(sound, RATE)), strict=True):
            errors[name] += COMPARISON.tally(take.words, [word.word for word in each.best_guess]).word_errors
    assert errors["face leaves"] <= errors["sound alone"]


def test_a_voice_beside_a_resting_face_gives_no_words(model, clip, tmp_path):
    pictures, sound, _ = clip
    resting = np.resize(np.concatenate([pictures[-5:], pictures[:-6:-1]]), pictures.shape)
    assert model.transcribe(film(tmp_path / "a.mp4", resting, TIMES, sound)).text == ""


def test_a_mouth_is_found_on_every_unseen_face(data):
    for take in {take.speaker: take for take in read_manifest(data / "grid-others-test.tsv")}.values():
        assert np.mean([mouth.picture is not None for mouth in take.mouths()]) > 0.75
