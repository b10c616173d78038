import numpy as np
import pytest

from gpu_bgs import binarize, denoise
from gpu_bgs.video.stills import read_image, write_image
from tests.regions.pictures import blobs, letters, spoil

NOISY = spoil(letters()[:64, :96], 10, 0.05)


@pytest.fixture(autouse=True)
def run(command, tmp_path):
    (tmp_path / "in").mkdir()
    return lambda line: command(*line.split())


@pytest.mark.parametrize(
    ("suffix", "image"),
    [
        ("png", NOISY),
        ("tif", NOISY.astype(np.uint16) * 16),
        ("png", np.dstack([NOISY, NOISY[::-1], 255 - NOISY, NOISY]).astype(np.uint16) * 257),
    ],
)
def test_denoise_keeps_depth_and_channels(run, suffix, image):
    write_image(f"a.{suffix}", image)
    assert run(f"denoise a.{suffix} b.{suffix}").status == 0
    np.testing.assert_array_equal(read_image(f"b.{suffix}", keep_alpha=True), denoise(image), strict=True)


def test_flags_reach_the_functions(run):
    write_image("a.png", NOISY)
    assert run("denoise a.png b.png --elements square,lines --sigma 6 --no-repair").status == 0
    assert run("binarize a.png c.png --bright --levels 2").status == 0
    expected = denoise(NOISY, elements=["square", "lines"], sigma=6, repair=False)
    np.testing.assert_array_equal(read_image("b.png"), expected)
    np.testing.assert_array_equal(read_image("c.png"), binarize(NOISY, dark=False, levels=2))


def test_a_folder_gives_lossless_masks_and_a_bad_file_is_skipped(run, tmp_path):
    for name in ("a.jpg", "a.png", "c.JPG"):
        write_image(f"in/{name}", blobs(8)[0])
    (tmp_path / "in/b.png").write_text("not an image")
    outcome = run("binarize in out")
    assert outcome.status == 1
    assert "b.png" in outcome.err
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.jpg.png", "a.png", "c.png"]
    assert set(read_image("out/c.png").flat) == {0, 255}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("denoise in/a.tif in/a.tif", "is an input"),
        ("denoise in in", "is an input"),
        ("denoise in/a.tif in", "is an input"),
        ("denoise in/a.tif out.jpg", "uint16"),
        ("denoise in/a.tif out", "format"),
        ("denoise missing.png out.png", "missing.png"),
        ("binarize in out --levels 0", "levels"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(run, tmp_path, line, message):
    write_image("in/a.tif", NOISY.astype(np.uint16))
    outcome = run(line)
    assert outcome.status == 1
    assert message in outcome.err.splitlines()[-1]
    assert [path.name for path in tmp_path.rglob("*")] == ["in", "a.tif"]
    np.testing.assert_array_equal(read_image("in/a.tif"), NOISY)
