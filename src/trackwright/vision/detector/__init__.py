"""Object detectors: transformers models and ONNX files."""

import hashlib
import os
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from trackwright.core.cache import cache_folder
from trackwright.core.errors import InputError

if TYPE_CHECKING:
    from trackwright.vision.detector.network import Network

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_VERSION = 2
"""Raised when the same model would give other boxes."""


class ModelDetector:
    """A model by its name on the Hugging Face Hub, its folder, or its ONNX file. It loads on first use."""

    def __init__(self, model: str | PathLike[str]) -> None:
        self.model, path = os.fspath(model), Path(model)
        if _is_onnx(self.model):
            if not path.is_file():
                raise InputError(f"{model} does not exist")
        elif (isinstance(model, PathLike) or path.exists()) and not (path / "config.json").is_file():
            raise InputError(f"{model} is neither an ONNX file nor a transformers model's folder, with a config.json")

    @cached_property
    def cache_key(self) -> str:
        """Changes with anything that changes the boxes. It needs neither torch nor the network."""
        path = Path(self.model)
        if _is_onnx(self.model):
            from trackwright.vision.detector.onnx_file import configurations

            files = [path, path.with_suffix(".onnx.data"), path.with_suffix(".onnx_data"), *configurations(path)]
        else:
            files = sorted(path.glob("*.*"))
        identity = digest(files) if files else self.model
        return hashlib.sha256(f"{_VERSION} {identity}".encode()).hexdigest()[:32]

    @property
    def network(self) -> "Network":
        return _load(self.model, self.cache_key)


def digest(paths: list[Path]) -> str:
    """A hash of the files' content, in their order."""
    total = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _is_onnx(model: str) -> bool:
    return model.lower().endswith(".onnx")


@lru_cache(maxsize=1)
def _load(model: str, cache_key: str) -> "Network":
    """Shared by all the sources that a process tracks."""
    from trackwright.vision.detector.hub import load_transformers
    from trackwright.vision.detector.onnx_file import load_onnx

    if _is_onnx(model):
        return load_onnx(Path(model))
    return load_transformers(model, cache_folder() / "detectors" / f"{cache_key}.onnx")
