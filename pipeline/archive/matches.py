"""Sealed matches as Parquet, one row a player: from a ladder's tables, and back into them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from ladderline.pipeline.archive.folder import MATCHES, Folder
from ladderline.pipeline.history import spans, starts_of
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.state.documents import Segment
from ladderline.pipeline.ladder.state.labels import Labels
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of
from ladderline.pipeline.rating.tables import Rows, take
from ladderline.pipeline.rating.units import to_points

_STATUSES = {
    "void": layouts.VOID,
    "banned": layouts.BANNED,
    "self_play": layouts.SELF_PLAY,
    "unrated": layouts.UNRATED,
    "corrected": layouts.CORRECTED,
}
_OF_MATCH, _OF_SEAT = (
    ("importance", "unscored"),
    ("player", "listed_as", "side", "rank", "advantage", "left", "bot"),
)
# What the ladder showed, by column and field. It is for analysts, and is never read back.
_LEDGER = {
    "rating_before": "rating_before",
    "rating_after": "rating_after",
    "skill_before": "skill",
    "skill_after": "skill_after",
}
_STAT = pa.struct({"name": pa.string(), "value": pa.float32()})
SCHEMA = pa.schema(
    {
        "match": pa.int64(),
        "match_id": pa.string(),
        "played_at": pa.timestamp("us", "UTC"),
        "season": pa.int32(),
        "map": pa.string(),
        "format": pa.string(),
        "importance": pa.float32(),
        **dict.fromkeys(("counted", *_STATUSES, "unscored"), pa.bool_()),
        **dict.fromkeys(("player", "listed_as", "side", "rank"), pa.int32()),
        "score": pa.float32(),
        "beaten": pa.float64(),
        "race": pa.string(),
        "role": pa.string(),
        "party": pa.int32(),
        "share": pa.float64(),
        **dict.fromkeys(("advantage", "left", "bot"), pa.bool_()),
        "stats": pa.list_(_STAT),
        **dict.fromkeys(("expected", *_LEDGER), pa.float32()),
    }
)
_SHARES = round(1 / layouts.SHARE_UNIT)


def write_matches(folder: Folder, name: str, first: int, pages: Iterable[Page]) -> str:
    """Writes the pages to one file, and returns its checksum. `first` matches were sealed before these."""

    def groups(number: int) -> Iterator[pa.Table]:
        for ladder, rows in pages:
            yield _table_of(ladder, rows, number)
            number += len(rows)

    return folder.write(MATCHES, name, SCHEMA, groups(first))


def _table_of(ladder: Ladder, rows: NDArray[np.int64], first: int) -> pa.Table:
    state, matches = ladder.state, take(ladder.state.matches.rows, rows)
    seats, sizes = take(state.appearances.rows, lineups_of(matches)), matches["participants"]
    owner = np.arange(len(rows)).repeat(sizes)
    own, is_unrated = take(matches, owner), np.isnan(seats["rating_before"])
    stats = take(state.stats.rows, spans(matches["first_stat"], matches["stats"]))
    counts = np.bincount(starts_of(sizes)[:-1].repeat(matches["stats"]) + stats["seat"], minlength=len(seats))
    named = [_texts(ladder.labels["stat"], stats["name"]), pa.array(stats["value"])]
    is_counted = own["status"] & layouts.UNCOUNTED == 0
    columns: dict[str, Any] = {
        "match": first + owner + 1,
        "match_id": pa.array(ladder.match_ids.take(rows)).take(owner),
        "played_at": own["played_at"],
        "season": pa.array(own["season"] + 1, mask=~is_counted),
        "counted": is_counted,
        "score": pa.array(seats["points"], mask=own["unscored"] | np.isnan(seats["points"])),
        "beaten": seats["half_points"] / (2.0 * (own["sides"] - 1)),
        "party": pa.array(seats["party"], mask=seats["party"] == 0),
        "share": seats["share"] / _SHARES,
        "stats": pa.ListArray.from_arrays(starts_of(counts), pa.StructArray.from_arrays(named, fields=_STAT)),
        "expected": pa.array(seats["expected"], mask=~is_counted),
    }
    columns |= {name: own["status"] & bit > 0 for name, bit in _STATUSES.items()}
    columns |= {name: own[name] for name in _OF_MATCH} | {name: seats[name] for name in _OF_SEAT}
    columns |= {name: pa.array(to_points(seats[field]), mask=is_unrated) for name, field in _LEDGER.items()}
    for table, names in ((own, ("map", "format")), (seats, ("race", "role"))):
        columns |= {name: _texts(ladder.labels[name], table[name]) for name in names}
    return pa.table([columns[name] for name in SCHEMA.names], SCHEMA.names).cast(SCHEMA)


def _texts(labels: Labels, numbers: Rows) -> pa.Array:
    return pa.array([None, *labels.names], pa.string()).take(numbers.copy())


def _numbers(labels: Labels, texts: pa.Array) -> Rows:
    return compute.index_in(texts, pa.array([None, *labels.names], pa.string())).to_numpy()  # type: ignore[no-any-return]


def read_matches(
    folder: Folder, ladder: Ladder, segments: Iterable[Segment], least: int
) -> Iterator[dict[str, Rows]]:
    """Yields the segments' matches as tables for `Ladder.with_history`, `least` or more at a time.

    The last part may have fewer.
    """
    groups: list[pa.Table] = []
    for segment in segments:
        for group in folder.read(MATCHES, segment.file, segment.sha256):
            groups.append(group.drop_columns(list(_LEDGER)))
            if group["match"][-1].as_py() - groups[0]["match"][0].as_py() >= least - 1:
                yield _history_in(ladder, pa.concat_tables(groups))
                groups = []
    if groups:
        yield _history_in(ladder, pa.concat_tables(groups))


def _history_in(ladder: Ladder, table: pa.Table) -> dict[str, Rows]:
    owner = table["match"].to_numpy() - table["match"][0].as_py()
    sizes = np.bincount(owner)
    firsts, seats = starts_of(sizes)[:-1], np.zeros(len(table), layouts.APPEARANCE)
    heads, matches = table.take(firsts), np.zeros(len(sizes), layouts.MATCH)
    for source, rows, plain, labelled in (
        (heads, matches, _OF_MATCH, ("map", "format")),
        (table, seats, _OF_SEAT, ("race", "role")),
    ):
        for name in plain:
            rows[name] = source[name].to_numpy()
        for name in labelled:
            rows[name] = _numbers(ladder.labels[name], source[name])
    ids = [match_id.encode() for match_id in heads["match_id"].to_pylist()]
    matches["played_at"], matches["id_end"] = (
        heads["played_at"].cast(pa.int64()),
        np.cumsum(list(map(len, ids))),
    )
    matches["status"] = sum(bit * heads[name].to_numpy() for name, bit in _STATUSES.items())
    matches["first"], matches["participants"] = firsts, sizes
    matches["sides"] = seats["side"][firsts + sizes - 1] + 1
    seats["match"], seats["party"] = owner, table["party"].fill_null(0)
    seats["share"] = np.rint(table["share"].to_numpy() * _SHARES)
    seats["half_points"] = np.rint(table["beaten"].to_numpy() * 2 * (matches["sides"][owner] - 1))
    seats["points"] = np.where(
        matches["unscored"][owner], seats["half_points"] / 2, table["score"].to_numpy()
    )

    given, holders = (
        compute.list_flatten(table["stats"]),
        compute.list_parent_indices(table["stats"]).to_numpy(),
    )
    stats = np.zeros(len(given), layouts.STAT)
    stats["name"] = _numbers(ladder.labels["stat"], compute.struct_field(given, "name"))
    stats["value"], stats["seat"] = compute.struct_field(given, "value"), holders - firsts[owner[holders]]
    matches["stats"] = np.bincount(owner[holders], minlength=len(sizes))
    matches["first_stat"] = starts_of(matches["stats"])[:-1]
    match_ids = np.frombuffer(bytearray().join(ids), np.uint8)
    return {"matches": matches, "appearances": seats, "stats": stats, "match_ids": match_ids}
