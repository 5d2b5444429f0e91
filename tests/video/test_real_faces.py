"""A model of one face meets every clip of six others, and learns one of them without transcripts."""

import numpy as np
import pytest
import soundfile

import dinsift
from benchmarks.lips import LEARNT_CLIPS, errors, learnt_face, videos_for
from benchmarks.report import GRID_GRAMMAR
from dinsift import CorpusError
from dinsift.audio.mixing import read_noises
from dinsift.data.corpus.manifest import read_manifest
from dinsift.video.pictures import read_pictures
from tests.filming import film
from tests.support import RATE, rows_of, run, write_manifest


@pytest.fixture(scope="module")
def models(data, tmp_path_factory):
    """A third of GRID, so that training is quick."""
    takes = read_manifest(data / "grid-train.tsv")[::3]
    corpus = write_manifest(tmp_path_factory.mktemp("grid") / "some.tsv", rows_of(takes))
    options = {
        "effort": "low",
        "gaussians": 4,
        "regions": 32,
        "example_seconds": 5000,
        "grammar": GRID_GRAMMAR,
    }
    return dinsift.train_systems(corpus, ["av-splice+lips", "splice"], noise=data / "noise/train", **options)


@pytest.fixture(scope="module")
def others(data):
    return read_manifest(data / "grid-others-test.tsv")


@pytest.fixture(scope="module")
def known(data):
    return read_manifest(data / "grid-test.tsv")[::3]


@pytest.fixture(scope="module")
def noises(data):
    return read_noises(data / "noise/test-a")


@pytest.mark.parametrize("snr", ["clean", 5, -5])
def test_no_video_of_an_unseen_speaker_costs_over_two_points(models, others, known, noises, snr):
    (lips, splice), videos = models, videos_for(others, known)
    found = {kind: errors(lips, others, own, noises, snr).word_error_percent for kind, own in videos.items()}
    assert found["no video"] == errors(splice, others, videos["no video"], noises, snr).word_error_percent
    assert max(found.values()) <= found["no video"] + 2, found


def test_the_known_face_keeps_its_lips_and_another_does_no_harm(models, others, known, noises):
    found = {
        kind: errors(models[0], known, own, noises, -5, 0) for kind, own in videos_for(known, others).items()
    }
    assert found["its own face"].word_errors < found["no video"].word_errors / 2
    assert found["another person's face"].word_error_percent <= found["no video"].word_error_percent + 2


def test_a_note_says_that_the_face_is_unknown(models, others):
    notes = [models[0].transcribe(each.path, video=each.mouths()).notes for each in others]
    assert np.mean([any("does not know this face" in note for note in own) for own in notes]) >= 0.9


def test_a_face_is_learnt_from_one_video_without_a_transcript(models, others, noises, tmp_path):
    clips = [each for each in others if each.speaker == "s2"]
    learnt, rest = clips[:LEARNT_CLIPS], [each for each in clips[LEARNT_CLIPS:] for _ in noises]
    pictures = [picture for each in learnt for _, picture in read_pictures(each.path)]
    sound = np.concatenate([np.pad(each.read(RATE), (0, RATE))[: 3 * RATE] for each in learnt])
    video = film(tmp_path / "me.mp4", pictures, np.arange(len(pictures)) / 25, sound)
    models[0].save(tmp_path / "old.dinsift")
    done = run("train", video, "--from", tmp_path / "old.dinsift", "--out", tmp_path / "new.dinsift")
    assert "The sound labelled" in done.stderr
    adapted, videos = dinsift.load(tmp_path / "new.dinsift"), videos_for(rest, rest)
    with_video, without = (
        errors(adapted, rest, videos[kind], noises, -5) for kind in ("its own face", "no video")
    )
    assert with_video.word_errors <= 0.7 * without.word_errors


def test_more_of_the_known_face_leaves_its_components_alone(models, known, tmp_path):
    adapted = learnt_face(models[0], known[:2], tmp_path)
    assert adapted.model.eigenlips is models[0].model.eigenlips


def test_too_little_to_learn_a_face_from_is_refused(models, others, tmp_path):
    soundfile.write(tmp_path / "voice.wav", others[0].read(RATE), RATE)
    for corpus, words in ((tmp_path, 0), (others[0].path, 6)):
        with pytest.raises(
            CorpusError, match=f"only {words} words were heard clearly beside a face; film about a minute"
        ):
            dinsift.adapt(models[0], corpus)
