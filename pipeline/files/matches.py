"""The matches of one file. A table's layout makes it one row a player, and all after that is shared."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ladderline.pipeline.files import outcomes
from ladderline.pipeline.files.columns import STAT, Columns, describe
from ladderline.pipeline.files.dates import read_times
from ladderline.pipeline.files.fields import FAULT, TOTALS, Table, sifted
from ladderline.pipeline.files.grid import Cells, Floats, Lines, Sheet, counted, is_missing
from ladderline.pipeline.files.headings import HEROES, key_of
from ladderline.pipeline.files.layouts import find_layout
from ladderline.pipeline.files.mirrors import Listing
from ladderline.pipeline.files.numbers import decimal_mark, read_numbers, read_scores, readings, whole_ids
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.outcomes import flag
from ladderline.pipeline.files.players import in_matches
from ladderline.pipeline.files.proposals import check_crosstable, check_header, unknown_layout
from ladderline.pipeline.files.refusals import Note, Refusal
from ladderline.pipeline.files.results import DECIDERS, Results, results_in
from ladderline.pipeline.files.seating import with_merged_headers
from ladderline.pipeline.files.seats import Plan
from ladderline.pipeline.files.unused import check_unused
from ladderline.pipeline.history import History, Stats, spans
from ladderline.schemas import limits

_IDS = ("match_id", "player", "side", "party", "winner", "game")
_OF_A_PLAYER = ("race", "role", "group", "party")


@dataclass(frozen=True)
class FileMatches:
    """A file's matches, and the line on which each starts. A match may still lack an id."""

    name: str
    unit: str
    lines: Lines
    history: History
    players: Collection[str] = ()  # as typed in a table, for finding near misses
    dated: bool = True  # if not, every time is 0
    in_rating_order: bool = False
    sides: list[str] | None = None  # what a file with one row a player calls each participant's side
    listing: Listing | None = None  # if a match may be listed from both sides
    heroes: bool = False  # whether its races are heroes, which are no part of a derived id


def _stats(table: Table) -> Stats:
    if not (fields := [field for field in table.cells if field.startswith(STAT)]):
        return Stats.none(len(table))
    values = np.column_stack(read_scores(table, fields))
    given = ~np.isnan(values)
    table.refuse(given.sum(axis=1) > limits.STATS, f"a player has at most {limits.STATS} statistics")
    names = Cells(np.nonzero(given)[1].astype(np.int32), [field.removeprefix(STAT) for field in fields])
    return Stats(given.sum(axis=1).astype(np.uint8), names.tolist(), values[given])


def _share(table: Table) -> Floats:
    percent = table["share"].map(lambda text: text.endswith("%"), bool)
    bare = table.having("share", table["share"].respelled(lambda text: text.rstrip("% ")))
    share = read_numbers(bare, "share", decimal_mark(bare, ["share"]), 0, 100) / np.where(percent, 100, 1)
    table.refuse(share > 1, "is not from 0 to 1", "share")
    return np.nan_to_num(share, nan=1.0)


def _best_of(text: str) -> str:
    games = set(readings(text).values())
    return f"bo{games.pop():g}" if len(games) == 1 else text


def _history(found: Results) -> tuple[Results, History]:
    """Both in the order of the file; or the reverse if it runs newest first, but for a few rows."""
    matches = found.table.matches
    times = read_times(heads := found.table.take(matches.firsts))
    steps = np.diff(times)
    if 0 < (steps < 0).sum() >= 2 * (steps > 0).sum() and steps.sum() < 0:
        heads.remarks.append("rows run newest first")
        found = found.take(spans(matches.firsts[::-1], matches.sizes[::-1]))
        heads, times = found.table.take(found.table.matches.firsts), times[::-1].copy()
    if "best_of" in heads:
        heads = heads.having("format", heads["best_of"].respelled(_best_of), like="best_of")

    def labels(table: Table, field: str) -> list[str] | None:
        if field not in table:
            return None
        cells = table[field].respelled(lambda text: "" if is_missing(text) else text)
        return table.having(field, cells.as_labels() if field in _OF_A_PLAYER[1:] else cells).texts(field)

    table = found.table
    importance = read_numbers(heads, "importance", decimal_mark(heads, ["importance"]), 0, limits.IMPORTANCE)
    return found, History.of_columns(
        heads.texts("match_id"),
        times,
        table.matches.sizes,
        table.texts("player"),
        found.side,
        rank=found.places,
        score=found.scores,
        advantage=found.sides.anywhere(table.parse("advantage", outcomes.at_home, np.int8) > 0),
        share=_share(table) if "share" in table else 1.0,
        left=table.parse("left", outcomes.flag, bool),
        bot=table.parse("bot", outcomes.flag, bool),
        name=table.texts("name") if "name" in table else None,
        **{field: labels(table, field) for field in _OF_A_PLAYER},
        stats=_stats(table),
        map=labels(heads, "map"),
        format=labels(heads, "format"),
        importance=np.nan_to_num(importance, nan=1.0),
        rated=heads.parse("rated", outcomes.rated, bool),
    )


def _without_asides(table: Table) -> Table:
    """Leaves out the rows that are no match: a total, a remark, a line of units, or the header again."""
    results = [field for field in table.cells if field.startswith((*DECIDERS, "won_", "set_", "position"))]
    players = [field for field in table.cells if field.startswith("player")] or results
    keys = [field for field in ("match_id", "game", "label", "played_at") if field in table]
    table = table.skipping(table.blank(players, headed=True), "repeating the header")
    asides = table.blank([*players, *keys, FAULT]) | table.blank([*players, *results, FAULT])
    for field in keys:
        if totals := TOTALS.intersection(table[field].values):
            asides |= table[field].among(totals)
    return table.skipping(asides, "with no match, such as a total")


def _listing(table: Table, plan: Plan) -> Listing | None:
    """Beside an opponent, a bare `id` is taken for the row's own."""
    if plan.sides[1] == "opponent":
        return Listing("opponent", key_of(table.headers.get("match_id", "id")) != "id")
    kind = "own" if table.headers.get("player_a") == "player_a" else "plain"
    return Listing(kind, "match_id" in table) if plan.sides in (("1", "2"), ("a", "b")) else None


def _columns(sheet: Sheet, options: ReadOptions) -> Columns:
    named = options.columns.keys() & {"player_a", "loser", "side_a"}
    return Columns(sheet if named else with_merged_headers(sheet), options.columns)


def fits(options: ReadOptions, sheet: Sheet) -> bool:
    """Whether the header has a layout, or would have with one more option."""
    try:
        return find_layout(_columns(sheet, options), options.layout) is not None
    except Refusal:
        return True


def from_rows(sheet: Sheet, options: ReadOptions, note: Note) -> FileMatches:
    check_header(sheet, surely=True)
    if sheet.separator and not options.layout:
        check_crosstable(sheet)
    columns = _columns(sheet, options)
    if not (found := find_layout(columns, options.layout)):
        check_header(sheet, surely=False)
        raise unknown_layout(columns, options.layout)
    layout, plan = found

    def read(table: Table) -> tuple[Results, History]:
        table = table.skipping(table.matches.anywhere(table.parse("void", flag, bool)), "marked void")
        return _history(results_in(layout.unfold(table, plan)))

    table = _without_asides(Table.read(columns.sheet, plan.positions, options))
    table = whole_ids(table, [field for field in table.cells if field.startswith(_IDS)])
    results, history = sifted(table if plan.seats else in_matches(table), read, note)
    seats = results.table
    titles = {seats.headers[field] for field in seats.cells}  # the rows may have shown that a header misleads
    used = {field: at for field, at in plan.positions.items() if plan.seats or table.headers[field] in titles}
    races = [table.headers[field] for field in used if field[:4] == "race" and field not in options.columns]
    file = FileMatches(
        sheet.name,
        sheet.unit,
        seats.lines[seats.matches.firsts],
        history,
        seats["player"].used(),
        dated="played_at" in seats,
        sides=None if plan.seats else seats["side"].tolist(),
        listing=_listing(table, plan),
        heroes=any(word in key_of(title) for title in races for word in HEROES),
    )
    how = "; ".join(filter(None, [describe(columns.sheet, used), plan.remark, *seats.remarks]))
    note(f"{sheet.name}: {counted(len(history), 'match', 'matches')}, read as {how}")
    check_unused(columns, plan, results, set(used.values()), note)
    results.check_scored()
    return file
