"""The settings of the region network, which can be named without torch."""

from dataclasses import dataclass

from trackwright.core.errors import InputError

_PIXELS = range(64 * 64, 3840 * 2160 + 1)


@dataclass(frozen=True)
class Architecture:
    backbone: str = "mobilenetv3_large_100.ra_in1k"
    """One of timm's convolutional networks. The paper's is "resnet101", with the pyramid."""
    pyramid: bool = False
    """Adds the backbone's last stage and a feature pyramid network."""
    trained_blocks: int = 1
    """How many of the backbone's last blocks learn. Raising it takes more time, and more footage to pay off."""
    pixels: int = 640 * 360
    """Frames are scaled to about this many. Raising it helps with small objects, and time grows in proportion."""

    def __post_init__(self) -> None:
        if [type(value) for value in vars(self).values()] != [str, bool, int, int] or self.trained_blocks < 0:
            raise InputError(f"These are not the settings of a network: {self}")
        if self.pixels not in _PIXELS:
            raise InputError(f"A network takes from {_PIXELS[0]:,} to {_PIXELS[-1]:,} pixels, not {self.pixels:,}.")
