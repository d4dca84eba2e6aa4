"""A queue's ladder, as the matchmaker reads and seeds it."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import msgspec

from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.matchmaking.pairing import read_policy
from ladderline.pipeline.matchmaking.queue.rounds import Entrant
from ladderline.pipeline.rating.units import ORIGIN
from ladderline.pipeline.store.queues import StoredQueue
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.views import entrants, queues
from ladderline.pipeline.views.source import NotFound, Source
from ladderline.pipeline.views.stored import view_ladder
from ladderline.schemas.errors import NotReady
from ladderline.schemas.events import Seed, SeededPlayer
from ladderline.schemas.policy import Policy

T = TypeVar("T")

_RESULTS_AT_ONCE = 200  # a busier ladder's are sampled


class QueueLadder:
    """Any read raises NotReady while a ladder cannot be trusted."""

    def __init__(self, name: str, start_from: str | None, store: Store, broker: Broker) -> None:
        self.name, self._start_from, self._store, self._broker = name, start_from, store, broker
        self._encoded_policy: bytes | None = None
        self._policy: Policy | None = None

    async def _view(self, ladder: str, view: Callable[[Source], Awaitable[T]]) -> T | None:
        """None for a ladder that has yet to start."""
        try:
            return await view_ladder(self._store, ladder, view)
        except NotFound:
            return None
        except NotReady:
            # Until a rater has been, Redis cannot tell a new ladder from a lost one. Kafka can.
            await self._broker.homes.refresh()
            if ladder in self._broker.homes.known:
                raise
            return None

    async def entrants(self, ids: Sequence[str], roles: Sequence[str]) -> dict[str, Entrant]:
        """An entrant for every id. A newcomer with a skill on the ladder to start from is seeded with it."""
        found = await self._view(self.name, lambda source: entrants.entrants(source, ids, roles)) or {}
        new = [player for player in ids if player not in found]
        if new and self._start_from:
            seeds = await self._view(self._start_from, lambda source: entrants.seeds_from(source, new)) or []
            if seeds:
                await self._broker.append(self.name, map(self._seed, seeds))
            found |= {seed.id: Entrant(seed.id, seed.rating) for seed in seeds}
        return {player: Entrant(player, ORIGIN) for player in new} | found

    def _seed(self, player: SeededPlayer) -> Seed:
        """One command each, since one who has played meanwhile would spoil it. A repeat is dropped."""
        digest = hashlib.sha256(msgspec.json.encode(player)).hexdigest()[:32]
        return Seed(ladder=self.name, command_id=f"start-{digest}", players=[player])

    async def banned_among(self, ids: Sequence[str]) -> set[str]:
        return await self._view(self.name, lambda source: entrants.banned_among(source, ids)) or set()

    async def advice(self) -> tuple[Policy | None, float]:
        """The simulator's latest policy, and what a party is worth."""
        edge = await self._view(self.name, queues.party_edge) or 0.0
        if (encoded := await self._store.policy(self.name)) != self._encoded_policy:
            self._encoded_policy, self._policy = encoded, read_policy(encoded) if encoded else None
        return self._policy, edge

    async def results(self, queue: StoredQueue, since: int) -> tuple[list[tuple[float, float]], int]:
        """Each favourite's chance and result in the queue's matches from `since` on, and where to go on."""

        async def read(source: Source) -> tuple[list[tuple[float, float]], int]:
            ids, end = await entrants.latest_match_ids(source, since, _RESULTS_AT_ONCE)
            found = zip(ids, await queue.promises(list(ids.values())), strict=True)
            promises = {number: promise for number, promise in found if promise}
            players = {number: promise.player for number, promise in promises.items()}
            won = await entrants.results_for(source, players) if players else {}
            return [(promises[number].chance, result) for number, result in won.items()], end

        with suppress(NotFound):
            return await view_ladder(self._store, self.name, read)
        return [], 0
