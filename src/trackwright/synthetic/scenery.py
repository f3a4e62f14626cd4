"""What stands still in a painted scene: the paving, and trees and advertising columns made of flat facets."""

from typing import NamedTuple

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image

SUN = np.array([-0.52, -0.3, 0.8])
"""The direction that light comes from."""
PAVING_METRES = 32
PAVING_PIXELS = 2048


class Facets(NamedTuple):
    corners: Floats
    """(N, 4, 3), in metres."""
    colour: Floats
    """(N, 3), already lit."""


def colours(codes: str) -> Floats:
    """Blue, green and red of hexadecimal RGB codes."""
    return np.frombuffer(bytes.fromhex(codes), np.uint8).reshape(-1, 3)[:, ::-1].astype(float)


def paving(rng: np.random.Generator) -> Image:
    """A square of ground that repeats, seen from above: slabs between darker bands, round a ringed centre."""
    sand, slate, clay, cream, joint = colours("e2d5bf a9adb0 cf9c7e f0e8d8 b0a590")
    image = np.full((PAVING_PIXELS, PAVING_PIXELS, 3), joint, np.uint8)

    def lay(outline: np.ndarray, colour: Floats) -> None:
        points = (outline.view(float).reshape(-1, 2) / PAVING_METRES + 0.5) * PAVING_PIXELS
        stone = [np.rint(points * 16).astype(np.int32)]
        cv2.fillPoly(image, stone, (colour * rng.normal(1, 0.022) + rng.normal(0, 1, 3)).tolist(), cv2.LINE_AA, 4)
        cv2.polylines(image, stone, True, (0.84 * colour).tolist(), 1, cv2.LINE_AA, 4)

    diamond = 0.5 * np.array([1, 1j, -1, -1j])
    for u, v in np.ndindex(130, 130):
        if max(abs(u + v - 128), abs(u - v)) <= PAVING_METRES + 1:
            lay(complex(u + v - 128, u - v) / 2 + diamond, slate if u % 8 == 4 or v % 8 == 4 else sand)
    rings = [clay, cream, clay, sand, cream, sand, slate, cream, sand, cream, clay, clay, slate]
    for ring, colour in enumerate(rings):
        stones = 8 + 6 * ring
        for turn in np.arange(stones) + rng.random():
            arc = np.exp(2j * np.pi * (turn + np.linspace(0, 1, 4)) / stones)
            lay(0.42 * np.concatenate([ring * arc, (ring + 1) * arc[::-1]]), colour)

    stains = cv2.resize(rng.normal(1, 0.012, (24, 24)).astype(np.float32), image.shape[:2], None, 0, 0, cv2.INTER_CUBIC)
    grain = stains + 0.02 * rng.standard_normal(image.shape[:2], np.float32)
    return (image * grain[..., None]).clip(0, 255).astype(np.uint8)


def column(rng: np.random.Generator, width: float, top: float) -> Facets:
    """An advertising column under a dome, standing at the origin."""
    radii = [1, 1, 0.9, 0.9, *[0.9] * 7, 0.93, 1.14, 1.14, 0.88, 0.74, 0.45, 0.1, 0.05, 0]
    heights = [0, 0.08, 0.1, 0.14, *np.linspace(0.19, 0.74, 7), 0.78, 0.8, 0.83, 0.85, 0.91, 0.96, 0.98, 1.04, 1.06]
    iron, paper = colours("2f6b62 f7f0df")
    inks = colours("e4572e f2b134 2e86ab 1d3557 e98a9b 5aa9a0")
    paint = np.tile(iron, (len(radii) - 1, 30, 1))
    paint[3:10] = paper
    for poster in range(0, 30, 5):
        for rows in (slice(3, 6), slice(7, 10)):
            paint[rows, poster : poster + 4] = inks[rng.integers(len(inks))]
            paint[rows.start + 1, poster + 1 : poster + 3] = paper
    return _lathe(np.multiply(radii, width / 2), np.multiply(heights, top), paint)


def tree(rng: np.random.Generator, width: float, bottom: float, top: float) -> Facets:
    """A tree in a round planter, standing at the origin."""
    radii = np.array([0.19, 0.2, 0.2, 0.165, 0.045, 0.035, 0.032, 0.03, 0.028]) * width
    heights = np.array([0, 0.14, 0.17, 0.17, 0.17, 0.35, 0.6, 0.9, 1.3]) * bottom
    trunk = _lathe(radii, heights, colours("bdb6aa d9d3c7 ece6da 6a8f43" + " 7a5a41" * 4)[:, None].repeat(20, 1))

    clumps = _directions(rng, 36).repeat(110, 0)
    outwards = _directions(rng, len(clumps))
    place = 0.7 * clumps + 0.33 * outwards
    light = (0.42 + 0.3 * outwards @ SUN + 0.3 * clumps @ SUN + rng.normal(0, 0.05, len(place))).clip(0, 1)
    ramp = colours(["1f4a35 4c8c45 c3dc6e", "7a3b22 d9822f ffd875"][int(rng.random() < 0.35)])
    along = _directions(rng, len(place))
    across = 0.75 * np.cross(along, outwards)
    leaves = place[:, None] + 0.09 * np.stack([along, across, -along, -across], 1)
    leaves = leaves * [width / 2, width / 2, (top - bottom) / 2] + [0, 0, (top + bottom) / 2]
    tint = np.column_stack([np.interp(light, [0, 0.5, 1], channel) for channel in ramp.T])
    return Facets(np.concatenate([trunk.corners, leaves]), np.concatenate([trunk.colour, tint]))


def _lathe(radii: Floats, heights: Floats, paint: Floats) -> Facets:
    """A profile turned about the vertical. `paint` is (len(radii) - 1, segments, 3)."""
    angles = np.linspace(0, 2 * np.pi, paint.shape[1] + 1)
    x, y = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles))
    grid = np.stack([x, y, np.broadcast_to(heights[:, None], x.shape)], -1)
    corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], 2).reshape(-1, 4, 3)
    normal = np.cross(corners[:, 2] - corners[:, 0], corners[:, 3] - corners[:, 1])
    light = 0.76 + 0.36 * normal @ SUN / np.linalg.norm(normal, axis=1)
    return Facets(corners, paint.reshape(-1, 3) * light[:, None])


def _directions(rng: np.random.Generator, count: int) -> Floats:
    vectors = rng.normal(size=(count, 3))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
