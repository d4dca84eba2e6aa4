"""A ladder in memory, which needs no server."""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from ladderline.library.arguments import Arguments, Matches, Seeds
from ladderline.library.forking import fork_safe_lock
from ladderline.library.methods import Methods
from ladderline.pipeline.client.held import HeldLadder
from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.entry.names import Bearers
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.offline import rate_history
from ladderline.pipeline.ladder.state import ladder as stored
from ladderline.pipeline.store import file
from ladderline.pipeline.store.saved import KnownFiles
from ladderline.pipeline.views.source import Source, at_once
from ladderline.schemas.events import Match
from ladderline.schemas.messages import RatingChange
from ladderline.schemas.model import ModelSettings

if TYPE_CHECKING:
    from ladderline.pipeline.evaluation.backtest import Backtest

T = TypeVar("T")


class HeldMethods(Methods):
    """Of a ladder that this process rates."""

    _held: HeldLadder

    def __repr__(self) -> str:
        state = self._held.ladder.state
        size = f"{len(state.players):,} players, {len(state.matches):,} matches"
        return f"<{type(self).__name__} {self.name!r}: {size}>"

    @property
    def settings(self) -> ModelSettings:
        return self._whole(lambda ladder: ladder.settings)

    def _bearers(self, texts: Sequence[str]) -> Bearers:
        with self._held.reading():
            return self._held.display_names.bearers(texts)

    def _record(self, match: Match, *, keep_time: bool) -> RatingChange | None:
        return self._held.record(match, keep_time=keep_time)

    def _operate(self, work: Callable[[Ladders], Awaitable[T]]) -> T:
        with self._held.lock:
            return at_once(work(self._held))

    def _view(self, view: Callable[[Source], Awaitable[T]], *, with_metrics: bool = False) -> T:
        return self._held.view(view, with_metrics=with_metrics)

    def _whole(self, use: Callable[[stored.Ladder], T]) -> T:
        with self._held.reading():
            return use(self._held.ladder)


class Ladder(HeldMethods):
    """An empty ladder in memory. Any model setting may be given by keyword. Threads may share one.

    `notes` are the remarks on how its files were read, which the command line prints.
    """

    def __init__(self, name: str = "default", *, seeds: Seeds | None = None, **settings: Any) -> None:
        super().__init__(name)
        given = Arguments(settings)
        self.notes, self._files = given.notes, KnownFiles(empty_at=time.time())
        if seeds is None:
            self._adopt(stored.Ladder.new(name, given.settings))
        else:
            self._adopt(rate_history(History.of([]), name, given.settings, given.seeds(seeds)))

    def _adopt(self, ladder: stored.Ladder) -> None:
        self._held = HeldLadder(ladder, fork_safe_lock())


def rate(matches: Matches, name: str = "default", *, seeds: Seeds | None = None, **options: Any) -> Ladder:
    """The ladder that `ladderline rate` makes of a path, several paths, a table, or match events as dicts.

    `options` are model settings, and the options for reading a file, such as `date_order="dmy"`.

    Rows as dicts serve too. `columns={"played_at": "When"}` is `--column`. `seeds` maps ids to ratings, or is
    a file or a table, and `from_system="trueskill"` converts it.
    """
    ladder, given = Ladder(name), Arguments(options)
    history, seeded = given.history(matches), [] if seeds is None else given.seeds(seeds)
    ladder._adopt(rate_history(history, name, given.settings, seeded))
    ladder.notes, ladder._files = given.notes, KnownFiles()
    return ladder


def load(path: str | os.PathLike[str]) -> Ladder:
    """A copy in memory of the ladder in a file. Nothing is written back until `save`."""
    saved, files = file.load(path)
    ladder = Ladder(saved.name)
    ladder._files = files
    ladder._adopt(saved)
    return ladder


def backtest(matches: Matches, *, tune: bool = False, **options: Any) -> "Backtest":
    """What `ladderline backtest` finds, with the fields of its JSON. Options are as for `rate`."""
    from ladderline.pipeline.evaluation import backtest as evaluation

    given = Arguments(options)
    return evaluation.backtest(given.history(matches), given.settings, tune=tune).result
