"""Races whet's compiled models against other runtimes, in one process, and prints a table.

Outputs are compared first. Then the runtimes take short turns, with inputs that change from call to
call, and the speed-up is the median over the rounds of the fastest peer's time divided by whet's.
Each runtime's time is less that of the same call on an empty model. Run nothing else meanwhile.
"""

import argparse
import dataclasses
import importlib.metadata
import itertools
import json
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from benchmark_runtimes import PEERS, Array, Inputs, Loaded, load_whet

TURN_SECONDS = 0.02
IDLE_SECONDS = 0.2
# A processor learns the branches that one input takes, so calls cycle through sets of inputs:
# as many as fit in a small part of its cache, within these bounds.
INPUT_SETS_BYTES = 256 << 10
FEWEST_INPUT_SETS = 2
MOST_INPUT_SETS = 64
# How far a peer may be from whet and still count as agreeing, as a share of the largest output.
# Optimized int8 kernels round differently from the reference, and later layers amplify that.
PEER_FLOAT_TOLERANCE = 1e-3
PEER_INTEGER_TOLERANCE = 0.25


class Failure(Exception):
    """A model cannot be raced."""


@dataclass
class Model:
    name: str
    file: Path
    # A folder with case.json, and with inputs and expected outputs in set0/.
    case: Path | None

    def arrays(self, kind: str) -> list[Array]:
        if self.case is None:
            return []
        count = len(list(self.case.glob(f"set0/{kind}_*.npy")))
        return [np.load(self.case / f"set0/{kind}_{i}.npy") for i in range(count)]


@dataclass
class Result:
    model: str
    median_us: dict[str, float]
    fastest_peer: str
    speedup: float
    speedup_range: tuple[float, float]
    disagreeing_peers: list[str]


def find_models(path: Path) -> list[Model]:
    if not path.is_dir():
        return [Model(path.stem, path, None)]
    cases = sorted(found.parent for found in path.rglob("case.json"))
    return [Model(case.resolve().name, next(case.glob("model.*")), case) for case in cases]


def whet(options: argparse.Namespace, *arguments: str | Path) -> str:
    sizes = [f"--dim={dim}" for dim in options.dim] + [f"--shape={s}" for s in options.shape]
    command = [options.whet, *arguments, *sizes, f"--threads={options.threads}", "--quiet"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise Failure(f"whet {arguments[0]} exited with {done.returncode}")
    return done.stdout


def compile_model(model: Model, options: argparse.Namespace, scratch: Path) -> Path:
    log = (options.db or scratch) / f"{model.name}.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    if options.time > 0:
        whet(options, "tune", model.file, "--db", log, f"--time={options.time:g}")
    library = scratch / "model.so"
    whet(options, "compile", model.file, *([f"--db={log}"] if log.exists() else []), "-o", library)
    return library


def random_input(port: dict[str, Any], random: np.random.Generator) -> Array:
    dtype = np.dtype(port["dtype"])
    if dtype.kind == "f":
        return np.asarray(random.random(port["shape"]), dtype)
    # Wider integers are indices or masks, for which only 0 and 1 are sure to be valid.
    values = 256 if dtype.name in ("int8", "uint8") else 2
    return np.asarray(random.integers(values, size=port["shape"])).astype(dtype)


def shuffled(array: Array, random: np.random.Generator) -> Array:
    """Another input with the same values, which are thus as valid and as typical."""
    if array.dtype.kind in "iu" and array.itemsize > 1 and array.ndim > 1:
        # These may be lists of coordinates, each of which must stay whole.
        return np.ascontiguousarray(random.permutation(array, axis=int(np.argmax(array.shape))))
    return random.permutation(array.ravel()).reshape(array.shape)


def input_sets(model: Model, ports: list[dict[str, Any]]) -> list[Inputs]:
    """The case's inputs, or else random ones, and then shuffles of them. Always the same."""
    random = np.random.default_rng(0)
    first = model.arrays("input") or [random_input(port, random) for port in ports]
    if [(x.dtype.name, list(x.shape)) for x in first] != [(p["dtype"], p["shape"]) for p in ports]:
        raise Failure("the case's inputs do not fit the model")
    fitting = INPUT_SETS_BYTES // max(sum(array.nbytes for array in first), 1)
    count = min(max(fitting, FEWEST_INPUT_SETS), MOST_INPUT_SETS)
    return [first, *([shuffled(array, random) for array in first] for _ in range(count - 1))]


def agree(got: list[Array], wanted: list[Array], allowed: Callable[[Array], float]) -> bool:
    return len(got) == len(wanted) and all(
        a.size == b.size
        and np.allclose(a.ravel(), b.ravel().astype(float), rtol=0, atol=allowed(b), equal_nan=True)
        for a, b in zip(got, wanted, strict=True)
    )


def largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)].astype(float)).max(initial=0))


def peer_tolerance(array: Array) -> float:
    return largest(array) * (
        PEER_FLOAT_TOLERANCE if array.dtype.kind == "f" else PEER_INTEGER_TOLERANCE
    )


def check_outputs(model: Model, ours: list[Array], peers: dict[str, Loaded]) -> list[str]:
    """Raises Failure unless something vouches for whet's outputs. Returns the peers that differ."""
    differing = [name for name in peers if not agree(peers[name].outputs, ours, peer_tolerance)]
    if model.case and (expected := model.arrays("output")):
        rule = json.loads((model.case / "case.json").read_text())

        def case_tolerance(array: Array) -> float:
            is_float = array.dtype.kind == "f"
            return float(rule["float_rel"] * largest(array) if is_float else rule["int_steps"])

        if not agree(ours, expected, case_tolerance):
            raise Failure("whet's outputs differ from the expected ones")
    elif len(differing) == len(peers):
        raise Failure("whet's outputs differ from every peer's")
    return differing


def load_peers(model: Model, inputs: list[Array], options: argparse.Namespace) -> dict[str, Loaded]:
    loaded = {}
    for name in options.peers:
        if model.file.suffix in PEERS[name].formats:
            try:
                loaded[name] = PEERS[name].load(model.file, inputs, options.threads)
            except Exception as error:  # noqa: BLE001 (each peer has exceptions of its own)
                print(f"{model.name}: {name} cannot run it: {error}", file=sys.stderr)
    if not loaded:
        raise Failure("no peer can run it")
    return loaded


def take_turn(
    run: Callable[[], object], feed: Callable[[Inputs], object], sets: list[Inputs], seconds: float
) -> float:
    """The median microseconds of a call, after one that warms the caches. Feeding is not timed."""
    clock = time.perf_counter
    upcoming = itertools.cycle(sets)
    feed(next(upcoming))
    run()
    times: list[float] = []
    end = clock() + seconds
    while clock() < end or not times:
        feed(next(upcoming))
        start = clock()
        run()
        times.append(clock() - start)
    return 1e6 * statistics.median(times)


def race(
    runtimes: dict[str, Loaded], sets: list[Inputs], rounds: int, threads: int
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in runtimes}
    order = list(runtimes.items())
    for _ in range(rounds):
        for name, loaded in order:
            if threads > 1:
                time.sleep(IDLE_SECONDS)  # The previous runtime's threads are still spinning.
            whole_us = take_turn(loaded.run, loaded.feed, sets, TURN_SECONDS)
            overhead_us = take_turn(loaded.run_empty, loaded.feed, sets, TURN_SECONDS / 10)
            # A difference that is lost in the noise of the overhead is not believed.
            times[name].append(max(whole_us - overhead_us, whole_us / 10))
        order.reverse()
    return times


def benchmark(model: Model, options: argparse.Namespace, scratch: Path) -> Result:
    ports = json.loads(whet(options, "tasks", model.file, "--json"))
    sets = input_sets(model, ports["inputs"])
    ours = load_whet(compile_model(model, options, scratch), sets, ports["outputs"])
    peers = load_peers(model, sets[0], options)
    differing = check_outputs(model, ours.outputs, peers)
    times = race({"whet": ours, **peers}, sets, options.rounds, options.threads)

    medians = {name: statistics.median(rounds) for name, rounds in times.items()}
    fastest = min(peers, key=medians.__getitem__)
    ratios = [theirs / us for theirs, us in zip(times[fastest], times["whet"], strict=True)]
    spread = min(ratios), max(ratios)
    return Result(model.name, medians, fastest, statistics.median(ratios), spread, differing)


def cpu_name() -> str:
    text = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    # A virtual machine's brand says little, so the numbers go with it.
    form = "{model name} (family {cpu family}, model {model})"
    return form.format_map(facts) if len(facts) == 3 else platform.machine()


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
    def row(*cells: str) -> None:
        print("| " + " | ".join(cells) + " |")

    def time_cell(result: Result, name: str) -> str:
        if (us := result.median_us.get(name)) is None:
            return ""
        decimals = 2 if us < 10 else 1 if us < 1000 else 0
        return f"{us:,.{decimals}f}" + (" †" if name in result.disagreeing_peers else "")

    peers = summary["peers"]
    row("Model", "whet µs", *(f"{PEERS[name].title} µs" for name in peers), "Speed-up", "Range")
    row("---", *["--:"] * (len(peers) + 3))
    for result in results:
        times = (time_cell(result, name) for name in ["whet", *peers])
        low, high = result.speedup_range
        row(result.model, *times, f"{result.speedup:.2f}", f"{low:.2f} to {high:.2f}")
    row("Geometric mean", *[""] * (len(peers) + 1), f"{summary['geometric_mean']:.2f}", "")

    versions = ", ".join(f"{PEERS[name].title} {version}" for name, version in peers.items())
    print(f"\nThe speed-up is over the fastest peer. {versions}.")
    print("{cpu}; threads: {threads}; tuning: {tuning_seconds:g} s a model.".format_map(summary))
    if any(result.disagreeing_peers for result in results):
        print("† This peer's outputs differ from whet's.")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", type=Path, help="model files, or folders that hold cases")
    add("--time", type=float, default=60, help="seconds of tuning a model; 0 for none (60)")
    add("--db", type=Path, help="a folder in which to keep, and reuse, a log for each model")
    add("--threads", type=int, default=1)
    add("--peers", type=lambda text: text.split(","), default=list(PEERS), help=",".join(PEERS))
    add("--rounds", type=int, default=21)
    add("--dim", action="append", default=[], help="passed to whet")
    add("--shape", action="append", default=[], help="passed to whet")
    add("--whet", type=Path, required=True, help="the program, if not this checkout's")
    add("--json", type=Path, help="also write the results to this file")
    options = parser.parse_args()
    if unknown := set(options.peers) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(sorted(unknown))}")
    if min(options.threads, options.rounds) < 1:
        parser.error("--threads and --rounds must be at least 1")
    for path in [options.whet, *options.models]:
        if not path.exists() or not find_models(path):
            parser.error(f"{path}: no such file, or a folder without cases")
    return options


def main() -> int:
    options = parse_options()
    models = [model for path in options.models for model in find_models(path)]
    results = []
    for model in models:
        print(f"{model.name}...", file=sys.stderr, flush=True)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                results.append(benchmark(model, options, Path(scratch)))
        except (Failure, RuntimeError) as failure:
            print(f"error: {model.name}: {failure}", file=sys.stderr)
    if results:
        summary = summarize(results, options)
        print_table(results, summary)
        if options.json:
            options.json.write_text(json.dumps(summary, indent=2) + "\n")
    return 0 if len(results) == len(models) else 1


if __name__ == "__main__":
    sys.exit(main())
