"""`demo`: a sample ladder through the whole pipeline."""

from typing import TYPE_CHECKING

import click

from ladderline.cli.commands.sample import seats_of, shape_options
from ladderline.cli.output import note, print_lines
from ladderline.cli.progress import progress
from ladderline.cli.servers import view_live, with_servers, with_store
from ladderline.cli.text.standings import print_standings

if TYPE_CHECKING:
    from ladderline.pipeline.broker.broker import Broker
    from ladderline.pipeline.store.store import Store
    from ladderline.schemas.policy import Policy
    from ladderline.stack.local import Stack

_LADDER = "default"
_PLAYERS, _SEATS, _DAYS = 300, 48_000, 365
_SOLVES = 8  # a live ladder is solved as it goes, so the history is sent in stretches with a solve after each
_TARGET_WAIT = 3  # seconds, so that the demo is short
_SHOWN = 15
_POLICY_SECONDS = 300


@click.command()
@click.option("--exit", "then_exit", is_flag=True, help="Stop after printing, and do not wait for Ctrl-C.")
@shape_options
@click.pass_context
def demo(context: click.Context, then_exit: bool, team_size: int, sides: int) -> None:
    """Rate a sample history through a local Kafka and Redis, match its players, and serve its ladder page.

    Everything is deleted afterwards. `up` runs the same stack and keeps its data.
    """
    import tempfile
    from contextlib import suppress
    from pathlib import Path

    from ladderline.cli.sample_queue import play_sample
    from ladderline.pipeline.views.policy_text import describe_policy
    from ladderline.pipeline.views.standings import standings
    from ladderline.stack.local import local_stack
    from ladderline.stack.settings import read_settings

    matches = _SEATS // seats_of(team_size, sides)
    source = context.find_root().params["config"]
    given = read_settings(source).unwrap() if source else {}
    intervals = {"solver": {"interval_seconds": 10}, "simulator": {"interval_seconds": 5}}
    queue = {"team_size": team_size, "sides": sides, "target_wait": _TARGET_WAIT}
    note("Starting Kafka, Redis and the workers. A first run also fetches Kafka and compiles the engine.")
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryDirectory(prefix="ladderline-demo-") as directory,
        local_stack(Path(directory), intervals, given, {"queues": {_LADDER: queue}}) as stack,
    ):
        true_skills = with_servers(
            stack.config, lambda store, broker: _rate_sample(store, broker, matches, team_size, sides)
        )
        with progress("Queueing the sample players"):
            played = with_servers(
                stack.config, lambda store, broker: play_sample(store, broker, _LADDER, true_skills)
            )
        print_lines(*played, "")
        print_standings(view_live(stack.config, _LADDER, standings), "table", _SHOWN)
        policy = with_store(stack.config, lambda store: _final_policy(store, stack))
        print_lines("", "The simulator has published this to the `policies` topic:", "")
        print_lines(*describe_policy(policy).splitlines(), "", f"The ladder page is at {stack.url}")
        if not then_exit:
            note(f"Other commands reach this stack with --config {stack.config_path}")
            note("Ctrl-C stops it.")
            stack.wait()


async def _rate_sample(
    store: "Store", broker: "Broker", matches: int, team_size: int, sides: int
) -> dict[str, float]:
    """Returns each player's true skill, in log-odds."""
    from datetime import UTC, datetime

    from ladderline.pipeline.client.delivery import wait_until_rated
    from ladderline.pipeline.history import to_micros
    from ladderline.pipeline.synthetic import generate
    from ladderline.workers.solver import solve_now

    now = to_micros(datetime.now(UTC))
    sample = generate(
        players=_PLAYERS, matches=matches, days=_DAYS, seed=1, end=now, team_size=team_size, sides=sides
    )
    history = sample.history
    stretch = -(-len(history) // _SOLVES)
    with progress("Rating sample matches", len(history)) as bar:
        for start in range(0, len(history), stretch):
            receipt = await broker.append(_LADDER, history[start : start + stretch].events(_LADDER))
            await wait_until_rated(store, broker, receipt)
            await solve_now(store, broker, _LADDER)
            bar.advance(stretch)
    return dict(zip(sample.players, sample.skill.tolist(), strict=True))


async def _final_policy(store: "Store", stack: "Stack") -> "Policy":
    """The first that has seen the sample's last match."""
    import asyncio

    import msgspec

    from ladderline.pipeline.history import to_datetime
    from ladderline.schemas.errors import ServiceError
    from ladderline.schemas.policy import Policy

    with progress("Waiting for the simulator"):
        for _ in range(4 * _POLICY_SECONDS):
            stack.check()
            stored, encoded = await store.ladder(_LADDER), await store.policy(_LADDER)
            policy = msgspec.json.decode(encoded, type=Policy) if encoded else None
            if stored and policy and policy.as_of == to_datetime(stored.summary.clock):
                return policy
            await asyncio.sleep(0.25)
    raise ServiceError(f"the simulator published no policy within {_POLICY_SECONDS} s")
