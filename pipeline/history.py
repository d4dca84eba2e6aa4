"""Matches of any shape as columns: the form in which files are read, compared and exported."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ladderline.schemas.events import Match, Participant, Result, Side

DAY = 86_400_000_000  # times are microseconds since 1970, UTC
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

Numbers = NDArray[np.int64]


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


def starts_of(counts: ArrayLike) -> Numbers:
    """Where runs of these lengths start when laid end to end, and then where the last ends."""
    each = np.asarray(counts)
    starts = np.zeros(len(each) + 1, np.int64)
    each.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def spans(firsts: NDArray[np.integer], counts: NDArray[np.integer]) -> Numbers:
    """The numbers in each run, end to end."""
    starts = starts_of(counts)
    return np.asarray(np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], counts))


class Stats(NamedTuple):
    """In-match statistics, in the order of the participants whom they belong to."""

    counts: NDArray[np.uint8]  # for each participant
    name: list[str]
    value: NDArray[np.float64]

    @classmethod
    def none(cls, participants: int) -> "Stats":
        return cls(np.zeros(participants, np.uint8), [], np.zeros(0))

    def take(self, participants: Numbers) -> "Stats":
        counts = self.counts[participants]
        picked = spans(starts_of(self.counts)[participants], counts) if self.name else np.zeros(0, np.int64)
        return Stats(counts, _take(self.name, picked), self.value[picked])


@dataclass(frozen=True)
class Participants:
    """A row for each player in each match, side after side. Text that was not given is empty."""

    player: list[str]
    name: list[str]
    race: list[str]
    party: list[str]
    role: list[str]
    group: list[str]
    share: NDArray[np.float64]
    left: NDArray[np.bool_]
    bot: NDArray[np.bool_]
    stats: Stats
    # The side's own, repeated for each of its players.
    side: NDArray[np.uint8]  # counts from 0 in each match
    rank: NDArray[np.uint8]  # 1 more than the number of sides that finished ahead
    score: NDArray[np.float64]  # NaN if not given; a duel with only a result has 1, 0.5 or 0
    advantage: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.player)

    def take(self, rows: Numbers) -> "Participants":
        return Participants(*_taken([getattr(self, column.name) for column in fields(self)], rows))


@dataclass(frozen=True)
class History:
    """Valid matches, in the order in which they are rated. Text that was not given is empty."""

    match_id: list[str]
    played_at: NDArray[np.int64]
    map: list[str]
    format: list[str]
    importance: NDArray[np.float64]
    rated: NDArray[np.bool_]
    unscored: NDArray[np.bool_]  # whether it is a duel that has only a result
    sizes: Numbers  # how many participants each has
    participants: Participants

    def __len__(self) -> int:
        return len(self.match_id)

    def __getitem__(self, rows: slice) -> "History":
        return self.take(np.arange(*rows.indices(len(self))))

    @cached_property
    def starts(self) -> Numbers:
        """Match n's participants are those from `starts[n]` to `starts[n + 1]`."""
        return starts_of(self.sizes)

    @property
    def match_of(self) -> Numbers:
        """Each participant's match."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @property
    def sides(self) -> Numbers:
        """How many each match has."""
        return self.participants.side[self.starts[1:] - 1].astype(np.int64) + 1

    @property
    def result(self) -> NDArray[np.float64]:
        """How each match's first side did against its last: 1, 0.5 or 0."""
        rank, starts = self.participants.rank.astype(np.int64), self.starts
        return np.asarray((np.sign(rank[starts[1:] - 1] - rank[starts[:-1]]) + 1) / 2)

    def take(self, rows: Sequence[int] | NDArray[np.integer]) -> "History":
        picked = np.asarray(rows, np.int64)
        own = _taken([getattr(self, column.name) for column in fields(self)[:-1]], picked)
        return History(*own, self.participants.take(spans(self.starts[picked], self.sizes[picked])))  # type: ignore[call-arg]

    def with_participants(self, **columns: Any) -> "History":
        return replace(self, participants=replace(self.participants, **columns))

    @classmethod
    def joined(cls, histories: Sequence["History"]) -> "History":
        """One or more, end to end."""
        return _join(histories) if len(histories) > 1 else histories[0]

    @classmethod
    def of_columns(
        cls,
        match_id: list[str],
        played_at: NDArray[np.int64],
        sizes: ArrayLike,
        player: list[str],
        side: ArrayLike,
        *,
        rank: ArrayLike = math.nan,
        score: ArrayLike = math.nan,
        advantage: ArrayLike = False,
        share: ArrayLike = 1.0,
        left: ArrayLike = False,
        bot: ArrayLike = False,
        name: list[str] | None = None,
        race: list[str] | None = None,
        party: list[str] | None = None,
        role: list[str] | None = None,
        group: list[str] | None = None,
        stats: Stats | None = None,
        map: list[str] | None = None,
        format: list[str] | None = None,
        importance: ArrayLike = 1.0,
        rated: ArrayLike = True,
    ) -> "History":
        """From `player` to `stats` the columns are the participants'. A number may be one value for all.

        Where every side of a match has a `rank`, that decides it, and otherwise every side has a `score`.
        A side whose players all left comes last.
        """
        matches, count = len(match_id), len(player)
        sizes, side = _column(sizes, matches, np.int64), _column(side, count, np.uint8)
        left = _column(left, count, np.bool_)
        starts, advantage = starts_of(sizes), _column(advantage, count, np.bool_)

        def in_whole_match(holds: NDArray[np.bool_]) -> NDArray[np.bool_]:
            if holds.all() or not holds.any():
                return holds
            return np.repeat(np.logical_and.reduceat(holds, starts[:-1]), sizes)

        rank, score = (np.broadcast_to(np.asarray(given, np.float64), count) for given in (rank, score))
        rank = _ranks(starts, side, np.where(in_whole_match(~np.isnan(rank)), rank, -score), left)
        unscored = np.repeat(sizes == 2, sizes) & ~in_whole_match(~np.isnan(score))
        duels, score = rank[unscored].reshape(-1, 2), score.copy()
        score[unscored] = (1 + duels[:, ::-1] - duels).ravel() / 2
        blank = [] if name and race and party and role and group else [""] * count  # one list serves them all
        participants = Participants(
            player,
            name or blank,
            race or blank,
            party or blank,
            role or blank,
            group or blank,
            _column(share, count, np.float64),
            left,
            _column(bot, count, np.bool_),
            stats or Stats.none(count),
            side,
            rank,
            score,
            advantage & ~in_whole_match(advantage),
        )
        return cls(
            match_id,
            played_at,
            map or [""] * matches,
            format or [""] * matches,
            _column(importance, matches, np.float64),
            _column(rated, matches, np.bool_),
            unscored[starts[:-1]],
            sizes,
            participants,
        )

    @classmethod
    def of_duels(
        cls,
        match_id: list[str],
        played_at: NDArray[np.int64],
        player_a: list[str],
        player_b: list[str],
        score_a: ArrayLike,
        score_b: ArrayLike,
        *,
        advantage: ArrayLike = 0,
        **columns: Any,
    ) -> "History":
        """`advantage` is 1 for side a and −1 for side b. Takes `name_a`, `race_b` and so on too."""
        for text in ("name", "race"):
            if f"{text}_a" in columns:
                columns[text] = _alternating(columns.pop(f"{text}_a"), columns.pop(f"{text}_b"))
        count = len(match_id)
        return cls.of_columns(
            match_id,
            played_at,
            2,
            _alternating(player_a, player_b),
            np.tile([0, 1], count),
            score=np.column_stack([score_a, score_b]).ravel(),
            advantage=(_column(advantage, count, np.int8)[:, None] == (1, -1)).ravel(),
            **columns,
        )

    @classmethod
    def of(cls, results: Sequence[Result]) -> "History":
        """The columns of results that `schemas.decoding` has accepted."""
        sides = [side for result in results for side in result.sides]
        players = [player for side in sides for player in side.players]
        side_counts, side_sizes = [len(r.sides) for r in results], [len(side.players) for side in sides]
        first_sides = starts_of(side_counts)
        sizes = np.diff(starts_of(side_sizes)[first_sides])

        def of_sides(values: Any, kind: type[Any]) -> NDArray[Any]:
            return np.repeat(np.array(values, kind), side_sizes)

        ranks = np.array([side.rank for side in sides], np.float64)
        if not np.isnan(ranks).all():
            ranks[np.repeat([result.is_decided_by_score for result in results], side_counts)] = np.nan
        stats = None
        if given := [player.stats for player in players if player.stats]:
            counts = np.array([len(player.stats or ()) for player in players], np.uint8)
            values = np.fromiter(chain.from_iterable(map(dict.values, given)), np.float64)
            stats = Stats(counts, list(chain.from_iterable(given)), values)
        return cls.of_columns(
            [result.match_id for result in results],
            np.array([to_micros(result.played_at) for result in results], np.int64),
            sizes,
            [player.id for player in players],
            of_sides(np.arange(len(sides)) - np.repeat(first_sides[:-1], side_counts), np.uint8),
            rank=of_sides(ranks, np.float64),
            score=of_sides([side.score for side in sides], np.float64),
            advantage=of_sides([side.advantage for side in sides], np.bool_),
            share=[1.0 if player.share is None else player.share for player in players],
            left=[player.left for player in players],  # type: ignore[arg-type]
            bot=[player.bot for player in players],  # type: ignore[arg-type]
            name=[player.name or "" for player in players],
            race=[player.race or "" for player in players],
            party=[player.party or "" for player in players],
            role=[player.role or "" for player in players],
            group=[player.group or "" for player in players],
            stats=stats,
            map=[result.map or "" for result in results],
            format=[result.format or "" for result in results],
            importance=[1.0 if result.importance is None else result.importance for result in results],
            rated=[result.rated is not False for result in results],
        )

    def events(self, ladder: str) -> Iterator[Match]:
        """The matches as a game server would publish them."""
        for start in range(0, len(self), _EVENTS_AT_ONCE):
            yield from _events(self[start : start + _EVENTS_AT_ONCE], ladder)


_EVENTS_AT_ONCE = 20_000


def _column(values: ArrayLike, count: int, kind: type[Any]) -> NDArray[Any]:
    return np.full(count, values, kind) if np.isscalar(values) else np.array(values, kind)


def _alternating(first: list[str], second: list[str]) -> list[str]:
    both = first + second
    both[::2], both[1::2] = first, second
    return both


def _take(column: Any, rows: Numbers) -> Any:
    if isinstance(column, list):
        return list(map(column.__getitem__, rows.data))
    return column.take(rows)


def _taken(columns: list[Any], rows: Numbers) -> list[Any]:
    """Columns that are one list stay so."""
    distinct = {id(column): column for column in columns}
    taken = {key: _take(column, rows) for key, column in distinct.items()}
    return [taken[id(column)] for column in columns]


def _join(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, list):
        return list(chain.from_iterable(parts))
    if isinstance(first, np.ndarray):
        return np.concatenate(parts)
    names = first._fields if isinstance(first, Stats) else [column.name for column in fields(first)]
    return type(first)(*(_join([getattr(part, name) for part in parts]) for name in names))


def _ranks(
    starts: Numbers, side: NDArray[np.uint8], behind: NDArray[np.float64], left: NDArray[np.bool_]
) -> NDArray[np.uint8]:
    """Each participant's rank, where a side that is less far `behind` finished ahead."""
    opens = np.ones(len(side) + 1, np.bool_)
    opens[1:-1], opens[starts] = side[1:] != side[:-1], True
    behind = behind[opens[:-1]]
    if left.any():
        behind[np.logical_and.reduceat(left, np.flatnonzero(opens[:-1]))] = np.inf
    counts = side[starts[1:] - 1].astype(np.int64) + 1
    first_sides, ranks = starts_of(counts)[:-1], np.empty(len(behind), np.uint8)
    for count in np.flatnonzero(np.bincount(counts)):  # all the matches with that many sides, at once
        sides = first_sides[counts == count] + np.arange(count)[:, None]
        own = behind[sides]
        ranks[sides] = 1 + (own[:, None] < own).sum(axis=0, dtype=np.uint8)
    return ranks if opens.all() else np.repeat(ranks, np.diff(np.flatnonzero(opens)))


def _events(history: History, ladder: str) -> Iterator[Match]:
    each, stats = history.participants, history.participants.stats
    values = stats.value.tolist()
    players = list(
        map(
            Participant,
            each.player,
            *([text or None for text in column] for column in (each.name, each.race, each.party)),
            [
                dict(zip(stats.name[start:end], values[start:end], strict=True)) if end > start else None
                for start, end in pairwise(starts_of(stats.counts).tolist())
            ],
            [None if share == 1 else share for share in each.share.tolist()],
            *([flag or None for flag in column.tolist()] for column in (each.left, each.bot)),
            *([text or None for text in column] for column in (each.role, each.group)),
        )
    )
    numbers, ranks, advantages = each.side.tolist(), each.rank.tolist(), each.advantage.tolist()
    scores = [None if math.isnan(score) else score for score in each.score.tolist()]
    for row, (start, end) in enumerate(pairwise(history.starts.tolist())):
        # A duel's scores say it all, unless they point the other way.
        by_score = end - start == 2 and ranks[start] - ranks[end - 1] == _sign(
            scores[end - 1] - scores[start]
        )
        if history.unscored[row]:
            by_score, scores[start:end] = False, (None, None)
        sides = []
        for _, seats in groupby(range(start, end), numbers.__getitem__):
            at, *others = seats
            rank = None if by_score else ranks[at]
            sides.append(Side(players[at : at + 1 + len(others)], scores[at], rank, advantages[at] or None))
        importance = float(history.importance[row])
        yield Match(
            ladder=ladder,
            match_id=history.match_id[row],
            played_at=to_datetime(int(history.played_at[row])),
            sides=sides,
            map=history.map[row] or None,
            format=history.format[row] or None,
            importance=None if importance == 1 else importance,
            rated=None if history.rated[row] else False,
        )


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)
