"""Each stored format's row layouts, and how an older one's rows and notes become today's.

Format 1's are written out, since they must never change. Its matches are all duels.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.ladder.ladder import TABLES
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import NONE, Rows

FORMAT = 2


def _layout(*runs: tuple[str, str]) -> np.dtype[Any]:
    """From runs of fields: a type, and their names."""
    return np.dtype([(name, kind) for kind, names in runs for name in names.split()])


_WEIGHT_1 = _layout(
    ("<i8", "key"), ("<f8", "value variance"), ("<i8", "clock"), ("<f4", "matches"), ("<i4", "previous")
)
_FORMAT_1 = {
    "ladder": _layout(
        ("<i8", "clock season"),
        ("<f8", "matches draws spread level log_drift drift_evidence"),
        ("(4,)<f8", "trait_weights trait_known"),
        ("(9,)<f8", "signal_weights"),
        ("(9,9)<f8", "signals_known"),
        ("(9,)<f8", "signal_gain"),
    ),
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
    "pairs": _layout(("<i8", "key"), ("<f8", "load"), ("<i8", "clock"), ("<i4", "expires")),
    "ladder_weights": _WEIGHT_1,
    "player_weights": _WEIGHT_1,
    "match_ids": np.dtype("u1"),
    "adjustments": _layout(
        ("<i4", "player previous appearances"),
        ("<u4", "audit_start audit_end"),
        ("<f4", "rating_before rating_after skill_before skill_after"),
        ("<i2", "floor_before floor_after"),
    ),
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
# By format, and then by table. A table that a format lacks is empty.
LAYOUTS: dict[int, dict[str, np.dtype[Any]]] = {1: _FORMAT_1, FORMAT: TABLES}


def converted(table: str, rows: Rows, numbers: NDArray[np.integer], stored_format: int) -> Rows:
    """The rows numbered `numbers` in today's layout, by field name. New fields get what they stood for."""
    if stored_format == FORMAT or rows.dtype == TABLES[table]:
        return rows
    new = np.zeros(len(rows), TABLES[table])
    for name in set(rows.dtype.names or ()) & set(new.dtype.names or ()):
        new[name][tuple(map(slice, rows[name].shape))] = rows[name]  # an array may have grown
    for name, value in _new_fields(table, rows, numbers).items():
        new[name] = value
    return new


def _new_fields(table: str, old: Rows, numbers: NDArray[np.integer]) -> dict[str, Any]:
    match table:
        case "ladder":
            return {"latest": old["clock"], "started": old["clock"]}
        case "players":
            unlinked = dict.fromkeys(("last_lasting_weight", "merged_via"), NONE)
            return unlinked | {
                "aim": old["rating"],
                "granted_floor": layouts.NO_FLOOR,
                "usual_race": old["race"],
            }
        case "matches":
            return {"first": 2 * numbers, "sides": 2}
        case "appearances":
            return {
                "match": numbers // 2,
                "listed_as": old["player"],
                "weight": 1,
                "share": round(1 / layouts.SHARE_UNIT),
                "rank": 1 + (old["half_points"] == 0),
                "for_result": old["rating_after"] - old["rating_before"],
                **{f"{field}_after": old[field] for field in ("skill", "deviation", "floor")},
            }
        case "pairs":
            return {"count": old["load"]}
        case "ladder_weights" | "player_weights":
            return {"accumulator": 2}
        case "archive":
            return {"rating": old["score"], "ranked": True, "settled": old["floor"] != layouts.NO_FLOOR}
    return {}
