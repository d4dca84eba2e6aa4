"""`serve`: the HTTP API and the ladder page."""

import click

from ladderline.schemas.config import Config


@click.command()
@click.pass_obj
def serve(config: Config) -> None:
    """Serve the HTTP API and the ladder page until stopped.

    It listens on [http] host and port. Writes are off until [http] token or operator_token is set.
    """
    from ladderline.workers.api.server import run_api
    from ladderline.workers.process import run_process

    run_process("api", config, run_api)


COMMANDS = [serve]
