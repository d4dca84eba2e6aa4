"""Checks the columns that were not read: none may contradict the results, or hold more players."""

import re
from collections.abc import Iterator

import numpy as np

from ladderline.pipeline.files.columns import Columns
from ladderline.pipeline.files.fields import Table
from ladderline.pipeline.files.grid import (
    Cells,
    Lines,
    Mask,
    Sheet,
    all_quoted,
    first_alike,
    fold,
    is_missing,
    label_key,
    quoted,
)
from ladderline.pipeline.files.headings import MATES, Heading, heading
from ladderline.pipeline.files.line_ups import any_separator
from ladderline.pipeline.files.numbers import number_in, readings
from ladderline.pipeline.files.outcomes import (
    CALLED_OFF,
    is_draw,
    is_own_result,
    keyword,
    named_in,
    names_own_side,
    result_of,
)
from ladderline.pipeline.files.refusals import Note, Refusal, Way
from ladderline.pipeline.files.results import Results
from ladderline.pipeline.files.seats import Plan

_BYSTANDERS = re.compile(
    "ref|umpire|judge|arbiter|by$|report|scorer|witness|host|country|city|venue|location|next|prev"
)
_SAYS_WHO_WON = re.compile(
    "(?:winners?|winning|victor(?:s|y|ious)?|won|win|firstplace|result|outcome|sieger|gewinner|ganador"
    "|vencedor|vainqueur|gagnant|vincitore|winnaar|勝者|胜者|승자|победитель"
    "|(?P<loser>losers?|losing|lost|verlierer|perdedor|perdant|敗者|패자))"
    "(?:of.*|player|team|side|name|id|index)*$"
)
_OWN_RESULT = re.compile("wl[dt]?|wdl|winlos[se]|wonlost|res|(?:is|has|i)?w[io]n")  # the first of two sides'
_OF_SOMETHING_ELSE = re.compile(
    r"toss|half|^ht|first(?!place)|^last|(?:set|game|map|round|period|quarter|leg|frame)\d|\d(?:st|nd|rd|th)"
    "|predict|expect|odds|favou?rite|pick|streak|season|career|mvp|serve|break"
)
_OF_A_ROUND = re.compile(
    "(?:board|pod|court|lobby|room|group|pool|flight|division|pairing|opp(?:onent)?)(?:no|nr|num|number|id|name)?"
)
_NOT_PLAYED = CALLED_OFF - {"*", "nc"} | {"scheduled", "pending", "unplayed", "not played", "not started"}
_FEWEST_NAMED, _FEWEST_CODED = 3, 20  # decided matches that a column must follow, if its header says nothing


def _spells_a_draw(text: str) -> bool:
    return is_draw(text) and text.isalpha() and len(text) > 1


def _is_own_result(plan: Plan, key: str) -> bool:
    return plan.sides[0] not in ("", "winner") and bool(_OWN_RESULT.fullmatch(key))


def _decoded(table: Table, plan: Plan, won: Mask, decided: Mask, key: str) -> Mask:
    """Takes each value of a code, in any language, to pick those who mostly won where it stands."""
    cells, nobody = table["other"], np.zeros(len(table), bool)
    if len(cells.used()) > 2 + table.matches.sizes.max():
        return nobody
    seats = table["side"].numbers() if plan.seats else np.zeros(len(table), np.int32)
    codes = cells.respelled(label_key).numbers() * (int(seats.max()) + 1) + seats
    picked: Mask = (2 * np.bincount(codes, won & decided) > np.bincount(codes, decided))[codes]
    picked &= ~table.blank(["other"])
    if np.count_nonzero(np.bincount(seats[picked])) <= bool(plan.seats):
        return nobody
    # Under `home_win`, the value for false stands beside every draw, and denies none.
    is_flag = plan.seats and not key.endswith("winner") and len(cells.take(picked & ~decided).used()) == 1
    return picked & decided if is_flag else picked


def _contradicted(found: Results, table: Table, plan: Plan, key: str) -> Mask:
    """The rows of the matches whose result the column `other`, headed `key`, denies."""
    matches, sides, said, cells = table.matches, found.sides, _SAYS_WHO_WON.search(key), table["other"]
    best, worst = found.extremes
    decided, won = best < worst, found.places == (worst if said and said["loser"] else best)
    wrong: Mask = ~decided & cells.map(lambda text: keyword(text) in _NOT_PLAYED, bool)
    if _is_own_result(plan, key) and "2" not in cells.values:  # or else it numbers the winning side
        own = cells.map(lambda text: result_of(text) if is_own_result(text) else np.nan, float)
        read = np.where(decided, won == table["side"].map("a".__eq__, bool), 0.5)
        is_no = (own == 0) & key.endswith(("win", "won"))  # which stands beside a draw too
        wrong |= np.abs(own - read) > 0.5 * is_no
    if said or plan.sides[0] == "winner":
        wrong |= decided & cells.map(_spells_a_draw, bool)
    table = table.having(
        "other", cells.respelled(lambda text: "" if is_missing(text) or is_draw(text) else text)
    )
    filled, fewest = ~table.blank(["other"]), _FEWEST_NAMED
    if not filled.any():
        return wrong
    is_flag = table["other"].used() <= {"", "0", "1"}

    def covers(picked: Mask) -> bool:
        return not is_flag and matches.anywhere(picked)[filled].mean() >= 0.8

    if not (by_name := covers(picked := named_in(table, "other"))):
        by_name, fewest = covers(picked := names_own_side(table, "other", plan.words(table))), _FEWEST_CODED
        picked = picked if by_name else _decoded(table, plan, won, decided, key)
    told = matches.anywhere(picked)
    denied: Mask = told & matches.anywhere(won & ~sides.anywhere(picked))
    one_winner = np.bincount(matches.of[sides.firsts], won[sides.firsts]) == 1
    errors = denied[matches.firsts][told[matches.firsts] & one_winner]
    if said and (by_name or 0 < len(errors) >= 5 * errors.sum()):
        return wrong | denied
    if fewest == _FEWEST_NAMED and len(errors) >= max(_FEWEST_CODED, 10 * errors.sum()):
        return wrong | denied  # no favourite wins nine times in ten
    return wrong | np.asarray(denied & ~decided) if len(errors) >= fewest and not errors.any() else wrong


def _playing(sheet: Sheet, plan: Plan) -> list[set[str]]:
    """Who is named in each of the first rows."""
    named = [sheet.top(at) for field, at in plan.positions.items() if field.startswith(("player", "name"))]
    return [set(map(fold, row)) for row in zip(*named, strict=True)]


def _suspects(columns: Columns, plan: Plan, found: Results, unused: list[int]) -> list[int]:
    """The columns whose header or first cells may say who won. Only these are worth reading whole."""
    sheet, table, suspects = columns.sheet, found.table, []
    names = set(map(label_key, {*table["player"].values, *table["name"].values}))
    most_codes = (4 + table.matches.sizes[0]) * np.equal(*found.extremes).any()
    playing = _playing(sheet, plan) if plan.seats else []
    ids = [{number_in(name) for text in own for name in any_separator(text)} for own in playing]
    for at in unused:
        key, cells = columns.keys[at], set(map(label_key, set(sheet.sample(at))))
        naming = 2 * len(cells & names) > len(cells)
        if naming and ids and columns.is_numeric(at):  # an age or a seed is an id too, but seldom of its row
            rows = zip(sheet.top(at), ids, strict=False)
            naming = 4 * sum(number_in(text) in own for text, own in rows) > len(sheet.sample(at))
        telling = naming or 0 < len(cells) <= most_codes or any(map(_spells_a_draw, cells))
        if not _BYSTANDERS.search(key) and not _OF_SOMETHING_ELSE.search(key):
            suspects += [at] if telling or _SAYS_WHO_WON.search(key) or _is_own_result(plan, key) else []
    return suspects


def _aligned(sheet: Sheet, table: Table, wanted: list[int]) -> Iterator[tuple[int, Cells]]:
    """Each of these columns, with its cell for each row of the table."""
    if wanted:
        lines, loaded, _ = sheet.load(wanted)
        rows = np.searchsorted(lines, table.lines)
        yield from zip(wanted, (cells.respelled(str.strip).take(rows) for cells in loaded), strict=True)


def _check_results(columns: Columns, plan: Plan, found: Results, suspects: list[int]) -> None:
    sheet, table = columns.sheet, found.table
    table = table if plan.seats else table.having("team", table["side"])
    for at, cells in _aligned(sheet, table, suspects):
        own = table.having("other", cells)
        if not (wrong := _contradicted(found, own, plan, columns.keys[at])).any():
            continue
        row, title, said = int(wrong.argmax()), sheet.called(at), _SAYS_WHO_WON.search(columns.keys[at])
        replaced = dict.fromkeys(filter(plan.positions.__contains__, ("rank", "result")), "")
        ways = [Way("to go by it", {"winner": title} | replaced)]
        if keyword(own["other"][row]) in _NOT_PLAYED:
            ways = [Way("if such matches have no result", unscored="skip")]
        elif plan.sides[0] == "winner" and is_draw(own["other"][row]):
            ways = [Way("to go by it", {"result": title})]
        elif _is_own_result(plan, columns.keys[at]) and is_own_result(own["other"][row]):
            ways = [Way("to go by it", {"won_a": title, "score": ""} | replaced)]
        elif said and said["loser"]:
            ways = [Way("if the lowest score wins", best_score="low")]
        elif found.scores[row] >= 0 and found.extremes[0][row] < found.extremes[1][row]:
            ways.append(ways[0] + Way("not by the scores", {"score": ""}))
        cause = f"the column {quoted(title)} is not used, and contradicts the result that was read"
        table.fail(row, cause, *ways, Way("if it means something else", {title: ""}))


def _check_sets(columns: Columns, plan: Plan, unused: list[int]) -> None:
    """The side with more points may have won fewer sets or games."""
    sheet, found = columns.sheet, plan.positions
    if "score_a" not in found or found.keys() & {"winner", "result"} or "score_a" in columns.given:
        return
    headings = {(h.side, h.word): at for at in unused if (h := heading(sheet.header[at])) and not h.seat}
    scores = [found["score_a"], found["score_b"]]
    read = [heading(sheet.header[at]) or Heading("") for at in scores]
    for word in ("sets", "games") if read[0].word in ("points", "pts") else ("sets",):
        if len(pair := [headings[h.side, word] for h in read if (h.side, word) in headings]) == 2:
            a, b, sets_a, sets_b = (
                cells.map(number_in, float) for cells in sheet.load(scores + pair).columns
            )
            if (np.abs(np.sign(a - b) - np.sign(sets_a - sets_b)) > 0).any():
                one, two = map(sheet.called, pair)
                cause = f"the columns {all_quoted([one, two])} are not used, and contradict the scores"
                way = Way("to go by them", {"score_a": one, "score_b": two})
                raise Refusal(f"{sheet.name}: {cause}", way, Way("if not", {one: "", two: ""}))


def _check_players(columns: Columns, plan: Plan, players: set[str], unused: list[int], note: Note) -> None:
    sheet, playing, mates, alike = columns.sheet, _playing(columns.sheet, plan), [], []
    for at in unused:
        if _BYSTANDERS.search(columns.keys[at]) or not (cells := sheet.sample(at)):
            continue
        if (meaning := heading(sheet.header[at])) and meaning.part == "player" and MATES & set(meaning.seat):
            mates.append(at)
        elif 2 * sum(text in players and not readings(text) for text in cells) > len(cells):
            rows = zip(sheet.top(at), playing, strict=False)
            others = sum(fold(text) not in own for text, own in rows if text.strip())
            alike += [at] * (2 * others > len(cells))
    more = list(map(sheet.called, sorted(mates + alike)))
    seen = f"{sheet.name}: {all_quoted(more)} may hold more players"
    if (mates or alike[1:]) and not columns.mapped.keys() & {"player_a", "loser", "side_a"}:
        everyone = list(map(sheet.called, sorted([*plan.players, *mates, *alike])))
        half = len(everyone) // 2
        teams = {"side_a": ",".join(everyone[:half]), "side_b": ",".join(everyone[half:])}
        ways = [Way("if those are the sides", teams)] * (plan.positions["player_b"] > min(mates + alike))
        advice = "name each side's columns, as in --column side_a=P1,P2 --column side_b=P3,P4"
        raise Refusal(f"{seen}; if so, {advice}", *ways, Way("if they do not", dict.fromkeys(more, "")))
    if more:
        note(f"{seen}; if so, name each side's columns with --column side_a=HEADER,HEADER")


def _are_matches(found: Results, firsts: Lines) -> bool:
    """Whether nearly all of these parts of matches have two sides, and a winner or a draw of their own."""
    parts, (best, worst) = np.unique(firsts, return_inverse=True)[1], found.extremes

    def anywhere(holds: Mask) -> Mask:
        return np.bincount(parts, holds) > 0

    drawn = ~anywhere(found.places != found.places[firsts]) & anywhere(found.places < worst)
    settled = anywhere(found.places == best) | drawn | found.table.blank(["rank", "result"]).all()
    return bool((anywhere(found.sides.of != found.sides.of[firsts]) & settled).mean() >= 0.8)


def _check_rounds(columns: Columns, plan: Plan, found: Results, unused: list[int]) -> None:
    """With one row a player and no ids, the rows of a round may be several matches: one a board or a pod."""
    sheet, table, (best, worst) = columns.sheet, found.table, found.extremes
    group, alone = plan.positions.get("group"), "side" not in plan.positions
    winners = np.bincount(table.matches.of, (found.places == best) & (best < worst))
    several_won = alone and winners.max() > 1 and not table.blank(["rank", "result"]).all()
    unused = [*unused, group] if alone and group is not None and "group" not in columns.given else unused
    suspects = [at for at in unused if several_won or _OF_A_ROUND.fullmatch(columns.keys[at])]
    for at, cells in _aligned(sheet, table, suspects if table.matches.sizes.max() > 3 else []):
        title, firsts = sheet.called(at), first_alike(table.groups, cells.as_labels().numbers())
        apart = np.flatnonzero(firsts != table.matches.over(np.minimum, firsts))
        if columns.keys[at].startswith("opp") and len(apart) and cells.used() & table["player"].used():
            table.fail(0, f"{quoted(title)} pairs off the players of one round; give each match a match_id")
        if len(apart) and _are_matches(found, firsts):
            games = [sheet.called(own) for field, own in plan.positions.items() if field.startswith("game")]
            ways = [Way("if it does", {"game": ",".join([*games, title])})]
            ways.append(Way("if not", {"group": title} if at == group else {title: ""}))
            table.fail(apart[0], f"{quoted(title)} may tell one round's matches apart", *ways)


def check_unused(columns: Columns, plan: Plan, found: Results, used: set[int], note: Note) -> None:
    if not len(found.table):
        return
    unused = columns.unused(used)
    if "game" in plan.positions and "match_id" not in plan.positions:
        _check_rounds(columns, plan, found, unused)
    if unused and plan.sides[0]:
        _check_players(columns, plan, found.table["player"].used(), unused, note)
        _check_sets(columns, plan, unused)
    if unused:
        _check_results(columns, plan, found, _suspects(columns, plan, found, unused))
