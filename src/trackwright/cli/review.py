"""`trackwright review`."""

import logging
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.track import Fps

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
    detector: Annotated[str | None, typer.Option(metavar="NAME", help="A detector, as for track.")] = None,
    classes: Annotated[str | None, typer.Option(metavar="NAME,...", help="The classes to track, or 'all'.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A trained model to start from.")] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="A tracker other than the built-in one.")] = None,
    fps: Fps = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Find and mend the mistakes in tracks in a browser, and let the tracker learn from the fixes."""
    from trackwright.review.opening import open_project
    from trackwright.review.server import listen, serve

    def announce(address: str) -> None:
        print(f"The editor is at {address} until you press Ctrl-C.", flush=True)
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    settings = {"detector": detector, "classes": classes, "model": model, "method": method}
    with listen(port) as listener:
        opened = open_project(source, tracks, path=project, detections=detections, fps=fps, **settings)
        with suppress(KeyboardInterrupt):
            serve(opened, listener, announce)
    log.info("Every edit is in %s.", opened.store.path)
