"""SEAT's network: one backbone, and three heads that classify, regress and embed any box. Needs torch."""

from collections import OrderedDict
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import FeaturePyramidNetwork

from trackwright.core.arrays import Image
from trackwright.vision.architecture import Architecture
from trackwright.vision.backbone import Backbone

LOOK_LENGTH = 64
N_CUES = 3
"""What the given detections say of a box: its IoU with the nearest, and that times the score's rank and level."""

_ROWS, _COLUMNS, _CONTEXT = 12, 8, (2.0, 1.2)
"""The points at which a region is sampled, and the width and height that they span, in box sizes."""
_INNER, _STRIPES = (slice(None), slice(1, 11), slice(2, 6)), 5
"""The points that lie within the box."""
_PYRAMID_CHANNELS, _POINT_CHANNELS, _HIDDEN = 256, 32, 128
_MOST_SHIFT, _MOST_GROWTH = 0.75, 1 / 3


class Verdicts(NamedTuple):
    logits: Tensor
    """(N,): whether the box given is on an object."""
    boxes: Tensor
    """(N, 4): where that object is."""
    looks: Tensor
    """(N, LOOK_LENGTH), of unit length."""


class RegionNetwork(nn.Module):
    """Untrained, it leaves every box where it is and believes the given detections."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture, self.mixed_precision = architecture, False
        self.strides = (4, 8, 16, 32) if architecture.pyramid else (8, 16)
        self.backbone = Backbone(architecture.backbone, self.strides, architecture.trained_blocks, pretrained)
        colours, *widths = self.backbone.channels
        self.pyramid = FeaturePyramidNetwork(widths, _PYRAMID_CHANNELS) if architecture.pyramid else None
        channels = colours + (_PYRAMID_CHANNELS * len(widths) if self.pyramid else sum(widths))
        self.standardise = nn.BatchNorm1d(channels, affine=False, momentum=None)
        self.trunk = nn.Sequential(
            nn.Linear(channels, _POINT_CHANNELS),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(_ROWS * _COLUMNS * _POINT_CHANNELS, _HIDDEN),
            nn.ReLU(),
        )
        self.classifier = _residual_head(1)
        self.regressor = _residual_head(4)
        self.embedder = _Embedder(channels)
        self.eval()
        self.to(memory_format=torch.channels_last)

    @property
    def device(self) -> torch.device:
        return self.backbone.mean.device

    def scaled(self, image: Image) -> Image:
        """At the network's size, with sides that the largest stride divides."""
        sides, stride = np.array(image.shape[1::-1]), self.strides[-1]
        size = (sides * np.sqrt(self.architecture.pixels / sides.prod()) / stride).round().clip(1).astype(int) * stride
        if (sides > 2 * size).all():  # Shrinking by area is quick only by a whole factor.
            image = np.asarray(cv2.resize(image, (2 * size).tolist(), interpolation=cv2.INTER_LINEAR))
        return np.asarray(cv2.resize(image, size.tolist(), interpolation=cv2.INTER_LINEAR))

    def fixed_features(self, scaled: Image) -> list[Tensor]:
        """The part of a frame's features that training does not change."""
        pixels = torch.from_numpy(cv2.cvtColor(scaled, cv2.COLOR_BGR2RGB)).to(self.device)
        with self._precision():
            return self.backbone.fixed(pixels[None].permute(0, 3, 1, 2).float())

    def features(self, fixed: list[Tensor]) -> list[Tensor]:
        with self._precision():
            colours, *maps = self.backbone([level.to(self.device, torch.float32) for level in fixed])
            if self.pyramid:
                maps = self.pyramid(OrderedDict((str(place), level) for place, level in enumerate(maps))).values()
        return [level.float() for level in (colours, *maps)]

    def pool(self, maps: list[Tensor], boxes: Tensor, frame_size: tuple[int, int]) -> Tensor:
        """(N, rows, columns, channels): every map at a grid of points in and around each box."""
        x, y = (
            (torch.arange(count, device=boxes.device) - (count - 1) / 2) * span / count
            for count, span in zip((_COLUMNS, _ROWS), _CONTEXT, strict=True)
        )
        offsets = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).view(-1, 2)
        low, high = (boxes.view(-1, 2, 2) * 2 / boxes.new_tensor(frame_size) - 1).chunk(2, 1)
        grid = ((low + high) / 2 + offsets * (high - low))[None]
        # A strided convolution centres each cell on its first pixel, half a cell before the cell's middle.
        pooled = [
            nn.functional.grid_sample(level, grid + 1 / grid.new_tensor(level.shape[:1:-1]), align_corners=False)[0]
            for level in maps
        ]
        points = torch.cat([level.permute(1, 2, 0) for level in pooled], 2)
        return points.view(len(boxes), _ROWS, _COLUMNS, points.shape[2])

    def forward(self, pooled: Tensor, boxes: Tensor, cues: Tensor) -> Verdicts:
        pooled = self.standardise(pooled.flatten(0, 2)).view(pooled.shape)
        sizes, centres = boxes[:, 2:] - boxes[:, :2], (boxes[:, :2] + boxes[:, 2:]) / 2
        aspect = (sizes[:, :1] / sizes[:, 1:]).log().clamp(-3, 3)
        hidden = torch.cat([self.trunk(pooled), 4 * cues - 2, 2 * aspect], 1)
        shift, growth = self.regressor(hidden).tanh().chunk(2, 1)
        centres, sizes = centres + _MOST_SHIFT * shift * sizes, sizes * (1 + _MOST_GROWTH * growth)
        return Verdicts(
            prior_logits(cues) + self.classifier(hidden)[:, 0],
            torch.cat([centres - sizes / 2, centres + sizes / 2], 1),
            self.embedder(pooled[_INNER]),
        )

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed_precision)


def prior_logits(cues: Tensor) -> Tensor:
    """The classifier's verdict before it looks: a box is as good as the detection under it."""
    return 3.3 * cues[:, 0] + 3 * cues[:, 1] - 3


def _residual_head(outputs: int) -> nn.Module:
    last = nn.Linear(_HIDDEN // 2, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(_HIDDEN + N_CUES + 1, _HIDDEN // 2), nn.ReLU(), last)


class _Embedder(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.points = nn.Linear(channels, _POINT_CHANNELS)
        self.stripes = nn.Linear(_STRIPES * _POINT_CHANNELS, LOOK_LENGTH)

    def forward(self, pooled: Tensor) -> Tensor:
        stripes = self.points(pooled).tanh().unflatten(1, (_STRIPES, -1)).mean((2, 3))
        return nn.functional.normalize(self.stripes(stripes.flatten(1)))
