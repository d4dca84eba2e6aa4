"""Lets a person name a player by their display name. An id always comes first."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

import msgspec

from ladderline.pipeline.entry.typos import some_of
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.ladder.state.roster import Roster
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Ban, Command, Correct, Match, Result, Seed

# For each text that is a display name and no one's id: the ids of the accounts that are shown under it.
Bearers = Mapping[str, Sequence[str]]


def possible_names(match: Result) -> list[str]:
    """The match's ids that may be display names. One that comes with a `name` is surely an id."""
    return [player.id for side in match.sides for player in side.players if not player.name]


def id_meant(given: str, bearers: Bearers) -> str:
    ids = bearers.get(given, [given])
    if len(ids) > 1:
        raise InputError(
            f"more than one player is called {quoted(given)}; give one of the ids {some_of(sorted(ids))}"
        )
    return ids[0]


def with_ids(match: Match, bearers: Bearers) -> Match:
    """The match, changed in place to have ids where it had display names."""
    if not bearers:
        return match
    for player in (player for side in match.sides for player in side.players if not player.name):
        meant = id_meant(player.id, bearers)
        # Otherwise a player could take a newcomer's matches, by calling themself by the newcomer's number.
        if meant != player.id and player.id.isdecimal():
            raise InputError(
                f"{quoted(player.id)} is the display name of {quoted(meant)}; give that id, "
                "or give a new player a `name` too"
            )
        player.id = meant
    decode_event(msgspec.json.encode(match))  # a name and an id may have turned out to be one player
    return match


def awaited_players(command: Command) -> list[str]:
    """The command's ids that may be display names, and that the rater would take for players yet to come."""
    if isinstance(command, Correct):
        return [text for result in command.matches for text in possible_names(result)]
    if isinstance(command, Seed):
        return [seeded.id for seeded in command.players if not seeded.name]
    return command.players if isinstance(command, Ban) else []


def refuse_names(bearers: Bearers) -> None:
    for name, ids in bearers.items():
        raise InputError(f"{quoted(name)} is the display name of {some_of(sorted(ids))}; give the id")


class DisplayNames:
    """An index of the display names on a ladder in memory. Make a new one after a command."""

    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    @cached_property
    def _rows(self) -> defaultdict[str, set[int]]:
        """The rows that have each name, and perhaps some that no longer do."""
        rows = defaultdict(set)
        for row, name in enumerate(self._roster.names):
            if name:
                rows[name].add(row)
        return rows

    def learn(self, match: Match) -> None:
        """Call it once the ladder has been given the match."""
        roster = self._roster
        for player in (player for side in match.sides for player in side.players if player.name):
            if (row := roster.rows.get(player.id)) is not None:
                for own in (row, roster.aliases.get(player.id, row)):
                    self._rows[roster.names[own]].add(own)

    def bearers(self, texts: Sequence[str]) -> Bearers:
        roster, found = self._roster, {}
        for text in texts:
            if text not in roster.rows and text:
                named = (roster.ids[row] for row in self._rows.get(text, ()) if roster.names[row] == text)
                if accounts := {roster.ids[roster.rows[player]] for player in named}:
                    found[text] = list(accounts)
        return found

    def id_of(self, given: str) -> str | None:
        """The id that `given` is, or else that of the one player who has it as a display name."""
        meant = id_meant(given, self.bearers([given]))
        return meant if meant in self._roster.rows else None
