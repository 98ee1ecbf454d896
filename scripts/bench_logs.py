#!/usr/bin/env python3
"""Times `whet query` and `whet merge` on generated logs, and checks them against their budgets."""

import argparse
import hashlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = 500
RECORDS = 200_000
QUERY_SECONDS = 2
MERGE_SECONDS = 6
MEGABYTES = 500
GROWTH = 12  # The most that ten times the records may cost.

AVX2 = ["avx", "avx2", "fma", "sse2", "sse4.1", "sse4.2", "ssse3"]
AVX512 = ["avx512bw", "avx512dq", "avx512f", "avx512vl", "avx512vnni"]
MACHINES = [
    ("x86_64", "cascadelake", AVX2 + AVX512, "avx512vnni", "vpdpbusd"),
    ("x86_64", "znver4", AVX2 + AVX512, "avx512vnni", "vpdpbusd"),
    ("x86_64", "haswell", AVX2, "avx2", "pmaddwd"),
    ("aarch64", "cortex-a76", ["dotprod", "neon"], "dotprod", "sdot"),
]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def line(kind: str, workload: int, **fields: object) -> str:
    hashes = {
        name: hashlib.blake2b(f"{name} {workload}".encode(), digest_size=16).hexdigest()
        for name in ("workload", "exact", "anchor")
    }
    content = {"format": "whet-log", "version": 1, "kind": kind, **hashes, **fields}
    return json.dumps(content, separators=(",", ":")) + "\n"


def record(number: int, numbers: random.Random) -> str:
    """A trial with a trace of about 600 bytes."""
    architecture, cpu, features, required, intrinsic = numbers.choice(MACHINES)
    ratio = numbers.uniform(0.3, 3)
    return line(
        "record",
        numbers.randrange(WORKLOADS),
        target={
            "triple": f"{architecture}-unknown-linux-gnu",
            "cpu": cpu,
            "features": sorted(features),
            "model": cpu,
            "keys": ["cpu"],
            "threads": 1,
        },
        latency_us=100 * ratio,
        ratio=ratio,
        confirmed=numbers.random() < 0.01,
        emulated=False,
        date=f"2025-03-01T12:00:00.{number:06}Z",
        elapsed_s=number / 20,
        requires=[required],
        intrinsics=[intrinsic],
        trace="".join(
            f"outer{step}, inner{step} = split loop{step} by {numbers.randrange(1, 65)}\n"
            for step in range(16)
        ),
    )


def write_logs(folder: Path, records: int) -> list[str]:
    """Two logs, each with half of the records."""
    numbers = random.Random(records)
    paths = [folder / "a.jsonl", folder / "b.jsonl"]
    for first, path in enumerate(paths):
        with path.open("w") as log:
            log.writelines(line("workload", i, text=f"in0: i8[{i}]\n") for i in range(WORKLOADS))
            log.writelines(record(number, numbers) for number in range(first, records, 2))
    return [str(path) for path in paths]


def run(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {' '.join(command)}")
    return Cost(
        time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6
    )


def measure(whet: Path, records: int, runs: int) -> dict[str, Cost]:
    """The quickest of several runs of each command."""
    with tempfile.TemporaryDirectory() as name:
        logs = write_logs(Path(name), records)
        output = Path(name) / "merged.jsonl"
        query = ["query", "--db", *logs, "--json"]
        merge = ["merge", *logs, "-o", str(output)]
        commands = {
            "query --top 1": [*query, "--top", "1"],
            "query --target": [*query, "--top", "1", "--target", "intel-cascade-lake"],
            "query, all records": query,
            "merge": merge,
            "merge --top 5": [*merge, "--top", "5"],
        }
        costs: dict[str, list[Cost]] = {label: [] for label in commands}
        for label in list(commands) * runs:
            output.unlink(missing_ok=True)
            costs[label].append(run([str(whet), *commands[label]]))
        return {label: min(found, key=lambda cost: cost.seconds) for label, found in costs.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whet", type=Path, default=Path(__file__).parents[1] / "build/bin/whet")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if not arguments.whet.is_file():
        parser.error(f"{arguments.whet} does not exist: build it, or give --whet")

    small = measure(arguments.whet, RECORDS // 10, arguments.runs)
    large = measure(arguments.whet, RECORDS, arguments.runs)
    print(f"{RECORDS:,} records of {WORKLOADS} workloads on {len(MACHINES)} targets")
    print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'MB':>6}  CPU time against a tenth")
    passed = True
    for label, cost in large.items():
        growth = cost.cpu_seconds / small[label].cpu_seconds
        budget = MERGE_SECONDS if label.startswith("merge") else QUERY_SECONDS
        within = cost.seconds <= budget and cost.megabytes <= MEGABYTES and growth <= GROWTH
        passed &= within
        print(
            f"{label:20}{cost.seconds:8.2f}{cost.cpu_seconds:8.2f}{cost.megabytes:6.0f}"
            f"  {growth:.1f}x{'' if within else '  OVER BUDGET'}"
        )
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
