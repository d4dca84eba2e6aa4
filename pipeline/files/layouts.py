"""Tells a table's layout from its header, and from its first cells where the header leaves it open."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ladderline.pipeline.files import headers
from ladderline.pipeline.files.dates import is_date
from ladderline.pipeline.files.grid import Sheet, fold, is_missing, quoted
from ladderline.pipeline.files.headers import Columns, Layout, Sides, key_of, mapped_positions, show_headers
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.outcomes import AT_HOME, is_own_result
from ladderline.pipeline.files.seats import PARTS, Seat, Seating, finishing_place, heading
from ladderline.schemas.errors import InputError

Mapped = Mapping[str, str]

_PAIR_FIELDS = frozenset({"player_a", "player_b", "loser"})
# Read only where the usual headers are not enough, since what a row says decides its id.
_FURTHER = {
    "result": ("gameresult", "matchresult", "wl", "winloss", "res"),
    "winner": ("winners", "winningside", "victor"),
}
_LISTS = {
    "player_1": ("players", "participants"),
    "score_1": ("scores", "points"),
    "rank_1": ("ranks", "places"),
    "winner": ("winner", "winners"),
}
_WHERE_PLAYED = ("gamelocation", "location", "homeaway", "ha", "venue", "site", "ishome", "home")
_NOT_PLAYERS = re.compile(
    r"(?:game|match|round|hand|session|table|week|season|year|month|day|row|index|unnamed|no|nr|num)?"
    r"(?:no|nr|num|number|id|\d*)|total|sum|check|average|avg|duration|minutes|length|rounds|turns"
    r"|(?:num|numberof)?players|playercount|notes?|comments?|location|venue|event|winners?"
)
_IN_ONE_CELL = re.compile(
    r"\S (?:def\.?|d\.|defeat(?:s|ed)|beats?|bt\.?|vs?\.?|versus|@|>) \S", re.IGNORECASE
)
_NAMES_A_SIDE = re.compile(r"(?:team|side|t)?[12ab]|draw|tie")
LINE_UP_FIX = 'name each side\'s columns, as in --column "side_a=P1,P2" --column "side_b=P3,P4"'


def _numeric(sheet: Sheet, at: int) -> bool:
    """True also with a few slips, which are bad rows."""
    cells = sheet.sample(at)
    return 2 * sum(bool(readings(text)) for text in cells) > len(cells)


def _whole_match(
    sheet: Sheet, mapped: Mapped, found: dict[str, int], fields: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    found = found | mapped_positions(sheet, mapped)
    for field, keys in fields.items():
        if field not in mapped and field not in found:
            at = Columns(sheet, set(found.values())).first(keys, field)
            found |= {} if at is None else {field: at}
    return found


def _dated(sheet: Sheet, mapped: Mapped, layout: Layout) -> Layout:
    """With the column of dates, whatever it is called, or those of the year, the month and the day."""
    parts = {key: at for at, key in enumerate(map(key_of, sheet.header)) if key in ("year", "month", "day")}
    if (
        len(parts) == 3
        and layout.positions.get("played_at") == parts["day"]
        and all(len(text) < 3 for text in sheet.sample(parts.pop("day")))
    ):
        return replace(layout, positions=layout.positions | parts)
    if "played_at" in layout.positions or ("played_at" in mapped and not mapped["played_at"]):
        return layout
    fitting = []
    for at, key in enumerate(map(key_of, sheet.header)):
        if at not in layout.positions.values() and not re.search("birth|born|dob", key):
            cells = sheet.sample(at)[:5]
            if cells and (
                re.search("^date|date$|timestamp|^ts$", key) or 2 * sum(map(is_date, cells)) > len(cells)
            ):
                fitting.append(at)
    if len(fitting) > 1:
        raise InputError(
            f"{sheet.name}: {show_headers(sheet.header[at] for at in fitting)} could each be the date; "
            "choose with --column played_at=HEADER"
        )
    return replace(layout, positions={"played_at": fitting[0], **layout.positions}) if fitting else layout


def _one_row_a_player(sheet: Sheet, mapped: Mapped) -> Layout | None:
    found = _whole_match(sheet, mapped, {}, headers.OF_A_PLAYER)
    if "player" not in found:  # a log of teams' games
        found.pop("side", None)
        found = _whole_match(
            sheet, mapped, found, {"player": headers.OF_A_PLAYER["side"][1:], "name": ["teamname"]}
        )
    if "player" not in found or not found.keys() & {"rank", "score", "result", "winner"}:
        return None
    for at, title in enumerate(sheet.header):
        if at not in found.values() and (stat := re.fullmatch(r"stats?[\W_]+(\w.*)", fold(title), re.DOTALL)):
            field = headers.STAT + "_".join(stat[1].split())
            found |= {} if field in mapped else {field: at}
        elif (
            key_of(title) in headers.GAME
            and not {"match_id", "game"} & mapped.keys()
            and "match_id" not in found
        ):
            found = {field: column for field, column in found.items() if column != at}
            found["game" if "game" not in found else f"game_{at + 1}"] = at
    if "format" in found:
        found.pop("best_of", None)
    return Layout("players", found)


def _box_scores(sheet: Sheet, mapped: Mapped) -> Layout | None:
    """One row a player in a table that names an opponent too, which is then the other team."""
    with suppress(headers.Ambiguous):
        layout = _one_row_a_player(sheet, mapped)
        if layout and {"match_id", "side"} <= layout.positions.keys():
            rows = Counter(sheet.sample(layout.positions["match_id"]))
            return layout if max(rows.values(), default=0) > 2 else None
    return None


def _score_sheet(sheet: Sheet, mapped: Mapped) -> Layout | None:
    """The headers are the players, above their scores."""
    found = _whole_match(
        sheet, mapped, {}, headers.WHOLE_MATCH | {"winner": ("winner", "winners"), "best_of": ["bestof"]}
    )
    found = _dated(sheet, mapped, Layout("sheet", found)).positions
    keys = {at: key_of(title) for at, title in enumerate(sheet.header) if at not in found.values()}
    others = [at for at, key in keys.items() if not _NOT_PLAYERS.fullmatch(key)]
    if (
        len(others) > headers.SHEET_PLAYERS
        or "result" in found
        or {"score", "points", "rank"} & set(keys.values())
    ):
        return None
    worded = [
        at
        for at in others
        if sheet.sample(at) and all(is_own_result(t) and not readings(t) for t in sheet.sample(at))
    ]
    players = [at for at in others if at in worded or _numeric(sheet, at) or not sheet.sample(at)]
    shown = [at for at in players if sheet.sample(at)]
    meanings = [heading(sheet.header[at]) for at in players]
    names = {fold(sheet.header[at]) for at in players}
    winners = sheet.sample(found["winner"]) if "winner" in found else []
    if (
        len(shown) < 2 + (len(others) > len(players) or all(meanings))
        or len(others) - len(players) > 1
        or not ("played_at" in found or {"game", "match", "round", "hand"} & set(keys.values()))
        or sum(bool(h and (h.word or h.part != "player")) for h in meanings) > 1
        or 2 * sum(fold(text) in names for text in winners) < len(winners)
    ):
        return None
    part = "result" if worded else "score"
    seats = [(str(at + 1),) * 2 for at in sorted(players, key=sheet.header.__getitem__)]
    found |= {"label": 0} if 0 not in (*players, *found.values()) else {}  # where a row of totals says so
    return Layout(
        "sheet",
        found | {f"{part}_{at + 1}": at for at in players},
        seats=seats,
        assumed="the headers are the players",
    )


def _finishers(sheet: Sheet, mapped: Mapped) -> Layout | None:
    places = {at: place for at, title in enumerate(sheet.header) if (place := finishing_place(key_of(title)))}
    if not {1, 2} <= set(places.values()) or len(set(places.values())) < len(places):
        return None
    found = {f"player_{place}": at for at, place in places.items()}
    seats = [(str(place), str(place)) for place in sorted(places.values())]
    return Layout("finishers", _whole_match(sheet, mapped, found, headers.WHOLE_MATCH), seats=seats)


def _listed(sheet: Sheet, mapped: Mapped) -> Layout | None:
    """One cell lists all the players, and another their scores, their places or the winners."""
    found = _whole_match(sheet, mapped, {}, headers.WHOLE_MATCH | _LISTS)
    if "player_1" not in found or not found.keys() & {"score_1", "rank_1", "winner"}:
        return None
    return Layout(
        "listed", {field: at for field, at in found.items() if field != "result"}, seats=[("1", "1")]
    )


def _seated(sheet: Sheet, mapped: Mapped, cautious: bool) -> tuple[Seating, list[list[Seat]]]:
    """The sides that seat the most players. If `cautious`, numbers under a vague header are not players."""
    taken = set(mapped_positions(sheet, mapped).values())
    seating = Seating(sheet.header, (at for at in range(len(sheet.header)) if at not in taken))
    if cautious:
        vague = (
            at
            for at, h in seating.headings.items()
            if h.part == "player"
            and not h.sure
            and h.seat
            and (h.seat != ("2",) or h._replace(seat=("1",)) in seating.headings.values())
        )
        seating = Seating(
            sheet.header, sorted(seating.headings.keys() - {at for at in vague if _numeric(sheet, at)})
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


def _two_sides(
    sheet: Sheet, mapped: Mapped, seating: Seating, sides: Sequence[Sequence[Seat]], names: Sequence[str]
) -> Layout:
    found, seats = _positions(sides, "ab")
    found = {field: at for field, at in found.items() if not field.startswith("team_")}
    told = Sides.named(*names)
    decided = told.kind == "winner" or not {"winner", "result"}.isdisjoint(map(key_of, sheet.header))
    found |= _results_of(
        seating, names, ("score", "goals") if decided and told.kind != "opponent" else [*PARTS]
    )
    for side, name in zip("ab", names, strict=True):  # a winner may be given as the team's name
        at = seating.part(name, (), "player")
        if at is not None and at not in found.values() and told.kind != "winner":
            found[f"label_{side}"] = at
    found = {field: at for field, at in found.items() if field not in mapped}
    if not decided:
        own_view = {"won_a": ("won", "win", "iswin")} if told.kind == "opponent" else {}
        found = _whole_match(sheet, mapped, found, _FURTHER | own_view)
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


def _more_sides(sheet: Sheet, mapped: Mapped, seating: Seating, sides: list[list[Seat]]) -> Layout:
    names = [side[0].side for side in sides]
    found, seats = _positions(sides, names)
    for part in ("score", "rank"):
        found |= {} if mapped.get(part) == "" else _each_sides(sheet, seating, names, part)
    own_results = any(field.startswith(("score_", "rank_")) for field in found)
    found = _whole_match(
        sheet,
        mapped,
        found,
        headers.WHOLE_MATCH | {"winner": ("winner", "winners", "winnerid", "winnername")},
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
    layout = _two_sides(
        sheet, mapped, seating, [alone[: len(alone) // 2], alone[len(alone) // 2 :]], ("1", "2")
    )
    return replace(layout, assumed="the first half of the players are one side")


def _named_line_ups(sheet: Sheet, mapped: Mapped) -> Layout:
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
    return _two_sides(
        sheet, {f: h for f, h in mapped.items() if not f.startswith("side_")}, seating, sides, told
    )


def _with_home(sheet: Sheet, mapped: Mapped, layout: Layout) -> Layout:
    at = Columns(sheet, set(layout.positions.values())).first(_WHERE_PLAYED, "advantage")
    if at is None or layout.sides.kind != "opponent" or "advantage" in {*mapped, *layout.positions}:
        return layout
    cells = set(map(fold, sheet.sample(at)))
    return (
        replace(layout, positions={**layout.positions, "at_home": at})
        if cells and cells <= AT_HOME.keys()
        else layout
    )


def _unread(sheet: Sheet, error: object) -> InputError:
    for at, title in enumerate(sheet.header[: headers.SHEET_PLAYERS]):
        if both := next(filter(_IN_ONE_CELL.search, [*sheet.sample(at)[:3], title]), None):
            return InputError(
                f"{sheet.name}: {quoted(both)} has both sides in one cell; give each a column, "
                'under a header such as "date,winner,loser" or "date,player_a,player_b,result"'
            )
    return InputError(
        f'{error}. Headers that need no option are "date,winner,loser", '
        '"date,player_a,player_b,score_a,score_b" and, with one row a player, '
        '"match_id,date,side,player,rank"'
    )


def duel_layout(sheet: Sheet, mapped: Mapped) -> Layout | InputError:
    """The table as two players a row, with any others left out."""
    try:
        return headers.find_layout(sheet, mapped)
    except InputError as error:
        return error


def _other_layout(sheet: Sheet, mapped: Mapped, seating: Seating, sides: list[list[Seat]]) -> Layout | None:
    if layout := _score_sheet(sheet, mapped):
        return layout
    if len(sides) > 2:
        return _more_sides(sheet, mapped, seating, sides)
    if layout := _listed(sheet, mapped):
        return layout
    if sides:
        names = [side[0].side for side in sides]
        return _with_home(sheet, mapped, _two_sides(sheet, mapped, seating, sides, names))
    return _finishers(sheet, mapped) or _one_row_a_player(sheet, mapped)


def _layout(sheet: Sheet, mapped: Mapped) -> Layout:
    if mapped.get("side_a") or mapped.get("side_b"):
        return _named_line_ups(sheet, mapped)
    given = mapped_positions(sheet, mapped).keys()
    if "player" in given and (layout := _one_row_a_player(sheet, mapped)):
        return layout
    duels = duel_layout(sheet, mapped)
    seating, sides = _seated(sheet, mapped, isinstance(duels, Layout))
    if sides and sides[-1][0].side == "opponent" and (layout := _box_scores(sheet, mapped)):
        return layout
    two_players = given & _PAIR_FIELDS or sum(map(len, sides)) == 2
    if isinstance(duels, Layout) and (two_players or not sides):
        return duels if "played_at" in duels.positions else _with_home(sheet, mapped, duels)
    if isinstance(duels, InputError) and (
        given & _PAIR_FIELDS or (two_players and isinstance(duels, headers.Ambiguous))
    ):
        raise duels
    try:
        layout = _other_layout(sheet, mapped, seating, sides)
    except headers.NoColumn as error:
        raise _unread(sheet, error) from None
    if layout is None:
        raise _unread(sheet, duels)
    return layout


def find_layout(sheet: Sheet, mapped: Mapped) -> Layout:
    layout = _dated(sheet, mapped, _layout(sheet, mapped))
    if layout.kind == "players" and not layout.positions.keys() & {"match_id", "game"}:
        fix = "give --column match_id=HEADER, or --column game=DATE_HEADER if each date is one match"
        raise _unread(sheet, headers.no_column(sheet, "match_id, which says whose rows are one match", fix))
    return layout
