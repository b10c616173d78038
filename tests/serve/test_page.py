"""An operator's jobs on the page, in a real browser."""

import contextlib
import json
import re
import signal
import sys
import tomllib
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from gpu_bgs.options import Options
from tests.browser import DESKTOP, PHONE, chromium, new_page, wait_until
from tests.serve.rig import Server, film, free_port

expect = pytest.importorskip("playwright.sync_api", reason="These tests need the extra `dev`.").expect
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These tests use Linux's signals.")
both_widths = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])

ODD_NAME = '../<img src=x onerror="document.title=1"> & {"é"}\\#?'
PORCH = [[0.05, 0.3], [0.95, 0.3], [0.95, 1], [0.05, 1]]
GATE = [[0.5, 0.2], [0.5, 1]]
NOON = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
IS_LOADED = "(image) => image.naturalWidth > 0"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory, walk):
    """Four files that have been read, a dead camera, and an old log with an event each hour for 100 hours."""
    folder = tmp_path_factory.mktemp("site")
    old = [{"camera": "old", "type": "motion_end", "time": NOON + 3600 * hour + 5} for hour in range(100)]
    old = [event | {"start": event["time"] - 5, "duration": 5} for event in old]
    (folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in old))
    cameras = {
        "door": {"source": walk, "clips": True, "zones.porch": PORCH, "lines.gate": GATE},
        "Downstairs hall": walk,
        "Café Tromsø": film(folder / "inside.mp4", seconds=5, walks=[(3, 6)]),
        ODD_NAME: walk,
        "yard": f"rtsp://127.0.0.1:{free_port()}/a",
    }
    with Server(folder, cameras) as server:
        server.wait_for_state("ended", *cameras.keys() - {"yard"})
        server.wait_for_state("down", "yard")
        yield server


@pytest.fixture
def visit(browser, server):
    with contextlib.ExitStack() as pages:

        def visit(view="", before=lambda page: None, **settings):
            page = pages.enter_context(new_page(browser, timezone_id="UTC", **settings))
            before(page)
            page.goto(f"{server.url}/#{view}")
            return page

        yield visit


def card(page, name):
    return page.locator("article").filter(has=page.get_by_text(name, exact=True))


def change_status(page, change):
    def answer(route):
        status = route.fetch().json()
        change(status)
        route.fulfill(json=status)

    page.route("**/status", answer)


@both_widths
def test_what_set_off_that_event(visit, screen):
    page = visit(**screen)
    page.get_by_role("link", name="History").click()
    page.locator("select[name=camera]").select_option("door")
    tile = page.locator("#history li")
    expect(tile).to_have_text([re.compile("door.*Motion for .* in porch")])
    wait_until(tile.locator("img"), IS_LOADED)
    tile.click()
    wait_until(page.locator("dialog img"), IS_LOADED)
    wait_until(page.locator("dialog video"), "(video) => video.videoWidth === 160 && video.currentTime > 0")


def test_a_crossing_shows_the_picture_of_its_motion(visit):
    page = visit("history?type=line_cross&camera=door")
    page.get_by_text("Crossed gate to the left").click()
    wait_until(page.locator("dialog img"), IS_LOADED)


def test_history_by_zone_date_and_page(visit):
    page = visit("history")
    tiles = page.locator("#history li")
    page.locator("select[name=zone]").select_option("porch")
    expect(tiles).to_have_text([re.compile("^door")])
    page.goto(page.url.partition("?")[0] + "?camera=old")
    for count in (48, 96):
        expect(tiles).to_have_count(count)
        page.get_by_role("button", name="Older events").click()
    expect(tiles).to_have_count(100)
    expect(page.get_by_role("button", name="Older events")).to_be_hidden()
    page.get_by_label("From").fill("2024-05-01T23:00")
    page.get_by_label("To", exact=True).fill("2024-05-02T01:00")
    expect(tiles.locator("time")).to_have_text(["01:00:00", "00:00:00", "23:00:00"])
    expect(page.locator("#history h2")).to_have_text([re.compile("2 May 2024"), re.compile("1 May 2024")])
    page.get_by_label("From").fill("2030-01-01T00:00")
    expect(page.get_by_text("No events match.")).to_be_visible()


def test_names_stay_text(visit):
    page = visit()
    expect(page.locator("#summary")).to_have_text("5 cameras: 4 ended, 1 down")
    wait_until(card(page, ODD_NAME).locator("img"), IS_LOADED)
    card(page, ODD_NAME).locator("a").click()
    expect(page.locator("#camera-name")).to_have_text(ODD_NAME)
    page.locator("#camera-events li").first.click()
    wait_until(page.locator("dialog img"), IS_LOADED)
    assert page.title() == "1 down · gpu-bgs" and not page.locator("img[src=x]").count()


def test_the_filter_keeps_names_and_states_apart(visit):
    page = visit()
    names = page.locator("article:visible .name")
    page.get_by_role("button", name="down 1", exact=True).click()
    expect(names).to_have_text(["yard"])
    page.get_by_role("button", name="all 5").click()
    found = {
        "down": "Downstairs hall",
        " door ": "door",
        "cafe": "Café Tromsø",
        "TROMSO  café": "Café Tromsø",
    }
    for text, name in found.items():
        page.get_by_role("searchbox").fill(text)
        expect(names).to_have_text([name])


def test_among_forty_cameras_on_a_phone_those_that_are_down_are_on_the_first_screen(visit):
    def make_forty(status):
        up = status["cameras"][0] | {"state": "up", "frames": 0}
        down = up | {"state": "down", "since": status["time"] - 600, "reason": "Connection refused."}
        status["cameras"] = [(down if n % 9 == 3 else up) | {"name": f"camera {n}"} for n in range(40)]

    page = visit(before=lambda page: change_status(page, make_forty), **PHONE)
    down = page.locator("article[data-state=down]")
    expect(down).to_have_count(5)
    for each in down.all():
        expect(each).to_be_in_viewport(ratio=1)
        assert re.search(r"Down since .*\d:\d\d:\d\d \(10\smin\)", each.text_content())
        assert "frames/s" not in each.text_content()
    page.unroute_all(behavior="ignoreErrors")


def test_a_hung_server_is_shown_on_a_scrolled_page_until_it_is_back(visit, server):
    page = visit(viewport={"width": 390, "height": 400})
    expect(page.locator("article")).to_have_count(5)
    page.locator("aside").first.scroll_into_view_if_needed()
    server.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_text("The server does not answer")).to_be_in_viewport()
        expect(page.locator("#summary")).to_have_text("State unknown")
        expect(card(page, "yard").locator(".state")).to_have_css("background-color", "rgb(86, 95, 107)")
        assert page.evaluate("scrollY") > 200
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#problems li")).to_have_count(0)


def test_updates_outlive_an_exception_and_hung_pictures(visit):
    page = visit(before=lambda page: page.route("**/picture?*", lambda route: None))
    expect(page.locator("article.stale").first).to_be_visible()
    change_status(page, lambda status: status.update(cameras=[None]))
    expect(page.locator("#problems")).to_contain_text("may be out of date")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#problems li")).to_have_count(0)
    wait_until(card(page, "door").locator("img"), IS_LOADED)
    expect(page.locator("article.stale")).to_have_count(0)


def test_a_changed_token_is_named(browser, walk, tmp_path):
    listen = f"127.0.0.1:{free_port()}"
    with new_page(browser) as page:
        with Server(tmp_path, {"door": walk}, listen=listen, token="first") as server:
            server.wait_for(lambda: True)
            page.goto(f"http://anyone:first@{listen}/")
            wait_until(page.locator("#events img"), IS_LOADED)
            server.stop()
        with Server(tmp_path, {"door": walk}, listen=listen, token="second"):
            expect(page.locator("#problems")).to_contain_text("The token has changed")


def test_the_large_view_shows_objects(visit):
    page = visit("camera?name=Café Tromsø")
    expect(page.locator("#objects li")).to_have_text([re.compile(r"object \d+ moving")])
    # In the film's last frame the walker is 0.6 of the way across.
    is_on_the_walker = """(svg) => {
        const { x, width } = svg.querySelector("#boxes rect").getBBox();
        return svg.clientWidth > 800 && x < 0.6 * svg.clientWidth && 0.6 * svg.clientWidth < x + width;
    }"""
    wait_until(page.locator("#stage svg"), is_on_the_walker)


@both_widths
def test_drawing_gives_toml_to_paste(visit, screen):
    page = visit("camera?name=door", **screen)
    expect(page.locator("#shapes text")).to_have_text(["porch", "gate", "left", "right"])
    wait_until(page.locator("#stage img"), IS_LOADED)
    page.get_by_role("button", name="Draw zones and lines").click()

    def at(x, y):
        page.locator("#stage").scroll_into_view_if_needed()
        box = page.locator("#stage").bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def draw(button, *points):
        page.get_by_role("button", name=button).click()
        for point in points:
            (page.touchscreen.tap if screen is PHONE else page.mouse.click)(*at(*point))

    corners = [[0.2, 0.2], [0.8, 0.2], [0.8, 0.7]]
    draw("Add zone", *corners, corners[0])
    draw("Add line", [0.1, 0.6], [0.9, 0.6])
    draw("Exclude area", *corners)
    page.get_by_role("button", name="Finish").click()
    page.mouse.move(*at(*GATE[0]))
    page.mouse.down()
    page.mouse.move(*at(0.4, 0.1))
    page.mouse.up()
    page.get_by_label("Name of the zone").last.fill("porch")
    expect(page.locator("#mistake")).to_have_text("Two zones are named porch.")
    page.get_by_label("Name of the zone").last.fill('Côté "est".1')

    options = Options(**tomllib.loads(page.locator("#toml").input_value()))
    drawn = [
        options.zone_shapes['Côté "est".1'],
        options.exclude[0],
        options.lines["line1"],
        options.lines["gate"],
    ]
    wanted = [corners, corners, [[0.1, 0.6], [0.9, 0.6]], [[0.4, 0.1], GATE[1]]]
    for points, expected in zip(drawn, wanted, strict=True):
        assert list(map(list, points)) == [pytest.approx(point, abs=0.01) for point in expected]
    assert options.zone_shapes["porch"] == PORCH


def test_motion_that_goes_on_has_its_best_picture_so_far(browser, tmp_path, start_rtsp):
    """The film loops with so short a pause that its motion never ends."""
    rtsp = start_rtsp()
    source = rtsp.publish("road", film(tmp_path / "road.mp4", seconds=4, walks=[(1.5, 3.5)]))
    with (
        Server(tmp_path, {"road": {"source": source, "event_gap": 600}}) as server,
        new_page(browser) as page,
    ):
        server.wait_for(lambda: server.cameras()["road"]["snapshot"])
        page.goto(server.url)
        page.get_by_text("Motion began").click()
        wait_until(page.locator("dialog img"), IS_LOADED)


def test_drawing_keeps_a_zone_s_own_settings_and_leaves_masks_alone(browser, walk, tmp_path):
    cv2.imwrite(str(tmp_path / "lawn.png"), np.tri(60, 80, dtype=np.uint8) * 255)
    camera = {"source": walk, "zones.lawn": "lawn.png", "exclude": "lawn.png"}
    camera |= {"zones.porch.points": PORCH, "zones.porch.sensitivity": 0.7}
    with Server(tmp_path, {"door": camera}) as server, new_page(browser) as page:
        server.wait_for(lambda: True)
        page.goto(f"{server.url}/#camera?name=door")
        expect(page.locator("#shapes text")).to_have_text(["lawn", "porch", "excluded"])
        page.get_by_role("button", name="Draw zones and lines").click()
        text = page.locator("#toml").input_value()
    assert tomllib.loads(text) == {"zones": {"porch": {"points": PORCH, "sensitivity": 0.7}}}
    assert "# zones.lawn is a mask image" in text and "# exclude is a mask image" in text
