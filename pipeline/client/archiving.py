"""What clients and raters ask of the archive. Parquet's library is slow to load, so it waits for a need."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from ladderline.pipeline.broker.broker import Broker, Receipt
from ladderline.pipeline.ladder.commands.apply import Handler
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.sealing.afresh import SealedPages
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.units import NEVER
from ladderline.pipeline.store.sealing import SEALING, SealingBacklog, is_flagged
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ArchiveError, InputError, NotRatedYet
from ladderline.schemas.events import Archive, Command, Rebuild, Rerate

if TYPE_CHECKING:
    from ladderline.pipeline.archive.archive import LadderArchive

_POLL_SECONDS = 0.1


def archive_of(config: Config, ladder: str) -> "LadderArchive":
    from ladderline.pipeline.archive.archive import LadderArchive

    return LadderArchive(config.archive, ladder)


def sealed_pages(config: Config, ladder: Ladder, since: int = NEVER) -> Iterable[Page]:
    """The ladder's sealed matches in rating order, less any file whose matches all come before `since`.

    Every file is checked before this returns, so a damaged one raises ArchiveError before any output.
    """
    if not (segments := [segment for segment in ladder.notes.sealed if segment.before > since]):
        return ()
    (archive := archive_of(config, ladder.name)).check_matches(segments)
    return archive.pages(ladder, segments)


def sealed_histories(config: Config, ladder: Ladder) -> SealedPages | None:
    """A reader of the ladder's sealed matches, for rating them again. None if it has none."""
    return partial(archive_of(config, ladder.name).histories, ladder) if ladder.notes.sealed else None


def with_archive(handler: Callable[..., Effect], config: Config, on_progress: Callable[[], None]) -> Handler:
    """Makes `rerate` or `rebuild_in_place` into a command's handler that reads the sealed matches.

    An ArchiveError leaves the ladder half changed, so the caller must load it again and redo the command.
    """
    return lambda ladder, command: handler(ladder, command, sealed_histories(config, ladder), on_progress)


async def check_archive_for(command: Command, store: Store, config: Config) -> None:
    """Raises, before a command is sent, if there is no archive to seal into or a rebuild's files are unsound.

    The rater checks the files too, as it reads them. But by then it cannot refuse the `rebuild`, and its
    whole partition waits until they are restored.
    """
    if isinstance(command, Archive) and not config.archive.url:
        raise InputError("there is no archive; set [archive] url, for the raters too")
    stored = await store.head(command.ladder) if isinstance(command, Rebuild | Rerate) else None
    if stored and stored.notes.sealed:
        await asyncio.to_thread(archive_of(config, command.ladder).check_matches, stored.notes.sealed)


async def wait_until_archived(store: Store, broker: Broker, receipt: Receipt, patience: float) -> None:
    """Returns once the `archive` command with this receipt has led to its seal and a new snapshot.

    Raises ArchiveError if the rater's attempt fails, and NotRatedYet if no rater works on it for `patience`
    seconds.
    """
    ladder, at_work = receipt.ladder, time.monotonic()
    while True:
        await broker.homes.refresh()
        unfinished, snapshot = (
            (await SealingBacklog(store).all()).get(ladder),
            broker.homes.snapshots.get(ladder),
        )
        if unfinished and unfinished.problem and unfinished.offset >= receipt.end:
            raise ArchiveError(f"{unfinished.problem}. Rating goes on, and the rater will try again")
        if snapshot and snapshot.offset >= receipt.end and not unfinished:
            return
        if await is_flagged(store, ladder, SEALING):
            at_work = time.monotonic()
        elif time.monotonic() - at_work > patience:
            raise NotRatedYet(
                f"the request stands, but no rater has worked on it for {patience:g} s; "
                "see `ladderline status`, and that the raters have [archive] url"
            )
        await asyncio.sleep(_POLL_SECONDS)
