"""One player's profile and chart."""

import math

import numpy as np

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.sealing.opening import career_points
from ladderline.pipeline.ladder.standings.positions import present_stands
from ladderline.pipeline.ladder.standings.rows import player_rows
from ladderline.pipeline.ladder.state.documents import CAREER_POINT
from ladderline.pipeline.rating.layouts import NO_FLOOR, STAND
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import POINTS
from ladderline.pipeline.rating.weights import AGAINST_RACE, IN_ROLE, ON_MAP, key_parts
from ladderline.pipeline.views.accounts import Account, account_of, time_of, without_flags
from ladderline.pipeline.views.explanations import of_tier
from ladderline.pipeline.views.meetings import REACH, team_mates
from ladderline.pipeline.views.source import Source
from ladderline.schemas import limits
from ladderline.schemas.answers.players import Chart, Edge, Profile
from ladderline.schemas.messages import PlayerRow

CHART_POINTS = 300
_WEIGHT_LISTS = {
    "last_race_weight": limits.RACES,
    "last_map_weight": limits.MAPS + 1,
    "last_lasting_weight": limits.RACES + limits.STAT_NAMES + limits.ROLES,
}


async def own_weights(source: Source, account: Account) -> Rows:
    """What the ladder has learnt of the player: at most a few rows for each of its labels."""
    lists = [
        (await source.walk("player_weights", int(account.row[head]), most))[1]
        for head, most in _WEIGHT_LISTS.items()
    ]
    return np.frombuffer(bytearray().join(map(np.ndarray.tobytes, lists)), lists[0].dtype)


def _edges(weights: Rows, names: dict[int, list[str]]) -> dict[int, list[Edge]]:
    """For each term that `names` has the labels of: the player's edges, the greatest first."""
    terms, _, labels, _ = key_parts(weights["key"])
    columns = terms, labels, weights["value"], weights["variance"], weights["matches"]
    edges: dict[int, list[Edge]] = {term: [] for term in names}
    for term, label, value, variance, matches in zip(*(column.tolist() for column in columns), strict=True):
        if term in names and label <= len(names[term]):  # a weight may be newer than the names
            edges[term].append(
                Edge(names[term][label - 1], POINTS * value, POINTS * math.sqrt(variance), matches)
            )
    return {term: sorted(own, key=lambda edge: -edge.points) for term, own in edges.items()}


async def profile(source: Source, player: str, *, flags: bool = False) -> Profile:
    account = await account_of(source, player)
    place, listed = await source.place(account.number)
    rows = player_rows(PlayerRow, source.frame, account.rows, [account.id], [account.name])
    weights = await own_weights(source, account)
    edges = _edges(
        weights, {AGAINST_RACE: source.notes.races, ON_MAP: source.notes.maps, IN_ROLE: source.notes.roles}
    )
    return Profile(
        (rows if flags else without_flags(rows))[0],
        None if place is None else place + 1,
        listed,
        bool(account.row["banned"]),
        time_of(account.row["first_played"]),
        edges[AGAINST_RACE],
        edges[ON_MAP],
        await source.ranked(),
        await team_mates(source, account),
        None if account.row["banned"] else of_tier(rows[0], source.frame.rules),
        edges[IN_ROLE],
    )


async def _sealed_points(source: Source, account: Account) -> tuple[Rows, int]:
    """The player's CAREER_POINT rows, and how many rated matches those span."""
    if account.number >= source.length("opening_players"):
        return np.zeros(0, CAREER_POINT), 0
    [(first, count, rated)] = (await source.take("opening_players", [account.number]))[
        ["first_point", "points", "rated"]
    ].tolist()
    return await source.rows("career_points", first, first + count), rated


async def _recent_points(source: Source, appearances: Rows, first_number: int, most: int) -> Rows:
    """From a player's rated appearances, oldest first."""
    steps = np.linspace(0, len(appearances) - 1, min(len(appearances), most)).round().astype(np.int64)
    points = career_points(appearances[steps], await source.take("matches", appearances["match"][steps]))
    points["number"] = first_number + steps
    return points


async def chart(source: Source, player: str, matches: int = REACH) -> Chart:
    """Of their latest `matches`. With REACH, it also has all that is left of their sealed ones."""
    account = await account_of(source, player)
    _, rows = await source.walk("appearances", int(account.row["last_appearance"]), matches)
    complete = not len(rows) or bool(rows["previous"][-1] == NONE)
    early, before = await _sealed_points(source, account) if complete else (np.zeros(0, CAREER_POINT), 0)
    if matches < REACH:
        is_shown = early["number"] >= before + len(rows) - matches
        early, complete = early[is_shown], complete and bool(is_shown.all())
    rated = rows[~np.isnan(rows["rating_before"])][::-1]
    points = np.concatenate(
        [early, await _recent_points(source, rated, before, CHART_POINTS - 1 - len(early))]
    )
    if not len(points):
        return Chart([], [], [], [], [], [], complete, [], [])
    played_at = points["played_at"]
    # A late match is drawn where it was rated. One dated far ahead does not take the later ones with it.
    reached = np.maximum.accumulate(np.where(played_at > source.frame.clock, played_at.min(), played_at))
    times = [*reached[:-1].tolist(), max(int(reached[-1]), int(played_at[-1]))]
    stands = np.zeros(len(points) + 1, STAND)
    for field in STAND.names or ():
        stands[field][:-1] = points[field]
    positions = present_stands(source.frame.rules, stands)
    positions[-1] = source.frame.present(account.rows)["position"][0]
    return Chart(
        (np.append(points["number"], before + len(rated)) - points["number"][0]).tolist(),
        list(
            map(to_datetime, [*times, times[-1] if len(rated) else max(times[-1], int(account.row["clock"]))])
        ),
        positions["score"].tolist(),
        positions["skill"].tolist(),
        positions["deviation"].tolist(),
        [None if floor == NO_FLOOR else floor for floor in positions["floor"].tolist()],
        complete,
        positions["rating"].tolist(),
        [None if math.isnan(peak) else peak for peak in positions["peak"].tolist()],
    )
