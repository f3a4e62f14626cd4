"""Detectors in ONNX files, each kind known by its outputs."""

import ast
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError, needs_extra
from trackwright.vision.detector.network import IMAGENET, Framing, Network, best_class_rows, query_rows

NOTES = "trackwright"
"""The key of the metadata in which an exported model states its framing and classes."""
_USUAL_SIZE = 640, 640
_YOLO_STRIDES = 8, 16, 32
_TYPES = {"tensor(float)": "f4", "tensor(float16)": "f2", "tensor(int64)": "i8", "tensor(int32)": "i4"}

Outputs = Callable[[Floats], dict[str, Floats]]


def runtime() -> Any:
    """ONNX Runtime, which sends telemetry unless it is told not to before it is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    with needs_extra("onnx", "An ONNX detector"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    return onnxruntime


def load_onnx(path: Path) -> Network:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0").partition(",")[0] or 0)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Decoding needs the idle moments.
    providers = [f"{kind}ExecutionProvider" for kind in ("CUDA", "CPU")]
    providers = [name for name in providers if name in onnxruntime.get_available_providers()]
    try:
        return _recognise(onnxruntime.InferenceSession(path, options, providers), path)
    except Exception as error:  # ONNX Runtime's errors have no common base.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{path} cannot be used as a detector: {cause}") from error


def _recognise(session: Any, path: Path) -> Network:
    shape, metadata = session.get_inputs()[0].shape, session.get_modelmeta().custom_metadata_map
    if len(shape) != 4 or (isinstance(shape[1], int) and shape[1] != 3):
        raise ValueError(f"its input has the shape {shape}, and not batch, 3, height, width")
    fixed = (shape[3], shape[2]) if isinstance(shape[2], int) and isinstance(shape[3], int) else None
    size = fixed or tuple(ast.literal_eval(metadata.get("imgsz", "[]"))[::-1]) or _USUAL_SIZE
    names = ast.literal_eval(metadata.get("names", "{}"))
    names = {
        int(number): str(name) for number, name in (enumerate(names) if isinstance(names, list) else names.items())
    }
    outputs = _outputs_of(session)
    blank = outputs(np.zeros((1, 3, size[1], size[0]), np.float32))

    if {"labels", "boxes", "scores"} <= blank.keys():  # RT-DETR and D-FINE, as their authors export them.
        return Network(lambda pixels: [_listed_rows(outputs(pixels), size)], Framing(size), names)
    for logits, boxes in ("logits", "pred_boxes"), ("pred_logits", "pred_boxes"), ("labels", "dets"):
        if {logits, boxes} <= blank.keys() and blank[logits].ndim == 3:
            softmax = bool(np.median(blank[logits][..., -1]) > 0)  # On a blank image, "no object" wins.
            framing, stated_names = _stated(path, metadata, fixed)

            def run(pixels: Floats, logits: str = logits, boxes: str = boxes, softmax: bool = softmax) -> list[Floats]:
                found = outputs(pixels)
                return query_rows(found[logits], found[boxes], softmax)

            return Network(run, framing, stated_names or names, softmax)
    name, table = next(iter(blank.items()))
    if (
        table.ndim != 3
        or min(table.shape[1:]) < 1
        or metadata.get("task", "detect") not in ("detect", "segment", "pose")
    ):
        described = ", ".join(f"{name} {values.shape}" for name, values in blank.items())
        raise ValueError(f"its outputs, {described}, are not the upright boxes of a YOLO or DETR model")
    decode, letterbox = _table_decoder(table[0], size, len(names), metadata)
    return Network(lambda pixels: [decode(outputs(pixels)[name][0])], Framing(size, letterbox), names)


def _outputs_of(session: Any) -> Outputs:
    picture, *others = session.get_inputs()
    names = [output.name for output in session.get_outputs()]

    def outputs(pixels: Floats) -> dict[str, Floats]:
        count = picture.shape[0] if isinstance(picture.shape[0], int) else 1  # A fixed batch is filled with copies.
        feed = {picture.name: pixels.astype(_TYPES[picture.type], copy=False).repeat(count, 0)}
        for other in others:
            if other.name == "orig_target_sizes":
                feed[other.name] = np.tile(pixels.shape[:1:-1], (count, 1)).astype(_TYPES[other.type])
            elif other.name == "pixel_mask":
                sides = [
                    side if isinstance(side, int) else full
                    for side, full in zip(other.shape[1:], pixels.shape[2:], strict=True)
                ]
                feed[other.name] = np.ones((count, *sides), _TYPES[other.type])
        return {name: values[:1] for name, values in zip(names, session.run(names, feed), strict=True)}

    return outputs


def _stated(path: Path, metadata: dict[str, str], size: tuple[int, int] | None) -> tuple[Framing, dict[int, str]]:
    """A DETR's framing and classes, from our export's notes or from the files that transformers saves beside it."""
    if NOTES in metadata:
        processor, config = json.loads(metadata[NOTES])
    else:
        processor, config = (json.loads(file.read_bytes()) if file.is_file() else {} for file in configurations(path))
    framing, names = read_configuration(processor, config)
    return framing._replace(size=size or framing.size), names


def configurations(path: Path) -> list[Path]:
    folder = path.absolute().parent
    return [
        (folder.parent if folder.name == "onnx" else folder) / f"{kind}config.json" for kind in ("preprocessor_", "")
    ]


def read_configuration(processor: dict[str, Any], config: dict[str, Any]) -> tuple[Framing, dict[int, str]]:
    """What a transformers model's two configurations say of its input and its classes."""
    size = processor.get("size")
    stated = size if isinstance(size, dict) else {}
    width, height = (stated.get(side) or stated.get(f"max_{side}") for side in ("width", "height"))
    colours = {name: processor.get(f"image_{name}") or usual for name, usual in IMAGENET.items()}
    framing = Framing(
        (width, height) if width and height else None,
        False,
        **(colours if processor.get("do_normalize", True) else {}),
    )
    return framing, {int(number): name for number, name in config.get("id2label", {}).items() if name != "N/A"}


def _listed_rows(found: dict[str, Floats], size: tuple[int, int]) -> Floats:
    return np.column_stack([found["boxes"][0] / np.tile(size, 2), found["scores"][0], found["labels"][0]])


def _table_decoder(
    blank: Floats, size: tuple[int, int], n_classes: int, metadata: dict[str, str]
) -> tuple[Callable[[Floats], Floats], bool]:
    """For a model whose output is one table: how to read it, and whether the frame is letterboxed."""
    sides, n_cells = np.tile(size, 2), sum(size[0] // stride * (size[1] // stride) for stride in _YOLO_STRIDES)
    if "RTDETR" in metadata.get("description", "").upper().replace("-", "") or _in_shares(blank, n_cells):
        if blank.shape[1] == 6 and n_classes != 2 and not (blank[:, 5] % 1).any():
            return lambda table: np.column_stack(
                [best_class_rows(table[:, :4], table[:, 4:5])[:, :5], table[:, 5]]
            ), False
        return lambda table: best_class_rows(table[:, :4], table[:, 4:]), False
    has_extras = metadata.get("task") in ("segment", "pose")
    if (blank.shape[1] == 6 or (has_extras and blank.shape[1] < n_cells)) and not (blank[:, 5] % 1).any():
        return lambda table: table[:, :6] / (*sides, 1, 1), True  # End to end: YOLOv10, YOLO26.
    if blank.shape[0] < blank.shape[1]:  # A column for each cell: YOLOv8 and later.
        return lambda table: best_class_rows(table[:4].T / sides, table[4:][: n_classes or None].T), True
    if len(blank) == n_cells:
        raise ValueError("YOLOX and YOLOv6 give the same outputs for different inputs. Call it from a function instead")
    return lambda table: best_class_rows(
        table[:, :4] / sides, table[:, 4:5] * table[:, 5:][:, : n_classes or None]
    ), True


def _in_shares(blank: Floats, n_cells: int) -> bool:
    """Whether the rows are a DETR's queries, with boxes from 0 to 1."""
    return max(blank.shape) < n_cells and blank.shape[0] > 4 and bool(0 < blank[:, :4].max() <= 1)
