"""One player's profile and chart."""

import math

import numpy as np

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.standings.changes import steps_of_ledger
from ladderline.pipeline.ladder.standings.positions import present_stands
from ladderline.pipeline.ladder.standings.rows import player_rows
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


async def chart(source: Source, player: str, matches: int = REACH) -> Chart:
    account = await account_of(source, player)
    _, rows = await source.walk("appearances", int(account.row["last_appearance"]), matches)
    complete = not len(rows) or bool(rows["previous"][-1] == NONE)
    rated = np.flatnonzero(~np.isnan(rows["rating_before"]))[::-1]
    if not len(rated):
        return Chart([], [], [], [], [], [], complete, [], [])
    steps = np.linspace(0, len(rated) - 1, min(len(rated), CHART_POINTS - 1)).round().astype(np.int64)
    rows = rows[rated[steps]]
    played = await source.take("matches", rows["match"])
    played_at = played["played_at"]
    # A late match is drawn where it was rated. One dated far ahead does not take the later ones with it.
    reached = np.maximum.accumulate(np.where(played_at > source.frame.clock, played_at.min(), played_at))
    times = [*reached[:-1].tolist(), max(int(reached[-1]), int(played_at[-1]))]
    stands = np.append(steps_of_ledger(rows, played)["before"], np.zeros(1, STAND))
    positions = present_stands(source.frame.rules, stands)
    positions[-1] = source.frame.present(account.rows)["position"][0]
    return Chart(
        [*steps.tolist(), len(rated)],
        list(map(to_datetime, [*times, times[-1]])),
        positions["score"].tolist(),
        positions["skill"].tolist(),
        positions["deviation"].tolist(),
        [None if floor == NO_FLOOR else floor for floor in positions["floor"].tolist()],
        complete,
        positions["rating"].tolist(),
        [None if math.isnan(peak) else peak for peak in positions["peak"].tolist()],
    )
