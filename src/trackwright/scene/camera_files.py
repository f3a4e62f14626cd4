"""Which kind of camera a file holds."""

from pathlib import Path

import numpy as np
from defusedxml.ElementTree import fromstring

from trackwright.core.camera import Camera
from trackwright.scene.calibration import Calibration, Pinhole
from trackwright.scene.reading import reading


def read_camera_file(path: Path, frame_size: tuple[int, int] | None) -> Calibration:
    with reading(path, "a camera"):
        return _tsai(path.read_bytes())


def _tsai(data: bytes) -> Pinhole:
    """As PETS 2009 has it, in millimetres and radians."""
    from scipy.spatial.transform import Rotation

    stated = {key.lower(): float(value) for part in fromstring(data) for key, value in part.attrib.items()}
    focal = stated["focal"]
    intrinsics = np.diag([focal * stated["sx"] / stated["dpx"], focal / stated["dpy"], 1])
    intrinsics[:2, 2] = stated["cx"], stated["cy"]
    rotation = Rotation.from_euler("xyz", [stated[key] for key in ("rx", "ry", "rz")]).as_matrix()
    position = -rotation.T @ [stated[key] / 1000 for key in ("tx", "ty", "tz")]
    return Pinhole(
        Camera(intrinsics, rotation, position),
        np.array([stated["kappa1"] * focal**2]),
        lens_model="tsai",
        frame_size=(int(stated["width"]), int(stated["height"])),
    )
