"""Compiles models, runs them on emulated machines with no operating system, and checks the outputs.

A case is a folder with a file model.*, folders set*/ of input_I.npy and output_I.npy, and a file
case.json. That holds `int_steps`, the largest allowed difference of an integer, and `float_rel`,
that of a float as a share of the largest expected value. The sets are consecutive calls.
"""

import argparse
import ast
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
TIME_LIMIT_SECONDS = 300
FORMATS = {"f4": "f", "i1": "b", "u1": "B", "i2": "h", "i4": "i", "i8": "q", "b1": "B"}


class Failure(Exception):
    """A case did not give its expected result."""


def call(command: Sequence[str | Path], folder: Path) -> str:
    """The output of a program that must succeed."""
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT_SECONDS,
        check=False,
    )
    if done.returncode != 0:
        raise Failure(f"{Path(command[0]).name} failed: {done.stderr.strip()[:1000]}")
    return done.stdout


def boot_qemu(machine: str, folder: Path) -> str:
    console = ["-chardev", "stdio,id=console", "-semihosting-config", "chardev=console"]
    bare = ["-nodefaults", "-display", "none"]
    return call(["qemu-system-arm", "-M", machine, *bare, *console, "-kernel", "image"], folder)


def boot_bochs(cpu: str, folder: Path) -> str:
    call(["llvm-objcopy-19", "-O", "binary", "-j", ".rom", "image", "rom"], folder)
    call(["llvm-objcopy-19", "-O", "binary", "-j", ".text", "image", "ram"], folder)
    settings = [
        f"cpu: model={cpu}, reset_on_triple_fault=0",
        "memory: guest=128, host=128",
        "romimage: file=rom",
        "optramimage1: file=ram, address=0x100000",
        "port_e9_hack: enabled=1",
        "display_library: term",
        "speaker: enabled=0",
        "sound: driver=dummy",
        "panic: action=fatal",
        "log: log",
    ]
    (folder / "bochsrc").write_text("\n".join(settings) + "\n")
    # Debian's Bochs starts in its debugger, and its status is 1 however it ends.
    done = subprocess.run(
        ["bochs", "-q", "-f", "bochsrc"],
        cwd=folder,
        env=os.environ | {"TERM": "vt100"},
        input="continue\nquit\n",
        capture_output=True,
        text=True,
        errors="replace",
        timeout=TIME_LIMIT_SECONDS,
        check=False,
    )
    if "Shutdown port" not in done.stderr:
        reason = done.stderr.rpartition("message:")[2].strip("=\n")
        raise Failure(f"Bochs stopped early: {reason}")
    return done.stdout


@dataclass(frozen=True)
class Board:
    clang_flags: list[str]
    boot: Callable[[Path], str]  # Runs the file `image` of a folder, and returns what it printed.


def cortex_m(cpu: str, machine: str, flash: int) -> Board:
    flags = ["--target=arm-none-eabihf", f"-mcpu={cpu}", f"-Wl,--defsym=flash={flash}"]
    return Board(
        [*flags, f"-T{HERE}/cortex_m.ld", f"{HERE}/cortex_m.c"], partial(boot_qemu, machine)
    )


def pc(cpu: str) -> Board:
    flags = ["--target=x86_64-linux-gnu", f"-T{HERE}/pc.ld", f"{HERE}/pc.S"]
    return Board(flags, partial(boot_bochs, cpu))


BOARDS = {
    "cortex-m4": cortex_m("cortex-m4", "mps2-an386", flash=0x400),
    "cortex-m55": cortex_m("cortex-m55", "mps3-an547", flash=0x28000000),
    "intel-skylake-server": pc("corei7_skylake_x"),
    "intel-cascade-lake": pc("corei7_icelake_u"),  # The oldest of Bochs's processors with VNNI.
    "intel-ice-lake": pc("corei7_icelake_u"),
}


@dataclass(frozen=True)
class Array:
    name: str
    kind: str
    data: bytes


def read_npy(path: Path) -> Array:
    content = path.read_bytes()
    start = 10 if content[6] == 1 else 12
    end = start + int.from_bytes(content[8:start], "little")
    header = ast.literal_eval(content[start:end].decode())
    order, kind = header["descr"][0], header["descr"][1:]
    if header["fortran_order"] or order == ">" or kind not in FORMATS:
        raise Failure(f"{path} is not a little-endian array in C order of a type that whet has")
    return Array(f"{path.parent.name}/{path.name}", kind, content[end:])


def read_arrays(folder: Path, role: str) -> list[Array]:
    count = len(list(folder.glob(f"{role}_*.npy")))
    return [read_npy(folder / f"{role}_{index}.npy") for index in range(count)]


def compare(actual: bytes, expected: Array, tolerance: dict[str, float]) -> None:
    if len(actual) != len(expected.data):
        raise Failure(f"{expected.name}: {len(actual)} bytes, expected {len(expected.data)}")
    got, want = (
        [value for (value,) in struct.iter_unpack("<" + FORMATS[expected.kind], data)]
        for data in (actual, expected.data)
    )
    allowed = tolerance["int_steps"]
    if expected.kind == "f4":
        allowed = tolerance["float_rel"] * max(map(abs, want), default=0)
    wrong = [index for index in range(len(want)) if not abs(got[index] - want[index]) <= allowed]
    if wrong:
        raise Failure(
            f"{expected.name}: {len(wrong)} of {len(want)} values differ; "
            f"[{wrong[0]}] is {got[wrong[0]]}, expected {want[wrong[0]]}"
        )


def build_image(board: Board, sets: list[Path], folder: Path) -> None:
    inputs = [array.data for data in sets for array in read_arrays(data, "input")]
    (folder / "inputs.bin").write_bytes(b"".join(inputs))
    macros = [f"-DSETS={len(sets)}", f'-DINPUT_FILE="{folder}/inputs.bin"']
    for role in ("INPUT", "OUTPUT"):
        count = len(read_arrays(sets[0], role.lower()))
        macros.append(f"-D{role}S=" + ",".join(f"PORT(MODEL_{role}_{i})" for i in range(count)))
    language = ["-std=c23", "-O1", "-Wall", "-Wextra", "-Werror", "-I."]
    bare = ["-ffreestanding", "-nostdlib", "-static", "-fuse-ld=lld"]
    sources = [f"{HERE}/harness.c", "model.o"]
    call(
        ["clang-19", *language, *bare, *macros, *board.clang_flags, *sources, "-o", "image"], folder
    )


def check(case: Path, target: str, whet_compile: list[str], folder: Path) -> str:
    """Returns the model's needs in words."""
    models = list(case.glob("model.*"))
    sets = sorted(case.glob("set*"), key=lambda path: (len(path.name), path.name))
    if not models or not sets:
        raise Failure("a case needs a file model.* and a folder set0")
    command = [*whet_compile, str(models[0]), "--target", target, "-o", "model.o", "--json"]
    sizes = json.loads(call(command, folder))
    build_image(BOARDS[target], sets, folder)

    printed = BOARDS[target].boot(folder)
    if error := re.search(r"^error (.*)", printed, re.MULTILINE):
        raise Failure(error[1])
    lines = re.findall(r"^(?:output|stack) ([0-9a-f]*)$", printed, re.MULTILINE)
    expected = [array for data in sets for array in read_arrays(data, "output")]
    if len(lines) != len(expected) + 1:
        raise Failure(f"the harness did not finish: {printed[-300:]}")
    *outputs, stack = map(bytes.fromhex, lines)
    tolerance = json.loads((case / "case.json").read_text())
    for actual, array in zip(outputs, expected):
        compare(actual, array, tolerance)
    return (
        f"{sizes['workspace_bytes']} bytes of workspace, {int.from_bytes(stack, 'little')} of "
        f"stack; {len(sizes['tasks']) - sizes['untuned']} of {len(sizes['tasks'])} tasks tuned"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="check_bare_metal",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("folders", nargs="+", type=Path, help="cases, or folders of them")
    parser.add_argument("--target", action="append", choices=BOARDS, help="default: all")
    parser.add_argument("--db", action="append", type=Path, default=[], help="a log to apply")
    parser.add_argument("--whet", type=Path, default=HERE.parents[1] / "build/bin/whet")
    options = parser.parse_args()
    cases = [path.parent for top in options.folders for path in sorted(top.rglob("case.json"))]
    if not cases:
        parser.error("these folders hold no case.json")
    logs = [f"--db={log.resolve()}" for log in options.db]
    whet_compile = [str(options.whet.resolve()), "compile", *logs]

    passed = failed = 0
    for target in options.target or BOARDS:
        for case in cases:
            with tempfile.TemporaryDirectory() as folder:
                try:
                    needs = check(case.resolve(), target, whet_compile, Path(folder))
                    print(f"ok   {target} {case.name}: {needs}", flush=True)
                    passed += 1
                except (Failure, OSError, subprocess.TimeoutExpired) as failure:
                    print(f"FAIL {target} {case.name}: {failure}", flush=True)
                    failed += 1
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
