"""The fields of a history, the headers by which they are known, and which column each one has."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from ladderline.pipeline.files.grid import Sheet, all_quoted, fold, quoted
from ladderline.pipeline.files.headings import HEROES, finishing_place, heading, key_of
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.refusals import Refusal, Way
from ladderline.schemas.errors import InputError

# Each field's headers. Where a file has several of them, the earlier is read.
WHOLE_MATCH = {
    "match_id": "matchid gameid id",
    "played_at": "playedat datetime timestamp date matchdate gamedate dateplayed playedon played finishedat "
    "endedat endtime startedat starttime utcdate eventdate tourneydate createdat tstamp time when day datum "
    "fecha 날짜 completedat",
    "time": "time timeofday utctime starttime",
    "map": "map mapname surface 맵",
    "format": "format",
    "best_of": "bestof bo",
    "importance": "importance",
    "void": "void voided",
}
OF_TWO_SIDES = WHOLE_MATCH | {
    "result": "result outcome ftr",
    "draw": "draw isdraw tie winnertie",
    "advantage": "advantage",
    "neutral": "neutral neutralsite neutralvenue",
}
OF_A_PLAYER = WHOLE_MATCH | {
    "match_id": "matchid playid gameid raceid id",  # in a log of plays, a game is a title
    "player": "playerid userid accountid steamid driverid player playername username user driver participant "
    "competitor athlete entrant name nickname gamertag",
    "name": "name playername displayname player username driver",
    "side": "side teamid team teamname teamnumber teamno squadid squad",
    "rank": "positionorder finishposition finishingposition teamplacement rank place placement finish",
    "score": "score teamscore points pts goals vp",
    "result": "result outcome wl win won iswinner matchresult gameresult victory",
    "winner": "winner winningteam winnerteam winningside",
    "advantage": "advantage home ishome homeaway hoa",
    "race": f"race faction character civ {' '.join(HEROES)}",
    "party": "party partyid",
    "left": "left leaver",
    "bot": "bot isbot",
    **{field: field for field in ("role", "group", "share", "rated")},
    "own_score": "ownscore",
}
STAT = "stat_"
COLOUR = "teamcolor teamcolour color colour"  # a side's, or else a piece's or a deck's
# With one row a player and no id, these tell apart the matches of one date.
GAME = re.compile("(?:game|match|round|session|table|race|heat|event)(?:no|nr|num|number)?")
SEVERAL = ("side_a", "side_b", "finishers", "game")  # the fields that take a list of headers
_OF_A_SIDE = [
    f"{part}_{s}" for part in ("player", "name", "race", "role", "group", "score", "won") for s in "ab"
]
FIELDS = tuple(dict.fromkeys([*OF_TWO_SIDES, *_OF_A_SIDE, "loser", *SEVERAL, *OF_A_PLAYER, f"{STAT}NAME"]))
_ALSO_VALUES = ("bo", "draw", "tie", "win", "won")
_OF_A_MATCH, _OF_ANYONE = ({*" ".join(fields.values()).split()} for fields in (OF_TWO_SIDES, OF_A_PLAYER))


def count_known(row: Sequence[str], mapped: Mapping[str, str]) -> int:
    """How much a row looks like the header of a history."""
    known = _OF_A_MATCH | set(map(key_of, mapped.values()))
    cells = {key: cell for cell in row if cell and (key := key_of(cell)) not in _ALSO_VALUES}
    # A row of data may well hold "1", "a" or "p2", and it mostly holds a number or a date.
    worded = not any(key.isdigit() for key in cells)

    def is_known(key: str, cell: str) -> bool:
        if worded and (key in _OF_ANYONE or GAME.fullmatch(key) or finishing_place(key)):
            return True
        meaning = heading(cell) if len(key) > 2 else None
        return key in known or bool(meaning and (worded or meaning.person or meaning.word))

    return sum(is_known(key, cell) for key, cell in cells.items() if key)


def check_mapping(
    mapped: Mapping[str, str], fields: Collection[str], sheets: Sequence[tuple[str, list[str]]]
) -> None:
    """`sheets` are files' names and headers. These may differ, so a column need only be in one of them."""
    for name, header in mapped.items():
        is_field = re.sub(f"^{STAT}.+", f"{STAT}NAME", name) in fields
        if header and not is_field:
            raise InputError(
                f"--column: there is no field {quoted(name)}; the fields are {', '.join(fields)}"
            )
        titles = header.split(",") if name in SEVERAL else [header]
        for title in titles if header else [name] * (not is_field):
            if not any(titled(own, title) for _, own in sheets):
                has = f"{sheets[-1][0]} has {all_quoted(sheets[-1][1])}" if sheets else "events have none"
                raise Refusal(f"--column: no column {quoted(title)}; {has}")


def titled(header: list[str], title: str) -> list[int]:
    """The columns that a user may mean by a header, or by a number such as #3."""
    numbers = [f"#{at + 1}" for at in range(len(header))]
    for spelling, titles in ((fold, header), (fold, numbers), (key_of, header)):
        if found := [at for at, own in enumerate(titles) if spelling(own) == spelling(title) != ""]:
            return found
    return []


class Columns:
    """A sheet's columns: those that `--column` names or drops, and the `free` ones, for a layout."""

    def __init__(self, sheet: Sheet, mapped: Mapping[str, str]) -> None:
        self.sheet, self.mapped, self.keys = sheet, mapped, list(map(key_of, sheet.header))
        self.listed = {
            field: self._named(field, mapped[field].split(",")) for field in SEVERAL if mapped.get(field)
        }
        single = {field: title for field, title in mapped.items() if field not in SEVERAL}
        self.given = {field: at for field, title in single.items() for at in self._named(field, [title])}
        self.dropped = {at for name in mapped if not mapped[name] for at in titled(sheet.header, name)}
        taken = self.dropped.union(self.given.values(), *self.listed.values())
        self.free = [at for at in range(len(self.keys)) if at not in taken]
        self.by_key: dict[str, list[int]] = defaultdict(list)
        for at in self.free:
            self.by_key[self.keys[at]].append(at)

    def _named(self, field: str, titles: list[str]) -> list[int]:
        return [self.only(own, field) for title in titles if (own := titled(self.sheet.header, title))]

    def holds(self, at: int, kind: Callable[[str], object]) -> bool:
        """Whether a column's first cells are of a kind, but for a few slips, which are bad rows."""
        cells = self.sheet.sample(at)
        return 2 * sum(bool(kind(text)) for text in cells) > len(cells)

    def is_numeric(self, at: int) -> bool:
        return self.holds(at, readings)

    def only(self, columns: Sequence[int], field: str) -> int:
        """One of some columns, if they are copies of each other."""
        sheet, pair = self.sheet, columns[:2]
        if len(columns) == 1 or (
            sheet.sample(pair[0]) and len({tuple(sheet.top(at)) for at in columns}) == 1
        ):
            return pair[0]
        ways = []
        for at in pair:
            dropping = {sheet.called(other): "" for other in columns if other != at}
            ways.append(
                Way(f"for column {at + 1}", {field: sheet.called(at)} if field in self.mapped else dropping)
            )
        shown = f"columns {pair[0] + 1} and {pair[1] + 1} ({all_quoted(sheet.header[at] for at in pair)})"
        raise Refusal(f"{sheet.name}: {shown} could each be {field}", *ways, advice="rename one")

    def is_unread(self, field: str) -> bool:
        """`--column score=` leaves out every side's score, and so does `--column score_a=`."""
        if field.startswith("player_") or field in self.given:  # a player's seat is left out by its header
            return False
        part = re.sub(r"_(?:[ab]|[\d.]+)\d*$", "", field)
        names = (field, part, *(("score_a", "score_b") if part == "score" else ()))
        return "" in map(self.mapped.get, names)

    def taking(self, fields: Mapping[str, str], found: Mapping[str, int]) -> dict[str, int]:
        """`found`, with a column for each of these fields that has one."""
        found = {field: at for field, at in found.items() if not self.is_unread(field)}
        found |= {field: at for field, at in self.given.items() if field in fields}
        for field, keys in fields.items():
            for key in keys.split() if field not in found and not self.is_unread(field) else ():
                if columns := [at for at in self.by_key.get(key, ()) if at not in found.values()]:
                    found[field] = self.only(columns, field)
                    break
        return found

    def unused(self, used: Iterable[int]) -> list[int]:
        return sorted({*self.free, *self.given.values()}.difference(used))


def describe(sheet: Sheet, positions: Mapping[str, int]) -> str:
    """How the columns were read, in the form that `--column` takes."""
    used = set(positions.values())
    titles = {field: sheet.header[at].strip() for field, at in sorted(positions.items(), key=lambda p: p[1])}
    read = ", ".join(
        field if title == field else f"{field}={quoted(title)}" for field, title in titles.items()
    )
    unused = all_quoted(header for at, header in enumerate(sheet.header) if at not in used)
    return f"{read}; not used: {unused}" if unused else read
