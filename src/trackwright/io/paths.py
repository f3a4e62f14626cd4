"""Paths that go to another process, or into a file."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar, cast

Record = TypeVar("Record")


def with_absolute_paths(record: Record) -> Record:
    """A copy of a dataclass that means the same in any working folder."""
    values = {field.name: getattr(record, field.name) for field in fields(cast(Any, record))}
    paths = {name: value.absolute() for name, value in values.items() if isinstance(value, Path)}
    return cast(Record, replace(cast(Any, record), **paths))


def stored_path(file: Path, folder: str | os.PathLike[str]) -> Path:
    """Relative to the folder that stores it, so that the two can be moved together. Not between Windows' drives."""
    file, home = file.resolve(), Path(folder).resolve()
    return Path(os.path.relpath(file, home)) if file.drive == home.drive else file
