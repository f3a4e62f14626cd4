"""`trackwright track`."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.messages import explain
from trackwright.cli.workers import Cluster, Jobs, workers
from trackwright.core.errors import InputError

log = logging.getLogger(__name__)

SourcePath = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE", help="A video, a folder of images, a detections file or a MOTChallenge sequence folder."
    ),
]
Fps = Annotated[float | None, typer.Option(metavar="N", help="Frames a second, in place of the source's own.")]
DetectorName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A transformers detector, by name or folder, or an ONNX file. "
        "A source without boxes gets facebook/detr-resnet-50.",
    ),
]


def track(
    context: typer.Context,
    source: SourcePath,
    detections: Annotated[
        Path | None,
        typer.Option("--detections", "-d", help="The boxes to track: a file, or a folder with one for each source."),
    ] = None,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A file, whose extension chooses the format, or a folder for NAME.txt."),
    ] = Path("tracks"),
    online: Annotated[bool, typer.Option("--online", help="Use nothing from later frames.")] = False,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A trained model.")] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="A tracker other than the built-in one.")] = None,
    detector: DetectorName = None,
    classes: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME...", help="Classes by name or number, or 'all'. A detector's default is people."),
    ] = None,
    detect_every: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Run the detector on every Nth frame. "
            "By default a model runs as often as the footage needs, and a function on every frame.",
        ),
    ] = None,
    fps: Fps = None,
    render: Annotated[
        Path | None, typer.Option(metavar="VIDEO", help="Also draw the tracks into this MP4, or folder for NAME.mp4.")
    ] = None,
    jobs: Jobs = 1,
    cluster: Cluster = None,
) -> None:
    """Track the objects in a recording, or in a folder of them."""
    if context.args and not classes:
        context.fail(f"Got an extra argument ({context.args[0]}). To track several sources, give their folder.")
    if detections and detector:
        context.fail("Give either --detections or --detector, not both.")
    # By default torch's threads spin while they wait, and then collapse when another program is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from trackwright.io.progress import progress
    from trackwright.pipeline import batch
    from trackwright.pipeline.track import Settings

    planned = batch.plan(source, output, detections=detections, video=render, fps=fps)
    classes = classes and classes + context.args
    settings = Settings(
        detector=detector, classes=classes, detect_every=detect_every, online=online, method=method, model=model
    )
    failed = []
    with workers(min(jobs, len(planned)), cluster) as executor:
        outcomes = batch.run(planned, settings, executor)
        for job, tracks, boxes, error in progress(outcomes, "Sources", len(planned)) if planned[1:] else outcomes:
            if error is None:
                written = f"{job.output} and {job.video}" if job.video else job.output
                log.info("%s: %d tracks with %d boxes, in %s", job.source.name, tracks, boxes, written)
            elif len(planned) == 1:
                raise error
            else:
                log.error("%s: %s", job.source.name, explain(error))
                failed.append(job.source.name)
    if failed:
        raise InputError(f"{len(failed)} of {len(planned)} sources failed: {', '.join(sorted(failed))}")
