"""The layouts whose headers seat players on sides: doubles, larger teams, and numbered players."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ladderline.pipeline.files import headers
from ladderline.pipeline.files.grid import Sheet, fold, is_missing, quoted
from ladderline.pipeline.files.headers import Columns, Layout, Sides, key_of, mapped_positions, show_headers
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.outcomes import AT_HOME
from ladderline.pipeline.files.seats import PARTS, Seat, Seating, heading
from ladderline.schemas.errors import InputError

Mapped = Mapping[str, str]

# Read only where the usual headers are not enough, since what a row says decides its id.
_FURTHER = {
    "result": ("gameresult", "matchresult", "wl", "winloss", "res"),
    "winner": ("winners", "winningside", "victor"),
}
_WHERE_PLAYED = ("gamelocation", "location", "homeaway", "ha", "venue", "site", "ishome", "home")
_NAMES_A_SIDE = re.compile(r"(?:team|side|t)?[12ab]|draw|tie")
LINE_UP_FIX = 'name each side\'s columns, as in --column "side_a=P1,P2" --column "side_b=P3,P4"'


def is_numeric(sheet: Sheet, at: int) -> bool:
    """True also with a few slips, which are bad rows."""
    cells = sheet.sample(at)
    return 2 * sum(bool(readings(text)) for text in cells) > len(cells)


def with_fields(
    sheet: Sheet, mapped: Mapped, found: dict[str, int], fields: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    found = found | mapped_positions(sheet, mapped)
    for field, keys in fields.items():
        if field not in mapped and field not in found:
            at = Columns(sheet, set(found.values())).first(keys, field)
            found |= {} if at is None else {field: at}
    return found


def seated_sides(sheet: Sheet, mapped: Mapped, cautious: bool) -> tuple[Seating, list[list[Seat]]]:
    """The sides that seat the most players. If `cautious`, numbers under a vague header are not players."""
    taken = set(mapped_positions(sheet, mapped).values())
    seating = Seating(sheet.header, (at for at in range(len(sheet.header)) if at not in taken))
    if cautious:
        named = {
            h.side
            for at, h in seating.headings.items()
            if h.part == "player" and h.sure and not h.seat and not is_numeric(sheet, at)
        }
        vague = (
            at
            for at, h in seating.headings.items()
            if h.part == "player"
            and (not h.sure or (h.word != "id" and h.side in named))
            and h.seat
            and (h.seat != ("2",) or h._replace(seat=("1",)) in seating.headings.values())
        )
        seating = Seating(
            sheet.header, sorted(seating.headings.keys() - {at for at in vague if is_numeric(sheet, at)})
        )
    choices = [list(map(seating.seats, rivals)) for rivals in seating.rivals()]
    if opponents := seating.seats("opponent")[1:] and seating.seats(
        "opponent"
    ):  # player1, player2, opponent1…
        choices.append(
            [[seat for n in range(len(opponents)) for seat in seating.seats(str(n + 1))], opponents]
        )
    sides = max(filter(all, choices), key=lambda sides: sum(map(len, sides)), default=[])
    doubtful = [at for side in sides for seat in side if not sheet.sample(at := seat.columns["player"])]
    if sum(map(len, sides)) > 2 and doubtful and cautious:
        loaded = zip(sorted(doubtful), sheet.load(sorted(doubtful)).columns, strict=True)
        empty = {at for at, cells in loaded if all(map(is_missing, cells.values))}
        sides = list(filter(None, ([s for s in side if s.columns["player"] not in empty] for side in sides)))
    return seating, sides


def _positions(
    sides: Sequence[Sequence[Seat]], labels: Sequence[str]
) -> tuple[dict[str, int], list[tuple[str, str]]]:
    found: dict[str, int] = {}
    seats = []
    for label, side in zip(labels, sides, strict=True):
        for number, seat in enumerate(side, 1):
            suffix = label if number == 1 else f"{label}{'.' * label.isdigit()}{number}"
            found |= {f"{part}_{suffix}": at for part, at in seat.columns.items()}
            seats.append((label, suffix))
    return found, seats


def _results_of(seating: Seating, names: Sequence[str], score_words: Sequence[str]) -> dict[str, int]:
    """The two sides' scores, and the flags that say whether each won."""
    found: dict[str, int] = {}
    for pair in [names] if names[0] == "winner" else [names, ("1", "2"), ("a", "b")]:
        for part, word in [
            *(("score", word) for word in score_words),
            ("won", ""),
            *(("won", word) for word in ("result", "outcome") if pair[0] != "own"),
        ]:
            columns = [seating.part(side, (), part, [word]) for side in pair]
            if part == "won" or None not in columns:
                found = {
                    f"{part}_{s}": at for s, at in zip("ab", columns, strict=True) if at is not None
                } | found
    return found


def two_sides(
    sheet: Sheet, mapped: Mapped, seating: Seating, sides: Sequence[Sequence[Seat]], names: Sequence[str]
) -> Layout:
    found, seats = _positions(sides, "ab")
    found = {field: at for field, at in found.items() if not field.startswith("team_")}
    told = Sides.named(*names)
    decided = told.kind == "winner" or not {"winner", "result"}.isdisjoint(map(key_of, sheet.header))
    found |= _results_of(
        seating, names, ("score", "goals") if decided and told.kind != "opponent" else [*PARTS]
    )
    marks = {field: at for field, at in found.items() if field.startswith("won_")}
    if len(marks) == 2 and any(text.isdigit() and int(text) > 2 for text in sheet.sample(marks["won_a"])):
        found = {field.replace("won_", "score_"): found.pop(field) for field in marks} | found  # result_1
    if told.kind == "winner" and "tie" in key_of(sheet.header[found["player_a"]]):  # only scores tell a tie
        found |= dict(
            zip(("score_a", "score_b"), _each_sides(sheet, seating, names, "score").values(), strict=False)
        )
    for side, name in zip("ab", names, strict=True):  # a winner may be given as the team's name
        at = seating.part(name, (), "player")
        if at is not None and at not in found.values() and told.kind != "winner":
            found[f"label_{side}"] = at
    found = {field: at for field, at in found.items() if field not in mapped}
    if not decided:
        own_view = {"won_a": ("won", "win", "iswin")} if told.kind == "opponent" else {}
        found = with_fields(sheet, mapped, found, _FURTHER | own_view)
    if not decided and not found.keys() & {"score_a", "won_a", "winner", "result"}:
        sets = [at for at, title in enumerate(sheet.header) if re.fullmatch(r"(?:set|game)\d", key_of(title))]
        found |= {f"set_{number}": at for number, at in enumerate(sets, 1)}
    return replace(headers.find_layout(sheet, mapped, found, told), seats=seats)


def _each_sides(sheet: Sheet, seating: Seating, names: Sequence[str], part: str) -> dict[str, int]:
    """A score or a rank for every side, or for none."""
    bare = Columns(sheet, ()).by_key  # Player 1, Score, Player 2, Score
    for word in (word for word in PARTS if PARTS[word] == part):
        columns = [at for name in names if (at := seating.part(name, (), part, [word])) is not None]
        if len(columns := columns or bare[word]) == len(names):
            return {f"{part}_{name}": at for name, at in zip(names, columns, strict=True)}
    return {}


def more_sides(sheet: Sheet, mapped: Mapped, seating: Seating, sides: list[list[Seat]]) -> Layout:
    names = [side[0].side for side in sides]
    found, seats = _positions(sides, names)
    for part in ("score", "rank"):
        found |= {} if mapped.get(part) == "" else _each_sides(sheet, seating, names, part)
    marks = list(_each_sides(sheet, seating, names, "won").values())
    if marks and not any(field.startswith(("score_", "rank_")) for field in found):
        numbers = {text for at in marks for text in sheet.sample(at) if text.isdigit()}
        part = (
            "result" if numbers <= {"0", "1"} else "rank" if max(map(int, numbers)) <= len(names) else "score"
        )
        found |= {f"{part}_{name}": at for name, at in zip(names, marks, strict=True)}
    own_results = any(field.startswith(("score_", "rank_", "result_")) for field in found)
    found = with_fields(
        sheet,
        mapped,
        found,
        headers.WHOLE_MATCH
        | {
            "match_id": headers.OF_A_PLAYER["match_id"],
            "winner": ("winner", "winners", "winnerid", "winnername"),
        },
    )
    winners = sheet.sample(found["winner"]) if "winner" in found else []
    two_scores = any(seating.part(side, (), "score") is not None for side in ("2", "b", "away", "loser"))
    if own_results or (
        winners and not two_scores and not all(_NAMES_A_SIDE.fullmatch(key_of(w)) for w in winners)
    ):
        found.pop("result", None)
        return Layout("several", found, seats=seats)
    if len(sides) % 2 or any(side[1:] for side in sides):
        columns = show_headers(sheet.header[seat.columns["player"]] for side in sides for seat in side)
        raise InputError(
            f"{sheet.name}: {columns} each need a score or a place beside them; for two teams, {LINE_UP_FIX}"
        )
    alone = [seat for side in sides for seat in side]
    layout = two_sides(
        sheet, mapped, seating, [alone[: len(alone) // 2], alone[len(alone) // 2 :]], ("1", "2")
    )
    return replace(layout, assumed="the first half of the players are one side")


def named_line_ups(sheet: Sheet, mapped: Mapped) -> Layout:
    sides = []
    for field in ("side_a", "side_b"):
        titles = [title.strip() for title in mapped.get(field, "").split(",")]
        columns = mapped_positions(sheet, dict(zip(titles, titles, strict=True)))
        if missing := [title for title in titles if title not in columns]:
            raise headers.no_column(sheet, f"{field}'s {quoted(missing[0])}", LINE_UP_FIX)
        sides.append([Seat(field, {"player": at}) for at in columns.values()])
    used = {seat.columns["player"] for side in sides for seat in side}
    seating = Seating(sheet.header, (at for at in range(len(sheet.header)) if at not in used))
    a, b = ({h.side for s in side if (h := heading(sheet.header[s.columns["player"]]))} for side in sides)
    told = [*a, *b] if len(a) == len(b) == 1 and a != b else ["1", "2"]
    return two_sides(
        sheet, {f: h for f, h in mapped.items() if not f.startswith("side_")}, seating, sides, told
    )


def with_home(sheet: Sheet, mapped: Mapped, layout: Layout) -> Layout:
    at = Columns(sheet, set(layout.positions.values())).first(_WHERE_PLAYED, "advantage")
    if at is None or layout.sides.kind != "opponent" or "advantage" in {*mapped, *layout.positions}:
        return layout
    cells = set(map(fold, sheet.sample(at)))
    return (
        replace(layout, positions={**layout.positions, "at_home": at})
        if cells and cells <= AT_HOME.keys()
        else layout
    )
