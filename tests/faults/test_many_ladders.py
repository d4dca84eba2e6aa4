"""Deleted ladders, the limit on ladders, and what ladders with no traffic cost."""

from ladderline.pipeline.store.changed import Changed
from ladderline.pipeline.store.store import Store
from ladderline.schemas import limits
from ladderline.schemas.events import DeleteLadder
from ladderline.workers.rater import partition
from ladderline.workers.simulator import run_simulator
from ladderline.workers.solver import run_solver
from tests.support.live import won
from tests.support.published import last_rows


def rated(live, *events):
    live.append(*events)
    live.settle()


def listed(live):
    return live.call(live.store.ladders())


def test_a_deleted_ladder_frees_its_keys_rows_policy_and_place_for_good(live, monkeypatch):
    def assert_is_gone():
        left = live.call(live.store.head("gone"))
        lengths = {table: length for table, length in left.summary.lengths.items() if length}
        assert (lengths.keys(), lengths["deleted_matches"]) == ({"ladder", "audit", "deleted_matches"}, 5)
        pages = {key for table, length in lengths.items() for key in left.keys.pages(table, length)}
        assert {key for key in live.redis_keys() if "{gone}" in key} == {left.head, *pages}
        assert (listed(live), live.stored("gone")) == (["kept", "next"], None)
        assert last_rows(live).keys() == {"kept", "next"}
        assert [record.value for record in live.records("policies") if record.key == b"gone"][-1] is None
        assert [row.player for row in live.standings("next")] == ["a", "b"]

    monkeypatch.setattr(limits, "LADDERS", 2)
    live.deployment.configure(solver={"interval_seconds": 0.2}, simulator={"interval_seconds": 0.2})
    rater, visitors = live.rater(), [live.guest("solver", run_solver), live.guest("simulator", run_simulator)]
    rated(live, won("a", "b", 0, "kept"))
    rated(live, *(won("a", f"b{number}", number, "gone") for number in range(5)))
    done = [live.store.keys("gone").of_role(role, "done") for role in ("solver", "simulator")]
    live.wait_for(lambda: set(done) <= live.redis_keys(), "a solve and a policy")
    for visitor in visitors:
        visitor.stop()
    rated(live, won("too", "early", 0, "next"))
    rated(live, DeleteLadder(ladder="gone", command_id="1"), won("a", "b0", 0, "gone"))
    rated(live, won("a", "b", 1, "next"))
    rated(live, won("a", "b", 0, "one too many"))
    assert_is_gone()

    rater.stop()
    live.lose_redis()
    live.rater()
    live.settle()
    assert_is_gone()

    rated(live, DeleteLadder(ladder="gone", command_id="1"), won("c", "d", 9, "gone"))
    assert listed(live) == ["gone", "kept", "next"]
    assert ([row.player for row in live.standings("gone")], live.stored("gone").progress.epoch) == (
        ["c", "d"],
        2,
    )
    rated(live, DeleteLadder(ladder="gone", command_id="1"))  # a repeat
    assert live.stored("gone").length("matches") == 1


def test_followers_hear_only_of_the_ladders_that_change(live):
    async def heard():
        async with changed.since_last_time() as names:
            return set(names)

    changed = Changed(live.store)
    live.deployment.configure(kafka={"partitions": 1})
    live.rater()
    for number in range(5):
        live.append(won("a", "b", 0, f"ladder {number}"))
    live.settle()
    # A change may be marked one checkpoint after the one that covers it. After this, only ladder 3's can be.
    rated(live, won("a", "b", 2, "ladder 3"))
    assert len(live.call(heard())) == 5
    live.call(changed.mark(["ladder 1"]))
    assert "ladder 1" in live.call(heard())
    rated(live, won("a", "b", 1, "ladder 3"))
    assert live.wait_for(lambda: live.call(heard()), "the change") == {"ladder 3"}
    live.lose_redis()
    again = set()
    live.wait_for(lambda: again.update(live.call(heard())) or len(again) == 5, "every ladder again")


def test_one_audit_lists_every_ladder_again_once_it_finds_one_missing(live, monkeypatch):
    async def register(self, ladders, real=Store.register):
        calls.append(len(ladders := list(ladders)))
        return await real(self, ladders)

    monkeypatch.setattr(partition, "_LISTED_AN_AUDIT", 1)
    live.deployment.configure(kafka={"partitions": 1}, rater={"audit_seconds": 0.2})
    live.rater()
    for number in range(5):
        rated(live, won("a", "b", 0, f"ladder {number}"))
    calls = []
    monkeypatch.setattr(Store, "register", register)
    live.call(live.store.unregister(listed(live)))
    live.wait_for(lambda: len(listed(live)) == 5, "every ladder to be listed")
    assert max(calls) == 5
