"""What the command line and the library ask of ladders, whether they are live, in a file or in memory."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple, Protocol

from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.events import Command, Event, Match
from ladderline.schemas.messages import RatingChange


class Submitted(NamedTuple):
    """An event with neither a change nor a reject was a repeat. A match that cannot count is a reject."""

    changes: list[RatingChange]  # in order of sequence
    rejects: dict[int, str]  # reasons, by the event's place among those submitted


class Ladders(Protocol):
    async def names(self) -> list[str]: ...

    async def ladders_with(self, players: list[str]) -> dict[str, list[str]]:
        """For each ladder that has any of the ids, those that it has. It counts every match sent so far."""

    async def copy(self, ladder: str, tables: Collection[str] | None, *, may_be_new: bool) -> Ladder:
        """With some tables, only to read; with None, whole and the caller's own.

        A ladder that does not exist is an empty one, or else an InputError.
        """

    async def check_can_command(self, ladder: str) -> None:
        """Call it before sending any record but a match."""

    async def why_not_rerate(self, ladder: str) -> str | None:
        """What stops a first import from being rated again at its end, if anything does."""

    async def try_out(self, copy: Ladder, command: Command) -> list[RatingChange]:
        """Applies the command to a whole copy."""

    async def submit(self, ladder: str, events: Sequence[Match | Command]) -> Submitted:
        """Returns once they have been applied."""

    async def deliver(
        self, ladder: str, events: Callable[[], Iterable[Event]], total: int, *, wait: bool
    ) -> list[tuple[Event, str]] | None:
        """Any number of events, in order. If it has waited, it gives those that were refused and why."""
