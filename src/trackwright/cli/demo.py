"""`trackwright demo`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.evaluate import format_scores
from trackwright.cli.scene.sync import format_offsets

log = logging.getLogger(__name__)


def demo(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="The folder for the scene and its tracks: trackwright-demo, or trackwright-scene-demo with --scene.",
        ),
    ] = None,
    scene: Annotated[
        bool, typer.Option("--scene", help="Film it with three cameras, and synchronise and fuse them in metres.")
    ] = False,
) -> None:
    """Generate a scene, track it, score it and draw the result. Nothing is downloaded."""
    if scene:
        _several_cameras(output or Path("trackwright-scene-demo"))
    else:
        _one_camera(output or Path("trackwright-demo"))


def _one_camera(output: Path) -> None:
    from trackwright.pipeline.demo import RENDERING, demo_scene, run_demo
    from trackwright.synthetic.sequence import TRUTH

    scene = demo_scene()
    people, seconds = scene.truth.id.max(), scene.length / scene.fps
    log.info("Tracking %d people across a generated plaza for %g s, with a simulated detector.", people, seconds)
    scores = run_demo(output, scene)

    folder, online, truth, video, model = (
        shlex.quote(str(output / name)) for name in ("", "online.txt", TRUTH, "truth.mp4", "model.safetensors")
    )
    print(
        format_scores(scores),
        "",
        f"Watch {output / RENDERING}",
        "",
        "The folder is a MOTChallenge sequence. Next, try:",
        f"  trackwright track {folder} --online -o {online}",
        f"  trackwright evaluate {folder} {online}",
        f"  trackwright render {folder} {truth} -o {video}",
        f"  trackwright train {folder} -o {model}",
        f"  trackwright review {folder}",
        sep="\n",
    )


def _several_cameras(output: Path) -> None:
    from trackwright.scene.demo import CAMERA, PLAN, SYNCED, demo_event, run_scene_demo

    event = demo_event()
    log.info("Filming a generated plaza with %d cameras that start at different times.", len(event))
    result, seconds, metres = run_scene_demo(output, event)

    def quoted(*parts: str) -> str:
        return shlex.quote(str(output.joinpath(*parts)))

    sources = " ".join(quoted(view.name) for view in result.views)
    cameras = " ".join(f"--camera {quoted(view.name, CAMERA)}" for view in result.views)
    print(
        format_offsets(result),
        "",
        f"The offsets are within {1000 * seconds:.0f} ms of the truth, and the positions a median of {metres:.2f} m.",
        f"Look at {output / PLAN}",
        "",
        "Each camera's folder is a MOTChallenge sequence with sound and a calibration. Next, try:",
        f"  trackwright scene sync {sources} {cameras} -o {quoted('again')}",
        f"  trackwright scene view {quoted(SYNCED)}",
        sep="\n",
    )
