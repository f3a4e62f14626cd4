"""The folder that `scene sync` writes.

sync.json          `Synchronised`: each view's files and offset
trajectories.csv   everyone's fused trajectory on the shared clock, if the views have cameras
tracks/NAME.csv    each placed view's tracks, in its own frames and pixels, with the shared identities
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, PlainSerializer, ValidationError

from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.io.paths import stored_path

INDEX, TRAJECTORIES, TRACKS = "sync.json", "trajectories.csv", "tracks"
_FORMAT, _VERSION = "trackwright-sync", 1

Basis = Literal["reference", "manual", "sound", "trajectories"]
_File = Annotated[Path, PlainSerializer(Path.as_posix, when_used="json")]


class SyncedView(BaseModel):
    name: str
    source: _File
    """For `find_source`: a video, or any other recording."""
    fps: Annotated[FiniteFloat, Field(gt=0)]
    camera: _File | None = None
    """For `read_calibration`."""
    rescaled: bool = False
    """Whether the video may have another size than the camera was calibrated for."""
    tracks: _File | None = None
    """With the shared identities."""
    offset: FiniteFloat | None = None
    """The time of its first frame on the shared clock, in seconds, or None if it could not be placed.

    The clock reads 0 at the reference view's first frame, so it is negative for a view that started earlier.
    """
    placed_by: Basis | None = None
    problem: str | None = None
    """Why it could not be placed."""


class Synchronised(BaseModel):
    views: list[SyncedView]
    trajectories: _File | None = None
    """For `read_trajectories`."""

    @property
    def placed(self) -> list[SyncedView]:
        return [view for view in self.views if view.offset is not None]


class _Stamp(BaseModel):
    format: str
    version: int


class _Index(Synchronised, _Stamp):
    pass


def is_sync_folder(path: PathLike) -> bool:
    return (Path(path) / INDEX).is_file()


def read_sync(folder: PathLike) -> Synchronised:
    """What `scene sync` wrote to `folder`, with paths that can be opened from here."""
    path = Path(folder) / INDEX
    if not path.is_file():
        raise InputError(f"{folder} has no {INDEX}. Give a folder that `trackwright scene sync` wrote.")
    text = path.read_text("utf-8-sig", "replace")
    try:
        stamp = _Stamp.model_validate_json(text)
        if stamp.format != _FORMAT:
            raise InputError(f"{path} was not written by `trackwright scene sync`.")
        if stamp.version != _VERSION:
            raise InputError(f"{path} has format version {stamp.version}. It needs a newer Trackwright.")
        stored = Synchronised.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"{path} cannot be read as the result of `scene sync`: {place}{first['msg']}") from None
    return _with_paths(stored, lambda file: (path.parent / file).resolve())


def fused_file(folder: PathLike, name: str | None = None) -> Path:
    """That of the trajectories, from which no `name` can pick a video."""
    if name is not None:
        raise InputError(f"The trajectories in {folder} are fused from all of its videos, so it takes no --name.")
    if (file := read_sync(folder).trajectories) is None:
        raise InputError(f"{folder} has no trajectories. `scene sync` needs two placed videos with cameras for them.")
    return file


def write_index(result: Synchronised, folder: PathLike) -> None:
    stored = _with_paths(result, lambda file: stored_path(file, folder))
    index = _Index(format=_FORMAT, version=_VERSION, **dict(stored))
    with atomic_path(Path(folder) / INDEX) as temporary:
        temporary.write_text(index.model_dump_json(indent=2) + "\n", "utf-8")


def _with_paths(result: Synchronised, change: Callable[[Path], Path]) -> Synchronised:
    views = [
        view.model_copy(update={name: change(value) for name, value in view if isinstance(value, Path)})
        for view in result.views
    ]
    return Synchronised(views=views, trajectories=result.trajectories and change(result.trajectories))
