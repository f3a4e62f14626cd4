"""How much a file may ask for. Each limit lies above real use, and docs/formats.md lists them."""

from trackwright.core.errors import InputError

MAX_FRAME = 100_000_000
"""Over a month of video at 30 frames a second."""
MAX_BOXES_A_FRAME = 20_000
MAX_PIXELS = 150_000_000
"""Of a frame. 16K video has 133 million."""
MAX_PARQUET_ROWS = 100_000_000
MAX_INTERPOLATED_BOXES = 20_000_000
MAX_COCO_IMAGES = 5_000_000
MAX_EMPTY_FRAMES_DRAWN = 100_000
MAX_NESTING = 200
"""Of XML. The parser of JSON has the same limit."""
MAX_UNPACKED_BYTES = 1 << 30
MAX_UNPACKED_RATIO = 300
"""Boxes that never move, each with many attributes, pack to about a hundredth."""


def check_frame_size(width: float, height: float, name: object) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{name}: {width:.0f} x {height:.0f} pixels are more than the limit of {MAX_PIXELS:,}.")
