"""Zones and lines as flags and files."""

import json
from pathlib import Path

import pytest

from gpu_bgs import InputError
from gpu_bgs.detection.zone_files import read_shapes
from gpu_bgs.evaluation.synthetic import Scene, Walker
from gpu_bgs.video.writer import VideoWriter
from tests.objects.stage import HALVES, UPRIGHT

CORNER = [[0, 0], [0.1, 0], [0, 0.1]]
ALL = f"""
exclude = [{CORNER}]
lines.gate = {UPRIGHT["gate"]}
zones = {{ west = {HALVES["west"]}, east = {{ mask = "east.png" }} }}
"""


@pytest.mark.parametrize("option", ["zones", "exclude", "lines"])
def test_all_of_a_file_applies_whichever_option_names_it(tmp_path, option):
    (tmp_path / "all.toml").write_text(ALL)
    zones = {"west": HALVES["west"], "east": {"mask": tmp_path / "east.png"}}
    assert read_shapes({option: "all.toml"}, tmp_path.joinpath) == {
        "zones": zones,
        "exclude": [CORNER],
        "lines": UPRIGHT,
    }


def test_an_option_that_is_given_wins_over_a_file(tmp_path):
    (tmp_path / "all.toml").write_text(ALL)
    given = {"zones": "all.toml", "exclude": [HALVES["east"]], "lines": '{"other": [[0, 0.5], [1, 0.5]]}'}
    options = read_shapes(given, tmp_path.joinpath)
    assert options["exclude"] == [HALVES["east"]] and list(options["lines"]) == ["other"]


def test_a_zone_may_be_called_lines():
    assert read_shapes({"zones": json.dumps({"lines": CORNER})}) == {"zones": {"lines": CORNER}}


def test_a_file_without_the_option_is_named():
    with pytest.raises(InputError, match="no lines for `lines`"):
        read_shapes({"lines": json.dumps({"zones": HALVES})})


def test_detect_counts_crossings(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with VideoWriter("walk.mp4", fps=10) as video:
        for shot in Scene([Walker([(2, -0.1, 0.9), (5, 1.1, 0.9)])], size=(160, 120)).film(6, fps=10):
            video.write(shot.frame)
    Path("lines.json").write_text(json.dumps(UPRIGHT))
    for lines in ("lines.json", json.dumps(UPRIGHT)):
        (crossing,) = command("detect", "walk.mp4", "--lines", lines).events("line_cross")
        assert (crossing["line"], crossing["direction"]) == ("gate", "left")
        assert crossing["time"] == pytest.approx(3.5, abs=0.25)
