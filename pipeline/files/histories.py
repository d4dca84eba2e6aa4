"""Reads one or more files as one history: valid, each match once, and in rating order."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import msgspec
import numpy as np

from ladderline.pipeline.files.columns import FIELDS, check_mapping, count_known
from ladderline.pipeline.files.dates import time_zone
from ladderline.pipeline.files.events import from_events
from ladderline.pipeline.files.formats import Opener, Source, opener
from ladderline.pipeline.files.grid import (
    Cells,
    Lines,
    Mask,
    all_quoted,
    counted,
    first_alike,
    label_key,
    quoted,
)
from ladderline.pipeline.files.ids import content_digests, derive_ids
from ladderline.pipeline.files.matches import FileMatches, fits, from_rows
from ladderline.pipeline.files.mirrors import Listing, find_mirrors
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.records import Records
from ladderline.pipeline.files.refusals import LISTED, BadRows, Note, Refusal, Way, with_ways_out
from ladderline.pipeline.history import DAY, History, spans
from ladderline.pipeline.ladder.matches.intake import fingerprints
from ladderline.pipeline.ladder.state.labels import fold as fold_label
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError

_LABEL_LIMITS = {"map": limits.MAPS, "race": limits.RACES, "format": limits.FORMATS}
_DETAILS = ("played_at", "map", "format", "importance", "rated")
_UNDATED_SPAN = 28 * DAY
_STRAY = ".,;:!?*'\"\x00"


@dataclass(frozen=True)
class Reading:
    """A history, and what else its files said."""

    history: History
    # What each participant's side was called, if the files have one row a player.
    sides: list[str] | None
    dated: bool  # if not, the times are made up, and only keep the order

    def __len__(self) -> int:
        return len(self.history)

    def require_dates(self) -> None:
        if not self.dated:
            raise InputError(
                "the matches have no dates, and a live ladder needs them; add a date column, "
                "or name it with --column played_at=HEADER"
            )


def read_history(
    paths: Sequence[Source], options: ReadOptions | None = None, note: Note | None = None
) -> History:
    """The history alone, of `read_files`."""
    return read_files(paths, options, note).history


def read_files(
    paths: Sequence[Source], options: ReadOptions | None = None, note: Note | None = None
) -> Reading:
    """The matches in these files, of any format that is read. `-` is standard input.

    `note` is told how each file was read and what was left out. InputError names a bad row and its cause.
    """
    if not paths:
        raise InputError("no file was given")
    return with_ways_out(partial(_read, list(map(opener, paths))), options, note)


def _read(openers: list[Opener], options: ReadOptions, note: Note) -> Reading:
    time_zone(options.time_zone)
    files = _each_file(openers, options, note)
    if len(dated := {file.dated for file in files if len(file.lines)}) > 1:
        undated = next(file.name for file in files if not file.dated)
        cause = "has no dates, so it cannot be merged with files that have; add a date column"
        raise InputError(f"{undated}: {cause}")
    history = History.joined([file.history for file in files])
    _check_labels(files, history, note)
    left_out, given_ids = _mirrors(files, history, options, note), any(history.match_id)
    history = _with_ids(files, history, left_out, note)
    _check_sizes(files, history)
    if given_ids and len(set(history.match_id)) < len(history):
        left_out |= _repeats(files, history, options, note)
    # An event that arrived late keeps its place, so it sorts by the latest time before it.
    times = [
        np.maximum.accumulate(f.history.played_at) if f.in_rating_order else f.history.played_at
        for f in files
    ]
    order = np.argsort(np.concatenate(times), kind="stable")
    order, sides = order[~left_out[order]], None
    if any(file.sides for file in files):
        labels = list(chain.from_iterable(file.sides or file.history.participants.player for file in files))
        sides = list(map(labels.__getitem__, spans(history.starts[order], history.sizes[order]).data))
    if not np.array_equal(order, np.arange(len(history))):
        history = history.take(order)
    if not all(dated):  # evenly spread, so that they are not one sitting, and so recent that nobody is absent
        ages = min(DAY, _UNDATED_SPAN // max(len(history), 1)) * np.arange(len(history))[::-1]
        history = replace(history, played_at=int(time.time() * 1e6) // DAY * DAY - ages)
    return Reading(history, sides, all(dated))


def _each_file(openers: list[Opener], options: ReadOptions, note: Note) -> list[FileMatches]:
    score, fitting = partial(count_known, mapped=options.columns), partial(fits, options)
    files, sheets = [], list[tuple[str, list[str]]]()
    for open_file in openers:
        opened = open_file(options, score, fitting, note)
        if isinstance(opened, Records) and (events := from_events(opened, options, note)):
            files.append(events)
            continue
        sheet = opened.sheet() if isinstance(opened, Records) else opened
        sheets.append((sheet.name, sheet.header))
        try:
            if open_file is openers[-1]:
                check_mapping(options.columns, FIELDS, sheets)
            files.append(from_rows(sheet, options, note))
        except Refusal as refusal:
            if others := sheet.tabs[1:]:
                refusal.cause += (
                    f" (in the sheet {quoted(sheet.tabs[0])}; there is also {all_quoted(others)})"
                )
                refusal.ways += [Way(sheet=title) for title in others if not options.sheet]
            raise
    check_mapping(options.columns, FIELDS, sheets)
    return files


def _file_of(files: list[FileMatches]) -> Lines:
    """The number of each match's file."""
    return np.repeat(np.arange(len(files)), [len(file.lines) for file in files])


def _place(files: list[FileMatches], row: int) -> str:
    for file in files:
        if row < len(file.lines):
            break
        row -= len(file.lines)
    return f"{file.name}, {file.unit} {file.lines[row]}"


def _mirrors(files: list[FileMatches], history: History, options: ReadOptions, note: Note) -> Mask:
    """Across the files, since each player's log may be a file of its own."""
    mirrors, plain = np.zeros(len(history), bool), Listing("plain") if options.mirrored else None
    kinds = [None if file.in_rating_order else file.listing or plain for file in files]
    for kind in filter(None, dict.fromkeys(kinds)):
        chosen = np.array([own == kind for own in kinds])[_file_of(files)]
        if len(rows := np.flatnonzero(chosen & (history.sides == 2))):
            mirrors[find_mirrors(history, rows, kind, options.mirrored, partial(_place, files), note)] = True
    return mirrors


def _check_sizes(files: list[FileMatches], history: History) -> None:
    """Only a large match with long texts can be past the limit of an event, so only such are measured."""
    each = history.participants
    stat_names = set(each.stats.name)
    if len(stat_names) > limits.STAT_NAMES:
        raise InputError(
            f"a ladder has at most {limits.STAT_NAMES} statistics; leave some out with --column stat_NAME="
        )
    if history.sizes.max(initial=0) <= 2:
        return
    texts = (each.player, each.name, each.race, each.party, each.role, each.group, stat_names)
    *own, stat = (6 * max(map(len, filter(None, column)), default=0) for column in texts)  # once escaped
    most = sum(own) + 280 + int(each.stats.counts.max()) * (stat + 30)  # bytes for one player
    rows = np.flatnonzero(history.sizes * most + 10_000 > limits.MATCH_BYTES)
    for row, event in zip(rows.tolist(), history.take(rows).events("x" * limits.ID_BYTES), strict=True):
        if len(msgspec.json.encode(event)) > limits.MATCH_BYTES and not any(f.in_rating_order for f in files):
            raise InputError(
                f"{_place(files, row)}: the match is over {limits.MATCH_BYTES:,} bytes as an event; "
                "shorten its names"
            )


def _check_labels(files: list[FileMatches], history: History, note: Note) -> None:
    """Refuses more of a kind than a ladder holds, and points out what looks like a slip of typing."""
    distinct = {"player": set().union(*(file.players for file in files))}
    for kind, limit in _LABEL_LIMITS.items():
        column = getattr(history.participants if kind == "race" else history, kind)
        distinct[kind] = set({fold_label(label): label for label in sorted(set(column))}.values()) - {""}
        if len(distinct[kind]) > limit:
            folded = list(map(fold_label, column))
            at = folded.index(list(dict.fromkeys(filter(None, folded)))[limit])
            place = _place(files, history.match_of[at] if kind == "race" else at)
            cause = f"{place}: a ladder has at most {limit:,} {kind}s, and this is one more"
            raise Refusal(cause, Way("if the column is something else", {kind: ""}))
    for kind, texts in distinct.items():
        spellings = defaultdict(list)
        for text in texts:
            spellings[label_key(text).replace("’", "'").strip(_STRAY) or text].append(text)
        if alike := sorted(sorted(own) for own in spellings.values() if own[1:]):
            first = " and ".join(map(quoted, alike[0][:3]))
            more = f" (and {counted(len(alike) - 1, 'more such pair')})" if alike[1:] else ""
            note(f"{first} look alike, and count as different {kind}s{more}")


def _with_ids(files: list[FileMatches], history: History, mirrors: Mask, note: Note) -> History:
    if all(history.match_id):
        return history
    rows = np.flatnonzero(~np.fromiter(map(bool, history.match_id), bool, len(history)))
    rows = rows[np.argsort(mirrors[rows], kind="stable")]  # so that those kept count from the first
    digests = np.concatenate([content_digests(file.history, races=not file.heroes) for file in files])[rows]
    if len(files) > 1:
        _, first, group = np.unique(digests, return_index=True, return_inverse=True)
        if len(again := rows[_file_of(files)[rows] != _file_of(files)[rows[first]][group]]):
            note(
                f"{counted(len(again), 'row')} of one file also in an earlier one, the first at "
                f"{_place(files, again[0])}; without ids, each counts as another game"
            )
    if len(rows) == len(history) and not mirrors.any():
        return replace(history, match_id=derive_ids(digests))
    ids = np.array(history.match_id, object)
    ids[rows] = derive_ids(digests)
    return replace(history, match_id=ids.tolist())


def _repeats(files: list[FileMatches], history: History, options: ReadOptions, note: Note) -> Mask:
    """The rows whose id came before. One that says something else is an error."""
    first, digests = first_alike(Cells.of(history.match_id).codes), fingerprints(history)
    repeats: Mask = first != np.arange(len(history))
    conflicts = np.flatnonzero(digests != digests[first])  # as the rater tells a repeat
    lines, numbers = np.concatenate([file.lines for file in files]), _file_of(files)[conflicts]

    def cause(row: int) -> str:
        one, other = history.take([row]), history.take([first[row]])
        details = (name for name in _DETAILS if getattr(one, name)[0] != getattr(other, name)[0])
        same_players = sorted(one.participants.player) == sorted(other.participants.player)
        what, earlier = next(details, "result") if same_players else "player", _place(files, first[row])
        return f"match_id {quoted(history.match_id[row])} is also at {earlier}, with another {what}"

    for number, file in enumerate(files):
        if len(rows := conflicts[numbers == number]):
            causes = {int(lines[row]): cause(row) for row in rows[np.argsort(lines[rows])[:LISTED]]}
            way = Way("if these are not the ids of single matches", {"match_id": ""})
            bad = BadRows(file.name, file.unit, lines[rows], causes, way)
            bad.settle(len(rows), len(file.lines), options, note)
    if len(same := np.flatnonzero(repeats & (digests == digests[first]))):
        amount = counted(len(same), "repeat")
        note(f"skipped {amount} of an earlier match_id, the first at {_place(files, same[0])}")
    return repeats
