"""`worker`: one long-running process."""

import importlib
import os

import click

from ladderline.schemas.config import Config

_MODULES = {
    "rater": "ladderline.workers.rater.app",
    "solver": "ladderline.workers.solver",
    "simulator": "ladderline.workers.simulator",
}
_BACKGROUND = 10  # on a shared machine, solves and simulations yield to rating


@click.command()
@click.argument("role", type=click.Choice(list(_MODULES)))
@click.pass_obj
def worker(config: Config, role: str) -> None:
    """Run a rater, a solver or a simulator until it is stopped.

    Start as many of each as you need: they share out the ladders.
    """
    from ladderline.workers.process import run_process

    if role != "rater":
        os.nice(_BACKGROUND)
    run_process(role, config, getattr(importlib.import_module(_MODULES[role]), f"run_{role}"))


COMMANDS = [worker]
