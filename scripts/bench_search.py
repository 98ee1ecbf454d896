"""Compares the search strategies at equal time, and prints each one's speed-up over the default.

That is the geometric mean, over the seeds, of what `whet tune` measures for the whole model.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

STRATEGIES = ("random", "evolution", "learned")


def speedup(model: Path, strategy: str, seed: int, options: argparse.Namespace) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        command = [options.whet, "tune", model, f"--db={scratch}/log.jsonl", "--json", "--quiet"]
        command += [f"--strategy={strategy}", f"--seed={seed}", f"--time={options.time:g}"]
        result = json.loads(subprocess.check_output(command))
    return float(result["default_us"] / result["tuned_us"])


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark search", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--time", type=float, default=15, help="seconds for each run (15)")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--whet", type=Path, required=True)
    options = parser.parse_args()
    print(f"| Model | {' | '.join(STRATEGIES)} |\n| --- |{' --: |' * len(STRATEGIES)}")
    for model in options.models:
        runs = [
            [speedup(model, strategy, seed, options) for strategy in STRATEGIES]
            for seed in range(options.seeds)
        ]
        means = (f"{statistics.geometric_mean(each):.3f}" for each in zip(*runs, strict=True))
        print(f"| {model} | {' | '.join(means)} |", flush=True)


if __name__ == "__main__":
    main()
