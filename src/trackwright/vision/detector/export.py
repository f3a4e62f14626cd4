"""A DETR as an ONNX file whose backbone computes in 8 bits."""

import json
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from trackwright.core.arrays import Floats, Image
from trackwright.io.atomic import atomic_path
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.vision.detector.onnx_file import NOTES, read_configuration, runtime

log = logging.getLogger(__name__)

_INPUT = "pixel_values"
_SAMPLE_SIZE = 480, 320
_N_SAMPLES = 4


def export(model: Any, processor: dict[str, Any], path: Path) -> None:
    """Write `model` to `path`, unless another process does so first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        if path.exists():
            return
        log.info("Preparing the detector for this processor. This is done once, and takes about a minute.")
        notes = [processor, {"id2label": model.config.id2label}]
        framing = read_configuration(*notes)[0]._replace(size=_SAMPLE_SIZE)
        samples = [framing.pixels(image)[None] for image in _pictures()]
        plain, fused = Path(folder, "plain.onnx"), Path(folder, "fused.onnx")
        with _hushed():
            _write_graph(model, samples[0], json.dumps(notes, default=str), plain)
            _fold_normalisation(plain, fused)
            with atomic_path(path) as draft:
                _quantise(fused, samples, draft)


def _pictures() -> Iterator[Image]:
    """What the ranges of the activations are measured on. They are generated, so every export is the same."""
    for seed in range(_N_SAMPLES):
        yield next(paint_frames(generate_scene(seed, SceneSettings(seconds=0.1, frame_size=_SAMPLE_SIZE))))


class _Outputs(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.model(pixel_values=pixel_values)
        return found.logits, found.pred_boxes


def _write_graph(model: torch.nn.Module, sample: Floats, notes: str, path: Path) -> None:
    program: Any = torch.onnx.export(
        _Outputs(model).eval(),
        (torch.from_numpy(sample),),
        input_names=[_INPUT],
        output_names=["logits", "pred_boxes"],
        dynamic_shapes=({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},),
        dynamo=True,
        verbose=False,
    )
    program.model.metadata_props[NOTES] = notes
    program.save(path)


def _fold_normalisation(source: Path, target: Path) -> None:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(target)
    onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])


def _quantise(source: Path, samples: list[Floats], target: Path) -> None:
    """The backbone is nearly all of the time. The transformer, which places the boxes, keeps its precision."""
    import onnx
    from onnxruntime import quantization

    graph = onnx.load(source)
    backbone, features = [], {_INPUT}
    for node in graph.graph.node:
        if node.op_type in ("Conv", "Relu", "MaxPool", "Add") and node.input[0] in features:
            backbone.append(node.name)
            features.update(node.output)
    feeds = iter({_INPUT: np.ascontiguousarray(sample)} for sample in samples)
    quantization.quantize_static(
        graph,
        target,
        SimpleNamespace(get_next=lambda: next(feeds, None)),
        nodes_to_quantize=backbone[:-1],  # The last is the projection into the transformer.
        per_channel=True,
        reduce_range=True,  # Processors without VNNI overflow on weights of a full 8 bits.
        activation_type=quantization.QuantType.QUInt8,
    )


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
