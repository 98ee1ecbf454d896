"""Times loaded models against each other, in short turns that alternate."""

import itertools
import statistics
import time
from collections.abc import Callable

from benchmark_runtimes import Inputs, Loaded

TURN_SECONDS = 0.02
IDLE_SECONDS = 0.2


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


def speedup(ours: list[float], theirs: list[float]) -> tuple[float, tuple[float, float]]:
    """The median and the range, over the rounds, of their time divided by ours."""
    ratios = [their_us / our_us for our_us, their_us in zip(ours, theirs, strict=True)]
    return statistics.median(ratios), (min(ratios), max(ratios))
