"""The simulator: reads the end of a ladder's history from Redis, and publishes its policy."""

import asyncio
import logging
from typing import NamedTuple

import msgspec
import numpy as np

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.matchmaking.ledger import from_rows, tail_of
from ladderline.pipeline.matchmaking.policy import as_message, build_policy
from ladderline.pipeline.matchmaking.recent import TAIL, Matches
from ladderline.pipeline.rating.lineups import appearance_range
from ladderline.pipeline.store.changed import Changed
from ladderline.pipeline.store.reader import StoredLadder, Superseded
from ladderline.pipeline.store.store import Store
from ladderline.schemas.model import ModelSettings
from ladderline.schemas.policy import Health, Policy
from ladderline.workers import metrics
from ladderline.workers.periodic import Job, run_periodic
from ladderline.workers.process import Process

_log = logging.getLogger(__name__)


class RecentPlay(NamedTuple):
    matches: Matches
    settings: ModelSettings
    names: list[str]  # display names, in the order of `matches.players`
    earlier: Health | None  # from the latest policy


async def read_tail(stored: StoredLadder, store: Store) -> RecentPlay:
    """At most TAIL appearances, and of the players only those who are in them."""
    rows = tail_of(await stored.rows("matches", max(0, stored.length("matches") - TAIL // 2)))
    appearances, skipped = (
        await stored.rows("appearances", *appearance_range(rows)),
        stored.length("matches") - len(rows),
    )
    numbers, appearances["player"] = np.unique(appearances["player"], return_inverse=True)
    ids, names = await stored.names(numbers.tolist())
    latest = await store.policy(stored.name)
    return RecentPlay(
        from_rows(rows, appearances, ids, skipped, stored.notes.sorted_matches),
        stored.notes.settings,
        names,
        msgspec.json.decode(latest, type=Policy).health if latest else None,
    )


def _players_named(health: Health) -> list[str]:
    groups = [*health.islands, *health.mending]
    return [
        *(player for group in groups for player in group.players),
        *(player for group in groups for bridge in group.bridges for player in bridge.players),
        *(health.mainland.players or [] if health.mainland else []),
    ]


async def _visit(stored: StoredLadder, store: Store, broker: Broker) -> None:
    matches, settings, _, earlier = await read_tail(stored, store)
    with metrics.POLICY_SECONDS.time():
        policy = await asyncio.to_thread(
            lambda: as_message(build_policy(stored.name, matches, settings, earlier=earlier))
        )
    if None in await stored.numbers(_players_named(policy.health)):
        raise Superseded  # a player was erased meanwhile, and must not be named again
    encoded = msgspec.json.encode(policy)
    await broker.publish_policy(stored.name, encoded)
    await store.save_policy(stored.name, encoded)
    await Changed(store).mark([stored.name])  # for the survey
    _log.info("published the policy of ladder %r at %d matches", stored.name, policy.matches)


def _version(stored: StoredLadder) -> str | None:
    """Changes with matches, commands and settings. A solve moves no skill, so it changes no policy."""
    if not (stored.length("matches") or stored.notes.sealed):
        return None
    settings = stored.notes.settings
    lengths = f"{stored.length('matches')}:{stored.length('audit')}"
    return f"{stored.summary.generation}:{lengths}:{settings.sort_cost}:{settings.active_days}"


async def run_simulator(process: Process) -> None:
    await run_periodic(process, Job(process.config.simulator.interval_seconds, _version, _visit))
