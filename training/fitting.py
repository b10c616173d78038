"""Fits the network to the examples that it has met."""

import math
from collections.abc import Sequence

import torch
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from gpu_bgs.reference.adaptive.model import C
from training.dice import Dice
from training.network import Judge
from training.rollout import Example

BATCH = 10
FORGETFUL_SHARE = 0.1  # of examples lose the last result, so that it stays a hint and no more
AVERAGE_EVERY = 8  # steps


def loss_of(odds: torch.Tensor, labels: torch.Tensor, awake: torch.Tensor) -> torch.Tensor:
    """Cross-entropy, Dice's overlap for each example, and a charge for each false alarm."""
    logits, labels = odds * math.log(2), labels.float()
    inside = functional.interpolate(awake[:, None].float(), scale_factor=C.PATCH)[:, 0]
    known = inside * labels.abs()
    belief, truth = torch.sigmoid(logits) * known, (labels > 0).float()
    overlap = (2 * (belief * truth).sum((1, 2)) + 6) / ((belief + truth * known).sum((1, 2)) + 6)
    # A speck costs nothing by area, yet is an event: charge for the worst of each square far from any object.
    coarse = functional.avg_pool2d(torch.stack([logits, inside * (labels < 0)], 1), 2)
    clear = -functional.max_pool2d(-coarse[:, 1].detach(), 3, 1, 1)
    alarms = functional.softplus(functional.max_pool2d(coarse[:, 0] - 30 * (clear < 1), 8)).mean()
    return (
        4 * functional.binary_cross_entropy_with_logits(logits, truth, known)
        + (1 - overlap).mean()
        + 2.5 * alarms
    )


class Fitter:
    """Muon for the hidden layers, since it needs about half of Adam's steps here; Adam for the rest."""

    def __init__(self) -> None:
        self.judge = judge = Judge()
        self.average = AveragedModel(judge, multi_avg_fn=get_ema_multi_avg_fn(0.98))
        self.settled = AveragedModel(judge)
        hidden = [weight for name, weight in judge.weights.items() if name != "odds0"]
        self.optimisers = [
            torch.optim.Muon(hidden, weight_decay=0.02, adjust_lr_fn="match_rms_adamw", ns_steps=4),
            torch.optim.AdamW([judge.weights["odds0"], *judge.biases.values()], weight_decay=0, fused=True),
        ]

    def fit(self, dice: Dice, examples: Sequence[Example], rates: Sequence[float]) -> float:
        """Take one step at each learning rate, and return the mean loss."""
        total = 0.0
        for step, rate in enumerate(rates):
            chosen = [examples[i] for i in dice.integers(len(examples), size=BATCH)]
            features, labels, awake = (torch.stack(parts) for parts in zip(*chosen, strict=True))
            for example in features[: dice.binomial(BATCH, FORGETFUL_SHARE)]:
                example[..., [C.LAST_BELIEF, C.LAST_CREDIT]] = 0
            with torch.autocast("cpu", torch.bfloat16):
                odds = self.judge(features, awake)
            loss = loss_of(odds, labels, awake)
            self.judge.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.judge.parameters(), 2, foreach=True)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            if step % AVERAGE_EVERY == 0:
                self.average.update_parameters(self.judge)
            total += loss.item()
        return total / len(rates)

    def parts(self) -> list[torch.nn.Module | torch.optim.Optimizer]:
        """All that a checkpoint must hold."""
        return [self.judge, self.average, self.settled, *self.optimisers]
