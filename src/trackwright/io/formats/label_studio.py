"""Label Studio's `videorectangle` results."""

import re
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.formats.json_text import read_json, write_json
from trackwright.io.formats.labelling import Interpolator, Track, join_tracks, split_tracks, upright
from trackwright.io.formats.rows import Options, Rows, corners, sides

_SIDES = itemgetter("x", "y", "width", "height")
_PREFIX = "track-"


def read(path: Path, options: Options) -> Rows:
    return parse(read_json(path), options)


def parse(document: Any, options: Options) -> Rows:
    tasks = document if isinstance(document, list) else [document]
    task, *others = [task for task in tasks if _is_of(task, options.video)] or tasks
    if others:
        raise InputError(f"it holds {len(tasks)} Label Studio tasks. Give the video of one, or export that one alone.")
    finished = [entry for entry in task.get("annotations", ()) if not entry.get("was_cancelled")]
    results: list[Any] = next((entry["result"] for entry in reversed(finished or task.get("predictions", ()))), [])
    regions = [result for result in results if result["type"] == "videorectangle"]
    if results and not regions:
        raise InputError("it has no results of the type 'videorectangle'.")
    stated = task["data"].get("width"), task["data"].get("height")
    scale = Options(options.frame_size or (stated if all(stated) else None)).scale("Label Studio's format") / 100
    interpolate = Interpolator()
    tracks = [_read_track(region, scale, options, interpolate) for region in regions if region["value"]["sequence"]]
    return join_tracks(tracks, first_frame=1)


def _is_of(task: dict[str, Any], video: str | None) -> bool:
    """Whether the task names the file `video`, perhaps behind the prefix that an upload adds."""
    address = rf"(.*[/\\=])?([0-9a-f]{{8}}-)?{re.escape(video or '')}(\?.*)?"
    return bool(video) and any(re.fullmatch(address, unquote(str(value))) for value in task["data"].values())


def _read_track(region: dict[str, Any], scale: Floats, options: Options, interpolate: Interpolator) -> Track:
    value = region["value"]
    length = value.get("framesCount")
    if length and options.length and abs(length - options.length) > 1:
        raise InputError(
            f"Label Studio counted {length} frames, but the video has {options.length}: "
            "its labelling configuration has another frame rate than the video."
        )
    items = sorted({int(item["frame"]): item for item in value["sequence"]}.items())
    keys = [key for key, _ in items]
    ends = [*keys[1:], max(keys[-1], int(options.length or length or 0)) + 1]
    stops = [end if item.get("enabled", True) else key + 1 for (key, item), end in zip(items, ends, strict=True)]
    boxes: Floats = corners([_SIDES(item) for _, item in items]) * scale
    boxes = upright(boxes, np.array([item.get("rotation", 0) for _, item in items], float), boxes[:, :2])
    name = str(region.get("id"))
    number = int(name.removeprefix(_PREFIX)) if name.startswith(_PREFIX) and name[len(_PREFIX) :].isdecimal() else None
    return Track(number, next(iter(value.get("labels") or ()), ""), *interpolate(keys, stops, boxes))


def write(table: Tracks, path: Path, options: Options) -> None:
    scale = options.scale("Label Studio's format")
    if not options.fps:
        raise InputError("Label Studio's format needs the frame rate: give the video, or --fps.")
    if not np.isfinite(table.box).all():
        raise InputError("Label Studio's format cannot hold a box that is not finite.")
    length = max(options.length or 0, int(table.frame.max(initial=0)))
    results = ([_result(track, scale / 100, options.fps, length)] for track in split_tracks(table))
    data = {"video": options.video or "", "fps": options.fps, "width": int(scale[0]), "height": int(scale[1])}
    write_json(path, [{"data": data, "annotations": [{"result": ...}]}], result=results)


def _result(track: Track, scale: Floats, fps: float, length: int) -> dict[str, Any]:
    boxes = np.column_stack(sides(track.boxes / scale)).tolist()
    sequence = [
        {"frame": n, "enabled": not ends, "x": x, "y": y, "width": w, "height": h, "rotation": 0, "time": n / fps}
        for n, (x, y, w, h), ends in zip(track.frames.tolist(), boxes, track.run_ends(), strict=True)
    ]
    value = {"framesCount": length, "duration": length / fps, "labels": [track.label], "sequence": sequence}
    return {
        "id": f"{_PREFIX}{track.id}",
        "type": "videorectangle",
        "from_name": "box",
        "to_name": "video",
        "value": value,
    }
