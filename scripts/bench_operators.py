"""Races single ONNX operators against ONNX Runtime, each at two sizes, and prints a table.

The larger size is about ten times the work. Growth is the ratio of whet's two times over that of
the work, so it is 1 where the time follows the work, and somewhat more where the larger size
outgrows a cache. Run nothing else meanwhile.
"""

import argparse
import importlib.metadata
import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from benchmark import Result, benchmark
from benchmark_models import PEER_FLOAT_TOLERANCE, Model
from benchmark_operator_rows import ROWS, Row
from benchmark_options import add_race_options, check_programs
from benchmark_runtimes import PEERS, Inputs
from benchmark_table import cpu_name, format_us, print_header, print_row
from onnx import helper

PEER = "onnxruntime"
LARGE_SCALE = 10
# Growth beyond this is marked. Outgrowing a cache explains less; quadratic work gives 10.
MOST_GROWTH = 3
COLUMNS = [
    *("whet µs", "ONNX Runtime µs", "Speed-up"),
    *("Large: whet µs", "ONNX Runtime µs", "Speed-up"),
    *("Growth", "Remarks"),
]


def make_model(row: Row, scale: int) -> tuple[onnx.ModelProto, Inputs]:
    random = np.random.default_rng(0)
    results = [f"y{position}" for position in range(row.outputs)]
    node = helper.make_node(row.operator, [], results, **row.attributes)
    graph = helper.make_graph([node], row.name, [], [])
    inputs = []
    for position, operand in enumerate(row.operands(scale)):
        name = f"x{position}" if operand else ""
        graph.node[0].input.append(name)
        if operand is None:
            continue
        array = operand.make(random)
        if operand.is_constant:
            graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        else:
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(helper.make_tensor_value_info(name, element, array.shape))
            inputs.append(array)
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in results)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", row.opset)])
    return onnx.shape_inference.infer_shapes(model, strict_mode=True), inputs


def write_case(row: Row, scale: int, folder: Path) -> Model:
    """A case that the other benchmarks can read too. The peer gives its expected outputs."""
    case = folder / f"{row.name}_x{scale}"
    file = case / "model.onnx"
    (case / "set0").mkdir(parents=True, exist_ok=True)
    model, inputs = make_model(row, scale)
    onnx.save(model, file)
    outputs = PEERS[PEER].load(file, inputs, 1).outputs
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for position, array in enumerate(arrays):
            np.save(case / f"set0/{kind}_{position}.npy", array)
    (case / "case.json").write_text(json.dumps({"int_steps": 0, "float_rel": PEER_FLOAT_TOLERANCE}))
    return Model(case.name, file, case)


def race_row(row: Row, scale: int, options: argparse.Namespace) -> Result | None:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            model = write_case(row, scale, options.keep or Path(scratch))
            return benchmark(model, options, Path(scratch))
    except Exception as error:  # noqa: BLE001 (ONNX and the peer have exceptions of their own)
        print(f"error: {row.name} at scale {scale}: {error}", file=sys.stderr)
        return None


def size_cells(result: Result | None) -> list[str]:
    if result is None:
        return ["", "", ""]
    times = (format_us(result.median_us[name]) for name in ("whet", PEER))
    return [*times, f"{result.speedup:.2f}"]


def print_results(row: Row, ordinary: Result | None, large: Result | None) -> None:
    growth_cell = ""
    remarks = []
    if any(result and result.speedup < 1 for result in (ordinary, large)):
        remarks.append("behind")
    if ordinary and large:
        growth = large.median_us["whet"] / ordinary.median_us["whet"] / LARGE_SCALE
        growth_cell = f"{growth:.2f}"
        if growth > MOST_GROWTH:
            remarks.append("grows")
    else:
        remarks.append("failed")
    print_row(row.name, *size_cells(ordinary), *size_cells(large), growth_cell, ", ".join(remarks))


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark operators", description=__doc__)
    add_race_options(parser, seconds=0, rounds=7)
    parser.add_argument("--only", default="", metavar="REGEX", help="rows whose names have a match")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the models, as cases")
    parser.set_defaults(db=None, dim=[], shape=[], peers=[PEER])
    options = parser.parse_args()
    check_programs(parser, options.whet)
    try:
        rows = [row for row in ROWS if re.search(options.only, row.name)]
    except re.error as error:
        parser.error(f"--only: {error}")
    if not rows:
        parser.error(f"--only matches none of: {', '.join(row.name for row in ROWS)}")

    print_header("Operator", *COLUMNS)
    failed = False
    for row in rows:
        ordinary, large = (race_row(row, scale, options) for scale in (1, LARGE_SCALE))
        print_results(row, ordinary, large)
        failed = failed or not (ordinary and large)
    print(f"\nbehind: a speed-up under 1. grows: a growth over {MOST_GROWTH}.")
    print(f"{PEERS[PEER].title} {importlib.metadata.version(PEERS[PEER].package)}.")
    print(f"{cpu_name()}; threads: {options.threads}; tuning: {options.time:g} s a model.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
