"""The models of a race: their inputs, and the outputs that they should give."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from benchmark_runtimes import PEERS, Array, Inputs, Loaded

# A processor learns the branches that one input takes, so calls cycle through sets of inputs:
# as many as fit in a small part of its cache, within these bounds.
INPUT_SETS_BYTES = 256 << 10
FEWEST_INPUT_SETS = 2
MOST_INPUT_SETS = 64
# How far a peer may be from whet and still count as agreeing, as a share of the largest output.
# Optimized int8 kernels round differently from the reference, and later layers amplify that.
PEER_FLOAT_TOLERANCE = 1e-3
PEER_INTEGER_TOLERANCE = 0.25


class Failure(Exception):
    """A model cannot be raced."""


@dataclass
class Model:
    name: str
    file: Path
    # A folder with case.json, and with inputs and expected outputs in set0/.
    case: Path | None

    def arrays(self, kind: str) -> list[Array]:
        if self.case is None:
            return []
        count = len(list(self.case.glob(f"set0/{kind}_*.npy")))
        return [np.load(self.case / f"set0/{kind}_{i}.npy") for i in range(count)]

    def settings(self) -> dict[str, Any]:
        return dict(json.loads((self.case / "case.json").read_text())) if self.case else {}


def find_models(path: Path) -> list[Model]:
    if not path.is_dir():
        return [Model(path.stem, path, None)]
    cases = sorted(found.parent for found in path.rglob("case.json"))
    return [Model(case.resolve().name, next(case.glob("model.*")), case) for case in cases]


def random_input(port: dict[str, Any], random: np.random.Generator) -> Array:
    dtype = np.dtype(port["dtype"])
    if dtype.kind == "f":
        return np.asarray(random.random(port["shape"]), dtype)
    # Wider integers are indices or masks, for which only 0 and 1 are sure to be valid.
    values = 256 if dtype.name in ("int8", "uint8") else 2
    return np.asarray(random.integers(values, size=port["shape"])).astype(dtype)


def shuffled(array: Array, random: np.random.Generator) -> Array:
    """Another input with the same values, which are thus as valid and as typical."""
    if array.dtype.kind in "iu" and array.itemsize > 1 and array.ndim > 1:
        # These may be lists of coordinates, each of which must stay whole.
        return np.ascontiguousarray(random.permutation(array, axis=int(np.argmax(array.shape))))
    return random.permutation(array.ravel()).reshape(array.shape)


def input_sets(model: Model, ports: list[dict[str, Any]]) -> list[Inputs]:
    """The case's inputs, or else random ones, and then shuffles of them. Always the same."""
    random = np.random.default_rng(0)
    first = model.arrays("input") or [random_input(port, random) for port in ports]
    if [(x.dtype.name, list(x.shape)) for x in first] != [(p["dtype"], p["shape"]) for p in ports]:
        raise Failure("the case's inputs do not fit the model")
    fitting = INPUT_SETS_BYTES // max(sum(array.nbytes for array in first), 1)
    count = min(max(fitting, FEWEST_INPUT_SETS), MOST_INPUT_SETS)
    return [first, *([shuffled(array, random) for array in first] for _ in range(count - 1))]


def load_peers(model: Model, inputs: Inputs, names: list[str], threads: int) -> dict[str, Loaded]:
    loaded = {}
    for name in names:
        if model.file.suffix in PEERS[name].formats:
            try:
                loaded[name] = PEERS[name].load(model.file, inputs, threads)
            except Exception as error:  # noqa: BLE001 (each peer has exceptions of its own)
                print(f"{model.name}: {name} cannot run it: {error}", file=sys.stderr)
    if not loaded:
        raise Failure("no peer can run it")
    return loaded


def agree(got: list[Array], wanted: list[Array], allowed: Callable[[Array], float]) -> bool:
    return len(got) == len(wanted) and all(
        a.size == b.size
        and np.allclose(a.ravel(), b.ravel().astype(float), rtol=0, atol=allowed(b), equal_nan=True)
        for a, b in zip(got, wanted, strict=True)
    )


def largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(float)).max(initial=0))


def peer_tolerance(array: Array) -> float:
    return largest(array) * (
        PEER_FLOAT_TOLERANCE if array.dtype.kind == "f" else PEER_INTEGER_TOLERANCE
    )


def check_outputs(model: Model, ours: list[Array], peers: dict[str, Loaded]) -> list[str]:
    """Raises Failure unless something vouches for whet's outputs. Returns the peers that differ."""
    differing = [name for name in peers if not agree(peers[name].outputs, ours, peer_tolerance)]
    if expected := model.arrays("output"):
        rule = model.settings()

        def case_tolerance(array: Array) -> float:
            is_float = array.dtype.kind == "f"
            return float(rule["float_rel"] * largest(array) if is_float else rule["int_steps"])

        if not agree(ours, expected, case_tolerance):
            raise Failure("whet's outputs differ from the expected ones")
    elif len(differing) == len(peers):
        raise Failure("whet's outputs differ from every peer's")
    return differing
