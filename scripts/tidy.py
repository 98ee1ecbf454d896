"""Runs clang-tidy on a finished build's sources, except those that it has passed unchanged."""

import argparse
import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
# Earlier versions also analyze the system's headers, which takes five times as long.
TIDY = "clang-tidy-22"
COMPILER = "clang++-22"


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def dependencies(build: Path) -> dict[Path, list[Path]]:
    """For each source, all the files that the compiler read, as Ninja recorded them."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    resolve = functools.cache(lambda name: (build / name).resolve())
    found: dict[Path, list[Path]] = {}
    for entry in listing.split("\n\n"):
        files = [resolve(line.strip()) for line in entry.splitlines() if line.startswith(" ")]
        for source in (file for file in files if file.suffix == ".cpp"):
            found.setdefault(source, []).extend(files)
    return found


def receipts(build: Path, cache: Path) -> dict[Path, Path]:
    """For each source, the file that exists once it has passed, named by all that could matter."""
    files_read = dependencies(build)
    version = subprocess.check_output([TIDY, "--version"], text=True)
    named = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        source = Path(unit["file"]).resolve()
        if source.is_relative_to(ROOT) and not source.is_relative_to(build):
            command = unit["command"].replace(str(build), "").replace(str(ROOT), "")
            digests = map(digest_of, [ROOT / ".clang-tidy", *files_read[source]])
            key = hashlib.sha256("\n".join([version, command, *digests]).encode())
            named[source] = cache / key.hexdigest()
    return named


def copy_commands(build: Path, folder: Path) -> None:
    """Precompiles the headers again, in the form that this clang-tidy reads."""
    units = json.loads((build / "compile_commands.json").read_text())
    for unit in units:
        words = [
            str(folder / f"{Path(word).parent.name}.pch") if word.endswith(".pch") else word
            for word in shlex.split(unit.pop("command"))
        ]
        unit["arguments"] = [COMPILER, *words[1:], "-w"]
        if "-emit-pch" in words:
            subprocess.run(unit["arguments"], cwd=unit["directory"], check=True)
    (folder / "compile_commands.json").write_text(json.dumps(units))


def check(commands: Path, source: Path, receipt: Path) -> bool:
    done = subprocess.run(
        [TIDY, "-p", commands, "--quiet", source], capture_output=True, text=True, check=False
    )
    if done.returncode == 0:
        receipt.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("cache", type=Path)
    options = parser.parse_args()
    build = options.build.resolve()
    options.cache.mkdir(parents=True, exist_ok=True)
    units = receipts(build, options.cache)
    stale = [source for source, receipt in units.items() if not receipt.exists()]
    print(f"{len(stale)} of {len(units)} files to check", flush=True)
    with TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        copy_commands(build, Path(folder))
        passed = list(pool.map(lambda source: check(Path(folder), source, units[source]), stale))
    return 0 if units and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
