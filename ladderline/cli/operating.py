"""Runs an operator's command with the options that they all share, and prints who moved."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ladderline.cli.sending import remark_if_no_rater, with_client
from ladderline.cli.text.moves import print_report
from ladderline.pipeline.client.client import Client
from ladderline.pipeline.client.operating import prepare
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.schemas.config import Config
from ladderline.schemas.events import Command
from ladderline.schemas.operating import Report


@dataclass(frozen=True)
class Operation:
    config: Config
    ladder: str
    command_id: str
    reason: str | None
    dry_run: bool
    wait: bool
    output: str

    def run(
        self,
        kind: type[Command],
        fields: dict[str, Any] | Callable[[Ladder], dict[str, Any]],
        *,
        unseen: bool = False,
    ) -> None:
        """`fields` are the command's own, or a function that makes them from a copy of the ladder."""

        def make(copy: Ladder) -> Command:
            own = fields(copy) if callable(fields) else fields
            return kind(ladder=self.ladder, command_id=self.command_id, reason=self.reason, **own)

        async def work(client: Client) -> Report:
            prepared = await prepare(client, self.ladder, kind, make, dry=self.dry_run, unseen=unseen)
            if self.dry_run:
                return await prepared.try_out()
            if prepared.parts:
                await remark_if_no_rater(client.store)
            return await prepared.send(wait=self.wait)

        print_report(with_client(self.config, self.ladder, work, patient=self.wait), self.output)
