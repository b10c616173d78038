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
from gpu_bgs.video.addresses import distinct_names, escape_password, is_live, redact, webcam_device
from gpu_bgs.video.sources import open_source
from tests.video.footage import COUNT, encode, scene, sending


def test_a_stream_is_live_and_its_name_has_no_password(serve_http, video):
    host = serve_http(sending(video("late-start.ts").read_bytes()))
    with open_source(f"http://admin:hunter2@{host}/live") as source:
        assert (source.is_live, source.name) == (True, f"http://***@{host}/***")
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
        ("rtsp://cam:554 and http://[::1]/***: refused", "rtsp://cam:554 and http://[::1]/***: refused"),
        ("Cannot open rtsp://me:two words@cam/a", "Cannot open rtsp://***@cam/***"),
        ("rtsp://me:1234 5@cam", "rtsp://***@cam"),
        ("rtsp://me:p@ss/#1@cam/a", "rtsp://***"),
        ("rtsp://me:secret", "rtsp://***"),
        ("http://cam/video.cgi?user=me&p=x&1' y", "http://cam/***"),
        ("srt://cam:9000?passphrase=x1", "srt://cam:9000/***"),
        ("rtsps://cam:7441/x1token", "rtsps://cam:7441/***"),
        ("rtsp://me:${PASSWORD}@${HOST}:554/a", "rtsp://***@${HOST}:554/***"),
        ("Cannot open rtsp:/me:secret@cam/a", "Cannot open rtsp:/***@cam/***"),
        ("me:secret@cam:554/a", "***@cam:554/***"),
        ("cache:http://me:secret@cam/a", "cache:http://***@cam/***"),
        ("12:30 at@home.mp4", "12:30 at@home.mp4"),
        ("clips/me@home_key=1.mp4", "clips/me@home_key=1.mp4"),
    ],
)
def test_redact(text, shown):
    assert redact(text) == shown == redact(shown)


@settings(derandomize=True, deadline=None)
@given(
    st.text(st.sampled_from("a1 '\"&@:/?#=%*.")),
    st.sampled_from(["me:{}@camera/1", "camera/{}", "camera?{}"]),
)
def test_any_secret_is_hidden_whole(middle, form):
    shown = redact("Cannot open rtsp://" + form.format(f"7{middle}Z"))
    assert shown.removeprefix("Cannot open rtsp://") in ("***", "***@camera/***", "camera/***")


def test_sources_that_look_alike_are_numbered():
    sources = ["rtsp://nvr/1?p=x", "a.mp4", "rtsp://nvr/2?p=x", "rtsp://cam/1"]
    assert distinct_names(sources) == ["rtsp://nvr/*** #1", "a.mp4", "rtsp://nvr/*** #2", "rtsp://cam/***"]


def with_length(body, length=None, content_type="image/jpeg"):
    def respond(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", content_type)
        handler.send_header("Content-Length", length or len(body))
        handler.end_headers()
        handler.wfile.write(body)

    return respond


def jpeg(index):
    return cv2.imencode(".jpg", scene()[index])[1].tobytes()


MJPEG = b"".join(b"--edge\r\nContent-Type: image/jpeg\r\n\r\n%b\r\n" % jpeg(index) for index in range(9))


@pytest.mark.parametrize("path", ["snapshot.jpg", "cgi-bin/snap?channel=1"])
def test_a_snapshot_url_is_a_slow_camera(serve_http, path):
    answers = iter(range(40, 50))
    host = serve_http(lambda handler: with_length(jpeg(next(answers)))(handler))
    with open_source(f"http://{host}/{path}", fps=20) as source:
        frames = list(islice(source, 4))
    assert source.is_live and [frame.number for frame in frames] == [1, 2, 3, 4] and frames[-1].time > 0.1
    assert all(cv2.absdiff(frame.image, scene()[39 + frame.number]).mean() < 3 for frame in frames)


def test_a_camera_may_answer_with_a_still_before_it_streams(serve_http):
    answers = iter([with_length(jpeg(0)), sending(MJPEG, "multipart/x-mixed-replace; boundary=edge")])
    with open_source(f"http://{serve_http(lambda handler: next(answers)(handler))}/", fps=20) as source:
        assert source.is_live and len(list(islice(source, 8))) == 8


@pytest.mark.parametrize(
    ("kind", "length"), [("parts", 123_456_789), ("plain", 99_999_999), ("ts", 2**31 - 1), ("ts", 2**62)]
)
def test_a_camera_that_promises_a_huge_length_is_live(serve_http, video, kind, length):
    body = {"parts": MJPEG, "plain": jpeg(0) * 9, "ts": video("late-start.ts").read_bytes()}[kind]
    with open_source(f"http://{serve_http(with_length(body, length, 'video/any'))}/") as source:
        assert source.is_live and source.duration is None and next(iter(source)).number == 1


def test_a_stream_that_states_its_true_length_is_a_recording(serve_http, video):
    with open_source(f"http://{serve_http(with_length(video('late-start.ts').read_bytes()))}/") as source:
        assert not source.is_live and len(list(source)) == COUNT


@pytest.mark.parametrize("scheme", ["rtsp", "http", "tcp"])
def test_a_camera_that_accepts_and_stays_silent_gives_no_answer(scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="no answer"):
        list(open_source(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/", timeout=0.2))


@pytest.mark.parametrize("begun", [b"", MJPEG[:50]])
def test_a_camera_that_falls_silent_after_its_headers_gives_no_answer(serve_http, begun):
    released = threading.Event()
    host = serve_http(lambda handler: (sending(begun)(handler), released.wait(30)))
    with pytest.raises(InputError, match="no answer"):
        list(open_source(f"http://{host}/", timeout=0.2))
    released.set()


def test_a_camera_that_hangs_up_is_named_as_that(serve_http):
    picture = cv2.imencode(".jpg", scene()[0])[1].tobytes()
    part = b"--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(picture), picture)
    host = serve_http(sending(part * 30, "multipart/x-mixed-replace; boundary=edge"))
    with pytest.raises(InputError, match="the connection broke"):
        list(open_source(f"http://{host}/"))


def test_a_number_is_a_webcam_unless_it_names_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert webcam_device("0") == webcam_device("/dev/video0") == "/dev/video0"
    assert is_live("0") and not is_live("1") and not is_live("0.mp4")
