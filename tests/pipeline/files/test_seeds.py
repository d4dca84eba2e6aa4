import math
import random

import msgspec
import pytest
import trueskill
from openskill.models import PlackettLuce

import ladderline
from ladderline.pipeline.files import tables
from ladderline.pipeline.files.options import ReadOptions
from ladderline.pipeline.files.seeds import read_seeds
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import SeededPlayer

IDS = ["=SUM(A1)", "'@x", " spaced ", "e\u0301", "007", "1.0", "NA", "a\rb"]
STANDINGS = [
    {
        "player": player,
        "name": None,
        "score": 1400.5,
        "tier": 14,
        "floor": -100,
        "skill": 1.125,
        "deviation": 0.5,
    }
    for player in IDS
]


@pytest.mark.parametrize(
    "text",
    [
        "".join(tables.csv_rows(STANDINGS)),
        tables.json_rows(STANDINGS),
        '{"type":"match","sides":[]}\n'
        + "".join(tables.json_rows([{"type": "standing"} | row])[2:-2] for row in STANDINGS),
    ],
    ids=["csv", "json", "export"],
)
def test_standings_seed_exactly_their_players_from_their_skill(save, text):
    assert read_seeds(save(text)) == [SeededPlayer(player, 1.125, 1, None, -100) for player in IDS]


def test_a_clubs_rating_list_is_read_and_unrated_players_are_counted(save, notes):
    path = save("Club ratings\nID;Name;Elo;RD\n7;Ann;1.850,5;60\n\n8;Bob;1.500;\n9;Cy;;\n")
    assert read_seeds(path, note=notes.append) == [
        SeededPlayer("7", 1850.5, 60, "Ann"),
        SeededPlayer("8", 1500, None, "Bob"),
    ]
    assert "a.csv: skipped 1 row with no rating (line 6)" in notes


def test_an_option_maps_other_headers(save):
    options = ReadOptions(columns={"player": "Spieler", "rating": "DWZ"})
    assert read_seeds(save("Spieler,DWZ\nAnn,1700"), options) == [SeededPlayer("Ann", 1700)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("player,wins\nAnn,3", "--column rating=HEADER"),
        ("player,elo\nAnn,1500\nAnn,1600", 'line 3: player "Ann" is also at line 2'),
        ("player,elo\n,1500", "line 2: player is empty"),
        ("player,elo\nAnn,high", 'line 2: elo "high" is not a number'),
        ("player,elo\nAnn,99999", "not from -20,000 to 20,000"),
        ("player,elo,deviation\nAnn,1500,0", "not from 1 to 1,000"),
        ("player,elo,floor\nAnn,1500,1400.5", "not a whole number"),
        ('{"type":"match","sides":[1]}', 'no line of type "standing"'),
    ],
)
def test_a_bad_seed_is_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_seeds(save(text))


def test_a_seed_says_how_many_matches_earned_it(save):
    assert read_seeds(save("player;elo;Games\nAnn;1700;1,250\nBob;1400;")) == [
        SeededPlayer("Ann", 1700, matches=1250),
        SeededPlayer("Bob", 1400),
    ]


@pytest.mark.parametrize(
    ("system", "text"),
    [
        ("elo", "player,elo,rd\nAnn,1400,30"),
        ("glicko2", "player,rating,rd,sigma\nAnn,1400,30,0.06"),
        ("glicko2", "player,mu,phi,sigma\nAnn,-0.5756,0.1727,0.06"),  # the same, in Glickman's worked example
    ],
)
def test_elo_and_glicko_are_points(save, system, text):
    (seed,) = read_seeds(save(text), ReadOptions(from_system=system))
    assert (seed.rating, seed.deviation) == pytest.approx((1400, 30), abs=0.01)


def test_ratings_on_another_scale_get_a_warning_that_names_the_option(save, notes):
    assert read_seeds(save("player,mu,sigma\nAnn,25,3"), note=notes.append) == [SeededPlayer("Ann", 25)]
    assert "--from trueskill" in notes[-1]
    notes.clear()
    (seed,) = read_seeds(
        save("player,rating,mu,sigma\nAnn,16,25,3"), ReadOptions(from_system="trueskill"), notes.append
    )
    assert (seed.rating, len(notes)) == (1500, 1)
    with pytest.raises(InputError, match="far off the scale of trueskill"):
        read_seeds(save("player,elo\nAnn,1500"), ReadOptions(from_system="trueskill"))


# openskill adds a performance's noise once a side, whatever its size, so its teams are on another scale.
@pytest.mark.parametrize(("system", "size"), [("openskill", 1), *(("trueskill", size) for size in (1, 2, 5))])
def test_a_seeded_ladder_predicts_first_matches_as_the_other_system_does(save, system, size):
    chance = random.Random(size)
    players = {f"p{n}": (chance.gauss(25, 6), chance.uniform(0.7, 25 / 3)) for n in range(60)}
    path = save("player,mu,sigma\n" + "".join(f"{p},{mu},{sigma}\n" for p, (mu, sigma) in players.items()))
    seeds = read_seeds(path, ReadOptions(from_system=system))
    ladder = ladderline.rate([], seeds=msgspec.to_builtins(seeds))
    for _ in range(100):
        drawn = chance.sample(sorted(players), 2 * size)
        sides = [drawn[:size], drawn[size:]]
        if system == "openskill":
            model = PlackettLuce()
            expected = model.predict_win([[model.rating(*players[p]) for p in side] for side in sides])[0]
        else:
            model = trueskill.TrueSkill()
            lead = sum(players[p][0] for p in sides[0]) - sum(players[p][0] for p in sides[1])
            expected = model.cdf(lead / math.sqrt(sum(model.beta**2 + players[p][1] ** 2 for p in drawn)))
        assert ladder.predict(sides)[0] == pytest.approx(expected, abs=0.03)


def test_the_totals_at_the_foot_of_a_table_are_no_players(save):
    path = save("name,rating\nSum,1800\nbo,1500\nAverage,1650\nTOTAL:,3300\n")
    assert [seed.rating for seed in read_seeds(path)] == [1800, 1500]
