"""The messages for `rating-changes`. Each takes the ladder's next sequence number."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import chain, compress, islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import to_datetimes
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import Played
from ladderline.pipeline.ladder.standings import (
    below_floor,
    or_null,
    placements,
    positions,
    positions_of,
)
from ladderline.pipeline.ladder.tiers import Stand
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import results_of
from ladderline.pipeline.rating.tables import Rows, differing, joined, take
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.messages import SCHEMA_VERSION, PlayerChange, RatingChange, Why
from ladderline.schemas.model import ModelSettings

PLAYERS_A_MESSAGE = 250  # keeps a message under Kafka's default size even with the longest ids


class Before(NamedTuple):
    """Some players, as they stood before a command."""

    players: NDArray[np.int64]
    rows: Rows
    settings: ModelSettings

    def part(self, chosen: NDArray[np.bool_]) -> "Before":
        return Before(self.players[chosen], take(self.rows, np.flatnonzero(chosen)), self.settings)

    def narrowed(self, ladder: Ladder, named: list[int]) -> "Before":
        """Less those who cannot have moved and are not `named`."""
        if self.settings != ladder.settings:
            return self
        chosen = np.isin(self.players, named)
        chosen[differing(self.rows, take(ladder.state.players.rows, self.players))] = True
        return self.part(chosen)


def note_before(ladder: Ladder, players: NDArray[np.int64] | list[int] | None = None) -> Before:
    """Of `players`, or of everyone."""
    numbers = np.arange(len(ladder.state.players)) if players is None else np.asarray(players, np.int64)
    return Before(numbers, take(ladder.state.players.rows, numbers), ladder.settings)


def _message(
    ladder: Ladder,
    cause: str,
    players: list[PlayerChange],
    match_id: str | None = None,
    played_at: datetime | None = None,
    command_id: str | None = None,
) -> RatingChange:
    progress = ladder.progress
    progress.sequence += 1
    return RatingChange(
        SCHEMA_VERSION,
        ladder.name,
        progress.epoch,
        progress.sequence,
        cause,
        match_id,
        played_at,
        command_id,
        players,
    )


def match_changes(ladder: Ladder, played: Played) -> list[RatingChange]:
    """One for each match rated, and an empty one for each that is unrated, or was voided in advance."""
    return match_changes_of_each([ladder], [played])[0]


def match_changes_of_each(ladders: Sequence[Ladder], runs: Sequence[Played]) -> list[list[RatingChange]]:
    """For ladders that have the same settings."""
    pairs = list(zip(ladders, runs, strict=True))
    matches = joined(
        [ladder.state.matches.raw_of(played.rows.data) for ladder, played in pairs], layouts.MATCH
    )
    sizes, counts = matches["participants"], matches["status"] & layouts.UNCOUNTED == 0
    ids = compress(chain.from_iterable(played.accounts for played in runs), counts.repeat(sizes).tolist())
    steps = joined([played.steps.view(np.uint8) for played in runs], layouts.STEP)
    importance = as_given(matches["importance"]).repeat(sizes * counts)
    players = iter(changes_of_steps(ladders[0].settings, ids, steps, importance))
    facts = zip(to_datetimes(matches["played_at"]), matches["status"].tolist(), sizes.tolist(), strict=True)
    messages: list[list[RatingChange]] = []
    for ladder, played in pairs:
        messages.append(own := [])
        for match_id, (played_at, status, size) in zip(played.match_ids, facts, strict=False):
            if not status & layouts.UNCOUNTED:
                own.append(_message(ladder, "match", list(islice(players, size)), match_id, played_at))
            elif status & layouts.VOID:
                own.append(_message(ladder, "void", [], match_id, played_at))
            elif status & layouts.UNCOUNTED == layouts.UNRATED:
                own.append(_message(ladder, "unrated", [], match_id, played_at))
    return messages


def changes_of_steps(
    settings: ModelSettings, ids: Iterable[str], steps: Rows, importance: NDArray[np.float64]
) -> list[PlayerChange]:
    """What matches did to players: one for each of the STEPs."""
    count, floor, placement, of = len(steps), steps["floor_before"], steps["placement"], steps["placement_of"]
    columns = (np.concatenate([steps[f"{f}_before"], steps[f"{f}_after"]]) for f in Stand._fields[:-1])
    stand = Stand(*columns, np.concatenate([placement == 0, placement == of]))  # type: ignore[call-arg]
    ends, held = positions(settings, stand)
    promoted = held[count:] > held[:count]
    if settings.non_demotion:
        promoted = (steps["floor_after"] > floor) & (promoted | (floor == layouts.NO_FLOOR))
    expected, for_result = steps["expected"].tolist(), POINTS * steps["for_result"]
    whys = map(
        Why,
        steps["result"].tolist(),
        expected,
        expected,
        (POINTS * steps["offset"] + 0.0).tolist(),
        steps["weight"].tolist(),
        importance.tolist(),
        steps["gain"].tolist(),
        or_null(floor, floor != layouts.NO_FLOOR),
        below_floor(steps["rating_after"], floor).tolist(),
        (for_result + 0.0).tolist(),
        (POINTS * (steps["rating_after"] - steps["rating_before"]) - for_result).tolist(),
    )
    return list(
        map(PlayerChange, ids, ends, ends[count:], whys, promoted.tolist(), placements(placement, of))
    )


def steps_of_ledger(appearances: Rows, matches: Rows) -> Rows:
    """STEPs, at the precision that is stored. `matches` has each appearance's match."""
    steps = np.zeros(len(appearances), layouts.STEP)
    for field in (
        "rating_before",
        "rating_after",
        "for_result",
        "expected",
        "offset",
        "placement",
        "placement_of",
    ):
        steps[field] = appearances[field]
    for field, unit in (("skill", 1), ("floor", 1), ("deviation", layouts.DEVIATION_UNIT)):
        steps[f"{field}_before"] = unit * appearances[field]
        steps[f"{field}_after"] = unit * appearances[f"{field}_after"]
    steps["gain"], steps["weight"] = layouts.GAIN_UNIT * appearances["gain"], matches["weight"]
    steps["result"] = results_of(appearances, matches["sides"])
    return steps


def as_given(stored: NDArray[np.float32]) -> NDArray[np.float64]:
    """Numbers stored at single precision, as their shortest decimals: 0.1, and not 0.10000000149."""
    if (stored == 1).all():
        return np.ones(len(stored))
    distinct, places = np.unique(stored, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[places]


def moves_since(ladder: Ladder, before: Before, *, named: list[int] | None = None) -> list[PlayerChange]:
    """Who stands elsewhere now, or has other counts. The `named` players are listed in any case."""
    now = take(ladder.state.players.rows, before.players)
    were, are = positions_of(before.rows, before.settings), positions_of(now, ladder.settings)
    forced = np.isin(before.players, named or []) | (now["matches"] != before.rows["matches"])
    ids = map(ladder.roster.ids.__getitem__, before.players.tolist())
    changes = zip(map(PlayerChange, ids, were, are, repeat(None)), forced.tolist(), strict=True)
    return [change for change, listed in changes if listed or change.before != change.after]


def labelled_changes(
    ladder: Ladder, cause: str, moves: list[PlayerChange], command_id: str | None = None
) -> list[RatingChange]:
    """As many messages as the moves need. A command always has one, so that consumers see it."""
    starts = range(0, max(len(moves), command_id is not None), PLAYERS_A_MESSAGE)
    return [
        _message(ladder, cause, moves[at : at + PLAYERS_A_MESSAGE], command_id=command_id) for at in starts
    ]
