"""Seeded scenes with exact ground truth: objects that cross, hide each other, enter and leave. Geometry only."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers, Mask
from trackwright.core.boxes import overlaps
from trackwright.core.camera import Camera
from trackwright.core.tables import Tracks
from trackwright.synthetic.motion import Arena, Paths, Points, move_camera, move_objects, wander
from trackwright.synthetic.settings import SceneSettings

__all__ = ["Occluders", "Scene", "SceneSettings", "World", "film", "generate_scene", "populate"]

_DEPTH_RANGE = 0.2, 3.0
"""Objects are in view between these multiples of the camera's distance from the origin."""
_MIN_SHARE_IN_FRAME = 0.3
_MAX_SIMULATED = 5
"""For each object in view."""


class Occluders(NamedTuple):
    """Still, round things, one a row, in metres."""

    ground: Floats
    """(N, 2)."""
    width: Floats
    bottom: Floats
    """Above the ground: 0 for a column, more for a canopy."""
    top: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene:
    truth: Tracks
    """In order of frame. Hidden objects are listed too."""
    visibility: Floats
    """For each row of `truth`, the share of its box that is in the picture and not behind anything."""
    ground: Floats
    """For each row, x and y in metres."""
    heading: Floats
    """For each row, the direction faced, in radians from x towards y."""
    size: Floats
    """For each row, length, width and height in metres."""
    occluders: Occluders
    camera: Camera
    """`camera[n - 1]` took frame n."""
    fps: float
    frame_size: tuple[int, int]
    length: int
    """In frames."""
    last_identity: int
    """Of the whole event, of which this camera may have seen only a part."""


class World(NamedTuple):
    """What happens on the ground, whoever films it."""

    paths: Paths
    size: Floats
    """(frames, objects, 3)."""
    occluders: Occluders

    def at(self, frames: Integers) -> "World":
        position, heading, lap = self.paths
        return World(Paths(position[frames], heading[frames], lap[frames]), self.size[frames], self.occluders)


def generate_scene(seed: int, settings: SceneSettings = SceneSettings()) -> Scene:  # noqa: B008 (frozen)
    """The same seed and settings give the same scene."""
    rng = np.random.default_rng(seed)
    camera = move_camera(rng, settings, np.arange(settings.length) / settings.fps)
    scene = film(populate(rng, settings, camera, *_survey(rng, settings, camera)), settings, camera)
    identity = _number_by_first_sight(scene.truth.id)
    return replace(scene, truth=replace(scene.truth, id=identity), last_identity=int(identity.max(initial=0)))


def populate(rng: np.random.Generator, settings: SceneSettings, camera: Camera, arena: Arena, count: int) -> World:
    """`count` objects that move about `arena`, among occluders that are spread across `camera`'s picture."""
    times = np.arange(settings.length) / settings.fps
    occluders = _place_occluders(rng, settings, camera)
    sizes = np.array(settings.size) * np.exp(
        settings.size_spread * (rng.normal(size=(count, 1)) + rng.normal(0, 0.4, (count, 3)))
    )
    radii = np.append(sizes[:, :2].mean(1), np.where(occluders.bottom > 0, 0.3, 1) * occluders.width) / 2
    paths = move_objects(rng, settings, arena, radii, occluders.ground.view(complex).ravel())
    shapes = wander(rng, times, settings.motion.beat_seconds, 3 * count).reshape(len(times), count, 3)
    return World(paths, sizes * np.exp(settings.motion.deformation * shapes * [1, 1, 0.4]), occluders)


def film(world: World, settings: SceneSettings, camera: Camera) -> Scene:
    """What `camera` sees of `world`. An object has the same identity for every camera."""
    paths, sizes, occluders = world
    frame, which = np.nonzero(_in_view(settings, camera[:, None], paths.position, margin=0.5))
    position, heading = paths.position[frame, which], paths.heading[frame, which]
    size = sizes[frame, which]
    box, depth = _outline(camera.matrix[frame], position, size[:, 2] / 2, heading, size)
    clipped = box.clip(0, settings.frame_size * 2)
    in_frame = _area(clipped) / _area(box)
    kept = np.flatnonzero(in_frame >= _MIN_SHARE_IN_FRAME)

    frame, clipped = frame[kept], clipped[kept]
    visibility = _uncovered(frame, clipped, depth[kept], *_outline_occluders(camera, occluders))
    identity = paths.lap[frame, which[kept]] * sizes.shape[1] + which[kept] + 1
    return Scene(
        truth=Tracks(frame=frame + 1, box=clipped if settings.clip_boxes else box[kept], id=identity),
        visibility=visibility if settings.clip_boxes else visibility * in_frame[kept],
        ground=np.column_stack([position.real, position.imag])[kept],
        heading=np.angle(heading[kept]),
        size=size[kept],
        occluders=occluders,
        camera=camera,
        fps=settings.fps,
        frame_size=settings.frame_size,
        length=settings.length,
        last_identity=int(identity.max(initial=0)),
    )


def _in_view(settings: SceneSettings, camera: Camera, places: Points, margin: float = 0.0) -> Mask:
    """Whether the middle of a typical object at each place is within `margin` picture sizes of the picture."""
    pixels, depth = camera.project(
        np.stack([places.real, places.imag, np.full(places.shape, settings.size[2] / 2)], -1)
    )
    near, far = np.multiply(_DEPTH_RANGE, settings.view.distance)
    x, y = (abs(pixels[..., axis] / settings.frame_size[axis] - 0.5) <= 0.5 + margin for axis in range(2))
    return np.asarray(x & y & (depth > max(near, 0.7 * max(settings.size[:2]))) & (depth < far))


def _survey(rng: np.random.Generator, settings: SceneSettings, camera: Camera) -> tuple[Arena, int]:
    """The ground to simulate, and how many objects on it put the wanted number in view."""
    view = settings.view
    frames = np.linspace(0, settings.length - 1, 6).astype(int)[:, None]
    places = 3 * (
        rng.uniform(-1, 1, 3000) * view.width + 1j * rng.uniform(-1, 1, 3000) * max(view.distance, view.width)
    )
    seen = _in_view(settings, camera[frames], places + 1j * view.speed * frames / settings.fps)
    points = np.append(places[seen.any(0)], 0).view(float).reshape(-1, 2)
    if settings.motion.confined:
        low, high = np.maximum(points.min(0), -0.45 * view.width), np.minimum(points.max(0), 0.45 * view.width)
    else:
        low, high = points.min(0) - max(settings.size), points.max(0) + max(settings.size)
    size = np.maximum(high - low, 2 * max(settings.size))
    arena = Arena(complex(*(low + high) / 2), complex(*size), view.speed)
    inside = (abs((places - arena.centre).view(float).reshape(-1, 2)) <= size / 2).all(1)
    share = seen[:, inside].mean() if inside.any() else 1.0
    return arena, max(1, round(settings.objects / max(share, 1 / _MAX_SIMULATED)))


def _place_occluders(rng: np.random.Generator, settings: SceneSettings, camera: Camera) -> Occluders:
    """Spread across the picture, and along the way of a camera that travels."""
    count, view, height = settings.occluders, settings.view, settings.size[2]
    x = ((rng.permutation(count) + rng.uniform(0.2, 0.8, count)) / max(count, 1) - 0.5) * view.width
    y = rng.uniform(-0.2, 0.45, count) * view.width + rng.choice(camera.position[:, 1] - camera.position[0, 1], count)
    canopy = np.arange(count) % 2 == 1
    width = height * rng.uniform(0.8, 1.2, count) * np.where(canopy, 1.45, 0.6)
    bottom = height * 1.15 * canopy
    top = np.where(canopy, bottom + 0.9 * width, height * rng.uniform(1.5, 1.8, count))
    return Occluders(np.column_stack([x, y]), width, bottom, top)


def _outline(matrix: Floats, place: Points, z: Floats, heading: Points, size: Floats) -> tuple[Floats, Floats]:
    """The boxes round ellipsoids centred at height `z`, to first order in their size, and their depths."""
    x, y, up, origin = matrix.transpose(2, 1, 0)
    centre = x * place.real + y * place.imag + up * z + origin
    pixel, depth = centre[:2] / centre[2], centre[2]
    axes = x * heading.real + y * heading.imag, y * heading.real - x * heading.imag, up
    squares = sum(((axis[:2] - pixel * axis[2]) * side) ** 2 for axis, side in zip(axes, size.T, strict=True))
    half = np.sqrt(squares) / (2 * depth)
    return np.ascontiguousarray(np.concatenate([pixel - half, pixel + half]).T), depth


def _outline_occluders(camera: Camera, occluders: Occluders) -> tuple[Integers, Floats, Floats]:
    """The frame, box and depth of every sight of an occluder."""
    frame, which = np.indices((len(camera.position), len(occluders.width))).reshape(2, -1)
    ground, width, bottom, top = (column[which] for column in occluders)
    size = np.column_stack([width, width, top - bottom])
    box, depth = _outline(
        camera.matrix[frame], ground.view(complex).ravel(), (bottom + top) / 2, np.ones(len(size), complex), size
    )
    ahead = depth > width
    return frame[ahead], box[ahead], depth[ahead]


def _uncovered(
    frame: Integers, box: Floats, depth: Floats, still_frame: Integers, still_box: Floats, still_depth: Floats
) -> Floats:
    """The share of each box that no nearer box covers, counted on a grid of 8 by 8 bits."""
    frames = np.append(frame, still_frame)
    order = np.argsort(frames, kind="stable")
    covers, depths = np.concatenate([box, still_box])[order], np.append(depth, still_depth)[order]
    limits = np.arange(frames.max(initial=0) + 2)
    starts, cover, _ = overlaps(box, np.searchsorted(frame, limits), covers, np.searchsorted(frames[order], limits))
    row = np.repeat(np.arange(len(box)), np.diff(starts))
    nearer = depths[cover] < depth[row]
    row, cover = row[nearer], cover[nearer]

    corner, cell = np.tile(box[:, :2], 2), np.tile(box[:, 2:] - box[:, :2], 2) / 8
    x1, y1, x2, y2 = np.rint((covers[cover] - corner[row]) / cell[row]).clip(0, 8).astype(np.uint8).T
    first_rows = np.array([(256**n - 1) // 255 for n in range(9)], np.uint64)
    first_columns = np.array([2**n - 1 for n in range(9)], np.uint64)
    hidden = np.zeros(len(box), np.uint64)
    np.bitwise_or.at(hidden, row, (first_rows[y2] - first_rows[y1]) * (first_columns[x2] - first_columns[x1]))
    return np.asarray(1 - np.bitwise_count(hidden) / 64)


def _area(box: Floats) -> Floats:
    return (box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1])


def _number_by_first_sight(keys: Integers) -> Integers:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse] + 1
