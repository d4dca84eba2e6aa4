"""`record`, against one running rater."""

import io

from tests.support.operating import console, rated  # noqa: F401

# ruff: noqa: F811


def sides_of(recorded):
    return [
        ([each["id"] for each in side["players"]], side.get("rank"), side.get("score"))
        for side in recorded["match"]["sides"]
    ]


def test_a_result_of_any_shape_is_rated_as_its_dry_run_says(console):
    console.run("seed", "u1", "1500", "--name", "Smith, Ann")
    for arguments, sides in [
        (
            ["u1,bob", "cy, dee", "--scores", "17,21", "--new"],
            [(["u1", "bob"], None, 17), (["cy", "dee"], None, 21)],
        ),
        (["bob", "Smith, Ann", "cy"], [(["bob"], 1, None), (["u1"], 2, None), (["cy"], 3, None)]),
        (["bob", "cy,dee", "--draw", "--left", "dee"], [(["bob"], 1, None), (["cy", "dee"], 1, None)]),
    ]:
        command, sent = ["record", *arguments, "--played-at", "2024-03-01"], console.log_length()
        tried = console.json(*command, "--dry-run")
        assert (tried["status"], console.log_length()) == ("dry-run", sent)
        done = console.json(*command)
        assert (done["status"], sides_of(done)) == ("rated", sides)
        assert done["change"]["players"] == tried["change"]["players"]
    records = {row["player"]: (row["wins"], row["losses"]) for row in console.json("standings")}
    assert (records["u1"], records["dee"]) == ((0, 2), (1, 1))


def test_the_same_id_counts_once_even_at_a_later_time(console):
    command = ["record", "ann", "bob", "--match-id", "final", "--new"]
    assert console.run(*command).stdout.startswith('Recorded "final"')
    assert "nothing changes" in console.run(*command).stdout
    assert "conflict" in console.run(*command, "--draw", status=2).stderr
    assert [row["matches"] for row in console.json("standings")] == [1, 1]


def test_the_result_is_said_back_with_each_players_change(console):
    teams = console.run("record", "ann,bob", "cy", "--scores", "3,5", "--left", "bob", "--new").stdout
    assert "ann + bob (left) 3–5 cy" in teams
    assert teams.count("placement 1 of 10") == 3
    assert (
        "#1 cy 9, #2 ann 4, #2 bob 4" in console.run("record", "ann", "bob", "cy", "--scores", "4,4,9").stdout
    )


def test_slips_are_caught_before_anything_is_sent(console):
    console.run("record", "annabel", "bob", "--new")
    for arguments, cause in [
        (["anabel", "bob"], 'did you mean "annabel"?); if they are new, add --new'),
        (["bob"], "2 to 250 sides"),
        (["bob", "annabel,bob"], "listed twice"),
        (["bob", ","], "at least one player"),
        (["bob", "annabel", "--scores", "3"], "one for each of the 2 sides"),
        (["bob", "annabel", "--scores", "3-1"], "--scores"),
        (["bob", "annabel", "--left", "cy"], "on none of the sides"),
        (["bob", "annabel", "--draw", "--ranks", "1,2"], "not both"),
    ]:
        assert cause in console.refused("record", *arguments)
    assert "there is no ladder" in console.refused("record", "bob", "annabel", ladder=console.ladder + "x")


def test_a_terminal_is_asked_about_each_stranger(console, monkeypatch):
    console.run("record", "annabel", "bob", "--new")
    monkeypatch.setattr(
        io, "TextIOWrapper", type("Terminal", (io.TextIOWrapper,), {"isatty": lambda _: True})
    )
    done = console.run("record", "anabel", "zed", stdin="y\ny\n")
    assert 'Did you mean "annabel"?' in done.stderr
    assert 'Is "zed" a new player?' in done.stderr
    assert {row["player"]: row["matches"] for row in console.json("standings")} == {
        "annabel": 2,
        "bob": 1,
        "zed": 1,
    }
    assert 'no player "yan"' in console.refused("record", "bob", "yan", stdin="n\nn\n")
