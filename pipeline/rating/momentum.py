"""Momentum: how recent form sets the size of a player's live step."""

from ladderline.pipeline.compiled import inlined
from ladderline.pipeline.rating.tables import Row
from ladderline.pipeline.rating.units import ORIGIN, POINTS, logistic


@inlined
def gain_and_damping(player: Row, settings: Row) -> tuple[float, float]:
    """k and λ_damp, from the player's state before the match."""
    veteran = (
        player.matches >= settings.veteran_matches and POINTS * player.deviation < settings.veteran_deviation
    )
    breakout = player.form >= (settings.veteran_breakout_form if veteran else settings.breakout_form)
    swing = 2 * logistic(2 * player.form) - 1  # tanh ψ, which this way takes half the time
    mood = 1 + (settings.hot_gain if player.form >= 0 else settings.cold_gain) * swing
    headroom = logistic((settings.elite_score - ORIGIN) / POINTS - player.rating)
    if breakout:
        return mood * headroom * settings.breakout_gain, settings.breakout_damping
    return mood * headroom * (settings.veteran_gain if veteran else 1.0), settings.damping
