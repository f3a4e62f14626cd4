"""COCO JSON with the fields that its video dialects add, and COCO's bare list of results."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.files import by_number
from trackwright.io.formats import label_studio
from trackwright.io.formats.json_text import read_json, write_json
from trackwright.io.formats.rows import Options, Rows, class_labels, corners, sides
from trackwright.io.limits import MAX_COCO_IMAGES

_PART = 10_000


def read(path: Path, options: Options) -> Rows:
    document = read_json(path)
    first = document[0] if isinstance(document, list) and document else document
    if "data" in first:
        return label_studio.parse(document, options)
    if isinstance(document, list):
        return _rows(document, [_result_frame(result["image_id"]) for result in document], {})
    images, annotations = document["images"], document["annotations"]
    if len(videos := {image.get("video_id") for image in images}) > 1:
        raise InputError(f"it holds {len(videos)} videos. Give a file with one.")
    frames = dict(zip((image["id"] for image in images), _image_frames(images, options), strict=True))
    if len(frames) < len(images):
        raise InputError("two of its images have the same id.")
    if strays := [entry["image_id"] for entry in annotations if entry["image_id"] not in frames]:
        raise InputError(f"an annotation is of image {strays[0]!r}, which is not among its images.")
    categories = document.get("categories") or ()
    names = {int(entry["id"]): str(entry.get("name") or entry["id"]).strip() for entry in categories}
    names = {number: name for number, name in names.items() if name != str(number)}
    return _rows(annotations, [frames[entry["image_id"]] for entry in annotations], names)


def _result_frame(image_id: Any) -> Any:
    """Some detectors put the image's name there."""
    digits = re.findall(r"\d+", Path(image_id).stem) if isinstance(image_id, str) else ()
    return int(digits[-1]) if digits else image_id


def _image_frames(images: list[dict[str, Any]], options: Options) -> list[Any]:
    """By `frame_id`, which dialects count from 0 or from 1, or else by the file names."""
    if all("frame_id" in image for image in images):
        numbers = np.array([image["frame_id"] for image in images], float)
        return list((numbers + (options.first_frame is None and 0 in numbers)).tolist())
    names = [image["file_name"] for image in images]
    order = sorted(range(len(names)), key=lambda place: by_number(names[place]))
    return options.frames_of(names) or list((np.argsort(order) + 1).tolist())


def _rows(entries: list[dict[str, Any]], frames: list[int], names: dict[int, str]) -> Rows:
    columns = {
        "frame": frames,
        "id": [_identity(entry) for entry in entries],
        "box": corners([entry["bbox"] for entry in entries]),
        "score": np.array([0 if int(each.get("iscrowd") or 0) else each.get("score", 1) for each in entries], float),
        "class_id": [entry.get("category_id", 0) for entry in entries],
    }
    return Rows(columns, names, lambda row: f"annotation {row + 1}")


def _identity(entry: dict[str, Any]) -> Any:
    return entry.get("track_id", entry.get("instance_id", (entry.get("attributes") or {}).get("track_id", -1)))


def write(table: Detections, path: Path, options: Options) -> None:
    length = max(options.length or 0, len(options.frame_names or ()), int(table.frame.max(initial=0)))
    if length > MAX_COCO_IMAGES:
        raise InputError(f"COCO JSON lists every frame, and {length:,} is above the limit of {MAX_COCO_IMAGES:,}.")
    document = {
        "info": {},
        "videos": [{"id": 1, "name": options.video or ""}],
        "images": ...,
        "annotations": ...,
        "categories": [{"id": number, "name": name} for number, name in class_labels(table).items()],
    }
    write_json(path, document, images=_images(length, options), annotations=_annotations(table))


def _images(length: int, options: Options) -> Iterator[list[dict[str, Any]]]:
    names = dict(enumerate(options.frame_names or (), 1))
    size = dict(zip(("width", "height"), map(int, options.frame_size or (0, 0)), strict=True))
    for start in range(0, length, _PART):
        yield [
            {"id": n, "frame_id": n, "video_id": 1, "file_name": names.get(n) or f"{n:06}.jpg", **size}
            for n in range(start + 1, min(start + _PART, length) + 1)
        ]


def _annotations(table: Detections) -> Iterator[list[dict[str, Any]]]:
    boxes = np.column_stack(sides(table.box))
    columns = {"image_id": table.frame, "category_id": table.class_id, "bbox": boxes, "score": table.score}
    columns |= {"id": np.arange(1, len(table) + 1), "area": boxes[:, 2:].prod(1), "iscrowd": np.zeros(len(table), int)}
    if isinstance(table, Tracks):
        columns["track_id"] = table.id
    for start in range(0, len(table), _PART):
        rows = zip(*(column[start : start + _PART].tolist() for column in columns.values()), strict=True)
        yield [dict(zip(columns, row, strict=True)) for row in rows]
