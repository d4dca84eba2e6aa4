"""`revoke-key`: stops a signing key from counting."""

import click

from ladderline.cli.options import result_format
from ladderline.cli.output import print_result
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError


@click.command("revoke-key")
@click.argument("number", type=click.IntRange(min=1), required=False)
@click.option("--yes", is_flag=True, help="Confirm it. A revocation cannot be undone.")
@result_format
@click.pass_obj
def revoke_key(config: Config, number: int | None, yes: bool, output: str) -> None:
    """Refuse whatever an old signing key signs from now on. What it has signed stays valid.

    First give every process a new `commands.key`, and move the old one to `commands.old_keys`. NUMBER is its
    place there, from 1, and may be left out if it is the only one.
    """
    import asyncio

    from ladderline.pipeline.broker.broker import open_broker
    from ladderline.pipeline.broker.signatures import key_id, revoke

    old = config.commands.old_keys
    if not old:
        raise InputError("commands.old_keys is empty; set a new commands.key, and move the old one there")
    if (number or 1) > len(old) or (number is None and len(old) > 1):
        raise InputError(f"say which of commands.old_keys to revoke, from 1 to {len(old)}")
    key = old[(number or 1) - 1]
    if not yes:
        raise InputError(f"revoking key {key_id(key)} cannot be undone; add --yes")

    async def run() -> dict[int, int]:
        async with open_broker(config) as broker:
            return await revoke(config.commands, broker.homes, key)

    offsets = asyncio.run(run())
    print_result(
        {"key_id": key_id(key), "refused_from": offsets},
        output,
        f"Key {key_id(key)} is revoked. Keep it in old_keys, for what it signed before.",
    )
