"""What the benchmarks share: a timer, and a line saying where the figures come from."""

import os
import platform
import time
from importlib.metadata import version

from threadpoolctl import threadpool_info


def best_time(function, seconds=1.5):
    """The quickest of at least two runs, repeated for about `seconds`, and the last result."""
    # BLAS threads spin for a moment after the previous contestant's last call.
    time.sleep(0.2)
    times = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def describe_machine(*packages):
    kernels = {pool.get("architecture") for pool in threadpool_info() if pool["user_api"] == "blas"}
    versions = ", ".join(f"{name} {version(name)}" for name in ("numpy", *packages))
    print(
        f"{os.cpu_count()} cores, {platform.machine()}, BLAS kernel {'/'.join(map(str, kernels))}, "
        f"Python {platform.python_version()}, {versions}\n"
    )
