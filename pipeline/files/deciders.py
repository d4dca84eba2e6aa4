"""With two sides a row: whose a result such as `10-4` is, and whether the scores are the match's."""

import re
from dataclasses import replace

from ladderline.pipeline.files.grid import Sheet, fold, quoted
from ladderline.pipeline.files.headers import Layout, Sides
from ladderline.pipeline.files.numbers import readings
from ladderline.pipeline.files.outcomes import is_draw, is_own_result, scoreline
from ladderline.pipeline.files.seats import COLOURS, heading
from ladderline.pipeline.files.team_layouts import Mapped
from ladderline.schemas.errors import InputError

_OTHER_SIDE = str.maketrans("ab", "ba")
_OF_A_SIDE = re.compile(r"(?<=_)[ab](?=\d*$)")


def _turned(layout: Layout) -> Layout:
    positions = {
        _OF_A_SIDE.sub(lambda side: side[0].translate(_OTHER_SIDE), field): at
        for field, at in layout.positions.items()
    }
    seats = sorted((side.translate(_OTHER_SIDE), seat.translate(_OTHER_SIDE)) for side, seat in layout.seats)
    words = (tuple(word for word in own if not word.isdigit()) for own in layout.sides.markers[::-1])
    return replace(layout, positions=positions, seats=seats, sides=Sides("other", tuple(words)))


def _in_column_order(sheet: Sheet, layout: Layout) -> Layout:
    """For a file that lists side b first. No colour comes first by custom, except white in chess."""
    kind, cells = layout.sides.kind, sheet.sample(layout.positions["result"])
    a, b, result = (sheet.header[layout.positions[field]] for field in ("player_a", "player_b", "result"))
    lines = [text for text in cells if sum(scoreline(text)) > (kind == "white")]
    if kind == "home" and lines:
        raise InputError(
            f"{sheet.name}: {quoted(lines[0])} could give either side's score first; "
            f"give --column {quoted(f'result={result}')} if it is that of {quoted(a)}, or else "
            f"--column {quoted(f'player_a={b}')} --column {quoted(f'player_b={a}')}"
        )
    words = [text for text in cells if is_own_result(text) and not is_draw(text)]
    if layout.sides.markers[0][0] in COLOURS and (lines or (words and kind != "white")):
        return replace(_turned(layout), assumed=f"the result is that of {quoted(b)}")
    return replace(layout, assumed=f"the result is that of {quoted(a)}") if lines or words else layout


def _check_scores(sheet: Sheet, layout: Layout) -> None:
    """`home_wins` may be a season's tally, as an unused `home_win` shows."""
    for at, title in enumerate(sheet.header):
        meaning = heading(title)
        for side, other, markers in zip("ab", "ba", layout.sides.markers, strict=True):
            if not meaning or meaning.part != "won" or meaning.word or meaning.side not in markers:
                continue
            columns = (at, *(layout.positions[f"score_{own}"] for own in (side, other)))
            won = [
                row[1:]
                for row in zip(*map(sheet.top, columns), strict=False)
                if fold(row[0]) in ("1", "true")
            ]
            scores = [[min(readings(text).values(), default=0) for text in row] for row in won]
            if 5 * sum(own < theirs for own, theirs in scores) > len(scores):
                raise InputError(
                    f"{sheet.name}: {quoted(title)} and {quoted(sheet.header[columns[1]])} disagree; "
                    f"give --column {quoted(f'won_{side}={title}')} --column score_a= to go by the first, "
                    f"or --column won_{side}= by the second"
                )


def checked_result(sheet: Sheet, mapped: Mapped, layout: Layout) -> Layout:
    found = layout.positions
    deciders = found.keys() & {"result", "winner", "score_a", "won_a", "won_b"}
    if layout.sides.kind == "winner" or mapped.keys() & {"result", "player_a", "side_a", "won_a", "won_b"}:
        return layout
    if deciders == {"score_a"}:
        _check_scores(sheet, layout)
    if deciders == {"result"} and found["player_b"] < found["player_a"] and layout.sides.kind != "plain":
        return _in_column_order(sheet, layout)
    return layout
