"""Races this whet against an earlier one, or against itself with another time for tuning.

Both sides' outputs are checked first. Where a library lies in memory moves a tiny model's time by
several percent, so each side is loaded several times, and its time in a round is the median of its
copies'. The speed-up is the median over the rounds of the earlier side's time divided by this
one's. Run nothing else meanwhile.
"""

import argparse
import dataclasses
import json
import shutil
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark_models import Failure, Model, check_outputs, input_sets
from benchmark_options import (
    add_model_options,
    add_race_options,
    check_programs,
    count,
    models_of,
    race_each,
)
from benchmark_race import race, speedup
from benchmark_runtimes import Inputs, Loaded, load_whet
from benchmark_table import cpu_name, format_model, format_range, format_us, print_header, print_row
from benchmark_whet import Whet

# The most that one side's copies take together, unless a single one is larger.
COPIES_BYTES = 64 << 20


@dataclass
class Result:
    model: str
    before_us: float
    now_us: float
    speedup: float
    speedup_range: tuple[float, float]
    threads: int
    copies: int
    # The sides that were not tuned in this run, but had a log from an earlier one.
    reused: list[str]


@dataclass
class Side:
    name: str
    whet: Whet
    library: Path
    reused: bool


def build_side(
    name: str, whet: Whet, seconds: float, options: argparse.Namespace, scratch: Path
) -> Side:
    folder = scratch / name
    folder.mkdir()
    if seconds <= 0:
        return Side(name, whet, whet.compile(None, folder), reused=False)
    log = (options.db or scratch) / name / f"{whet.model.name}.jsonl"
    reused = options.reuse and log.exists()
    if not reused:
        # Old records would be a head start, and a log that was cut short must not be reused.
        fresh = scratch / f"{name}.jsonl"
        whet.tune(fresh, seconds)
        fresh.touch()
        log.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(fresh, log)
    return Side(name, whet, whet.compile(log, folder), reused)


def load_copies(side: Side, sets: list[Inputs], copies: int) -> list[Loaded]:
    ports = side.whet.run("tasks")["outputs"]
    loaded = []
    for number in range(copies):
        # The loader would give the same mapping again for the same file.
        folder = side.library.parent / str(number)
        folder.mkdir()
        loaded.append(load_whet(Path(shutil.copy(side.library, folder)), sets, ports))
    return loaded


def check_sides(model: Model, loaded: dict[str, list[Loaded]]) -> None:
    """Where there are no expected outputs, each side has the other's to agree with."""
    for name, copies in loaded.items():
        others = {other: loaded[other][0] for other in loaded if other != name}
        try:
            for copy in copies:
                check_outputs(model, copy.outputs, others)
        except Failure as failure:
            raise Failure(f"{name}: {failure}") from failure


def race_sides(model: Model, options: argparse.Namespace, scratch: Path) -> Result:
    before, now = Whet(options.before, model, options), Whet(options.whet, model, options)
    sets = input_sets(model, now.run("tasks")["inputs"])
    sides = [
        build_side("before", before, options.before_time, options, scratch),
        build_side("now", now, options.time, options, scratch),
    ]
    fitting = COPIES_BYTES // max(side.library.stat().st_size for side in sides)
    copies = min(options.copies, max(fitting, 1))
    loaded = {side.name: load_copies(side, sets, copies) for side in sides}
    check_sides(model, loaded)

    runners = {f"{name} {i}": loaded[name][i] for i in range(copies) for name in loaded}
    times = race(runners, sets, options.rounds, now.threads)

    def rounds_of(name: str) -> list[float]:
        rounds = zip(*(times[f"{name} {i}"] for i in range(copies)), strict=True)
        return [statistics.median(turns) for turns in rounds]

    before_us, now_us = rounds_of("before"), rounds_of("now")
    return Result(
        model.name,
        statistics.median(before_us),
        statistics.median(now_us),
        *speedup(now_us, before_us),
        now.threads,
        copies,
        [side.name for side in sides if side.reused],
    )


def summarize(results: list[Result], options: argparse.Namespace) -> dict[str, Any]:
    return {
        "cpu": cpu_name(),
        "threads": options.threads,
        "before_tuning_seconds": options.before_time,
        "tuning_seconds": options.time,
        "geometric_mean": statistics.geometric_mean(result.speedup for result in results),
        "models": [dataclasses.asdict(result) for result in results],
    }


def print_table(results: list[Result], summary: dict[str, Any]) -> None:
    print_header("Model", "Before µs", "Now µs", "Speed-up", "Range")
    for result in results:
        model = format_model(result.model, result.threads, summary["threads"])
        times = format_us(result.before_us), format_us(result.now_us)
        ratios = f"{result.speedup:.2f}", format_range(result.speedup_range)
        print_row(model, *times, *ratios)
    print_row("Geometric mean", "", "", f"{summary['geometric_mean']:.2f}", "")
    print("\n{cpu}; threads: {threads}.".format_map(summary))
    before, now = summary["before_tuning_seconds"], summary["tuning_seconds"]
    print(f"Tuning: {before:g} s a model before, {now:g} s now.")
    if reused := sorted({name for result in results for name in result.reused}):
        print(f"Logs of an earlier run were reused for: {', '.join(reused)}.")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark release", description=__doc__)
    add_model_options(parser)
    add_race_options(parser, seconds=60, rounds=21)
    add = parser.add_argument
    add("--before", type=Path, required=True, help="the earlier program")
    add("--before-time", type=float, help="its seconds of tuning, if not those of --time")
    add("--db", type=Path, help="a folder in which to keep, or replace, SIDE/MODEL.jsonl")
    add("--reuse", action="store_true", help="do not tune a side whose log is in that folder")
    add("--copies", type=count, default=4, help="of each library; fewer of a large one (4)")
    options = parser.parse_args()
    check_programs(parser, options.whet, options.before)
    if options.before_time is None:
        options.before_time = options.time
    if options.reuse and not options.db:
        parser.error("--reuse needs --db")
    names = [model.name for model in models_of(options)]
    if options.db and len(set(names)) < len(names):
        parser.error("two models have the same name, and would share a log in --db")
    return options


def main() -> int:
    options = parse_options()
    models = models_of(options)
    if results := race_each(models, options, race_sides):
        summary = summarize(results, options)
        print_table(results, summary)
        if options.json:
            options.json.write_text(json.dumps(summary, indent=2) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
