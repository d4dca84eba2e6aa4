"""The matches in a file of events, such as an export, held to the limits that the rater has."""

from collections import Counter

import numpy as np

from ladderline.pipeline.files.dates import latest_allowed, possible_time
from ladderline.pipeline.files.grid import all_quoted, counted, fold, quoted
from ladderline.pipeline.files.matches import FileMatches
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.records import Envelope, Records
from ladderline.pipeline.files.refusals import BadRows, Note, Refusal, Way
from ladderline.pipeline.history import History, to_micros
from ladderline.schemas.decoding import decode_event
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match


def _match(raw: bytes, envelope: Envelope, latest: int) -> Match:
    if envelope.void not in (None, False):
        raise InputError("void is not true or false")
    if not isinstance(event := decode_event(raw), Match):
        raise InputError("has sides, but its type is not match")
    try:
        possible_time(to_micros(event.played_at), latest)
    except ValueError as error:
        raise InputError(f"played_at {error}") from None
    return event


def from_events(records: Records, options: ReadOptions, note: Note) -> FileMatches | None:
    """None if the records are the rows of a table."""
    envelopes = records.decoded(Envelope)
    if not any(e.sides for e in envelopes.values()) and any(e.type != "standing" for e in envelopes.values()):
        return None
    skipped, matches, latest, faults = Counter[str](), dict[int, Match](), latest_allowed(), records.faults
    for line, envelope in envelopes.items():
        if isinstance(envelope.type, str) and fold(envelope.type) not in ("match", "") and not envelope.sides:
            skipped[f"of type {quoted(envelope.type)}"] += 1
        elif envelope.void is True:
            skipped["void"] += 1
        else:
            try:
                matches[line] = _match(records.raw[line], envelope, latest)
            except InputError as error:
                faults.setdefault(line, str(error))
    if faults:
        bad = BadRows(records.name, records.unit, np.array(list(faults)), faults)
        bad.settle(len(faults), len(faults) + len(matches), options, note)
    ladders, wanted = Counter(match.ladder for match in matches.values()), options.from_ladder
    if len(ladders) > 1 if wanted is None else ladders and wanted not in ladders:
        cause = "the matches of several ladders" if wanted is None else f"no match of {quoted(wanted)}"
        ways = (Way(from_ladder=ladder) for ladder, _ in ladders.most_common(3))
        raise Refusal(f"{records.name}: holds {cause}; it has {all_quoted(ladders)}", *ways)
    chosen = {line: match for line, match in matches.items() if wanted in (None, match.ladder)}
    skipped["of other ladders"] = len(matches) - len(chosen)
    left_out = ", ".join(f"{amount:,} {kind}" for kind, amount in skipped.most_common(20) if amount)
    read = f"{records.name}: {counted(len(chosen), 'match event')}, in the file's order"
    note(f"{read}; skipped {left_out}" if left_out else read)
    lines, history = np.fromiter(chosen, np.int64), History.of(list(chosen.values()))
    return FileMatches(records.name, records.unit, lines, history, in_rating_order=True)
