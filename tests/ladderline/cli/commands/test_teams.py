import json
from datetime import date, timedelta
from itertools import permutations

import pytest
from click.testing import CliRunner

from ladderline.cli.main import cli


def run(*arguments):
    return CliRunner().invoke(cli, ["balance-teams", *map(str, arguments)])


def sides(*arguments):
    return sorted(map(sorted, json.loads(run(*arguments, "--format", "json").stdout)["sides"]))


def test_given_skills_need_no_ladder():
    lobby = "a=1800, b=1600,c=1500,d=1300"
    assert " ".join(run(lobby).stdout.split()).endswith("1 50.0% 1550 a, d 2 50.0% 1550 b, c")
    assert sides(lobby, "--party", "a,b") == [["a", "b"], ["c", "d"]]


def test_skills_come_from_a_history(tmp_path):
    path = tmp_path / "matches.csv"
    rows = (f"2024-01-{day:02},{pair},1\n" for day in range(1, 21) for pair in ("Ann,Bo", "Bo,Cy", "Ann,Cy"))
    path.write_text("played_at,player_a,player_b,result\n" + "".join(rows), "utf-8")
    assert sides("ann,Bo,Cy,guest=1500", path) == [["Bo", "guest"], ["Cy", "ann"]]
    assert "NAME=1500" in str(run("Ann,Zed", path).exception)
    assert "the same player" in str(run("Ann,ann", path).exception)


def test_a_ladder_on_which_parties_win_favours_a_party(tmp_path):
    rows = []
    for number, order in enumerate(10 * list(permutations("abcd"))):
        for seat, player in enumerate(order):
            day, side = date(2020, 1, 1) + timedelta(number), seat // 2
            rows.append(f"{number},{day},{player},{side},{1 + side},{'' if side else 'friends'}")
    path = tmp_path / "matches.csv"
    path.write_text("\n".join(["match_id,played_at,player,side,rank,party", *rows]), "utf-8")
    found = json.loads(run("a,b,c=1500,d=1500", path, "--party", "c,d", "--format", "json").stdout)
    assert found["chances"][found["sides"].index(["c", "d"])] > 0.75


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["a=1,b=1,c=1", "--party", "a,b,c"], "a party of 3 does not fit on a side of 2"),
        (["a=1,a=2"], "'a' is listed twice"),
        (["a=1,b=nan"], "the skill of 'b' is nan"),
        (["a", "b"], "with commas between"),
        (["a=1,b=1", "--party", "a,z"], "'z' is not among the players"),
        (["a=1,b=1,c=1,d=1,e=1,f=1", *("--party", "a,b", "--party", "c,d", "--party", "e,f")], "split one"),
    ],
)
def test_a_lobby_that_cannot_be_split_says_why(arguments, says):
    assert says in str(run(*arguments).exception)
