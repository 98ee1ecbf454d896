"""Runs the node tests of the onnx package through `whet run`. Each must pass or be refused.

Where whet differs from a test, ONNX Runtime is asked. If it gives what whet gives, by the test's
own tolerance, the test is listed as disputed: that is no pass, and does not fail the run.
"""

import argparse
import collections
import os
import re
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

LEAST_PASSES = 1320
BAD_INPUT = 2
# The tests give as inputs what real models have as constants, such as the shape of a Reshape.
DEMAND = re.compile(r"must be known when compiling.* input '([^']*)'")


@dataclass
class Verdict:
    name: str
    kind: str
    reason: str = ""


def as_array(value: Any) -> NDArray[Any] | None:
    """Nothing for a sequence or an absent optional."""
    if isinstance(value, onnx.TensorProto):
        return np.asarray(numpy_helper.to_array(value))
    return np.asarray(value) if isinstance(value, np.ndarray | np.generic) else None


def difference(got: NDArray[Any], expected: NDArray[Any] | None, case: Any) -> str:
    """Empty if they agree."""
    if expected is None or (got.dtype, got.shape) != (expected.dtype, expected.shape):
        return f"an output is {got.dtype}{got.shape}"
    if got.dtype.kind == "f":
        agree = np.isclose(got, expected, rtol=case.rtol, atol=case.atol, equal_nan=True)
    else:
        agree = got == expected
    return "" if np.all(agree) else f"{got[~agree][0]} should be {expected[~agree][0]}"


def first_difference(got: list[NDArray[Any]], expected: list[Any], case: Any) -> str:
    pairs = zip(got, expected, strict=True)
    return next(filter(None, (difference(a, as_array(b), case) for a, b in pairs)), "")


def is_disputed(model: Any, inputs: dict[str, Any], got: list[NDArray[Any]], case: Any) -> bool:
    try:
        second_opinion = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    except Exception:  # noqa: BLE001  # Its errors have no common base, and all mean "no opinion".
        return False
    return not first_difference(got, second_opinion, case)


def run(whet: str, model: Any, inputs: dict[str, Any], folder: Path) -> tuple[int, str]:
    """The status, and the message."""
    onnx.save(model, folder / "model.onnx")
    command = [whet, "run", str(folder / "model.onnx"), "--output-dir", str(folder), "--quiet"]
    for number, array in enumerate(inputs.values()):
        # whet refuses a model that takes what no .npy file can hold, before it reads any.
        is_plain = array is not None and array.dtype.kind in "biuf" and array.dtype.isbuiltin == 1
        np.save(folder / f"{number}.npy", array if is_plain else np.zeros(1))
        command += ["--input", str(folder / f"{number}.npy")]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return done.returncode, done.stderr.replace(f"{folder}/model.onnx: ", "").strip()


def judge(whet: str, case: Any) -> Verdict:
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    given, expected = case.data_sets[0]
    names = [port.name for port in model.graph.input]
    inputs = {name: as_array(value) for name, value in zip(names, given, strict=False)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        status, message = run(whet, model, inputs, folder)
        while status == BAD_INPUT and (demand := DEMAND.search(message)):
            model.graph.initializer.append(
                numpy_helper.from_array(inputs.pop(demand[1]), demand[1])
            )
            status, message = run(whet, model, inputs, folder)
        if status != 0:
            is_refused = status == BAD_INPUT and message.startswith("error: ")
            return Verdict(case.name, "refused" if is_refused else "wrong", message)
        got = [np.load(folder / f"output_{number}.npy") for number in range(len(expected))]
    if fault := first_difference(got, expected, case):
        kind = "disputed" if is_disputed(model, inputs, got, case) else "wrong"
        return Verdict(case.name, kind, fault)
    return Verdict(case.name, "passed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", help="only the tests whose names it is found in")
    parser.add_argument("--whet", required=True)
    parser.add_argument("--verbose", action="store_true", help="say why each refused one is")
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        cases = [
            c for c in load_model_tests(kind="node") if re.search(options.pattern or "", c.name)
        ]
    onnxruntime.set_default_logger_severity(4)
    counts: collections.Counter[str] = collections.Counter()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for verdict in pool.map(lambda case: judge(options.whet, case), cases):
            counts[verdict.kind] += 1
            if verdict.kind != "passed" and (options.verbose or verdict.kind != "refused"):
                print(verdict.kind, verdict.name, " ".join(verdict.reason.split()), flush=True)
    print(
        f"onnx {onnx.__version__}: {counts['passed']} of {len(cases)} passed, "
        f"{counts['refused']} refused, {counts['disputed']} disputed, {counts['wrong']} wrong"
    )
    has_enough = options.pattern is not None or counts["passed"] >= LEAST_PASSES
    return 0 if counts["wrong"] == 0 and has_enough else 1


if __name__ == "__main__":
    sys.exit(main())
