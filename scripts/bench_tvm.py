"""Races whet, after seconds of tuning, against TVM's MetaSchedule after minutes, on one thread.

With no models, it races two matrix products and a convolution. Others are float ONNX or TFLite
files. TVM may repack weights, and both sides tune on all the cores that this process may use. Run
nothing else on those meanwhile.
"""

import argparse
import contextlib
import functools
import importlib
import logging
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

os.environ["TVM_NUM_THREADS"] = "1"

import numpy as np
import onnx
import tflite
import tvm
from benchmark_models import Model, check_outputs, input_sets
from benchmark_race import race, speedup
from benchmark_runtimes import Inputs, Loaded, load_whet
from benchmark_whet import Whet
from tvm import relax
from tvm.ir.utils import derived_object
from tvm.relax.frontend.onnx import from_onnx
from tvm.relax.frontend.tflite import from_tflite
from tvm.s_tir import meta_schedule

KERNELS = {
    "matmul_128x768x768": ("MatMul(x, w)", (128, 768), (768, 768)),
    "matmul_127x251x509": ("MatMul(x, w)", (127, 509), (509, 251)),
    "conv_56x56x64": ("Conv<pads=[1,1,1,1]>(x, w)", (1, 64, 56, 56), (64, 64, 3, 3)),
}
# TVM has no limit on time, and can be stopped only between its batches. These are small enough
# for every task to have one, and large enough for its search not to dominate.
TRIALS_IN_ROUND = 128
LARGEST_BATCH = 32
CORES = len(os.sched_getaffinity(0))
RECORDS = "database_tuning_record.json"


def write_kernel(name: str, folder: Path) -> Path:
    body, shape, weights = KERNELS[name]
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["" : 17]>'
        f"f (float{list(shape)} x) => (float[] y) {{y = {body}}}"
    )
    values = np.random.default_rng(0).normal(0, 0.05, weights).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, "w"))
    onnx.save(onnx.shape_inference.infer_shapes(model), folder / f"{name}.onnx")
    return folder / f"{name}.onnx"


def tune_for(seconds: float, module: Any, target: Any, folder: Path) -> None:
    tasks = len(meta_schedule.relax_integration.extract_tasks(module, target))
    started: set[int] = set()
    # Importing these takes half a minute. It is not counted, and the builders, which TVM starts
    # afresh for each batch, are spared it.
    importlib.import_module("tvm.s_tir.tensor_intrin")
    deadline = time.monotonic() + seconds

    def build(candidate: Any, machine: Any, _parameters: object) -> Any:
        unpack = tvm.s_tir.transform.RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)
        return tvm.driver.build(unpack(candidate), target=machine)

    def is_over() -> bool:
        return time.monotonic() > deadline and len(started) == tasks

    def apply(_self: object, _scheduler: object, task: int, *_: object) -> None:
        started.add(task)
        if is_over():
            raise TimeoutError

    stop = derived_object(
        type("Deadline", (meta_schedule.measure_callback.PyMeasureCallback,), {"apply": apply})
    )
    try:
        meta_schedule.relax_integration.tune_relax(
            module,
            {},
            target,
            str(folder),
            max_trials_global=1_000_000,
            num_trials_per_iter=min(LARGEST_BATCH, max(TRIALS_IN_ROUND // tasks, 4)),
            builder=meta_schedule.builder.LocalBuilder(max_workers=CORES, f_build=build),
            measure_callbacks=[*meta_schedule.MeasureCallback.create("default"), stop()],
        )
    except RuntimeError:  # What any exception becomes on its way through TVM.
        if not is_over():
            raise


def load_tvm(path: Path, inputs: Inputs, seconds: float, folder: Path) -> Loaded:
    if path.suffix == ".onnx":
        module = from_onnx(onnx.load(path))
    else:
        module = from_tflite(tflite.Model.GetRootAsModel(path.read_bytes(), 0))
    cpu = str(tvm.target.codegen.llvm_get_system_cpu())
    passes = relax.transform
    with tvm.target.Target({"kind": "llvm", "mcpu": cpu, "num-cores": 1}) as target:
        module = passes.DecomposeOpsForInference()(module)
        module = passes.AttachAttrLayoutFreeBuffers()(relax.get_pipeline("zero")(module))
        if not (folder / RECORDS).exists():
            tune_for(seconds, module, target, folder)
        module = passes.MetaScheduleApplyDatabase(str(folder))(module)
        module = passes.FoldConstant()(passes.SplitLayoutRewritePreproc()(module))
    machine = relax.VirtualMachine(tvm.compile(module, target=target), tvm.cpu())
    tensors = [tvm.runtime.tensor(array) for array in inputs]
    run = functools.partial(machine["main"], *tensors)

    def feed(arrays: Inputs) -> None:
        for tensor, array in zip(tensors, arrays, strict=True):
            tensor.copyfrom(array)

    return Loaded(feed, run, lambda: None, [run().numpy()])


def race_model(path: Path, options: argparse.Namespace, scratch: Path) -> str:
    model = Model(path.stem, path, None)
    whet = Whet(options.whet, model, options)
    ports = whet.run("tasks")
    sets = input_sets(model, ports["inputs"])
    folder = (options.tvm_db or scratch) / path.stem
    with contextlib.redirect_stdout(sys.stderr):
        theirs = load_tvm(path, sets[0], options.tvm_time, folder)
    log = (options.db or scratch) / f"{model.name}.jsonl"
    ours = load_whet(whet.tune_and_compile(log, options.time, scratch), sets, ports["outputs"])
    check_outputs(model, ours.outputs, {"tvm": theirs})

    times = race({"whet": ours, "tvm": theirs}, sets, 21, 1)
    ratio, _ = speedup(times["whet"], times["tvm"])
    trials = (folder / RECORDS).read_text().count("\n")
    medians = " | ".join(f"{statistics.median(rounds):,.0f}" for rounds in times.values())
    return f"| {path.name} | {medians} | {trials} | {ratio:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark tvm", description=__doc__)
    parser.add_argument("models", nargs="*", help=f"files, or any of {', '.join(KERNELS)}")
    parser.add_argument("--time", type=float, default=20, help="whet's seconds (20)")
    parser.add_argument("--tvm-time", type=float, default=600, help="TVM's seconds (600)")
    parser.add_argument("--tvm-db", type=Path, help="where to keep, and reuse, TVM's records")
    parser.add_argument("--whet", type=Path, required=True)
    parser.set_defaults(db=None, dim=[], shape=[], threads=1)
    options = parser.parse_args()
    logging.disable(logging.INFO)
    print("| Model | whet µs | TVM µs | TVM's trials | Speed-up |\n| --- | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as kernels:
        for name in options.models or KERNELS:
            path = write_kernel(name, Path(kernels)) if name in KERNELS else Path(name)
            with tempfile.TemporaryDirectory() as scratch:
                print(race_model(path, options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
