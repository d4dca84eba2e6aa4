"""Matches for several ladders in one history, and the rows that they are stored as.

A step on columns costs nearly as much for one match as for a hundred, so ladders take those steps together.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from ladderline.pipeline.history import History, starts_of
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.sides import half_points_of, parties_of, shares_of
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import Rows


class Runs:
    """Each of the `ladders`, which differ, has the next so many matches of the history."""

    def __init__(self, ladders: Sequence[Ladder], history: History, counts: list[int]) -> None:
        self.ladders, self.history, self.counts = ladders, history, counts
        cuts = list(accumulate(counts, initial=0))
        seats = history.starts[cuts].tolist()
        self._runs = list(zip(ladders, map(slice, cuts, cuts[1:]), map(slice, seats, seats[1:]), strict=True))

    def __iter__(self) -> Iterator[tuple[Ladder, slice, slice]]:
        """Each ladder, with the places of its matches and of their participants."""
        return iter(self._runs)


def describe(runs: Runs, matches: Rows) -> tuple[Rows, Rows]:
    """Writes what the history says into `matches`, and returns their APPEARANCE and STAT rows.

    Enrols its players and numbers its labels. `first` and `first_stat` count from the rows returned.
    """
    history, each = runs.history, runs.history.participants
    appearances = np.zeros(len(each), layouts.APPEARANCE)
    maps: list[int] = []
    formats: list[int] = []
    races: list[int] = []
    accounts: list[int] = []
    listed: list[int] = []
    has_names = any(each.name)
    for ladder, run, seats in runs:
        maps += ladder.number("map", history.map[run])
        formats += ladder.number("format", history.format[run])
        races += ladder.number("race", each.race[seats])
        numbers, aliases = ladder.enrol(ids := each.player[seats]), ladder.roster.aliases
        accounts += numbers
        listed += map(aliases.get, ids, numbers) if aliases else numbers
        if has_names:
            _follow_names(ladder, numbers, each.name[seats])

    matches["played_at"], matches["importance"] = history.played_at, history.importance
    matches["map"], matches["format"], matches["sides"] = maps, formats, history.sides
    matches["first"], matches["participants"] = history.starts[:-1], history.sizes
    matches["status"] = matches["status"] & ~np.uint8(layouts.UNRATED) | layouts.UNRATED * ~history.rated
    appearances["player"], appearances["listed_as"] = accounts, listed
    appearances["race"], appearances["points"] = races, each.score
    appearances["half_points"], appearances["share"] = half_points_of(history), shares_of(history)
    appearances["party"] = parties_of(history)
    for field in ("side", "rank", "advantage", "left", "bot"):
        appearances[field] = getattr(each, field)
    appearances["rating_before"] = appearances["rating_after"] = np.nan
    return appearances, _describe_stats(runs, matches)


def _follow_names(ladder: Ladder, players: list[int], names: list[str]) -> None:
    for player, name in zip(players, names, strict=True):
        if name and ladder.roster.names[player] != name and not ladder.keeps_name(player):
            ladder.roster.rename(player, name)


def _describe_stats(runs: Runs, matches: Rows) -> Rows:
    history, given = runs.history, runs.history.participants.stats
    stats = np.zeros(len(given.name), layouts.STAT)
    matches["first_stat"] = matches["stats"] = 0
    if not len(stats):
        return stats
    cuts, names = starts_of(given.counts), []
    for ladder, _, seats in runs:
        names += ladder.number("stat", given.name[cuts[seats.start] : cuts[seats.stop]])
    owners = np.repeat(np.arange(len(given.counts)), given.counts)
    match_of = history.match_of[owners]
    stats["name"], stats["value"] = names, given.value
    stats["seat"], named = owners - history.starts[match_of], stats["name"] > 0
    matches["stats"] = np.bincount(match_of[named], minlength=len(history))
    matches["first_stat"] = starts_of(matches["stats"])[:-1]
    return stats[named]
