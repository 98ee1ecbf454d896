"""Measures the ways in which autotuners are known to be slow, and prints a table of them.

Each line is a ratio with the bound that it should keep to. Run nothing else meanwhile.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import benchmark
from benchmark_models import Model
from onnx import parser, save

Json = dict[str, Any]
# What is measured, its value, and the least and the most that it should be.
Row = tuple[str, float, float, float]
UNBOUNDED = float("inf")


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.count = 0

    def whet(self, *arguments: str | Path) -> Json:
        command = [self.options.whet, *arguments, "--json", "--quiet"]
        result: Json = json.loads(subprocess.check_output(command))
        return result

    def model(self, shape: list[int], operators: list[Json], quantized: bool = False) -> Path:
        self.count += 1
        source: Json = {"name": "x0", "shape": shape}
        source |= {"quantization": {"scale": 0.02, "zero_point": -3}} if quantized else {}
        path = self.scratch / f"model{self.count}.json"
        outputs = [operators[-1]["name"]]
        path.write_text(
            json.dumps(
                {"version": 1, "inputs": [source], "operators": operators, "outputs": outputs}
            )
        )
        return path

    def tuned_us(self, *models: Path) -> list[float]:
        """The least time of each, over rounds in which they alternate."""
        log = self.scratch / "log.jsonl"
        for model in models:
            self.whet("tune", model, "--db", log, f"--time={self.options.time:g}")
        rounds = [
            [self.whet("bench", model, "--db", log, "--time=0.2")["min_us"] for model in models]
            for _ in range(2)
        ]
        return [min(times) for times in zip(*rounds, strict=True)]


def layer(op: str, weights: list[int], number: int = 0, quantized: bool = False) -> Json:
    constant: Json = {"shape": weights, "seed": number}
    constant |= {"quantization": "per_channel"} if quantized else {}
    result: Json = {"op": op, "name": f"x{number + 1}", "inputs": [f"x{number}", constant]}
    return result | ({"quantization": {"scale": 0.05, "zero_point": -128}} if quantized else {})


def odd_sizes(bench: Bench) -> Iterator[Row]:
    odd, even = bench.tuned_us(
        bench.model([127, 509], [layer("dense", [251, 509])]),
        bench.model([128, 512], [layer("dense", [256, 512])]),
    )
    ratio = (127 * 251 * 509 / odd) / (128 * 256 * 512 / even)
    yield "GFLOP/s of matmul 127x251x509 over 128x256x512", ratio, 0.8, UNBOUNDED


def narrow_layers(bench: Bench) -> Iterator[Row]:
    layers: list[tuple[str, list[int], list[int], Json]] = [
        ("pointwise 112x112x8 to 16", [1, 112, 112, 8], [16, 1, 1, 8], {}),
        ("depthwise 112x112x32", [1, 112, 112, 32], [32, 3, 3, 1], {"groups": 32}),
        ("first layer 224x224x3 to 32", [1, 224, 224, 3], [32, 3, 3, 3], {"strides": 2}),
    ]
    for name, shape, weights, attributes in layers:
        attributes |= {"padding": "same", "activation": "relu"}
        real, integer = bench.tuned_us(
            *(
                bench.model(shape, [layer("conv", weights, 0, quantized) | attributes], quantized)
                for quantized in (False, True)
            )
        )
        yield f"int8's speed over fp32's, {name}", real / integer, 1, UNBOUNDED


def reductions(bench: Bench) -> Iterator[Row]:
    bodies = {
        f"sum over axes {axes}": ("1024,8,17,17", f"ReduceSum<axes={axes}>(x)", 11)
        for axes in ([0], [1], [2, 3], [0, 2, 3])
    }
    bodies["softmax"] = ("1536,128", "Softmax(x)", 13)
    bodies["layer norm"] = ("128,384", "LayerNormalization(x, scale)", 17)
    options = argparse.Namespace(
        **vars(bench.options), db=None, dim=[], shape=[], threads=1, rounds=7, peers=["onnxruntime"]
    )
    for name, (shape, body, opset) in bodies.items():
        scale = f"<float[384] scale = {{{','.join(['1.5'] * 384)}}}>" if "scale" in body else ""
        path = bench.scratch / "reduction.onnx"
        save(
            parser.parse_model(
                f'<ir_version: 8, opset_import: ["" : {opset}]>'
                f"f (float[{shape}] x) => (float[] y) {scale} {{y = {body}}}"
            ),
            path,
        )
        with tempfile.TemporaryDirectory() as scratch:
            result = benchmark.benchmark(Model("r", path, None), options, Path(scratch))
        yield f"Speed over ONNX Runtime's, {name} of {shape}", result.speedup, 1, UNBOUNDED


def cold_weights(bench: Bench) -> Iterator[Row]:
    model = bench.model([1, 2048], [layer("dense", [2048, 2048], i) for i in range(20)])
    result = bench.whet("tune", model, "--db", bench.scratch / "cold.jsonl", "--trials=4")
    tasks = sum(task["count"] * task["tuned_us"] for task in result["tasks"])
    yield (
        "Sum of task times over the model's, 20 dense 2048x2048",
        tasks / result["tuned_us"],
        0.85,
        1.15,
    )


def long_run(bench: Bench) -> Iterator[Row]:
    layers = [layer("dense", [24 + 4 * i, 20 + 4 * i], i) for i in range(12)]
    log = bench.scratch / "long.jsonl"
    log.touch()
    command = [bench.options.whet, "tune", bench.model([13, 20], layers), "--db", log]
    temporary = Path(tempfile.mkdtemp(dir=bench.scratch))
    trials = bench.options.trials
    samples = []
    with subprocess.Popen(
        [*command, f"--trials={trials}", "--quiet"],
        stdout=subprocess.DEVNULL,
        env=os.environ | {"TMPDIR": str(temporary)},
    ) as tuner:
        process = Path(f"/proc/{tuner.pid}")
        for mark in (trials // 5, trials - 50):
            while tuner.poll() is None and log.read_bytes().count(b"\n") < mark:
                time.sleep(0.2)
            files = len([*(process / "fd").iterdir(), *temporary.iterdir()])
            samples.append((int((process / "statm").read_text().split()[1]), files))
    (early_pages, early_files), (pages, files) = samples
    yield f"Memory at the end of {trials} trials over that at a fifth", pages / early_pages, 0, 1.15
    yield "The same for open and temporary files", files / early_files, 0, 1.2


CHECKS = {
    check.__name__: check
    for check in (odd_sizes, narrow_layers, reductions, cold_weights, long_run)
}


def main() -> int:
    arguments = argparse.ArgumentParser("scripts/benchmark kernels", description=__doc__)
    arguments.add_argument("--only", action="append", choices=list(CHECKS))
    arguments.add_argument("--time", type=float, default=5, help="seconds of tuning a kernel (5)")
    arguments.add_argument("--trials", type=int, default=5000, help="of the long run (5000)")
    arguments.add_argument("--whet", type=Path, required=True)
    options = arguments.parse_args()
    print("| Ratio | Measured | Wanted |\n| --- | --: | --- |")
    short = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options, Path(scratch))
        for name in options.only or CHECKS:
            for what, value, least, most in CHECKS[name](bench):
                wanted = f"{least} or more" if most == UNBOUNDED else f"{least} to {most}"
                print(f"| {what} | {value:.2f} | {wanted} |", flush=True)
                short = short or not least <= value <= most
    return int(short)


if __name__ == "__main__":
    sys.exit(main())
