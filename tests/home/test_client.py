import logging
import shutil
import ssl
import subprocess

import pytest

from dinsift import DinsiftError
from dinsift.home.client import ConnectionSettings, open_connection
from dinsift.home.snapshot import fetch_snapshot
from tests.home.mock_server import TOKEN, run_mock_server
from tests.support import run


def read_snapshot(url, ca_file=None):
    with open_connection(ConnectionSettings(url, TOKEN, ca_file)) as connection:
        return fetch_snapshot(connection)


@pytest.mark.parametrize(
    ("entry", "expected_names"),
    [
        ({"original_name": "Lamp"}, ["Lamp"]),
        ({"original_name": "Lamp", "name": "Desk"}, ["Desk"]),
        ({"original_name": "Lamp", "device_id": "strip"}, ["Strip Lamp"]),
        ({"original_name": "Lamp", "device_id": "strip", "name": "Desk"}, ["Strip Desk"]),
        ({"original_name": "Lamp", "device_id": "strip", "name": ""}, ["Strip"]),
        ({"original_name": "Lamp", "device_id": "strip", "next_name_part": "area"}, ["Lamp"]),
        ({"original_name": "Lamp", "device_id": "outlet"}, ["Strip Outlet Lamp"]),
        ({"original_name": "Lamp", "device_id": "outlet in an area"}, ["Outlet Lamp"]),
        ({"device_id": "outlet"}, ["Strip Outlet"]),
        ({"original_name": "Lamp", "aliases": [" Desk "]}, ["Desk"]),
        ({"original_name": "Lamp", "aliases": ["Desk", None]}, ["Desk", "Lamp"]),
        ({"original_name": "Lamp", "aliases": []}, []),
        ({"original_name": "Lamp", "is_exposed": False}, []),
        ({}, []),
    ],
)
def test_entity_names_are_those_of_assist(home_assistant, entry, expected_names):
    home_assistant.add_device("strip", "PS-100", name_by_user="Strip")
    home_assistant.add_device("outlet", "Outlet", parent_device_id="strip")
    home_assistant.add_device("outlet in an area", "Outlet", parent_device_id="strip", next_name_part="area")
    home_assistant.add_entity("light.lamp", **entry)
    assert [
        entity.name for entity in read_snapshot(home_assistant.url).entities if entity.name
    ] == expected_names


def test_unregistered_entity_has_its_state_name(home_assistant):
    home_assistant.states = {
        "light.a": {"friendly_name": "Lamp"},
        "cover.side_gate": {"device_class": "gate"},
    }
    home_assistant.exposed_entity_ids = list(home_assistant.states)
    assert read_snapshot(home_assistant.url).entities == [
        ("Lamp", "light", ""),
        ("side gate", "cover", "gate"),
    ]


def test_answers_are_found_in_nested_actions(home_assistant):
    def build_action(sentences, key="action"):
        return {
            key: "assist_satellite.ask_question",
            "data": {"answers": [{"id": "a", "sentences": sentences}]},
        }

    home_assistant.configs = {
        "automation.a": {"actions": [{"choose": [{"sequence": [build_action(["yes", "sure"])]}]}]},
        "script.b": {"sequence": [build_action("no", "service"), build_action("never") | {"enabled": False}]},
        "automation.deleted": None,
    }
    assert read_snapshot(home_assistant.url).answers == ["no", "sure", "yes"]


@pytest.mark.parametrize(
    ("path", "websocket_path"),
    [
        *((path, "/api/websocket") for path in ("/", "/api", "/api/", "/api/websocket")),
        *((path, "/core/websocket") for path in ("/core", "/core/api", "/core/websocket")),
    ],
)
def test_url_may_be_a_base_or_an_api_url(home_assistant, path, websocket_path):
    home_assistant.websocket_path = websocket_path
    home_assistant.areas = ["Attic"]
    assert read_snapshot(home_assistant.url + path).areas == ["Attic"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_self_signed_certificate_needs_the_ca_option(tmp_path):
    certificate = tmp_path / "certificate.pem"
    key = tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=home"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with run_mock_server(context) as mock:
        mock.areas = ["Attic"]
        with pytest.raises(DinsiftError, match="--home-assistant-ca FILE"):
            read_snapshot(mock.url)
        assert read_snapshot(mock.url, certificate).areas == ["Attic"]
        with pytest.raises(DinsiftError, match="not a PEM certificate"):
            read_snapshot(mock.url, key)


def test_token_is_not_logged_or_redirected(home_assistant, caplog):
    with caplog.at_level(logging.DEBUG):
        read_snapshot(home_assistant.url)
        with pytest.raises(DinsiftError, match="HTTP 302"):
            read_snapshot(f"{home_assistant.url}/moved")
    assert len(home_assistant.connections) == 1
    assert TOKEN not in caplog.text + repr(ConnectionSettings(home_assistant.url, TOKEN))


@pytest.mark.parametrize(
    ("url", "token", "message"),
    [
        ("{}", "wrong-secret", "refused the token"),
        ("{}", "", "set DINSIFT_HOME_ASSISTANT_TOKEN"),
        ("{}/lovelace/0", TOKEN, "HTTP 404; use its base URL"),
        ("127.0.0.1:8123", TOKEN, "takes a URL such as http://"),
        ("http://user:secret@127.0.0.1", TOKEN, "takes a URL such as http://"),
    ],
)
def test_invalid_url_or_token_is_explained(home_assistant, url, token, message):
    result = run("serve", "--home-assistant", url.format(home_assistant.url), "--home-assistant-token", token)
    assert message in result.stderr
    assert "secret" not in result.stderr
