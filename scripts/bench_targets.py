"""Holds one library for several targets to the libraries for each of them, in size and in time.

This machine must be able to run every target.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path
from typing import Any

from benchmark_models import Model, check_outputs, input_sets
from benchmark_options import (
    add_log_option,
    add_model_options,
    add_race_options,
    check_programs,
    models_of,
    race_each,
)
from benchmark_race import race, speedup
from benchmark_runtimes import Call, load_whet
from benchmark_table import cpu_name, format_range, format_us, print_header, print_row
from benchmark_whet import Whet

Row = dict[str, Any]


def benchmark(model: Model, options: argparse.Namespace, scratch: Path) -> list[Row]:
    whet = Whet(options.whet, model, options)
    log = (options.db or scratch) / f"{model.name}.jsonl"
    ports = whet.run("tasks")
    sets = input_sets(model, ports["inputs"])
    own = [
        whet.for_targets(target).tune_and_compile(log, options.time, scratch / str(place))
        for place, target in enumerate(options.target)
    ]
    shared = whet.for_targets(*options.target).tune_and_compile(log, 0, scratch)

    def weights_for(*targets: str) -> int:
        flags = [f"--output={scratch / 'weighed.o'}", "--no-check"]
        flags += [f"--db={log}"] if log.exists() else []
        return int(whet.for_targets(*targets).run("compile", *flags)["weight_bytes"])

    all_weights = weights_for(*options.target)
    rows = []
    for place, target in enumerate(options.target):
        ours = load_whet(shared, sets, ports["outputs"], Call({}, f"call_{place}"))
        alone = {"alone": load_whet(own[place], sets, ports["outputs"])}
        check_outputs(model, ours.outputs, alone)
        times = race({"shared": ours, **alone}, sets, options.rounds, whet.threads)
        ratio, spread = speedup(times["alone"], times["shared"])
        medians = {name: statistics.median(rounds) for name, rounds in times.items()}
        ratios = {"time": ratio, "time_range": spread, "weights": all_weights / weights_for(target)}
        rows.append({"model": model.name, "target": target, "median_us": medians, **ratios})
    return rows


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark targets", description=__doc__)
    add_model_options(parser)
    add_race_options(parser, seconds=30, rounds=21)
    add_log_option(parser)
    parser.add_argument("--target", action="append", default=[], help="the most demanding first")
    options = parser.parse_args()
    check_programs(parser, options.whet)
    if not options.target[1:]:
        parser.error("give at least two targets")
    models = models_of(options)
    results = race_each(models, options, benchmark)
    if rows := [row for result in results for row in result]:
        print_header("Model", "Target", "Alone µs", "Shared µs", "Time", "Range", "Weights")
        for row in rows:
            times = (format_us(row["median_us"][side]) for side in ("alone", "shared"))
            ratios = f"{row['time']:.2f}", format_range(row["time_range"]), f"{row['weights']:.2f}"
            print_row(row["model"], row["target"], *times, *ratios)
        print("\nRatios are of the shared library to the target's own.")
        print(f"{cpu_name()}; threads: {options.threads}; tuning: {options.time:g} s a target.")
        if options.json:
            options.json.write_text(json.dumps(rows, indent=2) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
