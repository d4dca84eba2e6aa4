"""Sends a file's matches to a live ladder: those that it lacks, and with `--sync`, what has changed."""

import io
import os
import secrets
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from ladderline.cli.edits import results_of
from ladderline.cli.inputs import Files
from ladderline.cli.output import note
from ladderline.cli.sending import (
    catch_up,
    check_key,
    checked_parts,
    load_copy,
    remark_if_no_rater,
    send_events,
    wait_for,
)
from ladderline.cli.servers import with_servers
from ladderline.pipeline.broker.broker import Broker
from ladderline.pipeline.broker.topics import REJECTS
from ladderline.pipeline.client.submission import rejects_since
from ladderline.pipeline.files import source
from ladderline.pipeline.files.grid import counted
from ladderline.pipeline.files.ids import is_derived
from ladderline.pipeline.history import DAY, History, to_datetime
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.replay import rating_order
from ladderline.pipeline.store.store import Store
from ladderline.pipeline.sync import comparison
from ladderline.pipeline.sync.comparison import Comparison, compare, digest
from ladderline.pipeline.sync.export import read_turning_points
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Event, Resort, Season, Seed
from ladderline.schemas.messages import Reject
from ladderline.schemas.publishing import VOIDED, FileCorrect, FileMatch, FileVoid

OLD_DAYS = 30
_LISTED = 50


class Counts(msgspec.Struct):
    ladder: str
    new: int
    known: int
    corrected: int
    voided: int
    rejected: int | None = None  # of the new; unknown without waiting


class _Sent(msgspec.Struct):
    match_id: str | None = None
    command_id: str | None = None


@dataclass(frozen=True)
class Publication:
    config: Config
    ladder: str
    wait: bool
    backfill: bool
    sync: bool
    append: bool
    dry_run: bool

    def run(self, files: Files) -> Counts:
        seed, seasons = _turning_points(files, self.ladder)
        history = files.history()
        names = [] if "-" in files.paths else [os.path.basename(path) for path in files.paths]

        async def work(store: Store, broker: Broker) -> Counts:
            await catch_up(store, broker, self.ladder, patient=self.wait)
            copy = await load_copy(store, self.ladder, comparison.TABLES)
            copy = copy or Ladder.new(self.ladder, self.config.settings_for(self.ladder))
            found = compare(copy, history, names, is_derived)
            self._check(copy, found)
            first, last = self._commands(copy, found)
            between = self._imports(copy, found, seed, seasons)
            synced = (len(found.now), len(found.gone)) if self.sync else (0, 0)
            counts = Counts(self.ladder, len(found.new), found.known, *synced)
            if self.dry_run:
                return counts

            commands = [*first, *chain(*between.values()), *last]
            if commands:
                check_key(broker)
            await remark_if_no_rater(store)
            marks, events = (
                await broker.ends(REJECTS),
                chain(first, _matches(self.ladder, found, between), last),
            )
            receipt = await send_events(broker, self.ladder, events, counts.new + len(commands))
            if self.wait:
                await wait_for(store, broker, receipt)
                counts.rejected = _count(await rejects_since(broker, marks, self.ladder), found.new, commands)
            return counts

        return with_servers(self.config, work)

    def _check(self, copy: Ladder, found: Comparison) -> None:
        for line in islice(_differences(found), _LISTED):
            note(line)
        if (differing := len(found.now) + len(found.gone)) > _LISTED:
            note(f"and {differing - _LISTED:,} more")
        if found.left:
            note(
                f"Kept {counted(found.left, 'match', 'matches')} published before that this file lacks, "
                "since it may be only a part of the history; `ladderline void` takes a match out."
            )
        if differing and not (self.sync or self.append):
            raise InputError(
                f"of the rows published before, {len(found.now):,} changed and {len(found.gone):,} gone, so "
                "nothing was sent; --sync corrects and voids their matches, and --append leaves them"
            )
        old = found.new.played_at[found.new.played_at < copy.state.clock - OLD_DAYS * DAY]
        if len(old) and not self.backfill:
            raise InputError(
                f"{counted(len(old), 'new row')} from {to_datetime(int(old.min())):%Y-%m-%d} on would come "
                f"more than {OLD_DAYS} days before the ladder's latest match, on "
                f"{to_datetime(copy.state.clock):%Y-%m-%d}, so nothing was sent; --backfill sends them and "
                "rates the history again in order of time"
            )
        if (late := int((found.new.played_at < copy.state.clock - DAY).sum())) and not self.backfill:
            note(
                f"Rated in order of arrival, and so after later matches: {counted(late, 'new row')}. "
                "Publishing with --backfill, now or afterwards, rates the history in order of time."
            )

    def _parts(self, kind: type[Command], reason: str, **fields: Any) -> list[Any]:
        command = kind(ladder=self.ladder, command_id=secrets.token_hex(8), reason=reason, **fields)
        return checked_parts(command, int(time.time() * 1000))

    def _commands(self, copy: Ladder, found: Comparison) -> tuple[list[Any], list[Any]]:
        """Those that go before the new matches, and after."""
        first, reason = [], "publish --sync"
        for restore in (False, True) if self.sync else ():
            if places := [at for at, returned in enumerate(found.returned) if returned == restore]:
                results, versions = results_of(found.now.take(places)), [found.versions[at] for at in places]
                first += self._parts(
                    FileCorrect, reason, matches=results, restore=restore, file_versions=versions
                )
        if self.sync and (gone := found.gone.match_id):
            first += self._parts(FileVoid, reason, match_ids=gone, file_versions=[VOIDED] * len(gone))
        # Judged by the order and not by the new rows, so that a backfill that was cut short can be finished.
        times = np.concatenate(
            [copy.state.matches.rows["played_at"][rating_order(copy)], found.new.played_at]
        )
        if self.backfill and (np.diff(times) < 0).any():
            return first, self._parts(Resort, "publish --backfill")
        redated = self.sync and (found.was.played_at != found.now.played_at).any()
        return first, self._parts(Resort, reason) if redated else []

    def _imports(
        self, copy: Ladder, found: Comparison, seed: Seed | None, seasons: list[tuple[str | None, Season]]
    ) -> dict[str | None, list[Any]]:
        """An export's seeds and season ends, by the id of the match that they go before. None is the end."""
        between: dict[str | None, list[Any]] = {}
        if not (seed or seasons) or not len(found.new):
            return between
        if not found.covers_ladder:
            note("The ladder has matches of its own, so the export's seeds and seasons are left out.")
            return between
        if players := [
            player for player in (seed.players if seed else ()) if player.id not in copy.roster.rows
        ]:
            between[found.new.match_id[0]] = self._parts(Seed, "publish", players=players)
        ended, new = {season.name for season in copy.notes.seasons}, {None, *found.new.match_id}
        for before, season in seasons:
            if season.name not in ended and before in new:
                # A fixed id, so that publishing again before the rater gets here ends no second season.
                once = replace(season, command_id=f"season-{digest(str(season.name)):x}", reason="publish")
                between.setdefault(before, []).append(once)
        note(
            f"From the export: {counted(len(players), 'seed')} and {counted(len(seasons), 'season end')}, "
            "which are sent as commands."
        )
        return between


def _turning_points(files: Files, ladder: str) -> tuple[Seed | None, list[tuple[str | None, Season]]]:
    path = files.paths[0]
    if len(files.paths) > 1 or not (path == "-" or os.path.isfile(path)):
        return None, []
    raw = source.read_bytes(path)
    if path == "-":  # the matches have yet to be read from it
        sys.stdin = io.TextIOWrapper(io.BytesIO(raw))
    return read_turning_points(raw, ladder)


def _matches(ladder: str, found: Comparison, between: dict[str | None, list[Any]]) -> Iterator[Event]:
    for match in found.new.events(ladder):
        yield from between.get(match.match_id, ())
        yield FileMatch(**msgspec.structs.asdict(match), from_file=found.source)
    yield from between.get(None, ())


def _described(history: History, at: int) -> str:
    def side(player: str, race: str, advantage: bool) -> str:
        details = ", ".join(filter(None, [race, "advantage" * advantage]))
        return f"{player} ({details})" if details else player

    a = side(history.player_a[at], history.race_a[at], bool(history.advantage[at] > 0))
    b = side(history.player_b[at], history.race_b[at], bool(history.advantage[at] < 0))
    time = f"{to_datetime(int(history.played_at[at])):%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    importance = f"importance {history.importance[at]:g}" if history.importance[at] != 1 else ""
    game = f"{time} {a} {history.score_a[at]:g}–{history.score_b[at]:g} {b}"
    return ", ".join(filter(None, [game, history.map[at], history.format[at], importance]))


def _differences(found: Comparison) -> Iterator[str]:
    for at, match_id in enumerate(found.now.match_id):
        was = "void, having gone" if found.returned[at] else _described(found.was, at)
        yield f"changed {match_id}: was {was}; is {_described(found.now, at)}"
    for at, match_id in enumerate(found.gone.match_id):
        yield f"gone {match_id}: {_described(found.gone, at)}"


def _count(rejects: list[Reject], new: History, commands: list[Command]) -> int:
    """How many of the new matches were rejected, with the reasons on stderr. Raises for a command."""
    match_ids = set(new.match_id) if rejects else set()
    by_id, reasons = {command.command_id: command for command in commands}, Counter[str]()
    for reject in rejects:
        try:
            sent = msgspec.json.decode(reject.original, type=_Sent)
        except (ValueError, RecursionError):
            # Another sender's bad record, or else a command too long for a reject to hold.
            cut = (
                c for c in commands if reject.truncated and msgspec.json.encode(c).startswith(reject.original)
            )
            sent = _Sent(command_id=next((command.command_id for command in cut), None))
        if sent.command_id in by_id:
            kind = by_id[sent.command_id].type
            raise InputError(f"the new rows were sent, but a {kind} command was rejected: {reject.reason}")
        if sent.match_id in match_ids:
            reasons[reject.reason] += 1
    for reason, times in reasons.most_common(_LISTED):
        note(f"Rejected {times:,}: {reason}")
    return reasons.total()
