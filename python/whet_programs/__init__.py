"""Starts the programs that the wheel has in bin/. It is apart from `whet`, which loads numpy."""

import os
import signal
import sys
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, which the program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "bin", name)
    os.execv(program, [name, *sys.argv[1:]])


def whet() -> NoReturn:
    _become("whet")


def worker() -> NoReturn:
    _become("whet-worker")
