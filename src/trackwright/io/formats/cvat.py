"""CVAT for video 1.1."""

import logging
import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.formats.labelling import Interpolator, Track, join_tracks, split_tracks, upright
from trackwright.io.formats.rows import Options, Rows, class_labels, tidy

log = logging.getLogger(__name__)

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_IDENTITY = "identity"
"""CVAT renumbers tracks, so the identity travels in an attribute of this name."""


def read(path: Path, options: Options) -> Rows:
    return parse(path.read_bytes())


def parse(data: bytes) -> Rows:
    try:
        root = fromstring(data)
    except DefusedXmlException:
        raise InputError("it declares XML entities, which CVAT never writes and which are not safe to read.") from None
    if root.tag != "annotations" or root.find("image/box") is not None:
        raise InputError("it is not in the format 'CVAT for video 1.1'. Export it from CVAT as that.")
    if len({track.get("task_id") for track in root.iterfind("track")}) > 1:
        raise InputError("it holds the tracks of several tasks. Export one task.")
    drawn = [track for track in root.iterfind("track") if track.find("box") is not None]
    if others := len(root.findall("track")) - len(drawn):
        log.warning("%d of CVAT's tracks are not boxes, and are left out.", others)
    stepped = bool(root.findtext("meta/*/frame_filter"))
    marked = any(_identity(track) is not None for track in drawn)
    interpolate = Interpolator()
    tracks = []
    for track in drawn:
        boxes = sorted(track.iterfind("box"), key=lambda box: int(box.attrib["frame"]))
        keys = [int(box.attrib["frame"]) for box in boxes]
        if len(set(keys)) < len(keys):
            raise InputError(f"track {track.get('id', '')} has two boxes in one frame.")
        ends = [key + 1 for key in keys] if stepped else [*keys[1:], keys[-1] + 1]
        stops = [key if box.get("outside") == "1" else end for box, key, end in zip(boxes, keys, ends, strict=True)]
        corners = np.array([[box.attrib[name] for name in _CORNERS] for box in boxes], float)
        turns = np.array([box.get("rotation", 0) for box in boxes], float)
        corners = upright(corners, turns, (corners[:, :2] + corners[:, 2:]) / 2)
        number = _identity(track) if marked else int(track.attrib["id"]) + 1 if "id" in track.attrib else None
        tracks.append(Track(number, track.get("label", ""), *interpolate(keys, stops, corners)))
    return join_tracks(tracks, first_frame=0)


def _identity(track: Element) -> int | None:
    text = track.findtext(f"box/attribute[@name='{_IDENTITY}']", "").strip()
    return int(text) if text.isdecimal() else None


def write(table: Tracks, path: Path, options: Options) -> None:
    last = int(table.frame.max(initial=0))
    length = max(options.length or 0, last)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        file.write(_text(_meta(table, length, options)))
        for number, track in enumerate(split_tracks(table)):
            file.write(_text(_track(number, track, length)))
        file.write("</annotations>\n")


def _meta(table: Tracks, length: int, options: Options) -> Element:
    meta = Element("meta")
    task = _add(meta, "task", size=length, mode="interpolation", start_frame=0, stop_frame=max(length - 1, 0))
    labels = SubElement(task, "labels")
    for name in class_labels(table).values():
        attributes = SubElement(_add(labels, "label", name=name), "attributes")
        _add(attributes, "attribute", name=_IDENTITY, mutable=False, input_type="text", default_value="", values="")
    if options.frame_size:
        _add(task, "original_size", width=options.frame_size[0], height=options.frame_size[1])
    return meta


def _track(number: int, track: Track, length: int) -> Element:
    element = Element("track", id=str(number), label=track.label)
    for frame, box, ends in zip(track.frames.tolist(), tidy(track.boxes).tolist(), track.run_ends(), strict=True):
        corners = dict(zip(_CORNERS, map(str, box), strict=True))
        # Without an "outside" box on the next frame, CVAT would go on showing the object.
        for outside in range(1 + (ends and frame < length)):
            state = {"frame": str(frame - 1 + outside), "outside": str(outside), "occluded": "0", "keyframe": "1"}
            SubElement(SubElement(element, "box", state | corners), "attribute", name=_IDENTITY).text = str(track.id)
    return element


def _add(parent: Element, tag: str, /, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = str(value)
    return element


def _text(element: Element) -> str:
    indent(element, level=1)
    # XML has no way to hold control characters.
    return "  " + re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", tostring(element, "unicode")) + "\n"
