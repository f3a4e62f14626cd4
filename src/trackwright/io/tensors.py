"""Versioned files of named arrays: safetensors with a JSON header and a checksum. Nothing in them is executed."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from trackwright.core.errors import InputError
from trackwright.io.atomic import atomic_path

Arrays = dict[str, np.ndarray]


def write_arrays(path: str | PathLike[str], kind: str, version: int, arrays: Arrays, header: dict[str, Any]) -> None:
    arrays = {name: np.array(values, order="C") for name, values in arrays.items()}
    described = {"kind": kind, "version": version, "header": header, "sha256": _checksum(arrays, header)}
    with atomic_path(Path(path)) as temporary:
        temporary.write_bytes(safetensors.numpy.save(arrays, {"trackwright": json.dumps(described)}))


def read_arrays(path: str | PathLike[str], kind: str, version: int) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and the header of a file of this kind, and of this version or an older one."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such {kind} file")
    try:
        with safetensors.safe_open(path, "np") as file:
            described = json.loads((file.metadata() or {})["trackwright"])
            if described["kind"] != kind:
                raise InputError(f"{path} is a {described['kind']} file, not a {kind} file")
            if described["version"] > version:
                raise InputError(
                    f"{path} has {kind} format {described['version']}, and this Trackwright reads up to {version}: "
                    "upgrade Trackwright"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if described["sha256"] != _checksum(arrays, described["header"]):
            raise InputError(f"{path} is damaged: its checksum does not match")
    except (safetensors.SafetensorError, json.JSONDecodeError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a Trackwright {kind} file") from error
    return arrays, described["header"]


def _checksum(arrays: Arrays, header: dict[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, values in sorted(arrays.items()):
        digest.update(f"{name}{values.dtype.str}{values.shape}".encode() + values.tobytes())
    return digest.hexdigest()


def flatten(records: np.ndarray, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Views of a structured array's fields, under dotted names."""
    if records.dtype.names is None:
        yield prefix, records
    for name in records.dtype.names or ():
        yield from flatten(records[name], f"{prefix}.{name}" if prefix else name)


def restore(records: np.ndarray, arrays: Mapping[str, np.ndarray], prefix: str = "") -> None:
    """Fill a structured array from what `flatten` gave."""
    for name, field in flatten(records, prefix):
        if name not in arrays or arrays[name].shape != field.shape:
            raise InputError(f"the stored '{name}' is missing or has the wrong shape")
        field[...] = arrays[name]


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """The arrays whose dotted names start with `prefix`, without it."""
    return {name.removeprefix(f"{prefix}."): values for name, values in arrays.items() if name.startswith(f"{prefix}.")}
