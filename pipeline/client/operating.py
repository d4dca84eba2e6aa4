"""Carries out an operator's command: checks it, then tries it on a copy or sends it."""

import time
from collections.abc import Callable

from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.entry.parts import checked_parts
from ladderline.pipeline.entry.typos import check_names, matches_named, unseen_matches
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.commands.apply import is_repeat
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.errors import InputError, NotRatedYet
from ladderline.schemas.events import Ban, Command, Merge, Rebuild, Seed, Unban, Unmerge
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.operating import Report, moves_in

_FOR_CHECKS = ("ladder", "players", "matches", "appearances", "match_ids", "audit")


async def dry_run(client: Ladders, command: Command) -> Report:
    """Who would move if the command were sent as it is. Nothing is sent.

    Raises InputError with the reason for which the rater would refuse it. It holds the whole ladder in
    memory, and may take as long as the command does.
    """
    return await operate(client, command.ladder, type(command), lambda _: command, dry=True, unseen=True)


async def operate(
    client: Ladders,
    ladder: str,
    kind: type[Command],
    make: Callable[[Ladder], Command],
    *,
    dry: bool,
    unseen: bool,
    wait: bool = True,
) -> Report:
    """`make` is given a copy of the ladder. Unless `unseen`, a name that it lacks is taken for a typo."""
    if kind is Rebuild or not dry:  # to try a rebuild is to check the log's signatures
        await client.check_can_command(ladder)
    copy = await client.copy(ladder, None if dry else _FOR_CHECKS, may_be_new=unseen or kind is Seed)
    command = make(copy)
    parts = [part for part in checked_parts(command, int(time.time() * 1000)) if not is_repeat(copy, part)]
    for part in () if unseen else parts:
        check_names(copy, part)
    waiting = unseen_matches(copy, matches_named(command))
    report = Report(ladder, command.type, command.command_id, "repeat", waiting, [])
    if copy.notes.sealed and kind in (Ban, Unban, Merge, Unmerge):
        report.sealed_before = to_datetime(copy.notes.cut)
    if not parts:
        return report
    if dry:
        changes = [change for part in parts for change in await client.try_out(copy, part)]
        report.status, report.moved = "dry-run", moves_in(changes)
    elif not wait:
        for _, reason in await client.deliver(ladder, lambda: parts, len(parts), wait=False) or ():  # type: ignore[arg-type, return-value]
            raise InputError(f"rejected: {reason}")
        report.status = "sent"
    elif changes := await _apply(client, command, parts):
        report.status, report.moved = "applied", moves_in(changes)
    return report


async def _apply(client: Ladders, command: Command, parts: list[Command]) -> list[RatingChange]:
    """Raises InputError if the rater refuses any part."""
    try:
        done = await client.submit(command.ladder, parts)
    except NotRatedYet as error:
        raise NotRatedYet(f"{error}; the command's id is {quoted(command.command_id)}") from None
    if not done.rejects:
        return done.changes
    place = min(done.rejects)
    if len(done.rejects) == len(parts):
        raise InputError(f"rejected: {done.rejects[place]}")
    raise InputError(
        f"{len(parts) - len(done.rejects)} of {len(parts)} parts were applied, and "
        f"{quoted(parts[place].command_id)} was rejected: {done.rejects[place]}"
    )
