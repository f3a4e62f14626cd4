"""`trackwright scene view`."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from trackwright.cli.messages import announce_page
from trackwright.cli.options import Browser, CameraPath, Footage, Fps, Port, Rescaled, VideoName

log = logging.getLogger(__name__)


def view(
    scene: Annotated[
        Path,
        typer.Argument(
            metavar="SCENE", help="A folder from `scene build` or `scene sync`, trajectories, a COLMAP model or a PLY."
        ),
    ],
    cloud: Annotated[Path | None, typer.Option(metavar="PATH", help="A COLMAP model or a PLY file.")] = None,
    source: Footage = None,
    camera: CameraPath = None,
    rescaled: Rescaled = False,
    name: VideoName = None,
    fps: Fps = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Export to .ply, .glb, .gltf, .csv or a .png plot. Can be repeated."
        ),
    ] = None,
    heat_map: Annotated[Path | None, typer.Option(metavar="FILE.png", help="Export where time was spent.")] = None,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Show trajectories, cloud and cameras in 3D in a browser, or export them."""
    from trackwright.scene.viewing.view import export_scene, view_scene

    announce = partial(announce_page, "viewer", browser)
    options: dict[str, Any] = {"cloud": cloud, "source": source, "camera": camera, "name": name, "fps": fps}
    if outputs or heat_map:
        export_scene(scene, outputs or [], heat_map=heat_map, rescaled=rescaled, **options)
        log.info("Wrote %s.", ", ".join(str(file) for file in (*(outputs or ()), heat_map) if file))
        return
    with suppress(KeyboardInterrupt):
        view_scene(scene, rescaled=rescaled, port=port, announce=announce, **options)
