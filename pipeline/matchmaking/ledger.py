"""Reads the simulator's matches from the rows that the engine stores."""

from collections.abc import Sequence

import numpy as np

from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.matchmaking.recent import TAIL, Matches
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import Rows


def from_rows(
    matches: Rows, appearances: Rows, players: Sequence[str], skipped: int = 0, sorted_matches: int = 0
) -> Matches:
    """The matches that count, among those stored from row `skipped` on.

    The ladder's first `sorted_matches` rows are rated in order of time, and the others as they came.
    """
    order = np.arange(len(matches))
    by_time = max(0, sorted_matches - skipped)
    order[:by_time] = np.argsort(matches["played_at"][:by_time], kind="stable")
    a, b = appearances[0::2], appearances[1::2]
    # A correction can put a player in a match that has no record of their skill.
    recorded = ~np.isnan(a["rating_before"] + b["rating_before"])
    rows = order[(recorded & (matches["status"] & layouts.UNCOUNTED == 0))[order]]
    return Matches(
        players=players,
        a=a["player"][rows].astype(np.int64),
        b=b["player"][rows].astype(np.int64),
        outcome=a["half_points"][rows] / 2,
        skill_a=a["skill"][rows].astype(np.float64),
        skill_b=b["skill"][rows].astype(np.float64),
        played_at=matches["played_at"][rows],
        skipped=skipped,
    )


def from_ladder(ladder: Ladder) -> Matches:
    state = ladder.state
    skipped = max(0, len(state.matches) - TAIL)
    matches, appearances = state.matches.rows[skipped:], state.appearances.rows[2 * skipped :]
    return from_rows(matches, appearances, ladder.roster.ids, skipped, ladder.notes.sorted_matches)
