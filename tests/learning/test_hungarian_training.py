import numpy as np
import pytest

torch = pytest.importorskip("torch")

from trackwright.learning.hungarian_training import (  # noqa: E402
    exact_labels,
    generated_distances,
    train_hungarian_network,
)
from trackwright.methods.hungarian_network import (  # noqa: E402
    REJECT_DISTANCE,
    DeepHungarianNetwork,
    small_hungarian_network,
)


def rows_right(network, distances):
    return ((network(distances) > 0.5) == exact_labels(distances)).all(-1).float().mean()


def test_generated_scenes_have_matches_misses_and_contests():
    distances = generated_distances(np.random.default_rng(0), 100, 8, 6)
    labels = exact_labels(distances)
    assert distances.shape == (100, 8, 6)
    assert (distances[labels > 0] < REJECT_DISTANCE).all()
    assert labels.sum(1).max() == labels.sum(2).max() == 1
    assert 0.5 < labels.sum(1).mean() < 0.95
    assert (labels.argmax(2) != distances.argmin(2))[labels.sum(2) > 0].any()


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (7, 4), (20, 20)])
def test_the_shipped_network_agrees_with_exact_assignment(shape):
    assert rows_right(small_hungarian_network(), generated_distances(np.random.default_rng(7), 40, *shape)) > 0.9


def test_a_little_training_teaches_a_new_network():
    torch.manual_seed(0)
    network, distances = DeepHungarianNetwork(12, by_line=True), generated_distances(np.random.default_rng(7), 99, 3, 3)
    before = rows_right(network, distances)
    assert rows_right(train_hungarian_network(network, steps=80, learning_rate=0.02), distances) > max(before, 0.7)
