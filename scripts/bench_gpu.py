"""Races whet's kernels for the first NVIDIA GPU against cuBLAS and cuDNN, and prints a table.

Both sides take the same operands in device memory, and their outputs are compared first. Then they
take turns, timed by CUDA events. The libraries are those that the system's loader finds.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[], None]
ROUNDS = 15
RUNS_IN_ROUND = 20
BALLAST_BYTES, BALLAST_FILLS = 1 << 30, 8
# The values of NVIDIA's enumerations.
CUDA_TYPES = {"float16": 2, "int8": 3, "int32": 10}
COMPUTE_32F, COMPUTE_32I = 68, 72
CUDNN_FLOAT, CUDNN_INT8, CUDNN_INT32 = 0, 3, 4
NHWC = CROSS_CORRELATION = TENSOR_OP_MATH = IMPLICIT_PRECOMP_GEMM = 1


class Library:
    """A library whose functions return 0 on success."""

    def __init__(self, *names: str) -> None:
        for name in names:
            try:
                self.code = ctypes.CDLL(name)
                return
            except OSError:
                continue
        sys.exit(f"error: cannot load {' or '.join(names)}")

    def __call__(self, function: str, *arguments: Any) -> None:
        if status := getattr(self.code, function)(*arguments):
            sys.exit(f"error: {function} returned {status}")

    def create(self, function: str, *arguments: Any) -> c_void_p:
        handle = c_void_p()
        self(function, byref(handle), *arguments)
        return handle


class Gpu:
    def __init__(self) -> None:
        self.driver = Library("libcuda.so.1")
        self.driver("cuInit", 0)
        self.driver("cuCtxPushCurrent_v2", self.driver.create("cuDevicePrimaryCtxRetain", 0))
        self.events = [self.driver.create("cuEventCreate", 0) for _ in range(2)]
        self.ballast = self.allocate(BALLAST_BYTES)

    def name(self) -> str:
        text = ctypes.create_string_buffer(256)
        self.driver("cuDeviceGetName", text, len(text) - 1, 0)
        return text.value.decode()

    def allocate(self, size: int) -> c_void_p:
        return self.driver.create("cuMemAlloc_v2", c_size_t(max(size, 1)))

    def upload(self, array: Array) -> c_void_p:
        pointer = self.allocate(array.nbytes)
        self.driver("cuMemcpyHtoD_v2", pointer, c_void_p(array.ctypes.data), c_size_t(array.nbytes))
        return pointer

    def download(self, pointer: c_void_p, count: int, dtype: str) -> Array:
        array = np.empty(count, dtype)
        self.driver("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), pointer, c_size_t(array.nbytes))
        return array.astype(np.float64)

    def time_us(self, run: Run) -> float:
        # While the GPU is busy with this, the launches queue up, so Python's time does not count.
        for _ in range(BALLAST_FILLS):
            self.driver("cuMemsetD8Async", self.ballast, 0, c_size_t(BALLAST_BYTES), None)
        self.driver("cuEventRecord", self.events[0], None)
        for _ in range(RUNS_IN_ROUND):
            run()
        self.driver("cuEventRecord", self.events[1], None)
        self.driver("cuCtxSynchronize")
        milliseconds = c_float()
        self.driver("cuEventElapsedTime", byref(milliseconds), *self.events)
        return 1e3 * milliseconds.value / RUNS_IN_ROUND


@dataclass
class Kernel:
    name: str
    dtype: str
    shapes: list[list[int]]
    operator: dict[str, Any]
    peer: Callable[[Gpu, "Kernel", list[c_void_p]], Run]
    # Of the results: whet's, and the peer's.
    result_types: tuple[str, str]


def cublas(_gpu: Gpu, kernel: Kernel, buffers: list[c_void_p]) -> Run:
    """Both operands have their rows along the depth, which is the layout that cuBLAS likes best."""
    library = Library("libcublas.so.13", "libcublas.so.12")
    handle = library.create("cublasCreate_v2")
    (rows, depth), (columns, _) = kernel.shapes
    left, right, result = buffers
    number, compute = (c_int, COMPUTE_32I) if kernel.dtype == "int8" else (c_float, COMPUTE_32F)
    operand = CUDA_TYPES[kernel.dtype]
    arguments = [handle, 1, 0, columns, rows, depth, byref(number(1)), right, operand, depth]
    arguments += [left, operand, depth, byref(number(0)), result]
    arguments += [CUDA_TYPES[kernel.result_types[1]], columns, compute, -1]
    return lambda: library("cublasGemmEx", *arguments)


def cudnn(gpu: Gpu, kernel: Kernel, buffers: list[c_void_p]) -> Run:
    """cuDNN gives the sums of int8 products only as floats."""
    library = Library("libcudnn.so.9")
    handle = library.create("cudnnCreate")
    (_, side, _, channels), (filters, *_) = kernel.shapes
    x, y = (library.create("cudnnCreateTensorDescriptor") for _ in range(2))
    w = library.create("cudnnCreateFilterDescriptor")
    conv = library.create("cudnnCreateConvolutionDescriptor")
    library("cudnnSetTensor4dDescriptor", x, NHWC, CUDNN_INT8, 1, channels, side, side)
    library("cudnnSetTensor4dDescriptor", y, NHWC, CUDNN_FLOAT, 1, filters, side // 2, side // 2)
    library("cudnnSetFilter4dDescriptor", w, CUDNN_INT8, NHWC, filters, channels, 3, 3)
    geometry = 1, 1, 2, 2, 1, 1  # Padding, strides and dilations.
    library("cudnnSetConvolution2dDescriptor", conv, *geometry, CROSS_CORRELATION, CUDNN_INT32)
    library("cudnnSetConvolutionMathType", conv, TENSOR_OP_MATH)
    size = c_size_t()
    algorithm = IMPLICIT_PRECOMP_GEMM  # The only one for int8.
    library(
        "cudnnGetConvolutionForwardWorkspaceSize", handle, x, w, conv, y, algorithm, byref(size)
    )
    arguments = [handle, byref(c_float(1)), x, buffers[0], w, buffers[1], conv, algorithm]
    arguments += [gpu.allocate(size.value), size, byref(c_float(0)), y, buffers[2]]
    return lambda: library("cudnnConvolutionForward", *arguments)


def kernels(size: int) -> list[Kernel]:
    square, dense = [[size, size]] * 2, {"op": "dense"}
    conv = {"op": "conv", "strides": 2, "pads": [1, 1, 1, 1]}
    window = [[1, 16, 16, 128], [128, 3, 3, 128]]
    return [
        Kernel(f"matmul_int8_{size}", "int8", square, dense, cublas, ("int32", "int32")),
        Kernel(f"matmul_fp16_{size}", "float16", square, dense, cublas, ("float16", "float16")),
        Kernel("conv_int8_16x16x128_stride2", "int8", window, conv, cudnn, ("int32", "float32")),
    ]


def compile_kernel(kernel: Kernel, options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    def whet(*arguments: str | Path) -> Any:
        return json.loads(subprocess.check_output([options.whet, *arguments, "--json", "--quiet"]))

    inputs = [
        {"name": name, "type": kernel.dtype, "shape": shape}
        for name, shape in zip("xw", kernel.shapes, strict=True)
    ]
    operator = kernel.operator | {"name": "y", "inputs": ["x", "w"]}
    model = scratch / f"{kernel.name}.json"
    model.write_text(
        json.dumps({"version": 1, "inputs": inputs, "operators": [operator], "outputs": ["y"]})
    )
    common = [
        str(model),
        f"--target={options.target}",
        f"--db={options.db or scratch / 'log.jsonl'}",
    ]
    whet("tune", *common, f"--time={options.time:g}")
    compiled: dict[str, Any] = whet("compile", *common, "-o", model.with_suffix(".so"))
    compiled |= whet("tasks", model)
    return compiled


def race(gpu: Gpu, kernel: Kernel, options: argparse.Namespace, scratch: Path) -> str:
    compiled = compile_kernel(kernel, options, scratch)
    random = np.random.default_rng(0)
    scale = 127 if kernel.dtype == "int8" else 1
    operands = [
        gpu.upload(random.uniform(-scale, scale, shape).astype(kernel.dtype))
        for shape in kernel.shapes
    ]
    count = int(np.prod(compiled["outputs"][0]["shape"]))
    results = [gpu.allocate(4 * count) for _ in range(2)]
    library = Library(compiled["library"])
    arguments = [(c_void_p * 2)(*operands), (c_void_p * 1)(results[0])]
    workspace = gpu.allocate(compiled["workspace_bytes"])
    runs: list[Run] = [
        lambda: library(f"{compiled['name']}_run_on_device", *arguments, workspace, None),
        kernel.peer(gpu, kernel, [*operands, results[1]]),
    ]
    for run in runs:
        gpu.time_us(run)
    ours, theirs = map(gpu.download, results, [count] * 2, kernel.result_types)
    # Halves may round to either neighbour.
    allowed = 0 if kernel.dtype == "int8" else 1e-4 * np.abs(theirs).max() + np.abs(theirs) / 1024
    if not np.all(np.abs(ours - theirs) <= allowed):
        sys.exit(f"error: {kernel.name}: whet's outputs differ from the library's")

    rounds = [[gpu.time_us(run) for run in runs] for _ in range(ROUNDS)]
    medians = " | ".join(f"{statistics.median(times):,.1f}" for times in zip(*rounds, strict=True))
    return f"| {kernel.name} | {medians} | {statistics.median(b / a for a, b in rounds):.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark gpu", description=__doc__)
    parser.add_argument("--target", required=True, help="as nvidia/nvidia-a100")
    parser.add_argument("--time", type=float, default=60, help="seconds of tuning a kernel (60)")
    parser.add_argument("--size", type=int, default=4096, help="of the matrices (4096)")
    parser.add_argument("--db", type=Path, help="a log to keep, and reuse")
    parser.add_argument("--whet", type=Path, required=True)
    options = parser.parse_args()
    gpu = Gpu()
    print(f"| On {gpu.name()} | whet µs | Library µs | Speed-up |\n| --- | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as scratch:
        for kernel in kernels(options.size):
            print(race(gpu, kernel, options, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
