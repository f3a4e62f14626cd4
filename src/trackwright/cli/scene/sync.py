"""`trackwright scene sync`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trackwright.cli.scene.lift import Overhead, Rescaled
from trackwright.cli.track import DetectorName, Fps
from trackwright.core.errors import InputError

if TYPE_CHECKING:
    from trackwright.scene.syncing.folder import Synchronised


def sync(
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Two or more recordings of one event, or their folder.")
    ],
    cameras: Annotated[
        list[Path] | None,
        typer.Option(
            "--camera",
            metavar="FILE",
            help="A camera as for `scene lift`, once for each source in order, or one COLMAP model of them all.",
        ),
    ] = None,
    tracks: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Tracks, once for each source in order, or one folder that `track` wrote. "
            "By default, sources with cameras are tracked.",
        ),
    ] = None,
    offsets: Annotated[
        list[str] | None,
        typer.Option("--offset", metavar="NAME=SECONDS", help="That source starts this long after the first."),
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for offsets, tracks and trajectories.")
    ] = Path("synced"),
    rescaled: Rescaled = False,
    overhead: Overhead = False,
    detector: DetectorName = None,
    classes: Annotated[str | None, typer.Option(metavar="NAME,...", help="The classes to track, or 'all'.")] = None,
    fps: Fps = None,
) -> None:
    """Find the time offsets between videos of one event, and give each person one identity in all of them."""
    from trackwright.scene.syncing.sync import synchronise

    result = synchronise(
        sources,
        output,
        cameras=cameras or (),
        tracks=tracks or (),
        offsets=dict(map(_offset, offsets or ())),
        rescaled=rescaled,
        overhead=overhead,
        fps=fps,
        detector=detector,
        classes=classes,
    )
    print(format_offsets(result), f"\nWritten to {output}", sep="\n")
    if lost := [view.name for view in result.views if view.offset is None]:
        raise InputError(
            f"Could not place {', '.join(lost)}. If you know when it starts, give --offset {lost[0]}=SECONDS."
        )


def format_offsets(result: "Synchronised") -> str:
    width = max(4, *(len(view.name) for view in result.views))
    lines = [f"{'View':{width}}  Starts at, s  In its frames  Placed by"]
    for view in result.views:
        if view.offset is None:
            lines.append(f"{view.name:{width}}  {'not placed':>12}  {view.problem}")
        else:
            lines.append(f"{view.name:{width}}  {view.offset:12.3f}  {view.offset * view.fps:13.1f}  {view.placed_by}")
    return "\n".join(lines)


def _offset(text: str) -> tuple[str, float]:
    name, _, seconds = text.rpartition("=")
    try:
        if name:
            return name.strip(), float(seconds)
    except ValueError:
        pass
    raise InputError(f"--offset takes a name and seconds, such as left=-2.5, not {text!r}.")
