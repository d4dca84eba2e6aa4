"""A prediction, a profile and a history, for the terminal."""

from collections.abc import Iterator

from ladderline.cli.output import Column, print_csv, print_lines, print_rows
from ladderline.schemas.api import Edge, HistoryEntry, MatchPrediction, PlayedMatch, Profile
from ladderline.schemas.messages import PlayerRow

_EDGES = 3  # best maps, and worst
_FEWEST_MATCHES = 3
_CSV_HEADER = (
    *("cause", "at", "match_id", "outcome", "opponent", "map", "uncounted"),
    *("score_before", "score_after", "skill_after", "floor", "explanation"),
)


def _with_race(name: str, race: str | None) -> str:
    return f"{name} ({race})" if race else name


def print_prediction(found: MatchPrediction) -> None:
    a, b = (_with_race(side.name, side.race) for side in (found.a, found.b))
    print_lines(
        f"{a} has a chance of {found.probability:.1%} against {b}{f' on {found.map}' if found.map else ''}.",
        f"Their skills are {found.a.skill:.0f} ± {found.a.deviation:.0f} "
        f"and {found.b.skill:.0f} ± {found.b.deviation:.0f}.",
        "",
    )
    rows = [{"part": part.description, "points": part.points} for part in found.parts if part.points]
    rows.append({"part": "Together", "points": sum(part.points for part in found.parts)})
    print_rows(rows, "table", [Column("part"), Column("points", f"points for {found.a.name}", "+z.1f")])


def _edges(title: str, edges: list[Edge]) -> Iterator[str]:
    known = [edge for edge in edges if edge.matches >= _FEWEST_MATCHES]
    shown = known if len(known) <= 2 * _EDGES else known[:_EDGES] + known[-_EDGES:]
    if len(shown) > 1:
        yield f"{title}, in points: " + ", ".join(f"{edge.label} {edge.points:+z.0f}" for edge in shown)


def _metrics(row: PlayerRow) -> Iterator[str]:
    metrics = {
        "momentum": (row.momentum, ".0f"),
        "stability": (row.stability, ".0f"),
        "over expectation": (row.poe, "+z.3f"),
        "clutch": (row.clutch, ".0f"),
        "entropy": (row.entropy, ".2f"),
        "activity points": (row.activity_points, ".0f"),
    }
    if known := [f"{name} {value:{spec}}" for name, (value, spec) in metrics.items() if value is not None]:
        yield ", ".join(known).capitalize()


def _profile_lines(profile: Profile) -> Iterator[str]:
    row = profile.player
    marks = {
        "banned": profile.banned,
        "provisional": row.provisional,
        "inactive": not row.active,
        "farming?": row.farming,
        "smurf?": row.smurf,
    }
    place = f"rank {profile.rank:,} of {profile.players:,}" if profile.rank else "not ranked"
    name = row.name if row.name == row.player else f"{row.name} [{row.player}]"
    yield f"{_with_race(name, row.race)}: " + ", ".join([place, *(mark for mark in marks if marks[mark])])
    tier = "no tier" if row.tier is None else f"tier {row.tier}"
    floor = "" if row.floor is None else f", floor {row.floor}"
    owed = f" ({row.below_floor:.0f} points to win back)" if row.below_floor >= 0.5 else ""
    yield f"Score {row.score:.0f}, {tier}{floor}{owed}, skill {row.skill:.0f} ± {row.deviation:.0f}"
    yield f"Played {row.matches:,}: won {row.wins:,}, lost {row.losses:,}, drew {row.draws:,}"
    yield from _metrics(row)
    yield from _edges("Against each race", profile.against_race)
    yield from _edges("Best and worst maps", profile.on_map)


def _match_title(match: PlayedMatch) -> str:
    rivals = ", ".join(_with_race(rival.name, rival.race) for rival in match.opponents)
    return f"{match.outcome} against {rivals}{f' on {match.map}' if match.map else ''} [{match.match_id}]"


def _entry_lines(entry: HistoryEntry) -> Iterator[str]:
    title = _match_title(entry.match) if entry.match else entry.cause
    if entry.before and entry.after:
        title += f": {entry.after.score - entry.before.score:+z.1f} to {entry.after.score:.1f}"
    yield ""
    yield f"{entry.at.date()} {title}" if entry.at else title
    yield from (f"    {sentence}" for sentence in entry.explanation)
    if entry.reason:
        yield f"    Reason given: {entry.reason}"


def print_player(profile: Profile, entries: list[HistoryEntry]) -> None:
    print_lines(*_profile_lines(profile), *(line for entry in entries for line in _entry_lines(entry)))


def _csv_row(entry: HistoryEntry) -> list[object]:
    match, before, after = entry.match, entry.before, entry.after
    played: list[object] = [None] * 5
    moved: list[object] = [None] * 4
    if match:
        rivals = ", ".join(rival.player for rival in match.opponents)
        played = [match.match_id, match.outcome, rivals, match.map, match.uncounted]
    if before and after:
        moved = [before.score, after.score, after.skill, after.floor]
    return [entry.cause, entry.at, *played, *moved, " ".join(entry.explanation)]


def print_history_csv(entries: list[HistoryEntry]) -> None:
    print_csv(_CSV_HEADER, map(_csv_row, entries))
