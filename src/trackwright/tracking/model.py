"""Model files."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Records
from trackwright.core.errors import InputError
from trackwright.io.tensors import Arrays, flatten, read_arrays, restore, write_arrays
from trackwright.tracking.perceptron import aligned_zeros
from trackwright.tracking.policy import POLICY

BUILTIN = "builtin"
BUILTIN_FILE = Path(__file__).with_name("builtin.safetensors")
_VERSION = 1


@dataclass(frozen=True, eq=False)
class Model:
    """What a tracking method has learned."""

    method: str
    weights: Arrays = field(repr=False)
    notes: dict[str, Any] = field(default_factory=dict)
    """How it was trained and what it scored. Any JSON values."""

    def save(self, path: str | PathLike[str]) -> None:
        write_arrays(path, "model", _VERSION, self.weights, {"method": self.method, "notes": self.notes})

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        weights, header = read_arrays(path, "model", _VERSION)
        return cls(header["method"], weights, header["notes"])

    @classmethod
    def of_policy(cls, policy: Records, notes: dict[str, Any] | None = None) -> "Model":
        return cls(BUILTIN, {name: values.copy() for name, values in flatten(policy)}, notes or {})

    @classmethod
    def untrained(cls) -> "Model":
        """The built-in tracker's hand-set rules, with nothing learned."""
        return cls.of_policy(np.zeros(1, POLICY))

    @cached_property
    def policy(self) -> Records:
        """The built-in tracker's weights, laid out for the compiled step."""
        if self.method != BUILTIN:
            raise InputError(f"this model is for the method '{self.method}', not for the built-in tracker")
        policy = aligned_zeros(POLICY)
        restore(policy, self.weights)
        return policy


ModelLike = Model | str | PathLike[str] | None


def as_model(model: ModelLike) -> Model:
    """A model, a model file, or for None the built-in model."""
    if model is None:
        return _builtin()
    return model if isinstance(model, Model) else Model.load(model)


@cache
def _builtin() -> Model:
    return Model.load(BUILTIN_FILE)
