"""Every audio-visual system, on synthetic speech with a drawn mouth."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import dinsift
from dinsift import CorpusError, Video
from dinsift.decoding.hmm.lip_scoring import LipScoring
from dinsift.decoding.hmm.states import FILLER
from dinsift.models.visual.stream_weights import fit_gate
from dinsift.video.mouths import Mouth
from dinsift.video.reading import read_mouths
from tests.filming import drawn_mouths, film, film_speech, filmed_commands
from tests.support import COMMANDS, ORDERS, RATE, SPEECH, run, said

SYSTEMS = [
    "lips",
    "feature-fusion",
    "decision-fusion",
    "av-splice",
    "av-splice+lips",
    "net",
    "net+av-splice+lips",
    "auto",
]
ORDER = ORDERS[0]
# It sways as much as a real face at rest. A lossy encoder would change that, and differently in each run.
RESTING = {"sway": 0.035, "options": {"crf": "0"}}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return filmed_commands(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="module")
def models(corpus):
    folder = corpus.parent
    trained = dinsift.train_systems(corpus, SYSTEMS, effort="low", gaussians=4, regions=16, jobs=1)
    for name, model in zip(SYSTEMS, trained, strict=True):
        model.save(folder / f"{name}.dinsift")
    return {name: dinsift.load(folder / f"{name}.dinsift") for name in SYSTEMS}


@pytest.fixture(scope="module")
def best(models):
    return models["av-splice+lips"]


@pytest.fixture(scope="module")
def speech():
    return np.pad(ORDER.read(RATE), RATE // 2)


def test_auto_finds_the_video(models):
    assert models["auto"].model.system == "av-splice+lips"
    assert "splice" in models["auto"].model.training["compared"]


def test_auto_does_without_a_camera_that_was_frozen(speech, tmp_path):
    film(tmp_path / "a.mkv", [*drawn_mouths(speech, [0])] * 50, np.arange(50) / 25, codec="ffv1")
    rows = [f"{take.path}\t{said(take)}\t{take.speaker}\ta.mkv" for take in COMMANDS]
    (tmp_path / "corpus.tsv").write_text("\n".join(["path\ttext\tspeaker\tvideo", *rows]), encoding="utf-8")
    recognizer = dinsift.train(tmp_path / "corpus.tsv", effort="low", gaussians=4, regions=16, jobs=1)
    assert "av-splice+lips" in recognizer.model.training["compared"]
    assert (recognizer.model.system, recognizer.reads_lips) == ("splice", False)


@pytest.mark.parametrize("system", SYSTEMS)
def test_each_system_uses_whatever_there_is(models, system, speech, tmp_path):
    files = {
        (): film_speech(tmp_path / "both.mp4", speech),
        ("there is no sound, so the lips alone were read",): film_speech(
            tmp_path / "mute.mp4", speech, sound=None
        ),
        ("there is no video, so the sound alone was used",): ORDER.path,
        ("no face was found, so the sound alone was used",): film(
            tmp_path / "wall.mp4", np.zeros((20, 120, 160, 3), np.uint8), np.arange(20) / 10, speech
        ),
    }
    for notes, file in files.items():
        result = models[system].transcribe(file)
        assert (result.text, result.notes) == (said(ORDER), notes)


def test_lips_carry_the_words_through_noise_that_drowns_the_sound(best, speech, tmp_path):
    noisy = speech + np.random.default_rng(0).normal(0, 12 * speech.std(), len(speech))
    video = film_speech(tmp_path / "a.mp4", speech, sound=None)
    assert best.transcribe(noisy, RATE).text != said(ORDER)
    assert best.transcribe(noisy, RATE, video=video).text == said(ORDER)


def test_a_voice_heard_while_the_face_is_still_is_not_transcribed(best, speech, tmp_path):
    other = ORDERS[3].read(RATE)
    mouth, sound = np.concatenate([0 * other, speech]), np.concatenate([other, speech])
    assert best.transcribe(sound, RATE).text == f"{said(ORDERS[3])} {said(ORDER)}"
    assert best.transcribe(film_speech(tmp_path / "a.mp4", mouth, sound=sound, **RESTING)).text == said(ORDER)


def test_where_the_video_ends_early_the_sound_goes_on(best, speech, tmp_path):
    result = best.transcribe(film_speech(tmp_path / "a.mp4", speech, times=np.arange(25) / 25))
    assert result.text == said(ORDER)
    seconds_without_face = float(re.match(r"no face was in view for ([\d.]+) of", result.notes[0])[1])
    assert seconds_without_face == pytest.approx(result.duration - 1, abs=0.1)  # the note rounds to 0.1 s


def test_where_the_sound_ends_early_the_lips_go_on(best, speech, tmp_path):
    result = best.transcribe(film_speech(tmp_path / "a.mp4", speech, sound=speech[:RATE]))
    assert result.text == said(ORDER)
    assert result.notes[0].startswith("the sound ends 1.")


def test_a_resting_mouth_is_given_as_the_reason_for_no_words(best, speech, tmp_path):
    result = best.transcribe(film_speech(tmp_path / "a.mp4", 0 * speech, sound=speech, **RESTING))
    assert (result.text, result.notes) == (
        "",
        ("the lips never moved, so no voice was taken to be this face's",),
    )


@pytest.mark.parametrize("system", [each for each in SYSTEMS if each != "lips"])
def test_over_a_frozen_picture_the_sound_is_heard_with_a_note(models, system, speech, tmp_path):
    times = np.arange(0, len(speech) / RATE, 1 / 25)
    result = models[system].transcribe(
        film(tmp_path / "a.mp4", [*drawn_mouths(speech, [0])] * len(times), times, speech)
    )
    assert result.text == said(ORDER)
    assert re.fullmatch(
        r"the lips were set aside for \d.\d s of speech, as the picture is frozen", *result.notes
    )


def test_a_frozen_picture_without_sound_gives_no_guess(best, speech, tmp_path):
    video = film(tmp_path / "a.mp4", [*drawn_mouths(speech, [0])] * 75, np.arange(75) / 25)
    assert best.transcribe(video, reject=False).text == ""


def test_without_lips_a_network_of_few_voices_cannot_veto_a_word(models):
    fusion = models["net+av-splice+lips"].model.scorer
    net, gaussians = np.full((2, 2, fusion.state_count), -50, np.float32)
    net[:, FILLER] = gaussians[:, -1] = 0
    fused = replace(fusion, weights=dict(zip(fusion.parts, (1, 0.2), strict=True))).combine(
        {"net": net, "av-splice+lips": gaussians, "seen": np.array([[1], [0]])}
    )
    assert fused.argmax(axis=1).tolist() == [FILLER.start, fusion.state_count - 1]


def test_lips_that_say_something_else_are_set_aside(best, speech, tmp_path):
    other = np.resize(np.pad(ORDERS[3].read(RATE), RATE // 2), len(speech))
    result = best.transcribe(film_speech(tmp_path / "a.mp4", other, sound=speech))
    assert result.text == said(ORDER)
    assert result.notes[0].endswith("as they do not move with the sound")


def test_the_size_of_the_blocks_changes_nothing(best, speech):
    long = np.tile(speech, 6)
    times = np.arange(0, len(long) / RATE, 1 / 25)
    pictures = (
        None if 5 < time < 6 else picture[:55, :81]
        for time, picture in zip(times, drawn_mouths(long, times), strict=True)
    )
    mouths = list(map(Mouth, times, pictures, strict=True))
    scoring = LipScoring(best.model, RATE, mouths)
    pieces = [scoring.push(block, last=False) for block in np.array_split(long, 23)]
    whole = LipScoring(best.model, RATE, mouths).push(long, last=True)
    assert np.concatenate([*pieces, scoring.push(long[:0], last=True)]) == pytest.approx(
        whole, rel=1e-3, abs=0.05
    )


@pytest.mark.parametrize("length", [0, 1, 500])
def test_next_to_nothing_gives_no_words(best, length, tmp_path):
    mouths = read_mouths(Video(film_speech(tmp_path / "a.mp4", np.zeros(RATE), sound=None, times=[0])))
    assert best.transcribe(np.zeros(length), RATE, video=mouths).text == ""


def test_the_gate_trusts_each_stream_where_it_is_right():
    rng = np.random.default_rng(0)
    truth, quiet = rng.integers(10, size=5000), rng.integers(2, size=5000)
    strengths = np.column_stack([2 * quiet, 1 + 0 * quiet])
    scores = strengths[:, :, None] * np.eye(10)[truth][:, None] + rng.standard_normal((5000, 2, 10))
    # For unit Gaussians, a stream's best weight is the distance by which its true state stands out.
    gate = fit_gate(
        np.column_stack([1 + 0 * quiet, quiet]).astype(np.float32), scores.astype(np.float32), truth
    )
    assert gate == pytest.approx(np.array([[0, 1], [2, 0]]), abs=0.15)


def test_a_corpus_without_video_is_refused_with_the_reason():
    with pytest.raises(CorpusError, match=r"commands\.tsv:\d+: .* has no video\nlip reading needs video"):
        dinsift.train(SPEECH / "commands.tsv", system="lips", jobs=1)


def test_the_command_takes_a_separate_video_and_says_what_was_missing(best, speech, tmp_path):
    best.save(model := tmp_path / "a.dinsift")
    video = film_speech(tmp_path / "a.mp4", ORDER.read(RATE), sound=None)
    both = run("transcribe", ORDER.path, "--video", video, "--mouth-only", "--model", model)
    assert (both.stdout, both.stderr) == (said(ORDER) + "\n", "")
    alone = run("transcribe", ORDER.path, "--model", model, "--format", "jsonl")
    assert json.loads(alone.stdout)["notes"] == ["there is no video, so the sound alone was used"]
    assert "there is no video" in alone.stderr
    assert "does not read lips" in run("transcribe", ORDER.path, "--video", video).stderr


def test_an_own_enhancer_in_av_splices_place_gets_the_lips(corpus):
    (corpus.parent / "lip_ideas.py").write_text(
        "def fit(states, pairs):\n    return {'width': next(iter(pairs))[0]['lips'].shape[1]}\n"
        "def apply(states, learnt):\n"
        "    return lambda each: {'mfcc': each['mfcc'] + 0 * each['lips'][:, [learnt['width'] - 1]]}\n"
    )
    (recipe := corpus.parent / "recipe.toml").write_text(
        'corpora.a = { train = "corpus.tsv", test = "corpus.tsv" }\n[[systems]]\nsystem = "av-splice"\n'
        'enhancer = "lip_ideas:apply"\nenhancer_trainer = "lip_ideas:fit"\nexample_seconds = 200\ngaussians = 2'
    )
    (row,) = dinsift.experiment(recipe, corpus.parent / "out", jobs=1)
    assert row["accuracy"] >= 90
