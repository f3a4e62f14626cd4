"""`trackwright demo`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.evaluate import format_scores

log = logging.getLogger(__name__)


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the scene and its tracks.")
    ] = Path("trackwright-demo"),
) -> None:
    """Generate a scene, track it, score it and draw the result. Nothing is downloaded."""
    from trackwright.pipeline.demo import RENDERING, demo_scene, run_demo

    scene = demo_scene()
    people, seconds = scene.truth.id.max(), scene.length / scene.fps
    log.info("Tracking %d people across a generated plaza for %g s, with a simulated detector.", people, seconds)
    scores = run_demo(output, scene)

    folder, online, truth, video, model = (
        shlex.quote(str(output / name)) for name in ("", "online.txt", "gt/gt.txt", "truth.mp4", "model.safetensors")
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
