"""The standings as one list: everyone's or some players', now or as they stood at an earlier time."""

import copy
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime, time

import msgspec
import numpy as np
from msgspec.structs import asdict

from ladderline.pipeline.history import to_micros
from ladderline.pipeline.ladder.corrections.replay import Replay
from ladderline.pipeline.ladder.sealing.afresh import SealedPages, rate_sealed_afresh
from ladderline.pipeline.ladder.standings.rows import standings_of
from ladderline.pipeline.ladder.state.ladder import Ladder, read_audit
from ladderline.pipeline.ladder.state.order import rating_order, turn_places
from ladderline.pipeline.rating.layouts import UNCOUNTED, VOID
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.views.accounts import account_of
from ladderline.pipeline.views.search import EVERYONE, Filter, passing
from ladderline.pipeline.views.source import MemorySource, NotFound, Source
from ladderline.schemas.answers.board import FilteredStanding
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import Standing

AROUND = 11  # rows, unless more or fewer are asked for


async def standings(
    source: Source, wanted: Filter = EVERYONE, around: str | None = None, top: int | None = None
) -> list[Standing]:
    """Best first, and equals by id. `top` rows lead the list, or have the player `around` in their middle."""
    players = await source.rows("players")
    ids, names = await source.names(range(len(players)))
    rows = standings_of(source.frame, players, ids, names)
    if wanted != EVERYONE:
        chosen = {ids[number] for number in (await passing(source, wanted)).tolist() if number < len(ids)}
        kept = (row for row in rows if row.player in chosen)
        rows = [FilteredStanding(**asdict(row), place=place) for place, row in enumerate(kept, 1)]
    if around is None:
        return rows[:top]
    account, size = await account_of(source, around), top or AROUND
    at = next((at for at, row in enumerate(rows) if row.player == account.id), None)
    if at is None:
        raise NotFound(f"the player {around!r} is not in these standings")
    return rows[max(0, min(at - size // 2, len(rows) - size)) :][:size]


def moment_of(given: datetime | date | str, field: str = "at") -> datetime:
    """A date means its last moment. A time that names no zone is in UTC."""
    try:
        text = given if isinstance(given, str) else given.isoformat()
        moment = datetime.fromisoformat(text)
        if len(text) <= len("2026-03-01"):
            moment = datetime.combine(moment, time.max)
    except (AttributeError, ValueError):
        raise InputError(f"{field}: {given!r:.60} is not a date or a time, such as 2026-03-01") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def as_it_stood(ladder: Ladder, moment: datetime, sealed: SealedPages | None = None) -> Source:
    """Enough for the standings. The matches played by then are rated again, and the ladder is not changed.

    Matches that have since been corrected, voided or banned count as they do now. A moment before the
    cut needs the `sealed` matches.
    """
    if is_sealed := to_micros(moment) < ladder.notes.cut:
        assert sealed
        ladder = _opening_at(ladder, to_micros(moment), sealed)
    order, audit = rating_order(ladder), read_audit(ladder.audit.rows)
    matches = ladder.state.matches.rows
    is_later = matches["played_at"][order] > to_micros(moment)
    if not (is_sealed or is_later.any()) and all(record.sent_at <= moment for record in audit):
        return MemorySource(ladder)
    count = int(np.flatnonzero(~is_later).max(initial=-1)) + 1
    too_late = order[:count][is_later[:count] & (matches["status"][order[:count]] & UNCOUNTED == 0)]

    # A season that ended right after the last of those matches may have ended after the moment.
    ended = sum(record.type == "season" and record.sent_at <= moment for record in audit)
    turns = [turn for turn in ladder.notes.turns if turn.is_sealed]
    seasons = sum(turn.settings is None for turn in turns)
    for place, turn in turn_places(ladder):
        seasons += turn.settings is None
        if place > count or (place == count and turn.settings is None and seasons > ended):
            break
        turns.append(turn)
    earlier = copy.copy(ladder)
    earlier.notes = msgspec.structs.replace(ladder.notes, turns=turns)
    replay = Replay(earlier, len(matches), flipped=too_late)
    replay.advance(earlier, count)

    players, now = replay.state.players.rows, ladder.state.players.rows
    for field in ("banned", "merged_into", "group", "erased"):
        players[field] = now[field]
    players["seed"][players["matches"] == 0] = np.nan  # so only those who had played are listed
    # In order, so each player's last change of floor holds.
    seats = int(matches["participants"][order[:count]].sum())
    by_then = sum(
        len(line) + 1
        for line, record in zip(ladder.audit.rows.tobytes().split(b"\n"), audit, strict=False)
        if record.sent_at <= moment
    )
    floors, changes = ladder.tables["opening_players"].rows["granted_floor"], ladder.adjustments.rows
    players["granted_floor"][: len(floors)] = floors
    changes = changes[
        (changes["appearances"] < seats)
        | ((changes["appearances"] == seats) & (changes["audit_start"] < by_then))
    ]
    players["granted_floor"][changes["player"]] = changes["granted_floor_after"]
    tables = {"players": players, "ladder": replay.state.ladder.rows}
    roster = ladder.roster
    return MemorySource(Ladder(ladder.name, earlier.notes, ladder.progress, tables, roster.ids, roster.names))


def _opening_at(ladder: Ladder, time: int, sealed: SealedPages) -> Ladder:
    """A copy whose sealed matches are only those played by then. They are rated afresh, with new solves."""

    def by_then(least: int) -> Iterator[Mapping[str, Rows]]:
        for history in sealed(least):
            history["matches"]["status"][history["matches"]["played_at"] > time] |= VOID
            yield history

    earlier = ladder.copy()
    earlier.notes.turns = [turn for turn in earlier.notes.turns if turn.is_sealed and turn.clock < time]
    earlier.adjustments.truncate(0)
    rate_sealed_afresh(earlier, by_then)
    return earlier
