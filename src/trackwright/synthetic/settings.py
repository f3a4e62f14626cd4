"""What a generated scene is like. The defaults are people on a plaza, seen from a still camera above them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np


def log_uniform(rng: np.random.Generator, low: float, high: float, chance: float = 1.0) -> float:
    """A log-uniform draw with probability `chance`, and otherwise 0."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high)))) if rng.random() < chance else 0.0


@dataclass(frozen=True, kw_only=True)
class Motion:
    """One model for every kind of object: each steers towards a velocity that wanders, and avoids the others."""

    speed: float = 1.25
    """Typical, in metres a second."""
    speed_spread: float = 0.15
    """Between objects, as a deviation of the logarithm."""
    burst: float = 0.1
    """Change of one object's speed, likewise. From about 1, objects rest and dart."""
    turn: float = 0.3
    """Deviation of the heading, in radians."""
    tempo_seconds: float = 3.0
    """How long a speed and a heading last."""
    response_seconds: float = 0.5
    """How long it takes to reach a new velocity."""
    standing_share: float = 0.1
    lane_share: float = 0.0
    """The share that follows one road, in either direction."""
    group_size: float = 1.4
    """Mean number that move together. Large groups are flocks."""
    avoidance: float = 1.0
    """At 0, objects pass through each other, as those at different heights appear to."""
    confined: bool = False
    """Whether objects turn back at the edge of the view, as on a stage, or leave for good."""
    sway: float = 0.01
    """Oscillation about the path, in metres."""
    deformation: float = 0.0
    """Change of shape, as a deviation of the logarithm of each side."""
    beat_seconds: float = 0.5
    """How long a sway or a shape lasts."""

    @classmethod
    def random(cls, rng: np.random.Generator, vigour: float) -> Self:
        """A `vigour` of 0 is walking or driving, and 1 is sport, dance or darting animals."""
        lively = 10 ** (vigour - 1)
        return cls(
            speed=log_uniform(rng, 0.4, 2.5 + 2 * vigour),
            speed_spread=rng.uniform(0.05, 0.5),
            burst=lively * rng.uniform(0.3, 1.4),
            turn=lively * log_uniform(rng, 0.7, 4),
            tempo_seconds=log_uniform(rng, 0.25, 1.2) / lively**0.8,
            response_seconds=log_uniform(rng, 0.08, 0.5) / lively**0.5,
            standing_share=log_uniform(rng, 0.05, 0.6, chance=0.6),
            lane_share=min(1.0, log_uniform(rng, 0.5, 2, chance=0.7 * (1 - vigour))),
            group_size=1 + log_uniform(rng, 0.2, 20, chance=0.7),
            avoidance=log_uniform(rng, 0.3, 1.5, chance=0.8),
            confined=bool(rng.random() < 0.8 * vigour),
            sway=lively * log_uniform(rng, 0.03, 0.35),
            deformation=lively * log_uniform(rng, 0.06, 0.4),
            beat_seconds=log_uniform(rng, 0.15, 0.8),
        )


@dataclass(frozen=True, kw_only=True)
class View:
    """Where the camera stands and how it moves. It starts out looking at the world's origin, along y."""

    tilt_degrees: float = 32.0
    """0 is eye level and 90 is straight down."""
    field_degrees: float = 30.0
    """Horizontal field of view."""
    width: float = 18.0
    """Metres across the picture at the origin."""
    pan: float = 0.0
    """Deviation of the slow turning, in picture widths."""
    zoom: float = 0.0
    """Deviation of the logarithm of the focal length."""
    pan_seconds: float = 3.0
    """How long a pan or a zoom lasts."""
    shake: float = 0.0
    """Deviation of the quick turning, in picture widths."""
    speed: float = 0.0
    """Forwards, in metres a second."""

    @property
    def distance(self) -> float:
        """From the camera to what it looks at, in metres."""
        return float(self.width / 2 / np.tan(np.radians(self.field_degrees) / 2))

    @classmethod
    def random(cls, rng: np.random.Generator, width: float, speed: float) -> Self:
        moving = float(rng.random() < 0.6)
        return cls(
            tilt_degrees=rng.uniform(*[(0, 8), (8, 45), (45, 90)][rng.choice(3, p=[0.45, 0.35, 0.2])]),
            field_degrees=rng.uniform(25, 85),
            width=width,
            pan=log_uniform(rng, 0.02, 0.3, chance=0.7 * moving),
            zoom=log_uniform(rng, 0.03, 0.3, chance=0.3 * moving),
            pan_seconds=log_uniform(rng, 1, 5),
            shake=log_uniform(rng, 0.0005, 0.01, chance=0.6 * moving),
            speed=speed * log_uniform(rng, 0.4, 2, chance=0.45 * moving),
        )


@dataclass(frozen=True, kw_only=True)
class SceneSettings:
    seconds: float = 12.0
    fps: float = 25.0
    frame_size: tuple[int, int] = (1280, 720)
    objects: int = 15
    """About how many are in view at once."""
    size: tuple[float, float, float] = (0.62, 0.62, 1.75)
    """A typical object's length, width and height in metres."""
    size_spread: float = 0.05
    """Between objects, as a deviation of the logarithm."""
    occluders: int = 4
    """Still things in view that hide objects: columns, and canopies that they pass under."""
    clip_boxes: bool = False
    """Whether boxes end at the picture's edge. Data sets differ in this."""
    motion: Motion = field(default_factory=Motion)
    view: View = field(default_factory=View)

    @property
    def length(self) -> int:
        """In frames."""
        return max(1, round(self.seconds * self.fps))

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        """Widely varied settings, for training a tracker that must work on footage of any kind."""
        upright, vehicle, animal = (0.6, 0.6, 1.75), (4.2, 1.8, 1.6), (1.3, 0.6, 0.6)
        kind = rng.choice(3, p=[0.55, 0.2, 0.25])
        length, width, height = (np.array([upright, vehicle, animal][kind]) * rng.lognormal(0, 0.2, 3)).tolist()
        vigour = float([rng.beta(0.6, 0.7), rng.uniform(-0.6, 0), rng.uniform(0.3, 1)][kind])
        motion = Motion.random(rng, vigour)
        if kind == 1:
            motion = replace(motion, speed=motion.speed * 5, avoidance=1.0)
        objects = round(log_uniform(rng, 2, 60))
        across = float(np.clip((objects * length * width) ** 0.5 * log_uniform(rng, 2.5, 9), 2.5 * height, 35 * height))
        return cls(
            seconds=20.0,
            fps=float(rng.choice([10, 15, 20, 25, 30, 30])),
            frame_size=[(1920, 1080), (1280, 720), (640, 480), (1242, 375), (720, 1280)][rng.integers(5)],
            objects=objects,
            size=(length, width, height),
            size_spread=log_uniform(rng, 0.04, 0.3),
            occluders=round(log_uniform(rng, 1, 6, chance=0.5)),
            clip_boxes=bool(rng.random() < 0.6),
            motion=motion,
            view=View.random(rng, across, 0 if motion.confined else motion.speed),
        )
