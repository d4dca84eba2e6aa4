"""Why a rating moved and why a tier is held, in a player's words.

No sentence holds any text of a player's or a game server's. Every change in them is one of the entry's
`figures`, so that they add up as they are shown.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ladderline.pipeline.rating.rules import Rules
from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.answers.matches import Figures, PlayedMatch
from ladderline.schemas.answers.players import HistoryEntry
from ladderline.schemas.messages import Placement, PlayerRow, Position, Why
from ladderline.schemas.model import ModelSettings

_UNCERTAIN = 100  # points of deviation
_WORTH_SAYING = 0.02  # a factor this near 1 is left out
_LEAST_HEADROOM = 0.1  # below this, the stored gain is too coarse to tell form from
_USUAL_CATCH_UP = 2  # times the result's points at most, but for placement after a soft reset

_UNCOUNTED = {
    "void": "The operator has voided this match, so it does not count.",
    "banned": "A player in this match is banned, so it does not count.",
    "self_play": "Two players in this match are now one account, so it does not count.",
    "unrated": "This match was unrated, so it does not count.",
}
_REPLAYS = {
    "void": "The operator voided one or more matches, and the history was rated again without them.",
    "correct": "The operator corrected one or more results, and the history was rated again.",
    "ban": "The operator banned one or more players, and the history was rated again without their matches.",
    "unban": "The operator took a ban back, and the history was rated again with those players' matches.",
    "merge": "The operator merged two accounts, and the history was rated again.",
    "unmerge": "The operator took a merge back, and the history was rated again with the accounts apart.",
    "resort": "Older matches were added, and the history was rated again in order of time.",
}
_COMMANDS = {
    "rebuild": "The operator rebuilt the ladder from its full record.",
    "rerate": "The imported history was rated again as a whole.",
    "upgrade": "The ladder was upgraded, and its history was rated again.",
    "seed": "The operator brought in a starting rating from elsewhere.",
    "set-floor": "The operator changed the floor.",
    "season": "A season ended.",
    "settings": "The ladder's settings changed.",
}


class Occasion(NamedTuple):
    """What a match's explanation needs to know of the ladder's past."""

    settings: ModelSettings  # as they were
    after_soft_reset: bool
    revised: bool  # whether its chance, context and rematch weight may be a later replay's


def ordinal(place: int) -> str:
    suffix = "th" if place % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{suffix}"


def of_tier(row: PlayerRow, rules: Rules) -> str:
    """One sentence: why the player holds their tier, and at what rating the next begins."""
    tier, rating = row.tier_name, math.floor(row.rating)
    if row.placement:
        left = row.placement.of - row.placement.played
        matches = f"{left:,} more placement match{'es' * (left != 1)}"
        if tier is None:
            return f"They will get the tier of their rating after {matches}."
        if row.peak is None or _is_above(tier, row.peak, rules):
            return f"They were granted {tier}, and can earn a higher tier after {matches}."
        return f"Their peak of {math.floor(row.peak)} earned {tier}, and can rise again after {matches}."
    earned_by = row.rating if row.peak is None or not rules.settings.non_demotion else row.peak
    if _is_above(tier, earned_by, rules):
        held = f"They were granted {tier}, which they keep at their rating of {rating}"
    elif not rules.settings.non_demotion:
        held = f"Tiers here follow the rating, and their {rating} lies in {tier}"
    elif row.peak is None:
        held = f"They have no peak yet, so they show {tier}, where their rating of {rating} lies"
    else:
        held = f"Their peak of {math.floor(row.peak)} earned {tier}"
        held += f", which they keep although their rating is now {rating}" * row.protected
    if row.promotion_at is None:
        return f"{held}; there is no higher tier."
    return f"{held}; {row.next_tier_name} begins at a rating of {row.promotion_at:.0f}."


def _is_above(tier: str | None, points: float, rules: Rules) -> bool:
    """Whether the tier is above the one that these points lie in."""
    return tier is not None and tier != rules.tier_names[0] and points < rules.tiers[tier]


def of_match(entry: HistoryEntry, match: PlayedMatch, rules: Rules, occasion: Occasion) -> list[str]:
    before, after, figures = entry.before, entry.after, entry.figures
    words = [_UNCOUNTED[match.uncounted]] if match.uncounted else []
    if not (before and after and figures):
        return words or [
            "This match came to count for this account through a later command, which holds its effect."
        ]
    if words:
        words.append("The change of rating that follows was undone by that later command.")
    if why := entry.why:
        words += _result(match, why, figures, revised=occasion.revised)
        words += _size(match, why, before, occasion)
        words += _catching_up(why, figures, entry.placement, occasion)
    else:
        words.append("This result was corrected. Whatever that changed afterwards has its own entry.")
    if entry.placement:
        words.append(f"This was placement match {entry.placement.played} of {entry.placement.of}.")
    return [*words, *_tier_after_match(entry, before, after, rules), *_protection(after, figures, rules)]


def _percent(share: float) -> str:
    return "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _result(match: PlayedMatch, why: Why, figures: Figures, *, revised: bool) -> Iterator[str]:
    """The points are the ledger's. After a replay the chance may not be, and is not given as their cause."""
    who, worth = "their side" if match.team_mates else "this player", f"worth {figures.for_result:+z.1f}"
    if match.own.left:
        yield "They left the match, which counts as a loss to every other side."
    if match.sides == 2:
        odds, result = f"{who} had a chance of {_percent(why.expected)}", f"the {match.outcome}"
    else:
        odds = f"{who} was expected to beat {_percent(why.expected)} of the other sides"
        result = f"{_finish(match)}, which beat {_percent(why.result)}{_ties(match)},"
    if not revised:
        yield f"{odds.capitalize()}, so {result} was {worth}."
    else:
        yield f"At the time, {result} was {worth}."
        if match.uncounted:
            return
        yield f"By the history as it now stands, {odds}."
    if abs(why.context_offset) >= 1:
        way = "in their favour" if why.context_offset > 0 else "against them"
        points = f"{abs(why.context_offset):.0f} point{'s' * (abs(why.context_offset) >= 1.5)}"
        yield f"That counts {_context(match)} as {points} {way}."
    if abs(why.heroes) >= 1:
        yield f"The heroes picked were worth {why.heroes:+.0f} to their side, by what was known at the time."


def _finish(match: PlayedMatch) -> str:
    return "leaving" if match.own.left else f"coming {ordinal(match.own.place)} of {match.sides}"


def _ties(match: PlayedMatch) -> str:
    is_tied = not match.own.left and any(one.place == match.own.place for one in match.opponents)
    return " with a tie as half" * is_tied


def _context(match: PlayedMatch) -> str:
    """A map is named only if the match had one, and races likewise. Anything else is the sides' doing."""
    races = any(one.race for one in (match.own, *match.team_mates, *match.opponents))
    named = ["map"] * bool(match.map) + ["races"] * races
    return f"the {', '.join(named)} and sides" if named else "the sides"


def _size(match: PlayedMatch, why: Why, before: Position, occasion: Occasion) -> Iterator[str]:
    """What made the result worth more or less than usual."""
    own, weight = match.own, why.rematch_weight
    if weight < 1 - _WORTH_SAYING and occasion.revised:
        yield f"The same players had met recently, so this rematch now has a weight of {weight:.0%}."
    elif weight < _WORTH_SAYING:
        yield "The same players had just met many times, so it counted only for how it broke their pattern."
    elif weight < 1 - _WORTH_SAYING:
        yield f"The same players had met recently, so this rematch had a weight of {weight:.0%}."
    if why.importance != 1:
        yield f"The match had an importance of {why.importance:g}."
    if not why.for_result:
        return
    if before.deviation >= _UNCERTAIN:
        yield "Their rating was still uncertain, so a result moved it further."
    # A leaver answers for the whole match, and shares count only within a side.
    if not own.left and any(own.share < (1 if mate.left else mate.share) for mate in match.team_mates):
        yield f"They played {_percent(own.share)} of the match, and so had less at stake."
    relieved = why.for_result < 0 and occasion.settings.leaver_relief and not own.left
    if relieved and any(mate.left for mate in match.team_mates):
        yield "A team-mate left, so the result cost less."
    yield from _gain(why.gain, before.rating, occasion.settings)


def _gain(gain: float, rating: float, settings: ModelSettings) -> Iterator[str]:
    """The gain is headroom times form, and times what the settings give a veteran or a breakout."""
    headroom = (1 + math.tanh((settings.elite_score - rating) / POINTS / 2)) / 2
    if headroom <= 1 - _WORTH_SAYING:
        yield f"The slower pace at high ratings made the result worth {_percent(1 - headroom)} less."
    if headroom > _LEAST_HEADROOM and abs(more := gain / headroom - 1) >= _WORTH_SAYING:
        cause = "Good recent form" if more > 0 else "Poor recent form"
        if settings.veteran_gain != 1 or settings.breakout_gain < 1:
            cause = "Their form and experience"
        yield f"{cause} made the result worth {abs(more):.0%} {'more' if more > 0 else 'less'}."


def _catching_up(
    why: Why, figures: Figures, placement: Placement | None, occasion: Occasion
) -> Iterator[str]:
    if not figures.catch_up:
        return
    pace = "at each match"
    # A newcomer's placement has the usual pace. Its length tells it apart, or else a step past that pace.
    if placement and occasion.after_soft_reset:
        is_fast = (
            why.catch_up * why.for_result > 0
            and abs(why.catch_up) > _USUAL_CATCH_UP * abs(why.for_result) + 0.01
        )
        if is_fast or placement.of != occasion.settings.provisional_matches:
            yield "A soft reset had pulled ratings toward the middle, but kept what earlier results showed."
        if is_fast:
            pace = "faster in the placement matches that follow"
    way = "above" if figures.catch_up > 0 else "below"
    yield f"Their results as a whole place them {way} their rating, which catches up {pace}."
    yield (
        f"Together: {figures.for_result:+z.1f} for the result and {figures.catch_up:+z.1f} catching up "
        f"make {figures.change:+z.1f}."
    )


def _tier_after_match(entry: HistoryEntry, before: Position, after: Position, rules: Rules) -> Iterator[str]:
    if entry.promoted:
        yield f"It earned the tier {after.tier_name}."
    elif after.tier_name != before.tier_name:
        cause = "They had no peak yet" if rules.settings.non_demotion else "Tiers here follow the rating"
        yield f"{cause}, so the tier fell from {before.tier_name} to {after.tier_name}."


def of_command(kind: str, before: Position, after: Position, figures: Figures, rules: Rules) -> list[str]:
    words = [_REPLAYS.get(kind) or _COMMANDS.get(kind, "The operator changed the ladder.")]
    if kind in _REPLAYS:
        words.append("That can move anyone whose results are linked to those matches.")
    elif kind == "season" and figures.change:
        words.append("Ratings were pulled toward the middle, and catch up again as players play.")
    if before.peak is not None and after.peak is None:
        words.append(f"The peak of {math.floor(before.peak)} was cleared.")
    elif before.peak is not None and after.peak is not None:
        was, now = math.floor(before.peak), math.floor(after.peak)
        words += [f"The peak went from {was} to {now}."] * (was != now)
    if before.tier_name != after.tier_name and after.tier_name:
        words.append(f"The tier became {after.tier_name}.")
    elif before.floor != after.floor:
        words.append(
            f"The floor of {before.floor} was removed."
            if after.floor is None
            else f"The floor became {after.floor}."
        )
    return [*words, *_protection(after, figures, rules)]


def _protection(after: Position, figures: Figures, rules: Rules) -> Iterator[str]:
    if after.floor is None:
        return
    if rules.settings.rank_by == "score" and figures.score_change != figures.change:
        yield (
            f"The floor of {after.floor} holds the score up, so it moved {figures.score_change:+z.1f} "
            f"and not {figures.change:+z.1f}."
        )
    if _is_above(after.tier_name, after.rating, rules):
        kept = f"The rating was under the start of {after.tier_name}"
        if after.peak is None or _is_above(after.tier_name, after.peak, rules):
            yield f"{kept}, but that tier had been granted."
        else:
            yield f"{kept}, but their peak of {math.floor(after.peak)} kept that tier."
