"""Teach a Deep Hungarian Network exact assignment, on generated matrices like a tracker's. Needs torch."""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from trackwright.learning.events import Event
from trackwright.learning.loss import Cells, soft_assignment
from trackwright.methods.affinity import affinity
from trackwright.methods.hungarian_network import REJECT_DISTANCE, DeepHungarianNetwork, associate_exactly

MAX_OBJECTS = 25
_CELLS_A_STEP = 1500
_LOOK_SIZE = 12
_SOFT_SHARE, _SOFT_TEMPERATURE = 0.15, 0.1

_log = logging.getLogger(__name__)


def generated_distances(rng: np.random.Generator, count: int, targets: int, candidates: int) -> Tensor:
    """(count, targets, candidates) distances. Each scene has its own crowding, noise, misses and likeness of looks."""

    def between(low: float, high: float, *shape: int) -> Tensor:
        return torch.from_numpy(rng.uniform(low, high, (count, *(shape or (1, 1))))).float()

    def noise(*shape: int) -> Tensor:
        return torch.from_numpy(rng.standard_normal((count, *shape), np.float32))

    # The targets come first. The other objects are newcomers and false boxes, which stand in for missed targets.
    objects = targets + candidates
    room = max(targets, candidates) ** 0.5 * between(-1.5, 1.5).exp()
    centres = between(0, 1, objects, 2) * room * torch.tensor([1.0, 0.4])
    log_sizes = noise(objects, 1) * between(0.05, 0.5) + torch.cat([between(-1.1, 0.3), torch.zeros(count, 1, 1)], -1)
    looks = normalize(noise(objects, _LOOK_SIZE), dim=-1) + normalize(noise(1, _LOOK_SIZE), dim=-1) * between(0, 2)
    places = torch.arange(candidates)
    found = (places < targets) & (between(0, 1, candidates) > between(0, 0.5, 1))
    duplicates = torch.from_numpy(rng.integers(targets, size=(count, candidates)))
    unrelated = torch.where(between(0, 1, candidates) < 0.2, duplicates, places + targets)
    box_noise, look_noise, doubt = between(-3.5, -1).exp(), between(0.03, 0.3), between(0, 0.8, 1)

    def observe(which: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        length = which.shape[1]
        seen = torch.arange(count)[:, None], which[:, rng.permutation(length)]
        size = (log_sizes[seen] + noise(length, 2) * box_noise / 2).exp()
        centre = centres[seen] + noise(length, 2) * box_noise * size
        boxes = torch.cat([centre - size / 2, centre + size / 2], -1)
        return boxes, looks[seen] + noise(length, _LOOK_SIZE) * look_noise, 1 - doubt * between(0, 1, length) ** 3

    target_boxes, target_looks, target_scores = observe(torch.arange(targets).expand(count, -1))
    boxes, candidate_looks, scores = observe(torch.where(found, places, unrelated))
    weights = torch.where(between(0, 1) < 0.5, (target_scores[:, :, None] * scores[:, None]).sqrt(), 1.0)
    affinities = torch.vmap(affinity)(target_boxes, target_looks, boxes, candidate_looks)
    distances: Tensor = 1 - weights * (1 + affinities) / 2
    return distances.clamp(0, 1)


def exact_labels(distances: Tensor) -> Tensor:
    """1 at the pairs of each (B, N, M) matrix's exact assignment, and 0 elsewhere."""
    labels = np.zeros(distances.shape, np.float32)
    for label, matrix in zip(labels, distances.numpy(), strict=True):
        label[associate_exactly(matrix)] = 1
    return torch.from_numpy(labels)


def softmax_association(distances: Tensor, temperature: float) -> Tensor:
    """The softmax with a reject bin, on (B, N, M) distances."""
    count, targets, candidates = distances.shape
    matrix, row, column = (index.flatten() for index in torch.from_numpy(np.indices(distances.shape)))
    events = (torch.full((count * lines,), Event.IGNORED) for lines in (targets, candidates))
    cells = Cells(matrix * targets + row, matrix * candidates + column, *events)
    return soft_assignment((REJECT_DISTANCE - distances.flatten()) / temperature, cells).reshape_as(distances).float()


def train_hungarian_network(
    network: DeepHungarianNetwork, steps: int, learning_rate: float = 6e-3, seed: int = 0
) -> DeepHungarianNetwork:
    rng = np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=steps, pct_start=0.05, anneal_strategy="linear", cycle_momentum=False
    )
    running = 0.0
    for step in range(1, steps + 1):
        loss = _loss(network, _batch(rng))
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        running += loss.item()
        if step % 100 == 0:
            _log.info("Step %d of %d: loss %.4f", step, steps, running / 100)
            running = 0.0
    return network.eval()


def _batch(rng: np.random.Generator) -> Tensor:
    """Matrices of one shape, more often small, since connected components are. Some are gated as `associate` does."""
    objects = MAX_OBJECTS ** (rng.random() ** 0.6)
    targets, candidates = (max(round(objects * rng.uniform(0.6, 1.25)), 1) for _ in range(2))
    count = min(max(_CELLS_A_STEP // (targets * candidates), 1), 128)
    distances = generated_distances(rng, count, targets, candidates)
    gates = torch.from_numpy(np.where(rng.random(count) < 0.3, rng.uniform(0.25, 0.6, count), 1.0))
    return torch.where(distances <= gates[:, None, None], distances, 1.0)


def _loss(network: DeepHungarianNetwork, distances: Tensor) -> Tensor:
    """Exact assignment is flat wherever it is sure, and a faithful copy would pass no gradient to the distances.

    So a small share of each label is a warm softmax, which slopes the right way everywhere and is too small to turn
    a decision.
    """
    labels = torch.lerp(exact_labels(distances), softmax_association(distances, _SOFT_TEMPERATURE), _SOFT_SHARE)
    count, targets, candidates = distances.shape
    errors = binary_cross_entropy_with_logits(network.logits(distances), labels, reduction="sum")
    floor = binary_cross_entropy_with_logits(labels.logit(1e-6), labels, reduction="sum")
    return (errors - floor) / (count * max(targets, candidates))
