"""`trackwright count`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trackwright.cli.options import CameraPath, Footage, Fps, Overhead, Rescaled, VideoName
from trackwright.cli.scene.lift import Given
from trackwright.core.errors import InputError

if TYPE_CHECKING:
    from trackwright.scene.counting.counts import Counts, Figures


def count(
    tracks: Annotated[
        Path,
        typer.Argument(
            metavar="TRACKS",
            help="Tracks, trajectories, a .review project, or a folder from `scene sync` or `scene build`.",
        ),
    ],
    line: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]X1,Y1,X2,Y2", help="In pixels, or in metres for trajectories or with --camera."),
    ] = None,
    zone: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]X,Y,...", help="A polygon's corners, or two opposite corners of a rectangle."),
    ] = None,
    marks: Annotated[Path | None, typer.Option(metavar="FILE", help="Lines and zones drawn in the editor.")] = None,
    camera: CameraPath = None,
    source: Footage = None,
    fps: Fps = None,
    rescaled: Rescaled = False,
    name: VideoName = None,
    overhead: Overhead = False,
    margin: Annotated[
        float | None,
        typer.Option(metavar="N", help="How far past a boundary counts, in place of what size and jitter suggest."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT.csv", help="Write the sums.")] = None,
    events: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="Write each crossing and visit.")] = None,
    occupancy: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write how many are in each zone in each frame.")
    ] = None,
) -> None:
    """Count crossings of lines, and occupancy and dwell time in zones."""
    from trackwright.scene.counting import count as counting
    from trackwright.scene.trajectories import trajectories_in

    lines, zones = _shapes(line, "line"), _shapes(zone, "zone")
    given = Given.open(trajectories_in(tracks, name), source)
    outputs = [path for path in (output, events, occupancy) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--output, --events and --occupancy each need a file of their own.")
    for path in outputs:
        given.check_output(path, camera, marks)
    counts = counting.count(
        given.tracks,
        lines=lines,
        zones=zones,
        marks=marks or (None if lines or zones else given.marks),
        camera=camera,
        source=given.source,
        fps=fps,
        rescaled=rescaled,
        name=name,
        overhead=overhead,
        margin=margin,
    )
    for wanted, save in (output, counts.save), (events, counts.save_events), (occupancy, counts.save_occupancy):
        if wanted:
            save(wanted)
    if as_json:
        print(json.dumps({"unit": counts.unit, "lines": counts.lines, "zones": counts.zones}, indent=2))
    else:
        print(format_counts(counts))


def format_counts(counts: "Counts") -> str:
    unit, mark = ("seconds", "s") if counts.clock.is_known else ("frames", "frames")
    line_columns = {"Forward": "forward", "Backward": "backward", "Forward is": "forward_is"}
    zone_columns = {
        "Visits": "visits",
        "Objects": "objects",
        "Most at once": "peak_occupancy",
        "Mean occupancy": "mean_occupancy",
        f"Mean dwell ({mark})": f"mean_dwell_{unit}",
        f"Longest ({mark})": f"max_dwell_{unit}",
    }
    tables = ("Line", counts.lines, line_columns), ("Zone", counts.zones, zone_columns)
    return "\n\n".join(_table(title, shapes, columns) for title, shapes, columns in tables if shapes)


def _table(title: str, shapes: dict[str, "Figures"], columns: dict[str, str]) -> str:
    from trackwright.scene.counting.counts import with_classes

    rows = [[title, *columns]]
    for name, whole in shapes.items():
        for label, figures in with_classes(whole):
            values = (figures.get(key, "") for key in columns.values())
            heading = "".join(filter(str.isprintable, f"  {label}" if label else name))
            rows.append([heading, *(f"{value:.2f}" if isinstance(value, float) else str(value) for value in values)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in rows)


def _shapes(texts: list[str] | None, kind: str) -> dict[str, list[float]]:
    shapes = {}
    for number, text in enumerate(texts or (), 1):
        name, _, coordinates = text.rpartition("=")
        if (name := name.strip() or f"{kind} {number}") in shapes:
            raise InputError(f"Two {kind}s are named {name!r}.")
        try:
            shapes[name] = [float(part) for part in coordinates.translate(str.maketrans(",;()[]", " " * 6)).split()]
        except ValueError:
            raise InputError(
                f"--{kind} must look like 100,400,700,420 or door=100,400,700,420, not {text!r}."
            ) from None
    return shapes
