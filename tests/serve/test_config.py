import json
import os
from unittest import mock
from urllib.parse import unquote, urlsplit

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpu_bgs.errors import InputError
from gpu_bgs.serve.config import load_config

DOOR = '[cameras.door]\nsource = "rtsp://me:hunter2@camera.example/1"\n'


@pytest.fixture
def load(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_text(text, encoding)
        return load_config(tmp_path / "site.toml")

    return load_text


def test_a_file_needs_only_cameras(load, tmp_path):
    config = load(DOOR)
    assert (config.listen, config.token) == (("127.0.0.1", 8750), None)
    assert (config.state_dir, config.events) == (tmp_path / "state", tmp_path / "events.jsonl")
    assert "hunter2" not in repr(config)


def test_a_mapping_writes_nothing_unasked(tmp_path):
    config = load_config({"cameras": {"a": {"source": tmp_path / "a.mp4"}}})
    assert (config.state_dir, config.events) == (None, None)
    assert config.cameras["a"].source == str(tmp_path / "a.mp4")


def test_a_camera_overrides_the_defaults(load):
    cameras = load(
        f"[defaults]\nsensitivity = 0.2\nmax_fps = 5\ntimeout = 20\n{DOOR}sensitivity = 1\n"
        '[cameras.yard]\nsource = "0"\ntimeout = 3\n'
    ).cameras
    door, yard = cameras["door"], cameras["yard"]
    assert (door.options.sensitivity, door.options.max_fps, door.timeout) == (1, 5, 20)
    assert (yard.options.sensitivity, yard.timeout, yard.source) == (0.2, 3, "0")


def test_paths_start_from_the_config_and_a_changed_mask_is_a_changed_camera(load, tmp_path):
    text = '[cameras.a]\nsource = "in/a.mp4"\nzones = { gate = "mask.png" }\n'
    cv2.imwrite(tmp_path / "mask.png", np.eye(8, dtype=np.uint8) * 255)
    before = load(text).cameras["a"]
    assert before.source == str(tmp_path / "in/a.mp4")
    assert before == load(text).cameras["a"]
    cv2.imwrite(tmp_path / "mask.png", np.tri(8, dtype=np.uint8) * 255)
    assert before != load(text).cameras["a"]


def test_the_zone_files_of_detect(load, tmp_path):
    half, corner = [[0, 0], [1, 0], [0, 1]], [[0, 0], [0.5, 0], [0, 0.5]]
    (tmp_path / "door.json").write_text(json.dumps({"zones": {"gate": half}, "exclude": [corner]}))
    for text in ('zones = "door.json"\nexclude = "door.json"', 'zones = "door.json"'):
        options = load(DOOR + text).cameras["door"].options
        assert (options.zones, options.exclude) == ({"gate": half}, [corner])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DOOR + "sensitivty = 0.4", r"cameras\.door\.sensitivty .* Did you mean 'sensitivity'"),
        (DOOR.replace("source", "sorce"), r"cameras\.door\.sorce .* Did you mean 'source'"),
        (DOOR.replace("cameras", "camera"), "camera is not .* Did you mean 'cameras'"),
        ("[defaults]\nmin-size = 4\n" + DOOR, r"defaults\.min-size .* Did you mean 'min_size'"),
        ("statedir = 'a'\n" + DOOR, "Did you mean 'state_dir'"),
        (DOOR + "listen = '127.0.0.1:80'", "top of the file"),
        ("sensitivity = 0.4\n" + DOOR, r"under \[defaults\]"),
        (DOOR + "sensitivity = 50", r"cameras\.door\.sensitivity must be a number from 0 to 1"),
        ("[defaults]\nmax_fps = '5'\n" + DOOR, r"defaults\.max_fps must be a number"),
        (
            DOOR + "zones.gate = [[0, 0], [640, 0], [0, 360]]",
            r"cameras\.door\.zones\.gate must be in fractions",
        ),
        (DOOR + "exclude = 'none.png'", r"cameras\.door\.exclude: cannot read"),
        (DOOR + "zones = 'none.json'", r"cameras\.door\.zones: cannot read .*none\.json"),
        (DOOR + "timeout = 0", r"cameras\.door\.timeout should be greater than 0"),
        ("backend = 'gpu'\n" + DOOR, "backend must be auto, cuda"),
        ("workers = 0\n" + DOOR, 'workers should be "auto" or a number'),
        ("workers = true\n" + DOOR, 'workers should be "auto" or a number'),
        ("listen = '8750'\n" + DOOR, "listen should be a host and a port"),
        ("listen = '0.0.0.0:8750'\n" + DOOR, "Add a token"),
        ("listen = '[::]:8750'\n" + DOOR, "Add a token"),
        ("events = 'site.toml'\n" + DOOR, "is an input"),
        ("[cameras.door]\n", r"cameras\.door\.source is missing"),
        ("", "no cameras"),
        ("[cameras]\ndoor = 'rtsp://me:hunter2@camera.example'", r"cameras\.door should be a table"),
        (DOOR.replace("[cameras.door]", "[[cameras]]"), "cameras should be a table"),
        (DOOR.replace("rtsp://", "rtsp:/"), "looks like a URL"),
        ("[cameras.door]\nsource = 'camera.example/live?pw=hunter2'", "looks like a URL"),
        ("[cameras.door]\nsource = 'camera.example:554/hunter2'", "looks like a URL"),
        ("[cameras.door]\nsource = 'rtsp//camera.example/hunter2'", "looks like a URL"),
        ("[cameras.door]\nsource = '<rtsp://camera.example/hunter2>'", "looks like a URL"),
        (DOOR.replace("camera.example", "${NO_SUCH_VARIABLE}"), r"door\.source .* NO_SUCH_VARIABLE"),
        (DOOR.replace('"', ""), "not valid TOML.*line 2"),
        (DOOR.replace("door", '"a\\nb"'), "one line of text"),
    ],
)
def test_a_mistake_is_named_and_shows_no_password(load, text, message):
    with pytest.raises(InputError, match=message) as caught:
        load(text)
    assert "hunter2" not in str(caught.value)


def test_files_from_windows(load):
    assert load(DOOR.replace("\n", "\r\n"), "utf-8-sig").cameras == load(DOOR).cameras
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(DOOR, "utf-16")


def test_another_address_takes_a_token(load, monkeypatch):
    monkeypatch.setenv("TOKEN", "")
    text = "listen = '0.0.0.0:1'\ntoken = '${TOKEN}'\n" + DOOR
    with pytest.raises(InputError, match="Add a token"):
        load(text)
    monkeypatch.setenv("TOKEN", "open sesame")
    assert load(text).token == "open sesame"


@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1))
def test_any_password_from_the_environment_reaches_the_camera_alone(password):
    with mock.patch.dict(os.environ, PASSWORD=password, KEY="k3y"):
        source = "rtsp://me:${PASSWORD}@camera.example/${KEY}"
        camera = load_config({"cameras": {"a": {"source": source}}}).cameras["a"]
    url = urlsplit(camera.source)
    assert (unquote(url.password), url.hostname, url.path) == (password, "camera.example", "/k3y")
    assert camera.hide_secrets(f"No {camera.source}") == "No rtsp://***@camera.example/***"
