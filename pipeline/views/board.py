"""The ladder as a whole: its summary, its leaderboard and its past seasons."""

from bisect import bisect_left

import numpy as np
from msgspec.structs import replace

from ladderline.pipeline.ladder.standings.rows import player_rows
from ladderline.pipeline.rating.clock import usual_pause
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.lineups import appearance_range
from ladderline.pipeline.rating.rules import rules_of
from ladderline.pipeline.views.accounts import accounts_of, time_of, without_flags
from ladderline.pipeline.views.search import EVERYONE, Filter, Page, filtered_page, ranking
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas.answers.board import (
    FilteredStanding,
    FinalStanding,
    LadderSummary,
    Leaderboard,
    PastSeason,
    SeasonStandings,
)
from ladderline.schemas.messages import Standing

_FINAL_FIELDS = (
    *("score", "skill", "deviation", "matches", "wins", "losses", "draws"),
    *("season_matches", "rating", "ranked", "season_wins", "season_losses", "season_draws"),
)


async def version_of(source: Source) -> str:
    progress = source.progress
    # A history that was rated in memory and saved over a file has moved none of the counters.
    return f"{progress.epoch}-{progress.sequence}-{progress.offset}-{source.length('matches')}"


async def summary(source: Source) -> LadderSummary:
    notes, settings = source.notes, source.frame.settings
    latest = await source.rows("matches", max(0, source.length("matches") - 1))
    sides = (await source.rows("appearances", *appearance_range(latest)))["side"]
    return LadderSummary(
        source.name,
        await version_of(source),
        (await source.board(0, 0))[1],
        source.length("matches") + notes.sealed_matches,
        time_of(source.frame.latest),
        len(notes.seasons),
        notes.races,
        notes.maps,
        notes.formats,
        settings.tier_width,
        settings.provisional_matches,
        settings.active_days,
        await source.ranked(),
        settings.rank_by,
        source.frame.rules.tiers,
        float(settings.ranked_days or usual_pause((await source.rows("ladder"))["pauses"][0].tolist())),
        settings.placement_matches,
        np.bincount(sides).tolist(),
        f"{source.progress.epoch}-{source.length('audit')}",
        settings.insight,
        settings.matchup_variance > 0,
        settings.advantage_variance > 0,
        notes.groups,
        settings.non_demotion,
        notes.roles,
        time_of(notes.cut),
    )


async def leaderboard(
    source: Source, offset: int, limit: int, wanted: Filter = EVERYONE, *, flags: bool = False
) -> Leaderboard:
    """Up to `limit` players from the place `offset` on."""
    if wanted == EVERYONE:
        numbers, listed = await source.board(offset, limit)
        end, previous = offset + len(numbers), max(0, min(offset, listed) - limit)
        places = dict(zip(numbers, range(offset, end), strict=True))
        page = Page(places, listed, end if end < listed else None, previous if offset else None, None)
    elif wanted.is_a_table:
        table = await ranking(source, wanted)
        return await _part_of(source, table, bisect_left(table, (offset, 0)), limit, flags)
    else:
        page = await filtered_page(source, offset, limit, wanted)
    return await _with_rows(source, page, flags)


async def _with_rows(source: Source, page: Page, flags: bool, places: range | None = None) -> Leaderboard:
    """`places` are the rows' places in a filtered list, if they have any."""
    numbers, ranks = list(page.places), [place + 1 for place in page.places.values()]
    players, (ids, names) = await source.take("players", numbers), await source.names(numbers)
    kind, more = (Standing, ()) if places is None else (FilteredStanding, (places,))
    rows = player_rows(kind, source.frame, players, ids, names, ranks, *more)
    return Leaderboard(
        page.listed, rows if flags else without_flags(rows), page.next, page.previous, page.found
    )


async def _part_of(
    source: Source, table: list[tuple[int, int]], start: int, limit: int, flags: bool
) -> Leaderboard:
    """A page of a `ranking`. Its offsets are places on the whole board, as on any page."""
    end, places = start + limit, {number: place for place, number in table[start : start + limit]}
    following = table[end][0] if end < len(table) else None
    previous = None if not start else table[start - limit][0] if start > limit else 0
    page = Page(places, (await source.board(0, 0))[1], following, previous, len(table))
    return await _with_rows(source, page, flags, range(start + 1, end + 1))


async def around(
    source: Source, player: str, limit: int, wanted: Filter = EVERYONE, *, flags: bool = False
) -> Leaderboard:
    """A page with the player in its middle, or as near to it as the list's ends allow."""
    _, numbers, _ = await accounts_of(source, [player])
    place, listed = await source.place(numbers[0]) if numbers else (None, 0)
    if place is None:
        raise NotFound(f"the player {player!r} is not on the leaderboard")
    if wanted == EVERYONE:
        return await leaderboard(source, max(0, min(place - limit // 2, listed - limit)), limit, flags=flags)
    table = await ranking(source, wanted)
    at = next((at for at, (_, number) in enumerate(table) if number == numbers[0]), None)
    if at is None:
        raise NotFound(f"the player {player!r} does not pass the filter")
    return await _part_of(source, table, max(0, min(at - limit // 2, len(table) - limit)), limit, flags)


async def season_called(source: Source, season: str, top: int | None = None) -> SeasonStandings:
    """By its name, or else by its number."""
    past = await seasons(source)
    named = [one for one in past if one.name == season] or [one for one in past if str(one.season) == season]
    if not named:
        raise NotFound(f"no season {season!r} has ended; `seasons` lists those that have")
    return await season_standings(source, named[0].season, 0, top or named[0].players)


async def seasons(source: Source) -> list[PastSeason]:
    return [
        PastSeason(number, ended.name, time_of(ended.clock), ended.players)
        for number, ended in enumerate(source.notes.seasons, 1)
    ]


async def season_standings(source: Source, season: int, offset: int, limit: int) -> SeasonStandings:
    if not 0 < season <= len(source.notes.seasons):
        raise NotFound(f"there is no season {season}; {len(source.notes.seasons)} have ended")
    ended = source.notes.seasons[season - 1]
    start, end = min(offset, ended.players), min(offset + limit, ended.players)
    archived = await source.rows("archive", ended.first_row + start, ended.first_row + end)
    ids, names = await source.names(archived["player"].tolist())
    tier_names = rules_of(replace(source.frame.settings, tiers=ended.tiers)).tier_names
    rows = []
    for at, row in enumerate(archived):
        floor = None if row["floor"] == NO_FLOOR else int(row["floor"])
        rows.append(
            FinalStanding(
                rank=start + at + 1,
                player=ids[at],
                name=names[at] or ids[at],
                tier=None if floor is None else floor // ended.tier_width,
                floor=floor,
                peak=None if np.isnan(row["peak"]) else float(row["peak"]),
                tier_name=tier_names[row["held"]],
                **{field: row[field].item() for field in _FINAL_FIELDS},
            )
        )
    more = end if end < ended.players else None
    return SeasonStandings(season, ended.name, time_of(ended.clock), ended.players, rows, more)
