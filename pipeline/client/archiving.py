"""What clients and raters ask of the archive. Parquet's library is slow to load, so it waits for a need."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from ladderline.pipeline.broker.broker import Broker, Receipt
from ladderline.pipeline.ladder.commands.apply import Handler
from ladderline.pipeline.ladder.commands.effects import Effect
from ladderline.pipeline.ladder.sealing.afresh import SealedPages
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.store.sealing import SealingBacklog
from ladderline.pipeline.store.store import Store
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ArchiveError, InputError, NotRatedYet
from ladderline.schemas.events import Archive, Rebuild

if TYPE_CHECKING:
    from ladderline.pipeline.archive.archive import LadderArchive

_POLL_SECONDS = 0.1


def archive_of(config: Config, ladder: str) -> "LadderArchive":
    from ladderline.pipeline.archive.archive import LadderArchive

    return LadderArchive(config.archive, ladder)


def sealed_pages(config: Config, ladder: Ladder) -> Iterable[Page]:
    """Every file is checked first, so that no one takes a part of the history for the whole."""
    if not ladder.notes.sealed:
        return ()
    (archive := archive_of(config, ladder.name)).check_matches(ladder.notes)
    return archive.pages(ladder)


def sealed_histories(config: Config, ladder: Ladder) -> SealedPages | None:
    return partial(archive_of(config, ladder.name).histories, ladder) if ladder.notes.sealed else None


def with_archive(handler: Callable[[Ladder, Any, SealedPages | None], Effect], config: Config) -> Handler:
    """For a command that rates the sealed matches again. After an ArchiveError, it must be redone."""
    return lambda ladder, command: handler(ladder, command, sealed_histories(config, ladder))


async def check_archive_for(command: Archive | Rebuild, store: Store, config: Config) -> None:
    """Before it is sent. A rater cannot refuse a `rebuild` whose files are away, and has to wait for them."""
    if isinstance(command, Archive):
        if not config.archive.url:
            raise InputError("there is no archive; set [archive] url, for the raters too")
    elif (stored := await store.head(command.ladder)) and stored.notes.sealed:
        await asyncio.to_thread(archive_of(config, command.ladder).check_matches, stored.notes)


async def wait_until_archived(store: Store, broker: Broker, receipt: Receipt, patience: float) -> None:
    """For an `archive` command that has been applied. It waits for as long as a rater is at work on it."""
    ladder, at_work = receipt.ladder, time.monotonic()
    while True:
        await broker.homes.refresh()
        unfinished, snapshot = (
            (await SealingBacklog(store).all()).get(ladder),
            broker.homes.snapshots.get(ladder),
        )
        if unfinished and unfinished.problem and unfinished.offset >= receipt.end:
            raise ArchiveError(f"{unfinished.problem}. Rating goes on, and the rater will try again")
        if unfinished:
            at_work = time.monotonic()
        elif snapshot and snapshot.offset >= receipt.end:
            return
        elif time.monotonic() - at_work > patience:
            raise NotRatedYet(
                f"no rater has begun to seal in {patience:g} s; see that they have [archive] url"
            )
        await asyncio.sleep(_POLL_SECONDS)
