import json
import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from ladderline import read_policy
from ladderline.cli.commands import matchmaking
from ladderline.cli.commands.sample import sample
from ladderline.pipeline.synthetic import SKILL_SPREAD
from ladderline.pipeline.views.policy_text import describe_policy
from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from tests.support.drifting import DriftingLadder, write_csv


def run(command, *arguments, config=None):
    return CliRunner().invoke(
        getattr(matchmaking, command),
        list(map(str, arguments)),
        obj=config or Config(),
        catch_exceptions=False,
    )


def as_json(*arguments, **options):
    return json.loads(run(*arguments, "--format", "json", **options).stdout)


def words(result):
    return " ".join(result.stdout.split())


def pictures(folder):
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in folder.iterdir())
    return {path.stem for path in folder.iterdir()}


@pytest.fixture(scope="module")
def healthy(tmp_path_factory):
    return write_csv(
        DriftingLadder(100).run(200).matches(), tmp_path_factory.mktemp("healthy") / "matches.csv"
    )


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    ladder = DriftingLadder(100)
    ladder.ids[:30] = [f"$\\frac{{{n}$ \x1b[31m[bold]" for n in range(30)]
    ladder.run(100, groups=[ladder.everyone[:30], ladder.everyone[30:]])
    return write_csv(ladder.matches(), tmp_path_factory.mktemp("split") / "matches.csv")


def test_theory_gives_the_steady_state(tmp_path):
    found = as_json("theory", "--persistence", 0.99, "--noise", 1, "--sort-cost", 0.04, "--plot", tmp_path)
    expected = {"accuracy": 0.922073, "gain": 0.115255, "scale": 0.922073, "sorting": 0.783098}
    assert found == pytest.approx(expected, abs=1e-6)
    assert pictures(tmp_path) == {"theory"}
    assert "Pair at random" in words(run("theory", "--sort-cost", 1))


@pytest.mark.parametrize(
    "options", [("--persistence", 1.1), ("--persistence", "nan"), ("--noise", 0), ("--sort-cost", -1)]
)
def test_theory_refuses_a_number_outside_the_model(options):
    result = run("theory", *options)
    assert result.exit_code == 2
    assert options[0] in result.stderr


def test_a_folder_that_cannot_be_made_is_an_input_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        run("theory", "--plot", tmp_path / "file" / "plots")


def test_advice_comes_in_words_first_and_as_a_policy(healthy, tmp_path):
    policy = read_policy(run("advise", healthy, "--format", "json").stdout)
    assert policy.estimates.skill_spread == pytest.approx(0.7, rel=0.2)
    assert policy.estimates.sorting == pytest.approx(0, abs=0.05)
    text = words(run("advise", healthy, "--plot", tmp_path))
    window = f"±{policy.recommended.ladder_window:.0f}"
    assert text.startswith(f"Set your matchmaker to look for opponents within {window} points")
    lead = describe_policy(policy).split("\n\n")[0]
    assert not re.search("sorting|welfare|spread|accuracy", lead)
    wait = re.search(r"close to random, so matches would be closer, for ([\d.]+) times the wait", text)[1]
    assert float(wait) == pytest.approx(1 / (1 - policy.recommended.sorting), rel=0.07)
    assert f"0.04 {window} " in text
    assert f"With a window of {window} points" in words(run("health", healthy))
    assert "tighter than today's pairing" in text
    assert "The change is worth making" in text
    assert pictures(tmp_path) == {"trade-off", "policies"}
    assert text.startswith(" ".join(describe_policy(policy).split("\n\n")[0].split()))


@pytest.mark.parametrize(("team_size", "sides"), [(3, 2), (1, 12)])
def test_a_sample_of_teams_or_a_free_for_all_gets_advice_near_its_truth(tmp_path, team_size, sides):
    path = tmp_path / "matches.csv"
    options = f"--matches {60_000 // team_size // sides} --team-size {team_size} --sides {sides}"
    path.write_bytes(CliRunner().invoke(sample, options.split()).stdout_bytes)
    policy = read_policy(run("advise", path, "--format", "json").stdout)
    assert policy.estimates.skill_spread == pytest.approx(SKILL_SPREAD, rel=0.2)
    assert (policy.estimates.team_size, policy.estimates.sides) == (team_size, sides)
    assert ("most even teams" in " ".join(describe_policy(policy).split())) == (team_size > 1)
    assert words(run("health", path)).startswith("There are no islands")


def test_the_cost_of_sorting_is_the_ladders_setting_unless_given(healthy):
    config = Config(ladders={"casual": {"sort_cost": 1.0}})
    assert as_json("advise", healthy, "--ladder", "casual", config=config)["recommended"]["sorting"] == 0
    assert (
        as_json("advise", healthy, "--ladder", "casual", "--sort-cost", 0.01, config=config)["sort_cost"]
        == 0.01
    )


def test_random_pairing_is_never_called_tighter_than_todays(healthy):
    policy = read_policy(run("advise", healthy, "--sort-cost", 1, "--format", "json").stdout)
    text = describe_policy(replace(policy, estimates=replace(policy.estimates, sorting=-0.2)))
    assert " ".join(text.split()).count("about as tight as today's pairing") == 1


@pytest.mark.parametrize(("players", "caveat"), [(2, "2 regular players they may never"), (20, "many more")])
def test_a_count_of_matches_needed_that_is_only_a_guess_says_so(tmp_path, players, caveat):
    rows = (f"2025-01-01,p{n % players},p{(n + 1) % players},0.5\n" for n in range(400))
    (tmp_path / "draws.csv").write_text("played_at,player_a,player_b,result\n" + "".join(rows))
    assert caveat in words(run("advise", tmp_path / "draws.csv"))


def test_too_little_data_gives_the_matches_needed_and_no_other_figure(tmp_path):
    path = write_csv(DriftingLadder(20).run(3).matches(), tmp_path / "matches.csv")
    assert "not enough matches yet. About 270 more" in words(
        run("advise", path, "--plot", tmp_path / "plots")
    )
    assert "not enough matches yet. About 70 more" in words(run("health", path, "--plot", tmp_path / "plots"))
    found = as_json("advise", path)
    assert (found["estimates"], found["recommended"], found["arms"]) == (None, None, [])
    assert not (tmp_path / "plots").exists()


def test_a_healthy_ladder_has_no_islands_and_a_forecast(healthy):
    found = as_json("health", healthy, "--window", 250)
    assert found["islands"] == []
    assert (found["forecast"]["window"], found["forecast"]["splits"]) == (250, False)


def test_an_island_is_listed_and_its_players_ids_stay_text(split, tmp_path):
    (island,) = as_json("health", split)["islands"]
    assert {int(re.search(r"\d+", player)[0]) for player in island["players"]} == set(range(30))
    text = run("health", split, "--plot", tmp_path).stdout
    assert text.startswith("The ladder has split")
    assert "[bold]" in text
    assert "\x1b" not in text
    assert pictures(tmp_path) == {"health"}


def test_one_command_redraws_the_experiments(tmp_path):
    assert "a slope of -0.5" in words(run("experiments", "--plot", tmp_path))
    assert pictures(tmp_path) == {"convergence", "ceiling", "invariance", "phase-transition", "kinetic"}
