"""A prediction, a profile and a history, for the terminal."""

from collections.abc import Iterator

from ladderline.cli.output import Column, print_csv, print_lines, print_rows
from ladderline.cli.text.standings import are_free_for_alls, flags_of, marks_of, whole
from ladderline.pipeline.views.explanations import ordinal
from ladderline.schemas.answers.matches import PlayedMatch, Rival
from ladderline.schemas.answers.odds import MatchPrediction, PredictedSide
from ladderline.schemas.answers.players import Edge, HistoryEntry, Profile
from ladderline.schemas.messages import PlayerRow

_EDGES = 3  # best maps, and worst
_FEWEST_MATCHES = 3
_NAMED = 6  # players of a line-up, in a heading
_CSV_HEADER = (
    *("cause", "at", "match_id", "outcome", "opponent", "map", "uncounted"),
    *("score_before", "score_after", "skill_after", "floor", "explanation"),
    *("rating_before", "rating_after", "tier_name", "place", "sides", "team_mates", "peak"),
)


def _with_race(name: str, race: str | None) -> str:
    return f"{name} ({race})" if race else name


def _side_name(side: PredictedSide) -> str:
    return " + ".join(_with_race(one.name, one.race) for one in side.players)


def _skills(side: PredictedSide) -> str:
    return ", ".join(f"{one.skill:.0f} ± {one.deviation:.0f}" for one in side.players)


def print_prediction(found: MatchPrediction) -> None:
    (first, second, *more), where = found.sides, f" on {found.map}" if found.map else ""
    if more:
        rows = [
            {"side": _side_name(side), "chance": side.chance, "skill": _skills(side)} for side in found.sides
        ]
        print_rows(
            rows, "table", [Column("side"), Column("chance", f"comes first{where}", ".1%"), Column("skill")]
        )
        return
    is_team = len(first.players) > 1
    between = "against" if is_team or len(second.players) > 1 else "and"
    print_lines(
        f"{_side_name(first)} {'have' if is_team else 'has'} a chance of {found.probability:.1%} "
        f"against {_side_name(second)}{where}.",
        f"Their skills are {_skills(first)} {between} {_skills(second)}.",
        "",
    )
    points = {part.description: round(part.points, 1) for part in found.parts if round(part.points, 1)}
    points["Together"] = sum(points.values(), 0.0)
    heading = f"points for {'the first side' if is_team else found.a.name}"
    parts = [{"part": part, "points": each} for part, each in points.items()]
    print_rows(parts, "table", [Column("part"), Column("points", heading, "+z.1f")])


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


def _standing(row: PlayerRow, rank_by: str) -> str:
    words = [f"{rank_by.capitalize()} {whole(getattr(row, rank_by))}", row.tier_name or "no tier yet"]
    return ", ".join(words if row.peak is None else [*words, f"peak {whole(row.peak)}"])


def _profile_lines(profile: Profile, rank_by: str) -> Iterator[str]:
    row = profile.player
    place = (
        f"rank {profile.rank:,} of {profile.ranked_players:,}"
        if row.ranked and profile.rank
        else "not ranked"
    )
    marks = ["banned"] if profile.banned else marks_of(row) + flags_of(row)
    name = row.name if row.name == row.player else f"{row.name} [{row.player}]"
    yield f"{_with_race(name, row.race)}: " + ", ".join([place, *marks])
    yield _standing(row, rank_by)
    if profile.tier_explanation:
        yield profile.tier_explanation
    played = f"Played {row.matches:,}: won {row.wins:,}, lost {row.losses:,}, drew {row.draws:,}"
    yield f"{played}; beat {row.beaten:.0%} of the other sides" if are_free_for_alls([row]) else played
    if row.season_matches != row.matches:
        yield f"This season: won {row.season_wins:,}, lost {row.season_losses:,}, drew {row.season_draws:,}"
    yield f"For matchmaking, skill {row.skill:.0f} ± {row.deviation:.0f}"
    yield from _metrics(row)
    yield from _edges("Against each race", profile.against_race)
    yield from _edges("In each role", profile.in_role)
    yield from _edges("Best and worst maps", profile.on_map)
    if mates := [mate for mate in profile.team_mates if mate.over_expected > 0][:_EDGES]:
        yield "Does best with: " + ", ".join(
            f"{mate.name} (won {mate.wins} of {mate.matches})" for mate in mates
        )


def _lineup(players: list[Rival]) -> str:
    names = [
        _with_race(one.name, one.race) + " (bot)" * one.bot + " (left)" * one.left for one in players[:_NAMED]
    ]
    return ", ".join(names) + (f" and {len(players) - _NAMED} more" if len(players) > _NAMED else "")


def _match_title(match: PlayedMatch) -> str:
    result = match.outcome if match.sides == 2 else f"{ordinal(match.own.place)} of {match.sides}"
    words = [
        "left" if match.own.left else result,
        f"with {_lineup(match.team_mates)}" if match.team_mates else "",
        f"against {_lineup(match.opponents)}",
        f"on {match.map}" if match.map else "",
        f"[{match.match_id}]",
        "(arrived late)" if match.late else "",
    ]
    return " ".join(filter(None, words))


def _entry_lines(entry: HistoryEntry, rank_by: str) -> Iterator[str]:
    title = _match_title(entry.match) if entry.match else entry.cause
    if shown := entry.figures:
        change, after = (
            (shown.change, shown.after) if rank_by == "rating" else (shown.score_change, shown.score_after)
        )
        title += f": {change:+z.1f} to {after:.1f}"
    yield ""
    yield f"{entry.at.date()} {title}" if entry.at else title
    yield from (f"    {sentence}" for sentence in entry.explanation)
    if entry.reason:
        yield f"    Reason given: {entry.reason}"


def print_player(profile: Profile, entries: list[HistoryEntry], rank_by: str) -> None:
    history = (line for entry in entries for line in _entry_lines(entry, rank_by))
    print_lines(*_profile_lines(profile, rank_by), *history)


def _csv_row(entry: HistoryEntry) -> list[object]:
    row: dict[str, object] = {
        "cause": entry.cause,
        "at": entry.at,
        "explanation": " ".join(entry.explanation),
    }
    if match := entry.match:
        row |= {
            field: getattr(match, field) for field in ("match_id", "outcome", "map", "uncounted", "sides")
        }
        row["opponent"], row["team_mates"] = (
            ", ".join(one.player for one in players) for players in (match.opponents, match.team_mates)
        )
        row["place"] = match.own.place
    if entry.before and (after := entry.after):
        row |= {"score_before": entry.before.score, "score_after": after.score, "skill_after": after.skill}
        row |= {"rating_before": entry.before.rating, "rating_after": after.rating}
        row |= {"floor": after.floor, "tier_name": after.tier_name, "peak": after.peak}
    return list(map(row.get, _CSV_HEADER))


def print_history_csv(entries: list[HistoryEntry]) -> None:
    print_csv(_CSV_HEADER, map(_csv_row, entries))
