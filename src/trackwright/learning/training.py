"""Event-aware training of the built-in tracker: roll it out on random clips, descend the loss, and repeat.

A round depends only on the policy before it and the seed, so a run resumes exactly from the last round's policy.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from trackwright.core.arrays import Records
from trackwright.learning.clips import draw_evenly
from trackwright.learning.lessons import Lesson, batches, join
from trackwright.learning.networks import Network, losses
from trackwright.learning.recording import Recording
from trackwright.learning.simulation import lessons_of_random_clip

_LEAST_SAMPLES = 50
_WARM_UP_STEPS = 10


@dataclass(frozen=True, kw_only=True)
class Schedule:
    online_rounds: int = 16
    rewind_rounds: int = 8
    clips_a_round: int = 80
    steps_a_round: int = 140
    """Raising it without `clips_a_round` fits each round's few clips too closely."""
    learning_rate: float = 1.0
    """As a multiple of the rate for training from scratch."""
    generated_share: float = 0.3
    """Of the clips. The rest come from the recordings."""
    varied: bool = True
    """Whether the recordings' scores, detectors and cues are varied. That aids transfer and blunts specialisation."""
    alpha: float = 1.0
    beta: float = 1.0
    """The weights of L_fp and L_fn. At 1, the networks' outputs are probabilities."""
    seed: int = 0

    @property
    def rounds(self) -> int:
        return self.online_rounds + self.rewind_rounds


def train_rounds(
    policy: Records,
    recordings: Sequence[Recording],
    schedule: Schedule,
    *,
    weights: Sequence[float] | None = None,
    first_round: int = 0,
    executor: Executor | None = None,
) -> Iterator[Records]:
    """The policy after each round: first of the online networks, then of rewind's.

    `weights` are the recordings' chances of giving a clip; by default the root of their lengths.
    """
    chances = np.sqrt([recording.length for recording in recordings]) if weights is None else np.array(weights)
    chances = np.append(chances / chances.sum() * (1 - schedule.generated_share), schedule.generated_share)
    sources = [*recordings, None]
    for index in range(first_round, schedule.rounds):
        rng = np.random.default_rng([schedule.seed, index])
        hindsight = index >= schedule.online_rounds
        chosen = draw_evenly(sources, chances, schedule.clips_a_round, rng)
        roll_out = partial(lessons_of_random_clip, policy=policy, varied=schedule.varied, hindsight=hindsight)
        lessons = list((executor.map if executor else map)(roll_out, chosen, rng.spawn(len(chosen))))
        done = index - schedule.online_rounds if hindsight else index
        span = np.array([done, done + 1]) / (schedule.rewind_rounds if hindsight else schedule.online_rounds)
        policy = policy.copy()
        for name in list(lessons[0]):
            _fit(policy[name], join([lesson.pop(name) for lesson in lessons]), schedule, span, rng)
        yield policy


def _fit(stored: Records, lesson: Lesson, schedule: Schedule, span: np.ndarray, rng: np.random.Generator) -> None:
    """One round's steps, which cover `span` of the network's whole training."""
    if len(lesson["prior"]) < _LEAST_SAMPLES:
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # The networks are too small to share out, and one thread repeats exactly.
    with torch.random.fork_rng(devices=()):
        torch.manual_seed(rng.integers(2**31))
        network = Network(stored, lesson["features"][:: len(lesson["prior"]) // 20_000 + 1])
    matrices = [layer.weight for layer in network.layers[:-1]]
    others = [*(layer.bias for layer in network.layers), network.layers[-1].weight]
    optimisers = [_Muon(matrices, {"lr": 0.015}), torch.optim.AdamW(others, 4e-3, fused=True)]
    drawn = batches(lesson, 2048 if "row" in lesson else 1024, rng)
    for step, progress in enumerate(np.linspace(span[0], span[1], schedule.steps_a_round, endpoint=False), 1):
        losses(network, next(drawn)).total(schedule.alpha, schedule.beta).backward()
        pace = schedule.learning_rate * min(step / _WARM_UP_STEPS, 1) * min(1.2 * (1 - progress), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * float(pace)
            optimiser.step()
            optimiser.zero_grad()
    network.store(stored)
    torch.set_num_threads(threads)


class _Muon(torch.optim.Optimizer):
    """Momentum whose steps are orthogonalised. Torch's own works in bfloat16, which most processors emulate slowly."""

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix)).lerp_(matrix.grad, 0.07)
            direction = matrix.grad.lerp(momentum, 0.93)
            direction /= direction.norm() + 1e-12
            for _ in range(5):  # Newton and Schulz's iteration, with Jordan's coefficients.
                gram = direction @ direction.T
                direction = 3.4445 * direction + torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315) @ direction
            matrix.mul_(1 - 0.02 * group["lr"]).sub_(direction, alpha=group["lr"])
