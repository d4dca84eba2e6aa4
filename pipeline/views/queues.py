"""For a matchmaker: many players' skills at once, and pairs for a queue."""

import math
from collections import Counter
from collections.abc import Sequence

from ladderline.pipeline.matchmaking.pairing import pair_players
from ladderline.pipeline.rating.units import ORIGIN, POINTS, to_points
from ladderline.pipeline.views.accounts import accounts_of
from ladderline.pipeline.views.source import Source
from ladderline.schemas.api import Pairs, Queue, Skill
from ladderline.schemas.errors import InputError
from ladderline.schemas.policy import Policy


async def skills(source: Source, ids: Sequence[str]) -> list[Skill]:
    return (await _skills_and_accounts(source, ids))[0]


async def _skills_and_accounts(source: Source, ids: Sequence[str]) -> tuple[list[Skill], dict[str, int]]:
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
    found, accounts = await _skills_and_accounts(source, queue.players)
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
