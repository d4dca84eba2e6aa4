"""Runs a view on the ladder that some files make, or with no file, on the live ladder."""

import functools
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ladderline.cli.inputs import FILE, Files, history_files
from ladderline.cli.options import Function, ladder_option
from ladderline.cli.progress import progress
from ladderline.cli.servers import view_live
from ladderline.pipeline.files.options import SYSTEMS, ReadOptions
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.model import ModelSettings

if TYPE_CHECKING:
    from ladderline.pipeline.history import History
    from ladderline.pipeline.ladder.offline import OnRated
    from ladderline.pipeline.ladder.state.ladder import Ladder
    from ladderline.pipeline.views.source import Source

T = TypeVar("T")

_SUGGESTIONS = 5

best_of_option = click.option(
    "--best-of", type=int, default=1, metavar="N", help="Play a series of N games, which is an odd number."
)


@dataclass(frozen=True)
class Subject:
    """The ladder that a command was asked about."""

    config: Config
    ladder: str
    files: Files
    seeds: str | None = None
    seed_system: str | None = None

    def rated(self, history: "History | None" = None, on_rated: "OnRated | None" = None) -> "Ladder":
        """The ladder as `rate` makes it. `history` is the files', if that has been read already."""
        from ladderline.pipeline.client.histories import stored_in
        from ladderline.pipeline.ladder.offline import rate_history

        settings = self.config.settings_for(self.ladder)
        # A ladder file stands as it is, with its seeds and commands, unless it is to be rated another way.
        is_plain = not (self.seeds or on_rated) and settings == ModelSettings()
        if is_plain and (stored := stored_in(self.files.paths)):
            return stored
        history, given = self.files.history() if history is None else history, self.files.options
        options = ReadOptions(encoding=given.encoding, decimal=given.decimal, from_system=self.seed_system)
        seeds = Files((self.seeds,), options).seeds() if self.seeds else []
        with progress("Rating", len(history)) as bar:
            return rate_history(history, self.ladder, settings, seeds, bar.update, on_rated)

    def view(self, view: Callable[["Source"], Awaitable[T]]) -> T:
        from ladderline.pipeline.views.source import MemorySource, at_once

        if not self.files:
            return view_live(self.config, self.ladder, view)
        return at_once(view(MemorySource(self.rated())))


def rating_options(command: Function) -> Function:
    """Adds --seeds, --from and --ladder, and turns `files` into `subject: Subject`."""

    @click.option("--seeds", type=FILE, metavar="FILE", help="Ratings to start the files' players from.")
    @click.option(
        "--from",
        "system",
        type=click.Choice(SYSTEMS, case_sensitive=False),
        help="The system whose scale --seeds has.",
    )
    @ladder_option
    @functools.wraps(command)
    def gather(files: Files, seeds: str | None, system: str | None, ladder: str, **given: Any) -> Any:
        if seeds and not files:
            raise InputError("--seeds: it needs a FILE of matches; a live ladder takes `ladderline seed`")
        if system and not seeds:
            raise InputError("--from: it names the scale of --seeds, which is not given")
        return command(
            subject=Subject(click.get_current_context().obj, ladder, files, seeds, system), **given
        )

    return gather


def subject_options(command: Function) -> Function:
    """Adds [FILE]..., --file, and the options for reading and rating, as `subject: Subject`."""

    @history_files(required=False)
    @click.option("--file", "more", multiple=True, type=FILE, metavar="FILE", help="The same as giving FILE.")
    @functools.wraps(inner := rating_options(command))
    def gather(files: Files, more: tuple[str, ...], **given: Any) -> Any:
        return inner(files=replace(files, paths=files.paths + more), **given)

    return gather


def words_and_files(subject: Subject) -> tuple[list[str], Subject]:
    """Takes the arguments that do not look like paths out of the subject's files."""
    given = subject.files.paths
    paths = [word for word in given if word == "-" or "/" in word or "." in word or os.path.lexists(word)]
    files = replace(subject.files, paths=tuple(paths))
    return [word for word in given if word not in paths], replace(subject, files=files)


async def player_called(source: "Source", given: str) -> str:
    """The id that `given` is, or else that of the one player with that name or id in any letter case."""
    from ladderline.pipeline.views.search import name_matches
    from ladderline.pipeline.views.source import NotFound

    # Bytes that are not UTF-8 come from the command line as text that cannot be encoded.
    given = given.encode(errors="replace").decode()
    if (await source.numbers([given])) != [None]:
        return given
    found = await name_matches(source, given, _SUGGESTIONS)
    if len(found.exact) == 1:
        return found.exact[0].player
    ids = ", ".join(repr(one.player) for one in found.exact or found.near)
    if found.exact:
        raise InputError(f"more than one player is called {given!r}; give an id, such as {ids}")
    raise NotFound(
        f"the ladder has no player {given!r}" + (f"; did you mean {ids}?" if ids and given.strip() else "")
    )


async def side_called(source: "Source", given: str) -> list[str]:
    """Players with commas between, unless one player has the whole as their id or name."""
    from ladderline.pipeline.views.source import NotFound

    try:
        return [await player_called(source, given)]
    except NotFound:
        if "," not in given:
            raise
    return [await player_called(source, part.strip()) for part in given.split(",")]
