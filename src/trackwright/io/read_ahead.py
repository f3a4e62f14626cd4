"""Decoding in another thread."""

from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from trackwright.io.footage import Frame

_MOST_PIXELS, _MOST_FRAMES = 50_000_000, 32


def read_ahead(frames: Iterator[Frame], frame_size: tuple[int, int]) -> Generator[Frame, None, None]:
    """The same frames, of which the next few are decoded while the caller works."""
    depth = min(_MOST_PIXELS // (frame_size[0] * frame_size[1]) + 1, _MOST_FRAMES)
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, frames, None) for _ in range(depth))
        while (frame := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, frames, None))
            yield frame
    finally:
        thread.shutdown(cancel_futures=True)
