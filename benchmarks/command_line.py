"""Whole processes. With the kernels already compiled, each time is the least of several runs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workload import PYTHONS, servers, worker

LADDERLINE = [sys.executable, "-m", "ladderline"]


def seconds(*arguments: str | Path, runs: int = 1) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run([*LADDERLINE, *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return min(times)


def first_rate(python: str) -> float:
    """Of 1,000 duels, with nothing compiled."""
    with tempfile.TemporaryDirectory() as folder:
        short = Path(folder, "short.csv")
        short.write_bytes(subprocess.check_output([*LADDERLINE, "sample", "--matches", "1000"]))
        environment, started = os.environ | {"NUMBA_CACHE_DIR": folder}, time.perf_counter()
        command = [python, "-P", "-m", "ladderline", "rate", short]
        subprocess.run(command, check=True, capture_output=True, env=environment)
        return time.perf_counter() - started


def measure(history: Path) -> None:
    for name, python in PYTHONS.items():
        print(f"{name}: the first rate after an install: {first_rate(python):.1f} s")
    print(f"ladderline --help: {seconds('--help', runs=10):.2f} s")
    print(f"rate {history.name}: {seconds('rate', history, '--format', 'json', runs=4):.1f} s")
    with servers() as stack, worker(stack, "rater"):
        config = ("--config", stack.config_path)
        print(
            f"publish --wait, with the rater starting: {seconds(*config, 'publish', history, '--wait'):.1f} s"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(sys.argv[1]) if sys.argv[1:] else Path(folder, "sample.csv")
        if not sys.argv[1:]:
            sample = ("sample", "--players", "1000", "--matches", "300000", "--days", "3000")
            path.write_bytes(subprocess.check_output([*LADDERLINE, *sample]))
        measure(path)
