"""The two stages of the region network's training. Needs torch."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from trackwright.io.progress import progress
from trackwright.learning.event_clips import clip_losses, simulated_matrices
from trackwright.learning.head_losses import head_loss
from trackwright.learning.loss import PAPER_ALPHA, PAPER_BETA
from trackwright.learning.takes import Take
from trackwright.methods.hungarian_network import small_hungarian_network
from trackwright.methods.motdt import Motdt
from trackwright.methods.region_tracker import RegionTracker
from trackwright.methods.tracktor import Tracktor
from trackwright.vision.architecture import Architecture
from trackwright.vision.region_network import RegionNetwork

TRACKERS: dict[str, type[RegionTracker]] = {"tracktor": Tracktor, "motdt": Motdt}
_HEAD_RATE, _WHOLE_RATE = 2e-3, 4e-4
_MEASURING_STEPS = 12
_FRAMES_A_STEP = 4
_EVENT_WEIGHT = 1.0


def new_network(architecture: Architecture, pretrained: bool, seed: int) -> RegionNetwork:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return RegionNetwork(architecture, pretrained)


def train_heads(network: RegionNetwork, takes: Sequence[Take], steps: int, seed: int) -> None:
    """The first stage, in which the backbone stays as it is."""
    rng = np.random.default_rng([seed, 1])
    if not network.standardise.num_batches_tracked:
        network.standardise.train()
        with torch.no_grad():
            for _ in range(_MEASURING_STEPS):
                head_loss(network, takes, rng)
        network.eval()
    trained = network.backbone.blocks[network.backbone.n_fixed :].requires_grad_(False)
    _descend(network.parameters(), lambda: head_loss(network, takes, rng), steps, _HEAD_RATE, "Training the heads")
    trained.requires_grad_(True)


def train_whole(
    network: RegionNetwork,
    takes: Sequence[Take],
    steps: int,
    seed: int,
    tracker_type: type[RegionTracker] | None,
    alpha: float = PAPER_ALPHA,
    beta: float = PAPER_BETA,
) -> None:
    """The second stage. With a tracker to simulate it adds SEAT's loss; without, it is the baseline's.

    Both see the same regions in the same order, so they differ by that loss alone.
    """
    rng = np.random.default_rng([seed, 2])
    hungarian = small_hungarian_network().to(network.device)
    frames = simulated_matrices(network, tracker_type, takes, np.random.default_rng([seed, 3])) if tracker_type else ()

    def loss() -> Tensor:
        heads, matrices = head_loss(network, takes, rng), list(filter(None, islice(frames, _FRAMES_A_STEP)))
        return heads + _EVENT_WEIGHT * clip_losses(matrices, hungarian).total(alpha, beta) if matrices else heads

    _descend(network.parameters(), loss, steps, _WHOLE_RATE, "Training end to end")


def _descend(weights: Iterable[nn.Parameter], loss: Callable[[], Tensor], steps: int, rate: float, name: str) -> None:
    trained = [values for values in weights if values.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=0.05, fused=True)
    for step in progress(range(steps), name):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / (0.1 * steps), (steps - step) / (0.9 * steps))
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(trained, 5.0)
        optimiser.step()
