"""`worker`: one long-running process."""

import importlib
import os
from functools import partial

import click

from ladderline.schemas.config import Config

_MODULES = {
    "rater": "ladderline.workers.rater.app",
    "solver": "ladderline.workers.solver",
    "simulator": "ladderline.workers.simulator",
    "matchmaker": "ladderline.workers.matchmaker.app",
}
_BACKGROUND = 10  # on a shared machine, solves and simulations yield to rating


@click.command()
@click.argument("role", type=click.Choice(list(_MODULES)))
@click.pass_obj
def worker(config: Config, role: str) -> None:
    """Run a rater, a solver, a simulator or a matchmaker until it is stopped.

    Start as many of each as you need: they share out the ladders and the queues.

    A rater needs [commands] key, unless [commands] allow_unsigned is set. If the `matches` topic expires, a
    rater changes that or does not start, unless [kafka] allow_expiry is set.

    Like `serve`, each answers /metrics, /healthz and /readyz on [metrics] host and port. There is no login,
    so keep that port private. A failing probe gives 503 and the reason.

    /healthz fails when the process has been blocked for 5 minutes, or is connected and has made no progress
    for its stall_seconds. Idling counts as progress. /readyz also fails while it is starting, stopping,
    blocked for 30 s, or waiting for Kafka, Redis or its partitions.

    Logs are JSON lines on stderr, with `time`, `level`, `role`, `logger`, `message` and sometimes
    `traceback`. Secrets become [hidden], and control characters are escaped. A Kafka or Redis client's errors
    are warnings, each written at most once in 10 s. Messages are held until the process is ready, or for 15
    s, so that a failure to start is one plain line; [log] level = "debug" shows them at once.
    """
    from ladderline.workers.process import run_process
    from ladderline.workers.safeguards import run_safeguarded

    if role in ("solver", "simulator"):
        os.nice(_BACKGROUND)
    main = getattr(importlib.import_module(_MODULES[role]), f"run_{role}")
    run_process(role, config, partial(run_safeguarded, main) if role == "rater" else main)
