"""For a matchmaker: many players' skills at once, and pairs or lobbies for a queue."""

import asyncio
import math
import threading
from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from ladderline.pipeline.matchmaking.lobbies import form_matches, opening_window
from ladderline.pipeline.matchmaking.pairing import pair_players
from ladderline.pipeline.matchmaking.tickets import Ticket, check_shape, check_tickets, ticket_error
from ladderline.pipeline.rating.units import ORIGIN, POINTS, to_points
from ladderline.pipeline.rating.weights import PARTY, key_parts
from ladderline.pipeline.views.accounts import accounts_of
from ladderline.pipeline.views.source import Source
from ladderline.schemas.api import Pairs, Queue, Skill
from ladderline.schemas.errors import InputError
from ladderline.schemas.lobbies import QUEUED_PLAYERS, Lobbies, LobbyRequest
from ladderline.schemas.policy import Policy


async def skills(source: Source, ids: Sequence[str]) -> list[Skill]:
    return (await skills_and_accounts(source, ids))[0]


async def skills_and_accounts(source: Source, ids: Sequence[str]) -> tuple[list[Skill], dict[str, int]]:
    unsure = POINTS * math.sqrt(source.frame.settings.initial_variance)
    found = [Skill(player, ORIGIN, unsure, 0, known=False, banned=False) for player in ids]
    known, numbers, rows = await accounts_of(source, ids)
    columns = rows[["skill", "deviation", "matches", "banned"]].tolist()
    for at, (skill, deviation, matches, banned) in zip(known, columns, strict=True):
        found[at] = Skill(ids[at], to_points(skill), POINTS * deviation, matches, known=True, banned=banned)
    return found, {ids[at]: number for at, number in zip(known, numbers, strict=True)}


async def pairs(source: Source, queue: Queue, policy: Policy | None) -> Pairs:
    for player, times in Counter(queue.players).most_common(1):
        if times > 1:
            raise InputError(f"players: {player!r} is listed {times} times")
    found, accounts = await skills_and_accounts(source, queue.players)
    allowed = [player for player in found if not player.banned]
    # Merged ids are one account, which cannot meet itself. The id that has waited longest stands for it.
    distinct: dict[int | str, Skill] = {}
    for skill in allowed:
        distinct.setdefault(accounts.get(skill.player, skill.player), skill)
    made = pair_players({one.player: one.skill for one in distinct.values()}, policy, seed=queue.seed)
    paired = {player for pair in made for player in pair}
    return Pairs(
        list(map(list, made)),
        [one.player for one in allowed if one.player not in paired],
        [one.player for one in found if one.banned],
        policy.recommended.sorting if policy and policy.recommended else 0.0,
    )


async def party_edge(source: Source) -> float:
    """The points that the ladder has learnt a side gains by coming wholly in parties."""
    weights = await source.rows("ladder_weights")
    return POINTS * float(weights["value"][key_parts(weights["key"])[0] == PARTY].sum())


async def lobbies(source: Source, queue: LobbyRequest, policy: Policy | None) -> Lobbies:
    ids = [player for ticket in queue.tickets for player in ticket.players]
    if len(ids) > QUEUED_PLAYERS:
        raise InputError(f"tickets: they hold {len(ids):,} players, and the limit is {QUEUED_PLAYERS:,}")
    check_shape(queue.team_size, queue.sides, queue.roles)
    found, accounts = await skills_and_accounts(source, ids)
    skill_of = {one.player: one.skill for one in found}
    banned = [one.player for one in found if one.banned]
    tickets = [
        Ticket(
            ticket.players if isinstance(ticket.players, dict) else {p: skill_of[p] for p in ticket.players},
            ticket.waited,
            ticket.regions,
            ticket.recent,
            ticket.roles,
        )
        for ticket in queue.tickets
    ]
    check_tickets(tickets, queue.team_size, queue.roles)
    barred, seen = set(banned), set[int | str]()
    waiting, entered = set[int](), []
    for place, ticket in sorted(enumerate(queue.tickets), key=lambda listed: -listed[1].waited):
        own = {accounts.get(player, player) for player in ticket.players}
        if len(own) < len(ticket.players):
            raise ticket_error(place, ticket.players, "it lists one player twice, or two merged ids")
        if barred.isdisjoint(ticket.players):
            waiting.add(place)
            # As in `pairs`, the ticket that has waited longest stands for a merged account.
            if seen.isdisjoint(own):
                entered.append(place)
                seen |= own
    window = opening_window(policy) if queue.window is None else queue.window
    unwanted = threading.Event()

    def stop_if_unwanted() -> None:
        """Ends the search's thread once its caller has been cancelled."""
        if unwanted.is_set():
            raise InputError("the client left before the answer")

    form = partial(
        form_matches,
        [tickets[place] for place in entered],
        queue.team_size,
        queue.sides,
        policy,
        roles=queue.roles,
        max_chance=queue.max_chance,
        window=window,
        doubling_seconds=queue.doubling_seconds,
        party_edge=await party_edge(source),
        seed=queue.seed,
    )
    try:
        made = await asyncio.to_thread(form, on_progress=stop_if_unwanted)
    finally:
        unwanted.set()
    made = [replace(lobby, tickets=sorted(entered[at] for at in lobby.tickets)) for lobby in made]
    return Lobbies(made, sorted(waiting.difference(*(lobby.tickets for lobby in made))), banned, window)
