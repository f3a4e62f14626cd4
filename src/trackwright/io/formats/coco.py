"""COCO JSON with the fields that its video dialects add, and COCO's bare list of results."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.formats import label_studio
from trackwright.io.formats.rows import Options, Rows, class_labels, corners, sides

MAX_IMAGES = 5_000_000


def read(path: Path, options: Options) -> Rows:
    document = json.loads(path.read_bytes())
    first = document[0] if isinstance(document, list) and document else document
    if "data" in first:
        return label_studio.parse(document, options)
    if isinstance(document, list):
        return _rows(document, [_result_frame(result["image_id"]) for result in document], {})
    images, annotations = document["images"], document["annotations"]
    if len(videos := {image.get("video_id") for image in images}) > 1:
        raise InputError(f"it holds {len(videos)} videos. Give a file with one.")
    frames = dict(zip((image["id"] for image in images), _image_frames(images), strict=True))
    if strays := [entry["image_id"] for entry in annotations if entry["image_id"] not in frames]:
        raise InputError(f"an annotation is of image {strays[0]!r}, which is not among its images.")
    names = {int(entry["id"]): str(entry["name"]) for entry in document.get("categories", ())}
    names = {number: name for number, name in names.items() if name != str(number)}
    return _rows(annotations, [frames[entry["image_id"]] for entry in annotations], names)


def _result_frame(image_id: Any) -> Any:
    """Some detectors put the image's name there."""
    digits = re.findall(r"\d+", Path(image_id).stem) if isinstance(image_id, str) else ()
    return int(digits[-1]) if digits else image_id


def _image_frames(images: list[dict[str, Any]]) -> list[int]:
    """By `frame_id`, which dialects count from 0 or from 1, or else by the order of the file names."""
    if all("frame_id" in image for image in images):
        shift = any(image["frame_id"] == 0 for image in images)
        return [image["frame_id"] + shift for image in images]
    names = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), image["file_name"]) for image in images]
    return list((np.argsort(np.argsort(names, kind="stable")) + 1).tolist())


def _rows(entries: list[dict[str, Any]], frames: list[int], names: dict[int, str]) -> Rows:
    columns = {
        "frame": frames,
        "id": [_identity(entry) for entry in entries],
        "box": corners([entry["bbox"] for entry in entries]),
        "score": np.array([0 if entry.get("iscrowd") else entry.get("score", 1) for entry in entries], float),
        "class_id": [entry.get("category_id", 0) for entry in entries],
    }
    return Rows(columns, names, lambda row: f"annotation {row + 1}")


def _identity(entry: dict[str, Any]) -> Any:
    return entry.get("track_id", entry.get("instance_id", entry.get("attributes", {}).get("track_id", -1)))


def write(table: Detections, path: Path, options: Options) -> None:
    names = options.frame_names or ()
    length = max(options.length or 0, len(names), int(table.frame.max(initial=0)))
    if length > MAX_IMAGES:
        raise InputError(f"COCO JSON lists every frame, and {length:,} is above the limit of {MAX_IMAGES:,}.")
    size = dict(zip(("width", "height"), options.frame_size or (0, 0), strict=True))
    files = [*names, *(f"{frame:06}.jpg" for frame in range(len(names) + 1, length + 1))]
    images = [{"id": n, "frame_id": n, "video_id": 1, "file_name": name, **size} for n, name in enumerate(files, 1)]
    boxes = np.column_stack(sides(table.box))
    columns = {"image_id": table.frame, "category_id": table.class_id, "bbox": boxes, "score": table.score}
    columns |= {"id": np.arange(1, len(table) + 1), "area": boxes[:, 2:].prod(1), "iscrowd": np.zeros(len(table), int)}
    if isinstance(table, Tracks):
        columns["track_id"] = table.id
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    document = {
        "info": {},
        "videos": [{"id": 1, "name": options.video or ""}],
        "images": images,
        "annotations": [dict(zip(columns, row, strict=True)) for row in rows],
        "categories": [{"id": number, "name": name} for number, name in class_labels(table).items()],
    }
    path.write_text(json.dumps(document))
