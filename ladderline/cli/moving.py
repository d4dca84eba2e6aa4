"""`publish` of a ladder file, which goes whole."""

from collections.abc import Iterator

import numpy as np
from msgspec import json
from msgspec.structs import asdict

from ladderline.cli.output import note
from ladderline.cli.progress import progress
from ladderline.cli.sending import with_client
from ladderline.pipeline.client.held import HeldLadder
from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.client.recording import publish
from ladderline.pipeline.files.grid import counted, quoted
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.rating.tables import NONE
from ladderline.pipeline.sync.moving import events_of, lost_floors
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Event, Match
from ladderline.schemas.operating import Counts


def _match_ids(ladder: Ladder) -> list[str]:
    return ladder.match_ids.take(np.arange(len(ladder.state.matches)))


def _check(stored: Ladder, live: Ladder) -> None:
    if live.notes.sealed:
        raise InputError(
            f"ladder {quoted(live.name)} has sealed matches, which the file's commands could not reach, so "
            "nothing was sent; give a new --ladder, or publish the file's `export` to add only its matches"
        )
    if strangers := int((stored.match_ids.find(_match_ids(live)) == NONE).sum()):
        raise InputError(
            f"ladder {quoted(live.name)} has {counted(strangers, 'match', 'matches')} that the file lacks, "
            "so nothing was sent; give a new --ladder, or publish the file's `export` to add only its matches"
        )
    theirs = asdict(live.settings)
    if lines := [
        f"{name} = {json.encode(value).decode().replace(':', '=')}"
        for name, value in asdict(stored.settings).items()
        if value != theirs[name]
    ]:
        raise InputError(
            f"the file has other settings than ladder {quoted(live.name)}, so nothing was sent; in the "
            f"config, give the ladder {', '.join(lines)}, and restart its raters"
        )


def publish_ladder(config: Config, stored: Ladder, name: str, *, dry_run: bool) -> Counts:
    """Sends what the ladder does not have yet, and waits."""

    async def work(client: Ladders) -> Counts:
        live = await client.copy(
            name, ("ladder", "players", "matches", "match_ids", "audit"), may_be_new=True
        )
        _check(stored, live)
        had, applied = set(_match_ids(live)), set(live.command_fingerprints)
        counts = Counts(name, len(stored.state.matches) - len(had), len(had), 0, 0)
        if any(turn.settings for turn in stored.notes.turns):
            note("The file's settings changed along the way. The latest will hold from the first match.")
        if dry_run:
            return counts
        await client.check_can_command(name)
        with progress("Trying it on a copy"):
            trial = HeldLadder(Ladder.new(name, stored.settings))
            # Such as the renaming of a player whom a correction has since taken out of every match.
            needless = trial.apply(events_of(stored, name), with_changes=False).rejects
            floors = lost_floors(stored, trial.ladder)

        def unsent() -> Iterator[Event]:
            for at, event in enumerate(events_of(stored, name)):
                if isinstance(event, Match):
                    if event.match_id not in had:
                        yield event
                elif at not in needless and event.command_id not in applied:
                    yield event
            yield from (command for command in floors if command.command_id not in applied)

        rejects = await publish(client, name, unsent, counts.new, wait=True)
        counts.rejected = rejects.total() if rejects else 0
        return counts

    return with_client(config, name, work, patient=True)
