"""Finds players: a filtered page of the leaderboard, and who a typed name may mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.rating.stands import is_active, is_listed, is_ranked
from ladderline.pipeline.rating.tables import NONE, take
from ladderline.pipeline.rating.units import to_points
from ladderline.pipeline.views.accounts import accounts_of, label_number
from ladderline.pipeline.views.directory import Directory, directory_of
from ladderline.pipeline.views.source import Source
from ladderline.schemas.answers.board import NamedPlayer, NameMatches
from ladderline.schemas.errors import InputError

LEADERS = 10  # the most players whose whole name puts them first
_LONGEST_STRIDE = 8_000
_RANGES_A_RANK = 4  # looking up one player's place costs as much as reading this many places in a row


@dataclass(frozen=True)
class Filter:
    race: str | None = None  # the one last played
    active: bool | None = None
    search: str | None = None  # a part of the id or the name
    flagged: bool = False
    ranked: bool | None = None
    players: tuple[str, ...] | None = None  # ids, of which any that the ladder lacks are passed over
    group: str | None = None
    tier: str | None = None  # its name

    @property
    def is_a_table(self) -> bool:
        """Whether those who pass have places among themselves. That takes looking all of them up."""
        return (self.players, self.group, self.tier) != (None, None, None)


EVERYONE = Filter()


class Page(NamedTuple):
    places: dict[int, int]  # of each player, in the order to show
    listed: int
    next: int | None
    previous: int | None
    found: int | None


async def filtered_page(source: Source, offset: int, limit: int, wanted: Filter) -> Page:
    """A whole id, and then whole names, lead the first page, beyond the limit."""
    directory = await directory_of(source, flags=wanted.flagged)
    listed, leaders = (await source.board(0, 0))[1], dict[int, int]()
    if wanted.search:
        holding, whole = await directory.holding(wanted.search)
        owner = np.array((await accounts_of(source, [wanted.search]))[1], np.int64)
        for numbers in (owner[owner < len(directory.players)], whole):
            leading = _passing(source, directory, numbers, wanted)
            leaders |= (await _around(source, leading, listed, 0, LEADERS))[1]
        holding = holding[~np.isin(holding, list(leaders))]
    else:
        holding = np.arange(len(directory.players))
    passed = _passing(source, directory, holding, wanted)
    before, after = await _around(source, passed, listed, offset, limit + 1)
    following = after.popitem()[1] if len(after) > limit else None
    previous = list(before.values())[limit - 1] if len(before) > limit else 0
    shown = after if offset else leaders | after
    return Page(shown, listed, following, previous if offset else None, len(passed) + len(leaders))


async def passing(source: Source, wanted: Filter) -> NDArray[np.int64]:
    """Every listed player who passes, in no order."""
    directory = await directory_of(source, flags=wanted.flagged)
    numbers = (await directory.holding(wanted.search or ""))[0]
    if wanted.players is not None:
        numbers = np.intersect1d(numbers, np.array((await accounts_of(source, wanted.players))[1], np.int64))
    if wanted.group is not None:
        group = label_number(source.notes.groups, wanted.group) or -1
        numbers = numbers[directory.players["group"][numbers] == group]
    if wanted.tier is not None:
        tiers = source.frame.rules.tiers
        if (number := label_number(list(tiers), wanted.tier)) is None:
            raise InputError(f"tier: there is no {wanted.tier!r}; the tiers are {', '.join(tiers)}")
        tier = source.frame.rules.tier_names.index(list(tiers)[number - 1])
        numbers = numbers[directory.players["tier"][numbers] == tier]
    return _passing(source, directory, numbers, wanted)


async def ranking(source: Source, wanted: Filter) -> list[tuple[int, int]]:
    """The place on the board and the number of everyone who passes, best first."""
    numbers = (await passing(source, wanted)).tolist()
    placed = zip(await source.places(numbers), numbers, strict=True)
    return sorted((place, number) for place, number in placed if place is not None)


def _passing(
    source: Source, directory: Directory, numbers: NDArray[np.int64], wanted: Filter
) -> NDArray[np.int64]:
    if not len(numbers):
        return numbers
    players, frame = take(directory.players, numbers), source.frame
    passes = is_listed(players)
    if wanted.race is not None:
        passes &= players["race"] == (label_number(frame.notes.races, wanted.race) or -1)
    if wanted.active is not None:
        passes &= is_active(players, frame.settings, frame.clock) == wanted.active
    if wanted.ranked is not None:
        passes &= is_ranked(players, frame.settings, frame.ranked_since) == wanted.ranked
    if wanted.flagged:
        passes &= (players["farming"] | players["smurf"]) & frame.settings.insight
    return np.extract(passes, numbers)


async def _around(
    source: Source, numbers: NDArray[np.int64], listed: int, offset: int, count: int
) -> tuple[dict[int, int], dict[int, int]]:
    """Of these players, the `count` before the place `offset` and from it on, nearest first, with places.

    A few are looked up one by one. Among many, reading along the board soon meets enough.
    """
    if _RANGES_A_RANK * len(numbers) ** 2 <= count * listed:
        places = zip(await source.places(numbers.tolist()), numbers.tolist(), strict=True)
        placed = sorted((place, number) for place, number in places if place is not None)
        before = [(number, place) for place, number in reversed(placed) if place < offset]
        after = [(number, place) for place, number in placed if place >= offset]
        return dict(before[:count]), dict(after[:count])
    wanted = np.zeros(numbers.max() + 2, np.bool_)
    wanted[numbers] = True
    stride = 2 * count * max(1, listed // len(numbers))
    ways = range(min(offset, listed) - 1, -1, -1), range(offset, listed)
    earlier, later = [await _along(source, wanted, way, min(count, len(numbers)), stride) for way in ways]
    return earlier, later


async def _along(
    source: Source, wanted: NDArray[np.bool_], way: range, count: int, stride: int
) -> dict[int, int]:
    found: dict[int, int] = {}
    while way and len(found) < count:
        stride = min(stride, _LONGEST_STRIDE)
        stretch, way, stride = way[:stride], way[stride:], 2 * stride
        start = min(stretch[0], stretch[-1])
        numbers = np.array((await source.board(start, len(stretch)))[0], np.int64)
        for at in np.flatnonzero(wanted.take(numbers, mode="clip"))[:: stretch.step][:count].tolist():
            found.setdefault(int(numbers[at]), start + at)
    return dict(list(found.items())[:count])


async def bearers_of(source: Source, texts: Sequence[str]) -> dict[str, list[str]]:
    """For each text that is exactly a display name, and no one's id: the accounts that are shown under it."""
    strangers = {text for text, own in zip(texts, await source.numbers(texts), strict=True) if own is None}
    if not strangers:
        return {}
    directory, found = await directory_of(source), {}
    for text in strangers:
        ids, names = await source.names((await directory.holding(text))[1].tolist())
        if named := [player for player, name in zip(ids, names, strict=True) if name == text]:
            found[text] = (await source.names(list(set((await accounts_of(source, named))[1]))))[0]
    return found


async def name_matches(source: Source, name: str, limit: int) -> NameMatches:
    """Up to `limit` of each kind. Among equal matches, those who have played most come first."""
    directory = await directory_of(source)

    def busiest(numbers: NDArray[np.int64]) -> list[int]:
        numbers = numbers[directory.players["merged_into"][numbers] == NONE]
        order = np.argsort(-directory.players["matches"][numbers], kind="stable")
        return list(map(int, numbers[order[: 2 * limit]]))

    holding, whole = await directory.holding(name)
    exact = (await accounts_of(source, [name]))[1] or busiest(whole)[:limit]
    near = [number for number in dict.fromkeys(busiest(whole) + busiest(holding)) if number not in exact]
    if not exact and len(near) < limit:
        spelt = await directory.spelt_like(name, 2 * limit)
        near += [n for n in spelt if n not in near and directory.players["merged_into"][n] == NONE]
    numbers = exact + near[:limit]
    rows, (ids, names) = await source.take("players", numbers), await source.names(numbers)
    named = [
        NamedPlayer(player, shown or player, to_points(rating), matches, banned)
        for player, shown, (rating, matches, banned) in zip(
            ids, names, rows[["rating", "matches", "banned"]].tolist(), strict=True
        )
    ]
    return NameMatches(named[: len(exact)], named[len(exact) :])
