"""`trackwright track`."""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trackwright.cli.messages import explain, until_pipe_closes
from trackwright.cli.options import ClassNames, DetectorName, Fps, Method
from trackwright.cli.workers import Cluster, Jobs, workers
from trackwright.core.errors import InputError
from trackwright.io.address import is_stream, is_url
from trackwright.pipeline.settings import Settings

if TYPE_CHECKING:
    from trackwright.pipeline.batch import Outcome

log = logging.getLogger(__name__)


def track(
    context: typer.Context,
    source: Annotated[
        str,  # As a Path, a URL would lose a slash.
        typer.Argument(
            metavar="SOURCE",
            help="A video, a folder of images, a detections file, a MOTChallenge sequence folder, a folder of those, "
            "an RTSP or HTTP URL, or a camera's number.",
        ),
    ],
    detections: Annotated[
        Path | None,
        typer.Option("--detections", "-d", help="The boxes to track: a file, or a folder with one for each source."),
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A file, whose extension chooses the format, a folder for NAME.txt, "
            "or - for JSON Lines on standard output.",
        ),
    ] = Path("tracks"),
    online: Annotated[bool, typer.Option("--online", help="Use nothing from later frames.")] = False,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A trained model.")] = None,
    method: Method = None,
    detector: DetectorName = None,
    classes: ClassNames = None,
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
    force: Annotated[bool, typer.Option("--force", help="Also track a folder's recordings that are done.")] = False,
    give_up_after: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Stop waiting for a stream that is gone this long.")
    ] = None,
) -> None:
    """Track the objects in a recording, a folder of them, or a live stream."""
    if extra := [word for word in context.args if not classes or is_url(word)]:
        context.fail(f"Got an extra argument ({extra[0]}). To track several sources, give their folder.")
    if detections and detector:
        context.fail("Give either --detections or --detector, not both.")
    if is_stream(source) and (detections or cluster):
        context.fail("A stream is detected and tracked here, so it takes neither --detections nor --cluster.")
    classes, written = classes and classes + context.args, None if str(output) == "-" else output
    settings = Settings(
        detector=detector, classes=classes, detect_every=detect_every, online=online, method=method, model=model
    )
    with until_pipe_closes():
        if is_stream(source):
            from trackwright.pipeline import live

            live.record(live.open_stream(source, fps, give_up_after), settings, written, render)
            return
        from trackwright.pipeline import batch

        planned = batch.plan(Path(source), written, detections=detections, video=render, fps=fps)
        is_archive = planned[0].source.path != Path(source)
        if jobs > 1 or cluster:
            planned = batch.largest_first(planned)
        with workers(min(jobs, len(planned)), cluster, isolated=len(planned) > 1) as executor:
            _report(batch.run(planned, settings, executor, skip_done=is_archive, force=force), len(planned))


def _report(outcomes: Iterable["Outcome"], total: int) -> None:
    from trackwright.io.formats.json_lines import json_lines

    failed, n_skipped = [], 0
    for number, (job, (tracks, boxes, table), error, skipped) in enumerate(outcomes, 1):
        name = job.source.name if total == 1 else f"[{number}/{total}] {job.source.name}"
        if error and total == 1:
            raise error
        if error:
            log.error("%s: %s", name, explain(error))
            failed.append(job.source.name)
        elif skipped:
            n_skipped += 1
        else:
            if table is not None:
                sys.stdout.writelines(json_lines(table, source=job.source.name))
                sys.stdout.flush()
            where = " and ".join(str(path) for path in (job.output, job.video) if path)
            log.info("%s: %d tracks with %d boxes%s", name, tracks, boxes, where and f", in {where}")
    if total > 1 or n_skipped:
        summary = f"{total - len(failed) - n_skipped} tracked, {n_skipped} done before, {len(failed)} failed."
        log.info("%s%s", summary, " --force tracks all again." if n_skipped else "")
    if failed:
        raise InputError(f"{len(failed)} of {total} sources failed: {', '.join(sorted(failed))}")
