"""Compiles the models of the tests, with the program that the variable WHET names."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import whet

ROOT = Path(__file__).parents[2]
WHET = os.environ.get("WHET", str(ROOT / "build/bin/whet"))

Json = dict[str, Any]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def port(name: str, *shape: int | str, dtype: str = "float32") -> Json:
    return {"name": name, "shape": shape, "type": dtype}


def node(name: str, operator: str, *inputs: object, **attributes: object) -> Json:
    return {"op": operator, "name": name, "inputs": inputs, **attributes}


def build(
    library: Path,
    inputs: Sequence[Json],
    operators: Sequence[Json],
    *flags: str,
    outputs: Sequence[str] = (),
) -> Path:
    """By default, the result of every operator is an output."""
    model = library.with_suffix(".json")
    outputs = outputs or [operator["name"] for operator in operators]
    model.write_text(
        json.dumps({"version": 1, "inputs": inputs, "operators": operators, "outputs": outputs})
    )
    output_of(WHET, "compile", model, "--quiet", "--no-check", "-o", library, *flags)
    return library


def compiled(
    folder: Path, inputs: Sequence[Json], operators: Sequence[Json], *flags: str
) -> whet.Model:
    return whet.load(build(folder / "model.so", inputs, operators, *flags))


def build_from_c(library: Path, source: str) -> Path:
    """For libraries that this release does not write, or not without other hardware."""
    library.with_suffix(".c").write_text(source)
    output_of("g++", "-x", "c", "-shared", "-fPIC", library.with_suffix(".c"), "-o", library)
    return library


def imitation(status: int = 0, target: str = '"llvm"') -> str:
    """The C source of a library with no inputs or outputs, whose call returns `status`."""
    empty: Json = {"inputs": [], "outputs": [], "sizes": [], "conditions": []}
    description = json.dumps({"version": 1, **empty, "targets": ["llvm -mcpu=future"]})
    return f"""
        const char* m_describe(void) {{ return {json.dumps(description)}; }}
        const char* m_target(void) {{ return {target}; }}
        unsigned long m_workspace_size(void) {{ return 0; }}
        unsigned long m_state_size(void) {{ return 0; }}
        void m_reset(void* state) {{}}
        int m_call(void* sizes, void* state, void* inputs, void* outputs, void* workspace) {{
          return {status};
        }}"""
