"""Who sits on which side, where a row is a whole match and its headers say so."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from ladderline.pipeline.files.columns import Columns
from ladderline.pipeline.files.grid import Sheet, is_missing
from ladderline.pipeline.files.headings import COLOURS, PARTS, WINDS, Heading, heading, is_index

Seat = dict[str, int]  # the column of a player, and perhaps of their name, race, role, group and team
LineUps = dict[str, list[Seat]]  # by side

_PAIRS = ("red b", "left right", "radiant dire", "challenger defender", "own opponent", "winner loser")
_TALLIES = ("w", "win", "won", "l", "lose", "loss", "lost")  # above these, a count or a flag is no player
_COUNT_OR_FLAG = re.compile(r"\d{1,3}(?:\.0)?|true|false|yes|no", re.IGNORECASE)
_ANY = ("", *PARTS)
_IDS, _NAMES = ("id", "ids", "", *PARTS), ("name", "names", "username", "nickname", "tag", "")


def with_merged_headers(sheet: Sheet) -> Sheet:
    """Names the partners where each side's header is merged over two columns, or is written twice."""
    header = list(sheet.header)
    for at, (before, title) in enumerate(pairwise(sheet.header), 1):
        meaning = heading(before) if title.strip() in ("", before.strip()) else None
        if meaning and meaning.part == "player" and not meaning.seat:
            one, other = sheet.sample(at - 1), sheet.sample(at)
            if one != other and not all(map(str.isdigit, set(one) & set(other))):
                header[at - 1 : at + 1] = f"{before.strip()} player 1", f"{before.strip()} player 2"
    return replace(sheet, header=header) if sum(map(str.__ne__, header, sheet.header)) >= 4 else sheet


class Seating:
    """The columns of a header, by the side, the seat and the part that they speak of."""

    def __init__(self, columns: Columns) -> None:
        self.columns, header = columns, columns.sheet.header
        lettered = any((h := heading(title)) and h.part == "score" and h.side == "a" for title in header)
        self.headings = {at: h for at in columns.free if (h := heading(header[at], lettered))}
        self._index()
        self.headings = {at: h for at, h in self.headings.items() if not self._is_no_player(at, h)}
        self.chosen = self._seat_given()
        self._index()
        self.sides = self._line_ups()

    def _index(self) -> None:
        self._parts: dict[tuple[str, tuple[str, ...], str], dict[int, Heading]] = defaultdict(dict)
        self._players: dict[str, list[Heading]] = defaultdict(list)  # by side
        for at, h in self.headings.items():
            self._parts[h[:3]][at] = h
            self._players[h.side] += [h] if h.part == "player" else []

    def _is_no_player(self, at: int, own: Heading) -> bool:
        """A bare `id` is the row's, and beside `Winner`, numbers under `W1` are a set's score."""
        if own == Heading("own", word=own.word):
            return own.word != "name" or any(h.person or h.team for h in self._players["own"])
        if self.columns.keys[at] in _TALLIES:
            return self.columns.holds(at, _COUNT_OR_FLAG.fullmatch)
        if own.part != "player" or not own.seat or not self.columns.is_numeric(at):
            return False
        heads = self._parts[own.side, (), "player"]
        if own.seat == ("2",) and own._replace(seat=("1",)) not in self._players[own.side]:
            return False
        named = any(h.person and not self.columns.is_numeric(c) for c, h in heads.items())
        return bool(heads) and own.word != "id" and (named or not own.person)

    def _seat_given(self) -> list[str]:
        """Seats the players whom `--column` names. If it names a side's, the result is the two sides."""
        given, listed = self.columns.given, self.columns.listed
        sides = [listed.get(f"side_{s}") or [given[f] for f in (f"player_{s}",) if f in given] for s in "ab"]
        names = ["winner", "loser"]
        if any(sides):
            header, unknown = self.columns.sheet.header, Heading("")
            said = [{(heading(header[at]) or unknown).side for at in own} for own in sides]
            pairs = [pair for pair in self._rivals(said[0] | said[1]) if len(pair) == 2]
            fitting = [[a, b] for a, b in pairs if said[0] <= {a} and said[1] <= {b}]
            names = [*said[0], *said[1]] if len(said[0]) == len(said[1]) == 1 else next(iter(fitting), [])
            names = names if len(set(names) - {""}) == len(names) == 2 else ["1", "2"]
        else:
            sides = [[given[field]] if field in given else [] for field in names]
        for side, own in zip(names, sides, strict=True):
            for at, h in list(self.headings.items()) if own else ():
                if h.side == side and h.part == "player" and (h.seat or own[1:] or h.word == "id" or h.team):
                    del self.headings[at]
            for seat, at in enumerate(own, 1):
                self.headings[at] = Heading(side, (f"{seat:03}",) * (len(own) > 1), word="id", person=True)
        return names if sides[1] or (sides[0] and names[0] != "winner") else []

    def part(
        self, side: str, part: str, words: Sequence[str] = _ANY, seat: tuple[str, ...] = ()
    ) -> int | None:
        """The column for the first of these words. Beside a player's, a team's is about something else."""
        own = self._parts[side, seat, part]
        if any(not h.team and (h.person or not h.word) for h in own.values()):
            own = {at: h for at, h in own.items() if not h.team}
        for word in words:
            if found := [at for at, h in own.items() if h.word == word]:
                found = [at for at in found if own[at].person] or found
                alike = [at for at in found if self.columns.keys[at] == self.columns.keys[found[0]]]
                return found[0] if part in ("race", "role", "group") else self.columns.only(alike, part)
        return None

    def each(self, sides: Sequence[str], part: str, words: Sequence[str] = (*PARTS,)) -> list[int]:
        """A column for every side, or none. All may have one header: Player 1, Score, Player 2, Score."""
        for word in (word for word in words if PARTS.get(word, part) == part):
            bare = self.columns.by_key.get(word, []) if word else []
            if len(bare) == len(sides):
                seated = self.sides.keys() == {*sides}
                order = sorted(sides, key=lambda side: self.sides[side][0]["player"] if seated else 0)
                return [bare[order.index(side)] for side in sides]
            found = [at for side in sides if (at := self.part(side, part, [word])) is not None]
            if len(found) == len(sides):
                return found
        return []

    def _seats(self, side: str) -> list[tuple[str, ...]]:
        """Beside columns for its players, one for the whole side names the team."""
        own = self._players[side]
        seats, heads = sorted({h.seat for h in own}), [h for h in own if not h.seat]
        sure = any(h.person or (h.word == "id" and not h.team) for h in heads)
        if heads and seats[1:] and (all(h.team for h in heads) or (seats[2:] and not sure)):
            return seats[1:] if seats[2:] else [()]
        return seats

    def _rivals(self, more: set[str]) -> list[list[str]]:
        """Each set of sides that could be a match's, the likelier first."""
        players = [h for h in self.headings.values() if h.part == "player"]
        sides = {h.side for h in players} | more
        persons = {h.side for h in players if h.person and h.word != "name"}
        numbers = sorted(filter(str.isdigit, sides), key=int)
        letters = sorted(side for side in sides if is_index(side) and side.isalpha()) * ("a" in sides)
        indexed = sorted([numbers, letters], key=persons.isdisjoint)
        groups = [*indexed, ["home", "away"], COLOURS, WINDS, *map(str.split, _PAIRS)]
        return [rivals for group in groups if len(rivals := [s for s in group if s in sides]) > 1]

    def _line_ups(self) -> LineUps:
        """The sides that seat the most players."""
        rivals = [self.chosen] if self.chosen else self._rivals(set())
        choices = [{side: [(side, seat) for seat in self._seats(side)] for side in own} for own in rivals]
        if not self.chosen and len(opponents := self._seats("opponent")) > 1:  # player1, player2, opponent1…
            own = [(str(n + 1), seat) for n in range(len(opponents)) for seat in self._seats(str(n + 1))]
            choices.append({"own": own, "opponent": [("opponent", seat) for seat in opponents]})
        full = (choice for choice in choices if all(choice.values()))
        best = max(full, key=lambda choice: sum(map(len, choice.values())), default={})
        seats = [seat for own in best.values() for seat in own]
        said = [{h.word for h in self._parts[*seat, "player"].values()} for seat in seats]
        ids = sorted(_IDS, key=lambda word: not self.chosen and not all(word in words for words in said))
        sides = {side: [self._seat(*seat, ids) for seat in own] for side, own in best.items()}
        sheet = self.columns.sheet
        unseen = sorted(s["player"] for own in sides.values() for s in own if not sheet.sample(s["player"]))
        if unseen and len(seats) - len(unseen) == 2:  # columns for doubles, in a file of singles
            loaded = zip(unseen, sheet.load(unseen).columns, strict=True)
            empty = {at for at, cells in loaded if all(map(is_missing, cells.values))}
            sides = {side: [s for s in own if s["player"] not in empty] for side, own in sides.items()}
        return {side: own for side, own in sides.items() if own}

    def _seat(self, side: str, seat: tuple[str, ...], ids: Sequence[str]) -> Seat:
        found = {part: self.part(side, part, _ANY, seat) for part in ("race", "role", "group", "team")}
        player, name = (self.part(side, "player", words, seat) for words in (ids, _NAMES))
        found = {"player": player, "name": None if name == player else name, **found}
        return {part: at for part, at in found.items() if at is not None}
