"""Which kind of camera a file holds. Its content tells."""

import io
import json
import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.io.files import reading
from trackwright.io.formats.columns import floats
from trackwright.io.formats.delimited import Delimited
from trackwright.scene.cameras.calibration import Calibration, Homography, Pinhole
from trackwright.scene.cameras.ground_points import parse_ground_points
from trackwright.scene.cameras.opencv_file import from_entries, storage_entries
from trackwright.scene.reading import MAX_COORDINATE, small_file, small_text, stated_size


def read_camera_file(path: Path, frame_size: tuple[int, int] | None) -> Calibration:
    with reading(path, "a camera"):
        calibration = _parse(path, frame_size)
        if camera := calibration.pose():
            _check(camera)
        return calibration


def _parse(path: Path, frame_size: tuple[int, int] | None) -> Calibration:
    if path.suffix.lower() == ".npy":
        return Homography.upright(np.load(io.BytesIO(small_file(path))), frame_size)
    text = small_text(path)
    if text.startswith("<"):
        try:
            root = fromstring(text)
        except DefusedXmlException:
            raise InputError("it declares XML entities, which are not safe to read.") from None
        if root.tag.lower() == "camera":
            return _tsai(root)
        return from_entries({entry.tag: _xml_value(entry) for entry in root}, frame_size)
    if path.suffix.lower() in (".yml", ".yaml") or text.startswith("%YAML") or "opencv-matrix" in text:
        return from_entries(storage_entries(text), frame_size)
    if text.startswith("["):  # JSON, or an array as NumPy prints it.
        return Homography.upright([float(word) for word in re.findall(r"[^][,\s]+", text)], frame_size)
    if not text.startswith("{"):
        return _from_table(text, frame_size)
    document = json.loads(text)
    if document.keys() & {"points", "lines", "zones"}:
        from trackwright.scene.marks import parse_marks

        return parse_marks(document).calibration()
    return from_entries(document, frame_size)


def _xml_value(entry: Element) -> Any:
    return {part.tag: _xml_value(part) for part in entry} or (entry.text or "").split()


def _from_table(text: str, frame_size: tuple[int, int] | None) -> Homography:
    expected = "Expected ground points in the columns u, v, x, y, or a homography as three rows of three."
    try:
        table = Delimited(text.encode(), min_names=4)
    except InputError:
        raise InputError(f"it holds no camera. {expected}") from None
    width = len(table.first)
    if (table.header and width != 3) or width == 4:
        return parse_ground_points(table, frame_size)
    places = {f"column {place + 1}": place for place in range(width)}
    numbers = floats(table.read(places), *places)
    if numbers.shape not in ((3, 3), (1, 9)):
        raise InputError(f"it has {len(numbers)} whole rows of {width} numbers. {expected}")
    return Homography.upright(numbers, frame_size)


def _tsai(root: Element) -> Pinhole:
    """As PETS 2009 has it, in millimetres and radians."""
    import cv2

    stated = {key.lower(): float(value) for part in root for key, value in part.attrib.items()}
    focal = stated["focal"]
    intrinsics = np.diag([focal * stated["sx"] / stated["dpx"], focal / stated["dpy"], 1])
    intrinsics[:2, 2] = stated["cx"], stated["cy"]
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in np.diag([stated[key] for key in ("rx", "ry", "rz")]))
    rotation = np.asarray(z @ y @ x, float)
    return Pinhole(
        Camera(intrinsics, rotation, -rotation.T @ [stated[key] / 1000 for key in ("tx", "ty", "tz")]),
        np.array([stated["kappa1"] * focal**2]),
        lens_model="tsai",
        frame_size=stated_size(stated["width"], stated["height"]),
    )


def _check(camera: Camera) -> None:
    numbers = np.vstack([camera.intrinsics, camera.position])
    if not ((np.abs(numbers) <= MAX_COORDINATE).all() and (camera.intrinsics.diagonal() > 0).all()):
        raise InputError(f"the camera's numbers must be at most {MAX_COORDINATE:,}, and its focal lengths positive.")
    if abs(camera.position[2]) < 1e-6:
        raise InputError("the camera lies in the ground, the plane z = 0. Its pose must be relative to the ground.")
