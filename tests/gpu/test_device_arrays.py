import io

import numpy as np
import pytest

import gpu_bgs
from gpu_bgs import BackgroundSubtractor, CameraGroup, InputError
from gpu_bgs.backends import to_host
from tests.core.scenes import FRAMES, ZONES, assert_same, masks_of, subtractor


@pytest.fixture
def expected(cupy):
    """The masks of FRAMES, given one by one from the host."""
    masks = masks_of(subtractor(backend="cuda"), FRAMES)
    assert masks[-1].any()
    return masks


def test_host_frames_give_the_reference_masks(expected):
    assert all(isinstance(mask, np.ndarray) for mask in expected)
    assert np.mean(np.not_equal(expected, masks_of(subtractor(backend="numpy"), FRAMES))) < 0.002


@pytest.mark.parametrize(
    "convert",
    [
        lambda cupy, frame: cupy.asarray(frame),
        lambda cupy, frame: cupy.asarray(frame[::-1, ::-1])[::-1, ::-1],
        lambda cupy, frame: cupy.asarray(frame * np.uint16(257)),
        lambda cupy, frame: cupy.asarray(frame / 255),
    ],
    ids=["uint8", "strided", "uint16", "float"],
)
def test_device_frames_give_device_masks(cupy, expected, convert):
    masks = masks_of(subtractor(backend="cuda"), [convert(cupy, frame) for frame in FRAMES])
    assert all(isinstance(mask, cupy.ndarray) for mask in masks)
    assert_same([mask.get() for mask in masks], expected)


@pytest.mark.parametrize("options", [{}, {"method": "paper"}, {"denoise": True}, {"zones": ZONES}], ids=str)
def test_detect_takes_device_frames_and_holds(cupy, options):
    on_host, on_device = (subtractor(backend="cuda", **options) for _ in range(2))
    hold = np.eye(*FRAMES[0].shape[:2], dtype=np.uint8)
    for frame in FRAMES:
        found = on_device.detect(cupy.asarray(frame), hold=cupy.asarray(hold))
        wanted = on_host.detect(frame, hold=hold)
        assert_same([found.mask.get(), found.boxes], [wanted.mask, wanted.boxes])
    assert isinstance(found.boxes, np.ndarray) and len(found.boxes)
    assert_same([on_device.getBackgroundImage()], [on_host.getBackgroundImage()])


@pytest.mark.parametrize("backend_name", ["cuda", "numpy"])
def test_a_device_fgmask_is_filled(cupy, backend_name):
    model, output = subtractor(backend=backend_name), cupy.zeros(FRAMES[0].shape[:2], np.uint8)
    for frame in FRAMES:
        assert model.apply(cupy.asarray(frame), output) is output
    assert output.get().any()


def test_nan_on_the_device_is_refused(cupy):
    frame = FRAMES[0] / 255
    frame[3, 5, 1] = np.nan
    with pytest.raises(InputError, match="NaN"):
        subtractor(backend="cuda").apply(cupy.asarray(frame))


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_image_functions_keep_arrays_on_the_device(cupy, dtype):
    first, last = (frame[..., 1].astype(dtype) for frame in (FRAMES[0], FRAMES[-1]))
    calls = {gpu_bgs.denoise: [last], gpu_bgs.binarize: [last]}
    if dtype == np.uint8:
        calls[lambda *images, backend: gpu_bgs.change_score(*images, 3, backend=backend)] = [first, last]
    for function, images in calls.items():
        on_device = function(*map(cupy.asarray, images), backend="cuda")
        assert isinstance(on_device, cupy.ndarray)
        assert_same([on_device.get()], [function(*images, backend="cuda")])


def test_auto_follows_the_inputs_onto_the_gpu(cupy):
    assert BackgroundSubtractor(background=cupy.asarray(FRAMES[0])).backend == "cuda:0"


def test_a_gpu_that_is_not_there_is_named(cupy):
    with pytest.raises(gpu_bgs.BackendError, match="no GPU 99"):
        BackgroundSubtractor(backend="cuda:99")


def test_apply_does_not_wait_for_the_gpu(cupy, expected, stall):
    with cupy.cuda.Stream(non_blocking=True) as stream:
        frames = [cupy.asarray(frame) for frame in FRAMES]
        stall()
        masks_of(subtractor(backend="cuda"), frames)  # fills the memory pools, whose growth may wait
        stream.synchronize()
        model = subtractor(backend="cuda")
        stall()
        stalled = stream.record()
        masks = masks_of(model, frames)
        assert not stalled.done
        assert_same([mask.get() for mask in masks], expected)


def test_each_frame_may_come_on_another_stream(cupy, expected, stall):
    model, streams, masks = subtractor(backend="cuda"), [], []
    for index, frame in enumerate(FRAMES):
        streams.append(cupy.cuda.Stream(non_blocking=True))
        with streams[-1]:
            if index == 2:
                stall()
            masks.append(model.apply(frame if index % 4 == 1 else cupy.asarray(frame).copy()))
    del model  # its last frame may still be running
    cupy.cuda.runtime.deviceSynchronize()
    assert_same(list(map(to_host, masks)), expected)


def test_a_stream_chosen_with_use_stays_current(cupy):
    stream = cupy.cuda.Stream(non_blocking=True)
    stream.use()
    try:
        masks_of(subtractor(backend="cuda"), [FRAMES[0], cupy.asarray(FRAMES[1])])
        assert cupy.cuda.get_current_stream() == stream
    finally:
        cupy.cuda.Stream.null.use()


def test_saving_waits_for_queued_frames(cupy, expected, stall):
    model = subtractor(backend="cuda")
    stall()
    masks_of(model, [cupy.asarray(frame) for frame in FRAMES[:-1]])
    model.save(file := io.BytesIO())
    loaded = BackgroundSubtractor.load(io.BytesIO(file.getvalue()), backend="cuda")
    assert_same([loaded.apply(cupy.asarray(FRAMES[-1])).get()], expected[-1:])


def test_torch_frames_follow_torchs_current_stream(cupy, torch, expected, stall):
    model, masks = subtractor(backend="cuda"), []
    frames = [torch.as_tensor(frame, device="cuda") for frame in FRAMES]
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        with gpu_bgs.backends.get_backend("cuda").scope(frames):
            stall()
        for frame in frames:
            masks.append(model.apply(frame.clone()))
    assert all(isinstance(mask, cupy.ndarray) for mask in masks)
    assert_same([mask.get() for mask in masks], expected)  # on CuPy's stream, with no wait by the caller


def test_a_batch_may_mix_libraries(cupy, torch, expected):
    group = CameraGroup(backend="cuda")
    makers = {
        "torch": lambda frame: torch.as_tensor(frame, device="cuda"),
        "cupy": cupy.asarray,
        "numpy": np.array,
    }
    for name in makers:
        group.add(name, subtractor(backend="cuda"))
    with torch.cuda.stream(torch.cuda.Stream()):
        for index, (frame, mask) in enumerate(zip(FRAMES, expected, strict=True)):
            order = list(makers)[:: 1 if index % 2 else -1]
            masks = group.apply({name: makers[name](frame) for name in order})
            assert [type(masks[name]) for name in makers] == [cupy.ndarray, cupy.ndarray, np.ndarray]
            assert_same(list(map(to_host, masks.values())), [mask] * 3)


def test_a_tensor_that_records_gradients_is_read(torch, expected):
    frames = [torch.as_tensor(frame / 255, device="cuda").requires_grad_() for frame in FRAMES]
    assert_same([mask.get() for mask in masks_of(subtractor(backend="cuda"), frames)], expected)


def test_pinned_frames_may_be_overwritten_as_soon_as_the_call_returns(cupy, expected):
    from gpu_bgs.backends.cuda_memory import pinned_empty

    group, names = CameraGroup(backend="cuda"), range(9)  # three waves
    buffers = {str(name): pinned_empty(FRAMES[0].shape, FRAMES[0].dtype) for name in names}
    for name in buffers:
        group.add(name, subtractor(backend="cuda"))
    results = []
    for frame in FRAMES:
        for buffer in buffers.values():
            buffer[:] = frame
        results.append(group.apply(buffers))
        buffers = dict(reversed(buffers.items()))  # cameras change lanes
    for name in buffers:
        assert_same([masks[name] for masks in results], expected)
