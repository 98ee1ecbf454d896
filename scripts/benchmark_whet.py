"""Runs a whet program's commands on a model."""

import argparse
import copy
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmark_models import Failure, Model


class Whet:
    """A program, a model, and the flags of its case and of the command line."""

    def __init__(self, program: Path, model: Model, options: argparse.Namespace) -> None:
        self.program = program.absolute()
        self.model = model
        # A case's own number of threads wins, and the race has to know it.
        parser = argparse.ArgumentParser(model.name, add_help=False, allow_abbrev=False)
        parser.add_argument("--threads", type=int, default=options.threads)
        known, self.flags = parser.parse_known_args(model.settings().get("flags", []))
        self.threads: int = known.threads
        self.flags += [f"--dim={dim}" for dim in options.dim]
        self.flags += [f"--shape={shape}" for shape in options.shape]
        self.flags += [f"--threads={self.threads}", "--json", "--quiet"]

    def at(self, sizes: dict[str, int]) -> "Whet":
        """The same, with these values in place of their ranges."""
        fixed = copy.copy(self)
        ranges = tuple(f"--dim={name}=" for name in sizes)
        fixed.flags = [flag for flag in self.flags if not flag.startswith(ranges)]
        fixed.flags += [f"--dim={name}={value}" for name, value in sizes.items()]
        return fixed

    def for_targets(self, *targets: str) -> "Whet":
        aimed = copy.copy(self)
        aimed.flags = self.flags + [f"--target={target}" for target in targets]
        return aimed

    def run(self, command: str, *arguments: str) -> dict[str, Any]:
        line = [str(self.program), command, str(self.model.file), *arguments, *self.flags]
        done = subprocess.run(line, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            status = f"{self.program} {command} exited with {done.returncode}"
            raise Failure(f"{status}\n{done.stderr}".strip())
        sys.stderr.write(done.stderr)
        return dict(json.loads(done.stdout))

    def tune(self, log: Path, seconds: float) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        self.run("tune", f"--db={log}", f"--time={seconds:g}")

    def compile(self, log: Path | None, folder: Path) -> Path:
        folder.mkdir(exist_ok=True)
        library = folder / "model.so"
        result = self.run("compile", f"--output={library}", *([f"--db={log}"] if log else []))
        # Early releases have no such key.
        if not result.get("checked", True):
            raise Failure(f"{self.program} did not check the library that it compiled")
        return library

    def tune_and_compile(self, log: Path, seconds: float, folder: Path) -> Path:
        if seconds > 0:
            self.tune(log, seconds)
        return self.compile(log if log.exists() else None, folder)
