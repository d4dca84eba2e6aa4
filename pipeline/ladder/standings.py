"""Players' rows as people and other services read them."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, to_datetimes
from ladderline.pipeline.insight.form import momentum, stability
from ladderline.pipeline.ladder.documents import ENGINE
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.tiers import NO_TIER, Stand, Tiers
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.score import scores
from ladderline.pipeline.rating.seasons import is_settled
from ladderline.pipeline.rating.tables import NONE, Rows, take
from ladderline.pipeline.rating.units import NEVER, POINTS, to_points
from ladderline.schemas.messages import Placement, PlayerRow, Position, Standing
from ladderline.schemas.model import ModelSettings

R = TypeVar("R", bound=PlayerRow)

UNRANKED = 2.0**20  # points that put the unranked after everyone else on the board


class Frame(NamedTuple):
    """What a player's row needs to know of the ladder."""

    settings: ModelSettings
    clock: int
    races: list[str]
    ranked_since: int
    latest: int  # the time of the latest match, which may lie ahead of the clock
    engine: int = ENGINE  # until its upgrade, a ladder ranks everyone by score, and shows that as the rating


def frame_of(ladder: Ladder) -> Frame:
    state, notes = ladder.state, ladder.notes
    return Frame(ladder.settings, state.clock, notes.races, state.ranked_since, state.latest, notes.engine)


def frame_of_rows(frames: Sequence[Frame], counts: Sequence[int]) -> Frame:
    """For so many players of each of several ladders that have the same settings and engine.

    Its times are columns. It names no races.
    """
    clocks, since = np.array([(frame.clock, frame.ranked_since) for frame in frames]).repeat(counts, 0).T
    return frames[0]._replace(clock=clocks, ranked_since=since, races=[])


def is_listed(players: Rows) -> NDArray[np.bool_]:
    """Who is on the ladder: those with a match or a seed, unless banned or merged away."""
    present = (players["matches"] > 0) | ~np.isnan(players["seed"])
    return np.asarray(present & ~players["banned"] & (players["merged_into"] == NONE))


def is_active(players: Rows, settings: ModelSettings, clock: int) -> NDArray[np.bool_]:
    return np.asarray(
        (players["clock"] != NEVER) & (players["clock"] >= clock - int(settings.active_days * DAY))
    )


def is_ranked(players: Rows, frame: Frame) -> NDArray[np.bool_]:
    if frame.engine < ENGINE:
        return is_listed(players)
    current = (players["clock"] >= frame.ranked_since) & ~players["bot"]
    return np.asarray(current & is_settled(players, frame.settings) & is_listed(players))


def scores_of(players: Rows, settings: ModelSettings) -> NDArray[np.float64]:
    return scores(players["rating"], players["floor"], settings.barrier)


def board_keys(players: Rows, frame: Frame) -> NDArray[np.float64]:
    """What the ladder is ordered by, highest first."""
    by_score = frame.settings.rank_by == "score" or frame.engine < ENGINE
    points = scores_of(players, frame.settings) if by_score else to_points(players["rating"])
    return np.asarray(points - UNRANKED * ~is_ranked(players, frame))


def board_entries(players: Rows, frame: Frame) -> list[float | None]:
    """Each one's key, or None for one who is not listed."""
    return or_null(board_keys(players, frame), is_listed(players))


def below_floor(rating: NDArray[Any], floor: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(floor == NO_FLOOR, 0.0, np.maximum(floor - to_points(rating), 0.0))


def or_null(values: NDArray[Any], known: NDArray[np.bool_]) -> list[Any]:
    if (count := np.count_nonzero(known)) in (0, len(known)):
        return values.tolist() if count else [None] * len(known)
    column = np.empty(len(values), object)
    column[known] = values[known]
    return column.tolist()


def stand_of(players: Rows, settings: ModelSettings) -> Stand:
    columns = (players[field] for field in Stand._fields[:-1])
    return Stand(*columns, is_settled(players, settings))  # type: ignore[call-arg]


def tiers_held(tiers: Tiers, stand: Stand) -> NDArray[np.int64]:
    return tiers.held(to_points(stand.rating), POINTS * stand.deviation, stand.floor, stand.settled)


def _position_columns(settings: ModelSettings, stand: Stand) -> list[list[Any]]:
    """The first five fields of a Position."""
    floor = stand.floor
    score, floored = scores(stand.rating, floor, settings.barrier), floor != NO_FLOOR
    if settings.non_demotion:
        tiers = or_null(floor // settings.tier_width, floored)
    else:
        tiers = (score // settings.tier_width).astype(np.int64).tolist()
    skill, deviation = to_points(stand.skill), POINTS * stand.deviation
    return [score.tolist(), tiers, or_null(floor, floored), skill.tolist(), deviation.tolist()]


def positions(settings: ModelSettings, stand: Stand) -> tuple[list[Position], NDArray[np.int64]]:
    """And the numbers of their tiers."""
    tiers = Tiers(settings)
    ratings, held = to_points(stand.rating).tolist(), tiers_held(tiers, stand)
    return list(map(Position, *_position_columns(settings, stand), ratings, tiers.names(held))), held


def positions_of(players: Rows, settings: ModelSettings) -> list[Position]:
    return positions(settings, stand_of(players, settings))[0]


def placements(played: NDArray[Any], of: NDArray[Any]) -> list[Placement | None]:
    """None where `of` is 0."""
    placing = of != 0
    each = map(Placement, played[placing].tolist(), of[placing].tolist())
    return [next(each) if is_placing else None for is_placing in placing.tolist()]


def _insight_columns(players: Rows, settings: ModelSettings) -> list[Iterable[Any]]:
    if not settings.insight:
        return [repeat(None)] * 8
    known = ~np.isnan(players["poe"])
    return [
        momentum(players).tolist(),
        or_null(players["poe"], known),
        stability(players).tolist(),
        or_null(players["clutch"], ~np.isnan(players["clutch"])),
        *(or_null(players[field], known) for field in ("entropy", "activity_points", "farming", "smurf")),
    ]


def _ladder_columns(players: Rows, frame: Frame, stand: Stand, under: NDArray[Any]) -> list[Iterable[Any]]:
    settings, tiers, rating = frame.settings, Tiers(frame.settings), to_points(stand.rating)
    held, placing = tiers_held(tiers, stand), players["placing"].astype(np.int64)
    following, needed, progress = tiers.ahead(held, rating, POINTS * stand.deviation)
    of = np.where(placing, np.maximum(settings.placement_matches, placing), settings.provisional_matches)
    played = np.where(placing, of - placing, players["matches"] + players["seed_matches"])
    return [
        (scores_of(players, settings) if frame.engine < ENGINE else rating).tolist(),
        is_ranked(players, frame).tolist(),
        tiers.names(held),
        (under > 0).tolist(),
        tiers.names(following),
        or_null(needed, following != NO_TIER),
        or_null(progress, following != NO_TIER),
        placements(played, of * ~stand.settled),
        *(players[field].tolist() for field in ("season_wins", "season_losses", "season_draws", "bot")),
    ]


def race_names(frame: Frame, numbers: Iterable[int]) -> Iterable[str | None]:
    return map([None, *frame.races].__getitem__, numbers)


def player_rows(
    kind: type[R],
    frame: Frame,
    players: Rows,
    ids: Sequence[str],
    names: Sequence[str],
    *more: Iterable[Any],
    races: Iterable[str | None] | None = None,
) -> list[R]:
    """One `kind` for each of `players`. `more` are the columns of the fields that `kind` adds."""
    settings, clocks = frame.settings, players["clock"]
    stand, played_at = stand_of(players, settings), list(to_datetimes(clocks * (clocks != NEVER)))
    for never in np.flatnonzero(clocks == NEVER).tolist():
        played_at[never] = None  # type: ignore[call-overload]
    under = below_floor(stand.rating, stand.floor)
    columns = [
        ids,
        [name or player for name, player in zip(names, ids, strict=True)],
        *_position_columns(settings, stand),
        *(players[count].tolist() for count in ("matches", "wins", "losses", "draws")),
        (~stand.settled).tolist(),
        is_active(players, settings, frame.clock).tolist(),
        *_insight_columns(players, settings),
        under.tolist(),
        players["season_matches"].tolist(),
        race_names(frame, players["race"].tolist()) if races is None else races,
        played_at,
        *_ladder_columns(players, frame, stand, under),
    ]
    return list(map(kind, *columns, *more))


def board_order(players: Rows, ids: Sequence[str], frame: Frame) -> list[int]:
    """The listed players' row numbers: the ranked, best first, and then the others. Equals go by id."""
    by_id = np.array(sorted(np.flatnonzero(is_listed(players)).tolist(), key=ids.__getitem__), np.int64)
    order: list[int] = by_id[np.argsort(-board_keys(players, frame)[by_id], kind="stable")].tolist()
    return order


def standings_of(frame: Frame, players: Rows, ids: Sequence[str], names: Sequence[str]) -> list[Standing]:
    """The whole ladder, best first, from all of its players."""
    order = board_order(players, ids, frame)
    ids, names = [ids[row] for row in order], [names[row] for row in order]
    return player_rows(Standing, frame, take(players, order), ids, names, range(1, len(order) + 1))


def standings(ladder: Ladder) -> list[Standing]:
    return standings_of(frame_of(ladder), ladder.state.players.rows, ladder.roster.ids, ladder.roster.names)
