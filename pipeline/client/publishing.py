"""Sends a file's matches to a live ladder: those that it lacks, and with `sync`, what has changed."""

from collections import Counter

from ladderline.pipeline.broker.topics import REJECTS
from ladderline.pipeline.client.client import Client
from ladderline.pipeline.client.submission import refused, rejects_since
from ladderline.pipeline.sync.plan import Plan
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command


async def may_rerate(client: Client, ladder: str) -> bool:
    """It works floors out afresh, so a ladder that only looks empty, during a refill, must be spared."""
    if not client.can_command:
        return False
    home = client.broker.homes.known.get(ladder)
    return home is None or await client.catch_up(ladder, patient=False)


async def carry_out(client: Client, plan: Plan, *, wait: bool) -> Counter[str] | None:
    """If it waits, it counts the rejected matches by reason, and raises InputError for a rejected command."""
    if plan.commands:
        client.check_key()
    marks = await client.broker.ends(REJECTS)
    receipt = await client.send(plan.ladder, plan.events(), len(plan.found.new) + len(plan.commands))
    if not wait:
        return None
    await client.wait_for(receipt)
    reasons = Counter[str]()
    for _, event, reject in refused(plan.events(), await rejects_since(client, marks, plan.ladder)):
        if isinstance(event, Command):
            raise InputError(
                f"the new rows were sent, but a {event.type} command was rejected: {reject.reason}"
            )
        reasons[reject.reason] += 1
    return reasons
