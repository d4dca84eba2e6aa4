"""The matches in a file of events, such as an export, held to the limits that the rater has."""

from collections import Counter

import numpy as np

from ladderline.pipeline.files.dates import EARLIEST, latest_allowed
from ladderline.pipeline.files.grid import Note, counted, fold, quoted
from ladderline.pipeline.files.headers import show_headers
from ladderline.pipeline.files.json_lines import Envelope, Records
from ladderline.pipeline.files.matches import FileMatches
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.history import History
from ladderline.schemas import limits
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match


def holds_events(envelopes: list[Envelope]) -> bool:
    return any(e.sides for e in envelopes) or all(e.type == "standing" for e in envelopes)


def _choose_ladder(records: Records, matches: dict[int, Match], wanted: str | None) -> dict[int, Match]:
    ladders = Counter(match.ladder for match in matches.values())
    if wanted is None and len(ladders) > 1:
        raise InputError(
            f"{records.name}: holds the matches of several ladders ({show_headers(ladders)}); "
            "choose one with --from-ladder"
        )
    if wanted is not None and ladders and wanted not in ladders:
        raise InputError(
            f"{records.name}: no match of the ladder {quoted(wanted)}; it has {show_headers(ladders)}"
        )
    return {at: match for at, match in matches.items() if wanted in (None, match.ladder)}


def from_events(records: Records, envelopes: list[Envelope], options: ReadOptions, note: Note) -> FileMatches:
    skipped: Counter[str] = Counter()
    matches: dict[int, Match] = {}
    for at, envelope in enumerate(envelopes):
        if isinstance(envelope.type, str) and fold(envelope.type) not in ("match", "") and not envelope.sides:
            skipped[f"of type {quoted(envelope.type)}"] += 1
        elif envelope.void is True:
            skipped["void"] += 1
        elif envelope.void not in (None, False):
            records.fail(at, "void is not true or false")
        else:
            try:
                event = decode_event(records.raw[at])
            except InputError as error:
                records.fail(at, error)
            if not isinstance(event, Match):
                records.fail(at, "has sides, but its type is not match")
            matches[at] = event
    chosen = _choose_ladder(records, matches, options.from_ladder)
    skipped["of other ladders"] = len(matches) - len(chosen)
    history, kept = History.of(list(chosen.values())), list(chosen)
    for rows, cause in (
        (history.played_at > latest_allowed(), "played_at is more than a day in the future"),
        (history.played_at < EARLIEST, f"played_at is before the year {limits.EARLIEST_YEAR}"),
    ):
        if rows.any():
            records.fail(kept[int(rows.argmax())], cause)
    left_out = ", ".join(f"{amount:,} {kind}" for kind, amount in skipped.most_common(20) if amount)
    read = f"{records.name}: {counted(len(history), 'match event')}, in the file's order"
    note(f"{read}; skipped {left_out}" if left_out else read)
    lines = np.array(records.lines, np.int64)[kept]
    return FileMatches(records.name, records.unit, lines, history, set(), [], in_rating_order=True)
