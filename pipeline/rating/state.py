"""Everything that the engine reads and writes for one ladder."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import NONE, KeyedTable, Roomy, Rows, Table, View
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.rating.workspace import THREAD, Workspace
from ladderline.schemas import limits
from ladderline.schemas.model import ModelSettings

_NUMBERS = [name for name in ModelSettings.__struct_fields__ if name != "context_learner"]
_SETTINGS = np.dtype([(name, "f8") for name in (*_NUMBERS, "rmsprop")])

TABLES = {
    "ladder": layouts.LADDER,
    "players": layouts.PLAYER,
    "matches": layouts.MATCH,
    "appearances": layouts.APPEARANCE,
    "stats": layouts.STAT,
    "pairs": layouts.PAIR,
    "ladder_weights": layouts.WEIGHT,
    "player_weights": layouts.WEIGHT,
}
# The most rows that a match can add, beside those of statistics.
_LADDER_WEIGHTS_A_MATCH = 8
_WEIGHTS_AN_APPEARANCE = 5


class Arrays(NamedTuple):
    """The state as kernels see it."""

    settings: Rows
    ladder: View
    players: View
    pairs: View
    ladder_weights: View
    player_weights: View
    work: Workspace


@lru_cache(maxsize=64)
def settings_row(settings: ModelSettings) -> Rows:
    """The settings as one row, with NaN for one that is unset."""
    values = [*(getattr(settings, name) for name in _NUMBERS), settings.context_learner == "rmsprop"]
    return np.array([tuple(math.nan if value is None else value for value in values)], _SETTINGS)


class State:
    """Starts from stored `tables`, each of which may be left out."""

    def __init__(self, settings: ModelSettings, tables: Mapping[str, Rows | Roomy] | None = None) -> None:
        rows = {name: np.zeros(0, layout) for name, layout in TABLES.items()} | dict(tables or {})
        self.settings = settings
        self.ladder = Table(rows["ladder"])
        self.players = Table(rows["players"])
        self.matches = Table(rows["matches"])
        self.appearances = Table(rows["appearances"])
        self.stats = Table(rows["stats"])
        self.pairs = KeyedTable(rows["pairs"])
        self.ladder_weights = KeyedTable(rows["ladder_weights"])
        self.player_weights = KeyedTable(rows["player_weights"])
        if not len(self.ladder):
            self.ladder.add(1)["clock"] = NEVER

    @property
    def clock(self) -> int:
        """The time of the latest counted match, or NEVER."""
        return int(self.ladder.rows["clock"][0])

    def arrays(self, matches: int = 0, appearances: int = 0, stats: int = 0) -> Arrays:
        """The kernels' view, with room for what that many more of each can add."""
        if not self.pairs.has_room(appearances):
            self.pairs.make_room(appearances, self.pairs.rows["expires"] >= self.clock // DAY)
        for weights, extra in (
            (self.ladder_weights, _LADDER_WEIGHTS_A_MATCH * matches + limits.STAT_NAMES),
            (self.player_weights, _WEIGHTS_AN_APPEARANCE * appearances + stats),
        ):
            if not weights.has_room(extra):
                weights.make_room(extra)
        return Arrays(
            settings_row(self.settings),
            self.ladder.view,
            self.players.view,
            self.pairs.view,
            self.ladder_weights.view,
            self.player_weights.view,
            THREAD.workspace,
        )

    def add_players(self, count: int, rating: float) -> None:
        """Appends newcomers, whose θ starts at `rating`."""
        players = self.players.add(count)
        players["floor"] = layouts.NO_FLOOR
        players["seed_variance"] = math.inf
        for link in ("last_appearance", "last_adjustment", "merged_into"):
            players[link] = NONE
        for unknown in ("seed", "poe", "clutch", "entropy", "activity_points"):
            players[unknown] = math.nan
        self.start(players, rating)

    def newcomers(self, count: int) -> Rows:
        """Rows for players who have yet to join."""
        state = State(self.settings)
        state.add_players(count, 0.0)
        return state.players.rows

    def start(self, players: Rows, rating: float) -> None:
        """Puts `players` where they stand before their first match: at their seed, if they have one."""
        for name, *_ in layouts.PLAYED:
            players[name] = 0
        seeded = ~np.isnan(players["seed"])
        players["mean"] = players["skill"] = np.where(seeded, players["seed"], 0.0)
        players["rating"] = np.where(seeded, players["seed"], rating)
        players["variance"] = players["seed_variance"]  # the first match caps it at v₀
        players["deviation"] = np.sqrt(np.minimum(players["seed_variance"], self.settings.initial_variance))
        players["clock"] = players["first_played"] = NEVER
        players["last_race_weight"] = players["last_map_weight"] = players["last_lasting_weight"] = NONE

    def forget_matches(self) -> None:
        """Goes back to before the first match. The history and each player's lasting fields stay."""
        self.start(self.players.rows, 0.0)
        self.ladder.rows[:] = np.zeros(1, layouts.LADDER)
        self.ladder.rows["clock"] = NEVER
        self.pairs = KeyedTable(np.zeros(0, layouts.PAIR))
        self.ladder_weights = KeyedTable(np.zeros(0, layouts.WEIGHT))
        self.player_weights = KeyedTable(np.zeros(0, layouts.WEIGHT))
