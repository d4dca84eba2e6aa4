"""The layouts of a table. Each says which columns it needs, and how they become one row a player."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from ladderline.pipeline.files.columns import (
    COLOUR,
    GAME,
    OF_A_PLAYER,
    OF_TWO_SIDES,
    STAT,
    WHOLE_MATCH,
    Columns,
)
from ladderline.pipeline.files.dates import is_date
from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import all_quoted, fold, quoted
from ladderline.pipeline.files.headings import COLOURS, PARTS, finishing_place, heading, key_of
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.outcomes import AT_HOME, is_draw, is_own_result, is_place, scoreline
from ladderline.pipeline.files.players import players
from ladderline.pipeline.files.refusals import Refusal, Way
from ladderline.pipeline.files.results import DECIDERS
from ladderline.pipeline.files.seating import LineUps, Seating
from ladderline.pipeline.files.seats import Fit, Plan, finishers, free_for_all, lists, score_sheet
from ladderline.pipeline.files.two_sides import two_sides

SHEET_PLAYERS = 1_000  # columns of a score sheet
_LABELS = ("race", "role", "group")
_OF_A_ROW = WHOLE_MATCH | {"winner": "winner winners"}
_DECIDERS = frozenset({"result", "winner", "score_a", "won_a", "won_b"})
_WINNER = " ".join(
    f"{marker}{noun}{word} {noun}{word}{marker}"
    for nouns in (("", "player"), ("team", "side", "model", "fighter"))
    for word in ("id", "", "name", "username", "nickname", "tag")
    for noun in nouns
    for marker in ("winner", "winning")
)
_ON_REQUEST = dict.fromkeys(  # the fields that only `--column` gives, unless the seating does
    ["rated", *(f"{part}_{side}" for part in ("name", *_LABELS, "score", "won") for side in "ab")], ""
)
_FURTHER = {"result": "gameresult matchresult wl winloss res", "winner": "winners victor"}
_WHERE_PLAYED = {"at_home": "gamelocation location homeaway ha venue site ishome home"}
_LISTS = {"player_1": "players participants", "score_1": "scores points", "rank_1": "ranks places"}
_POSITIONS = (
    "position pos placing standing finalposition finalrank finishorder platz lugar puesto 順位 着順 순위"
)
_ONE_OF_TWO = re.compile("(?:team|side|t)?[12ab]|draw|tie")
_AN_ID = re.compile(r".[ _](?:id|ID|Id)$")
_TALLY_OF = re.compile("(.+?)(?:(?:running)?total|cumulative|elo|rating|wins|average)")  # beside that player
_NOT_PLAYERS = re.compile(
    r"(?:game|match|round|hand|session|table|week|season|year|month|day|row|index|unnamed|no|nr|num)?"
    r"(?:no|nr|num|number|id|\d*)|total|sum|check|average|avg|rounds|turns"
    r"|(?:play|game)?(?:time|duration|length)?(?:mins|minutes)?|(?:time|duration|length)min"
    r"|(?:num|numberof)?players|playercount|notes?|comments?|location|venue|event|winners?"
)


class Layout(NamedTuple):
    name: str  # as `--layout` takes it
    meaning: str
    plan: Callable[[Columns, Seating], Plan | None]  # None if the table lacks the columns that it needs
    unfold: Callable[[Table, Plan], Table]


def _is_ordinal(text: str) -> bool:
    return is_place(text) and not readings(text)


def _seated(sides: LineUps) -> Plan:
    found, seats = dict[str, int](), []
    for side, own in sides.items():
        for number, seat in enumerate(own, 1):
            seats.append((side, suffix := side if number == 1 else f"{side}{'.' * side.isdigit()}{number}"))
            found |= {f"{part}_{suffix}": at for part, at in seat.items()}
    return Plan(found, seats)


def _alike(names: list[str]) -> list[list[str]]:
    """The pairs of sides whose columns may serve these two: `White, Black, Score 1, Score 2`."""
    return [names] if names[0] == "winner" else [names, ["1", "2"], ["a", "b"]]


def _results(columns: Columns, seating: Seating, names: list[str], found: dict[str, int]) -> dict[str, int]:
    """`found`, with the columns that say which of two sides won."""
    listed_first = names[0] == "winner"
    found = columns.taking(OF_TWO_SIDES | _ON_REQUEST | ({} if listed_first else {"winner": _WINNER}), found)
    stated = found.keys() & {"winner", "result"} or (
        listed_first and "tie" not in columns.keys[found["player_a"]]
    )
    for pair in _alike(names):
        # Where something else says who won, "points" or "wins" are more often a standing than a score.
        scores = seating.each(pair, "score", ("score", "goals") if stated else (*PARTS,))
        flags = [seating.part(side, "won", [""]) for side in pair]
        marks = seating.each(pair, "won", ("", "result", "outcome")) or flags
        for side, at in zip("ab", marks, strict=True):
            if at is not None and not stated:
                if any(text.isdecimal() and int(text) > 2 for text in columns.sheet.sample(at)):
                    scores = scores or seating.each(pair, "won")
                elif columns.holds(at, is_own_result):
                    found.setdefault(f"won_{side}", at)
        found = dict(zip(("score_a", "score_b"), scores, strict=False)) | found
    further = _FURTHER | ({"won_a": "won win iswin"} if "opponent" in names else {})
    found = columns.taking(further if "player_a2" in found and not stated else {}, found)
    for fields in (
        {"result": "score finalscore ft"},
        further,
        {f"set_{n}": f"set{n} game{n}" for n in range(1, 10)},
    ):
        if not listed_first and not found.keys() & _DECIDERS:
            found = columns.taking(fields, found)
    return found


def _two_sides(columns: Columns, seating: Seating, sides: LineUps | None = None) -> Plan | None:
    """Duels, and teams in columns or in cells."""
    if len(sides := sides or seating.sides) != 2:
        return None
    names, plan = list(sides), _seated(dict(zip("ab", sides.values(), strict=True)))
    found = {field: at for field, at in plan.positions.items() if not field.startswith("team_")}
    duels = len(plan.seats) == 2
    for part, pair in product(_LABELS * duels, _alike(names)):
        single = [seating.part(side, part) for side in pair]
        own = seating.each(pair, part) or single
        if pair[0] == "own" and own[1] is None:
            found.pop(f"{part}_a", None)  # a race with no opponent's beside it may be the event
        elif not {f"{part}_a", f"{part}_b"} & found.keys() or (pair == names and None not in own):
            found |= {f"{part}_{side}": at for side, at in zip("ab", own, strict=True) if at is not None}
    for side, name in zip("ab", names, strict=True):  # a winner may be given as the team's name
        at = seating.part(name, "player")
        if not duels and name != "winner" and at is not None and at not in found.values():
            found[f"label_{side}"] = at
    found = _results(columns, seating, names, found)
    decided = found.keys() & {*_DECIDERS, "set_1"} or names[0] == "winner"
    if ("score_a" in found) != ("score_b" in found) or not decided:
        return None
    # Under the usual headers it is not read, since what a row says decides its id.
    further = "result" in found and columns.keys[found["result"]] in _FURTHER["result"].split()
    usual = duels and "played_at" in found and found.keys() & {"score_a", "winner", "result"} and not further
    if names[1] == "opponent" and not usual and "advantage" not in {*found, *columns.mapped}:
        placed = columns.taking(_WHERE_PLAYED, found)
        cells = columns.sheet.sample(placed["at_home"]) if "at_home" in placed else []
        found = placed if cells and set(map(fold, cells)) <= AT_HOME.keys() else found
    if _is_side_bs(columns, found, names[0]):
        turned = _two_sides(columns, seating, dict(reversed(sides.items())))
        return turned and replace(turned, remark="the result is that of the side that is listed first")
    return replace(plan, positions=found, sides=(names[0], names[1]))


def _is_side_bs(columns: Columns, found: dict[str, int], first: str) -> bool:
    """Whether the result is side b's. No colour comes first by custom, except white in chess."""
    if found.keys() & _DECIDERS != {"result"} or columns.mapped.keys() & {"result", "player_a", "side_a"}:
        return False
    sheet, cells = columns.sheet, columns.sheet.sample(found["result"])
    a, b, result = (sheet.called(found[field]) for field in ("player_a", "player_b", "result"))
    as_it_is = Way(f"if it is the result of {quoted(a)}", {"result": result})
    if first == "0" and {"0", "1"} >= set(cells):
        cause = f"{sheet.name}: under {quoted(result)}, 1 could mean that side 1 won, or side 0"
        raise Refusal(cause, Way("if it numbers the winning side", {"winner": result}), as_it_is)
    colours = (sheet.sample(at) for at in columns.free if columns.keys[at] in (*COLOUR.split(), "side", "as"))
    in_chess = first == "own" and any(sum(scoreline(text)) == 1 and not is_draw(text) for text in cells)
    if in_chess and any(fold(text) in ("black", "b") for own in colours for text in own):
        raise Refusal(f'{sheet.name}: "1-0" could be a win for White; if so, write win or loss', as_it_is)
    if found["player_a"] < found["player_b"]:
        return False
    lines = [text for text in cells if sum(scoreline(text)) > (first == "white")]
    words = [text for text in cells if is_own_result(text) and not is_draw(text)]
    if first == "white":  # numbers are White's by custom, and W may stand for White
        words = [text for text in words if not readings(text) and fold(text) != "w"]
    if unclear := {"home": lines, "white": words}.get(first):
        cause = f"{sheet.name}: {quoted(unclear[0])} could be the result of either side"
        raise Refusal(cause, as_it_is, Way("if not", {"player_a": b, "player_b": a}))
    return first in COLOURS and bool(lines or words)


def _halves(columns: Columns, seating: Seating) -> Plan | None:
    """Four or more numbered players, and the results of only two sides."""
    seats = [seat for side in seating.sides.values() for seat in side]
    if len(seats) < 4 or len(seats) % 2 or len(seats) > len(seating.sides):
        return None
    plan = _two_sides(columns, seating, {"1": seats[: len(seats) // 2], "2": seats[len(seats) // 2 :]})
    fit = Fit.WEAK if _free_for_all(columns, seating) else Fit.PLAIN
    return plan and replace(plan, remark="the first half of the players are one side", fit=fit)


def _free_for_all(columns: Columns, seating: Seating) -> Plan | None:
    """Three or more sides, each with a score, a place or a result; or else with the winner's name."""
    names, plan, sheet = list(seating.sides), _seated(seating.sides), columns.sheet
    if len(names) < 3:
        return None
    each = {part: seating.each(names, part) for part in ("score", "rank") if not columns.is_unread(part)}
    if not any(each.values()) and (marks := seating.each(names, "won")):
        most = max((int(text) for at in marks for text in sheet.sample(at) if text.isdecimal()), default=0)
        most = len(names) if columns.holds(marks[0], _is_ordinal) else most
        each = {"result" if most < 2 else "rank" if most <= len(names) else "score": marks}
    elif not each.get("rank") and (marks := seating.each(names, "won", ("", "result", "outcome"))):
        are_results = all(is_own_result(text) for at in marks for text in sheet.sample(at))
        each |= {"result": marks} if are_results else {}
    own = {f"{part}_{name}": at for part in each for name, at in zip(names, each[part], strict=False)}
    more = {"match_id": OF_A_PLAYER["match_id"], "winner": "winner winners winnerid winnername"}
    plan = replace(plan, positions=columns.taking(WHOLE_MATCH | more, plan.positions | own))
    if own.keys() & plan.positions.keys():
        return plan
    winners = sheet.sample(plan.positions["winner"]) if "winner" in plan.positions else []
    two_scores = "score" in each and any(seating.part(s, "score") is not None for s in ("2", "b"))
    if two_scores or all(_ONE_OF_TWO.fullmatch(key_of(text)) for text in winners):
        return None
    return replace(plan, fit=Fit.WEAK) if all(map(columns.is_numeric, plan.players)) else plan


def _finishers(columns: Columns, _seating: Seating) -> Plan | None:
    """A column for who came first, one for who came second, and so on."""
    places = {at: nth for at in columns.free if (nth := finishing_place(columns.keys[at]))}
    places = {at: nth for nth, at in enumerate(columns.listed.get("finishers", []), 1)} or places
    if not {1, 2} <= set(places.values()) or len(set(places.values())) < len(places):
        return None
    plan = _seated({str(places[at]): [{"player": at}] for at in sorted(places, key=places.__getitem__)})
    second = plan.positions["player_2"]
    fit = Fit.WEAK if columns.is_numeric(second) or not columns.sheet.sample(second) else Fit.PLAIN
    return replace(plan, positions=columns.taking(WHOLE_MATCH, plan.positions), fit=fit)


def _lists(columns: Columns, _seating: Seating) -> Plan | None:
    """One cell lists all the players, and another their scores, their places or the winners."""
    found = columns.taking(_OF_A_ROW | _LISTS, {})
    if "player_1" not in found or not found.keys() & {"score_1", "rank_1", "winner"}:
        return None
    return Plan(found, [("1", "1")], fit=Fit.WEAK if columns.is_numeric(found["player_1"]) else Fit.PLAIN)


def _players(columns: Columns, seating: Seating) -> Plan | None:
    """One row a player, with what tells whose rows are one match."""
    sheet, found = columns.sheet, columns.taking(OF_A_PLAYER, {})
    if teams := "player" not in found:  # a log of teams' games
        found.pop("side", None)
        found = columns.taking(
            {"player": OF_A_PLAYER["side"].removeprefix("side"), "name": "teamname"}, found
        )
    found = columns.taking({"side": COLOUR, "position": _POSITIONS}, found)
    if "position" in found and (
        "rank" in {*found, *columns.mapped} or not columns.holds(found["position"], is_place)
    ):
        del found["position"]
    found |= {field: at for field, at in columns.given.items() if field.startswith(STAT)}
    for at in columns.free:
        if stat := re.fullmatch(r"stats?[\W_]+(\w.*)", fold(sheet.header[at]), re.DOTALL):
            found.setdefault(STAT + "_".join(stat[1].split()), at)
    games = columns.listed.get("game", [])
    if "match_id" not in found and "game" not in columns.mapped:
        games = [at for at in columns.free if GAME.fullmatch(columns.keys[at])]
    found = {field: at for field, at in found.items() if at not in games}
    found |= {"game" if at == games[0] else f"game_{at + 1}": at for at in games}
    periods = ("season", "year", "week") if "game" in found and "game" not in columns.mapped else ()
    found = columns.taking({f"game_{period}": period for period in periods}, found)
    key = found.get("match_id", found.get("game"))
    if key is None or "player" not in found or not found.keys() & {*DECIDERS, "position"}:
        return None
    # Beside columns for two sides, it takes more than two rows of a match to show that they are players'.
    rows = max(Counter(sheet.sample(key)).values(), default=0)
    box_score = rows > 2 and not teams and {"match_id", "side"} <= found.keys()
    if "player" in columns.given or (box_score and "opponent" in seating.sides):
        return Plan(found, fit=Fit.OUTRIGHT)
    return Plan(found, fit=Fit.PLAIN if box_score else Fit.WEAK)


def _holds_scores(columns: Columns, at: int) -> bool:
    """Whether a column is numeric, or has numbers beside one word, as for a player who is often away."""
    cells = set(map(fold, columns.sheet.sample(at)))
    return columns.is_numeric(at) or len(cells) > sum(not readings(text) for text in cells) == 1


def _score_sheet(columns: Columns, _seating: Seating) -> Plan | None:
    """The headers are the players, above their scores or their results."""
    sheet, found = columns.sheet, _dated(columns, columns.taking(_OF_A_ROW | {"best_of": "bestof"}, {}))
    keys = {at: columns.keys[at] for at in columns.free if at not in found.values()}
    stems = {key.removesuffix("score").removesuffix("points") for key in keys.values()}
    tallies = {key for key in keys.values() if (of := _TALLY_OF.fullmatch(key)) and of[1] in stems}
    others = [at for at, key in keys.items() if key not in tallies and not _NOT_PLAYERS.fullmatch(key)]
    if len(others) > SHEET_PLAYERS or {"score", "points", "rank", "result", "outcome"} & set(keys.values()):
        return None
    filled = [at for at in others if sheet.sample(at)]
    worded = [at for at in filled if columns.holds(at, lambda t: is_own_result(t) and not readings(t))]
    placed = [at for at in filled if columns.holds(at, _is_ordinal)]
    placed = placed if placed[1:] else []
    own = [at for at in others if at in worded + placed or at not in filled or _holds_scores(columns, at)]
    meanings, names = [heading(sheet.header[at]) for at in own], {fold(sheet.header[at]) for at in own}
    winners = sheet.sample(found["winner"]) if "winner" in found else []
    plain = (
        len({*own} & {*filled}) >= 2 + (len(others) > len(own) or all(meanings))
        and len(others) - len(own) <= 1
        and ("played_at" in found or {"game", "match", "round", "hand"} & set(keys.values()))
        and not any(_AN_ID.search(sheet.header[at]) for at in {*own} & {*filled})
        and sum(bool(h and (h.word or h.part != "player")) for h in meanings) <= 1
        and 2 * sum(fold(text) in names for text in winners) >= len(winners)
    )
    found |= {"label": 0} if 0 not in (*own, *found.values()) else {}  # where a row of totals says so
    found |= {f"{'result' if worded else 'rank' if placed else 'score'}_{at + 1}": at for at in own}
    seats = [(str(at + 1),) * 2 for at in sorted(own, key=sheet.header.__getitem__)]
    plan = Plan(found, seats, remark="the headers are the players", fit=Fit.WEAK if plain else Fit.ON_REQUEST)
    return plan if len(own) > 1 else None


LAYOUTS = (
    Layout("two-sides", "a row has two sides", _two_sides, two_sides),
    Layout("players", "each row is one player's", _players, players),
    Layout("score-sheet", "the headers are players", _score_sheet, score_sheet),
    Layout("free-for-all", "a row's players each play for themselves", _free_for_all, free_for_all),
    Layout("halves", "the first half of a row's players are one side", _halves, two_sides),
    Layout("lists", "one cell lists the players", _lists, lists),
    Layout("finishers", "a row lists players as they finished", _finishers, finishers),
)


def _dated(columns: Columns, found: dict[str, int]) -> dict[str, int]:
    """With the column of dates, whatever it is called, or those of the year, the month and the day."""
    sheet, fitting = columns.sheet, []
    if "played_at" in found and columns.keys[found["played_at"]] == "day":
        parts = columns.taking({"year": "year", "month": "month"}, {})
        short = all(len(text) < 3 for text in sheet.sample(found["played_at"]))
        return found | parts if len(parts) == 2 and short else found
    for at in () if "played_at" in {*found, *columns.mapped} else columns.free:
        key, cells = columns.keys[at], sheet.sample(at)[:5]
        named = re.search("^date|date$|timestamp|^ts$", key)
        if cells and at not in found.values() and not re.search("birth|born|dob", key):
            fitting += [at] if named or 2 * sum(map(is_date, cells)) > len(cells) else []
    if len(fitting) > 1:
        cause = f"{sheet.name}: {all_quoted(sheet.header[at] for at in fitting)} could each be the date"
        ways = (Way("", {"played_at": sheet.called(at)}) for at in fitting)
        raise Refusal(cause, *ways, advice="choose with --column played_at=HEADER")
    return found | {"played_at": fitting[0]} if fitting else found


def find_layout(columns: Columns, wanted: str | None) -> tuple[Layout, Plan] | None:
    """The layout that fits best. One gives way to another that seats all of its players and more."""
    seating, plans, doubts = Seating(columns), dict[Layout, Plan](), []
    wanted = "two-sides" if seating.chosen else "finishers" if "finishers" in columns.listed else wanted
    for layout in (layout for layout in LAYOUTS if wanted in (None, layout.name)):
        try:
            if (plan := layout.plan(columns, seating)) and (wanted or plan.fit > Fit.ON_REQUEST):
                plans[layout] = plan
        except Refusal as doubt:
            doubts += [] if plans else [doubt]
    best = max((plan.fit for plan in plans.values()), default=Fit.WEAK)
    if doubts and best <= Fit.WEAK:
        raise doubts[0]
    chosen = [layout for layout in plans if plans[layout].fit == best][: 1 if best == Fit.WEAK else None]
    chosen = [one for one in chosen if not any(plans[one].players < plans[other].players for other in chosen)]
    if len(chosen) > 1:
        cause = f"{columns.sheet.name}: fits the layouts {' and '.join(layout.name for layout in chosen)}"
        ways = (Way(f"if {layout.meaning}", layout=layout.name) for layout in chosen)
        raise Refusal(cause, *ways, advice="under --layout, each says what is wrong with it")
    if not chosen:
        return None
    found = _dated(columns, plans[chosen[0]].positions)
    if "format" in found:
        found.pop("best_of", None)
    return chosen[0], replace(plans[chosen[0]], positions=found)
