"""What a library says of itself, in the JSON of NAME_describe()."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Quantization:
    """An element q stands for scale * (q - zero point)."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None
    """The axis that has a scale for each index, or None if one scale serves all."""


@dataclass(frozen=True)
class Port:
    """An input, an output, or a part of the state."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    """A string is the name of a run-time size."""
    quantization: Quantization | None = None

    def __str__(self) -> str:
        return f"{self.name!r}: {self.dtype}{list(self.shape)}"


@dataclass(frozen=True)
class Size:
    """A run-time size. Both ends of its range are allowed."""

    name: str
    min: int
    max: int
    formula: str | None = None
    """How it follows from the given sizes, if it does."""
    depends_on_data: bool = False
    """Whether each call finds it, as it does the number of boxes."""

    @property
    def is_given(self) -> bool:
        return self.formula is None and not self.depends_on_data


@dataclass(frozen=True)
class Description:
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    state: tuple[Port, ...]
    sizes: tuple[Size, ...]
    conditions: tuple[str, ...]
    targets: tuple[str, ...]


def _quantization_of(fields: dict[str, Any] | None) -> Quantization | None:
    if fields is None:
        return None
    return Quantization(tuple(fields["scales"]), tuple(fields["zero_points"]), fields.get("axis"))


def _ports_of(entries: list[dict[str, Any]]) -> tuple[Port, ...]:
    """A model may repeat a name, but a dictionary cannot: a repeat gets its place appended."""
    declared = {entry["name"] for entry in entries}
    ports: dict[str, Port] = {}
    for place, entry in enumerate(entries):
        name = entry["name"]
        while name in ports or (name != entry["name"] and name in declared):
            name += f"_{place}"
        quantization = _quantization_of(entry.get("quantization"))
        ports[name] = Port(name, np.dtype(entry["dtype"]), tuple(entry["shape"]), quantization)
    return tuple(ports.values())


def _size_of(entry: dict[str, Any]) -> Size:
    is_found = entry.get("depends_on_data", False)
    return Size(entry["name"], entry["min"], entry["max"], entry.get("formula"), is_found)


def parse_description(text: bytes) -> Description:
    fields = json.loads(text)
    return Description(
        inputs=_ports_of(fields["inputs"]),
        outputs=_ports_of(fields["outputs"]),
        state=_ports_of(fields.get("state", [])),
        sizes=tuple(map(_size_of, fields["sizes"])),
        conditions=tuple(fields["conditions"]),
        targets=tuple(fields["targets"]),
    )
