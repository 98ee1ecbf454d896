"""Races whet's compiled models against other runtimes, in one process, and prints a table.

Outputs are compared first. Then the runtimes take short turns, with inputs that change from call to
call, and the speed-up is the median over the rounds of the fastest peer's time divided by whet's.
Each runtime's time is less that of the same call on an empty model. Run nothing else meanwhile.
"""

import argparse
import dataclasses
import importlib.metadata
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_models import Model, check_outputs, input_sets, load_peers
from benchmark_options import (
    add_log_option,
    add_model_options,
    add_race_options,
    check_programs,
    models_of,
    race_each,
)
from benchmark_race import race, speedup
from benchmark_runtimes import PEERS, load_whet
from benchmark_table import cpu_name, format_model, format_range, format_us, print_header, print_row
from benchmark_whet import Whet


@dataclass
class Result:
    model: str
    median_us: dict[str, float]
    fastest_peer: str
    speedup: float
    speedup_range: tuple[float, float]
    disagreeing_peers: list[str]
    threads: int


def benchmark(model: Model, options: argparse.Namespace, scratch: Path) -> Result:
    whet = Whet(options.whet, model, options)
    ports = whet.run("tasks")
    sets = input_sets(model, ports["inputs"])
    log = (options.db or scratch) / f"{model.name}.jsonl"
    ours = load_whet(whet.tune_and_compile(log, options.time, scratch), sets, ports["outputs"])
    peers = load_peers(model, sets[0], options.peers, whet.threads)
    differing = check_outputs(model, ours.outputs, peers)
    times = race({"whet": ours, **peers}, sets, options.rounds, whet.threads)

    medians = {name: statistics.median(rounds) for name, rounds in times.items()}
    fastest = min(peers, key=medians.__getitem__)
    ratio, spread = speedup(times["whet"], times[fastest])
    return Result(model.name, medians, fastest, ratio, spread, differing, whet.threads)


def summarize(results: list[Result], options: argparse.Namespace) -> dict[str, Any]:
    raced = [name for name in PEERS if any(name in result.median_us for result in results)]
    return {
        "cpu": cpu_name(),
        "threads": options.threads,
        "tuning_seconds": options.time,
        "peers": {name: importlib.metadata.version(PEERS[name].package) for name in raced},
        "geometric_mean": statistics.geometric_mean(result.speedup for result in results),
        "models": [dataclasses.asdict(result) for result in results],
    }


def print_table(results: list[Result], summary: dict[str, Any]) -> None:
    def time_cell(result: Result, name: str) -> str:
        if (us := result.median_us.get(name)) is None:
            return ""
        return format_us(us) + (" †" if name in result.disagreeing_peers else "")

    peers = summary["peers"]
    print_header(
        "Model", "whet µs", *(f"{PEERS[name].title} µs" for name in peers), "Speed-up", "Range"
    )
    for result in results:
        times = (time_cell(result, name) for name in ["whet", *peers])
        model = format_model(result.model, result.threads, summary["threads"])
        print_row(model, *times, f"{result.speedup:.2f}", format_range(result.speedup_range))
    print_row("Geometric mean", *[""] * (len(peers) + 1), f"{summary['geometric_mean']:.2f}", "")

    versions = ", ".join(f"{PEERS[name].title} {version}" for name, version in peers.items())
    print(f"\nThe speed-up is over the fastest peer. {versions}.")
    print("{cpu}; threads: {threads}; tuning: {tuning_seconds:g} s a model.".format_map(summary))
    if any(result.disagreeing_peers for result in results):
        print("† This peer's outputs differ from whet's.")


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    add_model_options(parser)
    add_race_options(parser, seconds=60, rounds=21)
    add_log_option(parser)
    add = parser.add_argument
    add("--peers", type=lambda text: text.split(","), default=list(PEERS), help=",".join(PEERS))
    options = parser.parse_args()
    check_programs(parser, options.whet)
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(sorted(unknown))}")
    models = models_of(options)
    if results := race_each(models, options, benchmark):
        summary = summarize(results, options)
        print_table(results, summary)
        if options.json:
            options.json.write_text(json.dumps(summary, indent=2) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
