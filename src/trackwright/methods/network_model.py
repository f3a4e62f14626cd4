"""The region network in a model file, which holds all its weights so that tracking downloads nothing. Needs torch."""

from dataclasses import asdict

import numpy as np
import torch

from trackwright.core.errors import InputError
from trackwright.methods.variant import Variant
from trackwright.tracking.model import Model
from trackwright.vision.architecture import Architecture
from trackwright.vision.region_network import RegionNetwork

_VERSION = 1


def model_of(network: RegionNetwork, method: str, variant: Variant) -> Model:
    weights = {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}
    notes = {"network_version": _VERSION, "architecture": asdict(network.architecture), "variant": str(variant)}
    return Model(method, weights, notes)


def network_of(model: Model) -> RegionNetwork:
    """On the GPU if there is one. A model's notes may be anybody's."""
    try:
        if model.notes["network_version"] > _VERSION:
            raise InputError("This model's network is from a newer Trackwright: upgrade Trackwright.")
        with torch.random.fork_rng(devices=[]):
            network = RegionNetwork(Architecture(**model.notes["architecture"]))
        network.load_state_dict({name: torch.tensor(values) for name, values in model.weights.items()})
    except (KeyError, RuntimeError, TypeError) as error:
        raise InputError("This model is damaged: its weights and notes describe no network.") from error
    if not all(np.isfinite(values).all() for values in model.weights.values()):
        raise InputError("This model is damaged: some of its weights are no numbers.")
    return on_best_device(network, mixed_precision=model.notes.get("mixed_precision") is True)


def variant_of(model: Model) -> Variant:
    return Variant.of(model.notes.get("variant", ""))


def on_best_device(network: RegionNetwork, mixed_precision: bool) -> RegionNetwork:
    """Mixed precision is for a GPU that has bfloat16."""
    if torch.cuda.is_available():
        network.cuda().mixed_precision = mixed_precision and torch.cuda.is_bf16_supported(including_emulation=False)
    return network
