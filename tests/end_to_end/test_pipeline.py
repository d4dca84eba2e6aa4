"""From a producer, through Kafka and the rater, to Redis and the output topics."""

import base64
import json
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from tests.support.published_schemas import validator_for

EXAMPLES = Path(__file__).parents[2] / "examples"


def match(ladder, match_id, winner="a", loser="b", **more):
    sides = [{"players": [{"id": winner}], "score": 1}, {"players": [{"id": loser}], "score": 0}]
    played_at = "2026-03-01T18:04:05Z"
    return {
        "type": "match",
        "ladder": ladder,
        "match_id": match_id,
        "played_at": played_at,
        "sides": sides,
    } | more


def on(live, topic, ladder):
    return [message for message in live.messages(topic) if message and message["ladder"] == ladder]


def changes_once_there_are(live, ladder, count):
    live.wait_for(lambda: len(on(live, "rating-changes", ladder)) >= count, f"{count} changes")
    return on(live, "rating-changes", ladder)


def by_player(rows):
    return {row["player"]: row for row in rows}


@pytest.mark.parametrize("shape", [(), ("--team-size", 3), ("--sides", 5)], ids=["duels", "teams", "races"])
def test_a_published_file_stands_as_rate_has_it_and_publishing_again_changes_nothing(live, tmp_path, shape):
    history, ladder = tmp_path / "history.csv", tmp_path.name
    history.write_text(live.run("sample", "--players", 60, "--matches", 2_000, *shape).stdout, "utf-8")
    live.run("publish", history, "--ladder", ladder, "--wait")
    standings, rated = live.json("standings", "--ladder", ladder), live.json("rate", history)

    assert len({row["tier_name"] for row in rated}) > 2
    for row, expected in zip(standings, rated, strict=True):
        assert row.pop("placement") == expected.pop("placement")
        assert row == pytest.approx(expected, abs=1e-6)
    changes = on(live, "rating-changes", ladder)
    assert [change["sequence"] for change in changes] == list(range(1, 2_002))
    assert (changes[-1]["cause"], changes[-1]["epoch"]) == ("rerate", 2)

    assert live.json("publish", history, "--ladder", ladder, "--wait")["new"] == 0
    assert on(live, "rating-changes", ladder) == changes


def test_a_solve_moves_nobody_and_every_output_agrees_with_its_schema_and_the_standings(live, tmp_path):
    history = tmp_path / "history.csv"
    history.write_text(live.run("sample", "--players", 20, "--matches", 400, "--days", 20).stdout, "utf-8")
    live.run("publish", history, "--ladder", "solved", "--wait")
    assert live.json("solve", "--ladder", "solved")["matches"] == 400

    standings = live.json("standings", "--ladder", "solved")
    assert any(row["floor"] for row in standings)
    changes, ratings = on(live, "rating-changes", "solved"), on(live, "ratings", "solved")
    assert [change["cause"] for change in changes] == ["match"] * 400 + ["rerate"]
    for name, messages in (
        ("rating-change", changes),
        ("rating", ratings),
        ("event", on(live, "matches", "solved")),
    ):
        validator = validator_for(name)
        for message in messages:
            validator.validate(message)

    latest, position = by_player(ratings), {}
    for moved in (player for change in changes for player in change["players"]):
        assert position.get(moved["player"], moved["before"]) == moved["before"]
        position[moved["player"]] = moved["after"]
    for row in standings:
        assert position[row["player"]].items() <= row.items()
        assert {field: value for field, value in row.items() if field != "rank"}.items() <= latest[
            row["player"]
        ].items()


def test_the_solver_and_the_simulator_visit_a_ladder_with_new_matches(deployment, tmp_path):
    deployment.configure(solver={"interval_seconds": 0.5}, simulator={"interval_seconds": 0.5})
    for role in ("rater", "solver", "simulator"):
        deployment.start("worker", role)
    history = tmp_path / "history.csv"
    history.write_text(deployment.run("sample", "--players", 40, "--matches", 3_000).stdout, "utf-8")
    deployment.run("publish", history, "--wait")

    deployment.wait_for(lambda: any(m["type"] == "solve" for m in deployment.messages("matches")), "a solve")
    deployment.wait_for(lambda: any(p["recommended"] for p in deployment.messages("policies")), "advice")
    for policy in deployment.messages("policies"):
        validator_for("policy").validate(policy)


def test_events_from_kcat_are_rated_with_a_key_and_without(live, program):
    def kcat(events, *options):
        broker = live.config.kafka.bootstrap_servers[0]
        command = [program("kcat"), "-P", "-b", broker, "-t", live.topic("matches"), *options]
        subprocess.run(command, input="\n".join(map(json.dumps, events)), text=True, check=True, timeout=60)

    kcat([match("kcat", f"keyed-{n}", f"w{n}") for n in range(5)], "-k", "kcat")
    scattered = ("-X", "sticky.partitioning.linger.ms=0")
    kcat([match("kcat", f"bare-{n}", f"x{n}") for n in range(40)], *scattered)

    changes = changes_once_there_are(live, "kcat", 45)
    assert (
        len({record.partition for record in live.records("matches") if b'"kcat"' in (record.value or b"")})
        > 1
    )
    assert len({change["match_id"] for change in changes}) == len(changes) == 45
    assert by_player(live.json("standings", "--ladder", "kcat"))["b"]["losses"] == 45
    for change in changes:
        validator_for("rating-change").validate(change)


def test_a_match_sent_to_three_partitions_is_rated_once(live):
    for partition in range(3):
        live.produce(match("thrice", "1"), partition=partition)
    for partition in range(3):
        live.produce(match("thrice", f"after-{partition}", "c", "d"), partition=partition)
    assert len(changes_once_there_are(live, "thrice", 4)) == 4
    assert by_player(live.json("standings", "--ladder", "thrice"))["a"]["matches"] == 1
    assert on(live, "rejects", "thrice") == []


def bad_events():
    def encoded(**fields):
        return json.dumps(match("bad", "x") | fields).encode()

    one, two = match("bad", "x")["sides"]
    return [
        (b"", "empty"),
        (None, "empty"),
        (b"not json", "not JSON"),
        (b'{"type": "match", "ladder": "\xff"}', "not UTF-8"),
        (encoded(sides=[one, one]), "sides"),
        (encoded(sides=[one, two, two]), "'b' is listed twice"),
        (encoded(sides=[one | {"players": []}, two]), "sides[0].players"),
        (encoded(type="tournament"), "type"),
        (encoded(importance=float("nan")), "importance"),
        (encoded(sides=[one | {"score": float("inf")}, two]), "score"),
        (encoded(importance=-1), "importance"),
        (encoded(played_at="2026-03-01T18:04:05"), "played_at"),
        (encoded(played_at=time.strftime("%FT%TZ", time.gmtime(time.time() + 2 * 86_400))), "played_at"),
        (encoded(padding="x" * 262_144), "262,144"),
        (encoded(match_id="x" * 257), "match_id"),
        (encoded(match_id="투" * 86), "match_id"),
        (json.dumps(match("bad", "good-0", "b", "a")).encode(), "conflict"),
    ]


def test_each_bad_event_is_rejected_with_its_reason_and_the_next_is_rated(live):
    bad, landed = bad_events(), []
    for number, (raw, _) in enumerate(bad):
        landed.append(live.produce(raw, match("bad", f"good-{number}", f"w{number}"), key="bad")[0])
    changes = changes_once_there_are(live, "bad", len(bad))
    assert [change["match_id"] for change in changes] == [f"good-{number}" for number in range(len(bad))]

    def rejects():
        return {(reject["partition"], reject["offset"]): reject for reject in live.messages("rejects")}

    live.wait_for(
        lambda: all((place.partition, place.offset) in rejects() for place in landed), "the rejects"
    )
    found = rejects()
    for (raw, reason), place in zip(bad, landed, strict=True):
        reject = found[place.partition, place.offset]
        validator_for("reject").validate(reject)
        assert reason in reject["reason"]
        assert base64.b64decode(reject["original"]) == (raw or b"")
        assert reject["ladder"] in ("bad", None)
    assert found[landed[4].partition, landed[4].offset]["ladder"] == "bad"


def test_each_ladder_is_rated_under_its_own_settings(deployment):
    deployment.configure(ladders={"casual": {"non_demotion": False, "tier_width": 50}})
    deployment.create_topics()
    deployment.start("worker", "rater")
    deployment.produce(match("casual", "1"), match("ranked", "1"))
    (casual,), (ranked,) = (changes_once_there_are(deployment, ladder, 1) for ladder in ("casual", "ranked"))
    assert casual["players"][0]["before"]["tier"] == 1500 // 50
    assert ranked["players"][0]["before"]["tier"] is None


def test_a_ladder_with_no_matches_has_empty_standings_and_cannot_be_solved(live):
    assert live.json("standings", "--ladder", "nothing") == []
    assert "no matches" in live.run("solve", "--ladder", "nothing", status=2).stderr


def test_tail_prints_one_ladders_records(live):
    live.produce(match("tailed", "1", "\x1b[2J"), match("other", "1"), match("tailed", "2"), key="tailed")
    changes = changes_once_there_are(live, "tailed", 2)
    shown = live.run("tail", "rating-changes", "--ladder", "tailed", "--no-follow").stdout
    assert list(map(json.loads, shown.splitlines())) == changes
    first = live.run(
        "tail", "matches", "--ladder", "tailed", "--from-start", "--count", 1, "--format", "table"
    ).stdout
    assert first.count("\n") == 1
    assert "\x1b" not in first


def test_the_examples_publish_a_match_and_act_on_its_change_once(deployment):
    def example(name, *arguments):
        kafka = deployment.config.kafka
        command = [
            sys.executable,
            EXAMPLES / name,
            kafka.bootstrap_servers[0],
            *arguments,
            kafka.topic_prefix,
        ]
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    deployment.create_topics()
    deployment.start("worker", "rater")
    example("game_server.py", "1", "winner", "loser")
    (change,) = changes_once_there_are(deployment, "default", 1)
    (record,) = deployment.records("rating-changes")
    deployment.produce(record.value, topic="rating-changes", partition=record.partition)

    winner, loser = (player["after"]["rating"] for player in change["players"])
    assert winner > 1500 > loser
    printed = example("consumer.py").splitlines()
    assert printed == [f"match: 'winner' 1500 -> {winner:.0f}", f"match: 'loser' 1500 -> {loser:.0f}"]


def test_two_api_processes_share_one_config_and_either_answers_alone(deployment):
    deployment.create_topics()
    first, second = deployment.serve(), deployment.start("serve")
    deployment.wait_for(lambda: second.status is not None or "page is at" in second.output(), "the second")
    assert first.stop() == 0
    assert httpx.get(deployment.url + "/openapi.json").status_code == 200


def test_an_event_saved_over_several_lines_is_published(live, tmp_path):
    path = tmp_path / "match.json"
    path.write_text(json.dumps(match("saved", "1"), indent=2), "utf-8")
    live.run("publish", path, "--ladder", "saved", "--wait")
    assert [change["match_id"] for change in on(live, "rating-changes", "saved")] == ["1", None]
