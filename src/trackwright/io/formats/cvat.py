"""CVAT for video 1.1."""

import logging
import re
from collections.abc import Iterator
from io import BytesIO
from operator import itemgetter
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, iterparse, tostring
from xml.sax.saxutils import quoteattr

import defusedxml.ElementTree
import numpy as np
from defusedxml import DefusedXmlException

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.formats.labelling import Interpolator, Track, join_tracks, split_tracks, upright
from trackwright.io.formats.rows import Options, Rows, class_labels, tidy
from trackwright.io.limits import MAX_NESTING

log = logging.getLogger(__name__)

_CORNERS = itemgetter("xtl", "ytl", "xbr", "ybr")
_OTHER_FORMAT = "it is not in the format 'CVAT for video 1.1'. Export it from CVAT as that."
_IDENTITY = "identity"
"""CVAT renumbers tracks, so the identity travels in an attribute of this name."""


def read(path: Path, options: Options) -> Rows:
    return parse(path.read_bytes())


def parse(data: bytes) -> Rows:
    tracks, places, tasks, others, stepped, interpolate = [], [], set(), 0, False, Interpolator()
    for element in _children(data):
        if element.tag == "meta":
            stepped = bool(element.findtext("*/frame_filter"))
        elif element.tag == "image" and len(element):
            raise InputError(_OTHER_FORMAT)
        elif element.tag == "track" and element.find("box") is None:
            others += 1
        elif element.tag == "track":
            tracks.append(_read_track(element, stepped, interpolate))
            places.append(element.get("id"))
            tasks.add(element.get("task_id"))
    if len(tasks) > 1:
        raise InputError("it holds the tracks of several tasks. Export one task.")
    if others:
        log.warning("%d of CVAT's tracks are not boxes, and are left out.", others)
    if all(track.id is None for track in tracks):
        tracks = [track._replace(id=int(at) + 1) if at else track for track, at in zip(tracks, places, strict=True)]
    return join_tracks(tracks, first_frame=0)


def _children(data: bytes) -> Iterator[Element]:
    """The root's children one at a time, since the whole tree takes ten times the file's memory."""
    try:
        # Entities are declared before the root, so the slow and safe parser need go no further.
        _, root = next(defusedxml.ElementTree.iterparse(BytesIO(data), ["start"]))
    except DefusedXmlException:
        raise InputError("it declares XML entities, which CVAT never writes and which are not safe to read.") from None
    if root.tag != "annotations":
        raise InputError(_OTHER_FORMAT)
    depth = 0
    for event, element in iterparse(BytesIO(data), ["start", "end"]):
        depth += 1 if event == "start" else -1
        if depth > MAX_NESTING:
            raise InputError(f"its elements are nested deeper than the limit of {MAX_NESTING}.")
        if depth == 1 and event == "end":
            yield element
            element.clear()


def _read_track(track: Element, stepped: bool, interpolate: Interpolator) -> Track:
    boxes = sorted(track.findall("box"), key=lambda box: int(box.attrib["frame"]))
    keys = [int(box.attrib["frame"]) for box in boxes]
    if len(set(keys)) < len(keys):
        raise InputError(f"track {track.get('id', '')} has two boxes in one frame.")
    ends = [key + 1 for key in keys] if stepped else [*keys[1:], keys[-1] + 1]
    stops = [key if box.get("outside") == "1" else end for box, key, end in zip(boxes, keys, ends, strict=True)]
    corners = np.array([_CORNERS(box.attrib) for box in boxes], float)
    turns = np.array([box.get("rotation", 0) for box in boxes], float)
    corners = upright(corners, turns, (corners[:, :2] + corners[:, 2:]) / 2)
    identity = track.findtext(f"box/attribute[@name='{_IDENTITY}']", "").strip()
    number = int(identity) if identity.isdecimal() else None
    return Track(number, track.get("label", ""), *interpolate(keys, stops, corners))


def write(table: Tracks, path: Path, options: Options) -> None:
    length = max(options.length or 0, int(table.frame.max(initial=0)))
    meta = _meta(table, length, options)
    indent(meta, level=1)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n')
        file.write(f"  {_legal(tostring(meta, 'unicode'))}\n")
        for number, track in enumerate(split_tracks(table)):
            file.write(f'  <track id="{number}" label={_legal(quoteattr(track.label))}>\n')
            file.write("".join(_boxes(track, length)) + "  </track>\n")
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


def _boxes(track: Track, length: int) -> Iterator[str]:
    boxes = tidy(track.boxes).tolist()
    for frame, (x1, y1, x2, y2), ends in zip(track.frames.tolist(), boxes, track.run_ends(), strict=True):
        # Without an "outside" box on the next frame, CVAT would go on showing the object.
        for outside in range(1 + (ends and frame < length)):
            yield (
                f'    <box frame="{frame - 1 + outside}" outside="{outside}" occluded="0" keyframe="1" '
                f'xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}">\n'
                f'      <attribute name="{_IDENTITY}">{track.id}</attribute>\n    </box>\n'
            )


def _add(parent: Element, tag: str, /, **children: object) -> Element:
    element = SubElement(parent, tag)
    for name, value in children.items():
        SubElement(element, name).text = str(value)
    return element


def _legal(text: str) -> str:
    """XML has no way to hold control characters."""
    return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text)
