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
_TEAM = re.compile("team|side|pair", re.IGNORECASE)
_PLURAL = re.compile("players|winners|losers|opponents|members|lineup", re.IGNORECASE)
_SEAT_FIELDS, _SIDE_FIELDS = ("player", "name", "race"), ("score", "rank", "result", "advantage")


def _items(text: str) -> list[str]:
    """Of a list as JSON, Python or SQL writes it."""
    if not _LIST.fullmatch(text):
        return [text]
    try:
        items = json.loads(text, parse_float=str)
    except (ValueError, RecursionError):
        items = ["".join(found) for found in _ITEM.findall(text[1:-1])]
    ids = (item.get("id", item.get("name")) if isinstance(item, dict) else item for item in items)
    return [name for item in ids if (name := as_text(item).strip())]


def splitter(patterns: Collection[str]) -> Split:
    between = re.compile("|".join(patterns))
    return lambda text: [part for part in map(str.strip, between.split(text)) if part]


def any_separator(text: str) -> list[str]:
    """For a cell that is known to list players."""
    return _items(text) if _LIST.fullmatch(text) else splitter(_SEPARATORS.values())(text)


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


def _verdict(table: Table, texts: set[str], shown: str, pattern: str) -> tuple[str, str]:
    """Whether a separator makes "teams", leaves that "open" or is worth a "remark"; and a cell with it."""
    split = splitter([pattern])
    line_ups = {text: split(text) for text in texts}
    joined = sorted(text for text, names in line_ups.items() if len(names) > 1)
    if not joined:
        return "", ""
    a, b = (table[field].map(set(joined).__contains__, bool) for field in ("player_a", "player_b"))
    facing = (a & b).sum() >= 0.9 * (a | b).sum() and a.mean() > 0.5  # as pairs play pairs
    in_names = shown not in _SEPARATORS or (shown == "," and ", " in joined[0])
    roaming = _roaming(line_ups, by_place=in_names)
    if shown not in _SEPARATORS:
        return "open" * bool(facing and roaming > 0.5), joined[0]
    plural = bool(_TEAM.search(table.headers["player_a"])) and (a & b).mean() > 0.5
    for side, own in zip("ab", (a, b), strict=True):
        plural |= bool(_PLURAL.search(table.headers[f"player_{side}"])) and own.mean() >= 0.5
    spaced = all(f" {shown} " in text for text in joined)
    if (roaming > (0.34 if in_names else 0.5) and len(joined) > 1) or plural or (facing and spaced):
        return "teams", joined[0]
    rows = zip(*(table[f"player_{side}"].take(a & b).tolist() for side in "ab"), strict=True)
    if facing and not in_names and all(set(line_ups[x]).isdisjoint(line_ups[y]) for x, y in rows):
        return "open", joined[0]  # a part that faces itself, as in "maker/model", is no player
    return "remark" * bool(roaming > 0.5 or facing), joined[0]


def find_split(table: Table, separator: str | None, remarks: list[str]) -> Split | None:
    """How the cells of `player_a` and `player_b` come apart, if they hold line-ups."""
    if separator is not None:
        return splitter([re.escape(separator)]) if separator else None
    columns = table["player_a"].used(), table["player_b"].used()
    for texts in columns:
        lists = list(filter(_LIST.fullmatch, texts))
        if 2 * len(lists) > len(texts) and any(mark in text for text in lists for mark in ",\"'"):
            return _items
    texts = columns[0] | columns[1]
    together = "".join(texts)
    tried = _SEPARATORS | {"-": "-"} | ({" ": " "} if _TEAM.search(table.headers["player_a"]) else {})
    found = {
        shown: _verdict(table, texts, shown, pattern) for shown, pattern in tried.items() if shown in together
    }
    chosen = [shown for shown, (verdict, _) in found.items() if verdict == "teams"]
    for shown, (verdict, cell) in found.items():
        option = f"--team-separator {quoted(f' {shown} ' if shown.isalpha() else shown)}"
        if verdict == "open" and not chosen:
            row = np.any([table[f"player_{side}"].map(cell.__eq__, bool) for side in "ab"], 0).argmax()
            fix = f'give {option} for teams, or --team-separator "" for names'
            table.fail(int(row), f"{quoted(cell)} could be one name or a team; {fix}")
        if verdict == "remark" and not chosen:
            remarks.append(f"{quoted(cell)} is one name (if it is a team, give {option})")
    if not chosen:
        return None
    # Beside teams, another separator counts if it joins players who are known.
    known = {name for text in texts for name in splitter([_SEPARATORS[shown] for shown in chosen])(text)}
    for shown in [shown for shown in _SEPARATORS if shown in found and shown not in chosen]:
        parts = [names for names in map(splitter([_SEPARATORS[shown]]), known) if len(names) > 1]
        chosen += [shown] * (2 * sum(not known.isdisjoint(names) for names in parts) > len(parts))
    remarks.append(f"team-mates are separated by {' or '.join(map(quoted, chosen))}")
    return splitter([_SEPARATORS[shown] for shown in chosen])


def _filled(cells: Cells) -> Cells:
    return cells.respelled(lambda text: "" if is_missing(text) or fold(text) in ("none", "nan") else text)


def first_seated(table: Table, seats: Sequence[tuple[str, str]], side: str) -> Cells:
    columns = [table[f"player_{seat}"] for own, seat in seats if own == side]
    return functools.reduce(
        lambda one, other: _filled(one).joined(_filled(other), lambda a, b: a or b), columns
    )


def exploded(table: Table, split: Split, fields: Sequence[str] = _SEAT_FIELDS) -> Table:
    """A row for each player in a cell, with their part of each of these fields that lists as many."""
    counts = table["player"].map(lambda text: len(split(text)), np.int64)
    long = table.take(np.repeat(np.arange(len(table)), counts))
    for field in fields:
        if field in table:
            cells = table[field]
            parts = list(map(split, cells.values))
            sizes = np.array(list(map(len, parts)), np.int64)
            names = [*(name for own in parts for name in own), ""]
            codes = np.where(
                np.repeat(sizes[cells.codes] == counts, counts),
                spans(starts_of(sizes)[cells.codes], counts),
                len(names) - 1,
            )
            long = long.having(field, Cells(codes.astype(np.int32), names))
    return long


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
    long = exploded(long, split) if split else long
    # In singles, one player may fill both of a side's positions.
    seated = numbered(long.groups, long["side"].numbers(), long["player"].numbers())
    return long.take(np.unique(seated, return_index=True)[1])
