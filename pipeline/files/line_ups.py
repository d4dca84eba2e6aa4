"""Cells that list several players, and how they come apart."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from itertools import chain

import numpy as np

from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import Cells, as_text, is_missing, quoted
from ladderline.pipeline.files.refusals import Way
from ladderline.pipeline.history import spans, starts_of

Split = Callable[[str], list[str]]

_SEPARATORS = {"/": "/", "&": "&", "+": r"\+", ";": ";", "|": r"\|", "and": r"(?<=\s)and(?=\s)", ",": ","}
_SEPARATORS["\n"] = "\n"
_LIST = re.compile(r"\[.*\]|\(.*,.*\)|\{.*,.*\}", re.DOTALL)
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]+))""")
_TEAM = re.compile("team|side|pair", re.IGNORECASE)
_PLURAL = re.compile("players|winners|losers|opponents|members|lineup", re.IGNORECASE)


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


_AT_ANY_SEPARATOR = splitter(_SEPARATORS.values())


def any_separator(text: str) -> list[str]:
    """For a cell that is known to list players."""
    return _items(text) if _LIST.fullmatch(text) else _AT_ANY_SEPARATOR(text)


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
    a, b = (table[field].among(set(joined)) for field in ("player_a", "player_b"))
    facing = (a & b).sum() >= 0.9 * (a | b).sum() and a.mean() > 0.5  # as pairs play pairs
    in_names = shown not in _SEPARATORS or (shown == "," and ", " in joined[0])
    tagged = shown == "|" and " | " in joined[0]  # as in "Sponsor | Player"
    roaming = _roaming(line_ups, by_place=in_names or tagged)
    if shown not in _SEPARATORS:
        return "open" * bool(facing and roaming > 0.5), joined[0]
    plural = bool(_TEAM.search(table.headers["player_a"])) and (a & b).mean() > 0.5
    for side, own in zip("ab", (a, b), strict=True):
        plural |= bool(_PLURAL.search(table.headers[f"player_{side}"])) and own.mean() >= 0.5
    spaced = not tagged and all(f" {shown} " in text for text in joined)
    if (roaming > (0.34 if in_names else 0.5) and len(joined) > 1) or plural or (facing and spaced):
        return "teams", joined[0]
    if tagged:
        return "open" * bool(facing), joined[0]
    rows = zip(*(table[f"player_{side}"].take(a & b).tolist() for side in "ab"), strict=True)
    if facing and not in_names and all(set(line_ups[x]).isdisjoint(line_ups[y]) for x, y in rows):
        return "open", joined[0]  # a part that faces itself, as in "maker/model", is no player
    return "remark" * bool(roaming > 0.5 or facing or (roaming and not in_names and (a & b).any())), joined[0]


def find_split(table: Table) -> Split | None:
    """How the cells of `player_a` and `player_b` come apart, if they hold line-ups."""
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
    for shown, (verdict, cell) in () if chosen else found.items():
        teams = Way("for teams", team_separator=f" {shown} " if shown.isalpha() else shown)
        if verdict == "open":
            row = int((table["player_a"].among([cell]) | table["player_b"].among([cell])).argmax())
            cause = f"{quoted(cell)} could be one name or a team"
            table.fail(row, cause, teams, Way("for names", team_separator=""))
        if verdict == "remark":
            table.remarks.append(f"{quoted(cell)} is one name (give {teams})")
    if not chosen:
        return None
    # Beside teams, another separator counts if it joins players who are known.
    others = [shown for shown in _SEPARATORS if shown in found and shown not in chosen]
    known = set[str]().union(
        *map(splitter([_SEPARATORS[shown] for shown in chosen]), texts if others else ())
    )
    for shown in others:
        parts = [names for names in map(splitter([_SEPARATORS[shown]]), known) if len(names) > 1]
        chosen += [shown] * (2 * sum(not known.isdisjoint(names) for names in parts) > len(parts))
    table.remarks.append(f"team-mates are separated by {' or '.join(map(json.dumps, chosen))}")
    return splitter([_SEPARATORS[shown] for shown in chosen])


def exploded(table: Table, split: Split, fields: Collection[str], *, strict: bool = False) -> Table:
    """A row for each player in a cell, with their part of each of these fields that lists as many.

    `fields` start with "player". If `strict`, a cell that lists more or fewer makes a bad row.
    """
    for field in filter(table.__contains__, fields):
        cells, parts = table[field], list(map(split, table[field].values))
        sizes, names = np.array(list(map(len, parts)), np.int64), Cells.of(chain.from_iterable(parts))
        if field == "player":
            counts = sizes[cells.codes]
            long = table.take(np.repeat(np.arange(len(table)), counts))
        whole = sizes[cells.codes] == counts
        if strict and not whole.all():
            given = (sizes[cells.codes] > 0) & ~cells.map(is_missing, bool)
            table.refuse(given & ~whole, "does not list one for each player", field)
        at = np.where(whole.repeat(counts), spans(starts_of(sizes)[cells.codes], counts), -1)
        long = long.having(field, Cells(np.append(names.codes, len(names.values))[at], [*names.values, ""]))
    return long
