"""The solver: reads a ladder from Redis, solves it, and sends the corrections through the log."""

import asyncio
import logging
import secrets
import time
from collections import deque

from ladderline.pipeline.broker.broker import Broker, Receipt
from ladderline.pipeline.client.delivery import wait_until_rated
from ladderline.pipeline.ladder.solves.parts import TABLES, Plan, Snapshot
from ladderline.pipeline.ladder.state.order import is_old
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.store.reader import StoredLadder
from ladderline.pipeline.store.shifts import Shifts
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.store.writer import PARTS_A_CALL
from ladderline.schemas.errors import InputError, ServiceError
from ladderline.schemas.events import Solve
from ladderline.workers import metrics
from ladderline.workers.monitoring.solves import describe_solve, note_solve
from ladderline.workers.periodic import Job, run_periodic
from ladderline.workers.process import Process

_POLL_SECONDS, _POLLS_A_PART = 0.005, 20  # so a solve still ends while the rater is away or behind
_REST_SECONDS, _BUSY_SECONDS = 0.025, 0.5
_RUNS_AHEAD = 2  # the rater reads one run from Kafka while it applies the one before
_TRIES = 3

_log = logging.getLogger(__name__)


async def _read(stored: StoredLadder) -> Snapshot:
    tables = {table: await stored.rows(table) for table in TABLES}
    state = State(stored.notes.settings, tables)
    return Snapshot(stored.name, stored.progress, state, await stored.rows("opening_players"))


async def _solve(stored: StoredLadder, store: Store, broker: Broker) -> tuple[Receipt, list[Solve]]:
    """Publishes nothing, and raises, if the anchors' PageRank does not converge."""
    with metrics.SOLVE_SECONDS.time():
        snapshot = await _read(stored)
        plan, (ids, _) = await asyncio.gather(
            asyncio.to_thread(Plan, snapshot, secrets.token_hex(12)),
            stored.names(range(len(snapshot.state.players))),
        )
    plan.ids, note = ids, describe_solve(snapshot, plan)
    del snapshot  # it is many times the size of the plan, and sending may take minutes
    receipt, parts = await _send(plan, stored, store, broker)
    note.sent_at = time.time()
    await note_solve(store, stored.name, note)
    _log.info("solved ladder %r at %d matches, in %d parts", stored.name, parts[0].matches, len(parts))
    return receipt, parts


async def _send(
    plan: Plan, stored: StoredLadder, store: Store, broker: Broker
) -> tuple[Receipt, list[Solve]]:
    """Only just ahead of the rater. While matches are arriving too, one part at a time and with rests."""
    parts: list[Solve] = []
    receipts: deque[Receipt] = deque(maxlen=_RUNS_AHEAD)
    matches, run, busy_until = stored.length("matches"), 1, 0.0
    while True:
        parts += plan[which := slice(len(parts), len(parts) + run)]
        receipts.append(await broker.append(stored.name, parts[which]))
        if len(parts) == len(plan):
            return receipts[-1], parts
        for _ in range(_POLLS_A_PART * run):
            now = await store.ladder(stored.name)
            if now is None or now.progress.offset >= receipts[-1 if run == 1 else 0].end:
                break
            await asyncio.sleep(_POLL_SECONDS)
        if now and now.length("matches") > matches:
            matches, busy_until = now.length("matches"), time.monotonic() + _BUSY_SECONDS
            await asyncio.sleep(_REST_SECONDS)
        run = 1 if time.monotonic() < busy_until else PARTS_A_CALL


async def solve_now(store: Store, broker: Broker, ladder: str) -> list[Solve]:
    """Solves whether or not it is due, and returns once the corrections are applied."""
    async with Shifts(store, "solver").lease(ladder, wait=True):
        for _ in range(_TRIES):
            sent = await store.read(ladder, lambda stored: _solve(stored, store, broker))
            if sent is None:
                raise InputError(f"ladder {ladder!r} has no matches yet")
            receipt, parts = sent
            await wait_until_rated(store, broker, receipt)
            now = await store.ladder(ladder)
            if now and now.progress.revision > parts[0].revision:
                only_newer_matches_wait = now.length("matches") > parts[0].matches
                if only_newer_matches_wait or not now.progress.unsolved:
                    return parts
    raise ServiceError("the rater dropped each solve: commands overtook it, or see `ladderline tail rejects`")


def _version(stored: StoredLadder) -> str | None:
    """The offset moves when the rater drops a solve too, and stays while the rater is away."""
    return f"{stored.summary.generation}:{stored.progress.offset}" if stored.progress.unsolved else None


async def _is_being_backfilled(stored: StoredLadder, store: Store) -> bool:
    """Old matches distort a ladder until it is re-sorted, and a solve then would set floors for good."""
    count = stored.length("matches")
    latest = await stored.rows("matches", max(count - 1, 0))
    if count == stored.notes.sorted_matches or not is_old(latest["played_at"][0], stored.summary.clock):
        return False
    await asyncio.sleep(1)
    now = await store.ladder(stored.name)
    return now is None or now.progress.offset != stored.progress.offset


async def _visit(stored: StoredLadder, store: Store, broker: Broker) -> None:
    if not await _is_being_backfilled(stored, store):
        await _solve(stored, store, broker)


async def run_solver(process: Process) -> None:
    await run_periodic(process, Job(process.config.solver.interval_seconds, _version, _visit))
