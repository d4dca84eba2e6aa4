"""Runs the named benchmarks, or all of them, each in a process of its own and one at a time."""

import os
import subprocess
import sys
from pathlib import Path

import click

NAMES = (
    *("engine", "command_line", "solve", "particles", "queue", "day", "library", "ladder_file"),
    *("api", "pipeline", "matchmaker", "ladders", "scale", "years"),
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option(
    "--history",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A real history for `engine` and `command_line`, in place of a synthetic one.",
)
def main(names: tuple[str, ...], history: Path | None) -> None:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as the `ladderline` command sets it
    for name in names or NAMES:
        print(f"\n== {name}", flush=True)
        given = [history] if history and name in ("engine", "command_line") else []
        subprocess.run(
            [sys.executable, "-u", "-m", f"benchmarks.{name}", *given], check=True, env=environment
        )


main()
