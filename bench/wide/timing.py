"""Times a peer as timing.R times tnr. A script's first argument is the number of threads."""

import os
import sys
import time
from collections.abc import Callable

THREADS = int(sys.argv[1])
clock = time.process_time if os.environ.get("TNR_BENCH_CLOCK") == "cpu" else time.perf_counter


def report(peer: str, work: Callable[[], object]) -> None:
    """Prints the seconds of the first call, and of the best of three later rounds."""

    def timed(calls: int) -> float:
        start = clock()
        for _ in range(calls):
            work()
        return (clock() - start) / calls

    first = timed(1)
    calls = 1
    while (best := timed(calls)) * calls < 0.1:
        calls *= 4
    print(peer, first, min(best, timed(calls), timed(calls)), sep="\t", flush=True)
