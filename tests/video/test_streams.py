"""Network sources, served on loopback, and their passwords."""

import base64
import logging
import socket
import threading
import traceback
from itertools import islice
from urllib.parse import unquote, urlsplit

import av
import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_bgs.errors import InputError
from gpu_bgs.video.addresses import escape_password, is_live, redact, webcam_device
from gpu_bgs.video.sources import open_source
from tests.video.footage import COUNT, encode, scene, sending


def test_a_stream_is_live_and_its_name_has_no_password(serve_http, video):
    host = serve_http(sending(video("late-start.ts").read_bytes()))
    with open_source(f"http://admin:hunter2@{host}/live") as source:
        assert (source.is_live, source.name) == (True, f"http://***@{host}/live")
        assert [frame.number for frame in islice(source, 30)] == list(range(1, 31))


@pytest.mark.parametrize("password", ["p@ss#1", "a/b?c", "two words", "pä+ß&=", "a%23b"])
def test_a_password_works_as_it_is_typed(serve_http, video, password):
    expected = "Basic " + base64.b64encode(f"me:{unquote(password)}".encode()).decode()

    def guard(handler):
        if handler.headers["Authorization"] == expected:
            return sending(video("late-start.ts").read_bytes())(handler)
        handler.send_response(401)
        handler.send_header("WWW-Authenticate", 'Basic realm="camera"')
        handler.end_headers()

    address = f"http://me:{password}@{(host := serve_http(guard))}/live"
    assert urlsplit(escape_password(address)).netloc.endswith(f"@{host}")  # Or another host is contacted.
    with open_source(address) as source:
        assert next(iter(source)).number == 1


@pytest.mark.parametrize("url", ["http://cam:80/a@b", "http://cam/?to=a@b", "rtsp://me:pw@[::1]:554/a@b"])
def test_an_at_sign_in_the_path_is_left_alone(url):
    assert escape_password(url) == url


def test_an_mjpeg_camera(serve_http):
    jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in scene()[:9]]
    head = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    body = b"".join(head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs)
    host = serve_http(sending(body, "multipart/x-mixed-replace; boundary=edge"))
    with open_source(f"http://{host}/") as source:
        assert source.is_live and next(islice(source, 5, None)).image.shape == (96, 128, 3)


def test_an_mjpeg_cameras_frames_are_timed_as_they_come(serve_http, monkeypatch):
    part = b"--edge\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % cv2.imencode(".jpg", scene()[0])[1].tobytes()
    host = serve_http(sending(part * 9, "multipart/x-mixed-replace; boundary=edge"))
    times = []
    monkeypatch.setattr("gpu_bgs.video.decoding.monotonic", lambda: 100 + len(times) / 2)
    with open_source(f"http://{host}/") as source:
        for frame in islice(source, 4):
            times.append(frame.time)
    assert times == [0, 0.5, 1, 1.5]


@pytest.mark.parametrize("end", [b"", b"#EXT-X-ENDLIST\n"])
def test_a_playlist_is_live_until_it_states_its_end(serve_http, video, end):
    playlist = b"#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:10,\n0.ts\n" + end

    def respond(handler):
        body = playlist if handler.path.endswith("m3u8") else video("late-start.ts").read_bytes()
        handler.send_response(200)
        handler.send_header("Content-Length", len(body))
        handler.end_headers()
        handler.wfile.write(body)

    with open_source(f"http://{serve_http(respond)}/a.m3u8") as source:
        assert source.is_live == (not end) and next(iter(source)).number == 1


def test_a_recording_at_a_url_is_not_live(serve_http, video):
    host = serve_http(sending(video("late-start.mkv").read_bytes()))
    with open_source(f"http://{host}/a.mkv") as source:
        assert not source.is_live and len(list(source)) == COUNT


def test_a_frozen_stream_is_given_up(serve_http, video):
    released = threading.Event()

    def freeze(handler):
        sending(video("late-start.ts").read_bytes())(handler)
        released.wait(30)

    with pytest.raises(InputError, match="no answer in time"):
        list(open_source(f"http://{serve_http(freeze)}/", timeout=0.3))
    released.set()


def test_sound_alone_does_not_keep_a_stream_alive(serve_http, tmp_path):
    data = encode(tmp_path / "both.ts", sound="aac").read_bytes()
    with av.open(tmp_path / "both.ts") as container:
        sound_id = container.streams.audio[0].id
    cells = [data[place : place + 188] for place in range(0, len(data), 188)]
    sound = b"".join(cell for cell in cells if int.from_bytes(cell[1:3]) & 0x1FFF == sound_id)

    def lose_the_picture(handler):
        sending(data)(handler)
        while True:
            handler.wfile.write(sound)

    with pytest.raises(InputError, match="no picture"):
        list(open_source(f"http://{serve_http(lose_the_picture)}/", timeout=1))


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_refused_connection_shows_no_password(scheme, caplog):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"{scheme}://admin:hunter2@127.0.0.1:{closed.getsockname()[1]}/?password=hunter2"
        with pytest.raises(InputError, match="refused") as caught:
            open_source(address)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value)) + caplog.text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://cam:554/a and http://cam/b", "rtsp://cam:554/a and http://cam/b"),
        ("Cannot open rtsp://me:p@ss/#1@cam/a: refused", "Cannot open rtsp://***@cam/a: refused"),
        ("rtsp://me:two words@cam/a", "rtsp://***@cam/a"),
        ("http://cam/video.cgi?user=me&pwd=x1&size=2", "http://cam/video.cgi?user=me&pwd=***&size=2"),
        ("rtsp://cam/user=me_password=x1_channel=1", "rtsp://cam/user=me_password=***"),
        ("http://cam/live?access_token=x1", "http://cam/live?access_token=***"),
        ("clips/me@home_key=1.mp4", "clips/me@home_key=1.mp4"),
    ],
)
def test_redact(text, shown):
    assert redact(text) == shown == redact(shown)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(min_codepoint=33, max_codepoint=126)))
def test_any_password_is_hidden_whole(password):
    assert redact(f"rtsp://admin:{password}@camera/1") == "rtsp://***@camera/1"


def test_a_number_is_a_webcam_unless_it_names_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert webcam_device("0") == webcam_device("/dev/video0") == "/dev/video0"
    assert is_live("0") and not is_live("1") and not is_live("0.mp4")
