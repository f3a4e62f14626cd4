"""Writing that cannot lose data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trackwright.core.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve()
    temporary = target.with_name(f".{target.stem[:40]}.{os.urandom(4).hex()}{Path(path).suffix}")
    try:
        check_destination(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())  # Some disks say only now that they are full.
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_destination(path: PathLike) -> None:
    """Refuse a place where no file can be put."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    folder = next(parent for parent in target.parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a writable folder.")


def refuse_overwrite(output: PathLike, *inputs: PathLike | None) -> None:
    """Refuse an output that is one of the inputs, under any name."""
    for source in inputs:
        if source is not None and Path(source).exists() and Path(output).exists() and Path(source).samefile(output):
            raise InputError(f"Writing {output} would overwrite the input {source}. Choose another output.")
