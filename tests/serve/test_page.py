"""The page's main paths: recording, training and listening."""

import json
import os

from playwright.sync_api import expect

import dinsift
from tests.serve.browsing import (
    download_model,
    get_results,
    get_status,
    press_button,
    record_take,
    run_pasted_code,
    save_words,
    send_request,
    start_training,
    write_audio,
)
from tests.serve.running import running
from tests.support import COMMANDS, DIGIT, DIGITS, jsgf, said


def test_empty_workspace_to_recognized_word_by_keyboard(open_page, microphone, whisper, tmp_path):
    workspace = tmp_path / "workspace"
    other_directory = tmp_path / "other"
    other_directory.mkdir()
    environment = os.environ | {"TMPDIR": str(other_directory), "DINSIFT_TOKEN": "open-sesame"}
    markup = "<img/src=x>"
    takes = {said(COMMANDS[0]): COMMANDS[0], markup: COMMANDS[4]}
    write_audio(microphone)
    with running(
        "--workspace", workspace, "--model", whisper, env=environment, cwd=other_directory
    ) as server:
        page = open_page(f"{server.url}/?token=open-sesame")
        save_words(page, *takes)
        expect(page.locator("#phrases li")).to_have_count(3)
        record_take(page, markup, "Not kept: it is silent")
        for phrase, take in takes.items():
            write_audio(microphone, 0.4, take)
            record_take(page, phrase, "Kept.")
        record_take(page, markup, "Kept.", f"Redo take 1 of {markup}")
        press_button(page, f"▶ 1 Play take 1 of {markup}")
        expect(get_status(page)).to_have_text("Playing.")
        start_training(page)
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(get_status(page)).to_contain_text("The model is ready", timeout=180_000)
        write_audio(microphone, 0.4, COMMANDS[5])
        press_button(page, "Listen")
        expect(page.locator("#results .word").first).to_contain_text(said(COMMANDS[5]))
        assert set(dinsift.load(download_model(page, tmp_path)).words) == set(takes)
        assert page.locator("img").count() == 0
    assert list(other_directory.iterdir()) == []
    assert len(list((workspace / "takes").iterdir())) == 3
    assert sorted(file.name for file in workspace.iterdir()) == [
        ".trained-on",
        ".trained-takes",
        "corpus.tsv",
        "model.dinsift",
        "takes",
        "unused takes.tsv",
        "words.txt",
    ]


def test_trial_grammar_shows_slots_and_survives_a_reload(open_page, microphone, server, tmp_path):
    write_audio(microphone, 0.5, DIGITS[0])
    grammar = jsgf(f"public <s> = <1..9> {{aisle}} <d> <d>; {DIGIT} // ''' \\\\ 😀")
    page = open_page(server.url)
    expect(page.locator("#model-summary")).to_contain_text("seven")
    expect(page.locator("#teaching")).to_be_hidden()
    page.get_by_text("Or try a grammar").click()
    press_button(page, "Try this grammar")
    expect(page.locator("#model-summary")).to_contain_text(
        "on trial in this window. Say, for example: eight, five"
    )
    page.get_by_label("JSGF grammar").fill(grammar)
    press_button(page, "Try this grammar")
    expect(page.locator("#code")).to_contain_text("aisle")
    page.locator("#words").fill("one\ntwo")
    page.reload()
    expect(page.locator("#code")).to_contain_text("aisle")
    expect(page.get_by_label("JSGF grammar")).to_be_visible()
    expect(page.get_by_label("JSGF grammar")).to_have_value(grammar)
    expect(page.locator("#words")).to_have_value("one\ntwo")
    press_button(page, "Listen")
    expect(get_results(page).first.locator(".slot")).to_have_text(["intent: s", "aisle: 7"])
    assert run_pasted_code(page, tmp_path, DIGITS[0].path) == "seven three one s {'aisle': 7}"
    assert send_request(server, "PUT", "/api/words")[0] == 404


def test_trial_words_use_the_chosen_language(open_page, microphone, whisper, tmp_path):
    grammar_file = tmp_path / "codes.gram"
    grammar_file.write_text(jsgf("public <code> = 7 3 1 | lights on;"))
    write_audio(microphone, 0.5, COMMANDS[21])
    with running("--model", whisper, "--grammar", grammar_file) as server:
        page = open_page(server.url)
        assert run_pasted_code(page, tmp_path, DIGITS[0].path) == "7 3 1 code {}"
        page.locator("#words").fill("Вперёд\nНазад")
        page.get_by_label("Language").fill("ru")
        press_button(page, "Try these words")
        expect(page.locator("#code")).to_contain_text("language='ru'")
        press_button(page, "Listen")
        expect(page.locator("#results .word").first).to_contain_text("назад")
        assert run_pasted_code(page, tmp_path, COMMANDS[21].path) == "назад words {}"
        page.get_by_text("Or try a grammar").click()
        page.get_by_label("JSGF grammar").fill(jsgf("public <number> = <2..2>;"))
        page.get_by_label("Language").fill("de")
        press_button(page, "Try this grammar")
        expect(page.locator("#model-summary")).to_contain_text("zwei")


def test_camera_take_is_stored_as_video_and_outside_files_are_not_served(open_page, microphone, tmp_path):
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (tmp_path / "secret.wav").write_text("secret")
    (workspace / "corpus.tsv").write_text("path\ttext\n../secret.wav\tone\n")
    write_audio(microphone, 0.4, COMMANDS[0])
    with running("--workspace", workspace) as server:
        page = open_page(server.url)
        page.get_by_label("Use the camera").check()
        record_take(page, "one", "Not kept: no face was found")
        press_button(page, "Keep it anyway")
        expect(get_status(page)).to_have_text("Kept.")
        outside, inside = json.loads(send_request(server, "GET", "/api/state")[1])["workspace"]["takes"]
        assert send_request(server, "GET", f"/api/recordings/{outside['id']}")[0] == 404
        _, content = send_request(server, "GET", f"/api/recordings/{inside['id']}")
        assert content == (workspace / "takes/0001.webm").read_bytes()
        assert send_request(server, "POST", "/api/recordings?text=one", b"not audio")[0] == 400
        assert send_request(server, "DELETE", f"/api/recordings/{outside['id']}")[0] == 204
    assert (tmp_path / "secret.wav").read_text() == "secret"
