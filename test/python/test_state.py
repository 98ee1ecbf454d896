"""What one call hands to the next, and sizes that a call finds."""

from pathlib import Path

import numpy as np
import pytest
import whet
from workbench import build, compiled, node, port


def summing(folder: Path) -> Path:
    """Adds its input to its state, and gives the negative of that."""
    inputs = [port("term", 2), port("before", 2)]
    operators = [node("after", "add", "before", "term"), node("debt", "neg", "after")]
    return build(folder / "model.so", inputs, operators, "--state=before=after")


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return summing(tmp_path_factory.mktemp("sum"))


def add(model: whet.Model, term: int, state: whet.State | None = None) -> float:
    first, second = model.run({"term": [term, -term]}, state=state)["debt"]
    assert first == -second
    return float(second)


def test_a_model_keeps_its_state_until_it_is_reset(library: Path) -> None:
    model = whet.load(library)
    ports = model.inputs, model.outputs, model.state
    assert [[each.name for each in kind] for kind in ports] == [["term"], ["debt"], ["before"]]
    assert [add(model, term) for term in (1, 2, 4)] == [1, 3, 7]
    assert add(whet.load(library), 5) == 5
    with pytest.raises(whet.InputError):
        model.run({"term": [1, 2, 3]})
    assert add(model, 8) == 15
    model.reset()
    assert add(model, 1) == 1


def test_states_are_independent(library: Path) -> None:
    model = whet.load(library)
    assert add(model, 100) == 100
    one, other = model.new_state(), model.new_state()
    assert [add(model, 1, one), add(model, 10, other), add(model, 1, one)] == [1, 10, 2]
    twin = one.copy()
    one.reset()
    assert [add(model, 1, state) for state in (one, other, twin, None)] == [1, 11, 3, 101]
    model.reset()
    assert add(model, 1, other) == 12


def test_the_state_of_another_model_is_refused(library: Path, tmp_path: Path) -> None:
    model, other = whet.load(library), whet.load(summing(tmp_path))
    state = other.new_state()
    with pytest.raises(whet.InputError, match="another model's\n.*new_state"):
        add(model, 1, state)
    assert [add(model, 2), add(other, 3, state)] == [2, 3]


def test_an_output_whose_size_depends_on_data_has_its_true_shape(tmp_path: Path) -> None:
    operators = [node("places", "nonzero", "x")]
    model = compiled(tmp_path, [port("x", "rows", 3)], operators, "--dim=rows=1..4")
    assert [size.depends_on_data for size in model.sizes] == [False, True]
    for values in (np.eye(3), np.ones((3, 3)), np.zeros((3, 3)), np.ones((4, 3)), np.eye(1, 3, 2)):
        places = model.run({"x": values.astype(np.float32)})["places"]
        np.testing.assert_array_equal(places, np.array(np.nonzero(values)), strict=True)
