"""Each player's rating before and after each match of a history, as it is rated."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import Rows, take
from ladderline.pipeline.rating.units import to_points

_MATCHES_A_CHUNK = 2_000


class ChangeTable:
    """Give `note` to `rate_history`. The ledger will not do, since it holds only seven digits."""

    HEADER = ("match_id", "player", "rating_before", "rating_after", "expected")

    def __init__(self) -> None:
        self._runs: list[tuple[NDArray[np.int64], NDArray[np.float64]]] = []

    def note(self, _: Ladder, matches: NDArray[np.int64], steps: Rows) -> None:
        ratings = (to_points(steps[end]) for end in ("rating_before", "rating_after"))
        self._runs.append((matches, np.stack([*ratings, steps["expected"]])))

    def rows(self, ladder: Ladder) -> Iterator[tuple[object, ...]]:
        """In rating order."""
        for run, figures in self._runs:
            done = 0
            for at in range(0, len(run), _MATCHES_A_CHUNK):
                numbers = run[at : at + _MATCHES_A_CHUNK]
                matches = take(ladder.state.matches.rows, numbers)
                players = ladder.state.appearances.rows["player"][lineups_of(matches)].tolist()
                match_ids = np.array(ladder.match_ids.take(numbers), object).repeat(matches["participants"])
                columns = figures[:, done : done + len(players)].tolist()
                yield from zip(match_ids, map(ladder.roster.ids.__getitem__, players), *columns, strict=True)
                done += len(players)
