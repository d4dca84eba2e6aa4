"""What a queue needs of its ladder: who its players are, and how its lobbies' matches went."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ladderline.pipeline.matchmaking.queue.rounds import Entrant
from ladderline.pipeline.rating.tables import NONE, Rows
from ladderline.pipeline.rating.units import POINTS, to_points
from ladderline.pipeline.rating.weights import IN_ROLE, key_parts
from ladderline.pipeline.views.accounts import accounts_of, label_number
from ladderline.pipeline.views.matches import match_ids_of, read_lineups
from ladderline.pipeline.views.queues import skills
from ladderline.pipeline.views.source import Source
from ladderline.schemas.events import SeededPlayer

_OTHER_LADDER = 100.0  # points: how far a skill is taken to differ between two ladders of one game
_WON = {"win": 1.0, "draw": 0.5, "loss": 0.0}


async def _skills_by_role(
    source: Source, players: Rows, roles: Sequence[str]
) -> list[float | Mapping[str, float]]:
    """The one source of a queue's skills. In a role that a player has not played, it is their overall one."""
    overall = to_points(players["skill"].astype(np.float64)).tolist()
    numbers = {role: label_number(source.notes.roles, role) for role in roles}
    if not (any(numbers.values()) and source.frame.settings.role_variance):
        return list(overall)
    found = [dict.fromkeys(roles, skill) for skill in overall]
    # Each player's weights are a linked list. All the lists are followed together, a step to a read.
    owners, rows = np.arange(len(players)), players["last_lasting_weight"]
    while (goes_on := rows != NONE).any():
        owners, weights = owners[goes_on], await source.take("player_weights", rows[goes_on])
        terms, _, labels, _ = key_parts(weights["key"])
        for role, number in numbers.items():
            own = (terms == IN_ROLE) & (labels == number)
            for owner, edge in zip(owners[own].tolist(), weights["value"][own].tolist(), strict=True):
                found[owner][role] += POINTS * edge
        rows = weights["previous"]
    return list(found)


async def entrants(source: Source, ids: Sequence[str], roles: Sequence[str] = ()) -> dict[str, Entrant]:
    """Those of the ids that the ladder knows."""
    known, numbers, rows = await accounts_of(source, ids)
    played = np.flatnonzero(rows["last_appearance"] != NONE)
    last = await source.take("appearances", rows["last_appearance"][played])
    matches = dict(zip(played.tolist(), last[["match", "side"]].tolist(), strict=True))
    accounts, _ = await source.names(numbers)
    by_role = await _skills_by_role(source, rows, roles)
    found = map(Entrant, accounts, by_role, rows["banned"].tolist(), map(matches.get, range(len(rows))))
    return dict(zip([ids[at] for at in known], found, strict=True))


async def banned_among(source: Source, ids: Sequence[str]) -> set[str]:
    known, _, rows = await accounts_of(source, ids)
    return {ids[known[at]] for at in np.flatnonzero(rows["banned"]).tolist()}


async def seeds_from(source: Source, ids: Sequence[str]) -> list[SeededPlayer]:
    """Starts on another ladder, for those of the ids that are known here and not banned."""
    unknown = POINTS * math.sqrt(source.frame.settings.initial_variance)
    seeds = []
    for one in await skills(source, ids):
        if one.known and not one.banned:
            deviation = min(math.hypot(one.deviation, _OTHER_LADDER), max(one.deviation, unknown))
            seeds.append(
                SeededPlayer(one.player, round(one.skill, 1), round(deviation, 1), skill=round(one.skill, 1))
            )
    return seeds


async def latest_match_ids(source: Source, since: int, most: int) -> tuple[dict[int, str], int]:
    """By number, the last `most` of the matches from `since` on; and how many matches the ladder has.

    That count and `since` include the sealed matches, so a seal does not shift them.
    """
    end, sealed = source.length("matches"), source.notes.sealed_matches
    numbers = np.arange(max(since - sealed, end - most, 0), end)
    ids = (await match_ids_of(source, numbers))[1] if len(numbers) else []
    return dict(zip(numbers.tolist(), ids, strict=True)), sealed + end


async def results_for(source: Source, players: Mapping[int, str]) -> dict[int, float]:
    """1, ½ or 0 for the player who is given for each numbered match, if they were in it."""
    lineups = await read_lineups(source, np.array(list(players), np.int64))
    return {
        number: _WON[lineups.outcomes[seat]]
        for at, (number, player) in enumerate(players.items())
        for seat in range(lineups.starts[at], lineups.starts[at + 1])
        if lineups.players[seat].player == player
    }
