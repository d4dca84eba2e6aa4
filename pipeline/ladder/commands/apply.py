"""Applies a command once, leaves its audit record, and says who moved."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from ladderline.pipeline.history import to_micros
from ladderline.pipeline.ladder.commands import (
    accounts,
    corrections,
    deletion,
    seeding,
    strikes,
    upkeep,
)
from ladderline.pipeline.ladder.commands.effects import Effect, conclude
from ladderline.pipeline.ladder.state.documents import AuditRecord
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas import events
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.model import ModelSettings

Handler = Callable[[Ladder, Any], Effect]

_HANDLERS: dict[type[events.Command], Handler] = {
    events.Void: strikes.void,
    events.Correct: corrections.correct,
    events.Ban: strikes.ban,
    events.Unban: strikes.unban,
    events.Merge: accounts.merge,
    events.Unmerge: accounts.unmerge,
    events.Rerate: corrections.rerate,
    events.Rename: upkeep.rename,
    events.Resort: corrections.resort,
    events.Seed: seeding.seed,
    events.SetFloor: upkeep.set_floor,
    events.Erase: upkeep.erase,
    events.Season: upkeep.season,
    events.Archive: upkeep.archive,
    events.Configure: upkeep.configure,
}


class Applied(NamedTuple):
    changes: list[RatingChange]  # empty for a repeat, and for a command that is postponed
    erased: list[str]


def fingerprint_of(command: events.Command) -> int:
    """Settings count only where they differ from their default, so a new one changes no fingerprint."""
    fields = msgspec.to_builtins(command)
    if settings := fields.get("settings"):
        defaults = list(msgspec.to_builtins(ModelSettings()).items())
        fields["settings"] = dict(setting for setting in settings.items() if setting not in defaults)
    return crc32(msgspec.json.encode(fields, order="sorted"))


def is_repeat(ladder: Ladder, command: events.Command) -> bool:
    """Raises InputError if the id was used for another command."""
    if isinstance(command, events.Configure) and command.settings == ladder.notes.configured:
        return True
    first = ladder.command_fingerprints.get(command.command_id)
    if first is not None and first != fingerprint_of(command):
        raise InputError(
            "command_id: conflict with an earlier command that has this id and different content"
        )
    return first is not None


def apply_command(
    ladder: Ladder,
    command: events.Command,
    sent_at: datetime,
    handler: Handler | None = None,
    *,
    may_wait: bool = False,
) -> Applied:
    """Raises InputError, having changed nothing, if the ladder cannot do what is asked.

    A rebuild needs the log, so its caller gives the `handler`. A void, ban or unban that `may_wait` is
    postponed if it is much work, and the caller has to `settle` it before any other kind of command.
    """
    if is_repeat(ladder, command):
        return Applied([], [])
    if ladder.is_deleted and not isinstance(command, events.Seed | events.Ban | events.Configure):
        raise InputError("ladder: it has been deleted")
    fingerprint = fingerprint_of(command)
    if isinstance(command, events.DeleteLadder):
        effect = deletion.delete_ladder(ladder, to_micros(sent_at) // 1000)
    else:
        effect = (handler or _HANDLERS[type(command)])(ladder, command)
    heading = command.command_id, command.type, sent_at, command.reason
    record = AuditRecord(*heading, effect.players, effect.match_ids, 0, fingerprint)
    ladder.command_fingerprints[command.command_id] = fingerprint
    if isinstance(command, strikes.Strike):
        strikes.postpone(ladder, record, effect)
        return Applied([] if may_wait and strikes.can_wait(ladder) else strikes.settle(ladder), [])
    before = effect.before.narrowed(ladder, effect.players)
    return Applied(
        conclude(ladder, record, before, effect.players, in_ledger=effect.in_ledger), effect.erased
    )
