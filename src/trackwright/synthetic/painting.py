"""Paint a scene as people on a sunny plaza, back to front, from nothing but its geometry."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.camera import Camera
from trackwright.synthetic.figures import Figures, pose_figures
from trackwright.synthetic.scene import Scene
from trackwright.synthetic.scenery import PAVING_METRES, PAVING_PIXELS, SUN, Facets, colours, column, paving, tree

_SHADE, _HAZE = colours("9aa0bc e9edf0")
_FRACTION_BITS = 4
_HALF_CIRCLE = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 7))


class _Sprite(NamedTuple):
    depth: float
    window: tuple[slice, slice]
    colour: Image
    """Already multiplied by its opacity."""
    transparency: Image


class _Backdrop(NamedTuple):
    """All that changes only when the camera does."""

    ground: Image
    shadows: Image
    """At half size, and white in the sun."""
    sprites: list[_Sprite]


def paint_frames(scene: Scene) -> Iterator[Image]:
    """The scene's frames in order. Every object is drawn as a person of its height."""
    rng = np.random.default_rng(0)
    texture, figures, things = paving(rng), pose_figures(rng, scene), []
    for ground, width, bottom, top in zip(*scene.occluders, strict=True):
        thing = tree(rng, width, bottom, top) if bottom else column(rng, width, top)
        things.append(Facets(thing.corners + np.append(ground, 0), thing.colour))

    edges = scene.truth.edges(np.arange(1, scene.length + 1))
    for index in range(scene.length):
        camera, rows = scene.camera[index], slice(edges[index], edges[index + 1])
        if index == 0 or (camera.matrix != scene.camera[index - 1].matrix).any():
            backdrop = _paint_backdrop(camera, scene.frame_size, texture, things)
        yield _paint_frame(camera, backdrop, Figures(*(part[rows] for part in figures)), scene.ground[rows])


def _paint_frame(camera: Camera, backdrop: _Backdrop, figures: Figures, ground: Floats) -> Image:
    shadows = backdrop.shadows.copy()
    for outline in _fixed(_capsules(camera, _cast(figures.ends), 0.75 * figures.radii)[figures.radii[..., 0] > 0] / 2):
        cv2.fillConvexPoly(shadows, outline, _SHADE.tolist(), cv2.LINE_8, _FRACTION_BITS)
    light = cv2.resize(cv2.GaussianBlur(shadows, (7, 7), 1.2), backdrop.ground.shape[1::-1])
    image = np.asarray(cv2.multiply(backdrop.ground, light, scale=1 / 255), np.uint8)

    # Each capsule is drawn dark, then again smaller and shifted towards the sun.
    dark = _fixed(_capsules(camera, figures.ends, figures.radii))
    lit = _fixed(_capsules(camera, figures.ends + 0.3 * figures.radii[..., None] * SUN, 0.72 * figures.radii))
    dark_colour, lit_colour = (figures.colour * [0.8, 0.74, 0.72]).tolist(), figures.colour.tolist()
    orders = np.argsort(-camera.project(figures.ends.mean(2))[1]).tolist()
    depths = [*camera.project(np.pad(ground, ((0, 0), (0, 1))))[1], *(sprite.depth for sprite in backdrop.sprites)]
    for row in np.argsort(depths)[::-1]:
        if row >= len(ground):
            _, window, colour, transparency = backdrop.sprites[row - len(ground)]
            image[window] = cv2.add(cv2.multiply(image[window], transparency, scale=1 / 255), colour)
            continue
        for part in orders[row]:
            if figures.radii[row, part, 0]:
                cv2.fillConvexPoly(image, dark[row, part], dark_colour[row][part], cv2.LINE_AA, _FRACTION_BITS)
                cv2.fillConvexPoly(image, lit[row, part], lit_colour[row][part], cv2.LINE_AA, _FRACTION_BITS)
    return image


def _paint_backdrop(camera: Camera, size: tuple[int, int], texture: Image, things: Sequence[Facets]) -> _Backdrop:
    """Painted at twice the size and shrunk, which keeps distant paving and small leaves smooth."""
    width, height = size
    to_metres = np.array(
        [[1, 0, -PAVING_PIXELS / 2], [0, 1, -PAVING_PIXELS / 2], [0, 0, PAVING_PIXELS / PAVING_METRES]]
    )
    homography = np.diag([2, 2, 1]) @ camera.matrix[:, [0, 1, 3]] @ to_metres
    large = cv2.warpPerspective(texture, homography, (2 * width, 2 * height), borderMode=cv2.BORDER_WRAP)
    down_the_middle = camera.to_ground(np.column_stack([np.full(height, width / 2), np.arange(height)]))
    metres = np.nan_to_num(np.linalg.norm(down_the_middle - camera.position[:2], axis=1), nan=np.inf)
    clear = np.exp(-((metres / 75) ** 2)).astype(np.float32)[:, None, None]
    ground = (_halve(large) * clear + _HAZE * (1 - clear)).astype(np.uint8)

    shadows, sprites = np.full((height, width, 3), 255, np.uint8), []
    for corners, colour in things:
        (pixels, depth), (shadow, shadow_depth) = camera.project(corners), camera.project(_cast(corners))
        if min(depth.min(), shadow_depth.min()) < 0.5:
            continue
        for outline in _fixed(shadow):
            cv2.fillConvexPoly(shadows, outline, _SHADE.tolist(), cv2.LINE_8, _FRACTION_BITS)
        x1, y1 = np.floor(pixels.min((0, 1))).clip(0, size).astype(int)
        x2, y2 = np.ceil(pixels.max((0, 1))).clip(0, size).astype(int)
        if x1 < x2 and y1 < y2:
            layer = np.full((2 * (y2 - y1), 2 * (x2 - x1), 4), [0, 0, 0, 255], np.uint8)
            order = np.argsort(-depth.mean(1))
            for outline, tint in zip(_fixed(2 * (pixels[order] - [x1, y1])), colour[order].tolist(), strict=True):
                cv2.fillConvexPoly(layer, outline, tint, cv2.LINE_8, _FRACTION_BITS)
            layer = _halve(layer)
            foot_depth = float(camera.project(corners.mean((0, 1)) * [1, 1, 0])[1])
            sprites.append(_Sprite(foot_depth, np.s_[y1:y2, x1:x2], layer[..., :3].copy(), layer[..., 3:].repeat(3, 2)))
    return _Backdrop(ground, _halve(shadows), sprites)


def _capsules(camera: Camera, ends: Floats, radii: Floats) -> Floats:
    """The outlines (..., points, 2) in the picture of capsules with ends (..., 2, 3) and radii (..., 2)."""
    pixels, depth = camera.project(ends)
    centres = pixels.view(complex)
    along = np.exp(1j * np.angle(centres - centres[..., ::-1, :]))
    # Smoothed edges add about half a pixel.
    reach = (radii * camera.intrinsics[0, 0] / depth - 0.5).clip(0.1)[..., None]
    outlines: Floats = (centres + reach * along * _HALF_CIRCLE).view(float)
    return outlines.reshape(*ends.shape[:-2], 2 * len(_HALF_CIRCLE), 2)


def _cast(points: Floats) -> Floats:
    """Where their shadows fall."""
    return np.asarray(points - points[..., 2:] * SUN / SUN[2])


def _fixed(pixels: Floats) -> np.ndarray:
    return np.asarray(np.rint(pixels * 2**_FRACTION_BITS), np.int32)


def _halve(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
