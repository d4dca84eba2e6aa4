"""A match as a result screen shows it."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ladderline.pipeline.ladder.matches.stored import as_given
from ladderline.pipeline.ladder.standings.rows import player_rows
from ladderline.pipeline.rating.layouts import UNRATED
from ladderline.pipeline.rating.stands import is_ranked
from ladderline.pipeline.views.accounts import accounts_of
from ladderline.pipeline.views.entries import match_entries
from ladderline.pipeline.views.matches import Lineups, match_number, read_lineups
from ladderline.pipeline.views.source import Source
from ladderline.schemas.answers.matches import MatchPlayer, MatchResult, MatchSide, PlayedMatch
from ladderline.schemas.api import PlayerRank
from ladderline.schemas.events import Participant, Result, Side
from ladderline.schemas.messages import Standing


async def _ranks(source: Source, numbers: list[int]) -> list[int | None]:
    return [None if place is None else place + 1 for place in await source.places(numbers)]


async def ranks_of(source: Source, ids: Sequence[str]) -> dict[str, PlayerRank]:
    """For each of `ids`, known or not."""
    known, numbers, rows = await accounts_of(source, ids)
    ranks = map(
        PlayerRank,
        [ids[at] for at in known],
        await _ranks(source, numbers),
        is_ranked(rows, source.frame.settings, source.frame.ranked_since).tolist(),
    )
    return {player: PlayerRank(player, None, False) for player in ids} | {one.player: one for one in ranks}


async def match_result(source: Source, match_id: str) -> MatchResult:
    lineups = await read_lineups(source, np.array([await match_number(source, match_id)]))
    seats, numbers = lineups.seats, lineups.seats["player"].tolist()
    views = [lineups.seen_from_seat(0, seat) for seat in range(len(seats))]
    entries = match_entries(source.frame, views, seats, lineups.matches.repeat(len(seats)))
    ids, rows = [one.player for one in lineups.players], await source.take("players", numbers)
    standings = player_rows(Standing, source.frame, rows, ids, ids, await _ranks(source, numbers))
    players = [
        MatchPlayer(
            **{field: getattr(view.own, field) for field in _OF_SEAT},
            **{field: getattr(entry, field) for field in _OF_ENTRY},
            **{field: getattr(now, field) for field in _OF_NOW},
            outcome=view.outcome,
        )
        for view, entry, now in zip(views, entries, standings, strict=True)
    ]
    sides = {view.own.side: MatchSide(view.own.place, _score(view), view.advantage) for view in views}
    first, importance = views[0], as_given(lineups.matches["importance"]).item()
    return MatchResult(
        source.name,
        match_id,
        first.played_at,
        first.map,
        first.format,
        importance,
        first.uncounted,
        first.corrected,
        list(sides.values()),
        players,
        await _as_reported(lineups, views, importance),
    )


_OF_SEAT = ("player", "name", "side", "race", "role", "party", "share", "left", "bot")
_OF_ENTRY = ("before", "after", "why", "figures", "promoted", "placement", "explanation")
_OF_NOW = ("rank", "ranked", "protected", "peak", "next_tier_name", "promotion_at", "tier_progress")


def _score(view: PlayedMatch) -> float | None:
    return view.points if view.own.scored else None


async def _as_reported(lineups: Lineups, views: list[PlayedMatch], importance: float) -> Result:
    """With no display names, which a correction would set back."""
    source, match = lineups.source, lineups.matches[0]
    stored = await source.rows(
        "stats", int(match["first_stat"]), int(match["first_stat"]) + int(match["stats"])
    )
    stats: list[dict[str, float]] = [{} for _ in views]
    for (seat, name), value in zip(
        stored[["seat", "name"]].tolist(), as_given(stored["value"]).tolist(), strict=True
    ):
        if name:
            stats[seat][source.notes.stats[name - 1]] = value
    sides = []
    for _, together in groupby(zip(views, stats, strict=True), lambda seat: seat[0].own.side):
        players = []
        for view, own_stats in together:
            own = view.own
            party, share = str(own.party) if own.party else None, own.share if own.share < 1 else None
            players.append(
                Participant(
                    own.player,
                    None,
                    own.race,
                    party,
                    own_stats or None,
                    share,
                    own.left or None,
                    own.bot or None,
                    own.role,
                )
            )
        sides.append(Side(players, _score(view), own.place, view.advantage or None))
    return Result(
        match_id=view.match_id,
        played_at=view.played_at,
        sides=sides,
        map=view.map,
        format=view.format,
        importance=None if importance == 1 else importance,
        rated=False if match["status"] & UNRATED else None,
    )
