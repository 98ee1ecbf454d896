"""The last step of `check_install wheel`, which runs it where the wheel is installed.

usage: check_wheel.py INPUT.npy EXPECTED.npy LIBRARY UNTHREADED THREADED

The last two are libraries of one int8 model.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import whet
from numpy.typing import NDArray

BAD_USAGE = 2


def answer(model: whet.Model, values: NDArray[np.generic]) -> NDArray[np.generic]:
    return model.run({model.inputs[0].name: values})[model.outputs[0].name]


def check_threads(unthreaded: whet.Model, threaded: whet.Model) -> None:
    shape = [int(size) for size in threaded.inputs[0].shape]
    values = np.random.default_rng(0).integers(-128, 128, shape, np.int8)
    np.testing.assert_array_equal(answer(threaded, values), answer(unthreaded, values))
    assert "whet_programs/lib/libgomp" in Path("/proc/self/maps").read_text()


def check_launcher() -> None:
    """The programs are started through Python, of which nothing may show."""
    usage = subprocess.run(["whet", "--no-such-flag"], stderr=subprocess.DEVNULL, check=False)
    assert usage.returncode == BAD_USAGE

    def ignored_signals(program: str | Path) -> set[signal.Signals]:
        # The worker greets, and then waits for a request.
        with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
            assert worker.stdout is not None and worker.stdout.read(1)
            assert Path(os.readlink(f"/proc/{worker.pid}/exe")).name == "whet-worker"
            status = Path(f"/proc/{worker.pid}/status").read_text()
            worker.communicate()
        mask = int(status.partition("SigIgn:")[2].split()[0], 16)
        return {number for number in signal.Signals if mask >> (number - 1) & 1}

    plain = Path(whet.__file__).parents[1] / "whet_programs/bin/whet-worker"
    assert ignored_signals("whet-worker") == ignored_signals(plain)


def main(given: str, expected: str, library: str, unthreaded: str, threaded: str) -> None:
    np.testing.assert_array_equal(answer(whet.load(library), np.load(given)), np.load(expected))
    print(f"whet.load gives the expected output, in Python {sys.version.split()[0]}")
    check_threads(whet.load(unthreaded), whet.load(threaded))
    check_launcher()


if __name__ == "__main__":
    main(*sys.argv[1:])
