"""`up`: the whole pipeline on this machine."""

from contextlib import suppress
from pathlib import Path

import click


@click.command()
@click.option(
    "--dir",
    "directory",
    type=click.Path(path_type=Path),
    default=".ladderline",
    show_default=True,
    metavar="DIR",
    help="Holds the data, the logs and the config file.",
)
@click.option("--no-workers", is_flag=True, help="Run only Kafka and Redis.")
@click.pass_context
def up(context: click.Context, directory: Path, no_workers: bool) -> None:
    """Run a local Kafka, Redis and every worker, until Ctrl-C.

    DIR/ladderline.toml appears once all is ready: give it to other commands with --config. Data in DIR
    survives a restart.
    """
    from ladderline.cli.output import note
    from ladderline.stack.local import local_stack
    from ladderline.stack.settings import overriding_variables, read_settings

    source = context.find_root().params["config"]
    settings = read_settings(source).unwrap() if source else {}
    if ignored := overriding_variables():
        note(f"The stack ignores {', '.join(ignored)}, but other commands obey. Unset to use this stack.")
    note(f"Starting in {directory}")
    with suppress(KeyboardInterrupt), local_stack(directory, settings, workers=not no_workers) as stack:
        note(f"Kafka   {stack.config.kafka.bootstrap_servers[0]}")
        note(f"Redis   {stack.config.redis.url}")
        if not no_workers:
            note(f"Page    {stack.url}")
        note(f"Config  {stack.config_path}")
        note(f"Logs    {stack.logs}")
        note("Ready. Ctrl-C stops it.")
        stack.wait()


COMMANDS = [up]
