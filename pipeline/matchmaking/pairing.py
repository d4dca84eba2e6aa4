"""Pairs the players in a matchmaker's queue as a policy advises."""

import math
from collections.abc import Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

from ladderline.schemas.policy import Health, Island, Mainland, Policy

_BISECTIONS = 14
_CLOSE_ENOUGH = 0.001


def read_policy(message: bytes | str) -> Policy:
    """Reads a `policies` message, or the JSON of `ladderline advise`. Anything else is a ValueError."""
    try:
        return msgspec.json.decode(message, type=Policy)
    except msgspec.DecodeError as error:
        raise ValueError(f"not a policy: {error}") from error


def pair_by_skill(skills: NDArray[np.float64], sorting: float, rng: np.random.Generator) -> NDArray[np.intp]:
    """Rows of two places in `skills`, an even number of them, whose skills correlate by about `sorting`.

    Neighbours are paired along a blurred order of skill. A short queue has distant neighbours, so the
    blur is searched for, not worked out.
    """
    if len(skills) < 4 or sorting <= 0 or np.ptp(skills) < 1e-6:
        return rng.permutation(len(skills)).reshape(-1, 2)
    standard = (skills - skills.mean()) / skills.std(ddof=1)
    blur = rng.standard_normal(len(skills))
    low, high, tried = 0.0, 1.0, []
    for _ in range(_BISECTIONS):
        clarity = (low + high) / 2
        pairs = np.argsort(math.sqrt(clarity) * standard + math.sqrt(1 - clarity) * blur).reshape(-1, 2)
        miss = 1 - float(np.mean(np.diff(standard[pairs]) ** 2)) / 2 - sorting
        tried.append((abs(miss), pairs))
        if abs(miss) < _CLOSE_ENOUGH:
            break
        low, high = (clarity, high) if miss < 0 else (low, clarity)
    return min(tried, key=lambda attempt: attempt[0])[1]


def _standing(skill: NDArray[np.float64], group: Island | Mainland) -> NDArray[np.float64]:
    return (skill - group.mean_skill) / max(group.spread, 1.0)


def _bridges(
    ids: list[str], skills: NDArray[np.float64], health: Health, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """Sends a share of each island's waiting players to whoever stands as high on the mainland."""
    if health.mainland is None:
        return []
    groups = [*health.islands, *health.mending]
    place = {player: number for number, player in enumerate(ids)}
    islanders = [[place.pop(player) for player in group.players if player in place] for group in groups]
    known = place if health.mainland.players is None else health.mainland.players
    partners = np.array([place[player] for player in known if player in place], np.intp)
    standing = _standing(skills[partners], health.mainland)
    pairs: list[tuple[int, int]] = []
    for group, members in zip(groups, islanders, strict=True):
        for player in rng.permutation(members)[: rng.binomial(len(members), health.bridge_share)].tolist():
            if len(pairs) == len(partners):
                return pairs
            nearest = np.abs(standing - _standing(skills[player], group)).argmin()
            standing[nearest] = np.inf
            pairs.append((player, int(partners[nearest])))
    return pairs


def pair_players(
    waiting: Mapping[str, float], policy: Policy | None, *, seed: int | None = None
) -> list[tuple[str, str]]:
    """Pairs the waiting players, given as each id's `skill` in points, longest wait first.

    With an odd number, the last is left to wait. The pairs have the policy's recommended sorting, as
    nearly as the queue allows, after a share of bridge matches, listed first, while the ladder has
    islands. With no policy or no advice yet, they are random. The same `seed` gives the same pairs.
    """
    ids = list(waiting)[: len(waiting) // 2 * 2]
    skills = np.array([waiting[player] for player in ids], np.float64)
    if not np.isfinite(skills).all():
        raise ValueError(f"the skill of {ids[np.isfinite(skills).argmin()]!r} is not a finite number")
    # A stream of its own, in case the caller drew the skills from the same seed.
    (rng,) = np.random.default_rng(seed).spawn(1)
    bridges = _bridges(ids, skills, policy.health, rng) if policy else []
    rest = np.delete(np.arange(len(ids)), np.array(bridges, np.intp).ravel())
    sorting = policy.recommended.sorting if policy and policy.recommended else 0.0
    pairs = [*bridges, *rest[pair_by_skill(skills[rest], sorting, rng)].tolist()]
    return [(ids[a], ids[b]) for a, b in pairs]
