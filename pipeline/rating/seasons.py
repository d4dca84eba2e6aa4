"""What the start of a season does to the engine's state."""

import numpy as np

from ladderline.pipeline.rating.context import reset_context
from ladderline.pipeline.rating.state import State
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.model import ModelSettings


def is_settled(players: Rows, settings: ModelSettings) -> np.typing.NDArray[np.bool_]:
    """Who has played their first matches, and any placement since a soft reset."""
    counted = players["matches"] + players["seed_matches"]
    return np.asarray((counted >= settings.provisional_matches) & (players["placing"] == 0))


def start_season(state: State, soft_reset: float | None = None) -> None:
    """Resets the context weights and the season counts. A soft reset leaves targets and skills alone."""
    reset_context(state)
    players, settings = state.players.rows, state.settings
    if soft_reset is not None and (played := players["matches"] > 0).any():
        current = played & (players["clock"] >= state.ranked_since)
        middle = np.median(players["rating"][current if current.any() else played])
        players["rating"][played] += soft_reset * (middle - players["rating"][played])
        players["placing"][
            played & (players["matches"] + players["seed_matches"] >= settings.provisional_matches)
        ] = settings.placement_matches
    for count in ("season_matches", "season_wins", "season_losses", "season_draws"):
        players[count] = 0
    state.ladder.rows["season"] += 1
