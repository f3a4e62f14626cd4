"""Pairs of ground truth and results, from tables, files or folders."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeAlias, TypeGuard

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.atomic import PathLike
from trackwright.io.files import entry_named, files_in
from trackwright.io.formats import read_tracks, read_truth
from trackwright.io.formats.registry import EXTENSIONS, table_name
from trackwright.io.formats.rows import repeated_identity
from trackwright.io.sources import Source, find_sources, sequence_of

log = logging.getLogger(__name__)

One: TypeAlias = Tracks | PathLike
Input: TypeAlias = One | Mapping[str, One]


def pair_up(truth: Input, tracks: Input) -> Iterator[tuple[str, Tracks, Tracks, Path | None]]:
    """Each sequence's name, ground truth, results and footage, if it has any. Files are read as they are needed."""
    truths = _truths(truth)
    results = _results(tracks, list(truths))
    if missing := [name for name in truths if name not in results]:
        place = f" in {tracks}" if _is_folder(tracks) else ""
        raise InputError(f"There are no results{place} for {', '.join(missing)}. They are paired by name.")
    if spare := [name for name in results if name not in truths]:
        log.warning("Not scored, for lack of ground truth: %s", ", ".join(spare))
    for name, (given, source) in truths.items():
        pair = _table(given, source, f"{name}'s ground truth", True), _table(results[name], source, name, False)
        yield name, *pair, source.pixels if source else None


def name_trackers(paths: Sequence[Path]) -> dict[str, Path]:
    """Each path under the part of it that tells it from the others: `a` and `b` for `a/out.txt` and `b/out.txt`."""
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  Links keep their own names.
    if twice := [path for place, path in enumerate(paths) if whole[place] in whole[:place]]:
        raise InputError(f"{twice[0]} is given twice. Each set of tracks is compared with the others.")
    if len({path.suffix for path in whole}) == 1 and not any(path.is_dir() for path in whole):
        whole = [path.with_suffix("") for path in whole]
    parts = [path.parts for path in whole]
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while min(map(len, parts)) > 1 and len({each[end] for each in parts}) == 1:
            parts = [each[rest] for each in parts]
    shortest = next(n for n in count(1) if len({each[-n:] for each in parts}) == len(parts))
    return {"/".join(each[-shortest:]): path for each, path in zip(parts, paths, strict=True)}


def _truths(truth: Input) -> dict[str, tuple[One, Source | None]]:
    if isinstance(truth, Mapping):
        return {name: (one, None) for name, one in truth.items()}
    if not _is_path(truth):
        return {"sequence": (truth, None)}
    path = Path(truth)
    if not path.is_dir():
        source = sequence_of(path) if path.exists() else None
        if source and source.truth and source.truth.samefile(path):
            return {source.name: (path, source)}
        return {table_name(path): (path, None)}
    if sequences := _sequences(path):
        return {**sequences}
    if files := _files(path):
        return {name: (_only(name, paths), None) for name, paths in files.items()}
    raise InputError(f"{path} holds no ground truth: neither sequences with gt/gt.txt nor a file for each.")


def _sequences(folder: Path) -> dict[str, tuple[Path, Source]]:
    """Those that have ground truth."""
    with suppress(InputError):  # The folder holds no recording.
        return {source.name: (source.truth, source) for source in find_sources(folder) if source.truth}
    return {}


def _results(tracks: Input, names: list[str]) -> Mapping[str, One]:
    if isinstance(tracks, Mapping):
        return tracks
    if _is_folder(tracks):
        files = _files(Path(tracks)) or _files(entry_named(Path(tracks), "data"))  # As TrackEval lays them out.
        unpaired = {name.casefold(): name for name in names if name not in files}
        files = {name if name in names else unpaired.pop(name.casefold(), name): at for name, at in files.items()}
        return {name: _only(name, paths) if name in names else paths[0] for name, paths in files.items()}
    if len(names) != 1:
        if _is_path(tracks) and not Path(tracks).exists():
            raise InputError(f"{tracks} does not exist.")
        raise InputError(f"The ground truth has {len(names)} sequences. Give a folder with the results of each.")
    return {names[0]: tracks}


def _files(folder: Path | None) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in files_in(folder, set(EXTENSIONS)) if folder and folder.is_dir() else ():
        files.setdefault(table_name(path), []).append(path)
    return files


def _only(name: str, paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise InputError(f"Both {paths[0]} and {paths[1]} could be meant for {name}. Move one of them away.")
    return paths[0]


def _table(given: One, source: Source | None, label: str, is_truth: bool) -> Tracks:
    stated = replace(source, pixels=None) if source else None  # Scoring has no need to open a video.
    if isinstance(given, Tracks):
        table = _checked(given, label)
    elif _is_path(given):
        size = stated.frame_size if stated else None
        table, label = (read_truth if is_truth else read_tracks)(given, frame_size=size), str(given)
    else:
        raise InputError(f"{label}: expected a path or Tracks, which have identities, and not {type(given).__name__}.")
    if stated and 0 < stated.length < table.frame.max(initial=0):
        raise InputError(f"{label} has frame {table.frame.max()}, but {stated.seqinfo} ends at {stated.length}.")
    return table


def _checked(table: Tracks, label: str) -> Tracks:
    if table.frame.min(initial=1) < 1:
        raise InputError(f"{label} has frame {table.frame.min()}, but frames count from 1.")
    if repeat := repeated_identity(table):
        first, second = repeat
        raise InputError(
            f"{label}: identity {table.id[first]} is in frame {table.frame[first]} twice, in rows {first} and {second}."
        )
    return table


def _is_path(given: object) -> TypeGuard[PathLike]:
    return isinstance(given, str | os.PathLike)


def _is_folder(given: object) -> TypeGuard[PathLike]:
    return _is_path(given) and Path(given).is_dir()
