"""Applies a command once, leaves its audit record, and says who moved."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
import numpy as np

from ladderline.pipeline.ladder.changes import Before, labelled_changes, moves_since
from ladderline.pipeline.ladder.commands import accounts, corrections, deletion, rerating, upkeep
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.documents import AuditRecord
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.released import FIRST_DEFAULTS
from ladderline.pipeline.ladder.standings import is_listed
from ladderline.pipeline.rating.tables import take
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas import events
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.model import ModelSettings

Handler = Callable[[Ladder, Any], Effect]

_HANDLERS: dict[type[events.Command], Handler] = {
    events.Void: corrections.void,
    events.Correct: corrections.correct,
    events.Ban: accounts.ban,
    events.Unban: accounts.unban,
    events.Merge: accounts.merge,
    events.Unmerge: accounts.unmerge,
    events.Rerate: rerating.rerate,
    events.DeleteLadder: deletion.delete_ladder,
    events.Rename: upkeep.rename,
    events.Resort: corrections.resort,
    events.Seed: upkeep.seed,
    events.SetFloor: upkeep.set_floor,
    events.Erase: upkeep.erase,
    events.Season: upkeep.season,
    events.Configure: upkeep.configure,
}
# A replay nudges the ladder-wide weights, and with them nearly everyone. Histories list only what shows.
_NOTICEABLE = 0.05 / POINTS


class Applied(NamedTuple):
    changes: list[RatingChange]  # empty for a repeat
    erased: list[str]


def fingerprint_of(command: events.Command) -> int:
    """Settings count only where they differ from any default, so a new one changes no fingerprint."""
    fields = msgspec.to_builtins(command)
    if settings := fields.get("settings"):
        defaults = [*msgspec.to_builtins(ModelSettings()).items(), *FIRST_DEFAULTS.items()]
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
    ladder: Ladder, command: events.Command, sent_at: datetime, handler: Handler | None = None
) -> Applied:
    """Raises InputError, having changed nothing, if the ladder cannot do what is asked.

    A rebuild needs the log, so its caller gives the `handler`.
    """
    if is_repeat(ladder, command):
        return Applied([], [])
    upgrade = command.upgrade if isinstance(command, events.Rerate) else None
    if upgrade and not rerating.completes_upgrade(ladder, command, upgrade):  # type: ignore[arg-type]
        return Applied([], [])
    if ladder.is_deleted and not isinstance(command, events.Seed | events.Ban | events.Configure):
        raise InputError("ladder: it has been deleted")
    fingerprint = fingerprint_of(command)
    effect = (handler or _HANDLERS[type(command)])(ladder, command)
    ladder.state.players.touch(effect.before.players)
    progress = ladder.progress
    progress.revision += 1
    progress.solve_id, progress.unsolved = None, len(ladder.state.matches) > 0

    named = effect.players
    if upgrade:  # everyone, so that it does not matter what a refill had made of them until now
        named = np.flatnonzero(is_listed(ladder.state.players.rows)).tolist()
        rows = effect.before.rows[named]
        effect = replace(effect, before=effect.before._replace(players=np.array(named, np.int64), rows=rows))
    moves = moves_since(ladder, effect.before, named=named)
    record = AuditRecord(
        command.command_id,
        command.type,
        sent_at,
        command.reason,
        effect.players,
        effect.match_ids,
        len(moves),
        fingerprint,
    )
    line, start = msgspec.json.encode(record) + b"\n", len(ladder.audit)
    ladder.audit.add(len(line))[:] = np.frombuffer(line, np.uint8)
    ladder.command_fingerprints[command.command_id] = fingerprint
    if not effect.in_ledger:
        _write_adjustments(ladder, effect.before, start)
    return Applied(labelled_changes(ladder, command.type, moves, command.command_id), effect.erased)


def _write_adjustments(ladder: Ladder, before: Before, audit_start: int) -> None:
    players = ladder.state.players.rows
    was, now = before.rows, take(players, before.players)
    noticed = (
        (np.abs(now["rating"] - was["rating"]) >= _NOTICEABLE)
        | (np.abs(now["skill"] - was["skill"]) >= _NOTICEABLE)
        | (now["floor"] != was["floor"])
    )
    who, first = before.players[noticed], len(ladder.adjustments)
    adjustments = ladder.adjustments.add(len(who))
    adjustments["player"], adjustments["previous"] = who, players["last_adjustment"][who]
    adjustments["appearances"] = len(ladder.state.appearances)
    adjustments["audit_start"], adjustments["audit_end"] = audit_start, len(ladder.audit)
    for field in ("rating", "skill", "floor"):
        adjustments[f"{field}_before"], adjustments[f"{field}_after"] = (
            was[field][noticed],
            now[field][noticed],
        )
    players["last_adjustment"][who] = np.arange(first, first + len(who))
