"""What is trained is what runs."""

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="Needs the `train` extra.")

from gpu_bgs.backends import get_backend  # noqa: E402
from gpu_bgs.detection.cell_model import CellModel  # noqa: E402
from gpu_bgs.detection.judge import WEIGHTS_FILE, upload_weights  # noqa: E402
from gpu_bgs.evaluation.synthetic import Scene, Walker, collage  # noqa: E402
from gpu_bgs.reference.adaptive.model import C  # noqa: E402
from training.__main__ import gather  # noqa: E402
from training.dice import Dice  # noqa: E402
from training.fitting import Fitter  # noqa: E402
from training.material import Material  # noqa: E402
from training.network import Judge  # noqa: E402


def test_pytorch_and_the_kernels_give_the_same_beliefs():
    cells, everywhere = np.empty((3, 120, 200), np.float32), np.ones((120, 200), np.uint8)
    with np.load(WEIGHTS_FILE) as layers:
        (judge := Judge()).adopt(layers)
    settings = {"sensitivity": 0.5, "strictness": 1, "min_area": 5, "absorb_after": 60}
    features = np.zeros((C.FEATURES, 128, 208), np.float32)
    backend = get_backend("cpu")
    model = CellModel(
        backend,
        upload_weights(backend, judge.export()),
        cells,
        visible=everywhere,
        watched=everywhere,
        features=features,
        **settings,
    )
    for number, shot in enumerate(
        Scene([Walker([(0.5, -0.1, 0.9), (2, 0.5, 0.9)])], size=(200, 120)).film(1.5)
    ):
        cells[:] = np.moveaxis(shot.frame, 2, 0)
        backend.run([model.stages(number, 1 / 15, None, None)])
    awake = model.jobs["describe"].awake
    assert 0 < awake.mean() < 1
    odds = (
        judge(torch.from_numpy(features).permute(1, 2, 0)[None], torch.from_numpy(awake)[None])[0]
        .detach()
        .numpy()
    )
    expected = 255 / (1 + np.exp2(-odds)) * awake.repeat(C.PATCH, 0).repeat(C.PATCH, 1)
    assert expected.max() > 200
    assert np.abs(model.passing["verdict"] - expected).max() < 0.6


def test_a_short_run_is_repeatable_and_learns():
    def losses():
        torch.manual_seed(0)
        fitter, dice = Fitter(), Dice(0)
        examples = gather(
            dice, Material([collage((320, 240), 0)], []), fitter.judge.export(), 30, taught=True
        )
        return [fitter.fit(dice, examples, [3e-3] * 15) for _ in range(3)]

    first = losses()
    assert first[-1] < 0.7 * first[0]
    assert first == losses()
