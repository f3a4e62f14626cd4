"""The policy's perceptrons in torch, and what each is scored by."""

import numpy as np
import torch
from torch import Tensor, nn

from trackwright.core.arrays import Records
from trackwright.learning.events import Event
from trackwright.learning.lessons import Lesson, is_present, worth_of_showing
from trackwright.learning.loss import Cells, Losses, event_aware_losses, soft_assignment
from trackwright.methods.affinity import iou_and_giou
from trackwright.tracking import policy
from trackwright.tracking.perceptron import N_LAYERS, squashed

_PLACEMENT_WEIGHT = 3.0
_KEEP_WEIGHT = 0.2


class Network:
    """One network of a policy. It learns on standardised features, which its stored form has folded in."""

    def __init__(self, stored: Records, features: np.ndarray) -> None:
        sample = squashed(torch.from_numpy(features))
        self.mean, self.scale = sample.mean(0), 1 / (sample.std(0) + 0.1)
        self.direct = torch.tensor(stored["direct"][0])
        shapes = [stored[f"weight{layer}"].shape[1:] for layer in range(N_LAYERS)]
        self.layers = [nn.Linear(*shape) for shape in shapes]
        for index, layer in enumerate(self.layers):
            if stored["weight0"].any() or index == N_LAYERS - 1:
                layer.weight.data = torch.tensor(stored[f"weight{index}"][0].T.copy())
                layer.bias.data = torch.tensor(stored[f"bias{index}"][0])
        if stored["weight0"].any():
            self.layers[0].bias.data += self.layers[0].weight.data @ self.mean
            self.layers[0].weight.data /= self.scale

    def __call__(self, features: Tensor) -> Tensor:
        values = (squashed(features) - self.mean) * self.scale
        for layer in self.layers[:-1]:
            values = layer(values).relu()
        outputs: Tensor = self.layers[-1](values)
        return outputs

    def store(self, stored: Records) -> None:
        for index, layer in enumerate(self.layers):
            stored[f"weight{index}"], stored[f"bias{index}"] = layer.weight.data.numpy().T, layer.bias.data.numpy()
        stored["weight0"] *= self.scale.numpy()[:, None]
        stored["bias0"] -= self.mean.numpy() @ stored["weight0"]


def losses(network: Network, lesson: Lesson) -> Losses:
    batch = {name: torch.from_numpy(values) for name, values in lesson.items()}
    outputs = network(batch["features"])
    batch["prior"] = batch["prior"] + squashed(batch["features"]) @ network.direct
    return _link_losses(outputs, batch) if "row" in batch else _box_losses(outputs, batch)


def _link_losses(outputs: Tensor, batch: dict[str, Tensor]) -> Losses:
    def numbered(keys: Tensor, events: Tensor) -> tuple[Tensor, Tensor]:
        distinct, places = keys.unique(return_inverse=True)
        return places, torch.empty_like(distinct).scatter(0, places, events)

    rows, row_events = numbered(batch["row"], batch["event"])
    columns, column_events = numbered(batch["column"], batch["column_event"])
    cells = Cells(rows, columns, row_events, column_events)
    return event_aware_losses(
        soft_assignment(batch["prior"] + outputs[:, 0], cells), batch["truth"], cells, likelihood=True
    )


def _box_losses(outputs: Tensor, batch: dict[str, Tensor]) -> Losses:
    """Each box is a matrix of one cell: A is the wish to report it, and G is how well it fits its object."""
    event = batch["event"]
    first, second, nudge = (outputs[:, at : at + 4] for at in (policy.FIRST_PULL, policy.SECOND_PULL, policy.NUDGE))
    move = first * batch["first_offset"] + (policy.USUAL_PULL + second) * batch["second_offset"]
    centre, growth = (move + policy.NUDGE_UNIT * nudge).chunk(2, 1)
    iou, giou = iou_and_giou(torch.cat([centre - (1 + growth) / 2, centre + (1 + growth) / 2], 1), batch["true_box"])
    success, missing = event == Event.SUCCESS, event == Event.MISSING
    each = torch.arange(len(event))
    cells = Cells(each, each, batch["showing"], torch.full_like(event, Event.IGNORED))
    truth = worth_of_showing(iou.detach(), batch["alignment"]) * is_present(event)
    report = event_aware_losses((batch["prior"] + outputs[:, policy.REPORT]).sigmoid(), truth, cells, likelihood=True)
    cells = cells._replace(row_events=batch["fate"])
    keep = event_aware_losses(
        outputs[:, policy.KEEP].sigmoid(), is_present(batch["fate"]).float(), cells, likelihood=True
    )
    misplaced = _PLACEMENT_WEIGHT * (1 - giou) / len(event)
    placement = Losses((misplaced * success).sum(), misplaced.new_zeros(()), (misplaced * missing).sum())
    return Losses(*(a + _KEEP_WEIGHT * b + c for a, b, c in zip(report, keep, placement, strict=True)))
