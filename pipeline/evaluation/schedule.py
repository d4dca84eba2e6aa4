"""A history in the form that every model walks through, one UTC day at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.compiled import kernel
from ladderline.pipeline.history import DAY, History
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.matches import store
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings

Vector = NDArray[np.float64]

# All that a baseline sees of a match. `outcome` is side a's: 1, 0.5 or 0.
GAME = np.dtype([("day", "i8"), ("a", "i4"), ("b", "i4"), ("outcome", "f8")])


@dataclass(frozen=True)
class Schedule:
    """Matches in time order. Players and labels are numbered as they first appear."""

    match_ids: list[str]
    games: Rows
    matches: Rows  # the same matches as the engine stores them
    appearances: Rows
    players: int

    def __len__(self) -> int:
        return len(self.games)

    def between(self, start: int, stop: int) -> "Schedule":
        return Schedule(
            self.match_ids[start:stop],
            self.games[start:stop],
            self.matches[start:stop],
            self.appearances,
            self.players,
        )

    @classmethod
    def of(cls, history: History) -> "Schedule":
        """Drops repeated matches, as a ladder does. Raises InputError for one that a ladder would reject."""
        if (np.diff(history.played_at) < 0).any():
            history = history.take(np.argsort(history.played_at, kind="stable"))
        ladder = Ladder.new("backtest", ModelSettings())
        places, _, refusals, _ = store(ladder, history)
        if refusals:
            place, reason = refusals[0]
            raise InputError(f'match "{history.match_id[place]}": {reason}')
        matches, appearances = ladder.state.matches.rows, ladder.state.appearances.rows
        games = np.empty(len(matches), GAME)
        games["day"] = matches["played_at"] // DAY
        games["a"], games["b"] = appearances["player"][::2], appearances["player"][1::2]
        games["outcome"] = appearances["half_points"][::2] / 2
        match_ids = [history.match_id[place] for place in places]
        return cls(match_ids, games, matches, appearances, len(ladder.state.players))


@kernel
def end_of_day(games: Rows, start: int) -> int:
    """The first game of a later day than the game `start`."""
    stop = start
    while stop < len(games) and games[stop].day == games[start].day:
        stop += 1
    return stop
