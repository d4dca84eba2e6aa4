"""The row layouts of earlier stored formats, and how such a ladder is read into today's.

They are written out, since they must never change. What an upgrade works out again is given only as a size.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import DAY
from ladderline.pipeline.ladder.state.documents import FORMAT, Notes, Progress
from ladderline.pipeline.ladder.state.ladder import TABLES, Ladder
from ladderline.pipeline.ladder.upgrades.earlier import EarlierLadder, EarlierNotes
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.rules import rules_of
from ladderline.pipeline.rating.stands import is_settled
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import POINTS, to_points


def _layout(*runs: tuple[str, str]) -> np.dtype[Any]:
    """From runs of fields: a type, and their names."""
    return np.dtype([(name, kind) for kind, names in runs for name in names.split()])


_FORMAT_1 = {
    "ladder": _layout(("<i8", "clock season"), ("V904", "learnt")),
    "players": _layout(
        ("<f8", "mean variance experience activity seasoning busyness rust"),
        ("(4,)<f8", "absorbed"),
        ("<f8", "streak mean_by_drift variance_by_drift opposition skill deviation form rating curvature"),
        ("<i8", "clock first_played"),
        ("<i4", "matches wins losses draws season_matches last_race_weight last_map_weight"),
        ("<u2", "race"),
        ("<i2", "floor"),
        ("<f8", "seed seed_variance"),
        ("<i4", "last_appearance last_adjustment merged_into"),
        ("<i8", "changed_at"),
        ("<f8", "poe clutch entropy activity_points"),
        ("?", "farming smurf banned erased played_since_solve won_since_solve"),
    ),
    "matches": _layout(
        ("<i8", "played_at"),
        ("<f4", "importance weight offset"),
        ("<u4", "fingerprint id_end"),
        ("<u2", "map format season"),
        ("u1", "status participants"),
    ),
    "appearances": _layout(
        ("<i4", "player previous"),
        ("<f4", "points expected rating_before rating_after skill"),
        ("<u2", "deviation gain"),
        ("<i2", "floor"),
        ("<u2", "race"),
        ("u1", "side half_points"),
        ("?", "advantage"),
    ),
    "pairs": np.dtype("V28"),
    "ladder_weights": np.dtype("V40"),
    "player_weights": np.dtype("V40"),
    "match_ids": np.dtype("u1"),
    "adjustments": np.dtype("V40"),
    "archive": _layout(
        ("<i4", "player"),
        ("<f8", "score skill deviation"),
        ("<i4", "matches wins losses draws season_matches"),
        ("<i2", "floor"),
    ),
    "audit": np.dtype("u1"),
    "sources": _layout(("<i4", "first end"), ("<i8", "series name files")),
    "synced": _layout(("<i4", "match"), ("<i8", "version")),
}
_FORMAT_2 = _FORMAT_1 | {
    "ladder": _layout(
        ("<i8", "clock latest started"), ("V376", "rhythm"), ("<i8", "season"), ("V1032", "learnt")
    ),
    "players": _layout(
        ("<f8", "mean variance experience activity seasoning busyness rust"),
        ("(4,)<f8", "absorbed"),
        ("<f8", "streak mean_by_drift variance_by_drift opposition skill deviation form rating aim lift"),
        ("<i8", "clock first_played"),
        ("<i4", "matches wins losses draws season_matches season_wins season_losses season_draws"),
        ("<u2", "placing usual_race"),
        ("u1", "race_lead"),
        ("<i4", "last_race_weight last_map_weight last_lasting_weight"),
        ("?", "bot"),
        ("<u2", "race"),
        ("<f8", "gap"),
        ("<i2", "floor granted_floor"),
        ("<f8", "seed seed_shift seed_variance"),
        ("<i4", "seed_matches last_appearance last_adjustment merged_into merged_via"),
        ("<i2", "floor_before_merge"),
        ("<i8", "changed_at"),
        ("<f8", "poe clutch entropy activity_points"),
        ("?", "farming smurf banned erased played_since_solve named"),
    ),
    "matches": _layout(
        ("<i8", "played_at"),
        ("<f4", "importance weight"),
        ("<i4", "first"),
        ("<u4", "first_stat fingerprint id_end"),
        ("<u2", "map format season stats"),
        ("u1", "status sides participants"),
    ),
    "appearances": _layout(
        ("<i4", "player previous match listed_as"),
        ("<f4", "points"),
        ("V48", "ledger"),
        ("<u2", "race share half_points"),
        ("u1", "side rank party"),
        ("?", "advantage left bot"),
    ),
    "stats": _layout(("<f4", "value"), ("u1", "seat name")),
    "pairs": np.dtype("V36"),
    "ladder_weights": np.dtype("V44"),
    "player_weights": np.dtype("V44"),
    "archive": _layout(
        ("<i4", "player"),
        ("<f8", "score skill deviation"),
        ("<i4", "matches wins losses draws season_matches"),
        ("<i2", "floor"),
        ("<f8", "rating"),
        ("<i4", "season_wins season_losses season_draws"),
        ("?", "ranked settled"),
    ),
}
# By format, and then by table.
LAYOUTS: dict[int, dict[str, np.dtype[Any]]] = {1: _FORMAT_1, 2: _FORMAT_2, FORMAT: TABLES}
# Those of an earlier format's tables that `earlier_ladder` reads.
READ = (
    "ladder",
    "players",
    "matches",
    "appearances",
    "stats",
    "match_ids",
    "archive",
    "audit",
    "sources",
    "synced",
)


def earlier_ladder(
    name: str,
    stored_format: int,
    encoded_notes: bytes,
    progress: Progress,
    tables: Mapping[str, Rows],
    roster: tuple[list[str], list[str]],
) -> EarlierLadder:
    """From what an earlier release stored. Each player is granted their floor, and the tier shown."""
    notes, rows = (
        msgspec.json.decode(encoded_notes, type=Notes),
        {table: _by_name(table, tables[table]) for table in tables},
    )
    if stored_format == 1:
        _fill_in_duels(tables, rows)
    ladder = Ladder(name, notes, progress, rows, *roster)
    state, old, earlier = (
        ladder.state,
        tables["players"],
        msgspec.json.decode(encoded_notes, type=EarlierNotes),
    )
    players, settings = state.players.rows, notes.settings
    state.ladder.rows["place"] = len(state.matches)
    if len(state.matches):
        state.ladder.rows["ranked_since"] = state.clock - 365 * DAY  # until the next match works it out
    state.appearances.rows["rating_before"] = state.appearances.rows["rating_after"] = np.nan
    players["peak"] = players["kept_peak"] = np.nan
    for link in ("last_race_weight", "last_map_weight", "last_lasting_weight", "last_adjustment"):
        players[link] = NONE
    players["merged_for_good"] = (players["merged_into"] != NONE) & (players["merged_via"] == NONE)
    players["merged_via"][players["merged_for_good"]] = players["merged_into"][players["merged_for_good"]]
    # With no floor yet, 0.2 showed a settled player the tier that a win would secure.
    sure = _boundary_below(to_points(old["rating"]) - POINTS * old["deviation"], settings.tier_width)
    was_shown = is_settled(players, settings) & settings.non_demotion & (earlier.engine > 1)
    players["granted_floor"] = np.where((old["floor"] == NO_FLOOR) & was_shown, sure, old["floor"])
    _name_past_tiers(ladder, tables["archive"])
    return EarlierLadder(ladder, earlier)


def _by_name(table: str, old: Rows) -> Rows:
    if old.dtype == TABLES[table]:
        return old
    new = np.zeros(len(old), TABLES[table])
    for field in set(old.dtype.names or ()) & set(new.dtype.names or ()):
        if new[field].shape == old[field].shape:  # the others are learnt, and the upgrade learns them again
            new[field] = old[field]
    return new


def _fill_in_duels(old: Mapping[str, Rows], new: dict[str, Rows]) -> None:
    """Gives the fields that format 1 lacked what they stood for."""
    ladder, players, matches, appearances, archive = (
        new[table] for table in ("ladder", "players", "matches", "appearances", "archive")
    )
    ladder["latest"] = ladder["started"] = ladder["clock"]
    players["aim"], players["merged_via"], players["floor_before_merge"] = players["rating"], NONE, NO_FLOOR
    matches["first"], matches["sides"] = 2 * np.arange(len(matches)), 2
    appearances["match"], appearances["listed_as"] = np.arange(len(appearances)) // 2, appearances["player"]
    appearances["share"], appearances["rank"] = (
        round(1 / layouts.SHARE_UNIT),
        1 + (appearances["half_points"] == 0),
    )
    archive["rating"], archive["ranked"] = old["archive"]["score"], True


def _boundary_below(points: NDArray[np.float64], width: int) -> NDArray[np.float64]:
    return np.clip(points // width * width, -20_000, 20_000)


def _name_past_tiers(ladder: Ladder, old: Rows) -> None:
    """As they were shown. No peak was kept."""
    archive, settings = ladder.final_standings.rows, ladder.settings
    archive["peak"] = np.nan
    floored = archive["floor"] != NO_FLOOR
    is_shown = floored | old["settled"] if "settled" in (old.dtype.names or ()) else floored
    for ended in ladder.notes.seasons:
        own = slice(ended.first_row, ended.first_row + ended.players)
        starts = list(rules_of(msgspec.structs.replace(settings, tiers=ended.tiers)).tiers.values())
        sure = _boundary_below(
            archive["rating"][own] - settings.non_demotion * archive["deviation"][own], ended.tier_width
        )
        held = np.searchsorted(starts[1:], np.where(floored[own], archive["floor"][own], sure), "right")
        archive["held"][own] = np.where(is_shown[own], held, NONE)


def look_unscored(matches: Rows, appearances: Rows) -> NDArray[np.bool_]:
    """Every duel, if all ended 1–0 or ½–½. Earlier formats stored a result with no scores as those."""
    bare, duels = appearances["points"] == appearances["half_points"] / 2, matches["participants"] == 2
    return np.asarray(duels & bare[duels[appearances["match"]]].all())
