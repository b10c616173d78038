"""The paper's model of light for the whole frame. In logarithms it is a tone curve plus a smooth field."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from gpu_bgs.backends.kernel_source import constants
from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.shared import (
    C,
    grey,
    has,
    node_quantile,
    per_node,
    sampled,
    share_in,
    unpack_variance,
)


@cache
def _interpolation(cells: int, knots: int) -> np.ndarray:
    """The cells x knots matrix of linear interpolation between knots that are spread over the same span."""
    places = np.clip((np.arange(cells) + 0.5) * knots / cells - 0.5, 0, knots - 1)
    return np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0).astype(np.float32)


def _toe(level: np.ndarray) -> np.ndarray:
    return np.minimum(level, 0) ** 2


def sample_light(job: Job) -> None:
    cells, model, watched = sampled(job.cells), sampled(job.background), sampled(job.watched)
    noise = unpack_variance(sampled(job.noise[0])) * (C.STOPS_PER_RATIO * np.exp2(-grey(model))) ** 2
    clipped = np.maximum(cells, np.exp2(model) - C.BLACK).max(0) > C.CLIPPED
    weight = watched * np.where(has(sampled(job.history), C.GUARDED), C.FIT_OBJECT, 1)
    weight *= np.where(clipped, C.FIT_CLIPPED + noise / (noise + 0.01), 1) / (1 + noise / C.FIT_NOISE**2)
    stops = np.log2(cells + C.BLACK) - model
    job.samples[:] = [*(model - C.MIDDLE), *stops, weight, np.where(watched, noise, -1)]


@dataclass
class _Light:
    levels: np.ndarray
    stops: np.ndarray
    weight: np.ndarray
    noise: np.ndarray
    curve: np.ndarray
    field: np.ndarray

    def residuals(self) -> np.ndarray:
        down, across = (_interpolation(nodes * C.SUB, nodes) for nodes in (C.NODES_Y, C.NODES_X))
        field = (down @ self.field @ across.T).reshape(-1, C.NODES_Y, C.SUB, C.NODES_X, C.SUB).swapaxes(3, 4)
        return self.stops - field - self.curve[0] * self.levels - self.curve[1] * _toe(self.levels)

    def robust_weight(self, squared_scale: float) -> np.ndarray:
        """Tukey's biweight."""
        width = C.FIT_TUKEY * (squared_scale + C.NOISE_RAW * np.maximum(self.noise, 0))
        return self.weight * np.maximum(1 - (self.residuals() ** 2).mean(0) / width, 0) ** 2

    def median(self, samples: np.ndarray, votes: np.ndarray) -> float:
        return node_quantile(per_node(self.weight * samples) / (per_node(self.weight) + C.TINY), votes, 0.5)


def _weigh_nodes(light: _Light) -> tuple[np.ndarray, np.ndarray, bool, bool]:
    """Return each node's trust and votes, and whether the frame is blank or the camera has moved."""
    seen = light.noise >= 0

    def mean(samples: np.ndarray) -> np.ndarray:
        return per_node(samples * seen) / np.maximum(per_node(seen), 1)

    x, y = light.levels.mean(0), (light.levels + light.stops).mean(0)
    model, frame, common = (mean(a * b) - mean(a) * mean(b) for a, b in ((x, x), (y, y), (x, y)))
    agreement, least = common * np.abs(common), C.TEXTURE**2 + C.NOISE_RAW * mean(light.noise)
    textured = (model > least) & (frame > 0.1 * model)
    confirmed = textured & (agreement > C.SAME_TEXTURE * model * frame)
    conflict = (np.maximum(model, frame) > least) & (
        (agreement < C.OTHER_TEXTURE * model * frame) | (frame < 0.05 * model)
    )
    trust = np.select([confirmed, conflict], [1, C.TRUST_CONFLICT], C.TRUST_FLAT)
    weight = per_node(light.weight)
    unchanged = per_node(light.weight * (light.residuals() ** 2).mean(0)) < C.FIT_SCALE**2 * weight

    nodes, stops = np.count_nonzero(per_node(seen)), np.sum(mean(y - x))
    extreme = np.sum((mean(y) < C.BLANK_BELOW) | (mean(y) > C.BLANK_ABOVE))
    blank = extreme > C.BLANK_SHARE * nodes and not -C.BLANK_FALL * nodes <= stops <= C.BLANK_RISE * nodes
    exact = np.sum((model > least) & (agreement > C.EXACT_TEXTURE * model * frame))
    upset = not blank and textured.sum() > C.UPSET_TEXTURED * nodes and exact < C.UPSET_SHARE * textured.sum()
    return trust, trust * weight * np.where(unchanged, C.UNCHANGED_VOTES, 1), bool(blank), bool(upset)


def _step_curve(light: _Light, weight: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return a ridge regression's step, from the contrast within each node."""
    means = per_node(weight * terms) / (per_node(weight) + C.TINY)
    centred = (terms - means[:, :, None, None]).reshape(2, -1)
    weighted = centred * weight.ravel()
    ridge = C.FIT_RIDGE * (weight.sum() + 100) * np.array([1, 4])
    wanted = weighted @ light.residuals().mean(0).ravel() - C.CURVE_LEAK * ridge * light.curve
    curve = light.curve + np.linalg.solve(weighted @ centred.T + np.diag(ridge), wanted)
    return np.clip(curve, [-1, -C.MOST_TOE], [C.MOST_GAMMA - 1, C.MOST_TOE]) - light.curve


def _refine(light: _Light, trust: np.ndarray, squared_scale: float, *, blank: bool, afresh: bool) -> None:
    weight = light.robust_weight(squared_scale)
    terms = np.stack([light.levels.mean(0), _toe(light.levels).mean(0)])
    step = np.zeros(2) if blank else _step_curve(light, weight * (trust == 1)[:, None, None], terms)
    left = light.residuals() - np.tensordot(step, terms, 1)
    light.curve += step

    weights = np.sqrt(trust) * per_node(weight)
    if weights.sum() < C.LEAST_WEIGHT:
        return
    reach = constants("adaptive/fit_light.cu").REACH
    offsets = np.arange(-reach, reach + 1) ** 2
    kernel = 1 / (1 + offsets + offsets[:, None]) ** 2

    def near(nodes: np.ndarray) -> np.ndarray:
        return cv2.filter2D(nodes, -1, kernel, borderType=cv2.BORDER_CONSTANT) + C.FIT_PRIOR * nodes.mean()

    wanted = np.sqrt(trust) * per_node(weight * left) + afresh * light.field * weights
    light.field = (not afresh) * light.field + np.stack([near(each) for each in wanted]) / (
        near(weights) + C.TINY
    )


def _watch_brightness(job: Job, light: _Light) -> None:
    watched = per_node(light.noise >= 0)
    lit = (light.levels + light.stops - light.residuals()).mean(0)
    now = per_node(lit * (light.noise >= 0)) / (watched + C.TINY)
    last, usual = job.brightness if job.learned > 1 else (now, now)
    job.scene[C.LIGHT_MOVED] = np.sum(watched * np.abs(now - last)) / (watched.sum() + C.TINY)
    job.light_changed[0] = np.sum(watched * np.abs(now - usual)) > C.LIGHT_STEP * watched.sum()
    job.brightness[:] = now, usual + share_in(job.seconds, C.LIGHT_SECONDS) * (now - usual)


def fit_light(job: Job, *, channels: int) -> None:
    rounds, scene, samples = constants("adaptive/fit_light.cu"), job.scene, job.samples.astype(float)
    keep = 1 - scene[C.ANCHOR]
    job.field[:] *= keep
    curve = scene[[C.CURVE_1, C.CURVE_2]].astype(float) * keep
    light = _Light(
        samples[:channels], samples[channels:-2], samples[-2], samples[-1], curve, job.field.astype(float)
    )

    trust, votes, blank, upset = _weigh_nodes(light)
    light.field += np.reshape([light.median(channel, votes) for channel in light.residuals()], (-1, 1, 1))
    spread = C.FIT_SPREAD * light.median((light.residuals() ** 2).mean(0), votes)
    for number in range(rounds.FIT_ROUNDS):
        squared_scale = spread * C.FIT_NARROWING**number + C.FIT_SCALE**2
        _refine(light, trust, squared_scale, blank=blank, afresh=number == rounds.AFRESH_ROUND)
    weight = light.robust_weight(spread + C.FIT_SCALE**2)
    rows = (weight * light.residuals().mean(0)).sum((2, 3)) / (weight.sum((2, 3)) + C.ROW_PRIOR)
    _watch_brightness(job, light)

    job.trust[:] = trust
    job.row_light[:] = _interpolation(job.height, rows.size) @ rows.ravel()
    job.wide_field[:] = light.field @ _interpolation(job.width, C.NODES_X).T
    if not blank:
        job.field[:] = light.field
    scene[[C.CURVE_1, C.CURVE_2, C.BLANK, C.UPSET]] = *light.curve, blank, upset
    scene[C.ANCHOR] = 0 if blank else job.rate if job.rate >= 0 else share_in(job.seconds, C.ANCHOR_SECONDS)


def relight(job: Job) -> None:
    scene, level = job.scene, job.background - C.MIDDLE
    field = _interpolation(job.height, C.NODES_Y) @ job.wide_field
    light = field + scene[C.CURVE_1] * level + scene[C.CURVE_2] * _toe(level)
    job.expected[:] = np.clip(np.exp2(job.background + light + job.row_light[:, None]) - C.BLACK, 0, 255)
    job.background[:] = np.clip(job.background + scene[C.ANCHOR] * light, C.LEAST_LOG, C.MOST_LOG)
    job.gains[:] = np.clip(np.exp2(2 * grey(light)), C.GAIN_LOW**2, C.GAIN_HIGH**2)
