"""Synthetic matches, and a local stack to run them through."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import psutil

from ladderline.pipeline.history import History, to_micros
from ladderline.pipeline.synthetic import generate
from ladderline.stack.child import Child
from ladderline.stack.local import Stack, local_stack
from ladderline.stack.settings import Settings, stack_environment

LADDER = "default"


def synthetic(players: int, matches: int, days: int = 365) -> History:
    """With 3 races, 8 maps, and match ids of 16 characters."""
    now = to_micros(datetime.now(UTC))
    history = generate(players=players, matches=matches, days=days, seed=1, end=now).history
    return replace(history, match_id=[f"{number:016x}" for number in range(matches)])


@contextmanager
def servers(*layers: Settings) -> Iterator[Stack]:
    with (
        tempfile.TemporaryDirectory(prefix="ladderline-bench-") as directory,
        local_stack(Path(directory), *layers, workers=False) as stack,
    ):
        yield stack


@contextmanager
def running(stack: Stack, name: str, *arguments: str, **variables: str) -> Iterator[Child]:
    """A Python module, with its log under `name`."""
    command = [sys.executable, "-m", *arguments]
    child = Child(command, stack.logs / f"{name}.log", environment=stack_environment() | variables)
    try:
        yield child
    finally:
        child.stop()


def worker(stack: Stack, role: str, name: str | None = None):
    return running(stack, name or role, "ladderline", "--config", str(stack.config_path), "worker", role)


def cpu_seconds(child: Child) -> float:
    return sum(psutil.Process(child.pid).cpu_times()[:2])
