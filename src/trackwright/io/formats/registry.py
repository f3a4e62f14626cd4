"""The formats, and which one a path is in."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from trackwright.core.errors import InputError
from trackwright.io.files import entry_named


class Format(NamedTuple):
    name: str
    title: str
    extension: str
    """Empty for a folder."""
    reader: str
    writer: str | None
    """Like `reader`, a function of this package, which is imported when needed."""
    needs_identities: bool = False
    """Whether only tracks can be written."""
    keeps_scores: bool = True
    """Whether a score of 0, which marks ground truth to ignore, survives writing."""


FORMATS = {
    entry.name: entry
    for entry in (
        Format("mot", "MOTChallenge results", ".txt", "text.read", "mot.write"),
        Format("mot-truth", "MOTChallenge ground truth", ".txt", "text.read", "mot.write_truth", True),
        Format("csv", "CSV", ".csv", "text.read", "csv.write"),
        Format("parquet", "Parquet", ".parquet", "parquet.read", "parquet.write"),
        Format("jsonl", "JSON Lines", ".jsonl", "json_lines.read", "json_lines.write", True),
        Format("kitti", "KITTI tracking", ".txt", "kitti.read", "kitti.write"),
        Format("cvat", "CVAT for video 1.1", ".xml", "cvat.read", "cvat.write", True, False),
        Format("cvat-mot", "CVAT MOT 1.1", ".zip", "cvat_zip.read", "cvat_zip.write", True),
        Format("coco", "COCO JSON", ".json", "coco.read", "coco.write"),
        Format("label-studio", "Label Studio", ".json", "label_studio.read", "label_studio.write", True, False),
        Format("yolo", "YOLO text files", "", "yolo.read", None),
    )
}
"""By name. An extension means the first format here that has it."""
EXTENSIONS = tuple(dict.fromkeys(entry.extension for entry in FORMATS.values() if entry.extension))
_DOUBLED = ".txt.txt"
"""Where Windows hides extensions, a file that is named det.txt becomes det.txt.txt."""


def file_named(name: str, folder: Path | None) -> Path | None:
    """The table of the recording `name` in a folder that has one for each, as `track` writes them."""
    return entry_named(folder, *(name + extension for extension in (*EXTENSIONS, _DOUBLED)))


def table_name(path: Path) -> str:
    """The name for which `file_named` finds `path`."""
    return path.name[: -len(_DOUBLED)] if path.name.lower().endswith(_DOUBLED) else path.stem


def load(function: str) -> Callable[..., Any]:
    module, name = function.split(".")
    loaded: Callable[..., Any] = getattr(import_module(f"{__package__}.{module}"), name)
    return loaded


def format_to_read(path: Path, name: str | None) -> Format:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    return _named(name) if name else FORMATS["yolo"] if path.is_dir() else _by_extension(path) or FORMATS["mot"]


def format_to_write(path: Path, name: str | None) -> Format:
    is_truth = path.name.lower() == "gt.txt"
    chosen = _named(name) if name else FORMATS["mot-truth"] if is_truth else _by_extension(path)
    if chosen is None:
        raise InputError(f"Cannot tell a format from the name {path}. End it in one of {', '.join(EXTENSIONS)}.")
    if chosen.writer is None:
        raise InputError(f"{chosen.title} can be read, but not written.")
    return chosen


def _named(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise InputError(f"There is no format {name!r}. The formats are {', '.join(FORMATS)}.")
    return FORMATS[name.lower()]


def _by_extension(path: Path) -> Format | None:
    return next((entry for entry in FORMATS.values() if path.suffix and entry.extension == path.suffix.lower()), None)
