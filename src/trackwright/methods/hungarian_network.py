"""The Deep Hungarian Network: assignment as a differentiable function of a distance matrix. Needs torch."""

from collections import defaultdict
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from torch import Tensor, nn

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.assignment import assigned_columns
from trackwright.io.tensors import read_arrays, write_arrays

REJECT_DISTANCE = 0.35
"""The network is taught to leave pairs that are farther apart than this unmatched."""
PAPER_HIDDEN_SIZE, SMALL_HIDDEN_SIZE = 256, 32
SMALL_WEIGHTS = Path(__file__).with_name("hungarian_network.safetensors")
_KIND, _VERSION = "Hungarian network", 1
_INPUT_GAIN = 10.0
_MIN_ASSOCIATION = 0.5


class DeepHungarianNetwork(nn.Module):
    """Four bidirectional GRU layers and three linear ones.

    As published, two layers read the whole matrix row after row and two read it column after column. With `by_line`,
    the same layers take turns at rows and columns and read each line on its own: they know where a line ends, and
    take N + M steps in place of N x M.
    """

    def __init__(self, hidden_size: int = PAPER_HIDDEN_SIZE, by_line: bool = False) -> None:
        super().__init__()
        self.hidden_size, self.by_line = hidden_size, by_line
        self.readers = nn.ModuleList(_reader(width, hidden_size) for width in (1, *[2 * hidden_size] * 3))
        self.head = nn.Sequential(
            nn.Linear(2 * hidden_size, hidden_size),
            nn.Linear(hidden_size, hidden_size // 4),
            nn.Linear(hidden_size // 4, 1),
        )

    def forward(self, distances: Tensor) -> Tensor:
        """How surely each pair is matched, in (0, 1), for (N, M) or (B, N, M) distances in 0..1."""
        return self.logits(distances).sigmoid()

    def logits(self, distances: Tensor) -> Tensor:
        if distances.numel() == 0:
            return distances * 0
        cells = distances.reshape(-1, *distances.shape[-2:], 1).to(next(self.parameters()).dtype)
        cells = (cells - REJECT_DISTANCE) * _INPUT_GAIN
        for layer, reader in enumerate(self.readers):
            reader.train(torch.is_grad_enabled())  # cuDNN passes gradients only in this mode. There is no dropout.
            sequences = cells.flatten(0, 1) if self.by_line else cells.flatten(1, 2)
            cells = reader(sequences)[0].reshape(*cells.shape[:3], -1)
            if self.by_line or layer % 2:
                cells = cells.transpose(1, 2)
        logits: Tensor = self.head(cells).reshape(distances.shape)
        return logits

    def save(self, path: str | PathLike[str]) -> None:
        weights = {name: values.cpu().numpy() for name, values in self.state_dict().items()}
        write_arrays(path, _KIND, _VERSION, weights, {"hidden_size": self.hidden_size, "by_line": self.by_line})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "DeepHungarianNetwork":
        """The stored network, frozen."""
        weights, settings = read_arrays(path, _KIND, _VERSION)
        with torch.random.fork_rng(devices=[]):  # Loading must not move a seeded caller's random numbers.
            network = cls(**settings)
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        return network.requires_grad_(False).eval()


def _reader(width: int, hidden_size: int) -> nn.GRU:
    reader = nn.GRU(width, hidden_size, batch_first=True, bidirectional=True)
    for name, values in reader.named_parameters():
        if name.startswith("weight"):
            nn.init.orthogonal_(values)
        else:
            nn.init.zeros_(values)
            nn.init.constant_(values[:hidden_size], -1.0)  # the reset gate
    return reader


def small_hungarian_network() -> DeepHungarianNetwork:
    """The network that ships, frozen."""
    return DeepHungarianNetwork.load(SMALL_WEIGHTS)


def associate(network: DeepHungarianNetwork, distances: Floats, max_distance: float) -> tuple[Integers, Integers]:
    """The rows and columns of the one-to-one pairs that the network accepts, none farther than `max_distance`.

    Each connected component of the pairs within reach is judged on its own, those of one shape in one batch.
    """
    near = distances <= max_distance
    gated = torch.tensor(np.where(near, distances, 1.0), dtype=torch.float32).clamp(0, 1)
    association = np.zeros(distances.shape)
    device = next(network.parameters()).device
    for rows, columns in _components_by_shape(near):
        cells = rows[:, :, None], columns[:, None, :]
        with torch.no_grad():
            association[cells] = network(gated[cells].to(device)).float().cpu().numpy()
    return discretise(association * near)


def discretise(association: Floats) -> tuple[Integers, Integers]:
    """The best one-to-one pairs among those whose association is at least a half."""
    return _best_pairs(np.where(association >= _MIN_ASSOCIATION, association, 0.0))


def associate_exactly(distances: Floats, max_distance: float = REJECT_DISTANCE) -> tuple[Integers, Integers]:
    """What the network imitates: the pairs that save the most, where leaving a pair apart costs `max_distance`."""
    return _best_pairs(max_distance - distances)


def _best_pairs(gains: Floats) -> tuple[Integers, Integers]:
    rows, columns = np.nonzero(gains > 0)
    starts = np.searchsorted(rows, np.arange(len(gains) + 1))
    chosen = assigned_columns(starts, columns.copy(), gains[rows, columns].astype(np.float64), gains.shape[1])
    return np.flatnonzero(chosen >= 0), chosen[chosen >= 0]


def _components_by_shape(near: Mask) -> list[tuple[Integers, Integers]]:
    """For each shape (n, m) among the components of these cells, their (B, n) rows and (B, m) columns."""
    (rows, columns), shape = np.nonzero(near), near.shape
    graph = coo_array((np.ones(len(rows)), (rows, columns + shape[0])), shape=(sum(shape), sum(shape)))
    row_labels, column_labels = np.split(connected_components(graph, directed=False)[1], [shape[0]])
    groups = defaultdict(list)
    for label in np.unique(row_labels[rows]):
        component = np.flatnonzero(row_labels == label), np.flatnonzero(column_labels == label)
        groups[tuple(map(len, component))].append(component)
    return [(np.stack([r for r, _ in group]), np.stack([c for _, c in group])) for group in groups.values()]
