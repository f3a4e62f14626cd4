"""`trackwright render`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.options import Fps, SourcePath

log = logging.getLogger(__name__)


def render(
    source: SourcePath,
    tracks: Annotated[Path, typer.Argument(metavar="TRACKS", help="Tracks, ground truth, or track's folder.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="VIDEO", help="The MP4 file to write.")],
    fps: Fps = None,
) -> None:
    """Draw boxes, identities and trails into a video."""
    from trackwright.io import render as rendering
    from trackwright.io.atomic import refuse_overwrite
    from trackwright.io.formats import read_tracks
    from trackwright.io.formats.registry import file_named
    from trackwright.io.sources import find_source

    recording = find_source(source, fps)
    tracks = file_named(recording.name, tracks) or tracks
    refuse_overwrite(output, tracks)
    rendering.render(recording, read_tracks(tracks, **recording.format_options), output)
    log.info("Wrote %s", output)
