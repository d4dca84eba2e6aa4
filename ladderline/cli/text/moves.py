"""Prints what came of a command, and who moved."""

from itertools import chain

from ladderline.cli.output import Column, print_lines, print_result, print_rows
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
    (Column("floor_before", "floor was"), Column("floor_after", "is")),
]
_RESULT = [
    *_RATING,
    Column("change", spec="+z.1f"),
    Column("expected", spec=".0%"),
    Column("tier_name_after", "tier"),
    Column("notes"),
]


_FIELDS = {
    f"{field}_{when}": (when, field) for field in Position.__struct_fields__ for when in ("before", "after")
}


def _flat(move: Move) -> dict[str, object]:
    return {"player": move.player} | {
        key: getattr(getattr(move, when), field) for key, (when, field) in _FIELDS.items()
    }


def print_report(report: Report, output: str) -> None:
    if output == "json":
        return print_result(report, output)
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
    print_lines(headlines[report.status])
    if report.waiting:
        print_lines(f"It waits for {counted(len(report.waiting), 'match', 'matches')} not yet seen.")
    if report.moved:
        rows = list(map(_flat, report.moved[:_SHOWN]))
        seldom = [pair for pair in _SELDOM if any(row[pair[0].key] != row[pair[1].key] for row in rows)]
        print_rows(rows, output, [*_RATING, *_SKILL, *chain(*seldom)])
    if rest := report.moved[_SHOWN:]:
        print_lines(f"{len(rest):,} more, by {rest[0].size:.1f} points or less; --format csv lists all.")
    return None


def print_recorded(recorded: Recorded, output: str) -> None:
    if output == "json":
        return print_result(recorded, output)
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
    return _flat(Move(entry.player, entry.before, entry.after)) | {
        "change": entry.after.rating - entry.before.rating,
        "expected": entry.why and entry.why.expected,
        "notes": "promoted" if entry.promoted else placing or "",
    }
