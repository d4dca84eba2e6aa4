"""Runs an operator's command with the options that they all share, and prints who moved."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from ladderline.cli.output import note, print_rows
from ladderline.cli.sending import with_client
from ladderline.cli.text.moves import print_report
from ladderline.pipeline.client.ladders import Ladders
from ladderline.pipeline.client.operating import operate
from ladderline.pipeline.entry.typos import some_of
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Command, Erase, Seed
from ladderline.schemas.operating import Report

Fields = dict[str, Any] | Callable[[Ladder], dict[str, Any]]


@dataclass(frozen=True)
class Operation:
    config: Config
    ladder: str
    command_id: str
    reason: str | None
    dry_run: bool
    wait: bool
    output: str

    def run(self, kind: type[Command], fields: Fields, *, unseen: bool = False) -> None:
        """`fields` are the command's own, or a function that makes them from a copy of the ladder."""

        def work(client: Ladders) -> Awaitable[Report]:
            return self._carry_out(client, kind, fields, unseen=unseen)

        print_report(
            with_client(self.config, self.ladder, work, patient=self.wait, may_be_new=unseen or kind is Seed),
            self.output,
        )

    async def _carry_out(
        self, client: Ladders, kind: type[Command], fields: Fields, *, unseen: bool = False
    ) -> Report:
        def make(copy: Ladder) -> Command:
            own = fields(copy) if callable(fields) else fields
            return kind(ladder=self.ladder, command_id=self.command_id, reason=self.reason, **own)

        return await operate(client, self.ladder, kind, make, dry=self.dry_run, unseen=unseen, wait=self.wait)

    def erase_everywhere(self, players: list[str]) -> None:
        """Prints a row for each ladder that it has reached, even if a later one fails."""
        rows = []

        async def work(client: Ladders) -> None:
            found = await client.ladders_with(players)
            if not found:
                raise InputError(f"no ladder has {some_of(players)}")
            if missing := sorted(set(players).difference(*found.values())):
                note(f"No ladder has {some_of(missing)}.")
            for ladder, own in found.items():
                report = await replace(self, ladder=ladder)._carry_out(client, Erase, {"players": own})
                outcome = {"command_id": report.command_id, "status": report.status}
                rows.append({"ladder": ladder, "players": len(own), **outcome})

        try:
            with_client(self.config, self.ladder, work, patient=False, may_be_new=False)
        finally:
            if rows:
                print_rows(rows, self.output)
