"""Stored matches of any shape: finding one by its id, its line-ups, and each from one player's side."""

import asyncio
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import starts_of, to_datetime
from ladderline.pipeline.ladder.matches.stored import as_given
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.lineups import lineups_of, outcomes_of
from ladderline.pipeline.rating.tables import Rows
from ladderline.pipeline.views.accounts import label_name, time_of
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.schemas.answers.matches import Outcome, PlayedMatch, Rival, Uncounted

BLOCK = 4_096  # matches in a part of the index
_OUTCOMES: tuple[Outcome, ...] = ("loss", "draw", "win")
_UNCOUNTED: dict[int, Uncounted] = {
    layouts.VOID: "void",
    layouts.BANNED: "banned",
    layouts.SELF_PLAY: "self_play",
    layouts.UNRATED: "unrated",
}


async def match_ids_of(source: Source, numbers: NDArray[np.integer]) -> tuple[Rows, list[str]]:
    """The numbered matches' rows and ids."""
    # A match's id starts where that of the match before it ends.
    both = await source.take("matches", np.concatenate([numbers, np.maximum(numbers - 1, 0)]))
    matches, starts = both[: len(numbers)], np.where(numbers > 0, both["id_end"][len(numbers) :], 0)
    bounds = list(zip(starts.tolist(), matches["id_end"].tolist(), strict=True))
    return matches, [match_id.decode() for match_id in await source.spans("match_ids", bounds)]


async def latest_ids(source: Source, count: int) -> list[str]:
    """Of the last matches to arrive, newest first."""
    total = source.length("matches")
    return (await match_ids_of(source, np.arange(max(0, total - count), total)[::-1]))[1]


@dataclass(frozen=True)
class Lineups:
    """Some matches, and a seat for each of their players, end to end."""

    source: Source
    match_ids: list[str]
    matches: Rows
    starts: list[int]  # each match's first seat, and the end of the last
    seats: Rows  # APPEARANCE
    players: list[Rival]
    outcomes: list[Outcome]

    def seen_from(self, appearances: NDArray[np.integer]) -> list[PlayedMatch]:
        """Each match from the side of one of its appearances, given by number."""
        seats = (appearances - self.matches["first"] + self.starts[:-1]).tolist()
        return list(map(self.seen_from_seat, range(len(seats)), seats))

    def seen_from_seat(self, at: int, seat: int) -> PlayedMatch:
        match, own, notes = self.matches[at], self.players[seat], self.source.notes
        lineup, status = self.players[self.starts[at] : self.starts[at + 1]], int(match["status"])
        return PlayedMatch(
            self.match_ids[at],
            to_datetime(int(match["played_at"])),
            self.outcomes[seat],
            own.points,
            own.race,
            bool(self.seats["advantage"][seat]),
            sorted((other for other in lineup if other.side != own.side), key=lambda other: other.place),
            label_name(notes.maps, int(match["map"])),
            label_name(notes.formats, int(match["format"])),
            next((why for bit, why in _UNCOUNTED.items() if status & bit), None),
            bool(status & layouts.CORRECTED),
            int(match["sides"]),
            own,
            [other for other in lineup if other.side == own.side and other is not own],
        )


async def read_lineups(source: Source, numbers: NDArray[np.integer]) -> Lineups:
    matches, match_ids = await match_ids_of(source, numbers)
    seats = await source.take("appearances", lineups_of(matches))
    ids, names = await source.names(seats["player"].tolist())
    races = [None, *source.notes.races]
    sides = matches["sides"].repeat(matches["participants"])
    scored = ~np.isnan(seats["points"]) & ~matches["unscored"].repeat(matches["participants"])
    players = map(
        Rival,
        ids,
        [name or player for name, player in zip(names, ids, strict=True)],
        [races[race] for race in seats["race"].tolist()],
        np.where(scored, as_given(seats["points"]), seats["half_points"] / (2.0 * (sides - 1))).tolist(),
        seats["side"].tolist(),
        seats["rank"].tolist(),
        [party or None for party in seats["party"].tolist()],
        (seats["share"] / round(1 / layouts.SHARE_UNIT)).tolist(),
        seats["left"].tolist(),
        seats["bot"].tolist(),
        scored.tolist(),
        [label_name(source.notes.roles, role) for role in seats["role"].tolist()],
    )
    outcomes = outcomes_of(seats, sides).tolist()
    starts = starts_of(matches["participants"]).tolist()
    return Lineups(
        source, match_ids, matches, starts, seats, list(players), [_OUTCOMES[each] for each in outcomes]
    )


class MatchIndex:
    """A checksum of each match's id, in 4 bytes. Blocks are read when a search, newest first, gets to them.

    Redis has no index of the ids, which would cost more than they do.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, NDArray[np.uint32]] = {}
        self._turn = asyncio.Lock()

    async def find(self, source: Source, match_id: str) -> int | None:
        checksum, total = crc32(match_id.encode()), source.length("matches")
        for start in reversed(range(0, total, BLOCK)):
            size = min(BLOCK, total - start)
            if len(self._blocks.get(start, ())) < size:
                async with self._turn:
                    await self._extend(source, start, size)
            if (same := self._blocks[start][:size] == checksum).any():
                numbers = start + np.flatnonzero(same)
                if match_id in (ids := (await match_ids_of(source, numbers))[1]):
                    return int(numbers[ids.index(match_id)])
        return None

    async def _extend(self, source: Source, start: int, size: int) -> None:
        known = self._blocks.get(start, np.zeros(0, np.uint32))
        if len(known) < size:
            first = start + len(known)
            ends = (await source.rows("matches", max(first - 1, 0), start + size))["id_end"].tolist()
            ends = ends if first else [0, *ends]
            text, bounds = (
                (await source.rows("match_ids", ends[0], ends[-1])).tobytes(),
                np.subtract(ends, ends[0]),
            )
            ids = map(text.__getitem__, map(slice, bounds[:-1].tolist(), bounds[1:].tolist()))
            self._blocks[start] = np.append(known, np.fromiter(map(crc32, ids), np.uint32))


async def match_number(source: Source, match_id: str) -> int:
    number = await (await source.kept(MatchIndex)).find(source, match_id)
    if number is None:
        sealed = (
            f", and one from before {cut:%Y-%m-%d} is in the archive"
            if (cut := time_of(source.notes.cut))
            else ""
        )
        raise NotFound(
            f"the ladder has no match {match_id!r}; one that was just sent may be on its way{sealed}"
        )
    return number
