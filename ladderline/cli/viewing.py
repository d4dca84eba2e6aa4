"""Runs a view on the ladder that some files make, or with no file, on the live ladder."""

import functools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ladderline.cli.inputs import Command, Files, history_files
from ladderline.cli.options import ladder_option
from ladderline.cli.progress import progress
from ladderline.cli.servers import with_store
from ladderline.pipeline.files.options import ReadOptions
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError

if TYPE_CHECKING:
    from ladderline.pipeline.history import History
    from ladderline.pipeline.ladder.ladder import Ladder
    from ladderline.pipeline.views.source import Source

T = TypeVar("T")

_SUGGESTIONS = 5
_PATH = click.Path(allow_dash=True, readable=False)


@dataclass(frozen=True)
class Subject:
    """The ladder that a command was asked about."""

    config: Config
    ladder: str
    files: Files
    seeds: str | None

    def rated(self, history: "History") -> "Ladder":
        """As `rate` makes it."""
        from ladderline.pipeline.ladder.offline import rate_history

        options = ReadOptions(encoding=self.files.options.encoding, decimal=self.files.options.decimal)
        seeds = Files((self.seeds,), options).seeds() if self.seeds else []
        with progress("Rating", len(history)) as bar:
            return rate_history(
                history, self.ladder, self.config.settings_for(self.ladder), seeds, bar.update
            )

    def view(self, view: Callable[["Source"], Awaitable[T]]) -> T:
        if not self.files:
            from ladderline.pipeline.views.stored import view_ladder

            return with_store(self.config, lambda store: view_ladder(store, self.ladder, view))
        import asyncio

        from ladderline.pipeline.views.source import MemorySource

        async def run(source: "Source") -> T:
            return await view(source)

        return asyncio.run(run(MemorySource(self.rated(self.files.history()))))


def subject_options(command: Command) -> Command:
    """Adds [FILE]..., --file, --seeds, --ladder and the reading options, as `subject: Subject`."""

    @history_files(required=False)
    @click.option(
        "--file", "more", multiple=True, type=_PATH, metavar="FILE", help="The same as giving FILE."
    )
    @click.option("--seeds", type=_PATH, metavar="FILE", help="Ratings to start the files' players from.")
    @ladder_option
    @functools.wraps(command)
    def gather(files: Files, more: tuple[str, ...], seeds: str | None, ladder: str, **given: Any) -> Any:
        files = replace(files, paths=files.paths + more)
        if seeds and not files:
            raise InputError("--seeds: it needs a FILE of matches; a live ladder takes `ladderline seed`")
        return command(subject=Subject(click.get_current_context().obj, ladder, files, seeds), **given)

    return gather


async def player_called(source: "Source", given: str) -> str:
    """The id that `given` is, or else that of the one player with that name or id in any letter case."""
    from ladderline.pipeline.views.board import Filter, leaderboard, searchable
    from ladderline.pipeline.views.source import NotFound
    from ladderline.schemas.api import PAGE
    from ladderline.schemas.messages import Standing

    # Bytes that are not UTF-8 come from the command line as text that cannot be encoded.
    given = given.encode(errors="replace").decode()
    if (await source.numbers([given])) != [None]:
        return given
    similar: list[Standing] = []
    alike: list[Standing] = []
    offset: int | None = 0 if given.strip() else None
    while offset is not None:
        page = await leaderboard(source, offset, PAGE, Filter(search=given))
        similar = (similar + page.rows)[:_SUGGESTIONS]
        alike += [row for row in page.rows if searchable(given) in map(searchable, (row.name, row.player))]
        offset = page.next if len(alike) <= _SUGGESTIONS else None
    if len(alike) == 1:
        return alike[0].player
    ids = ", ".join(repr(row.player) for row in (alike or similar)[:_SUGGESTIONS])
    if alike:
        raise InputError(f"more than one player is called {given!r}; give an id, such as {ids}")
    raise NotFound(f"the ladder has no player {given!r}" + (f"; did you mean {ids}?" if ids else ""))
