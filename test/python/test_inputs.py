"""The names, types and layouts that a call takes, and the statuses that it gives."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
import whet
from numpy.typing import ArrayLike, NDArray
from workbench import build_from_c, compiled, imitation, node, port

DTYPES = ["float32", "float16", "int8", "uint8", "int16", "int32", "int64", "bool"]
TABLE = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> whet.Model:
    """Transposes an input of each type, which is named for it."""
    inputs = [port(dtype, 2, 3, dtype=dtype) for dtype in DTYPES]
    operators = [node(f"{dtype}.T", "transpose", dtype) for dtype in DTYPES]
    return compiled(tmp_path_factory.mktemp("types"), inputs, operators)


def zeros() -> dict[str, ArrayLike]:
    return {dtype: np.zeros((2, 3), dtype) for dtype in DTYPES}


def as_seen(model: whet.Model, dtype: str, value: ArrayLike) -> NDArray[Any]:
    return model.run({**zeros(), dtype: value})[f"{dtype}.T"].T


def test_outputs_are_new_arrays_in_the_order_of_the_model(model: whet.Model) -> None:
    outputs = model.run({dtype: TABLE.astype(dtype) for dtype in reversed(DTYPES)})
    model.run(zeros())
    assert list(outputs) == [f"{dtype}.T" for dtype in DTYPES]
    for dtype, output in zip(DTYPES, outputs.values()):
        np.testing.assert_array_equal(output, TABLE.astype(dtype).T, strict=True)


@pytest.mark.parametrize(
    "value",
    [
        pytest.param(np.asfortranarray(TABLE), id="column-major"),
        pytest.param(TABLE.repeat(2, axis=1)[:, ::2], id="strided"),
        pytest.param(TABLE[::-1].copy()[::-1], id="backwards"),
        pytest.param(np.ndarray((2, 3), "f4", TABLE.tobytes()), id="read-only"),
        pytest.param(np.ndarray((2, 3), "f4", bytearray(b"." + TABLE.tobytes()), 1), id="odd"),
        pytest.param(TABLE.astype(">f4"), id="big-endian"),
        pytest.param(np.asfortranarray(TABLE, ">f8"), id="float64"),
        pytest.param(TABLE.astype("f2"), id="float16"),
        pytest.param(TABLE.tolist(), id="list"),
        pytest.param([[0, 1, 2], [3, 4, 5]], id="list of integers"),
        pytest.param(TABLE.data, id="buffer"),
    ],
)
def test_any_layout_gives_the_same(model: whet.Model, value: ArrayLike) -> None:
    np.testing.assert_array_equal(as_seen(model, "float32", value), TABLE)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int8", np.int64(-128)),
        ("uint8", np.int16(255)),
        ("int64", np.uint64(2**63 - 1)),
        ("int32", np.bool_(True)),
        ("bool", np.int64(1)),
        ("float32", np.float64("-inf")),
        ("float32", np.float64("nan")),
        ("float16", np.float32(65504)),
    ],
)
def test_values_that_fit_are_converted(model: whet.Model, dtype: str, value: np.generic) -> None:
    seen = as_seen(model, dtype, np.full((2, 3), value))
    np.testing.assert_array_equal(seen, np.full((2, 3), value, dtype))


@pytest.mark.parametrize(
    ("dtype", "value", "message"),
    [
        ("int8", np.int64(128), "value 128 does not fit in int8"),
        ("uint8", np.int8(-1), "value -1 does not fit in uint8"),
        ("int64", np.uint64(2**63), "does not fit in int64"),
        ("bool", np.uint8(2), "value 2 does not fit in bool"),
        ("float32", np.float64(1e300), r"value 1e\+300 does not fit in float32"),
        ("float16", np.float32(-70000), "value -70000.0 does not fit in float16"),
        ("int32", np.float32(1), "holds float32, but the model takes int32\n.*astype"),
        ("float32", np.uint8(1), "holds uint8, but the model takes float32"),
        ("float32", np.complex64(1), "holds complex64"),
        ("float32", np.str_("1"), "holds str"),
    ],
)
def test_other_values_are_refused(
    model: whet.Model, dtype: str, value: np.generic, message: str
) -> None:
    with pytest.raises(whet.InputError, match=f"input '{dtype}'.*{message}"):
        as_seen(model, dtype, np.full((2, 3), value))


def test_floats_for_a_quantized_input_point_to_its_scale(tmp_path: Path) -> None:
    inputs = [{**port("x", 1, dtype="int8"), "quantization": {"scale": 0.5}}]
    with pytest.raises(whet.InputError, match="quantize it, with the scale"):
        compiled(tmp_path, inputs, [node("y", "dequantize", "x")]).run({"x": [0.5]})


def test_a_ragged_list_is_refused(model: whet.Model) -> None:
    with pytest.raises(whet.InputError, match="input 'int8' is not an array"):
        as_seen(model, "int8", [[1, 2, 3], [4]])


@pytest.mark.parametrize("shape", [(3, 2), (6,), (1, 2, 3), (), (0, 3)])
def test_another_shape_is_refused(model: whet.Model, shape: tuple[int, ...]) -> None:
    with pytest.raises(whet.InputError, match=r"'int8' has the shape .* takes \[2, 3\]"):
        as_seen(model, "int8", np.zeros(shape, int))


def test_all_wrong_names_are_told_at_once(model: whet.Model) -> None:
    inputs = zeros()
    inputs["i8"], inputs["b"] = inputs.pop("int8"), inputs.pop("bool")
    with pytest.raises(whet.InputError, match="given for 'int8', 'bool';.* named 'i8', 'b'\n"):
        model.run(inputs)


def test_inputs_without_names_are_refused(model: whet.Model) -> None:
    with pytest.raises(whet.InputError, match="dictionary by name, not ndarray"):
        model.run(TABLE)  # type: ignore[arg-type]


def test_a_scalar_has_no_dimensions(tmp_path: Path) -> None:
    output = compiled(tmp_path, [port("x")], [node("y", "neg", "x")]).run({"x": 2})["y"]
    assert output.shape == ()
    assert output == -2


def test_a_bad_index_raises_and_harms_no_later_call(tmp_path: Path) -> None:
    look_up = node("y", "gather", {"values": [10.0, 20.0]}, "ids")
    model = compiled(tmp_path, [port("ids", 1, dtype="int64")], [look_up])
    with pytest.raises(whet.IndexOutOfRangeError):
        model.run({"ids": [2]})
    assert model.run({"ids": [1]})["y"] == 20


@pytest.mark.parametrize(
    ("status", "error", "message"),
    [
        (2, whet.UnsupportedCpuError, "-mcpu=future"),
        (3, whet.GpuError, "no CUDA driver"),
        (4, whet.GpuError, "has failed"),
        (5, whet.GpuError, "not aligned"),
        (6, whet.SizeError, "outside its range"),
        (99, whet.Error, "unknown status 99"),
    ],
)
def test_a_status_becomes_an_exception(
    tmp_path: Path, status: int, error: type[whet.Error], message: str
) -> None:
    model = whet.load(build_from_c(tmp_path / "m.so", imitation(status, target="0")))
    assert model.target is None
    with pytest.raises(error, match=message):
        model.run({})
