"""A DETR as an ONNX file whose backbone computes in 8 bits."""

import json
import logging
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from filelock import FileLock

from trackwright.core.arrays import Image
from trackwright.io.atomic import atomic_path
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.vision.detector.network import Framing
from trackwright.vision.detector.onnx_file import NOTES, read_configuration, runtime

log = logging.getLogger(__name__)

_INPUT = "pixel_values"
_BACKBONE_OPERATORS = ["Conv", "Relu", "MaxPool", "Add"]
_SAMPLE_SIZE = 480, 320
_N_SAMPLES = 4


def export(name: str, path: Path) -> None:
    """Write the transformers model `name` to `path`, unless another process does so first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if path.exists():
            return
        log.info("Preparing the detector %s. This is done once, and takes about a minute.", name)
        plain, fused = Path(folder, "plain.onnx"), Path(folder, "fused.onnx")
        _write_graph(name, plain)
        with _hushed():
            _fold_normalisation(plain, fused)
            with atomic_path(path) as draft:
                _quantise(fused, draft)


def _write_graph(name: str, path: Path) -> None:
    """In a process of its own, which gives back the gigabyte that torch takes."""
    command = [sys.executable, "-P", "-m", "trackwright.vision.detector.graph", name, str(path)]
    ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if ended.returncode:
        raise RuntimeError(ended.stderr.strip().rpartition("\n")[2] or f"exit status {ended.returncode}")


def _pictures() -> Iterator[Image]:
    """What the ranges of the activations are measured on. They are generated, so every export is the same."""
    for seed in range(_N_SAMPLES):
        yield next(paint_frames(generate_scene(seed, SceneSettings(seconds=0.1, frame_size=_SAMPLE_SIZE))))


def _fold_normalisation(source: Path, target: Path) -> None:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def _quantise(source: Path, target: Path) -> None:
    """The backbone is nearly all of the time. The transformer, which places the boxes, keeps its precision."""
    from onnxruntime import quantization

    framing, backbone = _framing_and_backbone(source)
    feeds = ({_INPUT: np.ascontiguousarray(framing.pixels(image)[None])} for image in _pictures())
    quantization.quantize_static(
        source,
        target,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        op_types_to_quantize=_BACKBONE_OPERATORS,
        nodes_to_quantize=backbone[:-1],  # The last is the projection into the transformer.
        per_channel=True,
        reduce_range=True,  # Processors without VNNI overflow on weights of a full 8 bits.
        activation_type=quantization.QuantType.QUInt8,
    )


def _framing_and_backbone(path: Path) -> tuple[Framing, list[str]]:
    import onnx

    model, backbone, features = onnx.load(path), [], {_INPUT}
    for node in model.graph.node:
        if node.op_type in _BACKBONE_OPERATORS and node.input[0] in features:
            backbone.append(node.name)
            features.update(node.output)
    notes = next(entry.value for entry in model.metadata_props if entry.key == NOTES)
    return read_configuration(*json.loads(notes))[0]._replace(size=_SAMPLE_SIZE), backbone


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporters' advice is for their own users."""
    level, handlers = logging.root.manager.disable, logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
        logging.root.handlers[:] = handlers  # Their `logging.warning` adds one.
