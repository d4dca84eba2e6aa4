"""Players' rows as people and other services read them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ladderline.pipeline.history import to_datetime
from ladderline.pipeline.ladder.standings.positions import position_of, present_players
from ladderline.pipeline.ladder.state.documents import Notes
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.layouts import NO_FLOOR
from ladderline.pipeline.rating.rules import Rules
from ladderline.pipeline.rating.tables import NONE, Rows, take, values_of
from ladderline.pipeline.rating.units import NEVER
from ladderline.schemas.messages import Placement, PlayerRow, Position, Standing
from ladderline.schemas.model import ModelSettings

R = TypeVar("R", bound=PlayerRow)


class Frame(NamedTuple):
    """What a player's row needs to know of the ladder."""

    rules: Rules
    notes: Notes
    clock: int
    ranked_since: int
    latest: int  # the time of the latest match, which may lie ahead of the clock

    @property
    def settings(self) -> ModelSettings:
        return self.rules.settings

    def present(self, players: Rows) -> Rows:
        """A ROW for each PLAYER."""
        return present_players(self.rules, players, self.clock, self.ranked_since)


def frame_of(ladder: Ladder) -> Frame:
    state = ladder.state
    return Frame(state.rules, ladder.notes, state.clock, state.ranked_since, state.latest)


def positions_of(frame: Frame, players: Rows) -> list[Position]:
    return [position_of(frame.rules, fields) for fields in frame.present(players)["position"].tolist()]


def player_rows(
    kind: type[R], frame: Frame, players: Rows, ids: Sequence[str], names: Sequence[str], *more: Iterable[Any]
) -> list[R]:
    """One `kind` for each of `players`. `more` are the columns of the fields that `kind` adds."""
    rules, races, groups, made = frame.rules, frame.notes.races, frame.notes.groups, []
    tier_names, insight = rules.tier_names, rules.settings.insight
    for fields, player, name, *added in zip(
        values_of(frame.present(players)), ids, names, *more, strict=False
    ):
        (
            score, skill, deviation, rating, peak, tier, floor, held,
            matches, wins, losses, draws, season_matches, season_wins, season_losses, season_draws,
            momentum, stability, poe, clutch, entropy, activity_points,
            below_floor, tier_progress, beaten, _,
            clock, race, group, next_tier, placement, placement_of,
            provisional, active, ranked, protected, bot, farming, smurf,
        ) = fields  # fmt: skip
        is_measured, has_next = insight and poe == poe, next_tier != NONE  # NaN is not equal to itself
        made.append(
            kind(
                player,
                name or player,
                score,
                None if tier == NO_FLOOR else tier,
                None if floor == NO_FLOOR else floor,
                skill,
                deviation,
                matches,
                wins,
                losses,
                draws,
                provisional,
                active,
                momentum if insight else None,
                poe if is_measured else None,
                stability if insight else None,
                clutch if insight and clutch == clutch else None,
                entropy if is_measured else None,
                activity_points if is_measured else None,
                farming if is_measured else None,
                smurf if is_measured else None,
                below_floor,
                season_matches,
                races[race - 1] if race else None,
                None if clock == NEVER else to_datetime(clock),
                rating,
                ranked,
                tier_names[held],
                protected,
                tier_names[next_tier],
                float(rules.tiers[tier_names[next_tier]]) if has_next else None,
                tier_progress if has_next else None,
                Placement(placement, placement_of) if placement_of else None,
                season_wins,
                season_losses,
                season_draws,
                bot,
                peak if peak == peak else None,
                groups[group - 1] if group else None,
                beaten if matches else None,
                *added,
            )
        )
    return made


def board_order(players: Rows, ids: Sequence[str], frame: Frame) -> list[int]:
    """The listed players' row numbers: the ranked, best first, and then the others. Equals go by id."""
    keys = frame.present(players)["board_key"]
    by_id = np.array(sorted(np.flatnonzero(~np.isnan(keys)).tolist(), key=ids.__getitem__), np.int64)
    order: list[int] = by_id[np.argsort(-keys[by_id], kind="stable")].tolist()
    return order


def standings_of(frame: Frame, players: Rows, ids: Sequence[str], names: Sequence[str]) -> list[Standing]:
    """The whole ladder, best first, from all of its players."""
    order = board_order(players, ids, frame)
    ids, names = [ids[row] for row in order], [names[row] for row in order]
    return player_rows(Standing, frame, take(players, order), ids, names, range(1, len(order) + 1))


def standings(ladder: Ladder) -> list[Standing]:
    return standings_of(frame_of(ladder), ladder.state.players.rows, ladder.roster.ids, ladder.roster.names)
