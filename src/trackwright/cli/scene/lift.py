"""`trackwright scene lift`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from trackwright.cli.options import CameraPath, Footage, Fps, Overhead, Rescaled, VideoName
from trackwright.core.errors import InputError

if TYPE_CHECKING:
    from trackwright.core.tables import Tracks
    from trackwright.io.sources import Source

log = logging.getLogger(__name__)


class Given(NamedTuple):
    """What TRACKS and --source stand for."""

    tracks: "Tracks | Path"
    source: "Source | None"
    marks: Path | None
    """Those beside a review project."""

    @classmethod
    def open(cls, tracks: Path, source: Path | None) -> "Given":
        from trackwright.review.store import SUFFIX
        from trackwright.scene.inputs import find_recording, tracks_file

        recording = find_recording(tracks, source)
        if tracks.suffix.lower() != SUFFIX:
            return cls(tracks_file(tracks, recording), recording, None)
        from trackwright.review.project import Project
        from trackwright.scene.marks import marks_beside

        project, marks = Project(tracks, recording), marks_beside(tracks)
        # A project whose source is gone has only the rate at which it plays, which may have been assumed.
        recording = project.source if project.source.path.exists() else None
        return cls(project.tracks(), recording, marks if marks.exists() else None)

    def check_output(self, output: Path, *inputs: Path | None) -> None:
        from trackwright.io.atomic import refuse_overwrite
        from trackwright.scene.trajectories import check_csv_destination

        check_csv_destination(output)
        tracks = self.tracks if isinstance(self.tracks, Path) else None
        refuse_overwrite(output, tracks, *inputs, *(self.source.inputs if self.source else ()))


def lift(
    tracks: Annotated[Path, typer.Argument(metavar="TRACKS", help="A file of tracks, or a .review project.")],
    camera: CameraPath = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.csv")] = Path("trajectories.csv"),
    source: Footage = None,
    fps: Fps = None,
    rescaled: Rescaled = False,
    name: VideoName = None,
    smooth: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="Wobbles quicker than this are removed: 1 by default, and 0 for none."),
    ] = None,
    overhead: Overhead = False,
) -> None:
    """Put tracks on the ground: position, speed and distance in metres."""
    import numpy as np

    from trackwright.scene import lift as lifting

    given = Given.open(tracks, source)
    if not (camera := camera or given.marks):
        raise InputError("Give --camera FILE, or click ground points in `trackwright review` and give its project.")
    given.check_output(output, camera)
    trajectories = lifting.lift(
        given.tracks,
        camera,
        source=given.source,
        fps=fps,
        rescaled=rescaled,
        name=name,
        smooth_seconds=lifting.SMOOTH_SECONDS if smooth is None else smooth,
        overhead=overhead,
    )
    trajectories.save(output)
    speeds = trajectories.speed[np.isfinite(trajectories.speed)]
    pace = f" The median speed is {np.median(speeds):.2f} m/s." if len(speeds) else ""
    log.info("Wrote %d positions to %s.%s", trajectories.placed.sum(), output, pace)
