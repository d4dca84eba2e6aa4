"""The standings that a season ended with."""

import math
from collections.abc import Sequence

from ladderline.pipeline.ladder.state.documents import EndedSeason
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.rules import rules_of
from ladderline.pipeline.rating.tables import Rows
from ladderline.schemas.messages import FinalPlace
from ladderline.schemas.model import ModelSettings


def final_places(ended: EndedSeason, archived: Rows, ids: Sequence[str], first_rank: int) -> list[FinalPlace]:
    """For a run of the season's FINAL_STANDING rows, under the names that its tiers had."""
    tier_names = rules_of(ModelSettings(tiers=ended.tiers)).tier_names
    rows = archived[["ranked", "rating", "floor", "held", "peak", "season_matches"]].tolist()
    return [
        FinalPlace(
            player=ids[at],
            rank=first_rank + at,
            ranked=ranked,
            rating=rating,
            tier=None if floor == NO_FLOOR else floor // ended.tier_width,
            tier_name=tier_names[held],
            peak=None if math.isnan(peak) else peak,
            season_matches=season_matches,
        )
        for at, (ranked, rating, floor, held, peak, season_matches) in enumerate(rows)
    ]
