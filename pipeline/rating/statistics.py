"""In-match statistics: each player's form in each, and what the ladder has learnt that form is worth.

They feed the published chance alone, and never a skill or a rating's target, or players would farm them.
"""

import math

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.lineups import seats_of
from ladderline.pipeline.rating.state import Arrays
from ladderline.pipeline.rating.tables import NONE, Row, Rows, View, find, touch
from ladderline.pipeline.rating.weights import STAT_FORM, STAT_WORTH, new_row, recall, weight_key
from ladderline.pipeline.rating.workspace import FIRST_STAT

_WORTH_PRIOR = 0.2
_HEAD_START = 5.0  # matches of average form that a newcomer is credited with
_RATE = 0.01
_LOBBY_SHARE = 0.9  # under 1, so that the level of form cannot wander


@inlined
def statistics_in_use(settings: Row, ladder: Row) -> int:
    return ladder.statistics if settings.statistics else 0


@inlined
def _form(weights: View, player: int, name: int) -> float:
    row = find(weights, weight_key(STAT_FORM, player, name, 0))
    return 0.0 if row == NONE else weights.rows[row].value


@inlined
def recall_statistics(arrays: Arrays, match: Row, lineup: Rows) -> None:
    """Gives each side its form in each statistic, and what that is all worth."""
    settings, work = arrays.settings[0], arrays.work
    for stat in range(statistics_in_use(settings, arrays.ladder[0])):
        worth, key = work.shared[FIRST_STAT + stat], weight_key(STAT_WORTH, 0, stat + 1, 0)
        recall(worth, arrays.ladder_weights, key, _WORTH_PRIOR, settings.context_days, match.played_at)
        for number in range(match.sides):
            side, form = work.sides[number], 0.0
            for at in seats_of(match, work.sides, number):
                form += work.seats[at].weight * _form(arrays.player_weights, lineup[at].player, stat + 1)
            side.stats[stat] = form
            side.by_stats += worth.value * form


@inlined
def learn_forms(ladder: Row, players: Rows, weights: View, lineup: Rows, stats: Rows, weight: float) -> None:
    """`stats` are the match's STAT rows. Each is standardised, and a strong lobby's count for more."""
    seen = 0
    for first in stats:
        name = first.name
        if not name or seen >> name & 1:
            continue
        seen |= 1 << name
        count, total, lobby, squares = 0, 0.0, 0.0, 0.0
        for stat in stats:
            if stat.name == name:
                count, total = count + 1, total + stat.value
                lobby += _form(weights, lineup[stat.seat].player, name)
        for stat in stats:
            if stat.name == name:
                squares += (stat.value - total / count) ** 2
        if not squares > 0:
            continue
        ladder.statistics = max(ladder.statistics, name)
        for stat in stats:
            if stat.name == name:
                number = lineup[stat.seat].player
                player, key = players[number], weight_key(STAT_FORM, number, name, 0)
                row = find(weights, key)
                if row == NONE:
                    player.last_lasting_weight = row = new_row(weights, key, player.last_lasting_weight)
                touch(weights, row)
                form = weights.rows[row]
                shown = (stat.value - total / count) / math.sqrt(
                    squares / count
                ) + _LOBBY_SHARE * lobby / count
                form.value += weight * (shown - form.value) * max(1 / (form.matches + _HEAD_START), _RATE)
                form.matches += weight
