"""What to suggest for a table whose header is unknown or missing, going by what its first cells hold."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ladderline.pipeline.files.columns import Columns
from ladderline.pipeline.files.dates import is_date
from ladderline.pipeline.files.grid import Cells, Runs, Sheet, all_quoted, is_missing, quoted
from ladderline.pipeline.files.headings import PARTS, key_of
from ladderline.pipeline.files.line_ups import any_separator
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.outcomes import is_draw, is_own_result, is_place, place_in, scoreline
from ladderline.pipeline.files.refusals import Refusal, Way

Guess = tuple[str, dict[str, list[int]]]  # when it would be right, and the columns of each field

_WIDEST, _FEW_ROWS = 100, 6
_HEADERS = (
    'Headers that need no option are "date,winner,loser", "date,player_a,player_b,score_a,score_b", '
    '"date,player1,score1,player2,score2,player3,…" and, with one row a player, '
    '"match_id,date,side,player,rank"'
)
_NAMING = (
    "name others as in --column winner=HEADER --column loser=HEADER, "
    "or --column match_id=HEADER --column player=HEADER --column rank=HEADER"
)
_CROSSTABLE = f"a crosstable, in which a row holds all of a player's games; list one game a row. {_HEADERS}"
_SWISS_GAME = re.compile(r"\d+ ?[wbs] ?[01½+=-]|[WLD] ?\d+")  # the opponent's number, and a result
_AGAINST_ONESELF = re.compile(r"[\WXx0]*")
_BOTH_SIDES = re.compile(r"\S (?:def\.?|d\.|defeat(?:s|ed)|beats?|bt\.?|vs?\.?|versus|@|>) \S", re.IGNORECASE)


def _kind(text: str) -> str:
    if scoreline(text)[0] >= 0 or (is_own_result(text) and not readings(text)):
        return "result"
    if readings(text) or (text[0].isdigit() and is_place(text) and not is_date(text)):
        return "number"
    return "date" if re.search(r"\d", text) and is_date(text) else "text"


def _by_kind(sheet: Sheet, columns: list[int]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for at in columns[:_WIDEST]:
        if kinds := list(map(_kind, sheet.sample(at)[:20])):
            found[max(kinds, key=kinds.count)].append(at)
    return found


def _one_row_a_player(sheet: Sheet, kinds: dict[str, list[int]]) -> list[Guess]:
    """A match's rows are a run of one value, within which each player comes once."""
    rows = np.flatnonzero([any(row) for row in zip(*map(sheet.top, kinds["text"]), strict=True)])
    cells = {at: Cells.of(sheet.top(at)).take(rows) for own in kinds.values() for at in own}
    runs = {at: Runs.along(cells[at].codes) for at in sorted(cells) if len(rows)}
    repeating = [at for at, own in runs.items() if 2 * (own.sizes == 1).sum() < len(own)]
    keys = [at for at in repeating if at not in kinds["result"]]
    for key in sorted(keys, key=lambda at: (1 in runs[at].sizes[:-1], at in kinds["text"], -len(runs[at]))):
        matches = runs[key]
        variety = {at: len({*zip(matches.of, cells[at].codes, strict=True)}) for at in cells}
        varied = [at for at in cells if variety[at] >= 1.5 * len(matches)]
        texts = sorted({*varied} & {*kinds["text"]}, key=lambda at: (-variety[at], at))
        deciders = [("result", at) for at in varied if at in kinds["result"]]
        for at in (at for at in varied if at in kinds["number"]):
            places = cells[at].map(place_in, np.float64)
            best = matches.over(np.fmin, places)
            field = "result" if cells[at].used() == {"0", "1"} else "rank" if (best == 1).all() else "score"
            deciders.insert(len(deciders) * (field == "score"), (field, at))
        deciders.sort(key=lambda one: PARTS.get(key_of(sheet.header[one[1]])) != "rank")
        if texts and deciders:
            side = [at for at in texts[1:] if variety[at] < 0.75 * len(rows)][-1:]
            known = {"game" if key in kinds["date"] else "match_id": [key], "player": texts[:1], "side": side}
            return [("if each row is one player's", known | {field: [at]}) for field, at in deciders[:2]]
    return []


def _guesses(sheet: Sheet, kinds: dict[str, list[int]]) -> list[Guess]:
    """Columns of players have names in common, and one of winners repeats a name from its own row."""
    names = {at: {name for text in sheet.sample(at) for name in any_separator(text)} for at in kinds["text"]}
    pooled = [at for at in names if any(other != at and names[at] & names[other] for other in names)]
    rows = list(zip(*map(sheet.top, pooled), strict=True))
    fresh = {
        n for row in rows for n, t in enumerate(row) if not (is_missing(t) or is_draw(t) or t in row[:n])
    }
    winner = [at for n, at in enumerate(pooled) if n not in fresh]
    players = [at for at in pooled if at not in winner]
    if not players[1:] and (guesses := _one_row_a_player(sheet, kinds)):
        return guesses
    if not players[1:] or len(rows) < _FEW_ROWS:  # too few names may have come twice
        players = [at for at in names if at not in winner]
    scores = [at for at in kinds["number"] if players and at > players[0]]
    results = [{"winner": winner[:1]}] * bool(winner)
    results += [{"score_a": scores[:1], "score_b": scores[1:2]}] * bool(scores[1:])
    results += [{"result": [at]} for at in kinds["result"] + scores]
    half, field = len(players) // 2, "side" if players[2:] else "player"
    if len(players) > 2 and all(at + 1 in scores for at in players):  # they may each play for themselves
        return []
    if results and len(players) in (2, 4):
        sides = {f"{field}_a": players[:half], f"{field}_b": players[half:]}
        return [("if those are the two sides and the final result", sides | results[0])]
    if results or not half:
        return []
    order = {"finishers": players} if players[2:] else {"winner": players[:1], "loser": players[1:]}
    return [("if they are listed as they finished", order)]


def _is_data(sheet: Sheet, titles: dict[int, str], *, surely: bool) -> bool:
    """Whether the header is like the rows below. It `surely` is if it has a date, or recurs in a column."""
    rows = [list(map(str.strip, row)) for row in zip(*map(sheet.top, titles), strict=True)]
    below = {
        at: [row[n] for row in rows if row[n] and row != [*titles.values()]] for n, at in enumerate(titles)
    }
    kinds = [(_kind(titles[at]), _kind(own[0])) for at, own in below.items() if own]
    if ("text", "date") in kinds or ("text", "number") in kinds or ("date", "date") in kinds:
        return ("date", "date") in kinds and ("text", "date") not in kinds
    names = [at for at in titles if not readings(titles[at])]
    recurring = len(set(map(titles.get, names)) & {text for own in below.values() for text in own})
    in_place = any(titles[at] in below[at] for at in names)
    return 0 < 2 * (recurring + kinds.count(("number", "number"))) >= len(titles) and (in_place or not surely)


def check_header(sheet: Sheet, *, surely: bool) -> None:
    """Refuses a file that has no header, since to take a row for one would lose its match."""
    titles = {at: title.strip() for at, title in enumerate(sheet.header[:_WIDEST]) if title.strip()}
    if not (sheet.separator and titles and _is_data(sheet, titles, surely=surely)):
        return
    whole = replace(sheet, header=[""] * len(sheet.header), top=lambda at: [sheet.header[at], *sheet.top(at)])
    kinds = _by_kind(whole, list(range(len(sheet.header))))
    line = ["date" * (at in kinds["date"][:1]) for at in range(len(sheet.header))]
    for field, own in (*_guesses(whole, kinds), ("", {}))[0][1].items():
        for nth, at in enumerate(own, 1):
            ordinal = f"{nth}{('st', 'nd', 'rd', 'th')[min(nth, 4) - 1]}"
            line[at] = ordinal if field == "finishers" else f"{field}_player{nth}" if own[1:] else field
    adding = f"Add this as the first line, if it names the columns rightly: {sheet.separator.join(line)}"
    cause = f"there is no header, since the row ({all_quoted(titles.values())}) is like the others"
    raise Refusal(f"{sheet.name}: {cause}. {adding if set(line) - {'', 'date'} else _HEADERS}")


def check_crosstable(sheet: Sheet) -> None:
    """Refuses a grid with a row and a column for each player, whose rows would pass for matches."""
    titles = list(map(str.strip, sheet.header))
    numbers = [str(n) for n in range(1, len(titles))]
    for labels in (numbers, *map(sheet.sample, range(min(len(titles), 3)))):
        players = [titles.index(label) for label in takewhile(titles.__contains__, labels)]
        if len(players) < 3 or players != sorted(set(players)) or len(sheet.top(0)) < len(players):
            continue
        if all(_AGAINST_ONESELF.fullmatch(sheet.top(at)[row]) for row, at in enumerate(players)):
            raise Refusal(f"{sheet.name}: {_CROSSTABLE}")


def unknown_layout(columns: Columns, wanted: str | None) -> Refusal:
    sheet, mapped = columns.sheet, columns.mapped
    if sum(columns.holds(at, _SWISS_GAME.fullmatch) for at in columns.free[:_WIDEST]) > 2:
        return Refusal(f"{sheet.name}: {_CROSSTABLE}")
    for at in columns.free[:_WIDEST]:
        if len(cells := sheet.sample(at)) == 1 and "[{" in cells[0]:
            cause = f"one object, with a list inside {quoted(sheet.header[at])}"
            return Refusal(
                f"{sheet.name}: {cause}; if that holds the matches, save it alone, as a JSON array"
            )
        if both := next(filter(_BOTH_SIDES.search, [*sheet.sample(at)[:3], sheet.header[at]]), None):
            cause = f"{quoted(both)} has both sides in one cell; give each a column"
            return Refusal(f"{sheet.name}: {cause}. {_HEADERS}")
    kinds, ways = _by_kind(sheet, [at for at in range(len(sheet.header)) if at not in columns.dropped]), []
    for when, guess in _guesses(sheet, kinds):
        titles = {field: ",".join(map(sheet.called, own)) for field, own in guess.items() if own}
        ways.append(Way(when, {field: titles[field] for field in titles if field not in mapped}))
    what = f"do not fit the layout {wanted}" if wanted else "do not say who played, or who won"
    cause = f"{sheet.name}: the headers {all_quoted(sheet.header)} {what}"
    if ways:
        return Refusal(cause, *ways, advice=_NAMING)
    return Refusal(f"{cause}. {_HEADERS}; {_NAMING}", Way("if the headers are players", layout="score-sheet"))
