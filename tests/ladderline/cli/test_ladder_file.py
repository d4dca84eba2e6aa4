"""`--ladder-file`: the commands of a live ladder, with no server."""

import json
import re
import signal
import sys

import httpx
import pytest

import ladderline
from ladderline.cli.main import main
from ladderline.stack.child import Child
from tests.support.deployment import LADDERLINE, clean_environment
from tests.support.stories import story
from tests.support.waiting import wait_for


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Gives what a command printed: stdout, or for one that fails, stderr."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0, options="--ladder-file club.ladder"):
        monkeypatch.setattr(sys, "argv", ["ladderline", *options.split(), *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        return json.loads(out) if "json" in line else err if status else out

    return run


@pytest.fixture
def club(tmp_path):
    with ladderline.open(tmp_path / "club.ladder", "club") as ladder:
        for step in story():
            step(ladder)
        yield ladder


def test_a_file_is_published_to_corrected_and_deleted(run, tmp_path):
    assert "no ladder file club.ladder yet" in run("standings", 2)
    assert "no ladder file club.ladder yet" in run("ban ann", 2)
    assert list(tmp_path.iterdir()) == []
    rows = tmp_path / "rows.csv"
    rows.write_text("date,winner,loser\n2024-01-01,ann,bob\n2024-01-20,cy,ann\n")
    assert run("publish rows.csv --format json")["new"] == 2
    assert run("standings --format json") == run("rate rows.csv --format json", options="")
    rows.write_text("date,winner,loser\n2024-01-01,bob,ann\n2024-01-20,cy,ann\n")
    assert run("publish rows.csv --sync --format json")["corrected"] == 1
    assert "--new" in run("record ann bobb", 2)
    run("record ann dee --new --match-id m")
    for command in (
        "correct m --winner dee",
        "rename dee Dee",
        "season",
        "rebuild",
        "erase cy --all-ladders",
    ):
        run(f"{command} --dry-run")
        run(command)
    assert run("solve --format json")["matches"] == 3
    audited = ["rerate", "correct", "correct", "rename", "season", "rebuild", "erase"]
    assert [entry["type"] for entry in run("audit --format json")] == audited
    assert (ladderline.load("club.ladder").player("Dee").wins, "cy" in run("export")) == (1, False)
    run("delete-ladder default --yes")
    assert ladderline.load("club.ladder").standings() == []


def test_commands_that_read_give_the_librarys_answers(run, club):
    filtered = run("standings --group north --players p0,Two,p3 --at 2024-01-03 --format json")
    expected = club.standings(group="North", players=["p0", "p2"], at="2024-01-03")
    assert [(row["place"], row["rating"]) for row in filtered] == [
        (row.place, row.rating) for row in expected
    ]
    series = run("predict p0 p3 --best-of 5 --format json")
    assert series["probability"] == pytest.approx(club.predict(["p0", "p3"], best_of=5)[0])
    titles = [entry["title"] for entry in run("bracket p0 Two p3 --best-of 3 --format json")]
    assert titles == [entry.title for entry in club.bracket(["p0", "p2", "p3"], best_of=3)]
    assert "(bye)" in run("bracket p0 Two p3 club.ladder", options="")
    for command in ("seasons Spring", "player Two"):
        assert "Two" in run(command)
    assert "p0, Two" in run("balance-teams p0,Two,p3,p4")
    assert run("rate club.ladder --format json", options="") == run("standings --format json")
    counted = [one for one in club.matches(last=100) if not one.uncounted]
    assert ladderline.rate("club.ladder").summary().matches == len(counted)
    assert "holds the ladder 'club'" in run("standings --ladder other", 2)
    assert "takes no --ladder-file" in run("tail matches", 2)
    assert "is misplaced" in run("standings --ladder-file club.ladder", 2, options="")


def test_a_config_changes_only_the_settings_that_it_gives_and_only_with_a_write(run, tmp_path):
    ladder = ladderline.open("club.ladder", tier_width=50)
    (tmp_path / "club.toml").write_text("[defaults]\nprovisional_matches = 1\n")
    run("standings", options="--config club.toml --ladder-file club.ladder")
    assert ladder.settings.provisional_matches == 10
    run("record ann bob", options="--config club.toml --ladder-file club.ladder")
    run("record ann bob")
    assert (ladder.settings.tier_width, ladder.settings.provisional_matches) == (50, 1)


def test_serve_needs_nothing_else_and_shares_the_file(club, tmp_path):
    command = [*LADDERLINE, "--ladder-file", str(tmp_path / "club.ladder"), "serve"]
    server = Child(command, tmp_path / "serve.log", environment=clean_environment(LADDERLINE_HTTP_PORT="0"))
    try:
        said = wait_for(
            lambda: server.status or re.search(r"(http\S+)\n.* token (\S+)", server.output()), "", 240
        )
        headers = {"Authorization": f"Bearer {said[2]}"}
        with httpx.Client(
            base_url=f"{said[1]}v1", params={"ladder": "club"}, headers=headers, timeout=240
        ) as api:
            sides = [{"players": [{"id": one}], "rank": at} for at, one in enumerate(["Two", "p0"], 1)]
            match = {"match_id": "new", "played_at": "2024-01-05T00:00:00Z", "sides": sides}
            receipts = api.post("/record", json=[match, match, match | {"map": "Dust"}]).json()["matches"]
            assert [receipt["status"] for receipt in receipts] == ["rated", "repeat", "rejected"]
            assert club.match("new").players[0].player == "p2"
            club.record(["p4", "p0"], played_at="2024-01-05")

            def page(**values):
                return api.get("/leaderboard", params={"group": "north", "limit": 2} | values).json()

            north, first = [(row.place, row.rank) for row in club.standings(group="North")], page()
            rows = first["rows"] + page(offset=first["next"])["rows"]
            assert ([(row["place"], row["rank"]) for row in rows], first["found"]) == (north, 3)
            last = page(around=rows[-1]["player"], players="p0,p2,p3,p4")
            assert [row["place"] for row in last["rows"]] == [2, 3]
            assert page(tier=rows[0]["tier_name"])["rows"][0] == rows[0]
            assert api.get("/ladder", params={"ladder": "other"}).status_code == 404
            unnamed = api.post(f"{said[1]}v1/skills", params={"ladder": "default"}, json={"players": ["p0"]})
            assert "this file holds only 'club'" in unnamed.json()["error"]
            assert api.get("/queues").status_code == 200
        server.send_signal(signal.SIGTERM)
        assert wait_for(lambda: server.status is not None and [server.status]) == [0]
    finally:
        server.kill()
