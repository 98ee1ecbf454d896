#!/usr/bin/env python3
"""Tunes the sentence encoder all-MiniLM-L6-v2 and compares its output with ONNX Runtime's.

Downloads the model (90 MB). Needs the huggingface_hub, numpy and onnxruntime packages.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime
from huggingface_hub import hf_hub_download

SEQUENCE = 128
TOKENS = 100  # The rest of the sequence is padding, so that the attention mask matters.
VOCABULARY = 30522
TOLERANCE = 1e-3


def make_inputs() -> dict[str, npt.NDArray[np.int64]]:
    positions = np.arange(SEQUENCE).reshape(1, SEQUENCE)
    mask = (positions < TOKENS).astype(np.int64)
    words = np.random.default_rng(0).integers(VOCABULARY, size=mask.shape, dtype=np.int64)
    return {
        "input_ids": words * mask,
        "attention_mask": mask,
        "token_type_ids": (positions >= TOKENS // 2).astype(np.int64) * mask,
    }


def largest_difference(whet: Path, time: str, scratch: Path) -> float:
    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    session = onnxruntime.InferenceSession(model)
    inputs = make_inputs()
    expected = session.run(None, inputs)[0]

    common = [model, "--db", str(scratch / "log.jsonl"), "--dim", f"sequence_length={SEQUENCE}"]
    subprocess.run([whet, "tune", *common, "--time", time], check=True)
    flags = []
    for port in session.get_inputs():
        np.save(scratch / f"{port.name}.npy", inputs[port.name])
        flags += ["--input", str(scratch / f"{port.name}.npy")]
    subprocess.run([whet, "run", *common, *flags, "--output-dir", scratch], check=True)

    actual = np.load(scratch / "output_0.npy")
    if actual.shape != expected.shape:
        sys.exit(f"error: the output's shape is {actual.shape}, not {expected.shape}")
    return float(np.max(np.abs(actual - expected)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whet", type=Path, default=Path(__file__).parents[1] / "build/bin/whet")
    parser.add_argument("--time", default="30s", help="how long to tune (default: 30s)")
    options = parser.parse_args()
    if not options.whet.is_file():
        parser.error(f"{options.whet} does not exist; build whet, or name it with --whet")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            difference = largest_difference(options.whet.resolve(), options.time, Path(scratch))
        except subprocess.CalledProcessError as failure:
            sys.exit(f"error: whet {failure.cmd[1]} ended with status {failure.returncode}")
    print(f"largest difference from ONNX Runtime: {difference:.2g} (allowed: {TOLERANCE:g})")
    return 0 if difference <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
