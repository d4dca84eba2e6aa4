"""The operator's commands."""

import functools
import os
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ladderline.cli.inputs import Files, history_files, seed_file
from ladderline.cli.options import (
    Function,
    Number,
    ladder_argument,
    ladder_option,
    list_format,
    moment,
    with_parameters,
)
from ladderline.cli.output import note
from ladderline.schemas import events, limits
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError

if TYPE_CHECKING:
    from ladderline.cli.operating import Operation
    from ladderline.pipeline.ladder.state.ladder import Ladder


_FLOOR = click.IntRange(-limits.RATING, limits.RATING)
_NUMBERS_MAY_BE_NEGATIVE = {"ignore_unknown_options": True}
_SHARED = [
    click.option("--reason", help="Up to 1,000 characters for the audit, where `erase` cannot reach them."),
    click.option(
        "--command-id",
        help="Sending the same command under the same id changes nothing, and another is refused. [default: "
        "random]",
    ),
    click.option("--dry-run", is_flag=True, help="Show who would move, and send nothing."),
    click.option(
        "--wait/--no-wait",
        default=True,
        help="With --no-wait, return once Kafka has the command. A refusal then shows only on `rejects`.",
    ),
    list_format,
]
_id_file = click.option(
    "--file", "id_file", type=click.Path(allow_dash=True, readable=False), help="More ids, one on each line."
)


def _unseen(text: str) -> Callable[[Function], Function]:
    return click.option("--unseen", is_flag=True, help=text)


def operation_options(
    command: Function, ladder_parameter: Callable[[Function], Function] = ladder_option
) -> Function:
    """Adds the shared options. The command gets them as its first argument."""

    @click.pass_obj
    @functools.wraps(command)
    def gather(config: Config, /, ladder: str, command_id: str | None, **given: Any) -> None:
        from ladderline.cli.operating import Operation

        shared = {name: given.pop(name) for name in ("reason", "dry_run", "wait", "output")}
        command_id = secrets.token_hex(8) if command_id is None else command_id
        command(Operation(config, ladder, command_id, **shared), **given)

    return with_parameters(gather, [ladder_parameter, *_SHARED])


def _ids(given: tuple[str, ...], path: str | None, noun: str) -> list[str]:
    from ladderline.pipeline.files import source

    ids = list(given)
    if path is not None:
        lines = source.as_utf8(source.read_bytes(path), source.name_of(path), None).splitlines()
        ids += (line.strip().decode() for line in lines if line.strip())
    if not ids:
        raise click.UsageError(f"name at least one {noun}")
    return list(dict.fromkeys(ids))


@click.command()
@click.argument("match_ids", nargs=-1, metavar="MATCH_ID...")
@_id_file
@_unseen("Void a match that has yet to arrive, when it does.")
@operation_options
def void(operation: "Operation", match_ids: tuple[str, ...], id_file: str | None, unseen: bool) -> None:
    """Take matches out of every count. They stay in the history, marked void.

    `correct MATCH_ID --restore` counts a void match again. With --unseen, up to 10,000 voids and corrections
    can wait for their matches.
    """
    operation.run(events.Void, {"match_ids": _ids(match_ids, id_file, "match")}, unseen=unseen)


@click.command()
@click.option("--winner", metavar="PLAYER", help="Who really won.")
@click.option("--draw", is_flag=True, help="It was a draw.")
@click.option("--reverse", is_flag=True, help="The result was entered backward.")
@click.option(
    "--score",
    type=(str, Number(-limits.SIDE_SCORE, limits.SIDE_SCORE)),
    multiple=True,
    metavar="PLAYER SCORE",
    help="A side's score. May be repeated.",
)
@click.option(
    "--rank", type=(str, click.IntRange(1)), multiple=True, metavar="PLAYER RANK", help="A side's place."
)
@click.option(
    "--replace-player", type=(str, str), multiple=True, metavar="OLD NEW", help="Who really played."
)
@click.option("--race", type=(str, str), multiple=True, metavar="PLAYER RACE", help="May be repeated.")
@click.option("--left", multiple=True, metavar="PLAYER", help="They left before the end.")
@click.option("--stayed", multiple=True, metavar="PLAYER", help="They did not leave.")
@click.option("--rated/--unrated", default=None, help="Whether the match moves ratings.")
@click.option("--played-at", metavar="TIME", help="Such as 2026-03-01T18:04.")
@click.option("--map", metavar="NAME", help="The map.")
@click.option("--match-format", metavar="NAME", help="Such as bo3.")
@click.option(
    "--importance", type=Number(0, limits.IMPORTANCE), metavar="NUMBER", help="Scales the change in rating."
)
@click.option("--restore", is_flag=True, help="Count a void match again.")
@_unseen("Allow a match that has yet to arrive, or a player who is new.")
@operation_options
@history_files(metavar="(MATCH_ID | FILE...)")
def correct(operation: "Operation", files: Files, restore: bool, unseen: bool, **flags: Any) -> None:
    """Put one match right with the flags below, or many from files that have their ids.

    The flags start from the stored match and change only what they name. A player stands for their side.

    For example, `ladderline correct 8f2c --replace-player bob rob --map Dust`.
    """
    from ladderline.pipeline.entry.edits import Edits, edited, results_of

    flags["played_at"] = moment(flags["played_at"], files.options.time_zone)
    edits, first = Edits(**flags), files.paths[0]
    if not edits and (first == "-" or os.path.exists(first)):
        (reading := files.reading()).require_dates()
        if not (results := results_of(reading.history)):
            raise InputError(f"{first}: holds no match")
        return operation.run(events.Correct, {"matches": results, "restore": restore}, unseen=unseen)
    if not (edits or restore):
        raise click.UsageError(f"there is no file {first}; for a match, say what to change, as with --winner")
    if len(files.paths) > 1:
        raise click.UsageError("flags correct one match; for many, give a file")

    def fields(copy: "Ladder") -> dict[str, Any]:
        again = operation.command_id in copy.command_fingerprints
        result = edited(copy, first, edits, again=again)
        return {"matches": [result], "restore": restore}

    return operation.run(events.Correct, fields, unseen=unseen)


@click.command()
@click.argument("players", nargs=-1, metavar="PLAYER...")
@_id_file
@_unseen("Ban a player who has yet to play.")
@operation_options
def ban(operation: "Operation", players: tuple[str, ...], id_file: str | None, unseen: bool) -> None:
    """Take players' matches, past and future, out of every count, until `unban`.

    This refunds every opponent. The player's later matches are stored without being counted, and are reported
    on the `rejects` topic.
    """
    operation.run(events.Ban, {"players": _ids(players, id_file, "player")}, unseen=unseen)


@click.command()
@click.argument("players", nargs=-1, metavar="PLAYER...")
@_id_file
@operation_options
def unban(operation: "Operation", players: tuple[str, ...], id_file: str | None) -> None:
    """Take a ban back. The players' matches count again, those played meanwhile too."""
    operation.run(events.Unban, {"players": _ids(players, id_file, "player")})


@click.command()
@click.argument("player")
@click.argument("into")
@operation_options
def merge(operation: "Operation", player: str, into: str) -> None:
    """Give PLAYER's matches, past and future, to the account INTO, until `unmerge`.

    INTO keeps its own seed, and gets the higher of the two floors. Matches in which both played stop
    counting.
    """
    operation.run(events.Merge, {"player": player, "into": into})


@click.command()
@click.argument("player")
@operation_options
def unmerge(operation: "Operation", player: str) -> None:
    """Take a merge back. PLAYER is the id that was merged away, and gets its own matches again.

    If the merge was made before the ladder's upgrade from 0.1, run `rebuild` first.
    """
    operation.run(events.Unmerge, {"player": player})


@click.command()
@click.argument("player")
@click.argument("name")
@operation_options
def rename(operation: "Operation", player: str, name: str) -> None:
    """Set a display name, which no match then changes. An empty NAME lets matches name the player again."""
    operation.run(events.Rename, {"player": player, "name": name})


@click.command()
@click.argument("players", nargs=-1, metavar="PLAYER...")
@_id_file
@click.option("--all-ladders", is_flag=True, help="Erase them from every ladder that has them.")
@operation_options
def erase(operation: "Operation", players: tuple[str, ...], id_file: str | None, all_ladders: bool) -> None:
    """Swap players' ids and names for anonymous ids. Their matches stay, and Kafka's log keeps the ids.

    The id, and every id merged with it, becomes one such as `anonymous-17`, and nobody's rating moves. It
    leaves Redis, the API, the archive and later exports, and gets a tombstone on the `ratings` topic.

    Publishing an old file does not bring the id back. A new match under it starts a new player, who is not
    banned. This cannot be undone.

    With --all-ladders, it waits for the raters to catch up, so that it misses no ladder, and prints a row for
    each ladder that had any of the players. If it is cut short, run it again.
    """
    ids = _ids(players, id_file, "player")
    if not all_ladders:
        return operation.run(events.Erase, {"players": ids})
    if click.get_current_context().get_parameter_source("ladder") is ParameterSource.COMMANDLINE:
        raise click.UsageError("give --ladder or --all-ladders, not both")
    return operation.erase_everywhere(ids)


@click.command("set-floor", context_settings=_NUMBERS_MAY_BE_NEGATIVE)
@click.argument("player")
@click.argument("floor")
@operation_options
def set_floor(operation: "Operation", player: str, floor: str) -> None:
    """Move a player's floor to FLOOR points, or remove it with `none`."""
    try:
        points = None if floor.lower() in ("none", "null") else _FLOOR.convert(floor, None, None)
    except click.BadParameter:
        raise InputError(
            f"FLOOR is `none` or a whole number within ±{limits.RATING:,}, and not {floor!r}"
        ) from None
    operation.run(events.SetFloor, {"player": player, "floor": points})


@click.command()
@click.option("--name", help="Of the season that ends.  [default: Season N]")
@click.option("--keep-floors/--clear-floors", default=None, help="[default: keep, unless --soft-reset]")
@click.option(
    "--soft-reset",
    type=Number(0, 1),
    metavar="SHARE",
    help="Pull ratings this share of the way to the middle, clear floors, and start placement matches.",
)
@operation_options
def season(
    operation: "Operation", name: str | None, keep_floors: bool | None, soft_reset: float | None
) -> None:
    """End the season: keep its standings, and reset context and season counts.

    The context is what the ladder has learnt about maps, races and the side advantage. This cannot be undone.
    """
    if keep_floors and soft_reset is not None:
        raise click.UsageError("--soft-reset clears floors, so leave out --keep-floors")
    operation.run(
        events.Season, {"name": name, "keep_floors": keep_floors is not False, "soft_reset": soft_reset}
    )


@click.command(context_settings=_NUMBERS_MAY_BE_NEGATIVE)
@seed_file()
@click.argument("rating", type=Number(-limits.RATING, limits.RATING), required=False)
@click.option("--deviation", type=Number(1, 1_000), metavar="POINTS", help="How unsure one player's is.")
@click.option("--name", help="One player's display name.")
@click.option("--floor", type=_FLOOR, metavar="POINTS", help="One player's floor.")
@click.option("--skip-played", is_flag=True, help="Leave out those who have already played.")
@operation_options
def seed(operation: "Operation", files: Files, rating: float | None, skip_played: bool, **more: Any) -> None:
    """Start a player from RATING, or many from a file, before their first match.

    The output of `rate`, `standings` or `export` can be given as it is: `skill` becomes the rating, and
    floors carry over. Without --from, ratings that do not look like points get a warning.

    Elo and Glicko-2 ratings are points already; Glicko-2's inner μ and φ are multiplied by 173.7, around
    1,500. TrueSkill and openskill are taken on their default scale: a μ of 25 is 1,500, one μ is 50.2 points,
    and one σ is 47.0. First matches are then predicted within a percentage point of TrueSkill. openskill is
    surer of teams, by a few points.
    """
    from ladderline.pipeline.entry.seeding import to_seed
    from ladderline.pipeline.entry.typos import some_of

    if rating is None and any(value is not None for value in more.values()):
        raise click.UsageError("--deviation, --name and --floor go with PLAYER RATING")
    if rating is None and (first := files.paths[0]) != "-" and not os.path.exists(first):
        raise click.UsageError(f"there is no file {first}; for a player, give a RATING too")
    players = files.seeds() if rating is None else [events.SeededPlayer(files.paths[0], rating, **more)]

    def fields(copy: "Ladder") -> dict[str, Any]:
        again = operation.command_id in copy.command_fingerprints
        seeding = to_seed(copy, players, skip_played=skip_played, again=again)
        if seeding.skipped:
            note(f"Skipped {seeding.skipped:,} who have already played.")
        if seeding.banned:
            note(f"Banned, and so off the ladder until `ladderline unban`: {some_of(seeding.banned)}.")
        return {"players": seeding.players}

    operation.run(events.Seed, fields)


@click.command()
@click.option(
    "--config-settings", is_flag=True, help="Use the model settings in this config, and not the ladder's own."
)
@operation_options
def rebuild(operation: "Operation", config_settings: bool) -> None:
    """Recreate a ladder from Kafka's log under one set of settings, and switch to it. Floors are kept.

    It reads the log from the start, beside the live ladder, and applies the commands again. Past seasons are
    kept, and `epoch` rises. The ladder's latest settings hold from the first match, unless you give
    --config-settings. It is refused if Kafka no longer has the start of the log.

    A ladder with sealed matches is rated again from the archive and its own history, and not from the log.
    """

    def fields(copy: "Ladder") -> dict[str, Any]:
        settings = operation.config.settings_for(copy.name)
        if settings != copy.settings and not config_settings:
            note("The config's model settings differ from the ladder's; --config-settings would use them.")
        return {"settings": settings if config_settings else None}

    operation.run(events.Rebuild, fields)


@click.command("delete-ladder")
@click.option("--yes", is_flag=True, help="Really delete it.")
@functools.partial(operation_options, ladder_parameter=ladder_argument)
def delete_ladder(operation: "Operation", yes: bool) -> None:
    """Remove a ladder, with all its players and matches. This cannot be undone, so `export` it first.

    The ladder leaves Redis and the archive, and gets tombstones on the compacted topics. A retry of an old
    match does not bring it back. A new match, or publishing a file, starts the ladder again at a higher
    `epoch`.
    """
    from ladderline.pipeline.files.grid import counted, quoted

    def fields(copy: "Ladder") -> dict[str, Any]:
        players, matches = len(copy.state.players), len(copy.state.matches) + copy.notes.sealed_matches
        size = (
            f"{quoted(copy.name)} has {counted(players, 'player')} and {counted(matches, 'match', 'matches')}"
        )
        if not (yes or operation.dry_run):
            raise InputError(f"{size}; to delete them for good, add --yes")
        note(f"The ladder {size}.")
        return {}

    operation.run(events.DeleteLadder, fields)
