"""Calibrations as OpenCV's FileStorage writes them: YAML, XML or JSON."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.scene.cameras.calibration import Calibration, Homography, Pinhole
from trackwright.scene.reading import stated_size

_KEYS = {
    "intrinsics": "cameramatrix|intrinsics?|intrinsicmatrix|k|mtx",
    "distortion": "dist(ortion)?(co.*|matrix)?|d",
    "rotation": "rvecs?|r|rotation(vector|matrix)?",
    "translation": "tvecs?|t|translation(vector)?",
    "homography": "homography(matrix)?|h",
    "width": "(image)?width",
    "height": "(image)?height",
    "size": "(image|frame)size|(camera)?resolution",
    "fisheye": "fisheye(model)?",
    "model": "(distortion|calibration)model",
}
"""Without letter case and underscores. FileStorage fixes no names, so these are those of OpenCV's samples and tools."""
_MATRIX_PARTS = "rows", "cols", "dt", "data"
_IS_FISHEYE = {"plumb_bob": False, "rational_polynomial": False, "pinhole": False, "equidistant": True, "fisheye": True}


def storage_entries(text: str) -> dict[str, Any]:
    """What the top level of YAML says of a camera."""
    import cv2

    def value(node: cv2.FileNode) -> Any:
        if node.isMap():
            return {part: value(node.getNode(part)) for part in _MATRIX_PARTS if not node.getNode(part).empty()}
        if node.isSeq():
            return [value(node.at(place)) for place in range(node.size())]
        return node.string() if node.isString() else node.real() if node.isReal() or node.isInt() else None

    if re.search(r"[\[{][\[{\s]{200}", text):  # OpenCV's parser recurses without a limit.
        raise InputError("it is nested too deeply to be a calibration.")
    storage = cv2.FileStorage()
    marked = text if text.startswith(("%YAML", "{")) else f"%YAML:1.0\n{text}"
    try:
        storage.open(marked + "\n", cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return {key: value(storage.getNode(key)) for key in filter(_meaning, storage.root().keys())}
    except cv2.error as error:
        raise InputError(f"OpenCV cannot read it: {error.err} {error.func}") from None


def from_entries(entries: Mapping[str, Any], frame_size: tuple[int, int] | None) -> Calibration:
    """A camera with its pose, or a homography."""
    found = {}
    for key, value in entries.items():
        if (meaning := _meaning(key)) and value is not None:
            if meaning in found:
                raise InputError(f"it gives the {meaning} twice, the second time as {key}.")
            found[meaning] = _matrix(key, value) if isinstance(value, dict) else np.ravel(value)
    sides = [*found.get("width", ()), *found.get("height", ())] or [*found.get("size", ())]
    size = stated_size(*sides) if len(sides) == 2 else None
    if found.keys() >= {"intrinsics", "rotation", "translation"}:
        return replace(_pinhole(found), frame_size=size)
    if "homography" in found and "distortion" not in found:
        return replace(Homography.upright(found["homography"], size or frame_size), frame_size=size)
    if "intrinsics" in found:
        raise InputError(
            "it describes the lens, but not where the camera stands. Add rvec and tvec, as solvePnP gives them for "
            "points in metres with the ground at z = 0, or click ground points in `trackwright review`."
        )
    raise InputError("it holds no camera. Expected camera_matrix, rvec and tvec, or homography, or ground points.")


def _meaning(key: str) -> str | None:
    bare = re.sub(r"[\W_]", "", key.lower())
    return next((meaning for meaning, spellings in _KEYS.items() if re.fullmatch(spellings, bare)), None)


def _matrix(key: str, parts: Mapping[str, Any]) -> np.ndarray:
    """Its numbers. A type such as "3d" puts three in each cell."""
    data = np.ravel(parts.get("data", ()))
    if parts.keys() >= {"rows", "cols"}:
        rows, cols = (float(np.ravel(parts[side])[0]) for side in ("rows", "cols"))
        channels = int(re.sub(r"\D", "", str(parts.get("dt"))) or 1)
        if rows * cols * channels != len(data):
            raise InputError(f"{key} states {rows:g} rows and {cols:g} columns, but holds {len(data)} numbers.")
    return data


def _pinhole(found: Mapping[str, np.ndarray]) -> Pinhole:
    import cv2

    def numbers(meaning: str, *counts: int) -> Floats:
        values = np.asarray(found.get(meaning, ()), float)
        if len(values) not in counts:
            raise InputError(f"the {meaning} must be {' or '.join(map(str, counts))} numbers, not {len(values)}.")
        if not np.isfinite(values).all():
            raise InputError(f"a number of the {meaning} is missing or not finite.")
        return values

    model = str(found.get("model", ["pinhole"])[0]).strip('"').lower()
    if model not in _IS_FISHEYE:
        raise InputError(f"the lens model {model!r} is not one of {', '.join(_IS_FISHEYE)}.")
    fisheye = _IS_FISHEYE[model] or str(found.get("fisheye", [0])[0]).lower() in ("1", "1.0", "true")
    distortion = numbers("distortion", 4) if fisheye else numbers("distortion", 0, 4, 5, 8, 12, 14)
    if distortion[12:].any():
        raise InputError("it has the coefficients of a tilted sensor, which are not supported.")
    turn = numbers("rotation", 3, 9)
    rotation = np.asarray(cv2.Rodrigues(turn)[0], float) if len(turn) == 3 else turn.reshape(3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02):
        raise InputError("the rotation is not a rotation matrix.")
    intrinsics = numbers("intrinsics", 9).reshape(3, 3)
    if intrinsics[2].tolist() != [0, 0, 1]:
        raise InputError("the last row of the camera matrix must be 0, 0, 1. Is it transposed?")
    position = -np.linalg.solve(rotation, numbers("translation", 3))
    return Pinhole(
        Camera(intrinsics, rotation, position), distortion[:12], lens_model="fisheye" if fisheye else "opencv"
    )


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
