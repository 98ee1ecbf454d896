"""Races one library with run-time sizes, at several of them, against the peers or a fixed build.

Each peer is loaded for the very size of the race, as if it had to serve no other.
"""

import argparse
import json
import statistics
import sys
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
from benchmark_runtimes import PEERS, Call, load_whet
from benchmark_table import cpu_name, format_range, format_us, print_header, print_row
from benchmark_whet import Whet

Row = dict[str, Any]
FIXED = "a fixed build"


def sizes_of(text: str) -> dict[str, int]:
    return {name: int(value) for name, value in (pair.split("=") for pair in text.split(","))}


def benchmark(model: Model, options: argparse.Namespace, scratch: Path) -> list[Row]:
    whet = Whet(options.whet, model, options)
    logs = options.db or scratch
    library = whet.tune_and_compile(logs / f"{model.name}.jsonl", options.time, scratch)

    def race_at(sizes: dict[str, int], is_against_fixed: bool) -> Row:
        label = "x".join(map(str, sizes.values()))
        ports = whet.at(sizes).run("tasks")
        sets = input_sets(model, ports["inputs"])
        ours = load_whet(library, sets, ports["outputs"], Call(sizes))
        if is_against_fixed:
            log = logs / f"{model.name}-{label}.jsonl"
            fixed = whet.at(sizes).tune_and_compile(log, options.time, scratch / label)
            others = {FIXED: load_whet(fixed, sets, ports["outputs"])}
        else:
            others = load_peers(model, sets[0], list(PEERS), whet.threads)
        check_outputs(model, ours.outputs, others)
        times = race({"whet": ours, **others}, sets, options.rounds, whet.threads)
        medians = {name: statistics.median(rounds) for name, rounds in times.items()}
        rival = min(others, key=medians.__getitem__)
        ratio, spread = speedup(times["whet"], times[rival])
        result = {"median_us": medians, "rival": rival, "speedup": ratio, "speedup_range": spread}
        return {"model": model.name, "sizes": label, **result}

    return [race_at(sizes, False) for sizes in options.at] + [
        race_at(sizes, True) for sizes in options.fixed
    ]


def print_table(rows: list[Row], options: argparse.Namespace) -> None:
    print_header("Model", "Sizes", "whet µs", "Against", "Its µs", "Speed-up", "Range")
    for row in rows:
        rival, times = row["rival"], row["median_us"]
        against = PEERS[rival].title if rival in PEERS else rival
        cells = format_us(times["whet"]), against, format_us(times[rival]), f"{row['speedup']:.2f}"
        print_row(row["model"], row["sizes"], *cells, format_range(row["speedup_range"]))
    if over_peers := [row["speedup"] for row in rows if row["rival"] != FIXED]:
        print(f"\nOver the fastest peer: {statistics.geometric_mean(over_peers):.2f}.")
    print(f"{cpu_name()}; threads: {options.threads}; tuning: {options.time:g} s a library.")


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark sizes", description=__doc__)
    add_model_options(parser)
    add_race_options(parser, seconds=300, rounds=21)
    add_log_option(parser)
    for flag, rival in ("--at", "the fastest peer"), ("--fixed", FIXED):
        words = f"NAME=N,...: sizes at which to race {rival}"
        parser.add_argument(flag, type=sizes_of, action="append", default=[], help=words)
    options = parser.parse_args()
    check_programs(parser, options.whet)
    if not options.at and not options.fixed:
        parser.error("give --at or --fixed")
    models = models_of(options)
    results = race_each(models, options, benchmark)
    if rows := [row for result in results for row in result]:
        print_table(rows, options)
        if options.json:
            options.json.write_text(json.dumps(rows, indent=2) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
