"""Counts a model's instructions on emulated microcontrollers, and weighs its flash and its RAM.

The counts are the same on any machine. What a search finds in its time is not.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmark_models import Failure, Model
from benchmark_options import (
    add_log_option,
    add_model_options,
    check_programs,
    models_of,
    race_each,
)
from benchmark_table import print_header, print_row
from benchmark_whet import Whet

Row = dict[str, Any]


def flash_of(library: Path) -> int:
    """All of an object's code and read-only data, with the parts that a linker may drop."""
    sizes = subprocess.check_output(["llvm-size-19", library], text=True)
    return int(sizes.splitlines()[1].split()[0])


def measure(whet: Whet, library: Path, *flags: str) -> Row:
    compiled = whet.run("compile", f"--output={library}", *flags)
    if not compiled["checked"]:
        raise Failure("the library was not checked")
    instructions = whet.run("bench", *flags)["instructions"]
    return {
        "instructions": instructions,
        "flash": flash_of(library),
        "ram": compiled["workspace_bytes"],
    }


def benchmark(model: Model, options: argparse.Namespace, scratch: Path) -> list[Row]:
    rows = []
    for target in options.target or ["cortex-m4"]:
        whet = Whet(options.whet, model, options).for_targets(target)
        whet.flags.append("--runner=emulate")
        if options.max_workspace:
            whet.flags.append(f"--max-workspace={options.max_workspace}")
        log = (options.db or scratch) / f"{model.name}.jsonl"
        library = scratch / "model.o"
        row = {"model": model.name, "target": target, "untuned": measure(whet, library)}
        if options.time > 0:
            whet.tune(log, options.time)
        row["tuned"] = measure(whet, library, *([f"--db={log}"] if log.exists() else []))
        rows.append(row)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser("scripts/benchmark boards", description=__doc__)
    add_model_options(parser)
    add_log_option(parser)
    parser.add_argument("--time", type=float, default=60, help="seconds of tuning for each row")
    parser.add_argument(
        "--whet", type=Path, required=True, help="the program, if not this checkout's"
    )
    parser.set_defaults(threads=1)
    parser.add_argument("--target", action="append", help="default: cortex-m4")
    parser.add_argument("--max-workspace", help="as whet takes it")
    options = parser.parse_args()
    check_programs(parser, options.whet)
    models = models_of(options)
    results = race_each(models, options, benchmark)
    if rows := [row for result in results for row in result]:
        print_header("Model", "Target", "Untuned", "Instructions", "Flash", "RAM")
        for row in rows:
            figures = row["untuned"]["instructions"], *row["tuned"].values()
            print_row(row["model"], row["target"], *(f"{figure:,}" for figure in figures))
        print(f"\nCounts under emulation; tuning: {options.time:g} s a row.")
        if options.json:
            options.json.write_text(json.dumps(rows, indent=2) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
