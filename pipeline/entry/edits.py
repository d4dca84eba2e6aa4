"""Turns a few changes to a match into the whole of it, starting from what the ladder has stored."""

from dataclasses import dataclass
from datetime import datetime

from ladderline.pipeline.entry.typos import check_matches, some_of
from ladderline.pipeline.files.grid import quoted
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Participant, Result, Side


@dataclass(frozen=True)
class Edits:
    """Named as the flags of `correct`. A player stands for their side in the first five."""

    winner: str | None = None
    draw: bool = False
    reverse: bool = False
    score: tuple[tuple[str, float], ...] = ()
    rank: tuple[tuple[str, int], ...] = ()
    replace_player: tuple[tuple[str, str], ...] = ()
    race: tuple[tuple[str, str], ...] = ()
    left: tuple[str, ...] = ()
    stayed: tuple[str, ...] = ()
    played_at: datetime | None = None
    map: str | None = None
    match_format: str | None = None
    importance: float | None = None
    rated: bool | None = None

    def __post_init__(self) -> None:
        if sum([self.winner is not None, self.draw, self.reverse, bool(self.score or self.rank)]) > 1:
            raise InputError("give one of --winner, --draw, --reverse, and --score or --rank")

    def __bool__(self) -> bool:
        return self != Edits()


def results_of(history: History) -> list[Result]:
    return [
        Result(**{field: getattr(match, field) for field in Result.__struct_fields__})
        for match in history.events("")
    ]


def edited(ladder: Ladder, match_id: str, edits: Edits, *, again: bool) -> Result:
    """`again` says that the ladder has had this very command, so its swaps are already made."""
    check_matches(ladder, [match_id], "; to correct one that has yet to arrive, give a file and --unseen")
    stored = stored_history(ladder, ladder.match_ids.find([match_id]))
    [result] = results_of(stored.with_participants(name=[""] * len(stored.participants)))

    def seat_of(player: str, option: str) -> tuple[Side, Participant]:
        account = ladder.roster.rows.get(player)
        ids = (player, player if account is None else ladder.roster.ids[account])
        seats = [(side, each) for side in result.sides for each in side.players]
        if seat := next((seat for seat in seats if seat[1].id in ids), None):
            return seat
        players = some_of([each.id for _, each in seats])
        raise InputError(f"{option}: match {quoted(match_id)} is between {players}, not {quoted(player)}")

    if not again:
        for seat, new in [(seat_of(old, "--replace-player"), new) for old, new in edits.replace_player]:
            seat[1].id = new
    if edits.reverse and not again:
        _reverse(result)
    if edits.winner is not None:
        _put_first(result, seat_of(edits.winner, "--winner")[0])
    if edits.draw:
        _level(result)
    if edits.score:
        _set_scores(result, [(seat_of(player, "--score")[0], score) for player, score in edits.score])
    if edits.rank:
        _set_ranks(result, [(seat_of(player, "--rank")[0], rank) for player, rank in edits.rank])
    for player, race in edits.race:
        seat_of(player, "--race")[1].race = race or None
    for players, option, left in ((edits.left, "--left", True), (edits.stayed, "--stayed", None)):
        for player in players:
            seat_of(player, option)[1].left = left
    if edits.played_at is not None:
        result.played_at = edits.played_at
    if edits.map is not None:
        result.map = edits.map or None
    if edits.match_format is not None:
        result.format = edits.match_format or None
    if edits.rated is not None:
        result.rated = None if edits.rated else False
    # In the form in which it will be read back, so that the same edits give the same command again.
    [result] = results_of(History.of([result]))
    if edits.importance is not None:
        result.importance = edits.importance
    return result


def ranks_of(result: Result) -> list[int]:
    """Each side's: 1 more than the number that finished ahead."""
    by_score = result.is_decided_by_score
    behind = [-(side.score or 0.0) if by_score else side.rank or 0 for side in result.sides]
    return [1 + sum(other < own for other in behind) for own in behind]


def _rank(result: Result, ranks: list[int]) -> None:
    result.decided_by = "rank"
    for side, rank in zip(result.sides, ranks, strict=True):
        side.rank = rank


def _reverse(result: Result) -> None:
    """Two sides trade their scores too. More keep theirs, as where the lowest wins."""
    ranks = ranks_of(result)
    if max(ranks) == 1:
        raise InputError(
            f"--reverse: match {quoted(result.match_id)} is a draw; name the winner with --winner"
        )
    _rank(result, [len(ranks) + 1 - rank for rank in ranks])
    if len(ranks) == 2:
        a, b = result.sides
        a.score, b.score = b.score, a.score


def _put_first(result: Result, winner: Side) -> None:
    ranks = ranks_of(result)
    places = [1 if side is winner else rank + 1 for side, rank in zip(result.sides, ranks, strict=True)]
    if len(ranks) == 2 and max(ranks) == 1:
        _forget_scores(result)
    elif len(ranks) == 2 and (ranks[0] < ranks[1]) != (places[0] < places[1]):
        _reverse(result)
    _rank(result, places)


def _level(result: Result) -> None:
    if len({side.score for side in result.sides}) > 1:
        _forget_scores(result)
    _rank(result, [1] * len(result.sides))


def _forget_scores(result: Result) -> None:
    for side in result.sides:
        side.score = None


def _set_scores(result: Result, scores: list[tuple[Side, float]]) -> None:
    """The scores decide the result, unless a side has none, or the match was won against its scores."""
    before = ranks_of(result)
    result.decided_by = "score"
    agreed = ranks_of(result) == before
    for side, score in scores:
        side.score = score
    if not (agreed and all(side.score is not None for side in result.sides)):
        _rank(result, before)


def _set_ranks(result: Result, ranks: list[tuple[Side, int]]) -> None:
    """Each named side goes to its place, and the others keep their order around them."""
    named = {id(side): rank for side, rank in ranks}
    if (last := max(named.values())) > len(result.sides):
        raise InputError(f"--rank: match {quoted(result.match_id)} has {len(result.sides)} sides, not {last}")
    before, taken = ranks_of(result), set[int]()
    for rank in sorted(named.values()):  # sides that tie take up the places after theirs
        taken.add(max(rank, max(taken, default=0) + 1))
    free = sorted(set(range(1, 2 * len(before))) - taken)
    others = [rank for side, rank in zip(result.sides, before, strict=True) if id(side) not in named]
    places = [
        named.get(id(side)) or free[sum(other < rank for other in others)]
        for side, rank in zip(result.sides, before, strict=True)
    ]
    if result.size == 2 and {side.score for side in result.sides} in ({0, 1}, {0.5}):
        _forget_scores(result)  # they only restate the old result
    _rank(result, places)
