"""A player's history: their matches, the commands that moved them, and the solves in between.

Matches and commands are stored. A solve's correction is whatever step is left between two of them.
"""

import base64
import math
import struct
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np

from ladderline.pipeline.ladder.standings import positions
from ladderline.pipeline.ladder.tiers import Stand
from ladderline.pipeline.rating.layouts import DEVIATION_UNIT, GAIN_UNIT, NO_FLOOR
from ladderline.pipeline.rating.tables import NONE, Row, Rows
from ladderline.pipeline.rating.units import POINTS, to_points
from ladderline.pipeline.views import explanations
from ladderline.pipeline.views.accounts import Account, account_of
from ladderline.pipeline.views.matches import read_matches
from ladderline.pipeline.views.source import Source
from ladderline.schemas.api import HistoryEntry, HistoryPage, PlayedMatch
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import Why
from ladderline.schemas.model import ModelSettings

_NOTICEABLE = 0.05 / POINTS  # replays leave smaller steps than this unrecorded
_AUDIT_HEAD_BYTES = 8_192  # holds all of a line but its lists, which can be thirty times longer
_CURSOR = struct.Struct("<iidhdd")
_BAD_CURSOR = "cursor: not one that this player's history gave; start again without it"


class _Stand(NamedTuple):
    """Where the player stood at some moment, as stored."""

    rating: float
    floor: int
    skill: float
    deviation: float


class _Cursor(NamedTuple):
    """The next rows of the player's two lists, and where the player stood after both."""

    appearance: int
    adjustment: int
    stand: _Stand

    def encode(self) -> str:
        return base64.urlsafe_b64encode(_CURSOR.pack(self.appearance, self.adjustment, *self.stand)).decode()


class _Step(NamedTuple):
    entry: HistoryEntry
    before: _Stand
    after: _Stand


class _AuditHead(msgspec.Struct):
    """The fields of an AuditRecord that come before `players`. Stored lines keep that order."""

    type: str
    sent_at: datetime
    reason: str | None


async def history(
    source: Source, player: str, limit: int, cursor: str | None = None, *, reasons: bool = False
) -> HistoryPage:
    """Up to `limit` matches and commands, newest first, and the solves that followed them."""
    account = await account_of(source, player)
    start = await _resume(source, account, cursor) if cursor else _present(account.row)
    numbers, sides = await source.walk("appearances", start.appearance, limit)
    _, adjustments = await source.walk("adjustments", start.adjustment, limit)
    # A command comes just before the appearance that was stored next.
    moments = np.concatenate([numbers, adjustments["appearances"] - 0.5])
    order = np.argsort(-moments, kind="stable")[:limit]
    played = int((order < len(numbers)).sum())
    matches = await read_matches(source, numbers[:played], sides[:played])
    commands = await _audit_heads(source, adjustments[: len(order) - played])

    steps: list[_Step] = []
    later = start.stand
    for at in order.tolist():
        if at < len(numbers):
            step = _match_step(sides[at], matches.others[at], matches.rows[at], matches.described[at], later)
        else:
            step = _command_step(adjustments[at - len(numbers)], commands[at - len(numbers)], later, reasons)
        if abs(step.after.rating - later.rating) >= _NOTICEABLE or step.after.floor != later.floor:
            steps.append(_Step(_entry("solve", None), step.after, later))
        steps.append(step)
        later = step.before
    _explain(steps, source.frame.settings)

    rest = _Cursor(
        int(sides["previous"][played - 1]) if played else start.appearance,
        int(adjustments["previous"][len(commands) - 1]) if commands else start.adjustment,
        later,
    )
    more = (rest.appearance, rest.adjustment) != (NONE, NONE)
    return HistoryPage([step.entry for step in steps], rest.encode() if more else None)


def _present(row: Row) -> _Cursor:
    stand = _Stand(*(row[field].item() for field in _Stand._fields))
    return _Cursor(int(row["last_appearance"]), int(row["last_adjustment"]), stand)


async def _resume(source: Source, account: Account, text: str) -> _Cursor:
    try:
        appearance, adjustment, *stand = _CURSOR.unpack(base64.urlsafe_b64decode(text))
    except (ValueError, struct.error):
        raise InputError(_BAD_CURSOR) from None
    if not all(abs(number) < 1e9 for number in stand):
        raise InputError(_BAD_CURSOR)
    for table, row in (("appearances", appearance), ("adjustments", adjustment)):
        if row != NONE and not (
            0 <= row < source.length(table) and (await source.take(table, [row]))["player"] == account.number
        ):
            raise InputError(_BAD_CURSOR)
    return _Cursor(appearance, adjustment, _Stand(*stand))


async def _audit_heads(source: Source, adjustments: Rows) -> list[_AuditHead]:
    bounds = adjustments[["audit_start", "audit_end"]].tolist()
    lines = await source.spans(
        "audit", [(start, min(end, start + _AUDIT_HEAD_BYTES)) for start, end in bounds]
    )
    return [msgspec.json.decode(line.partition(b',"players":')[0] + b"}", type=_AuditHead) for line in lines]


def _entry(cause: str, at: datetime | None) -> HistoryEntry:
    return HistoryEntry(cause=cause, at=at, before=None, after=None, explanation=[])


def _command_step(row: Row, command: _AuditHead, later: _Stand, reasons: bool) -> _Step:
    entry = _entry(command.type, command.sent_at)
    entry.reason = command.reason if reasons else None
    before, after = (
        _Stand(
            float(row[f"rating_{end}"]), int(row[f"floor_{end}"]), float(row[f"skill_{end}"]), later.deviation
        )
        for end in ("before", "after")
    )
    return _Step(entry, before, after)


def _match_step(own: Row, other: Row, match: Row, described: PlayedMatch, later: _Stand) -> _Step:
    entry = _entry("match", described.played_at)
    entry.match = described
    if math.isnan(own["rating_before"]):
        entry.explanation = explanations.of_unrated(described)
        return _Step(entry, later, later)
    floor = int(own["floor"])
    deviation = DEVIATION_UNIT * int(own["deviation"])
    before = _Stand(float(own["rating_before"]), floor, float(own["skill"]), deviation)
    after = _Stand(float(own["rating_after"]), floor, later.skill, later.deviation)
    if described.corrected:  # the step was taken on a result that is no longer stored
        return _Step(entry, before, after)

    offset, expected = float(own["offset"]), float(own["expected"])
    lead = before.rating - float(other["rating_before"]) + offset  # NaN if the opponent has been merged
    why = entry.why = Why(
        result=int(own["half_points"]) / 2,
        expected=expected,
        score_expected=expected if math.isnan(lead) else (1 + math.tanh(lead / 2)) / 2,
        context_offset=POINTS * offset + 0.0,
        rematch_weight=float(match["weight"]),
        importance=float(str(match["importance"])),
        gain=GAIN_UNIT * int(own["gain"]),
        floor=None if floor == NO_FLOOR else floor,
        below_floor=0.0 if floor == NO_FLOOR else max(0.0, floor - to_points(after.rating)),
    )
    push = (why.result - why.score_expected) * why.rematch_weight * why.importance * why.gain
    # Below this, the rounding of the stored numbers would swamp the quotient.
    if abs(push) > 1e-3 and not math.isnan(lead) and (after.rating - before.rating) * push > 0:
        entry.k_factor = POINTS * (after.rating - before.rating) / push
    return _Step(entry, before, after)


def _explain(steps: list[_Step], settings: ModelSettings) -> None:
    """Gives each step that moved the player its positions and its words."""
    moving = [step for step in steps if not step.entry.explanation]
    if not moving:
        return
    columns = zip(*(stand for step in moving for stand in (step.before, step.after)), strict=True)
    ends = iter(positions(settings, Stand(*map(np.array, columns), np.ones(2 * len(moving), np.bool_))))
    for entry, before, after in moving:
        entry.before, entry.after = next(ends), next(ends)
        move = explanations.Move(entry.before, entry.after, to_points(before.rating), to_points(after.rating))
        entry.explanation = explanations.of_entry(entry, move, settings)
