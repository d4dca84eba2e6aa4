"""A backtest's predictions as a table, which is made a piece at a time."""

from collections.abc import Iterator

import numpy as np

from ladderline.pipeline.evaluation.backtest import Outcome
from ladderline.pipeline.history import spans

_ROWS_AT_ONCE = 50_000


def prediction_table(
    outcome: Outcome, labels: list[str] | None
) -> tuple[list[str], Iterator[tuple[object, ...]]]:
    """The table's header and rows. `labels` names each participant's side, if the file gave names.

    Without them, sides are named only where a match has more than two, and then by their players.
    """
    if labels is None and (outcome.schedule.sides == 2).all():
        return ["match_id", "p_a"], _rows(outcome, None)
    return ["match_id", "side_a", "side_b", "p_a"], _rows(outcome, _side_names(outcome, labels))


def _side_names(outcome: Outcome, labels: list[str] | None) -> dict[int, str]:
    """Each side's name, by its SIDE row."""
    schedule, players = outcome.schedule, outcome.schedule.history.participants.player
    rows = spans(schedule.results.games["first"], schedule.sides)
    shift = schedule.history.starts[schedule.places] - schedule.record.matches["first"]
    firsts, ends = (
        (schedule.results.sides[bound][rows] + np.repeat(shift, schedule.sides)).tolist()
        for bound in ("first", "end")
    )
    return {
        row: labels[first] if labels else ",".join(players[first:end])
        for row, first, end in zip(rows.tolist(), firsts, ends, strict=True)
    }


def _rows(outcome: Outcome, names: dict[int, str] | None) -> Iterator[tuple[object, ...]]:
    places, match_ids = outcome.schedule.places, outcome.schedule.history.match_id
    for pairs, chances in outcome.predictions():
        for start in range(0, len(chances), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            ids = map(match_ids.__getitem__, places[pairs.game[some]].tolist())
            sides = [map(names.__getitem__, of[some].tolist()) for of in (pairs.a, pairs.b)] if names else []
            yield from zip(ids, *sides, chances[some].tolist(), strict=True)
