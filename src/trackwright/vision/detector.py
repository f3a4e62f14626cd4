"""Object detectors from the transformers library."""

import hashlib
import logging
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Image
from trackwright.core.errors import InputError, needs_extra

log = logging.getLogger(__name__)

DEFAULT_DETECTOR = "facebook/detr-resnet-50"
_INPUT_PIXELS = 960 * 544
"""Frames are scaled to this area, small ones too: enlarging them finds more of the distant objects."""
_MIN_SCORE = 0.1
_MIN_SOFTMAX_SCORE = 0.8
"""A model with a "no object" class is overconfident: below this, about one box in a hundred is real."""


class TransformersDetector:
    """An object-detection model, by its name on the Hugging Face Hub or its folder. It loads on first use."""

    def __init__(self, model: str | PathLike[str] = DEFAULT_DETECTOR) -> None:
        self.model = os.fspath(model)
        if (isinstance(model, PathLike) or Path(model).exists()) and not Path(model, "config.json").is_file():
            raise InputError(f"{model} is not the folder of a transformers model, which holds a config.json")

    @cached_property
    def cache_key(self) -> str:
        """Changes with anything that changes the boxes. It needs neither torch nor the network."""
        identity = digest(sorted(Path(self.model).glob("*.*"))) if Path(self.model).is_dir() else self.model
        return f"transformers {identity} {_INPUT_PIXELS} {_MIN_SCORE}"

    @property
    def class_names(self) -> dict[int, str]:
        labels = self._parts[0].config.id2label
        return {int(number): name for number, name in labels.items() if name != "N/A"}

    @property
    def model_type(self) -> str:
        return str(self._parts[0].config.model_type)

    def __call__(self, image: Image) -> Floats:
        """(N, 6): x1, y1, x2, y2, score, class, for every class."""
        model, processor = self._parts
        import torch

        height, width = image.shape[:2]
        options = {}
        if processor.size.get("shortest_edge"):  # The other models were trained at one fixed size, and keep it.
            scale = math.sqrt(_INPUT_PIXELS / (height * width))
            options["size"] = {"height": round(height * scale), "width": round(width * scale)}
        rgb = np.ascontiguousarray(image[..., ::-1])
        inputs = processor(images=rgb, input_data_format="channels_last", return_tensors="pt", **options)
        with torch.inference_mode():
            outputs = model(**inputs.to(model.device))
            (found,) = processor.post_process_object_detection(outputs, _MIN_SCORE, target_sizes=[(height, width)])
        return np.column_stack([found[name].cpu().numpy() for name in ("boxes", "scores", "labels")]).astype(float)

    @property
    def _parts(self) -> tuple[Any, Any]:
        return _load(self.model, self.cache_key)


def min_score(model_type: str) -> float:
    """The score below which the boxes of this kind of model are not worth tracking."""
    return _MIN_SOFTMAX_SCORE if model_type in ("detr", "table-transformer", "yolos") else _MIN_SCORE


def digest(paths: list[Path]) -> str:
    """A hash of the files' content, in their order."""
    total = hashlib.sha256()
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


@lru_cache(maxsize=1)
def _load(name: str, cache_key: str) -> tuple[Any, Any]:
    """The model and its image processor, shared by all the sources that a process tracks."""
    _keep_private()
    with needs_extra("torch", "Detecting objects"):
        import torch
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    log.info("Loading the detector %s (%s).", name, device)
    try:
        with needs_extra("torch", f"The detector {name}"), _quiet():
            model, report = AutoModelForObjectDetection.from_pretrained(
                name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
            processor = AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except InputError:
        raise
    except Exception as error:  # The hub, the configuration and the weights each have errors of their own.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} cannot be loaded as an object-detection model: {cause}") from error
    if report["missing_keys"]:
        raise InputError(f"{name} is not a trained detector: it has no weights for {min(report['missing_keys'])}")
    return model.eval().to(device, memory_format=torch.channels_last), processor


def _keep_private() -> None:
    """Stop Hugging Face's telemetry, and its requests that the Hub convert a model."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    if constants := sys.modules.get("huggingface_hub.constants"):  # It reads the environment once, on import.
        vars(constants)["HF_HUB_DISABLE_TELEMETRY"] = True


@contextmanager
def _quiet() -> Iterator[None]:
    """Hold back the report that transformers prints on loading. A download still shows its progress."""
    from transformers.utils import logging as their_log

    verbosity = their_log.get_verbosity()
    their_log.set_verbosity_error()
    hook = their_log.set_tqdm_hook(lambda factory, args, options: factory(*args, **{**options, "disable": True}))
    try:
        yield
    finally:
        their_log.set_verbosity(verbosity)
        their_log.set_tqdm_hook(hook)
