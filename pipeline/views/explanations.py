"""Why a score moved, in a player's words. No sentence holds any text of a user's."""

import math
from typing import NamedTuple

from ladderline.pipeline.rating.units import POINTS
from ladderline.schemas.api import HistoryEntry, PlayedMatch
from ladderline.schemas.messages import Position, Why
from ladderline.schemas.model import ModelSettings

_SETTLED_K, _UNSETTLED_K = 25, 70
_WORTH_SAYING = 0.02  # a factor this near 1 is left out of the words, and stays in the arithmetic

_UNCOUNTED = {
    "void": "The operator has voided this match, so it does not count.",
    "banned": "A player in this match is banned, so it does not count.",
    "self_play": "Both sides of this match are now one account, so it does not count.",
}
_COMMANDS = {
    "void": "The operator voided one or more matches, and the history was rated again without them.",
    "correct": "The operator corrected one or more results, and the history was rated again.",
    "ban": "The operator banned one or more players, and the history was rated again without their matches.",
    "merge": "The operator merged two accounts, and the history was rated again.",
    "resort": "Older matches were added, and the history was rated again in order of time.",
    "rebuild": "The operator rebuilt the ladder from its full record.",
    "seed": "The operator brought in a starting rating from elsewhere.",
    "set-floor": "The operator changed the floor.",
    "season": "A season ended.",
    "settings": "The ladder's settings changed.",
}
_REPLAYS = ("void", "correct", "ban", "merge", "resort")


class Move(NamedTuple):
    """The ratings are θ in points: what the score would be with no floor."""

    before: Position
    after: Position
    rating_before: float
    rating_after: float


def of_unrated(match: PlayedMatch) -> list[str]:
    if match.uncounted:
        return [_UNCOUNTED[match.uncounted]]
    return ["This match came to count for this account through a later command, which holds its effect."]


def of_entry(entry: HistoryEntry, move: Move, settings: ModelSettings) -> list[str]:
    if entry.match is None:
        causes = _solve(move, settings) if entry.cause == "solve" else _command(entry.cause)
        return [*causes, *_floor_change(move), *_protection(move)]
    if entry.why:
        words = _match(entry.match, entry.why, entry.k_factor, move, settings)
    else:
        words = ["This result was corrected. The change here is from the result as first reported."]
    if entry.match.uncounted:
        words[:0] = [_UNCOUNTED[entry.match.uncounted], "What follows was undone by that later command."]
    return words + _protection(move)


def _points(amount: float) -> str:
    size = abs(amount)
    return f"{size:.1f} points" if size < 10 else f"{size:.0f} points"


def _match(match: PlayedMatch, why: Why, k: float | None, move: Move, settings: ModelSettings) -> list[str]:
    surprise = why.result - why.score_expected
    words = [
        f"The ratings gave this player a chance of {why.score_expected:.0%}, so the {match.outcome} was "
        f"{abs(surprise):.2f} {'above' if surprise >= 0 else 'below'} the expected result."
    ]
    if abs(why.context_offset) >= 1:
        side = "in their favour" if why.context_offset > 0 else "against them"
        words.append(f"That chance counts the map, races and sides as {_points(why.context_offset)} {side}.")
    if k is not None:
        state = "well settled" if k < _SETTLED_K else "settling" if k < _UNSETTLED_K else "still uncertain"
        words.append(f"Their rating was {state}, so a surprise of 1 was worth {_points(k)}.")
    if why.rematch_weight < 1 - _WORTH_SAYING:
        words.append(f"These two had met recently, so this rematch counted {why.rematch_weight:.0%}.")
    if why.importance != 1:
        words.append(f"The match had an importance of {why.importance:g}.")
    words += _gain(why.gain, move.rating_before, settings)
    if k is not None:
        factors = (f"{f:.2f}" for f in (why.rematch_weight, why.importance, why.gain) if round(f, 2) != 1)
        product = " × ".join([f"{surprise:+.2f}", f"{k:.1f}", *factors])
        words.append(f"Together: {product} = {move.rating_after - move.rating_before:+z.1f}.")
    return words


def _gain(gain: float, rating: float, settings: ModelSettings) -> list[str]:
    """The gain is form times headroom. Only a cause that pushed the way it went is named."""
    if abs(gain - 1) < _WORTH_SAYING:
        return []
    if gain > 1:
        return [f"Good recent form made the change {gain - 1:.0%} larger."]
    headroom = (1 + math.tanh((settings.elite_score - rating) / POINTS / 2)) / 2
    shares = {"poor recent form": headroom - gain, "the slower pace at high ratings": 1 - headroom}
    cause = " and ".join(words for words, share in shares.items() if share > 0.4 * (1 - gain))
    return [f"{cause.capitalize()} made the change {1 - gain:.0%} smaller."]


def _solve(move: Move, settings: ModelSettings) -> list[str]:
    step = move.rating_after - move.rating_before
    words = ["The ladder reviewed everyone's results together, including how past opponents have done since."]
    if abs(step) >= 0.05:
        way = "low" if step > 0 else "high"
        words.append(f"It found this rating too {way}, and moved it {abs(step):.1f} points.")
    if math.isclose(abs(step), settings.max_correction, abs_tol=0.01):
        words.append("That is the most that one review can do.")
    return words


def _command(kind: str) -> list[str]:
    words = [_COMMANDS.get(kind, "The operator changed the ladder.")]
    if kind in _REPLAYS:
        words.append("That can move anyone whose results are linked to those matches.")
    return words


def _floor_change(move: Move) -> list[str]:
    was, now = move.before.floor, move.after.floor
    if was == now:
        return []
    if now is None:
        return [f"The floor of {was} was removed."]
    if was is not None and now < was:
        return [f"The floor was lowered from {was} to {now}."]
    return [f"Tier {move.after.tier} is secured: losses cannot take the score below {now}."]


def _protection(move: Move) -> list[str]:
    floor, words = move.after.floor, []
    step, shown = move.rating_after - move.rating_before, move.after.score - move.before.score
    # The words give the rating's step and the heading the score's, so any difference that shows is explained.
    if f"{step:+z.1f}" != f"{shown:+z.1f}":
        moved = f"the score moved {shown:+z.1f} and not {step:+z.1f}."
        if floor == move.before.floor and floor is not None:
            words.append(f"The floor of {floor} softens changes, so {moved}")
        elif floor != move.before.floor and abs(step) >= 0.05:
            words.append(f"With the change of floor, {moved}")
    if floor is not None and floor - move.rating_after >= 0.05:
        words.append(
            f"Without its floor, the score would be {_points(floor - move.rating_after)} below {floor}. "
            "Those have to be won back before it climbs freely."
        )
    return words
