"""`serve`: the HTTP API and the ladder page."""

import click

from ladderline.cli.output import note
from ladderline.cli.servers import LADDER_FILE, held_file
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError


@click.command()
@click.pass_obj
def serve(config: Config) -> None:
    """Serve the HTTP API and the ladder page until stopped.

    It listens on [http] host and port. Writes and lobbies are off until [http] token or operator_token is
    set. On loopback, it answers only to its own names and those in [http] allowed_hosts.

    Any number of one installation's `serve` processes can share a port or a load balancer, and another
    installation's is refused. There is no TLS, rate limit or CORS header, so put a reverse proxy in front
    before you open it to a network.

    With --ladder-file, it needs no other process, and makes the file if it is missing. Unless [http]
    operator_token is set, it makes one up for this run and prints it.
    """
    if file := click.get_current_context().meta.get(LADDER_FILE):
        return _serve_file(config, file.name() or "default")
    from ladderline.workers.api.server import run_api
    from ladderline.workers.process import run_process

    return run_process("api", config, run_api)


def _serve_file(config: Config, ladder: str) -> None:
    import asyncio
    import secrets

    from msgspec.structs import replace

    from ladderline.pipeline.ladder.rehearsal import rehearse
    from ladderline.workers.api.server import serve_file

    if config.queues:
        raise InputError("queues: they need a matchmaker and its servers, so a ladder file has none")
    held = held_file(config, ladder, may_be_new=True)
    assert held
    held.begin()
    rehearse()  # or else the first result would hold up every request while the maths compiles
    token = config.http.operator_token or secrets.token_urlsafe(12)

    def announce(url: str) -> None:
        note(f"The ladder page is at {url}")
        if not config.http.operator_token:
            note(f"To enter and correct results there, sign in with the token {token}")

    asyncio.run(serve_file(replace(config, http=replace(config.http, operator_token=token)), held, announce))
