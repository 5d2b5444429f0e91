"""The word list is the one source of what the page recognises, downloads and shows as code."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import dinsift
from dinsift.audio.files import encode_audio
from dinsift.data.workspace.folder import Workspace
from tests.serve.browsing import (
    download_model,
    get_results,
    get_status,
    press_button,
    recognize_files,
    run_pasted_code,
    save_words,
    send_request,
    start_training,
    write_audio,
)
from tests.serve.running import ask, replies, running
from tests.support import COMMANDS, DIGITS, RATE, ROOT, in_a_row, offline, pcm, run

# Each word's index within a speaker's five commands. Whisper cannot recognise these spellings.
COMMAND_INDEXES = {"qgo": 0, "qleft": 2, "qright": 3, "qstop": 4}
TAUGHT_PHRASES = ["qgo qleft", "qgo qright", "qstop"]


def get_speech(phrase, speaker_index=0):
    takes = [COMMANDS[5 * speaker_index + COMMAND_INDEXES[word]] for word in phrase.split()]
    return in_a_row(0.4, *(piece for take in takes for piece in (take, 0.1)), 0.4)


def add_takes(workspace, phrase):
    for speaker_index in range(3):
        workspace.add_take(encode_audio(get_speech(phrase, speaker_index), RATE, "wav"), ".wav", phrase)


def write_phrases(directory, *phrases):
    return [
        write_audio(directory / f"{phrase}.wav", get_speech(phrase), pause_seconds=0.5) for phrase in phrases
    ]


@pytest.fixture(scope="module")
def trained_template(whisper, tmp_path_factory):
    workspace = Workspace.open(tmp_path_factory.mktemp("trained"))
    for phrase in TAUGHT_PHRASES:
        add_takes(workspace, phrase)
    dinsift.train(workspace.manifest, effort="low", jobs=1).save(workspace.model)
    workspace.training_record.write_success(workspace.takes(), [])
    return workspace.directory


@pytest.fixture
def trained(trained_template, tmp_path):
    return Workspace(shutil.copytree(trained_template, tmp_path / "workspace"))


def test_live_stream_follows_saved_words_and_training(open_page, microphone, whisper, tmp_path):
    workspace = Workspace.open(tmp_path / "workspace")
    add_takes(workspace, "qstop")
    write_audio(microphone, 0.4, DIGITS[1], 2, get_speech("qstop"), pause_seconds=2)
    with running("--workspace", workspace.directory, "--model", whisper) as server:
        page = open_page(server.url)
        save_words(page, "qstop", "five")
        press_button(page, "Listen")
        expect(get_results(page).last.locator(".word")).to_contain_text("five")
        save_words(page, "qstop", "5")
        expect(page.locator("#results .word bdi").first).to_have_text("5")
        assert page.locator(".word", has_text="qstop").count() == 0
        start_training(page)
        expect(page.locator(".word", has_text="qstop").first).to_be_attached(timeout=180_000)
        expect(page.locator("#model-summary")).to_contain_text("and your takes")


def test_audio_in_progress_is_decoded_again_by_the_new_model(tmp_path):
    audio = pcm(in_a_row(12, DIGITS[0], 2))
    split_index = 2 * round(12.6 * RATE)
    (tmp_path / "words.txt").write_text("one two\n")
    with running("--workspace", tmp_path) as server, server.socket() as socket:
        assert all("partial" in reply for reply in replies(socket, audio[:split_index]))
        assert send_request(server, "PUT", "/api/words", b"seven three one")[0] == 200
        assert send_request(server, "GET", "/api/model")[0] == 200  # waits for the new model
        results = [*replies(socket, audio[split_index:]), ask(socket, {"eof": 1})]
    (result,) = (reply for reply in results if reply.get("text"))
    assert result["text"] == "seven three one"
    assert result["result"][0]["start"] == pytest.approx(12, abs=0.2)


def test_only_listed_phrases_are_accepted_by_page_download_and_code(open_page, trained, tmp_path):
    files = write_phrases(tmp_path, "qgo qleft", "qstop", "qleft", "qleft qgo", "qstop qgo qright")
    expected = ["qgo qleft", "qstop", "", "", ""]
    with running("--workspace", trained.directory, env=offline(tmp_path)) as server:
        page = open_page(server.url)
        assert recognize_files(page, *files) == expected
        recognizer = dinsift.load(download_model(page, tmp_path))
        assert [recognizer.transcribe(file).text for file in files] == expected
        assert run_pasted_code(page, tmp_path, files[0]) == "qgo qleft words {}"

        save_words(page, "qgo qleft", "qgo qright")
        assert recognize_files(page, *files[:2]) == ["qgo qleft", ""]
        assert "qstop" not in dinsift.load(download_model(page, tmp_path)).words

        save_words(page, "five", "seven three one")
        assert recognize_files(page, files[0], DIGITS[1].path) == ["", "five"]
        expect(page.locator("#model-summary")).to_contain_text("five, seven three one")
        assert run_pasted_code(page, tmp_path, DIGITS[1].path) == "five words {}"
        recognizer = dinsift.load(download_model(page, tmp_path))
        assert [recognizer.transcribe(take.path).text for take in DIGITS[:3]] == [
            "seven three one",
            "five",
            "",
        ]


def test_mixed_list_is_downloaded_whole_and_a_word_without_takes_is_typed_again(
    open_page, trained, whisper, tmp_path
):
    files = [*write_phrases(tmp_path, "qstop", "qgo qright"), DIGITS[1].path]
    with running("--workspace", trained.directory, "--model", whisper) as server:
        page = open_page(server.url)
        page.get_by_label("Language").fill("en-GB")
        save_words(page, *TAUGHT_PHRASES, "five", "it's {x} '''\\n")
        assert recognize_files(page, *files) == ["qstop", "qgo qright", "five"]
        expect(page.locator("#training-hints")).to_contain_text("Without takes, these stay typed: five")
        model_file = download_model(page, tmp_path)
        lines = run("transcribe", *files, "--model", model_file, "--format", "jsonl").stdout.splitlines()
        assert [json.loads(line)["text"] for line in lines] == ["qstop", "qgo qright", "five"]
        assert run_pasted_code(page, tmp_path, files[0]) == "qstop words {}"

        for take_number in (3, 2, 1):
            press_button(page, f"× Remove take {take_number} of qstop")
        expect(page.locator("#training-hints")).to_contain_text("these stay typed: qstop, five")
        assert recognize_files(page, *files) == ["", "qgo qright", "five"]
        assert dinsift.load(download_model(page, tmp_path)).transcribe(files[0]).text == ""

        send_request(server, "POST", "/api/recordings?text=qstop&anyway=1", DIGITS[4].path.read_bytes())
        assert recognize_files(page, files[0]) == [""]  # the model has not learnt the new take
        press_button(page, "Bring back the last removed take of qstop")
        expect(page.locator("#phrases li", has_text="qstop")).to_contain_text("2 of 3, taught")
        assert recognize_files(page, files[0]) == ["qstop"]


@pytest.fixture(scope="module")
def offline_server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("offline")
    with running("--workspace", directory / "workspace", env=offline(directory)) as server:
        yield server, Workspace(directory / "workspace")


def test_saving_keeps_the_edits_of_another_tab(open_page, offline_server):
    server, workspace = offline_server
    first_tab = open_page(server.url)
    save_words(first_tab, "one", "two")
    second_tab = open_page(server.url)
    expect(second_tab.locator("#words")).to_have_value("one\ntwo")
    second_tab.locator("#words").fill("one\ntwo\nfour")
    save_words(first_tab, "two", "three")
    expect(first_tab.locator("#model-summary")).to_contain_text("two, three")
    second_tab.reload()
    press_button(second_tab, "Save words")
    expect(get_status(second_tab)).to_contain_text("Another window had added: three.")
    for tab in (first_tab, second_tab):
        expect(tab.locator("#words")).to_have_value("two\nfour\nthree")
    assert workspace.words.read_text() == "two\nfour\nthree\n"
    assert send_request(server, "PUT", "/api/words?revision=old", b"five")[0] == 409


def test_each_line_is_one_phrase(open_page, offline_server):
    server, _ = offline_server
    page = open_page(server.url)
    expect(page.locator("#model-summary")).to_contain_text("In use")
    save_words(page, "Text", "", "Yes, please", "no, thanks", "Note:", "a;b", "1,000", "Words")
    page.reload()
    expect(page.locator("#phrases b")).to_have_text(
        ["text", "yes please", "no thanks", "note", "a b", "1,000", "words", "The room's noise"]
    )


@pytest.mark.parametrize(
    ("line", "language", "message"),
    [
        ("two", "jp", 'there is no language "jp"'),
        ("#", "en", "these lines cannot be pronounced: #"),
        ("...", "en", 'line 2, "...", has no words'),
        ("a " * 21, "en", "line 2 has 21 words"),
    ],
)
def test_invalid_list_is_refused_before_saving(open_page, offline_server, line, language, message):
    server, workspace = offline_server
    send_request(server, "PUT", "/api/words", b"nine")
    page = open_page(server.url)
    expect(page.locator("#words")).to_have_value("nine")
    page.get_by_label("Language").fill(language)
    save_words(page, "one", line, expected_status=message)
    expect(page.locator("#words")).to_have_value(f"one\n{line}")
    assert (workspace.words.read_text(), workspace.read_language()) == ("nine\n", None)


@pytest.mark.parametrize(
    ("model", "word_list"),
    [
        ("version-1/gmm.dinsift", "Назад; стоп\n"),
        ("version-2/gmm.dinsift", "# Commands\n1. назад\n2. стоп\n"),
        ("version-2/gmm.dinsift", None),
    ],
    ids=["separators", "numbered", "no word list"],
)
def test_workspace_of_an_earlier_release_opens_whole(open_page, tmp_path, model, word_list):
    directory = tmp_path / "workspace"
    (directory / "takes").mkdir(parents=True)
    rows = ["path\ttext\tspeaker"]
    for number, take in enumerate(COMMANDS[1:5:3], start=1):
        (directory / f"takes/{number:04}.wav").write_bytes(encode_audio(take.read(RATE), RATE, "wav"))
        rows.append(f"takes/{number:04}.wav\t{take.words[0]}\t")
    (directory / "corpus.tsv").write_text("\n".join(rows) + "\n", "utf-8")
    shutil.copy(ROOT / "tests/models" / model, directory / "model.dinsift")
    if word_list:
        (directory / "words.txt").write_text(word_list, "utf-8")
    stored_files = {path: path.read_bytes() for path in directory.rglob("*.*")}
    audio_path = write_audio(tmp_path / "string.wav", 0.4, COMMANDS[1], 0.1, COMMANDS[4], pause_seconds=0.5)
    with running("--workspace", directory, env=offline(tmp_path)) as server:
        page = open_page(server.url)
        expect(page.locator("#words")).to_have_value("назад\nстоп")
        expect(page.locator(".take")).to_have_count(2)
        assert recognize_files(page, audio_path) == ["назад стоп"]
        download_model(page, tmp_path)
        assert run_pasted_code(page, tmp_path, audio_path) == "назад стоп words {}"
    assert {path: path.read_bytes() for path in directory.rglob("*.*")} == stored_files
