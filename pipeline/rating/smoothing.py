"""The solve's smoother, in which later results revise earlier ones.

It has a small model of its own: skills that drift, and sides as in the engine. It filters the history once,
smooths it by expectation propagation, and then lets `leagues` shift each player. A player's gap is the result
less their filtered mean. So when one league's best lose abroad, the whole league is lowered.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import inlined, kernel
from ladderline.pipeline.rating import leagues
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.lineups import lineup_of, pair_weight
from ladderline.pipeline.rating.tables import Row, Rows
from ladderline.pipeline.rating.units import NEVER, days_since, lean_of
from ladderline.schemas import limits

FEWEST_MATCHES = 200
FIRST_VARIANCE = 0.25
_DAILY_VARIANCE = 5e-5
_SWEEPS = 2
_LEAST_NEW, _MOST_NEW, _NEW_AN_APPEARANCE = 0.04, 0.5, 1 / 2_000_000
_NOTICEABLE = 0.005  # log-odds, or about a point

_GAME = np.dtype(
    [
        *((name, "u4") for name in ("first", "end")),  # its links
        *((name, "f4") for name in ("weight", "information")),  # the second is its sides' mean h
        ("sides", "u2"),
        ("has_early", "?"),
    ],
    align=True,
)
# An appearance. Evidence on a skill is a precision, and a pull: that precision times the mean that it says.
_LINK = np.dtype(
    [
        ("player", "u4"),
        ("coefficient", "f4"),  # f
        ("drift", "f4"),  # the variance gained since the player's last match
        *((name, "f4") for name in ("precision", "pull")),  # this match's evidence
        *((name, "f4") for name in ("later_precision", "later_pull")),  # that of the player's later ones
        ("half_points", "u2"),
        ("side", "u1"),
        ("is_early", "?"),  # whether it is one of the matches that make the player's company
    ]
)
_BELIEF = np.dtype([("mean", "f8"), ("variance", "f8")])
# A player's belief, with the sums over their matches that `leagues` reads.
_PLAYER = np.dtype(
    [
        *_BELIEF.descr,
        ("force", "f8"),  # f·g/d
        ("information", "f8"),  # f²·h
        ("company", "f8"),  # over their early matches, of the other players' mean skill
        ("early", "f8"),  # how many of those they have had
    ]
)
_EVIDENCE = np.dtype([("precision", "f8"), ("pull", "f8")])
_SIDE = np.dtype([(name, "f8") for name in ("mean", "variance", "beaten", "pull", "information", "damping")])


def is_due(matches: int, appearances: int, smoothed: int) -> bool:
    """For a history that had `smoothed` matches at its last smoothing.

    It waits for a share of new matches, so all its smoothings cost a fixed multiple of the last. That share
    is larger on a long history, where each takes longer.
    """
    new = min(max(appearances * _NEW_AN_APPEARANCE, _LEAST_NEW), _MOST_NEW)
    return matches >= FEWEST_MATCHES and matches - smoothed >= new * matches


def have_moved(gaps: NDArray[np.float64], held: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Whose new gap is worth storing in place of the one that they hold."""
    return np.asarray(np.abs(gaps - held) >= _NOTICEABLE)


def smoothed_gaps(players: Rows, matches: Rows, appearances: Rows) -> NDArray[np.float64]:
    """Each player's gap, from matches that the engine has rated. Of `players`, it reads only the seeds."""
    counted = np.flatnonzero(matches["status"] & UNCOUNTED == 0)
    if len(counted) < FEWEST_MATCHES:
        return np.zeros(len(players))
    order = counted[np.argsort(matches["played_at"][counted], kind="stable")]
    games, links = np.empty(len(order), _GAME), np.zeros(int(matches["participants"].sum()), _LINK)
    clocks, counts = np.full(len(players), NEVER), np.zeros(len(players), np.int64)
    games = games[: _pack(matches, appearances, order, clocks, counts, games, links)]
    links = links[: games["end"].max(initial=0)]
    first = np.zeros(len(players), _PLAYER)
    first["mean"] = np.nan_to_num(players["seed"]) + players["seed_shift"]
    first["variance"] = np.minimum(players["seed_variance"], FIRST_VARIANCE)
    sides, seats = np.empty(limits.PARTICIPANTS, _SIDE), np.empty(limits.PARTICIPANTS, _BELIEF)

    def forward() -> Rows:
        beliefs = first.copy()
        _pass_forward(games, links, beliefs, sides, seats)
        return beliefs

    filtered = forward()["mean"]
    for _ in range(_SWEEPS):
        later = np.zeros(len(players), _EVIDENCE)
        _pass_backward(links, later)
        smoothed = forward()
    starts = (first["mean"] / first["variance"] + later["pull"]) / (
        1 / first["variance"] + later["precision"]
    )
    shifts = leagues.league_shifts(games, links, smoothed, starts, first, np.isnan(players["seed"]))
    return np.asarray(smoothed["mean"] + shifts - filtered)


@kernel
def _pack(
    matches: Rows,
    appearances: Rows,
    order: NDArray[np.intp],
    clocks: NDArray[np.int64],
    counts: NDArray[np.int64],
    games: Rows,
    links: Rows,
) -> int:
    """Says how many games it filled. A match with a leaver says little of any side, and is left out."""
    count = end = 0
    for row in order:
        match = matches[row]
        lineup, weight = lineup_of(match, appearances), match.weight * pair_weight(match.sides)
        for own in lineup:
            weight *= not own.left
        if not weight > 0:
            continue
        game = games[count]
        game.first, game.end, game.weight, game.sides = end, end + len(lineup), weight, match.sides
        game.has_early = False
        for own in lineup:
            link, end = links[end], end + 1
            link.player, link.coefficient = own.player, own.weight
            link.side, link.half_points = own.side, own.half_points
            link.drift = _DAILY_VARIANCE * days_since(clocks[own.player], match.played_at)
            link.is_early = counts[own.player] < leagues.EARLY_MATCHES
            game.has_early |= link.is_early
            clocks[own.player], counts[own.player] = match.played_at, counts[own.player] + 1
        count += 1
    return count


@inlined
def _weigh(game: Row, sides: Rows) -> None:
    """Sets each side's g, h and d against the others as one crowd, which spares a lobby its pairs."""
    each, means, squares, variances = 1 / (game.sides - 1.0), 0.0, 0.0, 0.0
    for number in range(game.sides):
        side = sides[number]
        means, squares, variances = means + side.mean, squares + side.mean**2, variances + side.variance
    for number in range(game.sides):
        side = sides[number]
        if number == 1 and game.sides == 2:  # which only mirrors the first
            side.pull, side.information, side.damping = -sides[0].pull, sides[0].information, sides[0].damping
            break
        mean, variance = each * (means - side.mean), each * (variances - side.variance)
        spread = max(0.0, each * (squares - side.mean**2) - mean**2)
        certainty = 1 / math.sqrt(1 + math.pi / 8 * (side.variance + variance + spread))
        lean, weight = lean_of(certainty * (side.mean - mean)), game.weight * (game.sides - 1.0)
        side.pull = weight * certainty * (each * side.beaten - 0.5 - lean)
        side.information = weight * certainty**2 * (0.25 - lean**2)
        side.damping = 1 + side.information * (side.variance + each * variance)


@kernel
def _pass_forward(games: Rows, links: Rows, beliefs: Rows, sides: Rows, seats: Rows) -> None:
    """Works each game's evidence out again from all but itself, and takes `beliefs` to the last."""
    for game in games:
        total = 0.0
        for number in range(game.sides):
            sides[number].mean = sides[number].variance = 0.0
        for at in range(game.first, game.end):
            link = links[at]
            belief, seat, side = beliefs[link.player], seats[at - game.first], sides[link.side]
            belief.variance += link.drift
            kept = 1 / (1 + belief.variance * link.later_precision)
            seat.mean, seat.variance = (
                kept * (belief.mean + belief.variance * link.later_pull),
                kept * belief.variance,
            )
            side.mean += link.coefficient * seat.mean
            side.variance += link.coefficient**2 * seat.variance
            side.beaten, total = link.half_points / 2, total + seat.mean
        _weigh(game, sides)
        pulls = informations = 0.0
        for number in range(game.sides):
            pulls += sides[number].pull / sides[number].damping
            informations += sides[number].information
        # A lobby's pulls do not quite cancel, and what is left would move a whole league.
        net_pull, game.information = pulls / game.sides, informations / game.sides
        for at in range(game.first, game.end):
            link = links[at]
            belief, seat, side = beliefs[link.player], seats[at - game.first], sides[link.side]
            information = link.coefficient**2 * side.information
            share = 1 / (side.damping - seat.variance * information)
            precision, pull = (
                share * information,
                share * (information * seat.mean + link.coefficient * side.pull),
            )
            link.precision, link.pull, kept = precision, pull, 1 / (1 + belief.variance * precision)
            belief.mean, belief.variance = (
                kept * (belief.mean + belief.variance * pull),
                kept * belief.variance,
            )
            belief.force += link.coefficient * (side.pull / side.damping - net_pull)
            belief.information += information
            if link.is_early:
                belief.company += (total - seat.mean) / (game.end - game.first - 1.0)
                belief.early += 1


@kernel
def _pass_backward(links: Rows, evidence: Rows) -> None:
    """Gives each link what its player's later matches say. `evidence` starts as zeros."""
    for at in range(len(links) - 1, -1, -1):
        link = links[at]
        later = evidence[link.player]
        link.later_precision, link.later_pull = later.precision, later.pull
        precision, pull = later.precision + link.precision, later.pull + link.pull
        kept = 1 / (1 + precision * link.drift)
        later.precision, later.pull = kept * precision, kept * pull
