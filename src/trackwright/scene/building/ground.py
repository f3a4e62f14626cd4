"""The ground of a reconstruction, whose up and unit are arbitrary.

Façades often hold most of the points, so the largest plane is no answer. The ground is the plane that lies under the
cameras and under most points, and gives everybody about the same height. Where a polished floor has few points, it also
helps that a camera is mostly carried at one height.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial import KDTree

from trackwright.core.arrays import Floats, Integers
from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.lens import Lens
from trackwright.scene.inputs import feet

log = logging.getLogger(__name__)

Sightings = Sequence[tuple[Pinhole, Tracks]]
"""Each video's camera and tracks."""

PERSON_METRES = 1.7
_PEOPLE = {"person", "people", "pedestrian", "human", "man", "woman", "player"}
_UPRIGHT = 1.5
"""A person's box is at least this much taller than wide."""
_STEEPEST = np.sin(np.radians(60))
_CANDIDATES = 4000
_FINALISTS = 12
_SAMPLE = 2000
_TOLERANCE = 0.008
"""How far from a plane its points lie, as a share of the distance from which the typical point is seen."""
_HEIGHT_SPREAD = 0.1
_CLIMB = 0.01
"""The slope that the way of a camera seems to have when it is carried over level ground."""
_THICKNESS = 0.3
"""Of a walking person, in body heights. It makes a box taller when it is seen from above."""


class People(NamedTuple):
    """Whole, upright people as the cameras saw them, one sighting a row."""

    eye: Floats
    """(N, 3): the camera's position."""
    foot: Floats
    """(N, 3): the direction of the middle of the box's bottom edge, of length 1."""
    top: Floats
    """(N, 3): the normal of the plane through the camera and the box's top edge."""
    identity: Integers

    def shortness(self, planes: Floats) -> Floats:
        """(planes, N): 1 over each height, which unlike the height stays finite as feet cross the horizon."""
        up = planes[:, :3]
        fall = -up @ self.foot.T
        with np.errstate(divide="ignore", invalid="ignore"):
            thin = -fall * (up @ self.top.T) / (above(planes, self.eye) * (self.top * self.foot).sum(1))
            return np.asarray(np.nan_to_num(thin * np.sqrt(1 + _THICKNESS**2 * fall**2 / (1 - fall**2))))

    def height(self, plane: Floats) -> float:
        """The median person's, each counting once. NaN without people who stand on the plane."""
        usable = -self.foot @ plane[:3] < _STEEPEST
        shortness, who = self.shortness(plane[None])[0][usable], self.identity[usable]
        each = [np.median(shortness[who == identity]) for identity in np.unique(who)]
        return float(1 / np.median(each)) if each and np.median(each) > 0 else np.nan


def above(planes: Floats, points: Floats) -> Floats:
    """(planes, points) heights. A plane is its upward normal and the origin's height."""
    return np.asarray(planes[:, :3] @ points.T + planes[:, 3:])


def whole_people(tracks: Tracks, frame_size: tuple[int, int]) -> Tracks:
    """The detected boxes that are a person's by shape, and by class if it has a name, and that no edge cuts."""
    others = [number for number, name in tracks.class_names.items() if name.lower() not in _PEOPLE]
    width, height = (tracks.box[:, 2:] - tracks.box[:, :2]).T
    inside = (tracks.box[:, :2] > 2).all(1) & (tracks.box[:, 2:] < np.subtract(frame_size, 2)).all(1)
    return tracks[
        inside & (height > _UPRIGHT * width) & (width > 0) & ~tracks.filled & ~np.isin(tracks.class_id, others)
    ]


def rays(camera: Pinhole, pixels: Floats, frames: Integers) -> tuple[Floats, Floats]:
    """The starts and directions (N, 3) of the lines of sight through pixels of frames that have a pose."""
    views = camera.camera[None] if camera.frames is None else camera.camera[np.searchsorted(camera.frames, frames)]
    bent = (pixels - views.intrinsics[:, :2, 2]) / views.intrinsics[:, [0, 1], [0, 1]]
    ideal = np.column_stack([Lens(camera.distortion, camera.lens_model).undistort(bent), np.ones(len(bent))])
    direction = (ideal[:, None] @ views.rotation)[:, 0] / np.linalg.norm(ideal, axis=1, keepdims=True)
    return np.broadcast_to(views.position, direction.shape), direction


def people_in(sightings: Sightings, most: int = 20_000) -> People:
    parts = [People(np.empty((0, 3)), np.empty((0, 3)), np.empty((0, 3)), np.empty(0, np.int64))]
    for video, (camera, tracks) in enumerate(sightings):
        assert camera.frame_size is not None
        seen = whole_people(tracks[camera.has_pose(tracks.frame)], camera.frame_size)
        seen = seen[np.random.default_rng(0).permutation(len(seen))[: most // len(sightings)]]
        eye, foot = rays(camera, feet(seen.box), seen.frame)
        left, right = (rays(camera, seen.box[:, [side, 1]], seen.frame)[1] for side in (0, 2))
        who = np.unique(seen.id, return_inverse=True)[1] * len(sightings) + video
        sound = np.isfinite(left + right + foot).all(1)
        parts.append(People(eye[sound], foot[sound], np.cross(left, right)[sound], who[sound]))
    return People(*map(np.concatenate, zip(*parts, strict=True)))


def find_ground(points: Floats, cameras: Camera, sightings: Sightings = ()) -> Floats:
    """The plane, from a cloud, the cameras that took it, and the people that videos saw in it."""
    rng = np.random.default_rng(0)
    points, people = points[rng.permutation(len(points))[:_SAMPLE]], people_in(sightings, 500)
    cameras = cameras[rng.permutation(len(cameras.position))[:100]]
    rotations, positions = cameras.rotation, cameras.position
    distance = np.linalg.norm(points[:, None] - positions, axis=2).min(1)
    tolerance = _TOLERANCE * np.median(distance)
    # Far points are vague, and include the lamps that a polished floor mirrors.
    weight = 1 / (1 + (2 * distance / np.median(distance)) ** 2)
    # A plane is supported by the area that its points cover, so the foot of a wall does not pull it upwards.
    vertical = _rough_down(rotations, positions)
    plan = points - np.outer(points @ vertical, vertical)
    weight /= KDTree(plan).query_ball_point(plan, 3 * tolerance, return_length=True)
    weight /= np.percentile(weight, 90)

    def merit(planes: Floats) -> Floats:
        height = above(planes, points) / tolerance
        on, under = np.exp(-(height**2) / 2) @ weight, (height < -4) @ weight
        score = on * (on / (on + under + 1e-9)) ** 2
        # Cameras are held level, and look straight down far less often than straight at a wall.
        score *= np.exp(-((np.abs(planes[:, :3] @ rotations[:, 0].T).mean(1) / 0.25) ** 2))
        score *= 0.01 + (-planes[:, :3] @ rotations[:, 1].mean(0)).clip(0)
        score *= 0.1 + np.exp(-(_climb(positions, planes) ** 2) / 2)
        if len(people.eye):
            score *= (0.02 + np.exp(-(_oddness(people, planes) ** 2) / 8).mean(1)) ** 3
        return np.asarray(score)

    planes = _candidates(rng, points, weight, vertical, cameras)
    if not len(planes):
        raise InputError("The model has no plane of points under its cameras, so its ground cannot be found.")
    finalists = planes[np.argsort(-merit(planes))[:_FINALISTS]]
    finalists = np.array([_refined(plane, points, weight, tolerance, positions, people) for plane in finalists])
    plane: Floats = finalists[merit(finalists).argmax()]
    if len(people.eye) and (np.abs(_oddness(people, plane[None])) < 2).mean() < 0.5:
        log.warning("People's heights do not fit one flat ground, so many positions will be wrong.")
    return plane


def _rough_down(rotations: Floats, positions: Floats) -> Floats:
    """Across both the cameras' way and their x axes. Where that leaves it open, their own down decides."""
    down, way = rotations[:, 1].mean(0), positions - positions.mean(0)
    level = way.T @ way / (way**2).sum().clip(1e-300) + rotations[:, 0].T @ rotations[:, 0] / len(rotations)
    vertical = np.linalg.eigh(level - 0.003 * np.outer(down, down))[1][:, 0]
    return np.asarray(vertical * np.copysign(1, vertical @ (down + 0.3 * rotations[:, 2].mean(0))))


def _candidates(rng: np.random.Generator, points: Floats, weight: Floats, vertical: Floats, cameras: Camera) -> Floats:
    """Planes through low points that have the cameras above them and not upside down.

    Half pass through three points. Where the ground has few, that is a rare draw, so the other half pass through one
    and lie about across `vertical`.
    """
    down, positions = cameras.rotation[:, 1].mean(0), cameras.position
    lowness = np.argsort(np.argsort(points @ vertical)) / len(points)
    chance = weight * (0.01 + lowness**8)
    a, b, c = points[rng.choice(len(points), (3, _CANDIDATES), p=chance / chance.sum())]
    normal = np.cross(b - a, c - a)
    normal[::2] = vertical + rng.normal(size=normal[::2].shape) * rng.choice([0.005, 0.02, 0.1], (len(normal[::2]), 1))
    normal /= np.linalg.norm(normal, axis=1, keepdims=True).clip(1e-300)
    planes = np.column_stack([normal, -(normal * a).sum(1)])
    planes *= np.sign(above(planes, positions).mean(1, keepdims=True))
    return np.asarray(planes[((above(planes, positions) > 0).mean(1) > 0.9) & (planes[:, :3] @ down < 0.2)])


def _oddness(people: People, planes: Floats) -> Floats:
    """How far each sighting's height is from the usual one, in deviations."""
    shortness = people.shortness(planes)
    usual = np.median(shortness, axis=1, keepdims=True).clip(1e-12)
    return np.asarray(((shortness / usual - 1) / _HEIGHT_SPREAD).clip(-100, 100))


def _climb(positions: Floats, planes: Floats) -> Floats:
    """How steeply the cameras' way rises or falls over each plane, in deviations."""
    return np.asarray(above(planes, positions).std(1) / (_CLIMB * np.linalg.norm(positions.std(0)) + 1e-300))


def _refined(
    plane: Floats, points: Floats, weight: Floats, tolerance: float, positions: Floats, people: People
) -> Floats:
    near = np.abs(above(plane[None], points)[0]) < 3 * tolerance
    points, weight = points[near], weight[near]
    centre, across = points.mean(0), np.linalg.svd(plane[None, :3])[2][1:]
    # One person's sightings share their error, so they count for little more than one.
    _, who, sightings = np.unique(people.identity, return_inverse=True, return_counts=True)

    def tilted(change: Floats) -> Floats:
        up = plane[:3] + change[:2] @ across
        up /= np.linalg.norm(up)
        return np.append(up, change[2] * tolerance - up @ centre)

    def errors(change: Floats) -> Floats:
        planes = tilted(change)[None]
        misses = [np.sqrt(weight) * np.arcsinh(above(planes, points)[0] / tolerance), _climb(positions, planes)]
        if len(who):
            misses.append(np.arcsinh(_oddness(people, planes)[0]) * sightings[who] ** -0.25)
        return np.concatenate(misses)

    return tilted(least_squares(errors, np.zeros(3), loss="cauchy", x_scale=[0.01, 0.01, 1]).x)


def levelling(plane: Floats, camera: Camera) -> Floats:
    """(3, 4): to axes with the plane at z = 0, the origin under the camera, x to its right and y ahead of it."""
    up, position = plane[:3], camera.position
    ahead = np.cross(up, camera.rotation[0])
    ahead /= np.linalg.norm(ahead)
    axes = np.array([np.cross(ahead, up), ahead, up])
    return np.column_stack([axes, -axes @ (position - above(plane[None], position[None])[0] * up)])


def moved(camera: Pinhole, similarity: Floats) -> Pinhole:
    """The camera in the axes that a (3, 4) rotation, scale and shift lead to."""
    turn, view = similarity[:, :3], camera.camera
    rotation = view.rotation @ turn.T / np.linalg.norm(turn[0])
    return replace(camera, camera=Camera(view.intrinsics, rotation, view.position @ turn.T + similarity[:, 3]))
