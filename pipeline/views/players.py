"""One player's profile and chart, and two players' record against each other."""

import numpy as np

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.standings import or_null, player_rows
from ladderline.pipeline.rating.layouts import DEVIATION_UNIT, NO_FLOOR, UNCOUNTED
from ladderline.pipeline.rating.score import scores
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import POINTS, to_points
from ladderline.pipeline.rating.weights import AGAINST_RACE, ON_MAP, key_parts
from ladderline.pipeline.views.accounts import Account, account_of, time_of, without_flags
from ladderline.pipeline.views.matches import read_matches
from ladderline.pipeline.views.source import Source
from ladderline.schemas import limits
from ladderline.schemas.api import Chart, Edge, HeadToHead, Profile
from ladderline.schemas.errors import InputError
from ladderline.schemas.messages import PlayerRow

REACH = 5_000  # the most of a player's latest matches that a chart or a head to head reads
CHART_POINTS = 300
_MEETINGS = 20


async def own_weights(source: Source, account: Account) -> Rows:
    """What the ladder has learnt of the player: at most a row for each race and map, and one more."""
    lists = [
        (await source.walk("player_weights", int(account.row[head]), most))[1]
        for head, most in (("last_race_weight", limits.RACES), ("last_map_weight", limits.MAPS + 1))
    ]
    return np.concatenate(lists)


def _edges(weights: Rows, term: int, names: list[str]) -> list[Edge]:
    terms, _, labels, _ = key_parts(weights["key"])
    chosen = (terms == term) & (labels <= len(names))  # a weight may be newer than the names
    edges = map(
        Edge,
        [names[label - 1] for label in labels[chosen].tolist()],
        (POINTS * weights["value"][chosen]).tolist(),
        (POINTS * np.sqrt(weights["variance"][chosen])).tolist(),
        weights["matches"][chosen].tolist(),
    )
    return sorted(edges, key=lambda edge: -edge.points)


async def profile(source: Source, player: str, *, flags: bool = False) -> Profile:
    account = await account_of(source, player)
    place, listed = await source.place(account.number)
    rows = player_rows(PlayerRow, source.frame, account.rows, [account.id], [account.name])
    weights = await own_weights(source, account)
    return Profile(
        (rows if flags else without_flags(rows))[0],
        None if place is None else place + 1,
        listed,
        bool(account.row["banned"]),
        time_of(account.row["first_played"]),
        _edges(weights, AGAINST_RACE, source.notes.races),
        _edges(weights, ON_MAP, source.notes.maps),
    )


async def chart(source: Source, player: str, matches: int = REACH) -> Chart:
    now = (await account_of(source, player)).row
    numbers, rows = await source.walk("appearances", int(now["last_appearance"]), matches)
    complete = not len(rows) or bool(rows["previous"][-1] == NONE)
    rated = np.flatnonzero(~np.isnan(rows["rating_before"]))[::-1]
    if not len(rated):
        return Chart([], [], [], [], [], [], complete)
    steps = np.linspace(0, len(rated) - 1, min(len(rated), CHART_POINTS - 1)).round().astype(np.int64)
    rows = rows[rated[steps]]
    times = (await source.take("matches", numbers[rated[steps]] // 2))["played_at"].tolist()
    floor = np.append(rows["floor"], now["floor"])
    score = scores(np.append(rows["rating_before"], now["rating"]), floor, source.frame.settings.barrier)
    return Chart(
        [*steps.tolist(), len(rated)],
        list(map(to_datetime, [*times, times[-1]])),
        score.round(1).tolist(),
        to_points(np.append(rows["skill"], now["skill"])).round(1).tolist(),
        (POINTS * np.append(DEVIATION_UNIT * rows["deviation"], now["deviation"])).round(1).tolist(),
        or_null(floor, floor != NO_FLOOR),
        complete,
    )


async def two_accounts(source: Source, a: str, b: str) -> tuple[Account, Account]:
    first, second = await account_of(source, a), await account_of(source, b)
    if first.number == second.number:
        raise InputError(f"both sides are the player {first.id!r}; name two different players")
    return first, second


async def head_to_head(source: Source, a: str, b: str) -> HeadToHead:
    first, second = await two_accounts(source, a, b)
    fewer, other = sorted((first, second), key=lambda account: int(account.row["matches"]))
    numbers, rows = await source.walk("appearances", int(fewer.row["last_appearance"]), REACH)
    met = numbers[(await source.take("appearances", numbers ^ 1))["player"] == other.number]
    met = met[(await source.take("matches", met // 2))["status"] & UNCOUNTED == 0]
    own = met if fewer is first else met ^ 1
    sides = await source.take("appearances", own)
    losses, draws, wins = np.bincount(sides["half_points"], minlength=3).tolist()
    latest = await read_matches(source, own[:_MEETINGS], sides[:_MEETINGS])
    complete = not len(rows) or bool(rows["previous"][-1] == NONE)
    return HeadToHead(first.id, second.id, wins, losses, draws, latest.described, complete)
