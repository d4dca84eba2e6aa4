"""`balance-teams`: the most even sides that one lobby can be split into."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ladderline.cli.options import result_format
from ladderline.cli.output import Column, note, print_json, print_rows
from ladderline.cli.viewing import Subject, player_called, subject_options
from ladderline.schemas.errors import InputError

if TYPE_CHECKING:
    from ladderline.pipeline.views.source import Source

_COLUMNS = [
    Column("side"),
    Column("chance", spec=".1%"),
    Column("skill", "mean skill", ".0f"),
    Column("players"),
]


def _listed(text: str) -> list[str]:
    return [name for name in map(str.strip, text.split(",")) if name]


def _given_skills(lobby: str) -> dict[str, float | None]:
    skills: dict[str, float | None] = {}
    for entry in _listed(lobby):
        name, skill = entry, None
        if "=" in entry:
            with suppress(ValueError):  # then the sign is part of an id
                name, skill = entry.rpartition("=")[0].strip(), float(entry.rpartition("=")[2])
        if name in skills:
            raise InputError(f"{name!r} is listed twice")
        skills[name] = skill
    return skills


async def _look_up(source: "Source", names: list[str]) -> tuple[dict[str, float], float]:
    """Their skills, and the edge of a party."""
    from ladderline.pipeline.views import queues
    from ladderline.pipeline.views.source import NotFound

    try:
        ids = [await player_called(source, name) for name in names]
    except NotFound as error:
        raise InputError(f"{error} (a newcomer needs a skill, as in NAME=1500)") from None
    found, accounts = await queues.skills_and_accounts(source, ids)
    holders: dict[int, str] = {}
    for name, skill in zip(names, found, strict=True):
        if (other := holders.setdefault(accounts[skill.player], name)) != name:
            raise InputError(f"{other!r} and {name!r} are the same player")
        if skill.banned:
            note(f"{name!r} is banned, so the match would not count.")
    skills = {name: skill.skill for name, skill in zip(names, found, strict=True)}
    return skills, await queues.party_edge(source)


@click.command("balance-teams")
@click.argument("players")
@subject_options
@click.option("--sides", type=click.IntRange(2), default=2, show_default=True, help="How many teams.")
@click.option(
    "--party", "parties", multiple=True, metavar="A,B", help="Keep these together. May be repeated."
)
@result_format
def balance_teams(subject: Subject, players: str, sides: int, parties: tuple[str, ...], output: str) -> None:
    """Split one lobby into the most even teams.

    PLAYERS is ids or names with commas between, such as ann,bo,cy,di. Their skills come from FILE, or with
    none, from the live ladder. NAME=1620 gives a skill instead, and if all do, no ladder is needed.

    Sides differ by at most one player. --format json prints `sides`, `skills` and `chances`.
    """
    from ladderline.pipeline.matchmaking import lobbies

    given = _given_skills(players)
    if len(given) < sides:
        raise InputError(f"give at least {sides} players, with commas between, such as ann,bo,cy,di")
    groups, alone = list(map(_listed, parties)), dict(given)
    for name in (name for group in groups for name in group):
        if name not in alone:
            raise InputError(
                f"--party: {name!r} is {'given twice' if name in given else 'not among the players'}"
            )
        del alone[name]
    skills = {name: skill for name, skill in given.items() if skill is not None}
    edge = 0.0
    if unknown := [name for name in given if name not in skills]:
        found, edge = subject.view(lambda source: _look_up(source, unknown))
        skills |= found
    groups = [*filter(None, groups), *([name] for name in alone)]
    tickets = [lobbies.Ticket({name: skills[name] for name in group}) for group in groups]
    lobby = lobbies.balance_teams(tickets, sides, party_edge=edge)
    if output == "json":
        print_json({"sides": lobby.sides, "skills": lobby.skills, "chances": lobby.chances})
    else:
        rows = zip(range(1, sides + 1), lobby.chances, lobby.skills, map(", ".join, lobby.sides), strict=True)
        print_rows(
            (dict(zip((column.key for column in _COLUMNS), row, strict=True)) for row in rows),
            output,
            _COLUMNS,
        )
