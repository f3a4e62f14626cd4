"""Walking people for a painted scene, made of tapered capsules."""

from typing import NamedTuple

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.synthetic.scene import Scene
from trackwright.synthetic.scenery import colours

_TOPS = colours(
    "e63946 2a9d8f f4a825 3a6fd8 f6f2ea 8e5bc4 f2762e 4caf50 ec7fa9 22335c 41b6e6 9c2f4f f2dc5d 3d4a45 a8d5ba"
)
_TROUSERS = colours("2c3e63 30323a 4d6a94 8a7355 55604a 6b7280 5a3a3a")
_SKINS = colours("f3cba8 e2ac80 c68a5e 96613f 6b432b")
_HAIRS = colours("2b211d 1b1a1f 5b3a24 8f5226 d0a356 b5b2ad")
_SHOES = colours("f2f0ea 26242a 5b3a29")
_BAGS = colours("b5651d 264653 d9a441 7a2e3b")
_STRIDE = 0.75
"""The length of two steps, in body heights."""


class Figures(NamedTuple):
    """One figure for each row of the truth. A capsule of radius 0 is not worn."""

    ends: Floats
    """(rows, capsules, 2, 3), in metres."""
    radii: Floats
    """(rows, capsules, 2)."""
    colour: Floats
    """(rows, capsules, 3)."""


def pose_figures(rng: np.random.Generator, scene: Scene) -> Figures:
    who = scene.truth.id
    people = scene.last_identity + 1
    top = _TOPS[rng.permutation(len(_TOPS))[who % len(_TOPS)]]
    trousers, skin, hair, shoes, bag = (
        choices[rng.integers(len(choices), size=people)[who]] for choices in (_TROUSERS, _SKINS, _HAIRS, _SHOES, _BAGS)
    )
    coat, long_hair, backpack, sleeves = (rng.random((people, 4)) < [0.3, 0.4, 0.3, 0.6])[who].T
    phase, effort = _gait(scene)

    def at(forward: Floats | float, left: Floats | float, up: Floats | float) -> Floats:
        """A point of the body, in body heights."""
        return np.stack(np.broadcast_arrays(forward, left, up, phase)[:3], -1)

    bob = 0.008 * effort * (np.cos(2 * phase) - 1)
    parts: list[tuple[Floats, Floats, Floats | float, Floats | float, Floats]] = [
        (at(0, 0, 0.56 + bob), at(0.005, 0, 0.74 + bob), 0.076, 0.084, top),
        (at(0, 0, 0.44 + bob), at(0, 0, 0.68 + bob), 0.1 * coat, 0.078 * coat, top),
        (at(0, 0.07, 0.775 + bob), at(0, -0.07, 0.775 + bob), 0.043, 0.043, top),
        (at(-0.09, 0, 0.63 + bob), at(-0.085, 0, 0.73 + bob), 0.064 * backpack, 0.056 * backpack, bag),
        (at(0.018, 0, 0.89 + bob), at(0.014, 0, 0.915 + bob), 0.052, 0.06, skin),
        (at(-0.008, 0, 0.915 + bob), at(-0.004, 0, 0.925 + bob), 0.062, 0.066, hair),
        (at(-0.01, 0, 0.95 + bob), at(0.024, 0, 0.962 + bob), 0.046, 0.034, hair),
        (at(-0.04, 0, 0.83 + bob), at(-0.02, 0, 0.91 + bob), 0.058 * long_hair, 0.064 * long_hair, hair),
    ]
    for side in (1, -1):
        swing, lift = side * effort * np.sin(phase), effort * (side * np.cos(phase)).clip(0)
        hip, knee = at(0, 0.04 * side, 0.49 + bob), at(0.085 * swing + 0.05 * lift, 0.044 * side, 0.28 + 0.02 * lift)
        ankle = at(0.14 * swing - 0.02 - 0.03 * lift, 0.044 * side, 0.045 + 0.05 * lift)
        shoulder, elbow = at(0, 0.1 * side, 0.775 + bob), at(-0.06 * swing - 0.01, 0.125 * side, 0.63 + bob)
        hand = at(0.025 - 0.12 * swing, 0.13 * side, 0.5 - 0.02 * swing + bob)
        parts += [
            (hip, knee, 0.048, 0.037, trousers),
            (knee, ankle, 0.037, 0.026, trousers),
            (ankle + at(0, 0, -0.015), ankle + at(0.05, 0, 0.012 * swing - 0.022), 0.025, 0.021, shoes),
            (shoulder, elbow, 0.034, 0.028, 0.92 * top),
            (elbow, hand, 0.026, 0.02, np.where(sleeves[:, None], 0.92 * top, skin)),
            (hand, hand + at(0.004, 0, -0.015), 0.021, 0.02, skin),
        ]

    height = scene.size[:, 2, None, None]
    body = np.stack([np.stack(part[:2], 1) for part in parts], 1)
    radii = np.stack([np.stack(np.broadcast_arrays(*part[2:4], phase)[:2], 1) for part in parts], 1)
    turned = (body[..., 0] + 1j * body[..., 1]) * np.exp(1j * scene.heading)[:, None, None] * height
    place = turned + scene.ground.view(complex)[:, None]
    ends = np.stack([place.real, place.imag, body[..., 2] * height], -1)
    return Figures(ends, radii * height, np.stack([part[4] for part in parts], 1))


def _gait(scene: Scene) -> tuple[Floats, Floats]:
    """For each row, the angle within the cycle of two steps, and the step's size from 0 (standing) to 1."""
    phase, effort = np.zeros((2, len(scene.truth)))
    for identity in np.unique(scene.truth.id):
        rows = np.flatnonzero(scene.truth.id == identity)
        if len(rows) > 1:
            steps = np.linalg.norm(np.gradient(scene.ground[rows], axis=0), axis=1) / scene.size[rows, 2]
            phase[rows] = identity + 2 * np.pi * np.cumsum(steps) / _STRIDE
            effort[rows] = (1.7 * steps * scene.fps - 0.05).clip(0, 1)
    return phase, effort
