"""Synthetic matches, and a local stack to run them through."""

import os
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
# Whose workers to measure, by name. `make bench BESIDE=OLD/.venv/bin/python` adds another installation's.
BESIDE = os.getenv("BESIDE")
PYTHONS = {"Ladderline": sys.executable} | ({"Beside it": BESIDE} if BESIDE else {})


def synthetic(players: int, matches: int, days: int = 365, team_size: int = 1) -> History:
    """With 8 maps and match ids of 16 characters. Duels have 3 races; teams have parties and 2 statistics."""
    now = to_micros(datetime.now(UTC))
    history = generate(
        players=players, matches=matches, days=days, seed=1, end=now, team_size=team_size
    ).history
    return replace(history, match_id=[f"{number:016x}" for number in range(matches)])


@contextmanager
def servers(*layers: Settings) -> Iterator[Stack]:
    with (
        tempfile.TemporaryDirectory(prefix="ladderline-bench-") as directory,
        local_stack(Path(directory), *layers, workers=False) as stack,
    ):
        yield stack


@contextmanager
def running(
    stack: Stack, name: str, *arguments: str, python: str = sys.executable, **variables: str
) -> Iterator[Child]:
    """A Python module, with its log under `name`. Another installation must not import this checkout."""
    command = [python, *["-P"] * (python != sys.executable), "-m", *arguments]
    child = Child(command, stack.logs / f"{name}.log", environment=stack_environment() | variables)
    try:
        yield child
    finally:
        child.stop()


def worker(stack: Stack, role: str, name: str | None = None, python: str = sys.executable):
    return running(
        stack, name or role, "ladderline", "--config", str(stack.config_path), "worker", role, python=python
    )


def cpu_seconds(child: Child) -> float:
    return sum(psutil.Process(child.pid).cpu_times()[:2])
