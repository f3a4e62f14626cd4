"""`trackwright scene build`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.options import ClassNames, DetectorName, Fps, Overhead
from trackwright.core.errors import InputError

log = logging.getLogger(__name__)


def build(
    sources: Annotated[
        list[Path] | None, typer.Argument(metavar="SOURCE...", help="Videos, folders of frames or sequences.")
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder.")] = Path("scene"),
    tracks: Annotated[
        list[Path] | None,
        typer.Option(help="A file for each source, in order, or their folder. Without it, sources are tracked first."),
    ] = None,
    detections: Annotated[
        list[Path] | None,
        typer.Option("--detections", "-d", help="The boxes to track: a file for each source, or their folder."),
    ] = None,
    detector: DetectorName = None,
    classes: ClassNames = None,
    fps: Fps = None,
    photos: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Photos of the place, in any order.")] = None,
    colmap: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A COLMAP model to use. --photos is then its images.")
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Place the sources in the scene that the output holds.")] = False,
    field_of_view: Annotated[
        float | None, typer.Option(metavar="DEGREES", help="The videos' horizontal angle, if it is known.")
    ] = None,
    person_height: Annotated[
        float | None, typer.Option(metavar="METRES", help="Scale by the median person's height. The default is 1.7.")
    ] = None,
    camera_height: Annotated[
        float | None, typer.Option(metavar="METRES", help="Scale by the moving camera's height above the ground.")
    ] = None,
    distance: Annotated[
        str | None,
        typer.Option(metavar="X1,Y1,X2,Y2,METRES[,FRAME]", help="Scale by two spots of ground in the first video."),
    ] = None,
    overhead: Overhead = False,
) -> None:
    """Reconstruct a place in 3D from a moving camera or photos, with the trajectories in it."""
    try:
        numbers = None if distance is None else [float(number) for number in distance.split(",")]
    except ValueError:
        raise InputError(f"--distance takes numbers between commas, and not {distance}") from None
    from trackwright.scene.building.build import build_scene

    built = build_scene(
        sources or [],
        output,
        tracks=tracks or [],
        detections=detections or [],
        detector=detector,
        classes=classes,
        fps=fps,
        photos=photos,
        colmap=colmap,
        add=add,
        field_of_view=field_of_view,
        person_height=person_height,
        camera_height=camera_height,
        distance=numbers,
        overhead=overhead,
    )
    log.info("The scene is in %s. To see it: trackwright scene view %s", output, output)
    if built.failed:
        raise InputError("; ".join(f"{name} is left out: {cause}" for name, cause in built.failed.items()) + ".")
