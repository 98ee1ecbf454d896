"""Prints the results of races as Markdown."""

import platform
import re
from pathlib import Path


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(first: str, *others: str) -> None:
    print_row(first, *others)
    print_row("---", *["--:"] * len(others))


def format_model(name: str, threads: int, usual_threads: int) -> str:
    return name if threads == usual_threads else f"{name} (threads: {threads})"


def format_us(us: float) -> str:
    decimals = 2 if us < 10 else 1 if us < 1000 else 0
    return f"{us:,.{decimals}f}"


def format_range(bounds: tuple[float, float]) -> str:
    return "{:.2f} to {:.2f}".format(*bounds)


def cpu_name() -> str:
    text = Path("/proc/cpuinfo").read_text()
    facts = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    # A virtual machine's brand says little, so the numbers go with it.
    form = "{model name} (family {cpu family}, model {model})"
    return form.format_map(facts) if len(facts) == 3 else platform.machine()
