"""A camera over a square, and people who walk on it."""

import numpy as np

from trackwright.core.camera import Camera
from trackwright.core.tables import Tracks
from trackwright.scene.cameras.calibration import Pinhole

SIZE = 1280, 720
CORNERS = np.array([[-3.0, 0], [3, 0], [3, 8], [-3, 8]])


def view(distortion=(0, 0, 0, 0, 0), **more):
    """From 5 m up and 12 m back, looking along y. The horizon is at row 105."""
    down, ahead = np.sin(0.25), np.cos(0.25)
    rotation = np.array([[1, 0, 0], [0, -down, -ahead], [0, ahead, -down]])
    camera = Camera(np.array([[1000.0, 0, 640], [0, 1000, 360], [0, 0, 1]]), rotation, np.array([0.0, -12, 5]))
    return Pinhole(camera, np.array(distortion, float), **{"frame_size": SIZE} | more)


def pixels_of(ground, calibration=None):
    return (calibration or view()).to_image(np.column_stack([ground, np.zeros(len(ground))]))


def standing_at(feet, identity=1, frames=None, **more):
    """Boxes of 40 by 100 on these pixels, in frames 1, 2 and so on."""
    feet = np.asarray(feet, float).reshape(-1, 2)
    frames = np.arange(len(feet)) + 1 if frames is None else frames
    return Tracks(frame=frames, id=identity, box=np.hstack([feet - [20, 100], feet + np.array([20, 0])]), **more)


def walking(ground, jitter=0.0, **more):
    noise = np.random.default_rng(0).normal(0, jitter, (len(ground), 2))
    return standing_at(pixels_of(ground) + noise, **more)


def points_text(ground=CORNERS, header="u,v,x,y\n", pixels=None):
    rows = np.hstack([pixels_of(ground) if pixels is None else pixels, ground])
    return header + "".join(",".join(f"{value:.4f}" for value in row) + "\n" for row in rows)
