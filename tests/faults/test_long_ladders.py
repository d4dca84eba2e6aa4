"""Commands that are postponed on a long ladder, through real servers."""

import signal

import msgspec
import pytest

from ladderline.pipeline.client.client import Client
from ladderline.pipeline.client.copies import load_copy
from ladderline.pipeline.client.delivery import NotRatedYet, wait_until_rated
from ladderline.pipeline.client.operating import dry_run
from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.rating.layouts import VOID
from ladderline.pipeline.store.writer import LadderWriter
from ladderline.pipeline.sync.export import export_lines
from ladderline.schemas.events import Ban, Rebuild, Settle, Void
from ladderline.workers.rater.lane import Lane
from tests.support.live import won
from tests.support.published import first_of_each_change, last_rows, rows_of
from tests.support.shortened import PROGRAM, QUICK, shorten

LONG = QUICK + 10
# a beats b and c in turn.
MATCHES = [won("a", "bc"[number % 2], number) for number in range(2 * LONG)]
BAN, VOID_ONE = (
    Ban(ladder="main", command_id="ban", players=["b"]),
    Void(ladder="main", command_id="void", match_ids=["m1"]),
)


@pytest.fixture(autouse=True)
def short(monkeypatch):
    shorten(monkeypatch.setattr, page=7)


@pytest.fixture
def held(monkeypatch):
    """While this list has anything in it, raters send no settlement."""
    holds, needs_tending = [True], Lane.needs_tending.fget
    monkeypatch.setattr(Lane, "needs_tending", property(lambda lane: not holds and needs_tending(lane)))
    return holds


def wins(table):
    return next(row.wins for row in table if row.player == "a")


def with_client(live, work):
    return live.call(live.using_broker(lambda broker: work(Client(live.store, broker))))


def test_a_wait_ends_only_with_the_settlement_and_a_refill_repeats_every_byte(live, held):
    rater = live.rater()
    live.append(*MATCHES)
    receipt = live.append(BAN, VOID_ONE)
    meanwhile = live.append(won("a", "b", 100), won("a", "c", 101))
    with_client(live, lambda client: client.wait_for(meanwhile))
    assert wins(live.standings()) == 2 * LONG + 1
    assert ["banned" in reject["reason"] for reject in live.messages("rejects")] == [True]
    with pytest.raises(NotRatedYet, match="replay"):
        with_client(live, lambda client: wait_until_rated(live.store, client.broker, receipt, patience=0.2))

    held.clear()
    last = Void(ladder="main", command_id="last", match_ids=["m3"])
    done = with_client(live, lambda client: client.submit("main", [last]))
    assert [change.command_id for change in done.changes] == ["last"]
    assert wins(before := live.standings()) == LONG - 1

    live.settle()
    rater.stop()
    ends, published = live.ends(), len(live.records("rating-changes"))
    live.lose_group_offsets()
    live.lose_redis()
    live.rater()
    live.settle()
    changes, repeats = first_of_each_change(live)
    assert len(changes["main"]) == repeats == published
    assert (live.standings(), live.ends()) == (before, ends)
    assert last_rows(live)["main"] == rows_of(before)


def test_copies_and_a_rebuild_see_a_postponed_command_and_only_a_signed_record_settles_it(live, held):
    live.deployment.configure(commands={"key": "secret"})
    live.rater()
    home = live.append(*MATCHES, BAN, VOID_ONE).partition
    forged = msgspec.json.encode(Settle(ladder="main", through="void"))
    for headers in ([], [("signature", b"0" * 64)]):
        live.deployment.produce(forged, partition=home, headers=headers)
    live.catch_up()
    assert [reject["reason"].split(":")[0] for reject in live.messages("rejects")] == ["signature"] * 2
    assert wins(live.standings()) == 2 * LONG

    copy = live.call(load_copy(live.store, "main"))
    assert wins(standings(copy)) == LONG - 1
    assert b"".join(export_lines(copy)).count(b'"void":true') == LONG + 1
    part = live.call(load_copy(live.store, "main", ["ladder", "matches", "match_ids"]))
    assert part.state.matches.rows["status"][:4].tolist() == [0, VOID, 0, 0]
    assert with_client(live, lambda client: dry_run(client, VOID_ONE)).status == "repeat"
    rebuild = Rebuild(ladder="main", command_id="rebuild")
    assert with_client(live, lambda client: dry_run(client, rebuild)).status == "dry-run"

    live.append(rebuild)
    live.settle()
    assert wins(live.standings()) == LONG - 1
    told = [change["command_id"] for change in live.messages("rating-changes")]
    assert list(filter(None, told)) == ["ban", "void", "rebuild"]


def test_a_command_whose_rater_is_killed_is_settled_by_the_next_with_no_more_traffic(live):
    live.deployment.configure(rater={"session_seconds": 1})
    live.deployment.program = (*PROGRAM, "--die-before-settling")
    live.append(*MATCHES, BAN)
    assert live.deployment.rater().wait(240) == -signal.SIGKILL
    assert (len(live.stored().notes.postponed), wins(live.standings())) == (1, 2 * LONG)
    live.rater()
    live.settle()
    assert wins(live.standings()) == LONG
    assert len(first_of_each_change(live)[0]["main"]) == 2 * LONG + 1


def test_a_rebalance_loads_only_the_ladders_that_move(live, monkeypatch):
    loads, take_over = [], LadderWriter.take_over
    monkeypatch.setattr(LadderWriter, "take_over", lambda own: loads.append(own._name) or take_over(own))
    live.deployment.create_topics()

    def play(number):
        for partition in range(3):
            match = won("a", "b", number, f"ladder {partition}")
            live.deployment.produce(msgspec.json.encode(match), partition=partition)
        live.settle()

    live.rater()
    play(0)
    second = live.rater()
    live.wait_for(lambda: second.process.ready, "the second rater to join")
    loads.clear()
    play(1)
    assert len(loads) in (1, 2)  # the newcomer's share of three partitions
    assert [wins(live.standings(f"ladder {partition}")) for partition in range(3)] == [2] * 3
