"""Prints what came of a command, and who moved."""

import math
from itertools import chain
from typing import Any

from ladderline.cli.output import Column, print_json, print_lines, print_rows
from ladderline.cli.text.matches import described
from ladderline.pipeline.files.grid import counted, quoted
from ladderline.schemas.messages import PlayerChange, Position
from ladderline.schemas.operating import Move, Recorded, Report

_SHOWN = 20
_RATING = [
    Column("player"),
    Column("rating_before", "rating was", ".1f"),
    Column("rating_after", "is", ".1f"),
]
_SKILL = [Column("skill_before", "skill was", ".1f"), Column("skill_after", "is", ".1f")]
# Each pair is shown only if it differs for someone.
_SELDOM = [
    (Column("tier_name_before", "tier was"), Column("tier_name_after", "is")),
    (Column("peak_before", "peak was", ".1f"), Column("peak_after", "is", ".1f")),
    (Column("floor_before", "floor was"), Column("floor_after", "is")),
]
_RESULT = [
    *_RATING,
    Column("change", spec="+z.1f"),
    Column("expected", spec=".0%"),
    Column("tier_name_after", "tier"),
    Column("peak_after", "peak", ".1f"),
    Column("notes"),
]


_FIELDS = {
    f"{field}_{when}": (when, field) for field in Position.__struct_fields__ for when in ("before", "after")
}


def _flat(move: Move) -> dict[str, Any]:
    return {"player": move.player} | {
        key: getattr(getattr(move, when), field) for key, (when, field) in _FIELDS.items()
    }


def _shown(move: Move) -> dict[str, Any]:
    """Ratings and peaks are rounded down, so that none shows the start of a tier that it has not reached."""
    row = _flat(move)
    points = [key for key in row if key.startswith(("rating_", "peak_")) and row[key] is not None]
    return row | {key: math.floor(10 * row[key]) / 10 for key in points}


def print_report(report: Report, output: str) -> None:
    if output == "json":
        return print_json(report)
    if output == "csv":
        return print_rows(map(_flat, report.moved), output, ["player", *_FIELDS])
    command, players = f"{report.type} {quoted(report.command_id)}", counted(len(report.moved), "player")
    headlines = {
        "applied": f"Applied {command}, which affected {players}.",
        "repeat": f"The ladder has already applied {command}, so nothing changes.",
        "dry-run": f"Dry run: {report.type} would affect {players}. Nothing was sent.",
        "sent": f"Sent {command}.",
    }
    if report.type == "delete-ladder":
        headlines["applied"] = f"Deleted the ladder {quoted(report.ladder)}."
        headlines["dry-run"] = "Dry run: all of that would be deleted. Nothing was sent."
    if report.type == "archive":
        headlines["applied"] = "Sealed. The archive has a new snapshot of the ladder."
        headlines["dry-run"] = "Dry run: nothing was sent."
    print_lines(headlines[report.status])
    if report.sealed_before:
        print_lines(f"Matches from before {report.sealed_before:%Y-%m-%d} are sealed, and stay as they were.")
    if report.waiting:
        print_lines(f"It waits for {counted(len(report.waiting), 'match', 'matches')} not yet seen.")
    if report.moved:
        count = sum(move.changes_tier for move in report.moved)
        changes = "would change" if report.status == "dry-run" else "changed"
        print_lines(f"{counted(count, 'tier') if count else 'No tier'} {changes}.")
        rows = list(map(_shown, report.moved[:_SHOWN]))
        seldom = [pair for pair in _SELDOM if any(row[pair[0].key] != row[pair[1].key] for row in rows)]
        print_rows(rows, output, [*_RATING, *_SKILL, *chain(*seldom)])
    if rest := report.moved[_SHOWN:]:
        most = max(move.size for move in rest)
        print_lines(f"{len(rest):,} more, by {most:.1f} points or less; --format csv lists all.")
    return None


def print_recorded(recorded: Recorded, output: str) -> None:
    if output == "json":
        return print_json(recorded)
    match_id, game = recorded.match.match_id, described(recorded.match)
    headlines = {
        "rated": f"Recorded {quoted(match_id)}: {game}",
        "repeat": f"The ladder already has the match {quoted(match_id)}, so nothing changes.",
        "dry-run": f"Dry run, so nothing was sent: {game}",
    }
    print_lines(headlines[recorded.status])
    if recorded.change and recorded.change.players:
        print_rows(map(_result_row, recorded.change.players), output, _RESULT)
    return None


def _result_row(entry: PlayerChange) -> dict[str, object]:
    placing = entry.placement and f"placement {entry.placement.played} of {entry.placement.of}"
    row = _shown(Move(entry.player, entry.before, entry.after))
    return row | {
        "change": row["rating_after"] - row["rating_before"],
        "expected": entry.why and entry.why.expected,
        "notes": "promoted" if entry.promoted else placing or "",
    }
