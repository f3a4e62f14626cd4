"""A timm network as a chain of blocks, of which only the last few learn. Needs torch."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn

from trackwright.core.errors import InputError

_PROBE_SIDE = 64
_COLOUR_STRIDE = 4


class Backbone(nn.Module):
    """Gives the image's colours and a feature map for each of `strides`. Its batch norms keep their statistics."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, strides: Sequence[int], trained_blocks: int, pretrained: bool) -> None:
        super().__init__()
        model = _create(name, pretrained)
        for buffer, key in (("mean", "mean"), ("deviation", "std")):
            self.register_buffer(buffer, 255 * torch.tensor(model.pretrained_cfg[key]).view(1, -1, 1, 1))
        paths, blocks = zip(*_chain(model), strict=True)
        try:
            stages = {stage["reduction"]: stage["module"] for stage in model.feature_info}
            self.taps = [
                max(place for place, path in enumerate(paths) if f"{path}.".startswith(f"{stages[stride]}."))
                for stride in strides
            ]
            self.blocks = nn.ModuleList(blocks[: self.taps[-1] + 1]).eval()
            self.n_fixed = max(len(self.blocks) - trained_blocks, 0)
            with torch.no_grad():
                maps = self(self.fixed(torch.zeros(1, 3, _PROBE_SIDE, _PROBE_SIDE)))
            if [level.shape[2:] for level in maps[1:]] != [(_PROBE_SIDE // stride,) * 2 for stride in strides]:
                raise ValueError("its maps have other sizes")
        except (AssertionError, AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"'{name}' cannot be the backbone: it is no plain chain of convolutional stages, as ResNets, "
                "MobileNets and EfficientNets are."
            ) from error
        self.channels = [level.shape[1] for level in maps]
        self.blocks[: self.n_fixed].requires_grad_(False)

    @torch.no_grad()
    def fixed(self, images: Tensor) -> list[Tensor]:
        """All that does not learn, for (1, 3, height, width) red, green and blue from 0 to 255."""
        values = (images - self.mean) / self.deviation
        colours = nn.functional.avg_pool2d(values, _COLOUR_STRIDE + 1, _COLOUR_STRIDE, _COLOUR_STRIDE // 2)
        return self._run([colours, values], range(self.n_fixed))

    def forward(self, fixed: list[Tensor]) -> list[Tensor]:
        return self._run(fixed, range(self.n_fixed, len(self.blocks)))[:-1]

    def _run(self, so_far: list[Tensor], places: range) -> list[Tensor]:
        """Both lists hold the finished maps, and then the next block's input."""
        *maps, values = so_far
        for place in places:
            values = self.blocks[place](values)
            if place in self.taps:
                maps.append(values)
        return [*maps, values]


def _create(name: str, pretrained: bool) -> Any:
    # A name may come from a stranger's model file, and timm would follow a prefix to a hub or a folder.
    if not (re.fullmatch(r"\w+(\.[\w-]+)?", name) and timm.is_model(name)):
        raise InputError(f"{name!r} is not the name of one of timm's architectures, such as resnet101.")
    try:
        return timm.create_model(name, pretrained=pretrained)
    except (OSError, RuntimeError) as error:
        raise InputError(f"The backbone '{name}' could not be loaded: {error}") from error


def _chain(module: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    for name, child in module.named_children():
        if type(child) is nn.Sequential:
            yield from _chain(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child
