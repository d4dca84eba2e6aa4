"""Puts a ladder's policy together, and keeps it small enough to be one message."""

from collections.abc import Sequence
from itertools import accumulate, takewhile

from msgspec import json
from msgspec.structs import replace

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.matchmaking.advice import recommend, trade_off
from ladderline.pipeline.matchmaking.benchmark import compare_policies
from ladderline.pipeline.matchmaking.estimate import estimate
from ladderline.pipeline.matchmaking.health import check_health, forecast_window, island_numbers
from ladderline.pipeline.matchmaking.ledger import from_ladder
from ladderline.pipeline.matchmaking.recent import Matches, recent_count
from ladderline.schemas.model import ModelSettings
from ladderline.schemas.policy import Health, Island, Policy, Shortfall

ID_BYTES = 600_000  # for the lists of players, which leaves a message under Kafka's default of 1 MiB
_BRIDGE_BYTES = 200_000


def build_policy(
    ladder: str,
    matches: Matches,
    settings: ModelSettings,
    *,
    earlier: Health | None = None,
    window: float | None = None,
    benchmark: bool = True,
) -> Policy:
    """Estimates, advice and health. The forecast is for `window` points, or else the advised window.

    It runs on the ladder's own skills, so the advised one is `ladder_window`.
    """
    count, cost = recent_count(matches, settings.active_days), settings.sort_cost
    policy = Policy(
        ladder=ladder,
        as_of=to_datetime(int(matches.played_at.max())) if len(matches) else None,
        matches=matches.skipped + len(matches),
        recent_matches=count,
        sort_cost=cost,
        health=check_health(matches, count, earlier),
    )
    fit = estimate(matches, count, island_numbers(matches, policy.health.islands))
    if isinstance(fit, Shortfall):
        return replace(policy, shortfall=fit)
    advice = recommend(fit.estimates, cost, fit.replay.best_elo_k())
    arms, gain = compare_policies(fit.estimates, advice.sorting, cost) if benchmark else ([], None)
    window = window or advice.ladder_window or advice.window  # equal skills have no window of their own
    forecast = forecast_window(matches.last(count), fit.estimates, window)
    return replace(
        policy,
        estimates=fit.estimates,
        recommended=advice,
        gain=gain,
        arms=arms,
        trade_off=trade_off(fit.estimates, cost),
        health=replace(policy.health, forecast=forecast),
    )


def _fitting(items: Sequence[object], budget: float) -> int:
    """How many of the first items fit in `budget` bytes of JSON."""
    sizes = accumulate(len(json.encode(item)) + 1 for item in items)
    return sum(1 for _ in takewhile(lambda size: size <= budget, sizes))


def as_message(policy: Policy) -> Policy:
    """Cuts long lists of players short. The mainland is listed only if an island's list is not whole."""
    health = policy.health
    if health.mainland is None:
        return policy
    groups = [*health.islands, *health.mending]
    whole = sum(len(json.encode(group.players)) for group in groups) <= ID_BYTES
    share = ID_BYTES if whole else ID_BYTES / 2 / len(groups)

    def shortened(group: Island) -> Island:
        return replace(
            group,
            players=group.players[: _fitting(group.players, share)],
            bridges=group.bridges[: _fitting(group.bridges, _BRIDGE_BYTES / len(groups))],
        )

    others = health.mainland.players or []
    return replace(
        policy,
        health=replace(
            health,
            islands=list(map(shortened, health.islands)),
            mending=list(map(shortened, health.mending)),
            mainland=replace(
                health.mainland, players=None if whole else others[: _fitting(others, ID_BYTES / 2)]
            ),
        ),
    )


def policy_of(ladder: Ladder, earlier: Health | None = None) -> Policy:
    """The message that a simulator would publish for a ladder in memory."""
    return as_message(build_policy(ladder.name, from_ladder(ladder), ladder.settings, earlier=earlier))
