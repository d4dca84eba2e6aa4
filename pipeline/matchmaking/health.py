"""A ladder's health: its islands and their repair, its gaps, and the forecast for a search window."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.matchmaking.islands import MOST_ISLANDS, Players, find_islands, smallest_group
from ladderline.pipeline.matchmaking.kinetic import forecast
from ladderline.pipeline.matchmaking.recent import TAIL, Matches
from ladderline.pipeline.rating.units import POINTS, to_points
from ladderline.schemas.policy import (
    Bridge,
    Estimates,
    Forecast,
    Gap,
    Health,
    Island,
    Mainland,
    Offset,
    Shortfall,
)

FEWEST_APPEARANCES = 10  # on average, before the graph is dense enough to judge
BRIDGE_SHARE = 0.1
OFFSET_MATCHES = 800  # the latest crossings only, since the offset closes as they are rated
MENDED_POINTS = 30.0
FEWEST_CROSSINGS = 20
_PRIOR_SPREAD = 4.0  # log-odds: it only keeps the offset finite when one group wins every match
_BRIDGES = 10
_NARROWEST_GAP = 25.0
_MOST_GAPS = 5


@dataclass(frozen=True)
class _Pool:
    """The recent matches, with what is known of each player."""

    recent: Matches
    appearances: NDArray[np.int64]
    points: NDArray[np.float64]

    def ids(self, group: Players) -> list[str]:
        return [self.recent.players[player] for player in group.tolist()]

    def most_active(self, group: Players) -> Players:
        return group[np.argsort(-self.appearances[group], kind="stable")]

    def regulars(self, group: Players) -> list[str]:
        """The more active half, who are likely to turn up and are well rated, from weakest to strongest."""
        chosen = self.most_active(group)[: max(_BRIDGES, min(len(group) // 2, 1_000))]
        return self.ids(chosen[np.argsort(self.points[chosen], kind="stable")])

    def inside(self, group: Players) -> NDArray[np.bool_]:
        chosen = np.zeros(len(self.points), bool)
        chosen[group] = True
        return chosen

    def crossings(self, group: Players, matches: Matches) -> NDArray[np.int64]:
        """The rows in which the group meets today's others. Long-gone players are on neither side."""
        inside = self.inside(group)
        return np.flatnonzero(matches.have_any(inside) & matches.have_any(~inside & (self.appearances > 0)))

    def offset(self, group: Players) -> Offset | None:
        latest = self.crossings(group, self.recent)[-OFFSET_MATCHES:]
        return estimate_offset(self.recent.take(latest), self.inside(group))


def _conductance(pool: _Pool, group: Players, crossings: Matches) -> float:
    """The share of the group's appearances that are against outsiders. One may count in part."""
    inside, side = pool.inside(group)[crossings.player], crossings.side_numbers()
    outside = ~inside & (pool.appearances[crossings.player] > 0)
    outsiders, opponents = (
        np.repeat(crossings.totals(each), crossings.sizes) - np.bincount(side, each)[side]
        for each in (outside * 1.0, np.ones(len(side)))
    )
    return float(inside @ (outsiders / opponents) / pool.appearances[group].sum())


def _describe(pool: _Pool, group: Players, partners: Sequence[str], matches: Matches) -> Island:
    rows = pool.crossings(group, matches)
    met, crossings = matches.played_at[rows], matches.take(rows[rows >= len(matches) - len(pool.recent)])
    return Island(
        size=len(group),
        players=pool.ids(pool.most_active(group)),
        conductance=_conductance(pool, group, crossings),
        crossing_matches=len(crossings),
        last_crossing=to_datetime(int(met.max())) if len(met) else None,
        mean_skill=float(pool.points[group].mean()),
        spread=float(pool.points[group].std()),
        offset=pool.offset(group),
        bridges=propose_bridges(pool.regulars(group), partners, _BRIDGES),
    )


def _still_mending(pool: _Pool, earlier: Health, islands: list[Players]) -> list[Players]:
    """A few bridges end an island long before they close its offset, so it is followed until they have."""
    followed = [*earlier.islands, *earlier.mending]
    if not followed:
        return []
    free = pool.appearances > 0
    for island in islands:
        free[island] = False
    place = {pool.recent.players[player]: player for player in np.flatnonzero(free).tolist()}
    groups = []
    for former in followed:
        group = np.array([place.pop(player) for player in former.players if player in place], np.int64)
        if len(group) < max(smallest_group(0), len(former.players) / 2) or not place:
            continue
        offset = pool.offset(group)
        if offset is None or offset.matches < OFFSET_MATCHES or abs(offset.points) > MENDED_POINTS:
            groups.append(group)
    return groups[:MOST_ISLANDS]


def _gaps(points: NDArray[np.float64]) -> list[Gap]:
    """The widest empty ranges with a sizeable group on each side. The tails always have gaps."""
    points, fewest = np.sort(points), smallest_group(len(points))
    below = np.arange(fewest, len(points) - fewest + 1)
    width = points[below] - points[below - 1]
    widest = np.argsort(-width, kind="stable")[:_MOST_GAPS]
    return [
        Gap(low=float(points[n - 1]), high=float(points[n]), players_below=n, players_above=len(points) - n)
        for n in below[widest[width[widest] >= _NARROWEST_GAP]].tolist()
    ]


def island_numbers(matches: Matches, islands: Sequence[Island]) -> NDArray[np.int64]:
    """Each player's island, counted from 1, or 0."""
    if not islands:
        return np.zeros(len(matches.players), np.int64)
    number = {player: n for n, island in enumerate(islands, 1) for player in island.players}
    return np.array([number.get(player, 0) for player in matches.players])


def forecast_window(recent: Matches, estimates: Estimates, window: float) -> Forecast:
    skills = recent.last_skills()[recent.appearances() > 0]
    error = estimates.pool_spread * math.sqrt(1 - estimates.accuracy**2)
    # A player's error is only 1/√n of their side's, so that is how much of it each match brings out.
    return forecast(skills, error, window, max(estimates.elo_k, 1.0) / math.sqrt(estimates.team_size))


def _shortfall(recent: Matches, players: int) -> Shortfall | None:
    wanted = FEWEST_APPEARANCES * max(players, 2)
    needed = math.ceil((wanted - len(recent.player)) / recent.mean_size)
    if needed <= 0:
        return None
    reason = f"players must average {FEWEST_APPEARANCES} recent matches"
    if wanted > TAIL:
        reason += f", and at most the last {TAIL / recent.mean_size:,.0f} are read"
    return Shortfall(matches_needed=needed, reason=reason)


def check_health(matches: Matches, recent_count: int, earlier: Health | None = None) -> Health:
    """Everything but the forecast. `earlier` is the last check, whose islands are followed as they mend."""
    recent = matches.last(recent_count)
    pool = _Pool(recent, recent.appearances(), to_points(recent.last_skills()))
    present = np.flatnonzero(pool.appearances)
    if shortfall := _shortfall(recent, len(present)):
        return Health(recent_matches=len(recent), recent_players=len(present), shortfall=shortfall)
    islands = find_islands(recent)
    mending = _still_mending(pool, earlier, islands) if earlier else []
    mainland, partners = None, []
    if islands or mending:
        rest = np.setdiff1d(present, np.concatenate([*islands, *mending]))
        partners = pool.regulars(rest)
        mainland = Mainland(
            size=len(rest),
            mean_skill=float(pool.points[rest].mean()),
            spread=float(pool.points[rest].std()),
            players=pool.ids(pool.most_active(rest)),
        )
    return Health(
        islands=[_describe(pool, group, partners, matches) for group in islands],
        mending=[_describe(pool, group, partners, matches) for group in mending],
        mainland=mainland,
        bridge_share=BRIDGE_SHARE if mainland else 0.0,
        gaps=_gaps(pool.points[present]),
        recent_matches=len(recent),
        recent_players=len(present),
    )


def estimate_offset(crossings: Matches, inside: NDArray[np.bool_]) -> Offset | None:
    """The most likely constant to add to the skills of the players `inside` a group."""
    if len(crossings) < FEWEST_CROSSINGS:
        return None
    pairs = crossings.pairs()
    lead, exposure = (
        strength[pairs.a] - strength[pairs.b]
        for strength in map(crossings.strengths, (crossings.skill, inside[crossings.player]))
    )
    weight, prior = pairs.weight * exposure, 1 / _PRIOR_SPREAD**2
    reach = float(np.abs(weight).sum()) / prior + 1  # past it the prior outweighs any results
    offset = brentq(
        lambda at: weight @ (pairs.outcome - expit(lead + at * exposure)) - at * prior, -reach, reach
    )
    chance = expit(lead + offset * exposure)
    error = 1 / math.sqrt((weight * exposure) @ (chance * (1 - chance)) + prior)
    return Offset(points=POINTS * offset, standard_error=POINTS * error, matches=len(crossings))


def propose_bridges(island: Sequence[str], mainland: Sequence[str], count: int) -> list[Bridge]:
    """Pairs at equal percentiles of two groups, each given from its weakest player to its strongest."""
    count = min(count, len(island), len(mainland))
    shares = [(step + 0.5) / count for step in reversed(range(count))]
    return [
        Bridge(
            players=[group[int(share * len(group))] for group in (island, mainland)], percentile=100 * share
        )
        for share in shares
    ]
