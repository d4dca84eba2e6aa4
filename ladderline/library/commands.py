"""From the keywords of `command` to an operator's command."""

import dataclasses
import secrets
from collections.abc import Callable, Mapping
from typing import Any, get_args

from msgspec.structs import replace

from ladderline.pipeline.entry.edits import Edits, edited
from ladderline.pipeline.entry.matches import converted, id_of, match_from
from ladderline.pipeline.entry.seeding import to_seed
from ladderline.pipeline.entry.typos import check_fields
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas import limits
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Correct, OperatorCommand, Seed, SeededPlayer

_COMMANDS = {str(kind.__struct_config__.tag): kind for kind in get_args(OperatorCommand)}
_EDITS = [field.name for field in dataclasses.fields(Edits)]
_PAIRS = ("score", "rank", "replace_player", "race")
_SEEDED = [field for field in SeededPlayer.__struct_fields__ if field != "id"]
_MORE = {Correct: ["match_id", *_EDITS], Seed: ["player", *_SEEDED, "skip_played"]}
_LISTS = {"match_id": "match_ids", "player": "players"}


def _taken(fields: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: fields.pop(name) for name in names if name in fields}


def _with_text_ids(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [id_of(each) if isinstance(each, int) else each for each in value]
    return id_of(value) if isinstance(value, int) else value


def _edits(given: dict[str, Any]) -> Edits:
    for name, value in given.items():
        if name in _PAIRS and isinstance(value, Mapping):
            given[name] = [(id_of(player), own) for player, own in value.items()]
        elif name in ("left", "stayed"):
            given[name] = _with_text_ids([value] if isinstance(value, str | int) else value)
        elif name == "winner":
            given[name] = _with_text_ids(value)
        elif name == "played_at" and value is not None:  # which is read as `record` reads it
            given[name] = match_from("-", ["a", "b"], played_at=value).played_at
    return converted(given, Edits)


def _of_any_length(fields: dict[str, Any], kind: type[Command]) -> Any:
    """The command. Its list may be longer than a record's, since it is sent in parts."""
    most = limits.COMMAND_ITEMS
    for name, items in fields.items():
        if isinstance(items, list) and len(items) > most:
            parts = [
                converted(fields | {name: items[at : at + most]}, kind) for at in range(0, len(items), most)
            ]
            return replace(parts[0], **{name: [item for part in parts for item in getattr(part, name)]})
    return converted(fields, kind)


def command_from(
    ladder: str, tag: str, fields: dict[str, Any]
) -> tuple[type[Command], Callable[[Ladder], Command]]:
    """Its kind, and a function that makes it from a copy of the ladder. Raises InputError for a bad field."""
    if (kind := _COMMANDS.get(tag)) is None:
        raise InputError(f"there is no command {tag!r}; the commands are {', '.join(_COMMANDS)}")
    for name in fields.keys() & {"into", *_LISTS, *_LISTS.values()}:
        fields[name] = _with_text_ids(fields[name])
    more = _taken(fields, _MORE.get(kind, []))
    skip_played = bool(more.pop("skip_played", False))
    for one, many in _LISTS.items():
        if one in fields and many in kind.__struct_fields__ and many not in fields:
            fields[many] = [fields.pop(one)]
    known = [field for field in kind.__struct_fields__ if field != "ladder"]
    if unknown := fields.keys() - known:
        listed = ", ".join([*known, *_MORE.get(kind, [])])
        raise InputError(f"{tag} has no field {min(unknown)!r}; its fields are {listed}")
    one, many = ("player", "players") if kind is Seed else ("match_id", "matches")
    if more and (many in fields or one not in more):
        raise InputError(f"{tag}: give either `{many}`, or one `{one}` and what to set")
    if more and kind is Seed:
        fields["players"] = [{"id": more.pop("player"), **more}]
    heading = {"command_id": secrets.token_hex(8), **fields, "type": tag, "ladder": ladder}

    def make(copy: Ladder) -> Command:
        given, again = heading, str(heading["command_id"]) in copy.command_fingerprints
        if more and kind is Correct:
            edits = _edits({name: more[name] for name in more if name != "match_id"})
            if not (edits or fields.get("restore")):
                raise InputError("correct: say what to change, as with `winner`")
            given = heading | {"matches": [edited(copy, id_of(more["match_id"]), edits, again=again)]}
        command = _of_any_length(given, kind)
        check_fields(fields, command)
        if skip_played:
            command.players = to_seed(copy, command.players, skip_played=True, again=again).players
        return command  # type: ignore[no-any-return]

    return kind, make
