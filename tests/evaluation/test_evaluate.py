import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from gpu_bgs.evaluation.synthetic import Conditions, Scene, Walker, switch

WALKER = Walker([(0.1, 0.1, 0.95), (0.4, 0.9, 0.95)], height=0.7)
SHOTS = list(
    Scene([WALKER], switch(Conditions(), (0.25, Conditions(gain=0.5))), size=(96, 72)).film(0.4, fps=30)
)
TRUTHS = [shot.truth for shot in SHOTS]
BLANKS = [np.zeros_like(truth) for truth in TRUTHS]


def write_images(folder, pattern, images, first=1):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, first):
        cv2.imwrite(f"{folder}/{pattern % number}", image)


def write_cdnet(folder, truths=TRUTHS, scored="1 12\r\n"):
    write_images(f"{folder}/input", "in%06d.png", [shot.frame for shot in SHOTS])
    write_images(f"{folder}/groundtruth", "gt%06d.png", truths)
    Path(folder, "temporalROI.txt").write_text(scored, encoding="utf-8")


def write_video(path, images):
    pytest.importorskip("av")
    from gpu_bgs.video.writer import VideoWriter

    Path(path).parent.mkdir(exist_ok=True)
    with VideoWriter(path, fps=30, lossless=path.endswith(".mkv")) as writer:
        for image in images:
            writer.write(image)


def moving(truths):
    return np.count_nonzero(np.array(truths) == 255)


@pytest.fixture
def methods(command):
    def run(*arguments):
        status, output, messages = command("evaluate", *arguments, "--json")
        assert status == 0, messages
        return json.loads(output)["methods"]

    return run


def test_we_beat_the_peers_through_a_switch_and_the_table_says_what_the_json_does(command, methods):
    write_cdnet("set/room [red]")
    overall = {name: method["overall"] for name, method in methods("set").items()}
    assert overall["gpu_bgs"]["f_measure"] > max(overall[peer]["f_measure"] for peer in ("MOG2", "KNN"))
    assert all(row["frames"] == 12 and row["frames_per_second"] > 0 for row in overall.values())
    table = command("evaluate", "set")[1]
    assert "room [red]" in table
    assert all(f"{row[metric]:.4f}" in table for row in overall.values() for metric in ("f_measure", "pwc"))


def test_detector_options_reach_the_detector(methods):
    write_cdnet("room")
    found = [
        methods("room", "--method", "paper", "--init-frames", frames, "--no-peers") for frames in (2, 12)
    ]
    assert [list(each) for each in found] == [["gpu_bgs"]] * 2
    assert [each["gpu_bgs"]["clips"]["room"]["tp"] > 0 for each in found] == [True, False]


def test_only_the_regions_of_interest_are_scored_and_the_last_frame_counts(methods):
    write_cdnet("room", scored="\ufeff5 10")
    region = np.zeros((72, 96, 3), np.uint8)
    region[:, :50] = 255
    cv2.imwrite("room/ROI.bmp", region)
    write_images("all", "bin%06d.png", [blank + 255 for blank in BLANKS[4:10]], first=5)
    counts = methods("room", "--results", "All=all")["All"]["clips"]["room"]
    expected = moving([truth[:, :50] for truth in TRUTHS[4:10]])
    assert [counts[name] for name in ("tp", "fp", "fn", "tn")] == [expected, 6 * 72 * 50 - expected, 0, 0]


def test_a_trimmed_copy_scores_the_same_frames_and_says_what_it_lacks(command):
    write_cdnet("room", scored="5 12")
    for number in (1, 2, 12):
        Path(f"room/input/in{number:06d}.png").unlink()
    _, output, messages = command("evaluate", "room", "--json", "--results", "Truth=room/groundtruth")
    assert json.loads(output)["methods"]["Truth"]["clips"]["room"]["tp"] == moving(TRUTHS[4:11])
    assert "lacks 1 of the frames" in messages


def test_clips_are_averaged_by_category_and_then_the_categories(methods):
    for title, masks in [("day/a", TRUTHS), ("day/b", TRUTHS), ("night/a", BLANKS)]:
        write_cdnet(f"set/{title}")
        write_images(f"masks/{title}", "bin%06d.png", masks)
    theirs = methods("set", "--results", "Theirs=masks")["Theirs"]
    assert {name: row["f_measure"] for name, row in theirs["categories"].items()} == {"day": 1, "night": 0}
    assert theirs["overall"]["f_measure"] == 0.5
    assert theirs["overall"]["frames_per_second"] is None
    for only, titles in [
        ("day", ["day/a", "day/b"]),
        ("a", ["day/a", "night/a"]),
        ("night/a,b", ["day/b", "night/a"]),
    ]:
        assert list(methods("set", "--only", only)["KNN"]["clips"]) == titles


@pytest.mark.parametrize("dataset", ["set", "set/yard.v2.mp4"])
def test_a_video_and_its_truth_video_with_masks_in_any_form(methods, dataset):
    write_video("set/yard.v2.mp4", [shot.frame for shot in SHOTS])
    write_video("set/yard.v2.truth.mkv", [blank + 170 for blank in BLANKS[:5]] + TRUTHS[5:])
    write_video("video/yard.v2.mkv", TRUTHS)
    write_images("from0/yard.v2", "%d.png", TRUTHS, first=0)
    write_images("ones", "%d.png", [truth // 255 for truth in TRUTHS])
    found = methods(dataset, *(f"--results={name}={name}" for name in ("video", "from0", "ones")))
    for name in ("video", "from0", "ones"):
        assert found[name]["clips"]["yard.v2"]["tp"] == moving(TRUTHS[5:])
        assert found[name]["overall"]["f_measure"] == 1


def test_the_masks_of_detect_score_as_the_detector_does(command, methods):
    write_cdnet("room")
    assert command("detect", "room/input", "--fps", 30, "--masks", "masks")[0] == 0
    found = methods("room", "--results", "Stored=masks")
    assert found["Stored"]["overall"]["pwc"] == found["gpu_bgs"]["overall"]["pwc"]


def test_a_few_labelled_frames_are_matched_by_their_numbers(methods):
    write_images("room/input", "%d.png", [shot.frame for shot in SHOTS], first=100)
    write_images("room/groundtruth", "gt%d.png", TRUTHS[7:8], first=107)
    write_images("masks", "bin%06d.png", TRUTHS)
    counts = methods("room", "--results", "Truth=masks")["Truth"]["clips"]["room"]
    assert (counts["tp"], counts["fp"], counts["fn"]) == (moving(TRUTHS[7]), 0, 0)


def test_relighting_is_repeatable_and_floods_a_peer(methods):
    shots = list(Scene([Walker([(1, 0.1, 0.95), (2, 0.9, 0.95)])], size=(96, 72)).film(2, fps=30))
    write_images("room/input", "%d.png", [shot.frame[..., 1] for shot in shots])
    write_images("room/groundtruth", "%d.png", [shot.truth for shot in shots[20:]], first=21)
    plain, relit, again = (
        methods("room", *flags)["KNN"]["overall"]["fpr"] for flags in ([], ["--relight"], ["--relight"])
    )
    assert relit == again > 0.02 > plain


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: Path("set/bad/groundtruth/gt000007.png").unlink(), "no mask for frame 7"),
        (lambda: Path("set/bad/input/in000007.png").write_bytes(b"?"), "damaged or missing"),
        (lambda: Path("set/bad/temporalROI.txt").write_text("5"), "the first and the last frame"),
        (lambda: write_cdnet("set/bad", [truth[:50] for truth in TRUTHS]), "96 x 50, and the frame 96 x 72"),
        (lambda: write_cdnet("set/bad", [truth // 255 for truth in TRUTHS]), "Label what moves 255"),
        (lambda: write_cdnet("set/bad", [blank + 170 for blank in BLANKS]), "labels no pixel"),
    ],
)
def test_a_bad_clip_is_named_and_left_out_and_the_rest_is_scored(command, damage, cause):
    write_cdnet("set/good")
    shutil.copytree("set/good", "set/bad")
    damage()
    status, output, messages = command("evaluate", "set", "--json")
    report = json.loads(output)
    assert (status, report["failed"], list(report["methods"]["MOG2"]["clips"])) == (1, ["bad"], ["good"])
    assert cause in messages


@pytest.mark.parametrize(
    ("masks", "cause"), [(TRUTHS[:-1], "no mask for frame 12"), (TRUTHS * 2, "more masks")]
)
def test_a_truth_video_of_another_length_is_refused(command, masks, cause):
    write_video("set/yard.mp4", [shot.frame for shot in SHOTS])
    write_video("set/yard.truth.mkv", masks)
    status, _, messages = command("evaluate", "set")
    assert status == 1 and cause in messages


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "does not exist"),
        (["room/input"], "No labelled footage"),
        (["room", "--only", "rom"], "It has: room"),
        (["room", "--results", "masks"], "NAME=DIR"),
        (["room", "--results", "KNN=room"], "another name"),
        (["room", "--results", "A=nowhere"], "No masks for room"),
        (["room", "--results", "A=room", "--relight"], "--relight"),
        (["room", "--roc", "--min-size", "4"], "--min-size has no effect"),
    ],
)
def test_a_wrong_request_names_its_cause(command, arguments, cause):
    write_cdnet("room")
    status, output, messages = command("evaluate", *arguments)
    assert (status, output) == (1, "") and cause in messages


def test_roc_ranks_the_regressions_over_plain_differences_and_plots(command):
    pytest.importorskip("matplotlib")
    write_images("$room$/input", "%d.png", [SHOTS[0].frame] * 25 + [shot.frame for shot in SHOTS[4:]])
    write_images("$room$/groundtruth", "%d.png", BLANKS[:1] * 25 + TRUTHS[4:])
    status, output, _ = command("evaluate", "$room$", "--roc", "--roc-step", 2, "--json", "-o", "plots")
    auc = json.loads(output)["auc"]["mean"]
    assert status == 0
    for window in ("3x3", "5x5", "7x7"):
        assert min(auc[test][window] for test in ("Paper", "Ohta")) > max(0.85, auc["Difference"][window])
    assert all(cv2.imread(f"plots/{name}.png").std() > 10 for name in ("roc", "comparagrams"))
    assert f"{auc['Xie']['5x5']:.3f}" in command("evaluate", "$room$", "--roc", "--roc-step", 2)[1]
