"""Measures whether whet keeps to its limits: the time of `tune --time`, and the memory of `compile`.

Memory is the peak of the resident sets of whet and its worker together, mapped files included. It
is sampled every few milliseconds, and is never given as less than the kernel's own peak for whet.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.003
MEGABYTE = 1e6


@dataclass
class Usage:
    seconds: float
    peak_bytes: int
    output: str


def resident_bytes(process: psutil.Process) -> int:
    """Of a process and all that it has started. 0 if one of them has just ended."""
    try:
        family = [process, *process.children(recursive=True)]
        return sum(each.memory_info().rss for each in family)
    except psutil.NoSuchProcess:
        return 0


def measure(command: Sequence[str | Path], samples_memory: bool) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=output)
        process = psutil.Process(child.pid)
        peak = 0
        while samples_memory and process.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, resident_bytes(process))
            time.sleep(SAMPLE_SECONDS)
        _, status, resources = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            raise subprocess.CalledProcessError(child.returncode, command)
        output.seek(0)
        return Usage(seconds, max(peak, resources.ru_maxrss * 1024), output.read())


def what_was_measured(tuned: dict[str, object]) -> str:
    if tuned["unmeasured"]:
        return "Some tasks"
    return "Each task" if tuned["estimated"] else "The whole model"


def row_for(model: Path, options: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        tune = [options.whet, "tune", model, f"--db={scratch}/log.jsonl", "--json", "--quiet"]
        tuning = measure([*tune, f"--time={options.time:g}"], samples_memory=False)
        compile_it = [options.whet, "compile", model, "-o", f"{scratch}/model.so", "--quiet"]
        unchecked = measure([*compile_it, "--no-check"], samples_memory=False)
        checked = measure(compile_it, samples_memory=False)
        sampled = measure(compile_it, samples_memory=True)
    return [
        str(model),
        f"{model.stat().st_size / MEGABYTE:.0f} MB",
        f"{tuning.seconds:.1f} s",
        what_was_measured(json.loads(tuning.output)),
        f"{unchecked.seconds:.1f} s",
        f"{checked.seconds:.1f} s",
        f"{sampled.peak_bytes / MEGABYTE:.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark limits", description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--time", type=float, default=10, help="seconds of tuning (10)")
    parser.add_argument("--whet", type=Path, required=True)
    options = parser.parse_args()
    print("| Model | File | `tune` took | It timed | `compile --no-check` | `compile` | Its peak |")
    print("| --- | --: | --: | --- | --: | --: | --: |")
    for model in options.models:
        print(f"| {' | '.join(row_for(model, options))} |", flush=True)


if __name__ == "__main__":
    main()
