"""Turns rows that seat several players, in columns or in one cell, into one row a player."""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ladderline.pipeline.files.grid import Cells, Table, as_text, fold, is_missing, numbered, quoted
from ladderline.pipeline.history import spans, starts_of

Split = Callable[[str], list[str]]

_SEPARATORS = {"/": "/", "&": "&", "+": r"\+", ";": ";", "|": r"\|", "and": r"(?<=\s)and(?=\s)", ",": ","}
_LIST = re.compile(r"\[.*\]|\(.*,.*\)|\{.*,.*\}", re.DOTALL)
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""")
_SEVERAL = re.compile("team|side|pair|players|winners|losers|lineup|members", re.IGNORECASE)
_SEAT_FIELDS, _SIDE_FIELDS = ("player", "name", "race"), ("score", "rank", "result", "advantage")


def _items(text: str) -> list[str]:
    """Of a list as JSON, Python or SQL writes it."""
    if not _LIST.fullmatch(text):
        return [text]
    try:
        items = json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        items = ["".join(found) for found in _ITEM.findall(text[1:-1])]
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError("holds objects or lists, where the players' ids are needed")
    return [name for item in items if (name := as_text(item).strip())]


def splitter(patterns: Collection[str]) -> Split:
    between = re.compile("|".join(patterns))
    return lambda text: [part for part in map(str.strip, between.split(text)) if part]


def any_separator() -> Split:
    return splitter(_SEPARATORS.values())


def _roaming(line_ups: Mapping[str, list[str]], by_place: bool) -> float:
    """The share of the joined names that are met in other company too.

    Surnames and given names recur as well, so `by_place` counts only those that change places or stand alone.
    """
    met = defaultdict(set)
    for text, names in line_ups.items():
        for place, name in enumerate(names):
            met[name].add((place if len(names) > 1 else -1) if by_place else text)
    joined = {name for names in line_ups.values() if len(names) > 1 for name in names}
    return sum(len(met[name]) > 1 for name in joined) / len(joined)


def find_split(table: Table, separator: str | None, remarks: list[str]) -> Split | None:
    """How the cells of `player_a` and `player_b` come apart, if they hold line-ups."""
    if separator is not None:
        return splitter([re.escape(separator)]) if separator else None
    texts = table["player_a"].used() | table["player_b"].used()
    lists = list(filter(_LIST.fullmatch, texts))
    if 2 * len(lists) > len(texts) and any(mark in text for text in lists for mark in ",\"'"):
        return _items
    chosen: dict[str, str] = {}
    together, doubts = " ".join(texts), []
    for shown, pattern in _SEPARATORS.items():
        if shown not in together:
            continue
        split = splitter([pattern])
        line_ups = {text: split(text) for text in texts}
        joined = sorted(text for text, names in line_ups.items() if len(names) > 1)
        if not joined:
            continue
        a, b = (table[field].map(set(joined).__contains__, bool) for field in ("player_a", "player_b"))
        facing = (a & b).sum() >= 0.9 * (a | b).sum()  # as pairs play pairs
        roaming = _roaming(line_ups, by_place=shown == ",")
        spaced = shown != "," and all(f" {shown} " in text for text in joined)
        several = _SEVERAL.search(table.headers["player_a"]) and (a & b).mean() > 0.5
        if (
            (roaming > 0.5 and (len(joined) > 1 or chosen))
            or several
            or (facing and spaced and (a.sum() > 1 or len(table) == 1))
        ):
            chosen[shown] = pattern
        elif facing and shown != "," and a.mean() > 0.5:
            doubts.append((True, shown, int(a.argmax())))
        elif roaming > 0.5 or (facing and a.mean() > 0.5):
            doubts.append((False, shown, int((a | b).argmax())))
    for grave, shown, row in doubts:
        cell = quoted(max(table["player_a"][row], table["player_b"][row], key=lambda text: shown in text))
        option = f"--team-separator {quoted(f' {shown} ' if shown.isalpha() else shown)}"
        if grave and not chosen:
            table.fail(
                row,
                f"{cell} could be one name or a team; give {option} for teams, "
                'or --team-separator "" for names',
            )
        remarks.append(f"{cell} is one name (if it is a team, give {option})")
    if chosen:
        remarks.append(f"{' and '.join(map(quoted, chosen))} separates team-mates")
    return splitter(chosen.values()) if chosen else None


def _filled(cells: Cells) -> Cells:
    return cells.respelled(lambda text: "" if is_missing(text) or fold(text) in ("none", "nan") else text)


def first_seated(table: Table, seats: Sequence[tuple[str, str]], side: str) -> Cells:
    columns = [table[f"player_{seat}"] for own, seat in seats if own == side]
    return functools.reduce(
        lambda one, other: _filled(one).joined(_filled(other), lambda a, b: a or b), columns
    )


def _exploded(table: Table, split: Split) -> Table:
    counts = table.parse("player", lambda text: len(split(text)), np.int64)
    exploded = table.take(np.repeat(np.arange(len(table)), counts))
    for field in _SEAT_FIELDS:
        if field in table:
            cells, used = table[field], table[field].used()
            parts = [split(text) if text in used else [] for text in cells.values]
            sizes = np.array(list(map(len, parts)), np.int64)
            names = [*(name for own in parts for name in own), ""]
            codes = np.where(
                np.repeat(sizes[cells.codes] == counts, counts),
                spans(starts_of(sizes)[cells.codes], counts),
                len(names) - 1,
            )
            exploded = exploded.having(field, Cells(codes.astype(np.int32), names))
    return exploded


def one_row_a_player(table: Table, seats: Sequence[tuple[str, str]], split: Split | None = None) -> Table:
    """`seats` pairs the suffix of a side's fields with that of a player's. An empty seat gives no row.

    The new table's groups are the old one's rows.
    """
    taken = [np.flatnonzero(_filled(table[f"player_{seat}"]).map(bool, bool)) for _, seat in seats]
    cells = {
        field: table[field].take(np.concatenate(taken))
        for field in table.cells
        if field.partition("_")[0] not in (*_SEAT_FIELDS, *_SIDE_FIELDS, "team")
    }
    headers = dict(table.headers)
    for field, of_seat in [
        *((f, True) for f in (*_SEAT_FIELDS, "team")),
        *((f, False) for f in _SIDE_FIELDS),
    ]:
        own = [f"{field}_{seat[of_seat]}" for seat in seats]
        if any(name in table for name in own):
            cells[field] = Cells.stacked(
                [table[name].take(rows) for name, rows in zip(own, taken, strict=True)]
            )
            headers[field] = field
    sides = Cells(
        np.repeat(np.arange(len(seats), dtype=np.int32), list(map(len, taken))), [side for side, _ in seats]
    )
    headers["side"] = "team" if "team" in cells else "side"
    cells["side"] = cells.pop("team", sides)
    rows = np.concatenate(taken)
    long = replace(table, lines=table.lines[rows], headers=headers, cells=cells).in_groups(rows)
    long = _exploded(long, split) if split else long
    # In singles, one player may fill both of a side's positions.
    seated = numbered(long.groups, long["side"].numbers(), long["player"].numbers())
    return long.take(np.unique(seated, return_index=True)[1])
