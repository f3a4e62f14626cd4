"""Reading and writing tables of boxes. Keyword arguments are the fields of `rows.Options`."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections, Tracks
from trackwright.io.atomic import PathLike, atomic_path, check_destination
from trackwright.io.files import reading
from trackwright.io.formats.registry import FORMATS as FORMATS
from trackwright.io.formats.registry import Format, format_to_read, format_to_write, load
from trackwright.io.formats.rows import Options, Rows

log = logging.getLogger(__name__)


def read_detections(path: PathLike, format: str | None = None, **options: Any) -> Detections:
    """The boxes of a file, without identities. Boxes that are empty or NaN are kept."""
    with _reading(Path(path), format, Options(**options)) as rows:
        return rows.detections()


def read_tracks(path: PathLike, format: str | None = None, **options: Any) -> Tracks:
    """Boxes with identities, in the file's order."""
    with _reading(Path(path), format, Options(**options)) as rows:
        return rows.tracks()


def read_truth(path: PathLike, format: str | None = None, **options: Any) -> Tracks:
    """Ground truth, in which a score of 0 marks a row to ignore. See also `mot.has_mot_classes`."""
    return read_tracks(path, format, truth=True, **options)


def read_table(path: PathLike, format: str | None = None, **options: Any) -> Detections:
    """Tracks if the file has identities, and otherwise detections."""
    with _reading(Path(path), format, Options(**options)) as rows:
        return rows.tracks() if rows.has_identities() or not len(rows.columns["frame"]) else rows.detections()


def write_table(table: Detections, path: PathLike, format: str | None = None, **options: Any) -> None:
    """Write atomically, in the format that the extension names unless `format` is given."""
    chosen = check_writable(path, format)
    if chosen.needs_identities and not isinstance(table, Tracks):
        raise InputError(f"{chosen.title} needs identities, and these are detections. Track them first.")
    if not chosen.keeps_scores and (ignored := int((table.score == 0).sum())):
        log.warning("%s cannot mark boxes as ignored, so %d such boxes become ordinary ones.", chosen.title, ignored)
    with atomic_path(path) as temporary:
        load(str(chosen.writer))(table, temporary, Options(**options))


def check_writable(path: PathLike, format: str | None = None) -> Format:
    """Refuse now what `write_table` would refuse about the path after long work."""
    chosen = format_to_write(Path(path), format)
    check_destination(path)
    return chosen


@contextmanager
def _reading(path: Path, format: str | None, options: Options) -> Iterator[Rows]:
    chosen = format_to_read(path, format)
    with reading(path, chosen.title):
        rows = load(chosen.reader)(path, options)
        if options.first_frame is not None:
            rows.first_frame = options.first_frame
        yield rows
        import pyarrow

        pyarrow.default_memory_pool().release_unused()  # Otherwise it keeps twice the table's size to itself.
