"""A history in the form that every model walks through: each UTC day is predicted whole, and then learnt.

A model predicts each pair of sides. A lobby of 250 has 31,125 of them, so they come a piece at a time.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY, History, Numbers, spans, starts_of
from ladderline.pipeline.ladder.matches.play import Played, store
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.engine import Record, record_of
from ladderline.pipeline.rating.layouts import UNCOUNTED
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings

Vector = NDArray[np.float64]

_PIECE = 8_192  # appearances, which bounds a piece at about a million pairs

# `first` and `end` bound a game's SIDE rows, and a side's appearances.
GAME = np.dtype([("day", "i8"), ("first", "i8"), ("end", "i8")])
SIDE = np.dtype([("first", "i8"), ("end", "i8"), ("rank", "i8")])


class Results(NamedTuple):
    """All that a baseline sees."""

    games: Rows
    sides: Rows
    players: NDArray[np.int32]  # of each appearance


class Tasks(NamedTuple):
    """What a model is to do next: predict each of these games, or learn it."""

    games: Numbers
    learns: NDArray[np.bool_]


class Piece(NamedTuple):
    tasks: Tasks
    start: int  # the games that it predicts
    stop: int
    pairs: int


class Pairs(NamedTuple):
    """Pairs of sides, in the order in which they are predicted: 0–1, 0–2, 1–2."""

    game: Numbers
    a: Numbers  # SIDE rows
    b: Numbers
    outcome: Vector  # side a's: 1, 0.5 or 0
    weight: Vector  # those of a game add up to 1


@dataclass(frozen=True)
class Schedule:
    """The rated matches in time order. Players and labels are numbered as they first appear."""

    history: History  # as it was given
    places: Numbers  # where each game is in it
    results: Results
    record: Record  # the same games as the engine stores them
    players: int

    def __len__(self) -> int:
        return len(self.places)

    @property
    def days(self) -> Numbers:
        return self.results.games["day"]

    @cached_property
    def sides(self) -> Numbers:
        """How many sides each game has."""
        return self.record.matches["sides"].astype(np.int64)

    @cached_property
    def pair_counts(self) -> Numbers:
        return self.sides * (self.sides - 1) // 2

    @cached_property
    def pieces(self) -> list[Piece]:
        learns, games = np.divmod(np.argsort(np.tile(self.days, 2), kind="stable"), len(self))
        seats = starts_of(self.record.matches["participants"][games])
        predicted, pairs = starts_of(learns == 0), starts_of(self.pair_counts)
        cuts = np.searchsorted(seats, np.arange(0, seats[-1], _PIECE)).tolist()
        pieces = []
        for first, end in pairwise([*cuts, len(games)]):
            start, stop = int(predicted[first]), int(predicted[end])
            tasks = Tasks(games[first:end], learns[first:end] == 1)
            pieces.append(Piece(tasks, start, stop, int(pairs[stop] - pairs[start])))
        return pieces

    def pairs(self, piece: Piece) -> Pairs:
        games, counts = self.results.games[piece.start : piece.stop], self.sides[piece.start : piece.stop]
        sides = spans(games["first"], counts)
        later = np.repeat(games["end"], counts) - sides - 1
        a, b, ranks = np.repeat(sides, later), spans(sides + 1, later), self.results.sides["rank"]
        game = np.repeat(np.arange(piece.start, piece.stop), self.pair_counts[piece.start : piece.stop])
        return Pairs(game, a, b, (np.sign(ranks[b] - ranks[a]) + 1) / 2, 1 / self.pair_counts[game])

    def walk(self, predict_and_learn: Callable[..., None], *state: Any) -> Iterator[Vector]:
        """Each piece's predictions, from `predict_and_learn(results, tasks, predictions, *state)`."""
        for piece in self.pieces:
            predictions = np.empty(piece.pairs)
            predict_and_learn(self.results, piece.tasks, predictions, *state)
            yield predictions

    def between(self, start: int, stop: int) -> "Schedule":
        return replace(
            self,
            places=self.places[start:stop],
            results=self.results._replace(games=self.results.games[start:stop]),
            record=self.record._replace(matches=self.record.matches[start:stop]),
        )

    @classmethod
    def of(cls, history: History) -> "Schedule":
        """Drops repeated matches, as a ladder does. Raises InputError for one that a ladder would reject."""
        order = np.argsort(history.played_at, kind="stable")
        ordered = history.take(order) if (np.diff(history.played_at) < 0).any() else history
        ladder = Ladder.new("backtest", ModelSettings())
        match_ids, receipts = store(ladder, ordered)
        stored = Played(match_ids, receipts.tolist(), receipts[:0], 0)
        for place, reason in stored.refusals:
            raise InputError(f'match "{ordered.match_id[place]}": {reason}')
        matches, appearances, *rest = record_of(ladder.state)

        seats = appearances["match"].astype(np.int64) * 256 + appearances["side"]
        bounds = np.flatnonzero(np.diff(seats, prepend=-1, append=-1))
        sides = np.empty(len(bounds[1:]), SIDE)
        sides["first"], sides["end"], sides["rank"] = (
            bounds[:-1],
            bounds[1:],
            appearances["rank"][bounds[:-1]],
        )
        games, bounds = np.empty(len(matches), GAME), starts_of(matches["sides"])
        games["day"], games["first"], games["end"] = matches["played_at"] // DAY, bounds[:-1], bounds[1:]

        counted = matches["status"] & UNCOUNTED == 0
        results = Results(games[counted], sides, appearances["player"].copy())
        record = Record(matches[counted], appearances, *rest)
        return cls(history, order[stored.places][counted], results, record, len(ladder.state.players))


# From a schedule, and settings by name, to each piece's predictions: side a's chance, plus half a tie's.
Model = Callable[..., Iterator[Vector]]
