"""Why a rating moved, in a player's words. No sentence holds any text of a player's or a game server's.

Every change in them is one of the entry's `figures`, so that they add up as they are shown.
"""

import math
from collections.abc import Iterator

from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.api import Figures, HistoryEntry, PlayedMatch
from ladderline.schemas.messages import Position, Why
from ladderline.schemas.model import ModelSettings

_UNCERTAIN = 100  # points of deviation
_WORTH_SAYING = 0.02  # a factor this near 1 is left out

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


def ordinal(place: int) -> str:
    suffix = "th" if place % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{suffix}"


def of_entry(entry: HistoryEntry, settings: ModelSettings) -> list[str]:
    match, before, after, figures = entry.match, entry.before, entry.after, entry.figures
    words = [_UNCOUNTED[match.uncounted]] if match and match.uncounted else []
    if not (before and after and figures):
        return words or [
            "This match came to count for this account through a later command, which holds its effect."
        ]
    if match is None:
        return [
            *_command(entry.cause, figures),
            *_floor_change(before, after),
            *_protection(after, figures, settings),
        ]
    if words:
        words.append("What follows was undone by that later command.")
    if why := entry.why:
        words += [*_result(match, why, figures), *_size(match, why, before, settings)]
        words += _catching_up(figures, placing=entry.placement is not None)
    else:
        words.append("This result was corrected. The change here is from the result as first reported.")
    if entry.placement:
        words.append(f"This was placement match {entry.placement.played} of {entry.placement.of}.")
    if entry.promoted:
        words.append(f"It earned the tier {after.tier_name}.")
    return [*words, *_protection(after, figures, settings)]


def _percent(share: float) -> str:
    return "under 1%" if 0 < share <= 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _result(match: PlayedMatch, why: Why, figures: Figures) -> Iterator[str]:
    who, worth = "Their side" if match.team_mates else "This player", f"worth {figures.for_result:+z.1f}"
    if match.own.left:
        yield "They left the match, which counts as a loss to every other side."
    if match.sides == 2:
        yield f"{who} had a chance of {_percent(why.expected)}, so the {match.outcome} was {worth}."
    else:
        came = "leaving" if match.own.left else f"coming {ordinal(match.own.place)} of {match.sides}"
        yield (
            f"{who} was expected to beat {_percent(why.expected)} of the other sides, "
            f"so {came}, which beat {why.result:.0%}, was {worth}."
        )
    if abs(why.context_offset) >= 1:
        way = "in their favour" if why.context_offset > 0 else "against them"
        points = f"{abs(why.context_offset):.0f} point{'s' * (abs(why.context_offset) >= 1.5)}"
        yield f"That counts {_context(match)} as {points} {way}."


def _context(match: PlayedMatch) -> str:
    """A map is named only if the match had one, and races likewise. Anything else is the sides' doing."""
    races = any(one.race for one in (match.own, *match.team_mates, *match.opponents))
    named = ["map"] * bool(match.map) + ["races"] * races
    return f"the {', '.join(named)} and sides" if named else "the sides"


def _size(match: PlayedMatch, why: Why, before: Position, settings: ModelSettings) -> Iterator[str]:
    """What made the result worth more or less than usual."""
    if before.deviation >= _UNCERTAIN:
        yield "Their rating was still uncertain, so a result moved it further."
    if match.own.share < 1:
        yield f"They played {_percent(match.own.share)} of the match, and so had less at stake."
    relieved = why.for_result < 0 and settings.leaver_relief and not match.own.left
    if relieved and any(mate.left for mate in match.team_mates):
        yield "A team-mate left, so the result cost less."
    if why.rematch_weight < _WORTH_SAYING:
        yield "The same players had just met many times, so it counted only for how it broke their pattern."
    elif why.rematch_weight < 1 - _WORTH_SAYING:
        yield f"The same players had met recently, so this rematch counted {why.rematch_weight:.0%}."
    if why.importance != 1:
        yield f"The match had an importance of {why.importance:g}."
    yield from _gain(why.gain, before.rating, settings)


def _gain(gain: float, rating: float, settings: ModelSettings) -> Iterator[str]:
    """The gain is form times headroom. Only a cause that pushed the way it went is named."""
    if gain >= 1 + _WORTH_SAYING:
        yield f"Good recent form made the result worth {gain - 1:.0%} more."
    elif gain <= 1 - _WORTH_SAYING:
        headroom = (1 + math.tanh((settings.elite_score - rating) / POINTS / 2)) / 2
        shares = {"poor recent form": headroom - gain, "the slower pace at high ratings": 1 - headroom}
        cause = " and ".join(words for words, share in shares.items() if share > 0.4 * (1 - gain))
        yield f"{cause.capitalize()} made the result worth {1 - gain:.0%} less."


def _catching_up(figures: Figures, *, placing: bool) -> Iterator[str]:
    if figures.catch_up:
        way = "above" if figures.catch_up > 0 else "below"
        pace = "quickly during placement" if placing else "at each match"
        yield f"Their results as a whole place them {way} their rating, which catches up {pace}."
        yield (
            f"Together: {figures.for_result:+z.1f} for the result and {figures.catch_up:+z.1f} catching up "
            f"make {figures.change:+z.1f}."
        )


def _command(kind: str, figures: Figures) -> Iterator[str]:
    yield _REPLAYS.get(kind) or _COMMANDS.get(kind, "The operator changed the ladder.")
    if kind in _REPLAYS:
        yield "That can move anyone whose results are linked to those matches."
    elif kind == "season" and figures.change:
        yield "Every rating was pulled toward the middle. Placement matches bring it back quickly."


def _floor_change(before: Position, after: Position) -> Iterator[str]:
    was, now = before.floor, after.floor
    if now is None and was is not None:
        yield f"The floor of {was} was removed."
    elif now is not None and was is not None and now < was:
        yield f"The floor was lowered from {was} to {now}."
    elif now != was:
        yield f"A floor of {now} now protects the tier {after.tier_name}."


def _protection(after: Position, figures: Figures, settings: ModelSettings) -> Iterator[str]:
    if after.floor is None:
        return
    if settings.rank_by == "score" and figures.score_change != figures.change:
        yield (
            f"The floor of {after.floor} holds the score up, so it moved {figures.score_change:+z.1f} "
            f"and not {figures.change:+z.1f}."
        )
    if figures.after < after.floor:
        yield (
            f"The rating is {after.floor - figures.after:.1f} under the floor of {after.floor}, "
            f"which protects the tier {after.tier_name}."
        )
