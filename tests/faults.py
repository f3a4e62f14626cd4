"""A detector that goes wrong in a worker process, which must be able to import it."""

import os

from clips import find_square

KILLS, KILLS_ONCE, RAISES, EXITS = 130, 132, 134, 136


def treacherous(folder, image):
    """What it does depends on the video's width."""
    width = image.shape[1]
    if width == KILLS_ONCE and not (folder / "tried").exists():
        (folder / "tried").touch()
        os._exit(9)
    if width == KILLS:
        os._exit(9)
    if width == RAISES:
        raise RuntimeError(lambda: "this cannot be pickled")
    if width == EXITS:
        raise SystemExit(3)
    return find_square(image)
