"""How run-time sizes are found, and how wrong ones are told."""

import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import whet
from workbench import compiled, node, port


@pytest.fixture(scope="module")
def model(tmp_path_factory: pytest.TempPathFactory) -> whet.Model:
    inputs = [port("a", "batch", "seq"), port("b", "seq")]
    operators = [node("sum", "add", "a", "b"), node("flat", "reshape", "sum", shape=[-1])]
    ranges = ["--dim=batch=1..64", "--dim=seq=2..80"]
    return compiled(tmp_path_factory.mktemp("ranged"), inputs, operators, *ranges)


def negating(folder: Path, sizes: list[str], *bindings: str) -> whet.Model:
    """Has the input "xN" and the output "yN" for size number N."""
    inputs = [port(f"x{i}", size) for i, size in enumerate(sizes)]
    operators = [node(f"y{i}", "neg", f"x{i}") for i in range(len(sizes))]
    return compiled(folder, inputs, operators, *(f"--dim={binding}" for binding in bindings))


def check_lengths(model: whet.Model, *lengths: int, sizes: dict[str, int] | None = None) -> None:
    inputs = {f"x{i}": np.arange(length, dtype=np.float32) for i, length in enumerate(lengths)}
    for given, output in zip(inputs.values(), model.run(inputs, sizes=sizes).values(), strict=True):
        np.testing.assert_array_equal(output, -given, strict=True)


def test_outputs_have_the_sizes_of_each_call(model: whet.Model) -> None:
    numbers = np.random.default_rng(0)
    for batch, seq in [(1, 2), (64, 80), (3, 17), (1, 2), (17, 3)]:
        a, b = numbers.random((batch, seq), np.float32), numbers.random(seq, np.float32)
        outputs = model.run({"a": a, "b": b})
        np.testing.assert_array_equal(outputs["sum"], a + b, strict=True)
        np.testing.assert_array_equal(outputs["flat"], (a + b).ravel(), strict=True)


def test_memory_does_not_grow_with_the_number_of_shapes(model: whet.Model) -> None:
    def memory_after(batches: range) -> int:
        for batch, seq in itertools.product(batches, range(2, 81)):
            model.run({"a": np.zeros((batch, seq), np.float32), "b": np.zeros(seq, np.float32)})
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert memory_after(range(1, 33)) * 1.5 > memory_after(range(33, 65))
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seq", [0, 1, 81])
def test_a_size_out_of_range_is_named(model: whet.Model, seq: int) -> None:
    with pytest.raises(whet.SizeError, match=rf"'seq' is {seq}, .* 2\.\.80\n.*--dim seq="):
        model.run({"a": np.zeros((1, seq)), "b": np.zeros(seq)})


def test_inputs_that_contradict_each_other_are_both_named(model: whet.Model) -> None:
    message = "dimension 0 of input 'b' is 4, but 'seq' is 5, from dimension 1 of input 'a'"
    with pytest.raises(whet.InputError, match=message):
        model.run({"a": np.zeros((1, 5)), "b": np.zeros(4)})


def test_a_size_is_found_through_a_sum(tmp_path: Path) -> None:
    model = negating(tmp_path, ["total", "seq"], "past=0..9", "seq=1..4", "total=past+seq+1")
    for past, seq in itertools.product([0, 5, 9], [1, 4]):
        check_lengths(model, past + seq + 1, seq)
    with pytest.raises(whet.SizeError, match=r"'past' is -1, from .* input 'x0' .* 0\.\.9"):
        check_lengths(model, 3, 3)


def test_a_sum_must_agree_with_its_parts(tmp_path: Path) -> None:
    model = negating(tmp_path, ["total", "past", "seq"], "past=0..9", "seq=1..4", "total=past+seq")
    check_lengths(model, 3, 0, 3)
    with pytest.raises(whet.InputError, match="'x0' is 6, but .*'x1'.*'x2'\n.*past \\+ seq"):
        check_lengths(model, 6, 2, 3)


def test_a_multiple_must_divide(tmp_path: Path) -> None:
    model = negating(tmp_path, ["twice"], "a=1..9", "twice=a+a")
    check_lengths(model, 18)
    with pytest.raises(whet.InputError, match="is 7, but no whole size.*\n.*2\\*a"):
        check_lengths(model, 7)


def test_a_size_that_no_shape_tells_is_stated(tmp_path: Path) -> None:
    model = negating(tmp_path, ["total"], "past=0..9", "seq=1..4", "total=past+seq")
    check_lengths(model, 7, sizes={"past": 5})
    with pytest.raises(whet.InputError, match="do not tell the size 'past'\n.*sizes="):
        check_lengths(model, 7)
    with pytest.raises(whet.InputError, match="no size named 'total'\n.*'past', 'seq'"):
        check_lengths(model, 7, sizes={"total": 7})
    with pytest.raises(whet.InputError, match="is 7, but 'past' is 5, from the argument"):
        check_lengths(model, 7, sizes={"past": 5, "seq": 1})


def test_names_may_hold_any_characters(tmp_path: Path) -> None:
    odd, other = 'a - 2*é "', "b*3"
    model = negating(
        tmp_path, ["c + 1", odd], f"{odd}=1..5", f"{other}=1..5", f"c + 1={odd}+{other}+{other}"
    )
    check_lengths(model, 11, 1)
    with pytest.raises(whet.SizeError, match=r"'b\*3' is 6"):
        check_lengths(model, 13, 1)


def test_a_condition_that_is_not_met_is_quoted(tmp_path: Path) -> None:
    operators = [node("y", "space_to_depth", "x", block_size=2)]
    model = compiled(tmp_path, [port("x", 1, "height", 2, 1)], operators, "--dim=height=2..8")
    assert model.run({"x": np.ones((1, 6, 2, 1))})["y"].shape == (1, 3, 1, 4)
    with pytest.raises(whet.SizeError, match="height=5") as raised:
        model.run({"x": np.ones((1, 5, 2, 1))})
    [condition] = model.conditions
    assert condition in str(raised.value)
