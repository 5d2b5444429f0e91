import numpy as np
import pytest
import soundfile

import dinsift
from dinsift import CorpusError, FeatureSettings, GrammarError, SettingsError
from dinsift.audio.mixing import Mixture, Noise
from tests.support import (
    COMMANDS,
    ORDERS,
    RATE,
    SPEECH,
    grammar,
    quiet,
    rows_of,
    said,
    train_quickly,
    write_manifest,
)

FEW = COMMANDS[:10]


def saved(recognizer, path):
    recognizer.save(path)
    return path.read_bytes()


def test_single_words_are_enough_to_hear_strings_from_new_voices(commands):
    assert commands.words == ("влево", "вперёд", "вправо", "назад", "стоп")
    assert [commands.transcribe(order.path).text for order in ORDERS] == list(map(said, ORDERS))


def test_longer_words_get_more_states_and_transitions_are_learnt(commands):
    states = commands.model.states
    assert states.lengths[states.number("вправо")] > states.lengths[states.number("стоп")]
    assert states.stay[1] > 0.9 > states.stay[4:].max() > states.stay[4:].min() + 0.1


def test_multi_condition_training_beats_clean_training_in_noise(commands):
    clean = train_quickly(SPEECH / "commands.tsv", condition="clean", jobs=1)
    rng = np.random.default_rng(0)
    white = Noise("white", rng.normal(size=10 * RATE).astype(np.float32))
    right = {commands: 0, clean: 0}
    for order in ORDERS * 3:
        speech = order.read(RATE)
        noisy = Mixture.draw(white, 0, len(speech), rng).render(speech)
        for recognizer in right:
            right[recognizer] += recognizer.transcribe(noisy, RATE).text == said(order)
    assert right[commands] >= max(14, right[clean] + 3)


def test_the_same_seed_gives_the_same_model_on_any_number_of_workers(commands_file, tmp_path):
    again = train_quickly(SPEECH / "commands.tsv", jobs=2)
    assert saved(again, tmp_path / "model") == commands_file.read_bytes()


def test_another_seed_gives_another_model(tmp_path):
    corpus = write_manifest(tmp_path / "few.tsv", rows_of(FEW[:2]))
    first, second = (train_quickly(corpus, seed=seed).model.scorer for seed in (1, 2))
    assert not np.array_equal(first.means[:20], second.means[:20])


def test_the_papers_settings_can_be_pinned():
    features = FeatureSettings(16000, "log", "mean-variance")
    recognizer = train_quickly(SPEECH / "commands.tsv", features=features, states_per_word=16, gaussians=32)
    assert recognizer.model.states.lengths == (16,) * 5
    assert recognizer.model.scorer.sizes[4:].max() > 8
    assert recognizer.transcribe(ORDERS[0].path).text == said(ORDERS[0])


def test_one_take_of_each_word_without_speakers_gives_a_model(tmp_path):
    corpus = write_manifest(tmp_path / "one.tsv", [(take.path, said(take)) for take in COMMANDS[:5]])
    recognizer = train_quickly(
        corpus, grammar=grammar("public <s> = (ВПЕРЁД | назад | влево | вправо | стоп) {go};")
    )
    recognizer.save(tmp_path / "model")
    for take in COMMANDS[5:10]:
        assert dinsift.load(tmp_path / "model").transcribe(take.path).utterances[0].slots == {
            "go": said(take)
        }


def test_every_unreadable_recording_is_named_with_its_line(tmp_path, caplog):
    (tmp_path / "text.wav").write_text("not sound")
    corpus = write_manifest(
        tmp_path / "train.tsv", [("gone.wav", "стоп"), *rows_of(FEW), ("text.wav", "стоп")]
    )
    with pytest.raises(
        CorpusError, match=r"(?s)tsv:2: .*gone\.wav: not found.*tsv:13: .*text\.wav: cannot be read"
    ):
        train_quickly(corpus)
    assert train_quickly(corpus, skip_bad=True).model.training["recordings"] == len(FEW)
    assert "train.tsv:2:" in caplog.text


def test_useless_clips_are_left_out_by_name(tmp_path, caplog):
    soundfile.write(tmp_path / "silent.wav", quiet(1), RATE)
    soundfile.write(tmp_path / "empty.wav", quiet(0), RATE)
    soundfile.write(tmp_path / "short.wav", FEW[0].read(RATE)[3000:4800], RATE)
    rows = [("silent.wav", "стоп"), ("empty.wav", "стоп"), ("short.wav", "вперёд назад"), (FEW[0].path, "")]
    recognizer = train_quickly(write_manifest(tmp_path / "train.tsv", rows + rows_of(FEW)))
    assert recognizer.model.training["recordings"] == len(FEW)
    for expected in (
        "silent.wav is silent",
        "empty.wav is too short",
        "short.wav is too short",
        "taught as sounds to reject: 1, such as",
    ):
        assert expected in caplog.text
    with pytest.raises(CorpusError, match="record them again: тихо"):
        train_quickly(write_manifest(tmp_path / "train.tsv", [("silent.wav", "тихо"), *rows_of(FEW)]))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"system": "magic"}, SettingsError, "choose from auto, gmm"),
        ({"gaussians": 33}, SettingsError, "from 1 to 32"),
        ({"condition": "noisy"}, SettingsError, "clean or multi"),
        ({"grammar": grammar("public <s> = стоп | go;")}, GrammarError, "the corpus lacks these words: go"),
        ({"noise": ["nowhere.wav"]}, dinsift.AudioError, "nowhere.wav: not found"),
    ],
)
def test_a_wrong_option_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        train_quickly(SPEECH / "commands.tsv", **options)
