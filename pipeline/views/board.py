"""The ladder as a whole: its summary, its leaderboard and its past seasons."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from ladderline.pipeline.ladder.standings import is_active, player_rows
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.views.accounts import accounts_of, label_number, time_of, without_flags
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas.api import FinalStanding, LadderSummary, Leaderboard, PastSeason, SeasonStandings
from ladderline.schemas.messages import Standing

SCAN = 10_000  # the most players that one filtered page looks at
_FIRST_STRIDE, _LONGEST_STRIDE = 250, 2_000


@dataclass(frozen=True)
class Filter:
    race: str | None = None  # the one last played
    active: bool | None = None
    search: str | None = None  # a part of the id or the name
    flagged: bool = False


def version_of(source: Source) -> str:
    progress = source.progress
    return f"{progress.epoch}-{progress.sequence}-{progress.offset}"


async def summary(source: Source) -> LadderSummary:
    notes, settings = source.notes, source.frame.settings
    return LadderSummary(
        source.name,
        version_of(source),
        (await source.board(0, 0))[1],
        source.length("matches"),
        time_of(source.frame.clock),
        len(notes.seasons),
        notes.races,
        notes.maps,
        notes.formats,
        settings.tier_width,
        settings.provisional_matches,
        settings.active_days,
    )


async def leaderboard(
    source: Source, offset: int, limit: int, wanted: Filter | None = None, *, flags: bool = False
) -> Leaderboard:
    """Up to `limit` players from the place `offset` on. A filter looks at no more than SCAN of them."""
    if wanted is None or wanted == Filter():
        numbers, listed = await source.board(offset, limit)
        end = offset + len(numbers)
        found = dict(zip(numbers, range(offset, end), strict=True))
    else:
        found, end, listed = await _scan(source, offset, limit, wanted)
    numbers = list(found)
    players, (ids, names) = await source.take("players", numbers), await source.names(numbers)
    rows = player_rows(Standing, source.frame, players, ids, names, [place + 1 for place in found.values()])
    return Leaderboard(listed, rows if flags else without_flags(rows), end if end < listed else None)


async def around(source: Source, player: str, limit: int, *, flags: bool = False) -> Leaderboard:
    """A page with the player in its middle, or as near to it as the ladder's ends allow."""
    _, numbers, _ = await accounts_of(source, [player])
    place, listed = await source.place(numbers[0]) if numbers else (None, 0)
    if place is None:
        raise NotFound(f"the player {player!r} is not on the leaderboard")
    return await leaderboard(source, max(0, min(place - limit // 2, listed - limit)), limit, flags=flags)


async def _scan(source: Source, offset: int, limit: int, wanted: Filter) -> tuple[dict[int, int], int, int]:
    """The place of each player found, the place to go on from, and the length of the board."""
    found: dict[int, int] = {}
    # A whole id is found however far down it is. It leads the first page, beyond the limit.
    exact = (await accounts_of(source, [wanted.search]))[1] if wanted.search else []
    if exact and offset == 0 and await _passing(source, exact, Filter(wanted.race, wanted.active)):
        place, _ = await source.place(exact[0])
        found = {} if place is None else {exact[0]: place}
    at, stride, limit = offset, _FIRST_STRIDE, limit + len(found)
    while True:
        numbers, listed = await source.board(at, min(stride, offset + SCAN - at))
        for index in await _passing(source, numbers, wanted):
            if len(found) == limit:
                return found, at + index, listed
            if numbers[index] not in exact:
                found[numbers[index]] = at + index
        at, stride = at + len(numbers), min(2 * stride, _LONGEST_STRIDE)
        if not numbers or at >= min(listed, offset + SCAN) or len(found) == limit:
            return found, at, listed


def searchable(text: str) -> str:
    """Letter case, accents and full-width forms make no difference to a search."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text).casefold() if not unicodedata.combining(c))


async def _passing(source: Source, numbers: list[int], wanted: Filter) -> list[int]:
    """Which of `numbers`, by index, the filter lets through."""
    kept = list(range(len(numbers)))
    if wanted.search:
        part, (ids, names) = searchable(wanted.search.strip()), await source.names(numbers)
        kept = [at for at in kept if part in searchable(ids[at]) or part in searchable(names[at])]
    if wanted == Filter(search=wanted.search):
        return kept
    players, frame = await source.take("players", [numbers[at] for at in kept]), source.frame
    passes = np.ones(len(players), np.bool_)
    if wanted.race is not None:
        passes &= players["race"] == (label_number(frame.races, wanted.race) or -1)
    if wanted.active is not None:
        passes &= is_active(players, frame.settings, frame.clock) == wanted.active
    if wanted.flagged:
        passes &= (players["farming"] | players["smurf"]) & frame.settings.insight
    return [kept[at] for at in np.flatnonzero(passes).tolist()]


def past_seasons(source: Source) -> list[PastSeason]:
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
    rows = []
    for at, row in enumerate(archived):
        floor = None if row["floor"] == NO_FLOOR else int(row["floor"])
        numbers = ("score", "skill", "deviation", "matches", "wins", "losses", "draws", "season_matches")
        rows.append(
            FinalStanding(
                rank=start + at + 1,
                player=ids[at],
                name=names[at] or ids[at],
                tier=None if floor is None else floor // ended.tier_width,
                floor=floor,
                **{field: row[field].item() for field in numbers},
            )
        )
    more = end if end < ended.players else None
    return SeasonStandings(season, ended.name, time_of(ended.clock), ended.players, rows, more)
