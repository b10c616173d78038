"""The paper's model of light for the whole frame. In logarithms it is a tone curve plus a smooth field."""

from dataclasses import dataclass

import cv2
import numpy as np

from gpu_bgs.backends.launch import Job
from gpu_bgs.reference.adaptive.model import C, interpolation, node_quantile, per_node, share_in, toe


@dataclass
class _Light:
    levels: np.ndarray
    stops: np.ndarray
    weight: np.ndarray
    noise: np.ndarray
    curve: np.ndarray
    field: np.ndarray

    def residuals(self) -> np.ndarray:
        down, across = (
            interpolation(nodes * C.SUB, nodes * C.SUB, nodes) for nodes in (C.NODES_Y, C.NODES_X)
        )
        field = (down @ self.field @ across.T).reshape(-1, C.NODES_Y, C.SUB, C.NODES_X, C.SUB).swapaxes(3, 4)
        return self.stops - field - self.curve[0] * self.levels - self.curve[1] * toe(self.levels)

    def robust_weight(self, squared_scale: float) -> np.ndarray:
        """Tukey's biweight."""
        width = C.TUKEY_WIDTH * (squared_scale + C.CHANNEL_NOISE * np.maximum(self.noise, 0))
        return self.weight * np.maximum(1 - (self.residuals() ** 2).mean(0) / width, 0) ** 2

    def median(self, samples: np.ndarray, votes: np.ndarray) -> float:
        return node_quantile(per_node(self.weight * samples) / (per_node(self.weight) + C.TINY), votes, 0.5)


def _weigh_nodes(light: _Light) -> tuple[np.ndarray, np.ndarray, bool, bool]:
    """Return each node's trust and votes, and whether the frame is blank or the camera has been turned."""
    seen = light.noise >= 0

    def mean(samples: np.ndarray) -> np.ndarray:
        return per_node(samples * seen) / np.maximum(per_node(seen), 1)

    x, y = light.levels.mean(0), (light.levels + light.stops).mean(0)
    model, frame, common = (mean(a * b) - mean(a) * mean(b) for a, b in ((x, x), (y, y), (x, y)))
    agreement, least = common * np.abs(common), C.GRAIN**2 + C.CHANNEL_NOISE * mean(light.noise)
    textured = (model > least) & (frame > 0.1 * model)
    confirmed = textured & (agreement > C.SAME_TEXTURE * model * frame)
    conflict = (np.maximum(model, frame) > least) & (
        (agreement < C.OTHER_TEXTURE * model * frame) | (frame < 0.05 * model)
    )
    trust = np.select([confirmed, conflict], [1, 2 * C.TRUST_HIDDEN], C.TRUST_FLAT)
    weight = per_node(light.weight)
    unchanged = per_node(light.weight * (light.residuals() ** 2).mean(0)) < C.GRAIN**2 * weight

    nodes, stops = np.count_nonzero(per_node(seen)), np.sum(mean(y - x))
    extreme = np.sum((mean(y) < C.TOO_DARK - C.MIDDLE) | (mean(y) > C.TOO_BRIGHT - C.MIDDLE))
    blank = extreme > C.BLANK_SHARE * nodes and not -C.BLANK_FALL * nodes <= stops <= C.BLANK_FALL / 3 * nodes
    exact = np.sum((model > least) & (agreement > C.EXACT_TEXTURE * model * frame))
    upset = (
        not blank and textured.sum() > 2 * C.UPSET_SHARE * nodes and exact < C.UPSET_SHARE * textured.sum()
    )
    return trust, trust * weight * np.where(unchanged, C.UNCHANGED_VOTES, 1), bool(blank), bool(upset)


def _step_curve(light: _Light, weight: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Return a ridge regression's step, from the contrast within each node."""
    means = per_node(weight * terms) / (per_node(weight) + C.TINY)
    centred = (terms - means[:, :, None, None]).reshape(2, -1)
    weighted = centred * weight.ravel()
    ridge = C.CURVE_RIDGE * (weight.sum() + 100) * np.array([1, 4])
    wanted = weighted @ light.residuals().mean(0).ravel() - C.CURVE_LEAK * ridge * light.curve
    curve = light.curve + np.linalg.solve(weighted @ centred.T + np.diag(ridge), wanted)
    return np.clip(curve, [-1, -C.MOST_TOE], [C.MOST_GAMMA - 1, C.MOST_TOE]) - light.curve


def _refine(light: _Light, trust: np.ndarray, squared_scale: float, *, blank: bool, afresh: bool) -> None:
    weight = light.robust_weight(squared_scale)
    terms = np.stack([light.levels.mean(0), toe(light.levels).mean(0)])
    step = np.zeros(2) if blank else _step_curve(light, weight * (trust == 1)[:, None, None], terms)
    left = light.residuals() - np.tensordot(step, terms, 1)
    light.curve += step

    weights = np.sqrt(trust) * per_node(weight)
    if weights.sum() < C.TRUST_FLAT * C.TRUST_HIDDEN:
        return
    offsets = np.arange(-C.REACH, C.REACH + 1) ** 2
    kernel = 1 / (1 + offsets + offsets[:, None]) ** 2

    def near(nodes: np.ndarray) -> np.ndarray:
        return cv2.filter2D(nodes, -1, kernel, borderType=cv2.BORDER_CONSTANT) + C.TRUST_FLAT * nodes.mean()

    wanted = np.sqrt(trust) * per_node(weight * left) + afresh * light.field * weights
    light.field = (not afresh) * light.field + np.stack([near(each) for each in wanted]) / (
        near(weights) + C.TINY
    )


def _follow_brightness(job: Job, light: _Light) -> float:
    """Report a step from the recent light, and return the stops that it has moved since the last frame."""
    seen = per_node(light.noise >= 0)
    lit = (light.levels + light.stops - light.residuals()).mean(0)
    now = per_node(lit * (light.noise >= 0)) / (seen + C.TINY)
    last, recent = np.where(job.brightness[2] == seen, job.brightness[:2], now)
    job.light_changed[0] = np.sum(seen * np.abs(now - recent)) > C.PLAIN_STEP * seen.sum()
    job.brightness[:] = now, recent + share_in(job.seconds, C.BRIEFLY) * (now - recent), seen
    return np.sum(seen * np.abs(now - last)) / (seen.sum() + C.TINY)


def fit_light(job: Job, *, channels: int) -> None:
    scene, samples = job.scene, job.samples.astype(float)
    keep = 1 - scene[C.ANCHOR]
    job.field[:] *= keep
    curve = scene[[C.CURVE_1, C.CURVE_2]].astype(float) * keep
    light = _Light(
        samples[:channels], samples[channels:-2], samples[-2], samples[-1], curve, job.field.astype(float)
    )

    trust, votes, blank, upset = _weigh_nodes(light)
    light.field += np.reshape([light.median(channel, votes) for channel in light.residuals()], (-1, 1, 1))
    squared_misfit = light.median((light.residuals() ** 2).mean(0), votes)
    spread = C.TUKEY_WIDTH * squared_misfit
    for number in range(C.FIT_ROUNDS):
        squared_scale = spread * C.FIT_NARROWING**number + C.GRAIN**2
        _refine(light, trust, squared_scale, blank=blank, afresh=number == C.AFRESH_ROUND)
    weight = light.robust_weight(spread + C.GRAIN**2)
    rows = (weight * light.residuals().mean(0)).sum((2, 3)) / (weight.sum((2, 3)) + C.ROW_PRIOR)
    misfit = np.sqrt(squared_misfit)
    change, flicker = _follow_brightness(job, light) + max(misfit - scene[C.MISFIT], 0), scene[C.FLICKER]
    jolt = (change - 2 * flicker) / C.PLAIN_STEP
    scene[C.FLICKER] += share_in(job.seconds, C.LEARN_SECONDS) * (
        min(change, C.GRAIN + 2 * flicker) - flicker
    )
    shock = max(min(jolt, 2), scene[C.SHOCK] * (1 - share_in(job.seconds, 2 * C.BRIEFLY)))
    if upset and not scene[C.UPSET]:
        shock = 2

    job.row_light[:] = interpolation(job.height, job.rows, rows.size) @ rows.ravel()
    job.wide_field[:] = light.field @ interpolation(job.width, job.columns, C.NODES_X).T
    if not blank:
        job.field[:] = light.field
    scene[[C.CURVE_1, C.CURVE_2, C.BLANK, C.UPSET, C.SHOCK, C.MISFIT]] = (
        *light.curve,
        blank,
        upset,
        shock,
        misfit,
    )
    scene[C.ANCHOR] = 0 if blank else job.rate if job.rate >= 0 else share_in(job.seconds, C.USUALLY)
