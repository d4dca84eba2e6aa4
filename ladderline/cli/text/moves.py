"""Prints what came of a command, and who moved."""

from ladderline.cli.output import Column, print_lines, print_result, print_rows
from ladderline.cli.text.matches import described
from ladderline.pipeline.files.grid import counted, quoted
from ladderline.schemas.messages import Position
from ladderline.schemas.operating import Move, Recorded, Report

_SHOWN = 20
_COLUMNS = [
    Column("player"),
    Column("score_before", "score was", ".1f"),
    Column("score_after", "is", ".1f"),
    Column("skill_before", "skill was", ".1f"),
    Column("skill_after", "is", ".1f"),
    Column("floor_before", "floor was"),
    Column("floor_after", "is"),
]


def _flat(move: Move) -> dict[str, object]:
    return {"player": move.player} | {
        f"{field}_{when}": getattr(getattr(move, when), field)
        for field in Position.__struct_fields__
        for when in ("before", "after")
    }


def print_report(report: Report, output: str) -> None:
    if output == "json":
        return print_result(report, output)
    if output == "csv":
        return print_rows(map(_flat, report.moved), output, _COLUMNS)
    command, players = f"{report.type} {quoted(report.command_id)}", counted(len(report.moved), "player")
    headlines = {
        "applied": f"Applied {command}, which affected {players}.",
        "repeat": f"The ladder has already applied {command}, so nothing changes.",
        "dry-run": f"Dry run: {report.type} would affect {players}. Nothing was sent.",
        "sent": f"Sent {command}.",
    }
    print_lines(headlines[report.status])
    if report.waiting:
        print_lines(f"It waits for {counted(len(report.waiting), 'match', 'matches')} not yet seen.")
    if report.moved:
        print_rows(map(_flat, report.moved[:_SHOWN]), output, _COLUMNS)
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
        rows = [
            _flat(Move(entry.player, entry.before, entry.after))
            | {"chance": entry.why and entry.why.expected}
            for entry in recorded.change.players
        ]
        print_rows(rows, output, _COLUMNS)
    return None
