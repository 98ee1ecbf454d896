"""Which files load, and what a model then says of itself."""

import shutil
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import whet
from workbench import ROOT, WHET, build, build_from_c, imitation, node, output_of, port


def adding(library: Path, number: int, *flags: str) -> Path:
    return build(library, [port("x", 1)], [node("y", "add", "x", number)], *flags)


def added_by(model: whet.Model) -> float:
    return float(model.run({"x": [0]})["y"][0])


def test_a_model_describes_itself(tmp_path: Path) -> None:
    per_tensor = {"scale": 0.5, "zero_point": -3}
    inputs = [{**port("x", "n", 2, dtype="int8"), "quantization": per_tensor}]
    operators = [node("y", "dequantize", "x"), node("flat", "reshape", "y", shape=[-1])]
    model = whet.load(build(tmp_path / "m.so", inputs, operators, "--dim=n=2..9"))
    quantization = whet.Quantization((0.5,), (-3,))
    assert model.inputs == (whet.Port("x", np.dtype("int8"), ("n", 2), quantization),)
    assert model.outputs == (
        whet.Port("y", np.dtype("float32"), ("n", 2)),
        whet.Port("flat", np.dtype("float32"), ("flat_0",)),
    )
    assert model.sizes == (whet.Size("n", 2, 9), whet.Size("flat_0", 4, 18, "2*n"))
    assert model.targets == (model.target,)
    assert "'x': int8['n', 2]" in repr(model)


def test_a_repeated_name_loses_no_output(tmp_path: Path) -> None:
    operators = [node("y", "neg", "x"), node("y_1", "add", "x", 1)]
    library = build(tmp_path / "m.so", [port("x", 1)], operators, outputs=["y", "y", "y_1"])
    outputs = whet.load(library).run({"x": [2]})
    assert {name: y.item() for name, y in outputs.items()} == {"y": -2, "y_1_1": -2, "y_1": 3}


def test_a_renamed_library_loads(tmp_path: Path) -> None:
    library = adding(tmp_path / "1 réseau.so", 1).rename(tmp_path / "another name")
    assert added_by(whet.load(library)) == 1


def test_a_bare_name_is_in_the_current_folder(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    adding(tmp_path / "libm.so", 1).rename(tmp_path / "libm.so.6")
    monkeypatch.chdir(tmp_path)
    assert added_by(whet.load("libm.so.6")) == 1


def test_a_library_that_is_compiled_again_gives_the_new_code(tmp_path: Path) -> None:
    models = [whet.load(adding(tmp_path / "m.so", number)) for number in range(3)]
    assert [added_by(model) for model in models] == [0, 1, 2]


def test_a_library_that_is_overwritten_in_place_is_refused_while_in_use(tmp_path: Path) -> None:
    library = adding(tmp_path / "m.so", 1)
    model = whet.load(library)
    shutil.copy(adding(tmp_path / "new.so", 2), library)
    with pytest.raises(whet.LoadError, match="was overwritten while"):
        whet.load(library)
    del model
    assert added_by(whet.load(library)) == 2


def test_a_library_stays_loaded_until_its_last_model_goes(tmp_path: Path) -> None:
    library = adding(tmp_path / "m.so", 1)
    first, second = whet.load(library), whet.load(library)
    del first
    assert added_by(second) == 1
    assert str(library) in Path("/proc/self/maps").read_text()
    del second
    assert str(library) not in Path("/proc/self/maps").read_text()


def test_a_missing_file_is_the_usual_error(tmp_path: Path) -> None:
    with pytest.raises(FileNotFoundError, match="absent.so"):
        whet.load(tmp_path / "absent.so")


@pytest.mark.parametrize("name", ["m.json", "m.h", "m.o"])
def test_what_is_no_shared_library_is_refused(tmp_path: Path, name: str) -> None:
    adding(tmp_path / "m.o", 1)
    with pytest.raises(whet.LoadError, match=f"{name} is not a shared library\n.*whet compile"):
        whet.load(tmp_path / name)


def test_a_library_that_is_cut_short_is_refused(tmp_path: Path) -> None:
    whole = adding(tmp_path / "m.so", 1).read_bytes()
    for length in [*range(0, len(whole), 61), len(whole) - 1]:
        (tmp_path / "cut.so").write_bytes(whole[:length])
        with pytest.raises(whet.LoadError, match="cut short|not a shared library"):
            whet.load(tmp_path / "cut.so")


@pytest.mark.parametrize("triple", ["riscv64-linux-gnu", "armv7-linux-gnueabihf"])
def test_a_library_for_another_architecture_is_refused(tmp_path: Path, triple: str) -> None:
    library = adding(tmp_path / "m.so", 1, f"--target=llvm -mtriple={triple}")
    with pytest.raises(whet.LoadError, match="cannot be loaded.*\n.*another architecture"):
        whet.load(library)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("[[gnu::constructor]] void crash(void) { __builtin_trap(); }", "is not a whet library"),
        ("void m_run(void) {} void m_workspace_size(void) {}", "whet 0.1.*\n.*compile the model"),
        (imitation() + imitation().replace(" m_", " n_"), "several models: m, n"),
        (imitation().replace("m_call", "other"), "lacks m_call"),
    ],
    ids=["foreign", "old", "several", "partial"],
)
def test_other_libraries_are_refused(tmp_path: Path, source: str, message: str) -> None:
    with pytest.raises(whet.LoadError, match=message):
        whet.load(build_from_c(tmp_path / "m.so", source))


def test_the_package_has_the_version_of_the_program() -> None:
    project = tomllib.loads((ROOT / "python/pyproject.toml").read_text())["project"]
    assert output_of(WHET, "--version").split()[1] == project["version"]


def test_the_example_prints_what_whet_run_computes(tmp_path: Path) -> None:
    model = ROOT / "examples/kws.json"
    features = np.random.default_rng(0).integers(-128, 128, (1, 49, 10, 1), np.int8)
    features.tofile(tmp_path / "clip.raw")
    np.save(tmp_path / "clip.npy", features)
    output_of(WHET, "compile", model, "--quiet", "--no-check", "-o", tmp_path / "kws.so")
    output_of(WHET, "run", model, "--input", tmp_path / "clip.npy", "--output-dir", tmp_path)
    scores = np.load(tmp_path / "output_0.npy").ravel().tolist()
    example = ROOT / "examples/python/classify.py"
    printed = output_of(sys.executable, example, tmp_path / "kws.so", tmp_path / "clip.raw")
    assert printed.splitlines() == [f"{i} {(q + 128) / 256:.4f}" for i, q in enumerate(scores)]
