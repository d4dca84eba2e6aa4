"""A player's history: their matches, and the commands that moved them, in the order that they were rated."""

import base64
import struct
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.standings.changes import widened
from ladderline.pipeline.ladder.standings.positions import position_of, present_stands
from ladderline.pipeline.rating.layouts import DEVIATION_UNIT, STAND, UNCOUNTED
from ladderline.pipeline.rating.stands import is_settled
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.views import explanations
from ladderline.pipeline.views.accounts import Account, account_of
from ladderline.pipeline.views.entries import figures_of, match_entries
from ladderline.pipeline.views.matches import read_lineups
from ladderline.pipeline.views.source import Source
from ladderline.schemas.answers.players import HistoryEntry, HistoryPage
from ladderline.schemas.errors import InputError

_AUDIT_HEAD_BYTES = 8_192  # holds all of a line but its lists, which can be thirty times longer
_LOOK_BACK = 25  # matches past a page's end that are looked at, to tell which of its own came late
_CURSOR = struct.Struct("<iid?q")
_BAD_CURSOR = "cursor: not one that this player's history gave; start again without it"


class _Cursor(NamedTuple):
    """The next rows of the player's two lists, and what those rows do not say of that moment."""

    appearance: int
    adjustment: int
    deviation: float
    settled: bool
    latest: int  # when the player's latest match was played, until it has been listed; then NEVER

    def encode(self) -> str:
        return base64.urlsafe_b64encode(_CURSOR.pack(*self)).decode()


class _AuditHead(msgspec.Struct):
    """The fields of an AuditRecord that come before `players`. Stored lines keep that order."""

    type: str
    sent_at: datetime
    reason: str | None


async def history(
    source: Source, player: str, limit: int, cursor: str | None = None, *, reasons: bool = False
) -> HistoryPage:
    """Up to `limit` matches and commands, newest first."""
    account = await account_of(source, player)
    start = await _resume(source, account, cursor) if cursor else _present(source, account)
    numbers, walked = await source.walk("appearances", start.appearance, limit + _LOOK_BACK)
    _, adjustments = await source.walk("adjustments", start.adjustment, limit)
    # A command comes just before the appearance that was stored next.
    moments = np.concatenate([numbers, adjustments["appearances"] - 0.5])
    is_match = np.argsort(-moments, kind="stable")[:limit] < len(numbers)
    played = int(is_match.sum())
    own, adjustments = walked[:played], adjustments[: len(is_match) - played]

    lineups = await read_lineups(source, own["match"])
    seen = lineups.seen_from(numbers[:played])
    earlier = await source.take("matches", walked["match"][played:])
    late, latest = _came_late(np.concatenate([lineups.matches, earlier]), played, start.latest)
    for match, came_late in zip(seen, late, strict=True):
        match.late = came_late

    # A command finds the player as sure, and as settled, as their next rated match does.
    rated = np.append(True, ~np.isnan(own["rating_before"]))
    following = np.maximum.accumulate(np.arange(played + 1) * rated)
    deviation = np.append(start.deviation, DEVIATION_UNIT * own["deviation"])[following]
    settled = np.append(start.settled, own["placement"] == 0)[following]
    at = np.cumsum(is_match)[~is_match]
    commands = iter(await _command_entries(source, adjustments, deviation[at], settled[at], reasons))
    matches = iter(match_entries(source.frame, seen, own, lineups.matches))

    rest = _Cursor(
        int(own["previous"][-1]) if played else start.appearance,
        int(adjustments["previous"][-1]) if len(adjustments) else start.adjustment,
        float(deviation[-1]),
        bool(settled[-1]),
        latest,
    )
    more = (rest.appearance, rest.adjustment) != (NONE, NONE)
    entries = [next(matches if kind else commands) for kind in is_match.tolist()]
    return HistoryPage(entries, rest.encode() if more else None)


def _came_late(matches: Rows, count: int, latest: int) -> tuple[list[bool], int]:
    """Which of the first `count` arrived after one that was played later, and the cursor's next `latest`."""
    times = matches["played_at"]
    counted = np.where(matches["status"] & UNCOUNTED, NEVER, times)
    late = times < np.maximum.accumulate(counted[::-1])[::-1]
    awaited = np.logical_and.accumulate(counted[:count] < latest)
    late = late[:count] | (awaited & (times[:count] < latest))
    return late.tolist(), latest if awaited.all() else NEVER


def _present(source: Source, account: Account) -> _Cursor:
    row, settled = account.row, bool(is_settled(account.rows, source.frame.settings)[0])
    heads = int(row["last_appearance"]), int(row["last_adjustment"])
    return _Cursor(*heads, float(row["deviation"]), settled, int(row["clock"]))


async def _resume(source: Source, account: Account, text: str) -> _Cursor:
    try:
        cursor = _Cursor(*_CURSOR.unpack(base64.urlsafe_b64decode(text)))
    except (ValueError, struct.error):
        raise InputError(_BAD_CURSOR) from None
    if not 0 <= cursor.deviation < 1e3:
        raise InputError(_BAD_CURSOR)
    for table, row in (("appearances", cursor.appearance), ("adjustments", cursor.adjustment)):
        if row != NONE and not (
            0 <= row < source.length(table) and (await source.take(table, [row]))["player"] == account.number
        ):
            raise InputError(_BAD_CURSOR)
    return cursor


async def _command_entries(
    source: Source,
    adjustments: Rows,
    deviation: NDArray[np.float64],
    settled: NDArray[np.bool_],
    reasons: bool,
) -> list[HistoryEntry]:
    if not len(adjustments):
        return []
    bounds = adjustments[["audit_start", "audit_end"]].tolist()
    lines = await source.spans(
        "audit", [(start, min(end, start + _AUDIT_HEAD_BYTES)) for start, end in bounds]
    )
    rules, stands, ends = source.frame.rules, np.zeros(len(adjustments), STAND), []
    stands["deviation"], stands["settled"] = deviation, settled
    for end in ("before", "after"):
        for field in ("rating", "skill", "peak"):
            stands[field] = widened(adjustments[f"{field}_{end}"])
        stands["granted_floor"] = adjustments[f"granted_floor_{end}"]
        ends.append([position_of(rules, fields) for fields in present_stands(rules, stands).tolist()])
    entries = []
    for line, before, after in zip(lines, *ends, strict=True):
        command = msgspec.json.decode(line.partition(b',"players":')[0] + b"}", type=_AuditHead)
        figures = figures_of(before, after)
        entries.append(
            HistoryEntry(
                cause=command.type,
                at=command.sent_at,
                before=before,
                after=after,
                reason=command.reason if reasons else None,
                figures=figures,
                explanation=explanations.of_command(command.type, before, after, figures, rules),
            )
        )
    return entries
