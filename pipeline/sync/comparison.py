"""Compares a file with a ladder: which rows are new, and which have changed or gone since it was published.

A row is compared with what its file last said, and not with what the match says now, so an operator's own
commands are never undone.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.matches.intake import fingerprints
from ladderline.pipeline.ladder.matches.stored import stored_history
from ladderline.pipeline.ladder.sealing.seal import Page
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating import layouts
from ladderline.pipeline.rating.tables import NONE
from ladderline.pipeline.sync.departures import Departures, find_departures, games_in
from ladderline.pipeline.sync.sealed import sealed_rows
from ladderline.schemas.errors import InputError
from ladderline.schemas.publishing import VOIDED, Source

TABLES = ("ladder", "players", "matches", "appearances", "match_ids", "sources", "synced")


@dataclass(frozen=True)
class Comparison:
    new: History
    source: Source  # to send the new rows under
    known: int
    was: History  # the matches whose rows have changed, as they are stored
    now: History  # and as the file has them, under the stored ids
    versions: list[int]
    returned: list[bool]  # whether each was voided for having gone, and is back
    gone: History
    doubtful: History  # matches that it lacks, which may have gone from it, or be another file's
    left: int  # matches that it lacks, and that nothing in it could count again
    covers_ladder: bool  # whether the ladder holds nothing but rows of this file
    sealed: int  # rows whose matches are sealed, which are passed over as known


def digest(text: str) -> int:
    """From 1 to 2⁵². Stored, so it must never change."""
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return (int.from_bytes(hashed, "little") >> 12) + 1


def _version(match_id: str, fingerprint: int) -> int:
    return digest(f"{fingerprint} {match_id}")


def compare(
    ladder: Ladder,
    history: History,
    names: list[str],
    *,
    replacing: bool = False,
    archive: Callable[[int], Iterable[Page]] | None = None,
) -> Comparison:
    """`names` are the files' own, without folders. If `replacing`, nothing that they lack is doubtful.

    `archive` gives at least the sealed matches from a time on. Without it, a row's date says whether it is
    sealed. Raises InputError if a row has the id of what is plainly another match.
    """
    sealed = 0
    if (is_early := history.played_at < ladder.notes.cut).any():
        if archive:
            is_early = sealed_rows(ladder, history, archive(int(history.played_at.min())))
        else:
            is_early &= ladder.match_ids.find(history.match_id) == NONE
        sealed, history = int(is_early.sum()), history.take(np.flatnonzero(~is_early))
    latest: dict[int, int] = dict(ladder.synced.rows.tolist())
    ids, rows, same = _identify(ladder, history, latest, races=True)
    if any(history.participants.race) and len(ladder.state.matches) and not same.all():
        # A row that was published without its heroes has not changed by having them read.
        _, bare_rows, bare_same = _identify(ladder, history, latest, races=False)
        bare_same &= ~same & ~np.isin(bare_rows, rows[same])
        rows, same = np.where(bare_same, bare_rows, rows), same | bare_same
    differing = np.flatnonzero((rows != NONE) & ~same)
    _check_same_matches(ladder, history.take(differing), rows[differing], latest)

    present = np.zeros(len(ladder.state.matches), np.bool_)
    present[rows[rows != NONE]] = True
    dropped = np.zeros_like(present)
    dropped[[row for row, version in latest.items() if version == VOIDED]] = True
    status = ladder.state.matches.rows["status"]
    name = digest("/".join(sorted(names))) if names else 0
    source = Source(digest(f"{name} {ids[0] if ids else ''} {len(ids)}"), name, max(len(names), 1))
    found = Departures(source)
    if len(history):
        found = find_departures(ladder, history, rows, dropped, source, replace=replacing)
    for place, row in found.edited.items():
        rows[place] = row

    differing = np.flatnonzero((rows != NONE) & ~same)
    was = stored_history(ladder, rows[differing])
    now = _as_stored(ladder, history.take(differing), was)
    returned = dropped[rows[differing]] & (status[rows[differing]] & layouts.VOID != 0)
    changed = np.flatnonzero((fingerprints(was) != fingerprints(now)) | returned)
    revised = history.take(differing[changed])
    new = replace(history, match_id=ids).take(np.flatnonzero(rows == NONE))
    return Comparison(
        new,
        found.source,
        sealed + len(history) - len(new) - len(changed),
        was.take(changed),
        replace(now, match_id=was.match_id).take(changed),
        list(map(_version, revised.match_id, fingerprints(revised).tolist())),
        returned[changed].tolist(),
        stored_history(ladder, np.array(found.gone, np.int64)),
        stored_history(ladder, np.array(found.doubtful, np.int64)),
        found.left,
        bool(present.all()) and not ladder.notes.sealed,
        sealed,
    )


def _identify(
    ladder: Ladder, history: History, latest: dict[int, int], *, races: bool
) -> tuple[list[str], NDArray[np.int64], NDArray[np.bool_]]:
    """Each row's id, its stored match or NONE, and whether it says what it said when last published."""
    ids, rows = list(history.match_id), ladder.match_ids.find(history.match_id)
    prints, followed = fingerprints(history, races=races), np.zeros(len(history), np.bool_)
    if latest:
        stands_for = {version: row for row, version in latest.items()}
        versions = map(_version, ids, prints.tolist())
        edited = np.array([stands_for.get(version, NONE) for version in versions], np.int64)
        followed = edited != NONE
        rows[followed] = edited[followed]
        # An edited row keeps the id that was made from its old text, which another row may now have.
        while len(clashes := np.flatnonzero(~followed & np.isin(rows, edited[followed]))):
            for place in clashes.tolist():
                ids[place] += "+"
            rows[clashes] = ladder.match_ids.find([ids[place] for place in clashes.tolist()])
    as_first = (rows != NONE) & ~np.isin(rows, list(latest))
    first = ladder.state.matches.rows["fingerprint"]
    released = ladder.notes.matches_without_extras
    if len(old := np.flatnonzero(as_first & (rows < released))):
        # Before the upgrade, extras were ignored.
        prints[old] = fingerprints(history.take(old), extras=False, races=races)
    as_first[as_first] = first[rows[as_first]] == prints[as_first]
    return ids, rows, followed | as_first


def _check_same_matches(
    ladder: Ladder, given: History, rows: NDArray[np.int64], latest: dict[int, int]
) -> None:
    """Files that each number their rows from 1 must not overwrite one another."""
    redated = (given.played_at != ladder.state.matches.rows["played_at"][rows]) & ~np.isin(rows, list(latest))
    given, stored = given.take(np.flatnonzero(redated)), stored_history(ladder, rows[redated])
    for match_id, now, was in zip(
        given.match_id, games_in(ladder, given), games_in(ladder, stored), strict=True
    ):
        if now.players != was.players:
            raise InputError(
                f"match_id {match_id!r} is already that of a match at another time "
                "between other players; if ids are not unique across files, leave them out with "
                "--column match_id=, and if it is the same match, use `ladderline correct`"
            )


def _as_stored(ladder: Ladder, given: History, stored: History) -> History:
    """The rows without names, and between the ladder's accounts, so that no erased id comes back."""
    lineups = (
        [history.participants.player[start:end] for start, end in pairwise(history.starts.tolist())]
        for history in (given, stored)
    )
    players = [player for now, was in zip(*lineups, strict=True) for player in _renamed(ladder, now, was)]
    return given.with_participants(player=players, name=[""] * len(players))


def _renamed(ladder: Ladder, given: list[str], stored: list[str]) -> list[str]:
    """An erased player of the stored match takes the place of one who is not in it: a stranger, if any."""
    roster, erased = ladder.roster, ladder.state.players.rows["erased"]
    accounts = [roster.ids[roster.rows[player]] if player in roster.rows else player for player in given]
    # Two ids that were merged into one account stay two, or the match would list a player twice.
    named = [
        account if account in stored and accounts.count(account) == 1 else player
        for player, account in zip(given, accounts, strict=True)
    ]
    others = [at for at, account in enumerate(accounts) if account not in stored]
    anonymous = [
        player for player in dict.fromkeys(stored) if erased[roster.rows[player]] and player not in accounts
    ]
    for at, player in zip(sorted(others, key=lambda at: given[at] in roster.rows), anonymous, strict=False):
        named[at] = player
    return named
