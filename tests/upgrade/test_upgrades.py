"""Starts from the Redis keys, the log, the export, the config and the saved ladder that releases wrote."""

import base64
import hmac
import json
import signal
import sys
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.request import urlopen

import msgspec
import numpy as np
import pytest
from redis import Redis

import ladderline
from ladderline.pipeline.ladder.state.documents import FORMAT
from ladderline.pipeline.rating.layouts import CORRECTED, VOID
from ladderline.schemas.events import Ban, Match, Participant, Rebuild, Side, Unmerge
from ladderline.schemas.model import DEFAULT_TIERS
from ladderline.stack.child import Child
from ladderline.workers.rater import upgrading
from ladderline.workers.solver import solve_now
from tests.faults.verdict import stray_keys
from tests.support.deployment import clean_environment
from tests.support.ladder_log import contents
from tests.support.operating import Console
from tests.support.published import last_rows, rows_of
from tests.upgrade.remains import load, path_of, restore_keys

LATER = datetime(2025, 4, 1, tzinfo=UTC)
KEPT = ("name", "matches", "wins", "losses", "draws", "season_matches")
only_the_last_release = pytest.mark.parametrize("old", ["0.2"], indirect=True)


@pytest.fixture
def console(live, capsys, monkeypatch, tmp_path):
    console = Console(live.deployment, capsys, monkeypatch, tmp_path)
    console.ladder = "main"
    return console


def match(match_id, *sides, ladder="main"):
    """The first side wins."""
    ranked = [Side(list(map(Participant, side.split())), rank=at + 1) for at, side in enumerate(sides)]
    return Match(ladder=ladder, match_id=match_id, played_at=LATER, sides=ranked)


def get(live, path):
    with urlopen(f"{live.deployment.url}/v1/{path}") as response:
        return json.load(response)


def await_upgrades(live, old):
    live.wait_for(lambda: all(map(live.stored, old["shown"])), "the upgrades")
    live.settle()


def lines(text, kind):
    """Less a field that says what is now the default."""
    records = map(json.loads, text.splitlines())
    return [dict(filter(("decided_by", "rank").__ne__, r.items())) for r in records if r["type"] == kind]


def assert_has(new, was):
    """Every field that the first release showed, with its value."""
    if isinstance(was, dict):
        for field, value in was.items():
            assert_has(new[field], value)
    elif isinstance(was, list):
        for pair in zip(new, was, strict=True):
            assert_has(*pair)
    else:
        assert new == pytest.approx(was)


def assert_waits(live, console):
    with pytest.raises(HTTPError) as refused:
        get(live, "leaderboard?ladder=main")
    assert (refused.value.code, bool(refused.value.headers["Retry-After"])) == (503, True)
    assert "waits for a rater to upgrade it" in console.run("standings", status=1).stderr


def assert_no_one_is_lower(rows, shown):
    rows, tiers = {row["player"]: row for row in rows}, [None, *DEFAULT_TIERS]
    assert len(rows) == len(shown)
    for was in shown:
        row = rows[was["player"]]
        assert_has(row, {field: was[field] for field in KEPT})
        assert was["floor"] is None or row["floor"] >= was["floor"]
        assert tiers.index(row["tier_name"]) >= tiers.index(was.get("tier_name"))


def assert_kept(live, console, old):
    ladders = list(old["shown"])
    for name, shown in old["shown"].items():
        assert_no_one_is_lower(console.json("standings", ladder=name), shown["standings"])
        *audit, upgrade = console.json("audit", ladder=name)
        assert_has(audit, shown["audit"])
        assert upgrade["type"] == "upgrade"
        assert_has(console.json("seasons", ladder=name), shown["seasons"])
        exported = console.run("export", ladder=name).stdout
        for kind in ("match", "seed", "season"):
            assert_has(lines(exported, kind), lines(shown["export"], kind))
    assert_has(console.json("seasons", "Spring"), old["shown"]["main"]["Spring"])
    quiet = live.stored("quiet")
    assert (quiet.notes.settings.tier_width, quiet.notes.settings.initial_variance) == (50, 0.8)
    for name, (epoch, _) in old["last_change"].items():
        assert live.call(live.store.head(name)).progress.epoch == epoch + 1
    everything = live.call(live.store.ladders()) + ["gone"] * (old["release"] == "0.2")
    visitors = {key for name in everything for key in live.store.keys(name).of_visitors()}
    assert stray_keys(live, everything) - visitors == set()
    assert last_rows(live) == {name: rows_of(live.standings(name)) for name in ladders}
    first = next(change for change in live.messages("rating-changes") if change["ladder"] == "main")
    assert (first["cause"], first["sequence"]) == ("match", old["last_change"]["main"][1] + 1)  # its outbox


def state_of(live):
    """Every byte of each ladder, but for which ids the matches of a merge by 0.1 named."""
    ladders = {name: live.ladder(name) for name in live.call(live.store.ladders())}
    for ladder in ladders.values():
        seats, for_good = ladder.state.appearances.rows, ladder.state.players.rows["merged_for_good"]
        seats["listed_as"] = np.where(for_good[seats["listed_as"]], seats["player"], seats["listed_as"])
    return {name: contents(ladder) for name, ladder in ladders.items()}


def changes_after_upgrades(live, start):
    found, epochs = {}, {}
    for record in live.records("rating-changes"):
        change = json.loads(record.value)
        if record.offset < start[record.partition]:
            continue
        if change["cause"] == "upgrade":
            epochs[change["ladder"]] = change["epoch"]
        elif change["epoch"] >= epochs.get(change["ladder"], np.inf):
            found[change["ladder"], change["epoch"], change["sequence"]] = record.value
    return found


def assert_a_refill_gives_the_same(live, rater, old):
    before, ends = state_of(live), live.ends("rating-changes")
    changes = changes_after_upgrades(live, dict.fromkeys(ends, 0))
    rater.stop()
    live.lose_group_offsets()
    live.lose_redis()
    live.rater()
    await_upgrades(live, old)
    after = state_of(live)
    assert after.keys() == before.keys()
    for name, parts in before.items():
        assert (name, [part for part in parts if after[name][part] != parts[part]]) == (name, [])
    assert changes_after_upgrades(live, ends) == changes != {}


def assert_records_keep_their_meaning(live):
    teams, again = live.ladder("teams"), live.ladder("again")
    *rows, refused = teams.match_ids.find(["m701", "m702", "m703", "m704"])
    firsts = teams.state.appearances.rows[teams.state.matches.rows["first"][rows]]
    assert (firsts["rank"].tolist(), firsts["left"].any(), refused) == ([2, 1, 1], False, -1)
    assert (teams.notes.groups, teams.state.margins_by_default, teams.settings.tiers) == ([], True, {})
    assert (again.match_ids.find(["m3"])[0], live.ladder("gone")) == (-1, None)
    live.append(Unmerge(ladder="teams", command_id="apart", player="p10"))
    live.settle()
    assert "p10" in {row.player for row in live.standings("teams")}


def test_ladders_wait_are_upgraded_played_on_and_refilled(live, console, old):
    live.deployment.serve()
    assert_waits(live, console)

    entry = f"{live.store.prefix}workers:id:{old['worker']['id']}"
    live.call(live.store.redis.set(entry, json.dumps(old["worker"])))
    live.call(live.store.redis.sadd(f"{live.store.prefix}workers", old["worker"]["id"]))
    rater = live.rater()
    live.wait_for(
        lambda: f"{old['release']}.0 still runs" in rater.process.why_not_ready(),
        "the rater to say why it waits",
    )
    assert live.call(live.store.format()) < FORMAT
    live.call(live.store.redis.delete(entry))
    await_upgrades(live, old)
    assert live.call(live.store.format()) == FORMAT
    assert_kept(live, console, old)

    again = console.json("publish", console.file("march.csv", old["file"].strip()), "--dry-run")
    assert again["new"] == 0
    console.run(
        "publish", console.file("old.jsonl", old["shown"]["main"]["export"].strip()), "--wait", ladder="copy"
    )
    assert len(live.standings("copy")) >= len(live.standings())
    console.run("delete-ladder", "--yes", ladder="copy")

    # Signed as the first release signed, and with the id of a match that it rejected.
    void = json.dumps({"type": "void", "ladder": "main", "command_id": "late", "match_ids": ["m9"]}).encode()
    signature = hmac.new(live.deployment.config.commands.key.encode(), void, "sha256").hexdigest()
    live.deployment.produce(void, partition=0, headers=[("signature", signature.encode())])
    live.append(match("m800", "p0", "p1"), match("m801", "p0", "p1"), match("m901", "p14 p2", "p3 p4"))
    live.append(match("new", "a b", "c d", ladder="homeless"))
    live.settle()
    live.call(live.using_broker(lambda broker: solve_now(live.store, broker, "main")))
    live.append(match("next", "p5", "p0"), match("m9", "p5", "p6", ladder="seeded"))
    live.append(match("next", "s1", "s1199", ladder="seeded"))
    live.settle()
    ladder = live.ladder()
    rows = ladder.match_ids.find(["m9", "m800", "m801", "m901", "m250", "m900", "m902"])
    assert ladder.state.matches.rows["status"][rows[:5]].tolist() == [VOID, VOID, CORRECTED, 0, 0]
    assert rows[5:].tolist() == [-1, -1]
    assert len(live.ladder("homeless").state.matches) == 1
    assert not ladder.state.margins_by_default
    assert "Ladderline 0.1" in console.run("unmerge", "p14", status=2).stderr
    if old["release"] == "0.2":
        assert_records_keep_their_meaning(live)
    assert_a_refill_gives_the_same(live, rater, old)


def test_a_rater_killed_in_mid_upgrade_loses_nothing(live, console, old):
    """Its record is on the log and its messages are out, and a new generation lies beside the old one."""
    options = "--config", live.deployment.config_path, "worker", "rater"
    command = [sys.executable, "-m", "tests.upgrade.doomed_rater", "_write_head", *options]
    child = Child(command, live.deployment.directory / "doomed.log", environment=clean_environment())
    live.deployment.processes.append(child)
    assert live.wait_for(lambda: child.status, "the kill") == -signal.SIGKILL
    assert live.call(live.store.redis.hlen(live.store.keys("main").retired)) == 1
    assert "waits for a rater to upgrade it" in console.run("standings", status=1).stderr
    rater = live.rater()
    await_upgrades(live, old)
    assert_kept(live, console, old)
    live.append(match("next", "p5 p6", "p0 p1"))
    live.settle()
    assert_a_refill_gives_the_same(live, rater, old)


@only_the_last_release
def test_what_came_before_the_upgrades_record_is_rated_after_the_upgrade(live, old, monkeypatch):
    def overtaken(ladder, kept, upgrade_id, offset, _limit):
        parts = records(ladder, kept, upgrade_id, offset, 0)
        if ladder != "main":
            return parts
        assert len(parts) > 2
        hasty = Ban(ladder="main", command_id="hasty", players=["p11"])
        return [*parts[:2], contrary("between"), hasty, *parts[2:]]

    def contrary(match_id):
        sides = [Side([Participant("first")], 3, 1), Side([Participant("second")], 9, 2)]
        return Match(ladder="main", match_id=match_id, played_at=LATER, sides=sides)

    records = upgrading.upgrade_records
    monkeypatch.setattr(upgrading, "upgrade_records", overtaken)
    live.append(
        contrary("while stopped"), *(match(f"duel {n}", f"p{n % 5}", f"new{n % 3}") for n in range(30))
    )
    rater = live.rater()
    await_upgrades(live, old)
    changes = [change for change in live.messages("rating-changes") if change["ladder"] == "main"]
    assert [change["cause"] for change in changes] == ["match", "upgrade", *["match"] * 32, "ban"]
    assert np.diff([change["sequence"] for change in changes]).tolist() == [1] * (len(changes) - 1)
    results = {change["match_id"]: change["players"][0]["why"]["result"] for change in changes[2:-1]}
    assert (results["while stopped"], results["between"]) == (0, 1)  # each by the release that it was sent to

    before = {row.player: (row.rating, row.tier_name) for row in live.standings()}
    live.append(Rebuild(ladder="main", command_id="once more"))
    live.settle()
    assert {row.player: (row.rating, row.tier_name) for row in live.standings()} == before
    assert_a_refill_gives_the_same(live, rater, old)


def test_a_saved_ladder_opens_whole_and_goes_on(tmp_path):
    saved, path = load(path_of("0.2"))["saved"], tmp_path / "club.ladder"
    path.write_bytes(base64.b64decode(saved["file"]))
    ladder = ladderline.load(path)
    assert_no_one_is_lower(msgspec.to_builtins(list(ladder.standings())), saved["standings"])
    assert ladder.record([["p1", "p2"], ["p3", "p4"]], match_id="last") is None
    assert ladder.command("unmerge", player="p10").status == "applied"
    ladder.save(path)
    assert ladderline.load(path).standings() == ladder.standings()


def restore_the_old_redis(live, old):
    live.lose_redis()
    with Redis.from_url(live.deployment.config.redis.url) as redis:
        restore_keys(redis, live.store.prefix, old["keys"])


@only_the_last_release
def test_a_backup_that_is_ahead_of_where_the_upgrade_took_effect_is_refused(live, old):
    """The last match was committed and never published, so without Redis it is rated after the upgrade."""
    live.lose_redis()
    rater = live.rater()
    await_upgrades(live, old)
    rater.stop()
    restore_the_old_redis(live, old)
    assert "'main' that its upgrade did not start from" in str(live.rater().error())


def test_an_old_backup_of_redis_and_an_empty_one_are_both_upgraded(live, old):
    live.lose_redis()
    live.lose_group_offsets()
    rater = live.rater()
    await_upgrades(live, old)
    counts = {row.player: row.matches for row in live.standings()}
    assert counts == {row["player"]: row["matches"] for row in old["shown"]["main"]["standings"]}
    live.append(match("doubles", "p0 p1", "p2 p3"))
    live.settle()
    before = msgspec.to_builtins(live.standings())
    rater.stop()
    restore_the_old_redis(live, old)
    live.rater()
    await_upgrades(live, old)
    for row, was in zip(msgspec.to_builtins(live.standings()), before, strict=True):
        assert row == was


def test_upgraded_ladders_are_sealed_whole_and_refilled_once_their_old_records_are_trimmed(
    live, console, old
):
    live.deployment.configure(archive={"url": "ladders", "trim_log": True, "keep_days": 50_000})
    live.rater()
    await_upgrades(live, old)

    def shown():
        commands = (["export"], ["audit"], ["seasons"])
        return [console.run(*command, ladder=name).stdout for name in old["shown"] for command in commands]

    had = shown()
    for name in live.call(live.store.ladders()):
        console.run("archive", "--before", datetime.now(UTC).isoformat(), ladder=name)
        assert live.stored(name).length("matches") == 0
    live.wait_for(lambda: not live.records("matches"), "the whole log's trimming")
    assert shown()[::3] == had[::3]
    before, had = state_of(live), shown()
    live.lose_redis()
    await_upgrades(live, old)
    assert (state_of(live), shown()) == (before, had)
