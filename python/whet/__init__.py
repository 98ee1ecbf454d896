"""Runs the libraries that `whet compile` writes.

model = whet.load("minilm.so")
outputs = model.run({"input_ids": ids})
"""

from ._description import Port, Quantization, Size
from ._errors import (
    Error,
    GpuError,
    IndexOutOfRangeError,
    InputError,
    LoadError,
    SizeError,
    UnsupportedCpuError,
)
from ._model import Model, load
from ._state import State

__all__ = [
    "Error",
    "GpuError",
    "IndexOutOfRangeError",
    "InputError",
    "LoadError",
    "Model",
    "Port",
    "Quantization",
    "Size",
    "SizeError",
    "State",
    "UnsupportedCpuError",
    "load",
]
