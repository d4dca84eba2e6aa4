"""What changes a ladder, whether it is in memory, in a file or live."""

import os
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from datetime import date, datetime
from typing import Any, TypeVar, overload

from ladderline.library.reading import Reading
from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.entry.matches import Sides, match_from
from ladderline.pipeline.entry.names import DisplayNames, awaited_players, refuse_names
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store.saved import KnownFiles, save
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Match, Seed
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.operating import Report

T = TypeVar("T")


class Methods(Reading):
    _files: KnownFiles | None = None  # of a ladder whose only lasting copy is its file

    def __init__(self, name: str) -> None:
        encoded = str(name).encode(errors="replace")
        if not (0 < len(encoded) <= limits.ID_BYTES and encoded.decode() == name):
            raise InputError(f"a ladder's name is text of 1 to {limits.ID_BYTES} bytes, and not {name!r:.60}")
        self.name = name

    @abstractmethod
    def _record(self, match: Match, *, keep_time: bool) -> RatingChange | None:
        """With `keep_time`, a match that the ladder has takes its stored time, so a retry is a repeat."""

    @abstractmethod
    def _operate(self, work: Callable[[Ladders], Awaitable[T]]) -> T: ...

    @overload
    def record(
        self,
        sides: Sides,
        ranks: Iterable[int] | None = None,
        scores: Iterable[float] | None = None,
        *,
        match_id: None = None,
        **details: Any,
    ) -> RatingChange: ...

    @overload
    def record(
        self,
        sides: Sides,
        ranks: Iterable[int] | None = None,
        scores: Iterable[float] | None = None,
        *,
        match_id: str | int,
        **details: Any,
    ) -> RatingChange | None: ...

    def record(  # type: ignore[misc]
        self,
        sides: Sides,
        ranks: Iterable[int] | None = None,
        scores: Iterable[float] | None = None,
        *,
        match_id: str | int | None = None,
        played_at: datetime | date | str | None = None,
        map: str | None = None,
        format: str | None = None,
        advantage: int | None = None,
        importance: float | None = None,
        rated: bool = True,
    ) -> RatingChange | None:
        """Rates a match, and returns each player's rating before and after. None for a repeated `match_id`.

        A side is a list of players, or one. A player is an id, or a dict like `{"id": "ann", "left": True}`.
        A display name serves for its player's id, unless it is an id too, or the dict gives a `name`.
        The lowest of `ranks` wins, or else the highest of `scores`, or else the sides are in order of finish.
        `advantage` is the place in `sides` of the one that is at home, or moves first.

        An id that is a whole number becomes text. The match's id is random and its time is now, unless you
        give them; a time with no zone is in UTC. Give a `match_id` if you might retry. A refused call changes
        nothing, except that a banned player's match is stored, so that `unban` can count it.
        """
        match = match_from(
            self.name,
            sides,
            ranks,
            scores,
            match_id=match_id,
            played_at=played_at,
            advantage=advantage,
            map=map,
            format=format,
            importance=importance,
            rated=None if rated else False,
        )
        return self._record(self._with_ids(match), keep_time=match_id is not None and played_at is None)

    def command(self, type: str, /, *, dry_run: bool = False, unseen: bool = False, **fields: Any) -> Report:
        """Applies an operator's command, as in `command("void", match_id="8f2c")`, and says who moved.

        It takes the fields of the command's event, or the command line's options, as in
        `command("correct", match_id="8f2c", winner="ann")`. An option that takes pairs takes a dict.
        A `dry_run` changes nothing. With `unseen`, a match or a player may be one that has yet to arrive.
        """
        from ladderline.library.commands import command_from
        from ladderline.pipeline.client.operating import operate

        kind, make = command_from(self.name, type, fields)

        def checked(copy: Ladder) -> Command:
            command = make(copy)
            if unseen or kind is Seed:  # or else an id that the ladder lacks is refused
                refuse_names(DisplayNames(copy.roster).bearers(awaited_players(command)))
            return command

        return self._operate(lambda own: operate(own, self.name, kind, checked, dry=dry_run, unseen=unseen))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole ladder as a ladder file, for `open` or `load`: at once, or not at all.

        Its time grows with the history. Later releases open the file, and a newer or damaged one is refused.
        A live ladder that has sealed matches cannot be saved.

        A ladder in memory does not replace a file that another has changed since this one loaded or saved it,
        or since this one began empty. It raises InputError, so that the other's matches are not lost.
        """

        def write(ladder: Ladder) -> None:
            if ladder.notes.sealed:
                raise InputError(
                    "a ladder file cannot hold sealed matches; `ladderline export` writes them all"
                )
            save(ladder, os.fspath(path), self._files)

        self._whole(write)
