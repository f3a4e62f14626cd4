"""A program that writes a transformers detector as an ONNX graph: `python -m ... NAME FILE`. Needs torch."""

import json
import sys
from typing import Any

import torch

from trackwright.vision.detector.hub import pretrained
from trackwright.vision.detector.onnx_file import NOTES


class _Outputs(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.model(pixel_values=pixel_values)
        return found.logits, found.pred_boxes


def write_graph(name: str, path: str) -> None:
    model, processor = pretrained(name, "cpu")
    program: Any = torch.onnx.export(
        _Outputs(model).eval(),
        (torch.zeros(1, 3, 320, 480),),
        input_names=["pixel_values"],
        output_names=["logits", "pred_boxes"],
        dynamic_shapes=({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},),
        dynamo=True,
        verbose=False,
    )
    program.model.metadata_props[NOTES] = json.dumps([processor, {"id2label": model.config.id2label}], default=str)
    program.save(path)


if __name__ == "__main__":
    write_graph(*sys.argv[1:])
