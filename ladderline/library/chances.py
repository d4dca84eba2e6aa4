"""Each side's chance of coming first, where any of the players may be new."""

import numpy as np

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.sides import parties_of
from ladderline.pipeline.rating import prediction
from ladderline.pipeline.rating.layouts import WEIGHT
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.views.accounts import Account, accounts_of, label_number
from ladderline.pipeline.views.players import own_weights
from ladderline.pipeline.views.source import Source
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Result


def _number(names: list[str], label: str | None) -> int:
    return (label_number(names, label) or len(names) + 1) if label and not label.isspace() else 0


async def chances(source: Source, match: Result) -> list[float]:
    history, notes = History.of([match]), source.notes
    each = history.participants
    known, numbers, rows = await accounts_of(source, each.player)
    if len(set(numbers)) < len(numbers):
        raise InputError("sides: two of the players are one merged account")
    accounts = {seat: Account(numbers[at], rows[at : at + 1], "", "") for at, seat in enumerate(known)}
    sides: list[list[prediction.Entrant]] = [[] for _ in match.sides]
    for seat, party in enumerate(parties_of(history).tolist()):
        account = accounts.get(seat)
        race = _number(notes.races, each.race[seat]) or (int(account.row["race"]) if account else 0)
        number, row = (account.number, account.row) if account else (NONE, None)
        sides[each.side[seat]].append(prediction.Entrant(number, race, each.advantage[seat], row, party > 0))
    weights = [await own_weights(source, account) for account in accounts.values()]
    tables = {
        "ladder": (await source.rows("ladder")).copy(),
        "ladder_weights": (await source.rows("ladder_weights")).copy(),
        "player_weights": np.concatenate([np.zeros(0, WEIGHT), *weights]),
    }
    clock = source.frame.clock
    found = prediction.predict(
        State(source.frame.settings, tables),
        *sides,
        at=0 if clock == NEVER else clock,
        map=_number(notes.maps, match.map),
        format=_number(notes.formats, match.format),
    )
    return prediction.first_place_chances(found)
