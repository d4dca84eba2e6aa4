"""`status`: whether each part is well."""

from typing import TYPE_CHECKING

import click

from ladderline.cli.options import Number, result_format
from ladderline.cli.output import Column, print_json, print_lines, print_rows
from ladderline.schemas.config import Config
from ladderline.schemas.errors import ServiceError

if TYPE_CHECKING:
    from ladderline.schemas.status import Status


@click.command()
@click.option(
    "--wait",
    type=Number(min=0),
    default=0,
    metavar="SECONDS",
    help="Keep asking for this long, until all is well.",
)
@result_format
@click.pass_obj
def status(config: Config, wait: float, output: str) -> None:
    """Say whether Kafka, Redis and each worker are well, and how far behind rating is.

    It changes nothing. It exits with status 1, and gives the causes on stderr, in these cases:

    Kafka or Redis fails, refuses the login or is silent for 5 s, or Redis is a replica, cannot write its
    files, or has used 95% of its maxmemory on any node.

    No rater is running, another role has lost its last worker within a day, or a worker is not ready. A
    killed worker stays listed for up to 8 s.

    A record has waited over 60 s, as it can behind a producer's open transaction.

    The `matches` topic expires and [kafka] allow_expiry is not set, or a topic could lose records with one
    broker, as with three replicas and min.insync.replicas=1.

    A seal, a snapshot or a trim of the log has been due for an hour. Before that, its cause is a note.

    It also notes a rater with no signing key, a silent bootstrap address, a topic's lesser risks, a Redis
    that is 80% full, and the last hour's dropped labels, bad signatures and matches from the future.
    """
    import asyncio

    from ladderline.workers.monitoring.status import read_status

    found = asyncio.run(read_status(config, wait=wait))
    if output == "json":
        print_json(found)
    else:
        _print_screen(found)
    if not found.ok:
        raise ServiceError("; ".join(found.problems))


def _print_screen(found: "Status") -> None:
    rows = [
        (name, "well" if server.ok else "DOWN", server.address, "")
        for name, server in (("Kafka", found.kafka), ("Redis", found.redis))
    ]
    for worker in found.workers:
        detail = f"process {worker.pid} on {worker.host}, progress {worker.progress_age_seconds:.0f} s ago"
        rows.append((worker.role, "well" if worker.ready else "NOT READY", worker.metrics_url, detail))
    keys = ("part", "state", "address", "detail")
    print_rows(
        [dict(zip(keys, row, strict=True)) for row in rows], "table", [Column(key, key) for key in keys]
    )
    if found.lag is None:
        lag = "unknown"
    elif found.lag.records:
        lag = f"{found.lag.records:,} records, the oldest waiting for {found.lag.age_seconds:,.1f} s"
    else:
        lag = "none"
    lines = ["", f"Lag: {lag}"]
    if archive := found.archive:
        behind = f"{archive.behind_seconds:,.0f} s behind" if archive.behind_seconds else "none behind"
        lines.append(f"Archive: {archive.sealed_matches:,} matches sealed in {archive.location}; {behind}")
    verdict = "All is well." if found.ok else "Not well."
    if found.ok and any(worker.takes_unsigned_commands for worker in found.workers):
        verdict = "Rating is well, but commands need no signature."
    print_lines(*lines, *(f"Note: {note}" for note in found.notes), verdict)
