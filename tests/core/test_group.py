import numpy as np
import pytest

from gpu_bgs import BackgroundSubtractor, CameraGroup, CameraMemoryError, InputError
from gpu_bgs.backends import get_backend
from tests.core.scenes import FRAMES, ZONES, assert_same, clip, masks_of, subtractor

CAMERAS = {
    "door": (FRAMES, {}),
    "same shape": (clip(seed=1), {"sensitivity": 0.7, "zones": ZONES}),
    "paper": (clip(seed=2), {"method": "paper"}),
    "grey": ([frame[..., 1] for frame in clip((90, 130))], {}),
    "deep": ([frame * np.uint16(257) for frame in clip((203, 151))], {"max_height": 80, "max_fps": 2}),
}


def group_of(backend, *names):
    group = CameraGroup(backend=backend)
    for name in names:
        group.add(name, subtractor(backend=backend))
    return group


def test_each_camera_equals_its_own_subtractor(backend):
    """Cameras come late, leave, miss frames and change places, with times and holds of their own."""
    random, group, alone = np.random.default_rng(0), CameraGroup(backend=backend), {}
    joins, moved = dict(zip(CAMERAS, (0, 0, 0, 1, 2), strict=True)), set()
    for index in range(len(FRAMES)):
        for name in (name for name, start in joins.items() if start == index):
            group.add(name, subtractor(backend=backend, **CAMERAS[name][1]))
            alone[name] = subtractor(backend=backend, **CAMERAS[name][1])
        if index == 11:
            group.remove("door")
        frames = {
            name: CAMERAS[name][0][index] for name in random.permutation(list(group)) if random.random() < 0.8
        }
        times = {name: index / 4 for name in frames if name != "door"}
        holds = {name: np.eye(*frames[name].shape[:2]) for name in frames if name == "grey"}
        found = group.detect(frames, times=times, holds=holds)
        assert list(found) == list(frames)
        for name, result in found.items():
            expected = alone[name].detect(frames[name], time=times.get(name), hold=holds.get(name))
            assert_same([result.mask, result.boxes], [expected.mask, expected.boxes])
            for field in ("light_changed", "zones", "skipped", "objects"):
                assert getattr(result, field) == getattr(expected, field)
            moved |= {name} if len(result.boxes) else set()
    assert moved == set(CAMERAS)


def test_a_large_batch_equals_a_lone_camera(backend):
    group = group_of(backend, *map(str, range(9)))
    for frame, mask in zip(FRAMES[::2], masks_of(subtractor(backend=backend), FRAMES[::2]), strict=True):
        assert_same(list(group.apply(dict.fromkeys(group, frame)).values()), [mask] * 9)
    assert group.apply({}) == {}


@pytest.mark.parametrize(
    ("frames", "keywords"),
    [
        ({"yard": None}, {}),
        ({"yard": FRAMES[0][1:]}, {}),
        ({"yard": FRAMES[0]}, {"times": {"yard": "noon"}}),
        ({"yard": FRAMES[0]}, {"holds": {"yard": np.ones((2, 2))}}),
        ({"stranger": FRAMES[0]}, {}),
    ],
)
def test_an_error_names_its_camera_and_changes_no_model(backend, frames, keywords):
    group, (name,) = group_of(backend, "door", "yard"), frames
    for frame, mask in zip(FRAMES, masks_of(subtractor(backend=backend), FRAMES), strict=True):
        assert_same(list(group.apply({"door": frame, "yard": frame}).values()), [mask, mask])
        with pytest.raises(InputError, match=f"Camera '{name}'") as raised:
            group.detect({"door": FRAMES[-1]} | frames, **keywords)
        assert raised.value.camera == name


def test_running_out_of_memory_names_the_camera_and_harms_no_other(backend, monkeypatch):
    class ShortOfMemory:
        def __getattr__(self, name):
            def allocate(shape, *arguments):
                if np.prod(shape) > 1_000_000:
                    raise MemoryError("no room")
                return getattr(library, name)(shape, *arguments)

            return allocate

    group, library = group_of(backend, "door", "huge"), get_backend(backend).xp
    expected = masks_of(subtractor(backend=backend), FRAMES)
    monkeypatch.setattr(get_backend(backend), "xp", ShortOfMemory())
    for frame, mask in zip(FRAMES, expected, strict=True):
        with pytest.raises(CameraMemoryError, match=r"'huge'.*max_height") as raised:
            group.apply({"door": frame, "huge": np.zeros((1080, 1920), np.uint8)})
        assert raised.value.camera == "huge" and group["huge"].frame_shape is None
        assert_same([group.apply({"door": frame})["door"]], [mask])


def test_a_camera_leaves_with_its_model(backend):
    group = group_of(backend, "door")
    for frame in FRAMES[:-1]:
        group.apply({"door": frame})
    model = group.remove("door")
    assert "door" not in group and len(group) == 0
    assert_same([model.apply(FRAMES[-1])], masks_of(subtractor(backend=backend), FRAMES)[-1:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda group: group.add("door"), "'door'.*already"),
        (lambda group: group.add("yard", fsp=15), "'yard'.*Did you mean 'fps'"),
        (lambda group: group.add("yard", group["door"]), "'yard'.*another camera"),
        (lambda group: group.add("yard", BackgroundSubtractor(backend="numpy"), fps=15), "'yard'.*either"),
        (lambda group: group.remove("yard"), "'yard'.*no such camera"),
        (lambda group: group.apply([FRAMES[0]]), "dict by camera name, got list"),
    ],
)
def test_misuse_is_named(call, message):
    group = group_of("numpy", "door")
    with pytest.raises(InputError, match=message):
        call(group)
    assert list(group) == ["door"]
