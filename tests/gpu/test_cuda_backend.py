"""What only the stand-in for CuPy can see: launches, copies and pinned memory."""

import numpy as np
import pytest

from gpu_bgs import CameraGroup, InputError
from gpu_bgs.backends import get_backend
from gpu_bgs.evaluation.validation.runs import validate
from gpu_bgs.evaluation.validation.workloads import generated_clip, workloads
from tests.core.scenes import FRAMES, assert_same, masks_of, subtractor, yuv_of
from tests.gpu import timeline


def test_cameras_of_one_shape_share_each_launch(stand_in):
    def launches(cameras):
        group = CameraGroup(backend="cuda")
        for name in range(cameras):
            group.add(str(name), background=FRAMES[0])
        stand_in.launches.clear()
        group.apply({name: stand_in.asarray(FRAMES[1]) for name in group})
        return list(stand_in.launches)

    alone = launches(1)
    assert alone
    assert launches(5) == [(name, (columns, rows, 5)) for name, (columns, rows, _) in alone]


def test_pinned_frames_are_not_staged(stand_in, monkeypatch):
    from gpu_bgs.backends.cuda_memory import pinned_empty

    sources, copy = [], timeline.copy_to_device
    monkeypatch.setattr(timeline, "copy_to_device", lambda *call: (sources.append(call[2]), copy(*call)))
    frame = pinned_empty(FRAMES[0].shape, FRAMES[0].dtype)
    frame[:] = FRAMES[0]
    subtractor(backend="cuda").apply(frame)
    assert frame.ctypes.data in sources


def test_a_caller_who_keeps_every_mask_pins_little_memory(stand_in, monkeypatch):
    model = subtractor(backend="cuda")
    monkeypatch.setattr("gpu_bgs.backends.cuda_memory.MOST_LENT_BYTES", 3 * FRAMES[0][..., 0].size)

    def pinned(masks):
        return sum(timeline.PinnedMemory.at(mask.ctypes.data) is not None for mask in masks)

    assert pinned(masks_of(model, FRAMES)) == 3
    assert pinned(masks_of(model, FRAMES)) == 3  # the first three came back


def test_a_refused_batch_leaves_no_copy_without_its_memory(stand_in):
    group = CameraGroup(backend="cuda")
    group.add("good")
    group.add("bad")
    with pytest.raises(InputError, match="'bad'"):
        group.apply({"good": FRAMES[0], "bad": None})


def test_nothing_is_allocated_once_a_batch_has_begun_to_run(stand_in, monkeypatch):
    group = CameraGroup(backend="cuda")
    for name in range(9):  # three waves, of two shapes
        group.add(str(name))
    frames = {name: FRAMES[0][: 50 + int(name) % 2] for name in group}
    launched = []
    for kind in (timeline.PinnedMemory, timeline.DeviceMemory):
        make = kind.__init__
        monkeypatch.setattr(
            kind, "__init__", lambda *a, make=make: launched.append(len(stand_in.launches)) or make(*a)
        )
    for call in (group.apply, group.detect):
        stand_in.launches.clear()
        call(frames)
        assert stand_in.launches and launched and not any(launched)


def test_frames_that_threads_stage_give_the_same_masks(stand_in, monkeypatch):
    planes = [yuv_of(frame, "nv12") for frame in FRAMES]
    expected = masks_of(subtractor(backend="cuda"), planes)
    monkeypatch.setattr("gpu_bgs.backends.cuda._THREAD_WORTHY_BYTES", 0)
    assert_same(masks_of(subtractor(backend="cuda"), planes), expected)
    assert expected[-1].any()


def test_the_stand_in_notices_a_missing_wait(stand_in, monkeypatch):
    monkeypatch.setattr(get_backend("cuda"), "follow", lambda mark: None)
    model = subtractor(backend="cuda")
    for frame in FRAMES[:2]:
        with stand_in.cuda.Stream():
            model.apply(stand_in.asarray(frame))
    assert any("in no order" in fault for fault in timeline.faults)
    timeline.faults.clear()


def test_an_array_on_another_gpu_is_refused(stand_in, monkeypatch):
    model = subtractor(backend="cuda")
    monkeypatch.setattr(stand_in.MemoryPointer, "device_id", 1)
    with pytest.raises(InputError, match="backend='cuda:1'"):
        model.apply(stand_in.asarray(np.zeros((8, 8), np.uint8)))


@pytest.mark.slow
def test_validate_passes_with_the_gpus_block_shapes(stand_in):
    (validation,) = validate([get_backend("cuda")], workloads(generated_clip(12), {}))
    report = validation.as_dict()
    assert report["stages"]
    assert [row for row in report["stages"] + report["runs"] if not row["passed"]] == []
