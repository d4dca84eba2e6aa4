"""Commands that leave the history as it is: set-floor, rename, erase, season, archive and settings."""

import numpy as np

from ladderline.pipeline.history import to_micros
from ladderline.pipeline.ladder.commands.effects import Effect, account_of
from ladderline.pipeline.ladder.corrections.replay import replay, take_turn
from ladderline.pipeline.ladder.corrections.undo import change_of, limit_peak, undoably
from ladderline.pipeline.ladder.standings.changes import Before, note_before
from ladderline.pipeline.ladder.standings.rows import board_order, frame_of, positions_of
from ladderline.pipeline.ladder.state.documents import EndedSeason, Turn
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import engine
from ladderline.pipeline.rating.layouts import LIMIT_PEAK, NO_FLOOR
from ladderline.pipeline.rating.stands import peak_of
from ladderline.pipeline.rating.tables import take
from ladderline.pipeline.rating.units import to_log_odds
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Archive, Configure, Erase, Rename, Season, SetFloor
from ladderline.schemas.model import ModelSettings


def set_floor(ladder: Ladder, command: SetFloor) -> Effect:
    player = account_of(ladder, command.player, "player")
    if command.floor is not None and not ladder.settings.non_demotion:
        raise InputError("floor: this ladder has non_demotion off, so it has no floors")
    before, players = note_before(ladder, [player]), ladder.state.players.rows
    row, [was] = before.rows.copy(), positions_of(before.frame, before.rows)
    row["granted_floor"] = floor = NO_FLOOR if command.floor is None else command.floor
    # A floor below the tier that the peak lies in takes the peak down, though no lower than the rating.
    limit = max(row["rating"][0], to_log_odds(float(floor)))
    if lowers_peak := positions_of(before.frame, row)[0].floor not in (None, floor):
        players["kept_peak"][player] = peak_of(row)[0]  # for taking this back
        row["peak"] = row["kept_peak"] = min(peak_of(row)[0], limit)

    def grant() -> None:
        players["granted_floor"][player] = floor
        if lowers_peak:
            limit_peak(ladder.state, player, limit)

    [will_be] = positions_of(before.frame, row)
    change = change_of([("floor", player, will_be.floor)], [("floor", player, was.floor)])
    before = undoably(ladder, change, before, before.players, grant)
    return Effect(_lift_limits(ladder, player, before), [player])


def _lift_limits(ladder: Ladder, player: int, before: Before) -> Before:
    """If a lower floor has just been taken back, later replays must not lower the peak for it either."""
    state, told = ladder.state, ladder.state.interventions.rows
    own = (told["kind"] == LIMIT_PEAK) & (told["player"] == player) & (told["place"] == state.place)
    lifted = np.flatnonzero(own & (told["value"] < state.players.rows["kept_peak"][player]))
    if not len(lifted):
        return before
    told["value"][lifted] = np.inf
    state.interventions.touch(lifted)
    return replay(ladder, None, before)


def rename(ladder: Ladder, command: Rename) -> Effect:
    player, players = account_of(ladder, command.player, "player"), ladder.state.players.rows
    if players["erased"][player]:
        raise InputError("player: an erased account cannot be given a name")
    ladder.roster.rename(player, command.name.strip())
    players["named"][player] = bool(command.name.strip())
    return Effect(note_before(ladder, [player]), [player])


def erase(ladder: Ladder, command: Erase) -> Effect:
    """Erases every id that was merged into the account too."""
    accounts = [account_of(ladder, player, f"players[{at}]") for at, player in enumerate(command.players)]
    players = ladder.state.players.rows
    aliases = np.flatnonzero(np.isin(players["merged_into"], accounts)).tolist()
    rows = [row for row in dict.fromkeys(accounts + aliases) if not players["erased"][row]]
    players["erased"][rows] = True
    anonymous = {ladder.roster.anonymise(row): ladder.roster.ids[row] for row in rows}
    for waiting in ladder.notes.waiting.values():
        for side in waiting.result.sides if waiting.result else []:
            for named in side.players:
                if named.id in anonymous:
                    named.id, named.name, ladder.notes_changed = anonymous[named.id], None, True
    ladder.notes.snapshot_after, ladder.notes_changed = ladder.progress.offset, True
    return Effect(note_before(ladder, rows), rows, erased=list(anonymous))


def archive(ladder: Ladder, command: Archive) -> Effect:
    """It only notes the request. The rater writes the files, and then sends a `seal`."""
    notes, offset = ladder.notes, ladder.progress.offset
    notes.seal_before, ladder.notes_changed = (offset, to_micros(command.before)), True
    return Effect(note_before(ladder, []))


def season(ladder: Ladder, command: Season) -> Effect:
    state, notes = ladder.state, ladder.notes
    name = command.name or f"Season {len(notes.seasons) + 1}"
    if any(name == ended.name for ended in notes.seasons):
        raise InputError(f"name: a season called {name!r} has already ended")
    if len(notes.seasons) >= limits.SEASONS:
        raise InputError(f"name: a ladder can have {limits.SEASONS:,} seasons")
    before = note_before(ladder)
    settings, frame = ladder.settings, frame_of(ladder)
    order = board_order(state.players.rows, ladder.roster.ids, frame)
    notes.seasons.append(
        EndedSeason(
            name, state.latest, len(ladder.final_standings), len(order), settings.tier_width, settings.tiers
        )
    )
    rows, archived = frame.present(take(state.players.rows, order)), ladder.final_standings.add(len(order))
    archived["player"], archived["ranked"] = order, rows["ranked"]
    for field in ("score", "skill", "deviation", "rating", "peak", "floor", "held"):
        archived[field] = rows["position"][field]
    for field in ("matches", "wins", "losses", "draws"):
        archived[field], archived[f"season_{field}"] = rows[field], rows[f"season_{field}"]

    keep_floors = command.keep_floors and command.soft_reset is None
    _take(ladder, Turn(len(state.matches), state.latest, None, keep_floors, command.soft_reset))
    if not keep_floors:
        state.players.rows["kept_peak"], state.players.rows["granted_floor"] = np.nan, NO_FLOOR
    ladder.rewritten = True
    return Effect(before)


def _take(ladder: Ladder, turn: Turn) -> None:
    ladder.notes.turns.append(turn)
    ladder.notes.undo = []
    take_turn(ladder.state, turn)
    engine.catch_up(ladder.state)


def _shown_alike(one: ModelSettings, other: ModelSettings) -> bool:
    """Whether every player's row reads the same under both."""
    shaping = ("barrier", "tier_width", "non_demotion", "insight", "provisional_matches", "active_days")
    more = ("initial_variance", "rank_by", "ranked_days", "tiers", "placement_matches", "experience_offset")
    return all(getattr(one, name) == getattr(other, name) for name in (*shaping, *more))


def configure(ladder: Ladder, command: Configure) -> Effect:
    state, settings = ladder.state, command.settings
    ladder.notes.configured, ladder.notes_changed = settings, True
    reshaped = not _shown_alike(settings, state.settings)
    before = note_before(ladder, None if reshaped else [])
    if settings != state.settings:
        _take(ladder, Turn(len(state.matches), state.latest, settings))
    if reshaped:
        if not settings.non_demotion:
            state.players.rows["granted_floor"] = NO_FLOOR
        ladder.rewritten = True
    return Effect(before)
