"""SEAT's affinity (equation 1), which tracking and training share. Needs torch."""

import torch
from torch import Tensor

from trackwright.methods.variant import Variant

_TINY = 1e-6


def iou_and_giou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """For (..., 4) boxes that broadcast against each other."""

    def area(low: Tensor, high: Tensor) -> Tensor:
        width, height = (high - low).clamp(min=0).unbind(-1)
        return width * height

    (a_low, a_high), (b_low, b_high) = a.chunk(2, -1), b.chunk(2, -1)
    shared = area(torch.maximum(a_low, b_low), torch.minimum(a_high, b_high))
    union = area(a_low, a_high) + area(b_low, b_high) - shared
    hull = area(torch.minimum(a_low, b_low), torch.maximum(a_high, b_high))
    iou = shared / union.clamp(min=_TINY)
    return iou, iou - (hull - union) / hull.clamp(min=_TINY)


def affinity(
    target_boxes: Tensor, target_looks: Tensor, boxes: Tensor, looks: Tensor, kind: str = Variant.affinity
) -> Tensor:
    """For every target and detection, the mean of GIoU and the embeddings' cosine, or another `kind` of Table 5.

    Where an embedding is all zeros, and so unknown, overlap stands in for the cosine.
    """
    terms = kind.split("+")
    iou, giou = iou_and_giou(target_boxes[:, None], boxes[None])
    overlap = iou if "iou" in terms else giou
    if "appearance" not in terms:
        return overlap
    cosines = torch.nn.functional.normalize(target_looks) @ torch.nn.functional.normalize(looks).T
    cosines = torch.where(target_looks.any(1)[:, None] & looks.any(1), cosines, overlap)
    return (overlap + cosines) / 2 if len(terms) > 1 else cosines
