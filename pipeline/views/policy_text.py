"""A policy in an operator's words: what to set, then why, then the numbers."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import groupby

from ladderline.pipeline.files.tables import Column, safe_text, table_rows
from ladderline.pipeline.matchmaking.advice import window_at
from ladderline.pipeline.matchmaking.theory import waiting
from ladderline.schemas.api import Advice
from ladderline.schemas.policy import (
    Estimates,
    Forecast,
    Gain,
    Health,
    Interval,
    Island,
    Policy,
    Recommendation,
    Shortfall,
)

ARM_TITLES = {
    "in_use": "in use",
    "recommended": "recommended",
    "random": "random pairing",
    "tight": "very tight pairing",
    "elo_32": "Elo with K = 32",
    "filter": "per-player filter",
}
_SMALL_GAIN = 0.01
_SAME_SORTING = 0.05
_SAME_WINDOW = 0.15
_TEAMS = 1.5  # players on a side, on average
_TIGHTEST = 0.99
_SHOWN_ISLANDS = 5
_SHOWN_PLAYERS = 8
_SHOWN_BRIDGES = 5
_WIDTH = 100


def paragraph(*sentences: str) -> list[str]:
    """Wrapped lines and an empty one after them."""
    text = safe_text(" ".join(filter(None, sentences)))
    return [*textwrap.wrap(text, _WIDTH, break_on_hyphens=False, break_long_words=False), ""]


def _table(title: str, rows: Sequence[Mapping[str, object]], columns: Sequence[Column] = ()) -> list[str]:
    return [title, *(f"  {line}" for line in table_rows(map(dict, rows), columns)), ""]


def not_enough(what: str, shortfall: Shortfall) -> list[str]:
    return paragraph(
        f"{what}: not enough matches yet.",
        f"About {shortfall.matches_needed:,} more are needed, because {shortfall.reason}.",
    )


def _range(interval: Interval) -> str:
    return f"{interval.mean:+.3f} (95% interval {interval.low:+.3f} to {interval.high:+.3f})"


def _is_worth_it(gain: Gain) -> bool:
    return gain.over_in_use.low > 0 and gain.over_in_use.mean >= _SMALL_GAIN


def _tightening(now: Estimates, advice: Recommendation) -> float:
    """The advised rise in sorting, or 0 if it is slight. Random pairing is never the tighter."""
    change = advice.sorting - max(now.sorting, 0.0)
    return change if abs(change) >= _SAME_SORTING else 0.0


def _what_to_set(policy: Policy, now: Estimates, advice: Recommendation) -> list[str]:
    """In words that need no manual."""
    whom = "opponents" if now.team_size < _TEAMS else "team-mates and opponents"
    window = f"{whom} within ±{advice.ladder_window:.0f} points of a player's skill"
    today, change = min(max(now.sorting, 0.0), _TIGHTEST), _tightening(now, advice)
    was = f"about ±{window_at(now, today):.0f}" if today >= _SAME_SORTING else "close to random"
    wait = waiting(advice.sorting) / waiting(today)
    if not change or (policy.gain and not _is_worth_it(policy.gain)):
        effect = f"Today's pairing is {was}, which does about as well, so there is no need to change."
    elif change > 0:
        effect = f"Today's pairing is {was}, so matches would be closer, for {wait:.1f} times the wait."
    else:
        effect = f"Today's pairing is {was}, so matches would be less close, for {1 - wait:.0%} less waiting."
    return paragraph(
        f"Set your matchmaker to look for {window}."
        if advice.sorting
        else "Set your matchmaker to take players as they come: ratings know too little to repay a wait.",
        effect,
    )


def _what_else_to_set(policy: Policy, now: Estimates, advice: Recommendation) -> list[str]:
    return paragraph(
        "Then split each lobby into the most even teams, as `form_matches` and `balance-teams` do."
        * (now.team_size >= _TEAMS),
        f"For advice with shorter waits, raise the setting `sort_cost` from {policy.sort_cost:g}; "
        "for closer matches, lower it."
        if advice.sorting
        else f"If closer matches matter more, lower the setting `sort_cost` from {policy.sort_cost:g}.",
        "Ratings set their own pace, so there is nothing to set for them.",
    )


def _pairing_advice(policy: Policy, now: Estimates, advice: Recommendation) -> list[str]:
    change = _tightening(now, advice)
    verdict = "tighter than" if change > 0 else "looser than" if change else "about as tight as"
    elsewhere = advice.sorting and abs(advice.ladder_window / advice.window - 1) >= _SAME_WINDOW
    return paragraph(
        f"In detail, the advice is {verdict} today's pairing:",
        f"a sorting of {advice.sorting:.2f} against {now.sorting:z.2f}, where 0 is random "
        "and 1 pairs only equals.",
        f"On other ratings that have the advised spread, the window is ±{advice.window:.0f}."
        if elsewhere
        else "",
        f"A match here tells as much about a player as {now.duels_a_match:.2g} duels would."
        if abs(now.duels_a_match - 1) > 0.1
        else "",
        "The ladder has islands (see `health`), so these figures are measured within each group."
        if policy.health.islands
        else "",
    )


def _gain_advice(gain: Gain) -> list[str]:
    worth = (
        "The change is worth making:"
        if _is_worth_it(gain)
        else "There is little or nothing to gain by changing:"
    )
    small = gain.over_elo_32.mean < _SMALL_GAIN
    return paragraph(
        worth,
        "in simulation it moves welfare (match quality less the cost of waiting) by "
        f"{_range(gain.over_in_use)}.",
        "At that pairing, tuning K gains little over a fixed K of 32."
        if small
        else f"At that pairing, tuning K and the spread gains {gain.over_elo_32.mean:.3f} over "
        "a fixed K of 32.",
    )


def _rating_advice(now: Estimates, advice: Recommendation) -> list[str]:
    lines = paragraph(
        f"The ladder's skills have an accuracy of {now.ladder_accuracy:.2f} (their "
        "correlation with true skill).",
        f"Skills drift, so equally active players could sustain about {advice.accuracy:.2f} at best.",
    )
    lines += paragraph(
        f"Ratings should move like Elo with K = {advice.elo_k:.0f} and have a spread (standard deviation)",
        f"of {advice.spread:.0f} points; today it is about K = {now.elo_k:.0f} and "
        f"{now.rating_spread:.0f} points.",
        "Plain Elo, whose spread nothing holds, predicts the recent matches best at K = "
        f"{advice.replay_elo_k:.0f}.",
    )
    if not now.drift_known:
        lines += paragraph(
            "How fast skills drift is not yet known. The advised K and the best accuracy depend on it, so",
            "treat them as rough. The window and the spread depend on it much less.",
        )
    return lines


def _estimates_table(policy: Policy, now: Estimates) -> list[str]:
    errors = now.standard_errors
    persistence = f"{now.persistence:.5f} ± {errors.persistence:.5f}" if now.drift_known else "not yet known"
    values = {
        "skill spread, log-odds": f"{now.skill_spread:.3f} ± {errors.skill_spread:.3f}",
        "the same, of those who play": f"{now.pool_spread:.3f}",
        "persistence of skill, a match": persistence,
        "accuracy the results support": f"{now.accuracy:.3f} ± {errors.accuracy:.3f}",
        "sorting in use": f"{now.sorting:.3f} ± {errors.sorting:.3f}",
        "effective players": f"{now.population:,.0f}",
    }
    title = f"Estimates from {policy.recent_matches:,} recent matches, ± one standard error"
    return [title, *(f"  {name:<31}{value}" for name, value in values.items()), ""]


def _trade_off_table(policy: Policy, now: Estimates) -> list[str]:
    rows = [
        {
            "cost of sorting": row.sort_cost,
            "window": f"±{row.ladder_window:.0f}" if row.sorting else "any",
            "at advised spread": f"±{row.window:.0f}" if row.sorting else "any",
            "sorting": row.sorting,
            "match quality": row.match_quality,
            "stronger side wins": row.favourite_wins,
            "wait": f"×{row.wait:.1f}",
            " ": "your setting" if row.sort_cost == policy.sort_cost else " ",
        }
        for row in policy.trade_off
    ]
    specs = ["g", "", "", ".2f", ".2f", ".0%", "", ""]
    columns = [Column(key, spec=spec) for key, spec in zip(rows[0], specs, strict=True)]
    return _table("Match quality against waiting (the wait is a multiple of random pairing's)", rows, columns)


def _arms_table(policy: Policy) -> list[str]:
    rows = [
        {
            "policy": ARM_TITLES[arm.name],
            "K": arm.elo_k,
            "sorting": arm.sorting,
            "accuracy": arm.accuracy.mean,
            "in theory": arm.predicted_accuracy,
            "quality": arm.match_quality.mean,
            "cost": arm.sorting_cost.mean,
            "welfare": arm.welfare.mean,
            "±": arm.welfare.high - arm.welfare.mean,
            "in theory ": arm.predicted_welfare,
        }
        for arm in policy.arms
    ]
    columns = [Column(key, spec=".0f" if key == "K" else "z.3f") for key in rows[0]]
    return _table(
        "Policies, simulated on equally active players of the fitted spread (± is the 95% interval)",
        rows,
        columns,
    )


def advice_lines(policy: Policy, *, numbers: bool = True) -> list[str]:
    now, advice = policy.estimates, policy.recommended
    if now is None or advice is None:
        return not_enough("No advice", policy.shortfall) if policy.shortfall else []
    lines = _what_to_set(policy, now, advice) + _what_else_to_set(policy, now, advice)
    lines += _pairing_advice(policy, now, advice)
    lines += _gain_advice(policy.gain) if policy.gain else []
    lines += _rating_advice(now, advice)
    if numbers:
        lines += _estimates_table(policy, now) + _trade_off_table(policy, now)
        lines += _arms_table(policy) if policy.arms else []
    return lines


def _offset(island: Island) -> str:
    offset = island.offset
    if offset is None:
        return "Too few such matches have been played to tell how far off their ratings are."
    return (
        f"By {offset.matches:,} of those matches, they are {abs(offset.points):.0f} ± "
        f"{offset.standard_error:.0f} "
        f"points {'stronger' if offset.points > 0 else 'weaker'} than their skills say."
    )


def _island_lines(title: str, island: Island, names: Mapping[str, str], numbers: bool) -> list[str]:
    def shown(player: str) -> str:
        return safe_text(names.get(player) or player)

    last = island.last_crossing
    lines = paragraph(
        f"{title}: {island.size:,} players, with a mean skill of {island.mean_skill:.0f}.",
        f"They met the others in {island.crossing_matches or 'none'} of the recent matches,",
        f"and last did so on {last:%Y-%m-%d}." if last else "nor in the earlier ones that were read.",
        _offset(island),
    )
    if not numbers:
        return lines
    return [
        *lines[:-1],
        f"  Most active: {', '.join(map(shown, island.players[:_SHOWN_PLAYERS]))}",
        "  Bridge matches to play (in a team game, each brings team-mates from their own group):",
        *(
            f"    {' v '.join(map(shown, bridge.players))}  (percentile "
            f"{bridge.percentile:.0f} of each group)"
            for bridge in island.bridges[:: max(1, len(island.bridges) // _SHOWN_BRIDGES)]
        ),
        "",
    ]


def _forecast_lines(forecast: Forecast) -> list[str]:
    def after(half_life: float | None) -> str:
        return f"more than {forecast.horizon:,.0f}" if half_life is None else f"about {half_life:,.0f}"

    return paragraph(
        f"With a window of ±{forecast.window:,.0f} points for everyone,",
        "no gap in ratings should cut a group off."
        if forecast.split_at is None
        else f"the ladder would split near {forecast.split_at:.0f}.",
        f"Players' own rating errors would halve in {after(forecast.error_half_life)} matches each.",
        "If all the ratings were too close together or too far apart, that error would halve in",
        f"{after(forecast.stretch_half_life)}.",
    )


def health_lines(
    health: Health, names: Mapping[str, str] | None = None, *, numbers: bool = True
) -> list[str]:
    if health.shortfall:
        lines = not_enough("No search for islands", health.shortfall)
    elif health.islands:
        count = len(health.islands)
        lines = paragraph(
            "The ladder has split: "
            f"{'one group hardly meets' if count == 1 else f'{count} groups hardly meet'}",
            "the rest, so ratings cannot be compared between them.",
            "To mend it, have an island's players meet the others in",
            f"{health.bridge_share:.0%} of their matches.",
        )
    else:
        lines = paragraph(
            f"There are no islands: no sizeable group among the {health.recent_players:,} players of",
            f"the last {health.recent_matches:,} matches is cut off from the rest.",
        )
    groups = [(f"Island {number}", island) for number, island in enumerate(health.islands, 1)]
    groups += [("A former island still needs bridges", island) for island in health.mending]
    for title, island in groups[:_SHOWN_ISLANDS]:
        lines += _island_lines(title, island, names or {}, numbers)
    if len(groups) > _SHOWN_ISLANDS:
        lines += paragraph(f"`health --format json` lists the other {len(groups) - _SHOWN_ISLANDS}.")
    if numbers and health.forecast:
        lines += _forecast_lines(health.forecast)
    if numbers and health.gaps:
        lines += [
            "Ranges of skill that nobody is in (a description, not a fault)",
            *(
                f"  {gap.low:.0f} to {gap.high:.0f}: {gap.players_below:,} players below, "
                f"{gap.players_above:,} above"
                for gap in health.gaps
            ),
            "",
        ]
    return lines


def describe_policy(policy: Policy) -> str:
    """The advice and the health in plain words, without the tables. It is safe to print."""
    return "\n".join(
        [*advice_lines(policy, numbers=False), *health_lines(policy.health, numbers=False)]
    ).rstrip()


def _paragraphs(lines: list[str]) -> list[str]:
    return [" ".join(run) for filled, run in groupby(lines, bool) if filled]


def advice_of(policy: Policy) -> Advice:
    """The same words as paragraphs, for the ladder page."""
    return Advice(
        _paragraphs(advice_lines(policy, numbers=False)),
        _paragraphs(health_lines(policy.health, numbers=False)),
    )
