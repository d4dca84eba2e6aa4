"""Reads one or more files as one history: valid, each match once, and in rating order."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ladderline.pipeline.files.dates import time_zone
from ladderline.pipeline.files.events import from_events, holds_events
from ladderline.pipeline.files.formats import open_file
from ladderline.pipeline.files.grid import Note, counted, fold, quoted
from ladderline.pipeline.files.headers import (
    FIELDS,
    check_fields,
    count_known,
    mapped_positions,
    show_headers,
)
from ladderline.pipeline.files.ids import content_digests, derive_ids
from ladderline.pipeline.files.json_lines import Envelope, Records
from ladderline.pipeline.files.layouts import from_rows
from ladderline.pipeline.files.matches import FileMatches, sides_of
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.source import Path
from ladderline.pipeline.history import History
from ladderline.pipeline.ladder.fingerprints import fingerprints
from ladderline.pipeline.ladder.labels import fold as fold_label
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError

_LABEL_LIMITS = {"map": limits.MAPS, "race": limits.RACES, "format": limits.FORMATS}
_STRAY = ".,;:!?*'\"\x00"


@dataclass(frozen=True)
class Reading:
    """A history, and what else its files said."""

    history: History
    # What each participant's side was called, if the files have one row a player.
    sides: list[str] | None


def read_history(
    paths: Sequence[Path], options: ReadOptions | None = None, note: Note | None = None
) -> History:
    """The history alone, of `read_files`."""
    return read_files(paths, options, note).history


def read_files(
    paths: Sequence[Path], options: ReadOptions | None = None, note: Note | None = None
) -> Reading:
    """The matches in these files, of any format that is read. `-` is standard input.

    `note` is told how each file was read and what was left out. InputError names a bad row and its cause.
    """
    options, note = options or ReadOptions(), note or (lambda _: None)
    check_fields(options.columns, FIELDS)
    time_zone(options.time_zone)
    if not paths:
        raise InputError("no file was given")
    files = _read_files(paths, options, note)
    history = History.joined([file.history for file in files])
    labels = {"map": set(history.map), "race": set(history.participants.race), "format": set(history.format)}
    _check_labels(files, history, labels)
    _mention_near_misses(files, labels, note)
    history = _with_ids(files, history, note)
    order = np.argsort(np.concatenate(list(map(_sort_times, files))), kind="stable")
    order = order[~_repeats(files, history, note)[order]]
    sides = None
    if any(file.sides for file in files):
        sides = [side for file in files for side in file.sides or file.history.participants.player]
    if np.array_equal(order, np.arange(len(history))):
        return Reading(history, sides)
    return Reading(history.take(order), sides_of(sides, history, order))


def _read_files(paths: Sequence[Path], options: ReadOptions, note: Note) -> list[FileMatches]:
    files = []
    unmatched = {field: header for field, header in options.columns.items() if header}
    score = functools.partial(count_known, mapped=options.columns)
    for number, path in enumerate(paths, 1):
        opened = open_file(path, options, score, note)
        if isinstance(opened, Records):
            envelopes = list(opened.decoded(Envelope))
            if holds_events(envelopes):
                files.append(from_events(opened, envelopes, options, note))
                continue
            opened = opened.sheet()
        # Files may differ in their headers, so a mapping has to fit only one of them.
        for field in mapped_positions(opened, options.columns):
            unmatched.pop(field, None)
        if unmatched and number == len(paths):
            missing = show_headers(unmatched.values())
            raise InputError(
                f"--column: no column {missing}; {opened.name} has {show_headers(opened.header)}"
            )
        files.append(from_rows(opened, options, note))
    if unmatched:
        raise InputError(
            f"--column: no column {show_headers(unmatched.values())}, and events have no columns"
        )
    return files


def _sort_times(file: FileMatches) -> np.typing.NDArray[np.int64]:
    """An event that arrived late keeps its place, so it sorts by the latest time before it."""
    played_at = file.history.played_at
    return np.maximum.accumulate(played_at) if file.in_rating_order else played_at


def _place(files: list[FileMatches], row: int) -> str:
    for file in files:
        if row < len(file.lines):
            break
        row -= len(file.lines)
    return f"{file.name}, {file.unit} {file.lines[row]}"


def _check_labels(files: list[FileMatches], history: History, used: dict[str, set[str]]) -> None:
    for kind, limit in _LABEL_LIMITS.items():
        if len(set(map(fold_label, used[kind])) - {""}) <= limit:
            continue
        seen = {""}
        rows = history.match_of.tolist() if kind == "race" else range(len(history))
        for row, label in zip(
            rows, getattr(history.participants if kind == "race" else history, kind), strict=True
        ):
            seen.add(fold_label(label))
            if len(seen) - 1 > limit:
                paired = kind == "race" and not any(file.sides for file in files)
                fix = "--column race_a= --column race_b=" if paired else f"--column {kind}="
                raise InputError(
                    f"{_place(files, row)}: a ladder has at most {limit:,} {kind}s, and this is one more; "
                    f"if the column is something else, leave it out with {fix}"
                )


def _mention_near_misses(files: list[FileMatches], used: dict[str, set[str]], note: Note) -> None:
    """Points out what looks like a slip of typing. Joining them would be a guess."""
    kinds = {"player": set().union(*(file.players for file in files))}
    for kind, labels in used.items():
        kinds[kind] = set({fold_label(label): label for label in sorted(labels)}.values())
    for kind, texts in kinds.items():
        spellings = defaultdict(list)
        for text in texts:
            spellings["".join(fold(text).split()).strip(_STRAY) or text].append(text)
        if alike := sorted(sorted(group) for group in spellings.values() if len(group) > 1):
            more = f" (and {counted(len(alike) - 1, 'more such pair')})" if len(alike) > 1 else ""
            note(
                f"{' and '.join(map(quoted, alike[0][:3]))} look alike, and count as different {kind}s{more}"
            )


def _with_ids(files: list[FileMatches], history: History, note: Note) -> History:
    if all(history.match_id):
        return history
    rows = [row for row, match_id in enumerate(history.match_id) if not match_id]
    digests = content_digests(history)[rows]
    if len(files) > 1:
        file_of = np.repeat(np.arange(len(files)), [len(file.lines) for file in files])[rows]
        _, first, group = np.unique(digests, return_index=True, return_inverse=True)
        if (again := np.flatnonzero(file_of != file_of[first][group])).size:
            note(
                f"{counted(again.size, 'row')} of one file also in an earlier one, the first at "
                f"{_place(files, rows[again[0]])}; without ids, each counts as another game"
            )
    derived = iter(derive_ids(digests))
    return replace(history, match_id=[match_id or next(derived) for match_id in history.match_id])


def _difference(one: History, other: History) -> str:
    if sorted(one.participants.player) != sorted(other.participants.player):
        return "player"
    columns = ("played_at", "map", "format", "importance", "rated")
    return next((name for name in columns if getattr(one, name)[0] != getattr(other, name)[0]), "result")


def _repeats(files: list[FileMatches], history: History, note: Note) -> np.typing.NDArray[np.bool_]:
    """The rows whose id came before. One that says something else is an error."""
    rows = np.arange(len(history))
    if len(set(history.match_id)) == len(history):
        return np.zeros(len(history), bool)
    seen: dict[str, int] = {}
    first = np.array([seen.setdefault(match_id, row) for row, match_id in enumerate(history.match_id)])
    digests = fingerprints(history)  # as the rater tells a repeat
    if (conflicts := np.flatnonzero(digests != digests[first])).size:
        row = int(conflicts[0])
        earlier = int(first[row])
        what = _difference(history.take([row]), history.take([earlier]))
        raise InputError(
            f"{_place(files, row)}: match_id {quoted(history.match_id[row])} is also at "
            f"{_place(files, earlier)}, with another {what}; "
            "fix one, or if these are not the ids of single matches, leave them out with --column match_id="
        )
    repeats: np.typing.NDArray[np.bool_] = first != rows
    note(
        f"skipped {counted(int(repeats.sum()), 'repeat')} of an earlier match_id, "
        f"the first at {_place(files, int(repeats.argmax()))}"
    )
    return repeats
