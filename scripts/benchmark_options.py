"""What the command lines of the races share, and the walk over the models that they name."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from benchmark_models import Failure, Model, find_models

Result = TypeVar("Result")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def models_at(text: str) -> list[Model]:
    if not Path(text).exists() or not (models := find_models(Path(text))):
        raise argparse.ArgumentTypeError(f"{text}: no such file, or a folder without cases")
    return models


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", type=models_at, help="model files, or folders that hold cases")
    add("--dim", action="append", default=[], help="passed to whet")
    add("--shape", action="append", default=[], help="passed to whet")
    add("--json", type=Path, help="also write the results to this file")


def add_race_options(parser: argparse.ArgumentParser, seconds: float, rounds: int) -> None:
    add = parser.add_argument
    add("--time", type=float, default=seconds, help=f"seconds of tuning; 0 for none ({seconds})")
    add("--threads", type=count, default=1, help="unless a case's flags say otherwise (1)")
    add("--rounds", type=count, default=rounds, help=f"turns of each side ({rounds})")
    add("--whet", type=Path, required=True, help="the program, if not this checkout's")


def add_log_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", type=Path, help="a folder in which to keep, and reuse, the logs")


def check_programs(parser: argparse.ArgumentParser, *programs: Path) -> None:
    """This is no option's type, since an overridden --whet may name what was never built."""
    for program in programs:
        if not shutil.which(program.absolute()):
            parser.error(f"{program}: no such program")


def models_of(options: argparse.Namespace) -> list[Model]:
    return [model for found in options.models for model in found]


def race_each(
    models: list[Model],
    options: argparse.Namespace,
    race: Callable[[Model, argparse.Namespace, Path], Result],
) -> list[Result]:
    """Gives each race a scratch folder. A model that fails is reported and left out."""
    results = []
    for model in models:
        print(f"{model.name}...", file=sys.stderr, flush=True)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                results.append(race(model, options, Path(scratch)))
        except (Failure, RuntimeError) as failure:
            print(f"error: {model.name}: {failure}", file=sys.stderr)
    return results
