"""What publishing a file sends, once it has been compared with the ladder, and what stops it."""

import dataclasses
import secrets
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from ladderline.pipeline.entry.edits import results_of
from ladderline.pipeline.entry.parts import checked_parts
from ladderline.pipeline.files.grid import counted
from ladderline.pipeline.history import DAY, to_datetime
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.ladder.state.order import OLD_DAYS, is_old, rating_order
from ladderline.pipeline.sync.comparison import Comparison, digest
from ladderline.pipeline.sync.export import TurningPoints
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Event, Rerate, Resort, Seed
from ladderline.schemas.operating import Counts
from ladderline.schemas.publishing import VOIDED, FileCorrect, FileMatch, FileVoid


@dataclass(frozen=True)
class Consent:
    """What the operator allows."""

    backfill: bool = False  # old rows, and a re-sort after them
    sync: bool = False  # correcting and voiding matches whose rows have changed or gone
    append: bool = False  # leaving those as they are
    rerate: bool = False  # rating a first import again, as `rate` would


@dataclass(frozen=True)
class Plan:
    ladder: str
    found: Comparison
    counts: Counts
    first: list[Any]  # commands that go before the new matches
    between: dict[str | None, list[Any]]  # by the id of the match that they go before; None is the end
    last: list[Any]
    late: int  # new rows that will stay behind matches of more than a day later
    left_out: bool  # whether an export's seeds and seasons are, since the ladder has other matches

    @property
    def commands(self) -> list[Command]:
        return [*self.first, *chain(*self.between.values()), *self.last]

    def events(self) -> Iterator[Event]:
        yield from self.first
        for match in self.found.new.events(self.ladder):
            yield from self.between.get(match.match_id, ())
            yield FileMatch(**asdict(match), from_file=self.found.source)
        yield from self.between.get(None, ())
        yield from self.last


def plan_for(copy: Ladder, found: Comparison, points: TurningPoints, consent: Consent) -> Plan:
    """Raises InputError where the file needs a consent that was not given."""
    if consent.sync and len(found.gone) and (found.new.played_at < copy.state.clock).any():
        consent = dataclasses.replace(consent, backfill=True)  # a rewritten row belongs where it was
    _check(copy, found, consent)
    synced = (len(found.now), len(found.gone)) if consent.sync else (0, 0)
    importing = bool(points.seeds or points.seasons) and len(found.new) > 0
    return Plan(
        copy.name,
        found,
        Counts(copy.name, len(found.new), found.known, *synced),
        _corrections(copy, found) if consent.sync else [],
        _imports(copy, found, points) if importing and found.covers_ladder else {},
        _closing(copy, found, consent)
        + _parts(copy, Rerate, "publish") * (consent.rerate and is_first(copy, found)),
        0 if consent.backfill else int((found.new.played_at < copy.state.clock - DAY).sum()),
        importing and not found.covers_ladder,
    )


def is_first(copy: Ladder, found: Comparison) -> bool:
    """Whether this imports a history into a ladder that has none."""
    return len(found.new) > 0 == len(copy.state.matches) + copy.notes.sealed_matches


def _check(copy: Ladder, found: Comparison, consent: Consent) -> None:
    if len(found.doubtful) and not consent.append:
        raise InputError(
            f"this file overlaps one that was published before, and lacks {len(found.doubtful):,} of its "
            "matches, so nothing was sent; if it is the new version of that file, --replace corrects and "
            "voids them, and if it is another, --append leaves them"
        )
    if (len(found.now) or len(found.gone)) and not (consent.sync or consent.append):
        raise InputError(
            f"of the rows published before, {len(found.now):,} changed and {len(found.gone):,} gone, so "
            "nothing was sent; --sync corrects and voids their matches, and --append leaves them"
        )
    if early := int(np.count_nonzero(found.new.played_at < copy.notes.cut)):
        raise InputError(
            f"{counted(early, 'new row')} would come before the ladder's cut, on "
            f"{to_datetime(copy.notes.cut):%Y-%m-%d}, so nothing was sent; its matches of then are sealed, "
            "and not even --backfill can add to them, so leave such rows out"
        )
    old = found.new.played_at[is_old(found.new.played_at, copy.state.clock)]
    if len(old) and not consent.backfill:
        raise InputError(
            f"{counted(len(old), 'new row')} from {to_datetime(int(old.min())):%Y-%m-%d} on would come "
            f"more than {OLD_DAYS} days before the ladder's latest match, on "
            f"{to_datetime(copy.state.clock):%Y-%m-%d}, so nothing was sent; --backfill sends them and "
            "rates the history again in order of time"
        )


def _parts(copy: Ladder, kind: type[Command], reason: str, **fields: Any) -> list[Any]:
    command = kind(ladder=copy.name, command_id=secrets.token_hex(8), reason=reason, **fields)
    return checked_parts(command, int(time.time() * 1000))


def _corrections(copy: Ladder, found: Comparison) -> list[Any]:
    commands, reason = [], "publish --sync"
    for restore in (False, True):
        if places := [at for at, returned in enumerate(found.returned) if returned == restore]:
            results, versions = results_of(found.now.take(places)), [found.versions[at] for at in places]
            commands += _parts(
                copy, FileCorrect, reason, matches=results, restore=restore, file_versions=versions
            )
    if gone := found.gone.match_id:
        commands += _parts(copy, FileVoid, reason, match_ids=gone, file_versions=[VOIDED] * len(gone))
    return commands


def _closing(copy: Ladder, found: Comparison, consent: Consent) -> list[Any]:
    # Judged by the order and not by the new rows, so that a backfill that was cut short can be finished.
    times = np.concatenate([copy.state.matches.rows["played_at"][rating_order(copy)], found.new.played_at])
    if consent.backfill and (np.diff(times) < 0).any():
        return _parts(copy, Resort, "publish --backfill")
    if consent.sync and (found.was.played_at != found.now.played_at).any():
        return _parts(copy, Resort, "publish --sync")
    return []


def _imports(copy: Ladder, found: Comparison, points: TurningPoints) -> dict[str | None, list[Any]]:
    between: dict[str | None, list[Any]] = {}
    if players := [player for player in points.seeds if player.id not in copy.roster.rows]:
        between[found.new.match_id[0]] = _parts(copy, Seed, "publish", players=players)
    ended, new = {season.name for season in copy.notes.seasons}, {None, *found.new.match_id}
    for before, season in points.seasons:
        if season.name not in ended and before in new:
            # A fixed id, so that publishing again before the rater gets here ends no second season.
            once = replace(season, command_id=f"season-{digest(str(season.name)):x}", reason="publish")
            between.setdefault(before, []).append(once)
    return between
