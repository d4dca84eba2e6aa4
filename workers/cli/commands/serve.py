"""`serve`: the HTTP API and the ladder page."""

import click

from schemas.config import Config


@click.command()
@click.pass_obj
def serve(config: Config) -> None:
    """Serve the HTTP API and the ladder page until stopped.

    It listens on [http] host and port. Writes are off until [http] token or operator_token is set.
    """
    from workers.api.server import run_api
    from workers.process import run_process

    run_process("api", config, run_api)


COMMANDS = [serve]
