"""A live ladder, through calls that block: Kafka for what changes it, and Redis for the rest."""

import logging
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Self, TypeVar

from ladderline.library.following import BEGINNING, Following
from ladderline.library.forking import fork_safe_lock
from ladderline.library.line import CLOSED, Line
from ladderline.library.methods import Methods
from ladderline.pipeline.broker.topics import CHANGES
from ladderline.pipeline.client.archiving import sealed_histories
from ladderline.pipeline.client.copies import load_copy
from ladderline.pipeline.client.delivery import PATIENCE_SECONDS
from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.client.recording import record
from ladderline.pipeline.entry.names import Bearers
from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.sealing.afresh import SealedPages
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.views.matches import match_number
from ladderline.pipeline.views.search import bearers_of
from ladderline.pipeline.views.source import MemorySource, NoSuchLadder, NotFound, Source, at_once
from ladderline.pipeline.views.stored import view_ladder
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match
from ladderline.schemas.messages import RatingChange
from ladderline.workers.config import CONFIG_VARIABLE, load_config

T = TypeVar("T")

logging.getLogger("ladderline").addHandler(logging.NullHandler())


def connect(
    config: str | os.PathLike[str] | None = None,
    ladder: str = "default",
    *,
    timeout: float = PATIENCE_SECONDS,
) -> "LiveLadder":
    """Opens a live ladder, with the command line's config file and `LADDERLINE_*` variables.

    A call that waits for the rater raises NotRatedYet once none has moved for `timeout` seconds.
    """
    if not timeout > 0:
        raise InputError("timeout: give a number of seconds above 0")
    path = config or os.environ.get(CONFIG_VARIABLE)
    return LiveLadder(load_config(Path(path) if path else None), ladder, timeout)


class LiveLadder(Methods):
    """Made by `connect`, with the methods of `Ladder`. Close it, or use `with`. Threads may share one.

    It reaches Kafka only when it first needs to, and reading a ladder takes Redis alone. A forked process
    makes connections of its own.

    Every call blocks, so an async program can use `asyncio.to_thread`. `save` and `match_graph` read the
    whole ladder from Redis. While the ladder is being refilled or upgraded, calls raise NotReady.
    """

    def __init__(self, config: Config, name: str, patience: float) -> None:
        super().__init__(name)
        self._config, self._patience = config, patience
        self._lines: dict[bool, Line] = {}  # by whether it uses Kafka, whose silence must not hold up a read
        self._opening, self._is_closed = fork_safe_lock(), False
        self._line(kafka=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._opening:
            lines, self._lines, self._is_closed = self._lines, {}, True
        for line in lines.values():
            line.close()

    def _line(self, *, kafka: bool) -> Line:
        with self._opening:
            if self._is_closed:
                raise InputError(CLOSED)
            if kafka not in self._lines or not self._lines[kafka].is_open:
                self._lines[kafka] = Line(self._config, self._patience)
            return self._lines[kafka]

    def _empty(self) -> Ladder:
        return Ladder.new(self.name, self._config.settings_for(self.name))

    def _view(self, view: Callable[[Source], Awaitable[T]], *, with_metrics: bool = False) -> T:
        line = self._line(kafka=False)
        try:
            return line.call(view_ladder(line.store, self.name, view))
        except NoSuchLadder:
            return at_once(view(MemorySource(self._empty())))

    def _whole(self, use: Callable[[Ladder], T]) -> T:
        line = self._line(kafka=False)
        return use(line.call(load_copy(line.store, self.name)) or self._empty())

    def _sealed(self, ladder: Ladder) -> SealedPages | None:
        return sealed_histories(self._config, ladder)

    def _bearers(self, texts: Sequence[str]) -> Bearers:
        return self._view(lambda source: bearers_of(source, texts))

    def _record(self, match: Match, *, keep_time: bool) -> RatingChange | None:
        async def stored_time(source: Source) -> datetime:
            [stored] = await source.take("matches", [await match_number(source, match.match_id)])
            return to_datetime(int(stored["played_at"]))

        async def work() -> RatingChange | None:
            return await record(line.client(), match)

        if keep_time:
            with suppress(NotFound):
                match.played_at = self._view(stored_time)
        line = self._line(kafka=True)
        return line.call(work())

    def _operate(self, work: Callable[[Ladders], Awaitable[T]]) -> T:
        line = self._line(kafka=True)

        async def caught_up() -> T:
            client = line.client()
            await client.catch_up(self.name, patient=True)
            return await work(client)

        return line.call(caught_up())

    def changes(
        self, *, after: tuple[int, int] | None = None, timeout: float | None = None
    ) -> Iterator[RatingChange]:
        """The ladder's rating changes, in order and each once, from this call on.

        To go on from an earlier run, give its last change's `(epoch, sequence)` as `after`; `(0, 0)` gives
        all that Kafka still has. It ends after `timeout` seconds with no change, or when this is closed.

        It raises ChangesExpired if Kafka has deleted the next change.
        """
        line = self._line(kafka=True)

        async def begin() -> Following:
            async with line.client().reader() as reader:
                starts = await (reader.ends if after is None else reader.starts)(CHANGES)
            head = await line.store.head(self.name)
            latest = (head.progress.epoch, head.progress.sequence) if head else BEGINNING
            offsets = (await line.store.offsets([self.name]))[self.name]
            published = latest[1] if head and offsets.published >= head.progress.offset else 0
            # With no `after`, the repeat of an older change, which a rater sends after a restart, is not new.
            last = latest if after is None else (after[0], after[1])
            return Following(self.name, starts, last, published, may_skip=last == BEGINNING)

        return line.call(begin()).changes(self._config.kafka, timeout, lambda: not self._is_closed)
