"""The odds of a match that has yet to be played."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Literal

import numpy as np

from ladderline.pipeline.rating import prediction
from ladderline.pipeline.rating.layouts import FEW_RACES, WEIGHT
from ladderline.pipeline.rating.prediction import Entrant
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import NONE
from ladderline.pipeline.rating.units import NEVER, POINTS, to_points
from ladderline.pipeline.views.accounts import Account, distinct_accounts, ids_in, label_name, label_number
from ladderline.pipeline.views.players import own_weights
from ladderline.pipeline.views.source import MemorySource, Source
from ladderline.schemas import limits
from ladderline.schemas.answers.odds import Contender, Factor, MatchPrediction, PredictedSide
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Result

_FACTORS = {
    "skill": "The gap in skill, allowing for uncertainty",
    "matchup": "The race matchup",
    "against_race": "Each player against the other's race",
    "on_map": "Each player on this map",
    "advantage": "The side advantage",
    "activity": "Recent practice and absence",
    "opposition": "The strength of recent opponents",
    "tenure": "Time on the ladder",
    "own_race": "Playing a race other than one's usual",
    "line_up": "The sides' sizes and parties",
    "statistics": "Recent form in the match statistics",
    "heroes": "The heroes picked",
    "roles": "Each player in their role",
    "hindsight": "What later results say of earlier ones",
}


@dataclass(frozen=True)
class Conditions:
    """A race or a role is the whole side's, or one for each of its players with commas between.

    A race that is not given is the one that the player last played, or in a game of heroes an average one.
    """

    map: str | None = None
    format: str | None = None
    race_a: str | None = None
    race_b: str | None = None
    advantage: Literal["a", "b"] | None = None
    role_a: str | None = None
    role_b: str | None = None


class _Labels:
    """Numbers labels. One that the ladder has not seen gets the number that a match would give it."""

    def __init__(self, kind: str, names: list[str], notes: list[str]) -> None:
        self._kind, self.names, self._notes = kind, list(names), notes

    def number(self, label: str | None) -> int:
        if not label or label.isspace():
            return 0
        if (number := label_number(self.names, label)) is None:
            self._notes.append(f"The ladder has not seen the {self._kind} {label!r}, so it is taken as new.")
            self.names.append(label)
        return number or len(self.names)

    def each(self, text: str | None, players: int) -> list[str | None]:
        """A label for each of a side's players."""
        if players == 1 or not text or "," not in text or label_number(self.names, text) is not None:
            return [text] * players
        if len(labels := text.split(",")) != players:
            raise InputError(
                f"{self._kind}: {text!r} names {len(labels)}, for a side of {players}; "
                "give one for the side, or one for each player"
            )
        return [label.strip() for label in labels]


class _Forecast:
    """The engine's view of a match that is played right after the ladder's latest."""

    def __init__(self, source: Source, on_map: str | None, in_format: str | None) -> None:
        self._source, self.notes = source, list[str]()
        self.maps, self.races, self.formats, self.roles = (
            _Labels(kind, getattr(source.notes, f"{kind}s"), self.notes)
            for kind in ("map", "race", "format", "role")
        )
        self.map, self.format = self.maps.number(on_map), self.formats.number(in_format)
        self._accounts: list[Account] = []

    def entrant(
        self,
        account: Account | None,
        race: str | None,
        role: str | None,
        advantage: bool,
        party: bool = False,
    ) -> Entrant:
        """With no account, a newcomer."""
        in_role = number if (number := self.roles.number(role)) <= limits.ROLES else 0
        if account is None:
            return Entrant(NONE, self.races.number(race), advantage, None, party, in_role)
        self._accounts.append(account)
        last = int(account.row["race"]) if len(self._source.notes.races) <= FEW_RACES else 0
        played = self.races.number(race) or last
        return Entrant(account.number, played, advantage, account.row, party, in_role)

    async def of(self, sides: list[list[Entrant]]) -> prediction.Prediction:
        source, clock = self._source, self._source.frame.clock
        predict = partial(
            prediction.predict, at=0 if clock == NEVER else clock, map=self.map, format=self.format
        )
        if isinstance(source, MemorySource):
            return predict(source.ladder.state, *sides)
        weights = [await own_weights(source, account) for account in self._accounts]
        tables = {
            "ladder": (await source.rows("ladder")).copy(),
            "ladder_weights": (await source.rows("ladder_weights")).copy(),
            "player_weights": np.concatenate([np.zeros(0, WEIGHT), *weights]),
        }
        # In a thread, because the first call after an install compiles.
        return await asyncio.to_thread(predict, State(source.frame.settings, tables), *sides)


async def chances(source: Source, match: Result) -> list[float]:
    """Each side's chance of coming first. A player whom the ladder lacks is a newcomer."""
    forecast = _Forecast(source, match.map, match.format)
    ids = [player.id for side in match.sides for player in side.players]
    known = [
        player for player, number in zip(ids, await source.numbers(ids), strict=True) if number is not None
    ]
    accounts, sides = dict(zip(known, await distinct_accounts(source, known), strict=True)), []
    for side in match.sides:
        parties = [player.party for player in side.players if player.party]
        sides.append(
            [
                forecast.entrant(
                    accounts.get(one.id),
                    one.race,
                    one.role,
                    bool(side.advantage),
                    parties.count(one.party or "") > 1,
                )
                for one in side.players
            ]
        )
    return prediction.first_place_chances(await forecast.of(sides))


async def predict(
    source: Source,
    a: str | Sequence[str],
    b: str | Sequence[str],
    conditions: Conditions,
    more: Sequence[str | Sequence[str]] = (),
) -> MatchPrediction:
    """What the engine would publish if these sides met right after the ladder's latest match."""
    check_size(2 + len(more))
    ids = [await ids_in(source, [side] if isinstance(side, str) else side) for side in (a, b, *more)]
    check_size(sum(map(len, ids)))
    everyone = [player for side in ids for player in side]
    if not all(0 < len(player) <= limits.ID_BYTES for player in everyone):
        raise InputError(f"sides: each player's id has 1 to {limits.ID_BYTES} characters")
    accounts = await distinct_accounts(source, everyone)
    forecast, unseated = _Forecast(source, conditions.map, conditions.format), iter(accounts)
    forecast.notes[:0] = [
        f"The player {account.id!r} is banned, so none of their matches counts here."
        for account in accounts
        if account.row["banned"]
    ]
    lineups = [list(islice(unseated, len(side))) for side in ids]
    races = {0: conditions.race_a, 1: conditions.race_b}
    roles = {0: conditions.role_a, 1: conditions.role_b}
    favoured = conditions.advantage and "ab".index(conditions.advantage)
    entrants = [
        [
            forecast.entrant(account, race, role, at == favoured)
            for account, race, role in zip(
                lineup,
                forecast.races.each(races.get(at), len(lineup)),
                forecast.roles.each(roles.get(at), len(lineup)),
                strict=True,
            )
        ]
        for at, lineup in enumerate(lineups)
    ]
    found = await forecast.of(entrants)
    firsts = prediction.first_place_chances(found) if more else [found.probability, 1 - found.probability]
    sides = [
        PredictedSide(
            [_contender(*pair, forecast, chance) for pair in zip(lineup, side, strict=True)], chance
        )
        for lineup, side, chance in zip(lineups, entrants, firsts, strict=True)
    ]
    parts = [
        Factor(name, _FACTORS[name], value + 0.0, POINTS * value + 0.0)
        for name, value in found.parts._asdict().items()
    ]
    labels = (
        label_name(forecast.maps.names, forecast.map),
        label_name(forecast.formats.names, forecast.format),
    )
    leaders = sides[0].players[0], sides[1].players[0]
    return MatchPrediction(found.probability, *leaders, *labels, parts, forecast.notes, sides)


def check_size(players: int) -> None:
    if players > limits.PARTICIPANTS:
        raise InputError(f"a match has up to {limits.PARTICIPANTS} players, and this has {players:,}")


def _contender(account: Account, entrant: Entrant, forecast: _Forecast, chance: float) -> Contender:
    skill, deviation, rating = (float(account.row[field]) for field in ("skill", "deviation", "rating"))
    race = label_name(forecast.races.names, entrant.race)
    return Contender(
        account.id,
        account.name,
        race,
        entrant.advantage,
        to_points(skill),
        POINTS * deviation,
        chance,
        to_points(rating),
        label_name(forecast.roles.names, entrant.role),
    )
