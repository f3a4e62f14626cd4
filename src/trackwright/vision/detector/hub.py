"""Detectors from the transformers library."""

import json
import logging
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from trackwright.core.arrays import Floats
from trackwright.core.errors import InputError, needs_extra
from trackwright.vision.detector.network import Network, query_rows
from trackwright.vision.detector.onnx_file import load_onnx, read_configuration

log = logging.getLogger(__name__)

_GPU_BATCH = 8


def load_transformers(name: str, exported: Path) -> Network:
    """The model on a GPU, or else as the 8-bit file `exported`, which is made the first time if it suits the model."""
    keep_private()
    may_have_gpu = sys.platform == "darwin" or shutil.which("nvidia-smi")  # Spares importing torch to ask.
    device, failure = _device() if may_have_gpu else "cpu", None
    if device == "cpu":
        try:
            if not exported.exists() and _suits_8_bits(name):
                from trackwright.vision.detector.export import export

                export(name, exported)
            if exported.exists():
                return load_onnx(exported)
        except Exception as error:  # Exporters fail in ways of their own, and the model still runs without.
            failure = str(error).strip().partition("\n")[0]
            with suppress(OSError):
                exported.unlink()
    network = _in_torch(*pretrained(name, device), device)
    if failure:
        log.warning("The detector runs in torch, more slowly: %s", failure)
    return network


def _suits_8_bits(name: str) -> bool:
    """Only where the loss has been measured. Backbones with other activations are known to lose much more."""
    if not all(map(find_spec, ("torch", "transformers", "onnxruntime", "onnxscript"))):
        return False
    from transformers.utils import cached_file

    config = json.loads(Path(cached_file(name, "config.json")).read_bytes())
    backbone = config.get("backbone_config") or config.get("backbone")
    return config.get("model_type") == "detr" and "resnet" in str(backbone).lower()


def _in_torch(model: Any, processor: dict[str, Any], device: str) -> Network:
    import torch

    softmax = model.config.model_type in ("detr", "table-transformer", "yolos")
    model.to(device, memory_format=torch.channels_last)

    def run(pixels: Floats) -> list[Floats]:
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=device == "cuda"):
            found = model(pixel_values=torch.from_numpy(pixels).to(device))
        return query_rows(found.logits.float().cpu().numpy(), found.pred_boxes.float().cpu().numpy(), softmax)

    framing, names = read_configuration(processor, model.config.to_dict())
    return Network(run, framing, names, softmax, 1 if device == "cpu" else _GPU_BATCH)


def _device() -> str:
    if not find_spec("torch"):
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def pretrained(name: str, device: str) -> tuple[Any, dict[str, Any]]:
    """The model, and the settings of its image processor."""
    keep_private()
    with needs_extra("torch", "Detecting objects"):
        import torch
        from transformers import AutoImageProcessor, AutoModelForObjectDetection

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
    return model.eval(), processor.to_dict()


def keep_private() -> None:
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
