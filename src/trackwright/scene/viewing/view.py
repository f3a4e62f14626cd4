"""Showing a scene in a browser, and exporting it."""

import webbrowser
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from trackwright.core.arrays import Image
from trackwright.core.errors import InputError, needs_extra
from trackwright.io.atomic import PathLike, atomic_path, check_destination, refuse_overwrite
from trackwright.scene.cameras.calibration import Calibration
from trackwright.scene.cloud import Cloud, write_ply
from trackwright.scene.inputs import listed
from trackwright.scene.trajectories import Trajectories
from trackwright.scene.viewing import plan
from trackwright.scene.viewing.gltf import write_gltf
from trackwright.scene.viewing.stage import Stage, load_stage
from trackwright.scene.viewing.texture import ground_texture

_SUFFIXES = ".ply", ".glb", ".gltf", ".csv", ".png"


def view_scene(
    scene: PathLike | Trajectories,
    *,
    cloud: PathLike | None = None,
    source: PathLike | None = None,
    camera: PathLike | Calibration | None = None,
    rescaled: bool = False,
    name: str | None = None,
    fps: float | None = None,
    port: int = 0,
    announce: Callable[[str], object] | None = None,
) -> None:
    """Serve the scene to browsers on this machine, until interrupted.

    Args:
        scene: A folder that `scene build` or `scene sync` wrote, trajectories, a COLMAP model or a PLY file.
        cloud: A COLMAP model or a PLY file, in the trajectories' axes.
        source: The footage that the trajectories were lifted from.
        camera: Its calibration. With both, the ground is painted from the video.
        rescaled: The footage was resized after calibration.
        name: Picks one video of a model that holds several.
        fps: Overrides the source's rate, and gives times to trajectories that have none.
        port: 0 is any that is free.
        announce: Is given the page's address. By default the page is opened in a browser.
    """
    with needs_extra("scene", "The viewer"):
        from trackwright.scene.viewing.viewer import serve

    stage = load_stage(scene, cloud=cloud, source=source, camera=camera, rescaled=rescaled, name=name, fps=fps)
    serve(stage, port, announce or webbrowser.open)


def export_scene(
    scene: PathLike | Trajectories,
    outputs: PathLike | Sequence[PathLike] = (),
    *,
    heat_map: PathLike | None = None,
    **options: Any,
) -> None:
    """Write each of `outputs` as its extension says: .ply, .glb, .gltf, .csv, or .png for the paths from above.

    `heat_map` is a further PNG. `scene` and the `options` from `cloud` to `fps` are those of `view_scene`.
    """
    files = [Path(output) for output in listed(outputs)]
    planned = [(file, _SUFFIXES) for file in files] + ([(Path(heat_map), (".png",))] if heat_map else [])
    stage = load_stage(scene, **options)
    for file, suffixes in planned:
        if file.suffix.lower() not in suffixes:
            raise InputError(f"Cannot write {file}: its name must end in {' or '.join(suffixes)}.")
        check_destination(file)
        refuse_overwrite(file, *stage.inputs)
    if len({file.resolve() for file, _ in planned}) < len(planned):
        raise InputError("Two of the outputs are one file. Give each its own name.")
    painted = any(file.suffix.lower() not in (".csv", ".ply") for file, _ in planned)
    texture = ground_texture(stage) if painted else None
    for file in files:
        match file.suffix.lower():
            case ".csv":
                stage.trajectories.save(file)
            case ".ply":
                _write_points(file, stage)
            case ".png":
                _write_png(file, plan.plot(stage, texture))
            case _:
                write_gltf(file, stage, texture)
    if heat_map:
        _write_png(heat_map, plan.heat_map(stage, texture))


def _write_points(path: Path, stage: Stage) -> None:
    """The paths' points, which edges join, and then the cloud's."""
    parts = [Cloud(stage.paths.position, stage.colours), *filter(None, [stage.cloud])]
    write_ply(path, Cloud(*map(np.concatenate, zip(*parts, strict=True))), stage.steps[:, None] + np.arange(2))


def _write_png(path: PathLike, image: Image) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(cv2.imencode(".png", image)[1].tobytes())
