"""Everything that the engine reads and writes for one ladder."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.history import DAY
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.checkpoints import Checkpoints
from ladderline.pipeline.rating.rules import rules_of
from ladderline.pipeline.rating.skill import EXPERIENCE
from ladderline.pipeline.rating.tables import (
    BYTE,
    ENTRY_HEAD,
    NONE,
    KeyedTable,
    Rows,
    Table,
    View,
    has_room,
    take,
)
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.rating.workspace import THREAD, Workspace
from ladderline.schemas import limits
from ladderline.schemas.model import ModelSettings

_WIDEST_SEED = 12.0

# What happened, which a replay reads.
HISTORY = {
    "matches": layouts.MATCH,
    "appearances": layouts.APPEARANCE,
    "stats": layouts.STAT,
    "interventions": layouts.INTERVENTION,
}
# What a replay works out again, but for the LASTING fields of players.
LEARNT = {
    "ladder": layouts.LADDER,
    "players": layouts.PLAYER,
    "pairs": layouts.PAIR,
    "ladder_weights": layouts.WEIGHT,
    "player_weights": layouts.WEIGHT,
    "checkpoints": layouts.CHECKPOINT,
    "journal_0": BYTE,
    "journal_1": BYTE,
}
TABLES = HISTORY | LEARNT

# The most rows that a match can add, beside those of statistics.
_LADDER_WEIGHTS_A_MATCH = 9
_WEIGHTS_AN_APPEARANCE = 6  # of the player's own. Their hero may add one of the ladder's.
# And the most that it can put in the journal: a player's weights on races, or on roles, all move together.
_WEIGHT_ENTRY = ENTRY_HEAD + layouts.WEIGHT.itemsize
_JOURNAL_A_MATCH = (_LADDER_WEIGHTS_A_MATCH + limits.STAT_NAMES) * _WEIGHT_ENTRY
_JOURNAL_AN_APPEARANCE = (
    2 * ENTRY_HEAD
    + layouts.PLAYER.itemsize
    + layouts.PAIR.itemsize
    + (2 * limits.RACES + limits.ROLES + limits.STATS + _WEIGHTS_AN_APPEARANCE + 1) * _WEIGHT_ENTRY
)


class Arrays(NamedTuple):
    """The state as kernels see it. Give a part only the fields that it reads: all are slow to compile."""

    settings: Rows  # one row
    ladder: Rows  # one row
    players: View
    pairs: View
    ladder_weights: View
    player_weights: View
    work: Workspace


class State:
    """Starts from stored `tables`, each of which may be left out.

    `lengths` says how many of a table's rows are in use, where that is not all.
    """

    def __init__(
        self,
        settings: ModelSettings,
        tables: Mapping[str, Rows] | None = None,
        lengths: Mapping[str, int] | None = None,
        *,
        margins_by_default: bool = True,
    ) -> None:
        rows = {name: np.zeros(0, layout) for name, layout in TABLES.items()} | dict(tables or {})
        used = (lengths or {}).get
        self.margins_by_default = margins_by_default
        self.matches, self.appearances, self.stats, self.interventions, self.ladder, self.players = (
            Table(rows[name], used(name)) for name in (*HISTORY, "ladder", "players")
        )
        self.pairs, self.ladder_weights, self.player_weights = (
            KeyedTable(rows[name], used(name)) for name in ("pairs", "ladder_weights", "player_weights")
        )
        self.checkpoints = Checkpoints(
            self.ladder,
            self.players,
            (self.pairs, self.ladder_weights, self.player_weights),
            *(Table(rows[name], used(name)) for name in ("checkpoints", "journal_0", "journal_1")),
        )
        if not len(self.ladder):
            self.ladder.add(1)[["clock", "ranked_since"]] = NEVER, NEVER + 1
        self.use(settings)

    def use(self, settings: ModelSettings) -> None:
        self.settings, self._newcomer = settings, None
        self.rules = rules_of(settings, margins_by_default=self.margins_by_default)

    def tables(self) -> dict[str, Table]:
        own = self.matches, self.appearances, self.stats, self.interventions, self.ladder, self.players
        keyed, checkpoints = (self.pairs, self.ladder_weights, self.player_weights), self.checkpoints
        return dict(zip(TABLES, (*own, *keyed, checkpoints.table, *checkpoints.journals), strict=True))

    def _number(self, field: str) -> int:
        return self.ladder.view.rows[field].item(0)  # type: ignore[no-any-return]

    @property
    def clock(self) -> int:
        """The time of the latest counted match, unless that lies far ahead of the others; or NEVER."""
        return self._number("clock")

    @property
    def latest(self) -> int:
        """The time of the latest counted match, or NEVER."""
        clock = self.clock
        return NEVER if clock == NEVER else max(clock, self._number("latest"))

    @property
    def ranked_since(self) -> int:
        return self._number("ranked_since")

    @property
    def place(self) -> int:
        """How many matches of the rating order it has passed, counted or not."""
        return self._number("place")

    @property
    def centre(self) -> float:
        return self._number("centre")

    def make_room(self, matches: int = 0, appearances: int = 0, stats: int = 0) -> None:
        """Indexes the keyed tables, with room for what that many more of each can add."""
        if not self.pairs.has_room(appearances):
            self.pairs.make_room(appearances, self.pairs.rows["expires"] >= self.clock // DAY)
        for weights, extra in (
            (self.ladder_weights, _LADDER_WEIGHTS_A_MATCH * matches + limits.STAT_NAMES + appearances),
            (self.player_weights, _WEIGHTS_AN_APPEARANCE * appearances + stats),
        ):
            if not weights.has_room(extra):
                weights.make_room(extra)
        self.checkpoints.reserve(_JOURNAL_A_MATCH * matches + _JOURNAL_AN_APPEARANCE * appearances)

    def arrays(self) -> Arrays:
        """Valid until a table next grows. Keyed tables seem empty until `make_room` has been called."""
        return Arrays(
            self.rules.row,
            self.ladder.view.rows,
            self.players.view,
            self.pairs.view,
            self.ladder_weights.view,
            self.player_weights.view,
            THREAD.workspace,
        )

    @property
    def newcomer(self) -> Rows:
        """One PLAYER row, of someone who has neither a match nor a seed."""
        if self._newcomer is None:
            player = np.zeros(1, layouts.PLAYER)
            player["granted_floor"] = player["floor_before_merge"] = layouts.NO_FLOOR
            player["seed_variance"] = math.inf
            for link in ("last_appearance", "last_adjustment", "merged_into", "merged_via"):
                player[link] = NONE
            for unknown in ("seed", "kept_peak", "poe", "clutch", "entropy", "activity_points"):
                player[unknown] = math.nan
            self.start(player)
            self._newcomer = player  # type: ignore[assignment]
        return self._newcomer  # type: ignore[return-value]

    def add_players(self, count: int) -> None:
        self.players.extend(take(self.newcomer, np.zeros(count, np.int64)))

    def start(self, players: Rows) -> None:
        """Puts `players` where they stand before their first match: at their seed, if they have one."""
        for name, *_ in layouts.PLAYED:
            if name != "gap":  # which a solve gave them, for matches that no longer count
                players[name] = 0
        settings, stated = self.settings, np.isfinite(players["seed_variance"])
        players["rating"], players["peak"] = np.nan_to_num(players["seed"]), math.nan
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

    def start_again(self, numbers: np.typing.NDArray[np.integer]) -> None:
        """As `start`, for those of the numbered players who have no counted match."""
        players = self.players.rows
        numbers = numbers[players["matches"][numbers] == 0]
        waiting = players.take(numbers)
        self.start(waiting)
        players[numbers] = waiting


@inlined
def has_room_for(arrays: Arrays, appearances: int, stats: int) -> bool:
    """Whether `State.make_room` would have nothing to do for one match."""
    players = arrays.players
    journalled = players.journal_tally[0].rows + _JOURNAL_A_MATCH + _JOURNAL_AN_APPEARANCE * appearances
    return (
        has_room(arrays.pairs, appearances)
        and has_room(arrays.ladder_weights, _LADDER_WEIGHTS_A_MATCH + limits.STAT_NAMES + appearances)
        and has_room(arrays.player_weights, _WEIGHTS_AN_APPEARANCE * appearances + stats)
        and (journalled <= len(players.journal) or not players.tally[0].journalled_rows)
    )
