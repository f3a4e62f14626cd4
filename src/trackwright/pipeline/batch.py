"""Tracking many recordings, from files to files."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, as_completed
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.address import is_url
from trackwright.io.atomic import refuse_overwrite
from trackwright.io.files import entry_named
from trackwright.io.formats import check_writable, write_table
from trackwright.io.formats.registry import EXTENSIONS, file_named
from trackwright.io.paths import with_absolute_paths
from trackwright.io.sources import Source, find_sources, home_of
from trackwright.pipeline.receipts import Receipt, file_states, stamp, version
from trackwright.pipeline.settings import Settings
from trackwright.vision.detector import ModelDetector


@dataclass(frozen=True, eq=False)
class Job:
    source: Source
    detections: Path | None
    """In place of the source's own."""
    output: Path | None
    """Without one, the tracks come back in the result."""
    video: Path | None


class Result(NamedTuple):
    tracks: int = 0
    boxes: int = 0
    table: Tracks | None = None


class Outcome(NamedTuple):
    job: Job
    result: Result = Result()
    error: Exception | None = None
    skipped: bool = False


def plan(
    path: Path,
    output: Path | None,
    *,
    detections: Path | None = None,
    video: Path | None = None,
    fps: float | None = None,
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
            output and place(output, source.name + ".txt", many),
            video and place(video, source.name + ".mp4", many),
        )
        for source in sources
    ]
    inputs = {_inode(file): file for job in jobs for file in (*job.source.inputs, job.detections) if file}
    for job in jobs:
        if job.output:
            check_writable(job.output)
        if job.output and job.output.exists() and (home_of(job.output) or home_of(job.output.resolve())):
            raise InputError(
                f"Writing {job.output} would overwrite a sequence's ground truth or detections. Choose another output."
            )
        if job.video:
            from trackwright.io.video_writer import check_video_path

            check_video_path(job.video)
        for file in filter(None, (job.output, job.video)):
            refuse_overwrite(file, inputs.get(_inode(file)))
    return jobs


def largest_first(jobs: list[Job]) -> list[Job]:
    """The order for several workers. A long recording that came last would keep one busy while the others wait."""

    def size(job: Job) -> int:
        paths = job.source.pixels, job.detections or job.source.detections
        return sum(state.size for path in paths if path for state in file_states(path))

    return sorted(jobs, key=size, reverse=True)


def run(
    jobs: list[Job],
    settings: Settings,
    executor: Executor | None = None,
    *,
    skip_done: bool = False,
    force: bool = False,
) -> Iterator[Outcome]:
    """Do the jobs, here or on `executor`, and give each outcome as it comes. One that fails does not stop the rest.

    `skip_done` notes what is done, and passes over what an earlier run did just so, unless `force` is given.
    """
    settings, receipts, waiting = _portable(settings), {}, []
    common = skip_done and _described(settings)
    for job in jobs:
        if job.output and common:
            yolo_labels = entry_named(job.detections, "labels")
            inputs = stamp(filter(None, (*job.source.inputs, job.detections, yolo_labels)))
            recipe = f"{common} {job.source.given_fps} {job.detections is None} {inputs}"
            receipts[job] = Receipt([path for path in (job.output, job.video) if path], recipe)
        if job in receipts and not force and (counts := receipts[job].read()):
            yield Outcome(job, Result(*counts), skipped=True)
        else:
            waiting.append(job)
    for job, result in _started(waiting, settings, executor):
        try:
            outcome = Outcome(job, result())
        except CancelledError:
            raise  # The executor has failed, and not this recording.
        except Exception as error:
            outcome = Outcome(job, error=error)
        if outcome.error is None and job in receipts:
            receipts[job].write(outcome.result.tracks, outcome.result.boxes)
        yield outcome


def _started(
    jobs: list[Job], settings: Settings, executor: Executor | None
) -> Iterator[tuple[Job, Callable[[], Result]]]:
    """Each job, with a function that gives its result or raises its error."""
    if executor is None:
        yield from ((job, partial(_do, job, settings)) for job in jobs)
        return

    def submit(job: Job) -> Future[Result]:
        portable = with_absolute_paths(replace(job, source=with_absolute_paths(job.source)))
        return executor.submit(_do_elsewhere, portable, settings)

    futures, lost = {}, []
    try:
        for job in jobs:
            futures[submit(job)] = job
        for future in as_completed(futures):
            if future.cancelled() or isinstance(future.exception(), InputError | None):
                yield futures.pop(future), future.result
            else:
                lost.append(futures.pop(future))
    finally:
        for future in futures:
            future.cancel()
    # Dask blames a worker's death on every job that waited there, so each of those gets a try on its own.
    yield from ((job, submit(job).result) for job in lost)


def _do(job: Job, settings: Settings) -> Result:
    from trackwright.pipeline.track import track_source

    source = replace(job.source)  # Its open files and frames go when the job is done.
    tracks = track_source(source, settings, job.detections)
    if job.output:
        write_table(tracks, job.output, **source.format_options)
    if job.video:
        from trackwright.io.render import render

        render(source, tracks, job.video)
    return Result(len(np.unique(tracks.id)), len(tracks), None if job.output else tracks)


def _do_elsewhere(job: Job, settings: Settings) -> Result:
    """Not every error survives the way back from another process, so each comes as text."""
    try:
        return _do(job, settings)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"{type(error).__name__}: {error}") from None


def _portable(settings: Settings) -> Settings:
    """With the files that it names by their absolute paths."""
    named = {"model": settings.model, "detector": settings.detector}
    files = {key: Path(at).absolute() for key, at in named.items() if isinstance(at, str | Path) and Path(at).exists()}
    return replace(settings, **cast(Any, files))


def _described(settings: Settings) -> str | None:
    """All that every job depends on. There is no telling whether a function or a model in memory is the same."""
    named = settings.model, settings.detector
    if not all(isinstance(one, str | Path | None) for one in named):
        return None
    model = isinstance(settings.model, Path) and stamp([settings.model])
    detector = isinstance(settings.detector, str | Path) and ModelDetector(settings.detector).cache_key
    return f"{version()} {settings} {model} {detector}"


def place(given: Path, name: str, many: bool = False) -> Path:
    """`given` if it names a file, and otherwise the file `name` in that folder."""
    if is_url(given):
        raise InputError("Results are written to files, and not to a URL.")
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
