"""Players' rows as people and other services read them."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, to_datetime
from ladderline.pipeline.insight.form import momentum, stability
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.score import scores
from ladderline.pipeline.rating.tables import NONE, Rows, take
from ladderline.pipeline.rating.units import NEVER, POINTS, to_points
from ladderline.schemas.messages import PlayerRow, Position, Standing
from ladderline.schemas.model import ModelSettings

R = TypeVar("R", bound=PlayerRow)


class Frame(NamedTuple):
    """What a player's row needs to know of the ladder."""

    settings: ModelSettings
    clock: int
    races: list[str]


def frame_of(ladder: Ladder) -> Frame:
    return Frame(ladder.settings, ladder.state.clock, ladder.notes.races)


def is_listed(players: Rows) -> NDArray[np.bool_]:
    """Who is on the ladder: those with a match or a seed, unless banned or merged away."""
    present = (players["matches"] > 0) | ~np.isnan(players["seed"])
    return np.asarray(present & ~players["banned"] & (players["merged_into"] == NONE))


def is_active(players: Rows, settings: ModelSettings, clock: int) -> NDArray[np.bool_]:
    return np.asarray(
        (players["clock"] != NEVER) & (players["clock"] >= clock - int(settings.active_days * DAY))
    )


def scores_of(players: Rows, settings: ModelSettings) -> NDArray[np.float64]:
    return scores(players["rating"], players["floor"], settings.barrier)


def below_floor(rating: NDArray[Any], floor: NDArray[Any]) -> NDArray[np.float64]:
    return np.where(floor == NO_FLOOR, 0.0, np.maximum(floor - to_points(rating), 0.0))


def or_null(values: NDArray[Any], known: NDArray[np.bool_]) -> list[Any]:
    column = np.empty(len(values), object)
    column[known] = values[known]
    return column.tolist()


def _position_columns(
    settings: ModelSettings,
    rating: NDArray[Any],
    floor: NDArray[Any],
    skill: NDArray[Any],
    deviation: NDArray[Any],
) -> list[list[Any]]:
    score, floored = scores(rating, floor, settings.barrier), floor != NO_FLOOR
    if settings.non_demotion:
        tiers = or_null(floor // settings.tier_width, floored)
    else:
        tiers = (score // settings.tier_width).astype(np.int64).tolist()
    return [
        score.tolist(),
        tiers,
        or_null(floor, floored),
        to_points(skill).tolist(),
        (POINTS * deviation).tolist(),
    ]


def positions(
    settings: ModelSettings,
    rating: NDArray[Any],
    floor: NDArray[Any],
    skill: NDArray[Any],
    deviation: NDArray[Any],
) -> list[Position]:
    """From log-odds, and floors as stored."""
    return list(map(Position, *_position_columns(settings, rating, floor, skill, deviation)))


def positions_of(players: Rows, settings: ModelSettings) -> list[Position]:
    return positions(settings, players["rating"], players["floor"], players["skill"], players["deviation"])


def _insight_columns(players: Rows, settings: ModelSettings) -> list[Iterable[Any]]:
    if not settings.insight:
        return [repeat(None)] * 8
    known = ~np.isnan(players["poe"])
    return [
        momentum(players).tolist(),
        or_null(players["poe"], known),
        stability(players).tolist(),
        *(
            or_null(players[field], known)
            for field in ("clutch", "entropy", "activity_points", "farming", "smurf")
        ),
    ]


def player_rows(
    kind: type[R], frame: Frame, players: Rows, ids: Sequence[str], names: Sequence[str], *more: Iterable[Any]
) -> list[R]:
    """One `kind` for each of `players`. `more` are the columns of the fields that `kind` adds."""
    settings, races = frame.settings, [None, *frame.races]
    columns = [
        ids,
        [name or player for name, player in zip(names, ids, strict=True)],
        *_position_columns(
            settings, players["rating"], players["floor"], players["skill"], players["deviation"]
        ),
        *(players[count].tolist() for count in ("matches", "wins", "losses", "draws")),
        (players["matches"] < settings.provisional_matches).tolist(),
        is_active(players, settings, frame.clock).tolist(),
        *_insight_columns(players, settings),
        below_floor(players["rating"], players["floor"]).tolist(),
        players["season_matches"].tolist(),
        [races[race] for race in players["race"].tolist()],
        [None if clock == NEVER else to_datetime(clock) for clock in players["clock"].tolist()],
    ]
    return list(map(kind, *columns, *more))


def ranked(players: Rows, ids: Sequence[str], settings: ModelSettings) -> list[int]:
    """The listed players' row numbers, best first. Equal scores go by id."""
    by_id = np.array(sorted(np.flatnonzero(is_listed(players)).tolist(), key=ids.__getitem__), np.int64)
    order: list[int] = by_id[np.argsort(-scores_of(players, settings)[by_id], kind="stable")].tolist()
    return order


def standings_of(frame: Frame, players: Rows, ids: Sequence[str], names: Sequence[str]) -> list[Standing]:
    """The whole ladder, best first, from all of its players."""
    order = ranked(players, ids, frame.settings)
    ids, names = [ids[row] for row in order], [names[row] for row in order]
    return player_rows(Standing, frame, take(players, order), ids, names, range(1, len(order) + 1))


def standings(ladder: Ladder) -> list[Standing]:
    return standings_of(frame_of(ladder), ladder.state.players.rows, ladder.roster.ids, ladder.roster.names)
