"""Matches as columns: the one form in which files and topics reach the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from ladderline.schemas.events import Match, Participant, Result, Side

DAY = 86_400_000_000  # times are microseconds since 1970, UTC
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + _MICROSECOND * micros


@dataclass(frozen=True)
class History:
    """Valid matches, in the order in which they are rated. Text that was not given is empty."""

    match_id: list[str]
    played_at: NDArray[np.int64]
    player_a: list[str]
    player_b: list[str]
    score_a: NDArray[np.float64]  # with only a result known, 1, 0.5 or 0
    score_b: NDArray[np.float64]
    name_a: list[str]
    name_b: list[str]
    race_a: list[str]
    race_b: list[str]
    map: list[str]
    format: list[str]
    advantage: NDArray[np.int8]  # 1 for side a, -1 for side b, 0 for neither
    importance: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.match_id)

    def __getitem__(self, rows: slice) -> "History":
        return History(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def result(self) -> NDArray[np.float64]:
        """Side a's outcome: 1, 0.5 or 0."""
        return np.asarray((np.sign(self.score_a - self.score_b) + 1) / 2)

    def take(self, rows: Sequence[int] | NDArray[np.intp]) -> "History":
        picked = np.asarray(rows, dtype=np.intp)
        order = picked.tolist()
        columns = [getattr(self, column.name) for column in fields(self)]
        return History(*([c[row] for row in order] if isinstance(c, list) else c[picked] for c in columns))  # type: ignore[arg-type]

    @classmethod
    def of(cls, results: Sequence[Result]) -> "History":
        """The columns of results that `schemas.decoding` has accepted."""
        side_a = [result.sides[0] for result in results]
        side_b = [result.sides[1] for result in results]
        a = [side.players[0] for side in side_a]
        b = [side.players[0] for side in side_b]
        scores = np.array(list(map(_scores, side_a, side_b)), np.float64).reshape(-1, 2)
        return cls(
            match_id=[result.match_id for result in results],
            played_at=np.array([to_micros(result.played_at) for result in results], np.int64),
            player_a=[player.id for player in a],
            player_b=[player.id for player in b],
            score_a=scores[:, 0],
            score_b=scores[:, 1],
            name_a=[player.name or "" for player in a],
            name_b=[player.name or "" for player in b],
            race_a=[player.race or "" for player in a],
            race_b=[player.race or "" for player in b],
            map=[result.map or "" for result in results],
            format=[result.format or "" for result in results],
            advantage=np.array(
                [bool(x.advantage) - bool(y.advantage) for x, y in zip(side_a, side_b, strict=True)], np.int8
            ),
            importance=np.array([1.0 if r.importance is None else r.importance for r in results], np.float64),
        )

    def events(self, ladder: str) -> Iterator[Match]:
        """The matches as a game server would publish them."""
        sides_a = map(_side, self.player_a, self.name_a, self.race_a, self.score_a, self.advantage > 0)
        sides_b = map(_side, self.player_b, self.name_b, self.race_b, self.score_b, self.advantage < 0)
        for row, sides in enumerate(zip(sides_a, sides_b, strict=True)):
            importance = float(self.importance[row])
            yield Match(
                ladder=ladder,
                match_id=self.match_id[row],
                played_at=to_datetime(int(self.played_at[row])),
                sides=list(sides),
                map=self.map[row] or None,
                format=self.format[row] or None,
                importance=None if importance == 1 else importance,
            )


def _scores(a: Side, b: Side) -> tuple[float, float]:
    if a.score is not None and b.score is not None:
        return a.score, b.score
    assert a.rank is not None
    assert b.rank is not None
    outcome = 0.5 if a.rank == b.rank else float(a.rank < b.rank)
    return outcome, 1 - outcome


def _side(player: str, name: str, race: str, score: float, advantage: bool) -> Side:
    return Side(
        [Participant(player, name or None, race or None)], float(score), None, bool(advantage) or None
    )
