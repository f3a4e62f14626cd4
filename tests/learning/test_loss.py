import numpy as np
import pytest

torch = pytest.importorskip("torch")

from trackwright.learning.events import Event  # noqa: E402
from trackwright.learning.loss import Cells, event_aware_losses, soft_assignment  # noqa: E402
from trackwright.methods.affinity import affinity  # noqa: E402
from trackwright.tracking.sweep import link_probabilities  # noqa: E402

CELLS = Cells.dense(
    torch.tensor([Event.MISSING, Event.SUCCESS, Event.DISAPPEARED, Event.FALSE_POSITIVE]),
    torch.tensor([Event.MISSING, Event.SUCCESS, Event.FALSE_POSITIVE, Event.NEW]),
)
TRUTH = torch.diag(torch.tensor([1.0, 1, 0, 0])).flatten()


def test_the_loss_of_the_papers_figure_4():
    association = torch.tensor([[0.8, 0.2, 0, 0.1], [0.1, 0.9, 0.1, 0], [0.1, 0.2, 0.2, 0.1], [0.1, 0.1, 0, 0.2]])
    losses = event_aware_losses(association.flatten(), TRUTH, CELLS)
    assert [float(loss) for loss in losses] == pytest.approx([0.1, 0.51487, 0.2], abs=1e-5)
    assert float(losses.total()) == pytest.approx(0.75743, abs=1e-5)


@pytest.mark.parametrize("likelihood", [False, True])
def test_a_perfect_association_has_no_loss_and_a_finite_gradient(likelihood):
    association = TRUTH.clone().requires_grad_()
    loss = event_aware_losses(association, TRUTH, CELLS, likelihood).total()
    loss.backward()
    assert loss.item() == pytest.approx(0, abs=1e-4)
    assert association.grad.isfinite().all()


@pytest.mark.parametrize("likelihood", [False, True])
def test_descending_the_loss_through_the_assignment_finds_the_true_association(likelihood):
    logits = torch.zeros(16, requires_grad=True)
    optimiser = torch.optim.Adam([logits], 0.2)
    for _ in range(150):
        optimiser.zero_grad()
        event_aware_losses(soft_assignment(logits, CELLS), TRUTH, CELLS, likelihood).total().backward()
        optimiser.step()
    assert (soft_assignment(logits, CELLS) - TRUTH).abs().max() < 0.05


def test_the_assignment_leaves_room_for_rejection_and_is_the_one_that_tracking_uses():
    logits = torch.from_numpy(np.random.default_rng(0).normal(0, 3, 16))
    association = soft_assignment(logits, CELLS)
    assert CELLS.row_sums(association).max() < 1
    assert CELLS.column_sums(association).max() < 1
    np.testing.assert_allclose(
        association, link_probabilities(logits.numpy(), CELLS.rows.numpy(), CELLS.columns.numpy())
    )


def test_affinity_is_the_mean_of_giou_and_cosine():
    boxes, looks = torch.tensor([[0.0, 0, 1, 1], [2, 0, 3, 1]]), torch.tensor([[3.0, 0], [0, 5]])
    np.testing.assert_allclose(affinity(boxes, looks, boxes, looks), [[1, -1 / 6], [-1 / 6, 1]], atol=1e-6)
