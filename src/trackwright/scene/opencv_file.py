"""Calibrations as OpenCV's FileStorage writes them: YAML, XML or JSON."""

from pathlib import Path

import numpy as np

from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.scene.calibration import Pinhole


def write_opencv_calibration(calibration: Pinhole, path: PathLike) -> None:
    """Write a fixed camera, in the format that the extension names: .yml, .yaml, .xml or .json."""
    import cv2

    if calibration.frames is not None or calibration.lens_model == "tsai":
        raise InputError("An OpenCV calibration holds one pose, and one of OpenCV's lens models.")
    camera = calibration.camera
    storage = cv2.FileStorage(Path(path).suffix.lower(), cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    for key, pixels in zip(("image_width", "image_height"), calibration.frame_size or (), strict=False):
        storage.write(key, int(pixels))
    storage.write("fisheye_model", int(calibration.lens_model == "fisheye"))
    matrices = {
        "camera_matrix": camera.intrinsics,
        "distortion_coefficients": np.reshape(calibration.distortion, (-1, 1)),
        "rvec": cv2.Rodrigues(np.asarray(camera.rotation, float))[0],
        "tvec": -camera.rotation @ camera.position[:, None],
    }
    for key, matrix in matrices.items():
        storage.write(key, np.ascontiguousarray(matrix, float))
    with atomic_path(path) as temporary:
        temporary.write_text(storage.releaseAndGetString())
