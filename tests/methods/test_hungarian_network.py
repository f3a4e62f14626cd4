import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

torch = pytest.importorskip("torch")

from trackwright.methods.hungarian_network import (  # noqa: E402
    REJECT_DISTANCE,
    SMALL_WEIGHTS,
    DeepHungarianNetwork,
    associate,
    associate_exactly,
    small_hungarian_network,
)


@pytest.fixture(scope="module")
def small():
    return small_hungarian_network()


def pairs(rows_and_columns):
    return list(zip(*(index.tolist() for index in rows_and_columns), strict=True))


def test_the_papers_network_has_its_number_of_parameters():
    assert sum(values.numel() for values in DeepHungarianNetwork(256).parameters()) == 4_093_825


def test_the_shipped_network_is_small_and_frozen(small):
    assert SMALL_WEIGHTS.stat().st_size < 400_000
    assert not small.training
    assert not any(values.requires_grad for values in small.parameters())


@pytest.mark.parametrize("by_line", [False, True])
def test_a_batch_gives_what_its_matrices_give_alone(by_line):
    torch.manual_seed(0)
    network, distances = DeepHungarianNetwork(8, by_line), torch.rand(3, 4, 6)
    together = network(distances)
    assert together.shape == distances.shape
    assert ((together > 0) & (together < 1)).all()
    torch.testing.assert_close(together, torch.stack([network(matrix) for matrix in distances]))


def test_a_saved_network_loads_as_it_was(tmp_path):
    network, distances = DeepHungarianNetwork(8), torch.rand(3, 2)
    network.save(tmp_path / "network")
    torch.testing.assert_close(DeepHungarianNetwork.load(tmp_path / "network")(distances), network(distances))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_an_empty_matrix_has_no_pairs(small, shape):
    association = small(torch.zeros(shape, requires_grad=True))
    assert association.shape == shape
    association.sum().backward()
    assert pairs(associate(small, np.zeros(shape), 0.5)) == pairs(associate_exactly(np.zeros(shape))) == []


def test_the_nearest_pair_gives_way_to_a_better_whole(small):
    assert pairs(associate(small, np.array([[0.08, 0.1], [0.1, 0.6]]), REJECT_DISTANCE)) == [(0, 1), (1, 0)]


def test_far_and_impossible_pairs_stay_apart(small):
    distances = np.array([[0.05, np.inf, 0.9], [np.nan, 0.2, 0.9], [0.9, 0.9, 0.5]])
    assert pairs(associate(small, distances, 0.1)) == [(0, 0)]
    assert pairs(associate(small, distances, 0.6)) == [(0, 0), (1, 1)]


@pytest.mark.parametrize("distance", [0.05, 0.2, 0.35, 0.5, 0.65])
def test_the_gradient_pulls_a_pair_together_however_sure_the_network_is(small, distance):
    distances = torch.tensor([[distance, 0.7, 0.7], [0.7, 0.1, 0.7], [0.7, 0.7, 0.1]], requires_grad=True)
    small(distances)[0, 0].backward()
    assert distances.grad[0, 0] < -0.02


def test_pairs_are_one_to_one_and_within_reach_and_exact_ones_are_the_best(small):
    rng = np.random.default_rng(0)
    for _ in range(30):
        distances = rng.random(rng.integers(1, 12, 2))
        rows, columns = associate(small, distances, 0.3)
        assert len(set(rows)) == len(set(columns)) == len(rows)
        assert (distances[rows, columns] <= 0.3).all()
        gains = (REJECT_DISTANCE - distances).clip(0)
        best = gains[linear_sum_assignment(gains, maximize=True)].sum()
        assert gains[associate_exactly(distances)].sum() == pytest.approx(best)
