"""Tells a table's layout from its header, and from its first cells where the header leaves it open."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, groupby, pairwise

from ladderline.pipeline.files import headers
from ladderline.pipeline.files.dates import is_date
from ladderline.pipeline.files.deciders import checked_result
from ladderline.pipeline.files.grid import Sheet, fold, is_missing, quoted
from ladderline.pipeline.files.headers import Layout, key_of, mapped_positions, show_headers
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.outcomes import is_own_result, is_place, place, result_of
from ladderline.pipeline.files.seats import Seat, Seating, finishing_place, heading
from ladderline.pipeline.files.team_layouts import (
    Mapped,
    is_numeric,
    more_sides,
    named_line_ups,
    seated_sides,
    two_sides,
    with_fields,
    with_home,
)
from ladderline.schemas.errors import InputError

_PAIR_FIELDS = frozenset({"player_a", "player_b", "loser"})
_LISTS = {
    "player_1": ("players", "participants"),
    "score_1": ("scores", "points"),
    "rank_1": ("ranks", "places"),
    "winner": ("winner", "winners"),
}
_NOT_PLAYERS = re.compile(
    r"(?:game|match|round|hand|session|table|week|season|year|month|day|row|index|unnamed|no|nr|num)?"
    r"(?:no|nr|num|number|id|\d*)|total|sum|check|average|avg|rounds|turns"
    r"|(?:play|game)?(?:time|duration|length)?(?:mins|minutes)?|(?:time|duration|length)min"
    r"|(?:num|numberof)?players|playercount|notes?|comments?|location|venue|event|winners?"
)
_AN_ID = re.compile(r".[ _](?:id|ID|Id)$")
_FEWEST_PAIRS = 20
_PERIODS = ("season", "year", "week")  # within which games are numbered
_IN_ONE_CELL = re.compile(
    r"\S (?:def\.?|d\.|defeat(?:s|ed)|beats?|bt\.?|vs?\.?|versus|@|>) \S", re.IGNORECASE
)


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


def _by_match(sheet: Sheet, found: Mapping[str, int], *columns: int) -> list[list[tuple[str, ...]]]:
    """The first cells of these columns, for each run of rows that are one match."""
    keys = [at for field, at in found.items() if field.startswith(("match_id", "game", "played_at"))]
    keys = [found["match_id"]] if "match_id" in found else keys
    rows = zip(*map(sheet.top, (*keys, *columns)), strict=False)
    return [
        [row[len(keys) :] for row in run if not any(map(is_missing, row[len(keys) :]))]
        for _, run in groupby(rows, lambda row: row[: len(keys)])
    ]


def _is_finish(sheet: Sheet, found: Mapping[str, int], at: int, *, presumed: bool) -> bool:
    """Whether a column holds where each finished, and not a seat, a role or a standing.

    A finish follows the result, or the score either way. Where nothing shows that, it is as `presumed`.
    """
    if 2 * sum(map(is_place, sheet.sample(at))) <= len(sheet.sample(at)):
        return False
    field = next((field for field in ("result", "score", "winner") if field in found), None)
    if field is None:
        return True
    agree = Counter[bool]()
    for rows in _by_match(sheet, found, at, found[field]):
        with suppress(ValueError):
            pairs = combinations([(place(own), _merit(other)) for own, other in rows], 2)
            agree.update((a[0] < b[0]) == (a[1] > b[1]) for a, b in pairs if a[0] != b[0] and a[1] != b[1])
    lowest_wins = field == "score" and agree.total() >= _FEWEST_PAIRS
    return max(agree[True], agree[False] * lowest_wins) >= 0.8 * agree.total() if agree else presumed


def _merit(text: str) -> float:
    return min(readings(text).values()) if readings(text) else result_of(text)


def _checked(sheet: Sheet, mapped: Mapped, found: dict[str, int]) -> dict[str, int]:
    """Goes by the cells where a header has two meanings: `time`, `rank` and `position`."""
    for field in {"played_at", "time"} & found.keys() - mapped.keys():
        if key_of(sheet.header[found[field]]) == "time" and found.keys() & {"match_id", "game"}:
            others = {other: at for other, at in found.items() if other != field}
            runs = _by_match(sheet, others, found[field])
            if 2 * sum(len(set(run)) > 1 for run in runs) > len(runs):  # each racer's own
                found = others
    if "rank" not in mapped and {"rank", "result"} <= found.keys():
        kept = _is_finish(sheet, found, found["rank"], presumed=True)
        found = {field: at for field, at in found.items() if kept or field != "rank"}
    placed = with_fields(sheet, mapped, found, {"rank": ("position", "pos")})
    is_new = "rank" in placed and "rank" not in found
    return placed if is_new and _is_finish(sheet, found, placed["rank"], presumed=False) else found


def _one_row_a_player(sheet: Sheet, mapped: Mapped) -> Layout | None:
    found = with_fields(sheet, mapped, {}, headers.OF_A_PLAYER)
    if "player" not in found:  # a log of teams' games
        found.pop("side", None)
        found = with_fields(
            sheet, mapped, found, {"player": headers.OF_A_PLAYER["side"][1:], "name": ["teamname"]}
        )
    if "player" not in found:
        return None
    found = with_fields(sheet, mapped, found, {"side": headers.COLOUR})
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
    if "game" in found and "game" not in mapped:
        found = with_fields(sheet, mapped, found, {f"game_{period}": [period] for period in _PERIODS})
    found = _checked(sheet, mapped, found)
    if "format" in found:
        found.pop("best_of", None)
    return Layout("players", found) if found.keys() & {"rank", "score", "result", "winner"} else None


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
    found = with_fields(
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
    players = [at for at in others if at in worded or is_numeric(sheet, at) or not sheet.sample(at)]
    shown = [at for at in players if sheet.sample(at)]
    meanings = [heading(sheet.header[at]) for at in players]
    names = {fold(sheet.header[at]) for at in players}
    winners = sheet.sample(found["winner"]) if "winner" in found else []
    if (
        len(shown) < 2 + (len(others) > len(players) or all(meanings))
        or len(others) - len(players) > 1
        or not ("played_at" in found or {"game", "match", "round", "hand"} & set(keys.values()))
        or any(_AN_ID.search(sheet.header[at]) for at in shown)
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
    places = {at: nth for at, title in enumerate(sheet.header) if (nth := finishing_place(key_of(title)))}
    if not {1, 2} <= set(places.values()) or len(set(places.values())) < len(places):
        return None
    found = {f"player_{nth}": at for at, nth in places.items()}
    seats = [(str(nth), str(nth)) for nth in sorted(places.values())]
    return Layout("finishers", with_fields(sheet, mapped, found, headers.WHOLE_MATCH), seats=seats)


def _listed(sheet: Sheet, mapped: Mapped) -> Layout | None:
    """One cell lists all the players, and another their scores, their places or the winners."""
    found = with_fields(sheet, mapped, {}, headers.WHOLE_MATCH | _LISTS)
    if "player_1" not in found or not found.keys() & {"score_1", "rank_1", "winner"}:
        return None
    return Layout(
        "listed", {field: at for field, at in found.items() if field != "result"}, seats=[("1", "1")]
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
        return more_sides(sheet, mapped, seating, sides)
    if layout := _listed(sheet, mapped):
        return layout
    if sides:
        names = [side[0].side for side in sides]
        return with_home(sheet, mapped, two_sides(sheet, mapped, seating, sides, names))
    return _finishers(sheet, mapped) or _one_row_a_player(sheet, mapped)


def _layout(sheet: Sheet, mapped: Mapped) -> Layout:
    if mapped.get("side_a") or mapped.get("side_b"):
        return named_line_ups(sheet, mapped)
    given = mapped_positions(sheet, mapped).keys()
    if "player" in given and (layout := _one_row_a_player(sheet, mapped)):
        return layout
    duels = duel_layout(sheet, mapped)
    if isinstance(duels, Layout) and duels.sides.kind == "winner" and not given & _PAIR_FIELDS:
        layout = _finishers(sheet, mapped)  # Winner, Second, Loser
        if layout and sheet.sample(at := layout.positions["player_2"]) and not is_numeric(sheet, at):
            return layout
    seating, sides = seated_sides(sheet, mapped, isinstance(duels, Layout))
    if sides and sides[-1][0].side == "opponent" and (layout := _box_scores(sheet, mapped)):
        return layout
    two_players = given & _PAIR_FIELDS or sum(map(len, sides)) == 2
    if isinstance(duels, Layout) and (two_players or not sides):
        return duels if "played_at" in duels.positions else with_home(sheet, mapped, duels)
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


def with_merged_headers(sheet: Sheet) -> Sheet:
    """Names the partners where each side's header is merged over two columns, or is written twice."""
    header = list(sheet.header)
    for at, (before, title) in enumerate(pairwise(sheet.header), 1):
        meaning = heading(before) if title.strip() in ("", before.strip()) else None
        if meaning and meaning.part == "player" and not meaning.seat and not is_numeric(sheet, at):
            one, other = sheet.sample(at - 1), sheet.sample(at)
            if one != other and not set(one).isdisjoint(other):
                header[at - 1 : at + 1] = f"{before.strip()} player 1", f"{before.strip()} player 2"
    return replace(sheet, header=header) if sum(map(str.__ne__, header, sheet.header)) >= 4 else sheet


def find_layout(sheet: Sheet, mapped: Mapped) -> Layout:
    layout = _dated(sheet, mapped, _layout(sheet, mapped))
    if layout.kind == "pairs":
        layout = checked_result(sheet, mapped, layout)
    if layout.kind == "players" and not layout.positions.keys() & {"match_id", "game"}:
        fix = "give --column match_id=HEADER, or --column game=DATE_HEADER if each date is one match"
        raise _unread(sheet, headers.no_column(sheet, "match_id, which says whose rows are one match", fix))
    return layout
