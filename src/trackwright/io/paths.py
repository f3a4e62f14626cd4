"""Paths that go to another process."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar, cast

Record = TypeVar("Record")


def with_absolute_paths(record: Record) -> Record:
    """A copy of a dataclass that means the same in any working folder."""
    values = {field.name: getattr(record, field.name) for field in fields(cast(Any, record))}
    paths = {name: value.absolute() for name, value in values.items() if isinstance(value, Path)}
    return cast(Record, replace(cast(Any, record), **paths))
