"""One model in several threads, and on both sides of a fork."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import whet
from workbench import build, build_from_c, imitation, node, port

WIDTH = 256
MOST_ROWS = 64
THREADS = 4
PATIENCE_SECONDS = 60


@pytest.fixture(scope="module", params=[1, 2], ids=["unthreaded", "threaded"])
def model(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> whet.Model:
    """Has tensors in its workspace, which calls would spoil for each other if they shared it."""
    weights = {"shape": [WIDTH, WIDTH], "seed": 1}
    operators = [node(f"x{i + 1}", "dense", f"x{i}", weights) for i in range(3)]
    inputs = [port("x0", "rows", WIDTH)]
    flags = [f"--dim=rows=1..{MOST_ROWS}", f"--threads={request.param}"]
    library = tmp_path_factory.mktemp("layers") / "model.so"
    build(library, inputs, operators, *flags, outputs=["x3"])
    assert (b"libgomp" in library.read_bytes()) == (request.param > 1)
    return whet.load(library)


def answer(model: whet.Model, rows: int) -> bytes:
    values = np.random.default_rng(rows).random((rows, WIDTH), np.float32)
    return model.run({"x0": values})["x3"].tobytes()


def test_threads_get_the_answers_that_one_thread_gets(model: whet.Model) -> None:
    calls = list(range(1, MOST_ROWS + 1)) * THREADS
    with ThreadPoolExecutor(THREADS) as pool:
        answers = list(pool.map(lambda rows: answer(model, rows), calls))
    assert answers == [answer(model, rows) for rows in calls]


def test_parent_and_child_both_run_after_a_fork(model: whet.Model) -> None:
    expected = answer(model, MOST_ROWS)

    def check() -> None:
        for _ in range(20):
            assert answer(model, MOST_ROWS) == expected

    child = multiprocessing.get_context("fork").Process(target=check, daemon=True)
    child.start()
    check()
    child.join(PATIENCE_SECONDS)
    assert child.exitcode == 0


def test_calls_overlap_each_in_its_own_aligned_workspace(tmp_path: Path) -> None:
    meeting = f"""
        #include <stdint.h>
        #include <unistd.h>
        static _Atomic int arrived;
        static _Atomic uintptr_t workspaces[2];
        int m_call(void* sizes, void* state, void* inputs, void* outputs, void* workspace) {{
          workspaces[arrived++] = (uintptr_t)workspace;
          for (int waited = 0; !workspaces[0] || !workspaces[1]; ++waited) {{
            if (waited > {PATIENCE_SECONDS} * 1000) return -1;
            usleep(1000);
          }}
          return workspaces[0] != workspaces[1] && (uintptr_t)workspace % 64 == 0 ? 0 : -2;
        }}"""
    source = imitation().replace("m_call", "unused") + meeting
    model = whet.load(build_from_c(tmp_path / "m.so", source))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(model.run, [{}, {}])) == [{}, {}]
