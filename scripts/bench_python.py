"""Times a call from Python on models that compute next to nothing, and holds it to its budget.

A figure is the median over rounds of a round's mean CPU time, and includes the model's own work.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import whet
from numpy.typing import ArrayLike

BUDGET_US = 10
ROUNDS = 21
CALLS = 2000
MOST_BATCH = 128
MOST_LENGTH = 16


def summing(program: Path, library: Path, shape: list[int | str], names: str) -> whet.Model:
    """A model with an input for each letter of `names`, and their sum as its output."""
    sums = ["y" + name for name in names]
    operators = [
        {"op": "add", "name": result, "inputs": [name, earlier]}
        for result, name, earlier in zip(sums, names, [1, *sums])
    ]
    inputs = [{"name": name, "shape": shape} for name in names]
    model = library.with_suffix(".json")
    model.write_text(
        json.dumps({"version": 1, "inputs": inputs, "operators": operators, "outputs": sums[-1:]})
    )
    ranges = [f"--dim=batch=1..{MOST_BATCH}", f"--dim=length=1..{MOST_LENGTH}"]
    flags = ranges if "batch" in shape else []
    command = [str(program), "compile", str(model), "--quiet", "-o", str(library), *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return whet.load(library)


def microseconds(model: whet.Model, feeds: Sequence[Mapping[str, ArrayLike]]) -> float:
    turns = itertools.cycle(feeds)
    rounds = timeit.repeat(
        lambda: model.run(next(turns)), timer=time.thread_time, number=CALLS, repeat=ROUNDS
    )
    return statistics.median(rounds) / CALLS * 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whet", type=Path, required=True)
    program = parser.parse_args().whet
    with tempfile.TemporaryDirectory() as folder:
        fixed = summing(program, Path(folder, "fixed.so"), [1, 8], "a")
        ranged = summing(program, Path(folder, "ranged.so"), ["batch", "length"], "abc")

    def ones(batch: int, length: int, dtype: type = np.float32) -> Mapping[str, ArrayLike]:
        return {name: np.ones((batch, length), dtype) for name in "abc"}

    lengths = range(1, MOST_LENGTH + 1)
    read_only = np.frombuffer(bytes(32), np.float32).reshape(1, 8)
    held_to_budget = {
        "fixed, 1 input": microseconds(fixed, [{"a": np.ones((1, 8), np.float32)}]),
        "ranged, 3 inputs": microseconds(ranged, [ones(1, 8)]),
        "  16 shapes in turn": microseconds(ranged, [ones(1, length) for length in lengths]),
        "  read-only arrays": microseconds(ranged, [dict.fromkeys("abc", read_only)]),
    }
    every_shape = itertools.product(range(1, MOST_BATCH + 1), lengths)  # Too many to remember.
    others = {
        "  always a new shape": microseconds(ranged, [ones(*shape) for shape in every_shape]),
        "  from float64": microseconds(ranged, [ones(1, 8, np.float64)]),
    }
    print(f"Python {sys.version.split()[0]}, numpy {np.__version__}")
    for label, cost in (held_to_budget | others).items():
        is_over = label in held_to_budget and cost >= BUDGET_US
        print(f"{label:24}{cost:6.1f} us{'  OVER BUDGET' if is_over else ''}")
    return 0 if max(held_to_budget.values()) < BUDGET_US else 1


if __name__ == "__main__":
    sys.exit(main())
