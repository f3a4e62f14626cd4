"""Folders and text, as people's computers leave them."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

from trackwright.core.errors import InputError


def entries_in(folder: Path) -> list[Path]:
    """What a folder holds, hidden files aside, with 2 before 10."""
    shown = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(shown, key=lambda path: (by_number(path.stem), path.name))


def files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    return [path for path in entries_in(folder) if path.suffix.lower() in suffixes and path.is_file()]


def by_number(name: str) -> list[str | int]:
    """A key that sorts names by the numbers in them, in any letter case."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def entry_named(folder: Path | None, *names: str) -> Path | None:
    """The first of `names` that the folder holds: as it is spelled, or else in another letter case."""
    if folder is None or not folder.is_dir():
        return None
    if exact := next(filter(Path.exists, (folder / name for name in names)), None):
        return exact
    held = {path.name.casefold(): path for path in folder.iterdir()}
    return next((held[name] for name in map(str.casefold, names) if name in held), None)


@contextmanager
def reading(path: str | PathLike[str], meaning: str) -> Iterator[None]:
    """Names the file in whatever goes wrong while it is parsed and checked."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}") from error
    except Exception as error:  # Parsers and the walks over their trees fail in many ways on a damaged file.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} cannot be read as {meaning}: {cause}") from error


def decode(data: bytes) -> str:
    data = data.removeprefix(codecs.BOM_UTF8)
    with suppress(UnicodeDecodeError):
        return data.decode()
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=["utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise InputError("it is not text in UTF-8, UTF-16 or Windows-1252.")
    return str(text)
