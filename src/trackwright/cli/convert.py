"""`trackwright convert`."""

import logging
import math
import re
from pathlib import Path
from typing import Annotated, Any

import typer

from trackwright.cli.options import Footage, Fps
from trackwright.core.errors import InputError

log = logging.getLogger(__name__)


def convert(
    given: Annotated[Path, typer.Argument(metavar="IN", help="Tracks, ground truth or detections.")],
    output: Annotated[
        Path, typer.Argument(metavar="OUT", help="Ends in .txt, .csv, .parquet, .jsonl, .xml, .zip or .json.")
    ],
    to: Annotated[
        str | None,
        typer.Option(help="The format of OUT where its extension does not tell: mot-truth, kitti, label-studio."),
    ] = None,
    source: Footage = None,
    frame_size: Annotated[str | None, typer.Option(metavar="WIDTHxHEIGHT", help="The frames' size in pixels.")] = None,
    fps: Fps = None,
    length: Annotated[int | None, typer.Option(min=1, help="The number of frames.")] = None,
    first_frame: Annotated[
        int | None, typer.Option(min=0, max=10**15, help="The number that IN gives the first frame, if unusual.")
    ] = None,
    video_url: Annotated[str | None, typer.Option(help="Where Label Studio finds the video.")] = None,
) -> None:
    """Convert between MOTChallenge, CSV, Parquet, JSON Lines, CVAT, Label Studio, COCO, KITTI and YOLO."""
    from trackwright.io.atomic import refuse_overwrite
    from trackwright.io.formats import check_writable, read_table, write_table

    check_writable(output, to)
    refuse_overwrite(output, given, source, *given.glob("*"), *given.glob("*/*"))
    if fps is not None and not 0 < fps < math.inf:
        raise InputError(f"--fps must be a positive number, not {fps}.")
    stated = {"frame_size": _size(frame_size), "fps": fps, "length": length, "video": video_url}
    options: dict[str, Any] = _recording(source, given) | {name: value for name, value in stated.items() if value}
    table = read_table(given, first_frame=first_frame, **options)
    write_table(table, output, to, **options)
    log.info("Wrote %d boxes to %s.", len(table), output)


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (size := re.fullmatch(r"([1-9]\d{0,8}) *[xX,] *([1-9]\d{0,8})", text.strip())):
        raise InputError(f"--frame-size must look like 1920x1080, not {text!r}.")
    return int(size[1]), int(size[2])


def _recording(path: Path | None, given: Path) -> dict[str, Any]:
    """What is known of the recording: the one named, or the sequence that the input belongs to."""
    from trackwright.io.files import entry_named
    from trackwright.io.sources import find_source, home_of

    if path is None and (home := home_of(given)) and entry_named(home, "seqinfo.ini"):
        path = home
    return find_source(path).format_options if path else {}
