"""Everything that the engine reads and writes for one ladder."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.compiled import by_reference
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.clock import ranked_since
from ladderline.pipeline.rating.skill import EXPERIENCE
from ladderline.pipeline.rating.tables import NONE, KeyedTable, Roomy, Rows, Table, View
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.rating.workspace import THREAD, Workspace
from ladderline.schemas import limits
from ladderline.schemas.model import ModelSettings

_NUMBERS = [
    name for name in ModelSettings.__struct_fields__ if name not in ("context_learner", "rank_by", "tiers")
]
_SETTINGS = np.dtype([(name, "f8") for name in (*_NUMBERS, "rmsprop", "ratchet")])
_WIDEST_SEED = 12.0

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
_LADDER_WEIGHTS_A_MATCH = 9
_WEIGHTS_AN_APPEARANCE = 5


@by_reference
class Arrays(NamedTuple):
    """The state as kernels see it."""

    settings: Rows
    ladder: View
    players: View
    pairs: View
    ladder_weights: View
    player_weights: View
    work: Workspace


class State:
    """Starts from stored `tables`, each of which may be left out."""

    def __init__(self, settings: ModelSettings, tables: Mapping[str, Rows | Roomy] | None = None) -> None:
        rows = {name: np.zeros(0, layout) for name, layout in TABLES.items()} | dict(tables or {})
        self.settings = settings
        self.margins_by_default = self.floors_rise = True
        self._row_for: tuple[object, ...] = ()
        self._ranked_for: tuple[object, ...] = ()
        self._newcomer: tuple[ModelSettings, bytes] | None = None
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
        """The time of the latest counted match, unless that lies far ahead of the others; or NEVER."""
        return int(self.ladder.view.rows["clock"].item(0))

    @property
    def latest(self) -> int:
        """The time of the latest counted match, or NEVER."""
        clock = self.clock
        return NEVER if clock == NEVER else max(clock, int(self.ladder.view.rows["latest"].item(0)))

    @property
    def ranked_since(self) -> int:
        """A batch asks several times, and the row seldom changes in between."""
        if (facts := (self.ladder.raw(0, 1).tobytes(), self.settings)) != self._ranked_for:
            self._ranked_for, self._ranked_since = (
                facts,
                ranked_since(self.ladder.view.rows[0], self.settings),
            )
        return self._ranked_since

    @property
    def centre(self) -> float:
        return float(self.ladder.view.rows["centre"][0])

    @centre.setter
    def centre(self, centre: float) -> None:
        self.ladder.view.rows["centre"][0] = centre
        self.ladder.touch(np.zeros(1, np.int64))

    def _settings_row(self) -> Rows:
        """With NaN for a setting that is unset."""
        settings = self.settings
        if self._row_for != (wanted := (settings, self.margins_by_default, self.floors_rise)):
            values = [getattr(settings, name) for name in _NUMBERS]
            values += [settings.context_learner == "rmsprop", settings.non_demotion and self.floors_rise]
            self._row = np.array([tuple(math.nan if value is None else value for value in values)], _SETTINGS)
            if settings.margins is None:
                self._row["margins"] = self.margins_by_default
            self._row_for = wanted
        return self._row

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
            self._settings_row(),
            self.ladder.view,
            self.players.view,
            self.pairs.view,
            self.ladder_weights.view,
            self.player_weights.view,
            THREAD.workspace,
        )

    def add_players(self, count: int) -> None:
        if self._newcomer is None or self._newcomer[0] is not self.settings:
            self._newcomer = self.settings, self.newcomers(1).tobytes()
        self.players.extend_raw(self._newcomer[1] * count)

    def newcomers(self, count: int) -> Rows:
        players = np.zeros(count, layouts.PLAYER)
        players["floor"] = players["granted_floor"] = layouts.NO_FLOOR
        players["seed_variance"] = math.inf
        for link in ("last_appearance", "last_adjustment", "merged_into", "merged_via"):
            players[link] = NONE
        for unknown in ("seed", "poe", "clutch", "entropy", "activity_points"):
            players[unknown] = math.nan
        self.start(players)
        return players

    def start(self, players: Rows) -> None:
        """Puts `players` where they stand before their first match: at their seed, if they have one."""
        for name, *_ in layouts.PLAYED:
            players[name] = 0
        settings, stated = self.settings, np.isfinite(players["seed_variance"])
        players["rating"] = np.nan_to_num(players["seed"])
        players["mean"] = players["skill"] = players["rating"] + players["seed_shift"]
        # Where no seed states a variance, the first match takes v₀ as the settings then have it.
        players["variance"] = np.where(stated, np.minimum(players["seed_variance"], _WIDEST_SEED), math.inf)
        players["deviation"] = np.sqrt(np.where(stated, players["variance"], settings.initial_variance))
        # An even match tells about ¼, so a narrow seed stands for many.
        implied = np.clip(4 / players["variance"] - 4 / settings.initial_variance, 0, 200)
        players["experience"] = np.where(players["seed_matches"], players["seed_matches"], implied)
        players["seasoning"] = np.log(1 + players["experience"] / settings.experience_offset)
        players["absorbed"][:, EXPERIENCE] = players["seasoning"]  # a seed includes what that is worth
        players["opposition"] = players["skill"]
        players["clock"] = players["first_played"] = NEVER
        players["last_race_weight"] = players["last_map_weight"] = players["last_lasting_weight"] = NONE

    def forget_matches(self) -> None:
        """Goes back to before the first match. The history, the centre and players' lasting fields stay."""
        self.start(self.players.rows)
        centre = self.centre
        self.ladder.rows[:] = np.zeros(1, layouts.LADDER)
        self.ladder.rows["clock"], self.centre = NEVER, centre
        self.pairs = KeyedTable(np.zeros(0, layouts.PAIR))
        self.ladder_weights = KeyedTable(np.zeros(0, layouts.WEIGHT))
        self.player_weights = KeyedTable(np.zeros(0, layouts.WEIGHT))
