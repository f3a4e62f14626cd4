"""Tracking many recordings, from files to files."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, as_completed
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trackwright.core.errors import InputError
from trackwright.io.atomic import refuse_overwrite
from trackwright.io.formats import check_writable, write_table
from trackwright.io.formats.registry import EXTENSIONS, file_named
from trackwright.io.sources import Source, find_sources, home_of
from trackwright.pipeline.track import Settings, track_source


class Job(NamedTuple):
    source: Source
    detections: Path | None
    """In place of the source's own."""
    output: Path
    video: Path | None


class Outcome(NamedTuple):
    job: Job
    tracks: int = 0
    boxes: int = 0
    error: Exception | None = None


def plan(
    path: Path, output: Path, *, detections: Path | None = None, video: Path | None = None, fps: float | None = None
) -> list[Job]:
    """A job for each recording at `path`. Outputs that cannot be written, or are inputs, are refused before any work.

    `output` and `video` are files, or folders in which each recording gets a file of its name.
    """
    sources = find_sources(path, fps, skip=[folder for folder in (output, video) if folder])
    many = len(sources) > 1
    jobs = [
        Job(
            source,
            detections and _detections_of(source, detections, many),
            _place(output, source.name + ".txt", many),
            video and _place(video, source.name + ".mp4", many),
        )
        for source in sources
    ]
    inputs = {_inode(file): file for job in jobs for file in (*job.source.inputs, job.detections) if file}
    for job in jobs:
        check_writable(job.output)
        if job.output.exists() and (home_of(job.output) or home_of(job.output.resolve())):
            raise InputError(
                f"Writing {job.output} would overwrite a sequence's ground truth or detections. Choose another output."
            )
        if job.video:
            from trackwright.io.video_writer import check_video_path

            check_video_path(job.video)
        for file in filter(None, (job.output, job.video)):
            refuse_overwrite(file, inputs.get(_inode(file)))
    return jobs


def run(jobs: list[Job], settings: Settings, executor: Executor | None = None) -> Iterator[Outcome]:
    """Do the jobs, here or on `executor`, and give each outcome as it comes. One that fails does not stop the rest."""
    if executor is None:
        for job in jobs:
            yield _attempt(job, partial(_do, job, settings))
        return
    futures = {executor.submit(_do, job, settings): job for job in jobs}
    try:
        for future in as_completed(futures):
            yield _attempt(futures[future], future.result)
    finally:
        for future in futures:
            future.cancel()


def _attempt(job: Job, result: Callable[[], Outcome]) -> Outcome:
    try:
        return result()
    except (InputError, OSError, BrokenExecutor) as error:
        return Outcome(job, error=error)


def _do(job: Job, settings: Settings) -> Outcome:
    tracks = track_source(job.source, settings, job.detections)
    write_table(tracks, job.output, **job.source.format_options)
    if job.video:
        from trackwright.io.render import render

        render(job.source, tracks, job.video)
    return Outcome(job, len(np.unique(tracks.id)), len(tracks))


def _place(given: Path, name: str, many: bool) -> Path:
    names_a_file = given.suffix.lower() in (*EXTENSIONS, ".mp4") if many else bool(given.suffix)
    if given.is_dir() or not names_a_file:
        return given / name
    if many:
        raise InputError(f"There are several recordings, so give a folder in place of the file {given}.")
    return given


def _detections_of(source: Source, given: Path, many: bool) -> Path:
    """`given` is a file, a folder of files named after the recordings, or a path inside each sequence."""
    if not given.exists():
        return source.path / given if many or (source.path / given).exists() else given
    if many and not given.is_dir():
        raise InputError(f"There are several recordings, so give a folder with a file for each in place of {given}.")
    return file_named(source.name, given) or (given / f"{source.name}.txt" if many else given)


def _inode(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None
