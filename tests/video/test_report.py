"""`gpu-bgs detect --report`, and the report in a real browser."""

import json
import re
import shutil
from pathlib import Path

import cv2
import pytest

from gpu_bgs.pipeline.report.review import Review
from gpu_bgs.pipeline.report.writing import Report
from tests.browser import DESKTOP, PHONE, chromium, new_page, wait_until
from tests.video import footage
from tests.video.test_recordings import WHOLE, table

ODD_NAME = "<img src=x onerror=alert(1)> é #1 %41 20240501_143000.mp4"
ODD_ZONE = "</script><b>{{ 1 }}"
ZONES = json.dumps({ODD_ZONE: WHOLE, "floor": [[0, 0.8], [1, 0.8], [1, 1]]})
LINES = json.dumps({"gate": [[0.35, 0], [0.35, 1]], "far": [[0.95, 0], [0.95, 1]]})


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def cells(rows):
    return [row.locator("th, td").all_inner_texts() for row in rows.all()[1:]]


def test_the_table_and_the_pictures(command, video):
    outcome = command("detect", video("plain.mp4"), "--report", "report")
    (row,) = table("report/events.csv")
    assert outcome.status == 0 and row["snapshot"] == outcome.events("motion_end")[0]["snapshot"]
    assert cv2.imread(f"report/{row['snapshot']}").shape == (96, 128, 3)
    (heat_map,) = Path("report").rglob("*heat*")
    colour = cv2.cvtColor(cv2.imread(str(heat_map)), cv2.COLOR_BGR2HSV)[..., 1]
    assert colour[25:35, 40:60].mean() > 80 and colour[60:].mean() < 5
    assert "not empty" in command("detect", video("plain.mp4"), "--report", "report").error


def test_it_names_the_sources_that_failed_and_takes_image_folders(command):
    Path("bad.mp4").write_bytes(b"nothing")
    folder = footage.save_images(Path("frames"))
    assert command("detect", "bad.mp4", folder, "--fps", 10, "--report", "report").status == 1
    assert "Cannot open bad.mp4" in Path("report/index.html").read_text()
    assert [row["camera"] for row in table("report/events.csv")] == ["frames"]


@pytest.mark.parametrize(("screen", "clips"), [(DESKTOP, ("--clips", "my clips")), (PHONE, ())])
def test_in_a_browser_offline(command, video, browser, screen, clips):
    for name in (ODD_NAME, "other.mp4"):
        shutil.copy(video("plain.mp4"), name)
    flags = "--zones", ZONES, "--lines", LINES, "--report", "report", *clips
    assert command("detect", ODD_NAME, "other.mp4", *flags).status == 0
    with new_page(browser, offline=True, **screen) as page:
        page.goto(Path("report/index.html").resolve().as_uri())
        assert page.locator(".recording h2").all_inner_texts() == [ODD_NAME, "other.mp4"]
        assert cells(page.locator("#r1 .zones tr")) == [[ODD_ZONE, "1", "1"], ["floor", "0", "0"]]
        assert cells(page.locator("#totals .lines tr")) == [["gate", "2", "0", "2"], ["far", "0", "0", "0"]]
        assert page.locator(".tiles b").all_text_contents() == ["14:30:03", "0:00:03"]
        page.locator(".track a").first.click()
        wait_until(page.locator(":target img"), "(image) => image.naturalWidth > 0")
        page.locator(":target").click()
        wait_until(page.locator("video"), "(video) => video.videoWidth === 128 && video.currentTime > 0")
        assert ("my%20clips" in page.locator("video").get_attribute("src")) == bool(clips)


def test_five_thousand_events(browser, tmp_path):
    zones = {name: {"events": 0, "entries": 0} for name in ("near", "far")}
    review = Review("road.mp4", end=50_000, zones=zones)
    for number in range(5000):
        start, duration, zone = 10 * number, 1 + number % 5, "far" if number % 100 else "near"
        event = {"camera": "road.mp4", "type": "motion_end", "id": number, "start": start, "objects": [1]}
        snapshot = f"pictures/{number}.jpg"
        review.count(
            event | {"time": start + duration, "duration": duration, "zones": [zone], "snapshot": snapshot}
        )
    Report(tmp_path, None, 2, 2).write([review])
    assert len(table(tmp_path / "events.csv")) == 5000
    with new_page(browser) as page:
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        page.goto((tmp_path / "index.html").as_uri() + "#e1-5000")
        wait_until(page.locator(":target"), "(tile) => tile.getBoundingClientRect().top < innerHeight")
        assert len(asked) < 1000
        page.locator("select").select_option(label="near")
        assert re.fullmatch(r"50 of 5.?000 shown", page.locator("output").inner_text())
        assert page.locator(".track a:not([hidden])").count() == 50
