"""The table of single ONNX operators that `scripts/benchmark operators` sweeps.

A row's operands are a function of a scale `n`, and its work must be proportional to `n`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from benchmark_runtimes import Array


@dataclass(frozen=True)
class Operand:
    make: Callable[[np.random.Generator], Array]
    is_constant: bool = False


@dataclass(frozen=True)
class Row:
    name: str
    operator: str
    # None stands for an optional operand that is left out.
    operands: Callable[[int], list[Operand | None]]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1
    opset: int = 20


def x(*shape: int) -> Operand:
    """An input of either sign."""
    return Operand(lambda random: random.standard_normal(shape, np.float32))


def positive(*shape: int) -> Operand:
    return Operand(lambda random: random.uniform(0.5, 2, shape).astype(np.float32))


def mask(*shape: int) -> Operand:
    return Operand(lambda random: random.integers(2, size=shape).astype(bool))


def indices(limit: int, *shape: int) -> Operand:
    return Operand(lambda random: random.integers(limit, size=shape))


def weights(*shape: int) -> Operand:
    return Operand(positive(*shape).make, is_constant=True)


def ints(values: int | list[int]) -> Operand:
    return Operand(lambda _: np.array(values, np.int64), is_constant=True)


def floats(values: float | list[float]) -> Operand:
    return Operand(lambda _: np.array(values, np.float32), is_constant=True)


def image(n: int, channels: int = 16) -> Operand:
    return x(1, channels, 56 * n, 56)


def window(size: int, **others: Any) -> dict[str, Any]:
    """A square window, padded so that only strides change the image's size."""
    return {"kernel_shape": [size] * 2, "pads": [size // 2] * 4, **others}


def pad(mode: str) -> Row:
    border = ints([0, 0, 3, 3] * 2)
    return Row(f"pad_{mode}", "Pad", lambda n: [image(n), border], {"mode": mode})


def resize(name: str, mode: str, factor: float) -> Row:
    scales = floats([1, 1, factor, factor])
    return Row(f"resize_{name}", "Resize", lambda n: [image(n, 8), None, scales], {"mode": mode})


ELEMENTWISE = [
    Row("relu", "Relu", lambda n: [image(n)]),
    Row("sigmoid", "Sigmoid", lambda n: [image(n)]),
    Row("tanh", "Tanh", lambda n: [image(n)]),
    Row("exp", "Exp", lambda n: [image(n)]),
    Row("gelu", "Gelu", lambda n: [image(n)]),
    Row("sin", "Sin", lambda n: [image(n)]),
    Row("log", "Log", lambda n: [positive(128 * n, 384)]),
    Row("pow", "Pow", lambda n: [positive(128 * n, 384), floats(1.7)]),
    Row("add", "Add", lambda n: [image(n), image(n)]),
    Row("mul_by_channel", "Mul", lambda n: [image(n), x(1, 16, 1, 1)]),
    Row("div_by_row", "Div", lambda n: [x(128 * n, 384), positive(128 * n, 1)]),
    Row("sub_outer", "Sub", lambda n: [x(128 * n, 1), x(1, 384)]),
    Row("prelu", "PRelu", lambda n: [image(n), weights(16, 1, 1)]),
    Row("where", "Where", lambda n: [mask(128 * n, 384), x(128 * n, 384), x(128 * n, 384)]),
]

REDUCTIONS = [
    Row("sum_all", "ReduceSum", lambda n: [positive(128 * n, 384)]),
    Row("sum_last_axis", "ReduceSum", lambda n: [x(128, 384 * n), ints([1])]),
    Row("sum_first_axis", "ReduceSum", lambda n: [x(128 * n, 384), ints([0])]),
    Row("sum_short_rows", "ReduceSum", lambda n: [x(16384 * n, 3), ints([1])]),
    Row("mean_outer_axes", "ReduceMean", lambda n: [x(16 * n, 12, 17, 17), ints([0, 2, 3])]),
    Row("max_middle_axis", "ReduceMax", lambda n: [x(16, 64 * n, 48), ints([1])]),
    Row("log_sum_exp", "ReduceLogSumExp", lambda n: [x(128, 384 * n), ints([1])]),
    Row("arg_max_last_axis", "ArgMax", lambda n: [x(16, 3000 * n)], {"axis": 1}),
    Row("arg_max_channels", "ArgMax", lambda n: [image(n, 21)], {"axis": 1}),
    Row("cumsum_last_axis", "CumSum", lambda n: [x(16, 512 * n), ints(1)]),
    Row("cumsum_first_axis", "CumSum", lambda n: [x(128 * n, 64), ints(0)]),
]

NORMS = [
    Row("softmax_last_axis", "Softmax", lambda n: [x(128, 384 * n)]),
    Row("softmax_channels", "Softmax", lambda n: [image(n, 21)], {"axis": 1}),
    Row("log_softmax", "LogSoftmax", lambda n: [x(128 * n, 384)]),
    Row("layer_norm", "LayerNormalization", lambda n: [x(128 * n, 384), *[weights(384)] * 2]),
    Row("batch_norm", "BatchNormalization", lambda n: [image(n), *[weights(16)] * 4]),
    Row("instance_norm", "InstanceNormalization", lambda n: [image(n), *[weights(16)] * 2]),
    Row(
        "group_norm",
        "GroupNormalization",
        lambda n: [image(n), *[weights(16)] * 2],
        {"num_groups": 4},
        opset=21,
    ),
    Row("local_response_norm", "LRN", lambda n: [image(n)], {"size": 5}),
]

POOLS = [
    Row("max_pool_3x3", "MaxPool", lambda n: [image(n)], window(3, strides=[2, 2])),
    Row("max_pool_wide", "MaxPool", lambda n: [image(n)], window(11)),
    Row("average_pool_3x3", "AveragePool", lambda n: [image(n)], window(3)),
    Row("average_pool_wide", "AveragePool", lambda n: [image(n)], window(21)),
    Row("global_average_pool", "GlobalAveragePool", lambda n: [x(1, 1024 * n, 7, 7)]),
]

PRODUCTS = [
    Row("conv_1x1", "Conv", lambda n: [image(n, 32), weights(32, 32, 1, 1)]),
    Row("conv_3x3", "Conv", lambda n: [image(n, 32), weights(32, 32, 3, 3)], window(3)),
    Row(
        "conv_3_channels",
        "Conv",
        lambda n: [image(n, 3), weights(32, 3, 7, 7)],
        window(7, strides=[2, 2]),
    ),
    Row("conv_1d", "Conv", lambda n: [x(1, 64, 256 * n), weights(64, 64, 5)], {"pads": [2, 2]}),
    Row("depthwise_3x3", "Conv", lambda n: [image(n), weights(16, 1, 3, 3)], window(3, group=16)),
    Row(
        "depthwise_wide", "Conv", lambda n: [image(n), weights(16, 1, 15, 15)], window(15, group=16)
    ),
    Row(
        "conv_transpose",
        "ConvTranspose",
        lambda n: [image(n), weights(16, 8, 4, 4)],
        {"strides": [2, 2], "pads": [1] * 4},
    ),
    Row("matmul_weights", "MatMul", lambda n: [x(64 * n, 256), weights(256, 256)]),
    Row("matmul_vector", "MatMul", lambda n: [x(1, 256), weights(256, 256 * n)]),
    Row("matmul_batched", "MatMul", lambda n: [x(4 * n, 64, 64), x(4 * n, 64, 64)]),
    Row(
        "gemm_transposed",
        "Gemm",
        lambda n: [x(64, 128 * n), x(96, 128 * n), weights(96)],
        {"transB": 1},
    ),
    Row(
        "einsum_attention",
        "Einsum",
        lambda n: [x(64 * n, 4, 32), x(64, 4, 32)],
        {"equation": "qhd,khd->hqk"},
    ),
]

MOVES = [
    *(pad(mode) for mode in ("constant", "reflect", "edge", "wrap")),
    resize("nearest", "nearest", 2),
    resize("linear", "linear", 2),
    resize("linear_down", "linear", 0.5),
    resize("cubic", "cubic", 2),
    Row("transpose_matrix", "Transpose", lambda n: [x(192 * n, 256)]),
    Row("transpose_channels", "Transpose", lambda n: [image(n)], {"perm": [0, 2, 3, 1]}),
    Row("transpose_heads", "Transpose", lambda n: [x(128 * n, 6, 64)], {"perm": [1, 0, 2]}),
    Row("concat_channels", "Concat", lambda n: [image(n, 8)] * 2, {"axis": 1}),
    Row("concat_short_rows", "Concat", lambda n: [x(8192 * n, 2), x(8192 * n, 3)], {"axis": 1}),
    Row("split", "Split", lambda n: [x(128 * n, 384)], {"axis": 1, "num_outputs": 3}, outputs=3),
    Row(
        "slice_strided",
        "Slice",
        lambda n: [x(256 * n, 384), ints([1]), ints([384]), ints([1]), ints([2])],
    ),
    Row("gather_rows", "Gather", lambda n: [weights(1000, 384), indices(1000, 128 * n)]),
    Row("gather_columns", "Gather", lambda n: [x(128 * n, 384), indices(384, 256)], {"axis": 1}),
    Row(
        "gather_elements",
        "GatherElements",
        lambda n: [x(128 * n, 384), indices(384, 128 * n, 128)],
        {"axis": 1},
    ),
    Row("tile", "Tile", lambda n: [x(64 * n, 96), ints([2, 4])]),
    Row("trilu", "Trilu", lambda n: [x(4 * n, 112, 112)]),
    Row("depth_to_space", "DepthToSpace", lambda n: [image(n)], {"blocksize": 2, "mode": "CRD"}),
    Row("space_to_depth", "SpaceToDepth", lambda n: [image(n)], {"blocksize": 2}),
]

ROWS = [*ELEMENTWISE, *REDUCTIONS, *NORMS, *POOLS, *PRODUCTS, *MOVES]
