"""`trackwright scene sync`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trackwright.cli.options import ClassNames, DetectorName, Overhead, Rescaled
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
    classes: ClassNames = None,
    fps: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]N", help="Frames a second, in place of every source's own, or of that one's."),
    ] = None,
) -> None:
    """Find the time offsets between videos of one event, and give each person one identity in all of them."""
    from trackwright.scene.syncing.sync import synchronise

    result = synchronise(
        sources,
        output,
        cameras=cameras or (),
        tracks=tracks or (),
        offsets=_by_name(offsets or [], "--offset takes a name and seconds, such as left=-2.5"),
        rescaled=rescaled,
        overhead=overhead,
        fps=_rates(fps or []),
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
            lines.append(
                f"{view.name:{width}}  {view.offset:z12.3f}  {view.offset * view.fps:z13.1f}  {view.placed_by}"
            )
    return "\n".join(lines)


def _rates(texts: list[str]) -> float | dict[str, float]:
    with suppress(ValueError):
        [for_all] = texts
        return float(for_all)
    return _by_name(texts, "--fps takes one rate for all, or a name and a rate for each, such as left=7")


def _by_name(texts: list[str], usage: str) -> dict[str, float]:
    numbers = {}
    for text in texts:
        try:
            name, number = text.rsplit("=", 1)
            numbers[name.strip()] = float(number)
        except ValueError:
            raise InputError(f"{usage}, not {text!r}.") from None
    return numbers
