"""`trackwright review`."""

import logging
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.messages import announce_page
from trackwright.cli.options import Browser, ClassNames, DetectorName, Fps, Method, Port

log = logging.getLogger(__name__)


def review(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE", help="A video, a folder of images, a sequence, a file of boxes, or a .review project."
        ),
    ],
    tracks: Annotated[
        Path | None, typer.Argument(metavar="[TRACKS]", help="From any tracker. Without them, SOURCE is tracked first.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where edits are saved. The default is NAME.review, here.")
    ] = None,
    detections: Annotated[
        Path | None, typer.Option("--detections", "-d", help="The boxes to track, now and after learning.")
    ] = None,
    detector: DetectorName = None,
    classes: ClassNames = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A trained model to start from.")] = None,
    method: Method = None,
    fps: Fps = None,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Find and mend the mistakes in tracks in a browser, and let the tracker learn from the fixes."""
    from trackwright.review.opening import open_project
    from trackwright.review.server import listen, serve

    announce = partial(announce_page, "editor", browser)
    settings = {"detector": detector, "classes": ",".join(classes or ()) or None, "model": model, "method": method}
    with listen(port) as listener:
        opened = open_project(source, tracks, path=project, detections=detections, fps=fps, **settings)
        with suppress(KeyboardInterrupt):
            serve(opened, listener, announce)
    log.info("Every edit is in %s.", opened.store.path)
