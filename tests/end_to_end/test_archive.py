"""The archive as an operator meets it on the command line."""

import json
from contextlib import closing

import httpx
import pytest
from pyarrow import parquet

import ladderline
from ladderline.pipeline.archive.folder import folder_name
from tests.support.deployment import Deployment
from tests.support.live import Live

ROWS = [f"m{n},2024-{1 + n // 25:02}-{1 + n % 25:02},p{n % 7},p{7 + n % 5},{n % 3 % 2}" for n in range(250)]
SEALED = 100  # those before May


@pytest.fixture(scope="module")
def site(servers, tmp_path_factory):
    with closing(Deployment(tmp_path_factory.mktemp("archive"), servers)) as deployment:
        deployment.configure(archive={"url": "ladders", "trim_log": True}, rater={"audit_seconds": 0.2})
        deployment.file = deployment.directory / "matches.csv"
        deployment.file.write_text("\n".join(["match_id,played_at,player_a,player_b,result", *ROWS]))
        with closing(Live(deployment)) as live:
            live.rater()
            deployment.run("publish", deployment.file, "--wait")
            deployment.had = [deployment.run(*command).stdout for command in (["export"], ["standings"])]
            deployment.sealing = deployment.run("archive", "--before", "2024-05-01")
            deployment.first_on_log = live.messages("matches")[0]
            deployment.serve()
            yield deployment


def post_command(site, query="", **command):
    token = {"Authorization": f"Bearer {site.config.http.operator_token}"}
    return httpx.post(f"{site.url}/v1/commands{query}", json=command, headers=token, timeout=60).json()


def test_archive_returns_once_the_matches_are_sealed_and_the_log_is_trimmed(site):
    assert f"takes {SEALED} of the 250" in site.sealing.stderr
    assert site.first_on_log["match_id"] == f"m{SEALED}"
    assert len(parquet.read_table(site.directory / "ladders/default/matches")) == 2 * SEALED
    assert json.loads(site.run("status", "--format", "json", status=None).stdout)["archive"] == {
        "location": str(site.directory / "ladders"),
        "sealed_matches": SEALED,
        "behind_seconds": 0,
    }


def test_the_export_and_the_standings_are_as_they_were(site):
    assert [site.run(*command).stdout for command in (["export"], ["standings"])] == site.had


def test_a_backtest_of_the_ladder_is_that_of_its_file(site):
    assert site.json("backtest") == site.json("backtest", site.file)


def test_publishing_the_old_file_again_adds_nothing_and_voids_nothing(site):
    done = site.run("publish", site.file, "--wait", "--sync", "--backfill")
    assert done.stdout == "Published: 0 new, 250 already known.\n"
    assert f"Passed over {SEALED} rows" in done.stderr


@pytest.mark.parametrize(
    ("row", "changed", "cause"),
    [
        ("m99,2024-04-25", "m99,2024-10-25", "'m99' is that of a sealed match at another time"),
        ("m99,2024-04-25", "other,2024-04-25", "1 new row would come before the ladder's cut, on 2024-05-01"),
    ],
)
def test_a_row_that_might_count_twice_or_not_at_all_stops_its_file(site, tmp_path, row, changed, cause):
    (file := tmp_path / site.file.name).write_text(site.file.read_text().replace(row, changed))
    assert cause in site.run("publish", file, "--sync", "--backfill", status=2).stderr


def test_an_unsealed_row_that_is_redated_to_before_the_cut_is_corrected_and_not_voided(site, tmp_path):
    text = site.file.read_text().replace("m110,2024-05-11", "m110,2024-04-11")
    (file := tmp_path / site.file.name).write_text(text)
    counts = site.json("publish", file, "--sync", "--dry-run")
    assert (counts["new"], counts["corrected"], counts["voided"]) == (0, 1, 0)


def test_each_command_says_what_it_cannot_reach(site):
    assert "before 2024-05-01 are sealed" in site.run("ban", "p1", "--dry-run").stdout
    assert "before 2024-05-01 are in the archive" in site.run("player", "p1", "--last", "100").stderr
    with ladderline.connect(site.config_path) as ladder:
        for command, fields in (("void", {}), ("correct", {"winner": "p1"})):
            with pytest.raises(ladderline.InputError, match="from before 2024-05-01, it is sealed"):
                ladder.command(command, match_id="m1", **fields)
        with pytest.raises(ladderline.InputError, match="before the ladder's cut"):
            ladder.record(["p1", "p8"], match_id="m1", played_at="2024-01-02T00:00:00Z")
        with pytest.raises(ladderline.InputError, match="in the future"):
            ladder.command("archive", before="2999-01-01T00:00:00Z")
        with pytest.raises(ladderline.InputError, match="cannot hold sealed matches"):
            ladder.save(site.directory / "part.ladder")
        assert sum(row.matches for row in ladder.standings(at="2024-01-31")) == 50


def test_the_api_gives_the_cut_with_the_ladder_and_with_a_command(site):
    receipt = post_command(site, type="void", command_id="late", match_ids=["m1"])
    summary = httpx.get(f"{site.url}/v1/ladder", timeout=60).json()
    assert receipt["sealed_before"] == summary["sealed_before"] == "2024-05-01T00:00:00Z"
    assert summary["matches"] == len(ROWS)


def test_whatever_reads_a_damaged_file_names_it_and_gives_no_part_of_the_history(site):
    [path] = (site.directory / "ladders/default/matches").iterdir()
    content = path.read_bytes()
    path.write_bytes(content[:-1])
    try:
        for command in ("export", "rebuild"):
            done = site.run(command, status=1)
            assert (done.stdout, f"{path} is damaged" in done.stderr) == ("", True)
        for query in ("", "?dry_run=true"):  # a rater would have to wait for the file
            receipt = post_command(site, query, type="rebuild", command_id="held up")
            assert (receipt["status"], f"{path} is damaged" in receipt["reason"]) == ("rejected", True)
    finally:
        path.write_bytes(content)


def test_a_rebuild_under_other_settings_gives_the_skills_of_the_whole_file(site):
    with ladderline.connect(site.config_path) as ladder:
        had = ladder.player("p1").skill
        ladder.command("rebuild", settings={"initial_variance": 0.2})
        expected = {
            row.player: row.skill for row in ladderline.rate(site.file, initial_variance=0.2).standings()
        }
        assert {row.player: row.skill for row in ladder.standings()} == pytest.approx(expected)
        assert expected["p1"] != pytest.approx(had)


def test_a_ladder_in_memory_has_no_archive():
    ladder = ladderline.Ladder()
    ladder.record(["ann", "bob"])
    with pytest.raises(ladderline.InputError, match="only a live ladder"):
        ladder.command("archive", before="2024-01-01T00:00:00Z")


def test_no_ladders_name_leaves_the_archive_or_shares_a_folder():
    names = ["ranked", "Ranked", "..", ".", "a/b", "a_b", "a b", "é", "e" * 65, "e" * 66, "installation.txt"]
    folders = list(map(folder_name, names))
    assert len({folder.lower() for folder in folders} - {"installation.txt"}) == len(names)
    assert not any("/" in folder or folder.startswith(".") for folder in folders)
    assert folders[0] == "ranked"
