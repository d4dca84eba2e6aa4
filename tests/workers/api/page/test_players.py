"""A player's page, and Compare."""

import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from ladderline.pipeline.ladder.standings.rows import standings
from ladderline.pipeline.rating.units import to_log_odds
from ladderline.schemas.events import Erase, Season
from tests.support.browsing import PHONE, lineup, tile
from tests.support.ladders import match, team_match


def test_a_players_page_leads_with_the_rating_and_charts_it(page, home, sample):
    row = max(standings(sample.ladder), key=lambda row: row.matches)
    page.goto(home("player", player=row.player))
    expect(page.locator(".tile b").first).to_have_text(f"{row.rating // 1:.0f}")
    expect(tile(page, "Tier").locator("bdi")).to_have_text(row.tier_name)
    expect(tile(page, "Tier")).to_contain_text(row.next_tier_name)
    expect(page.locator(".key.score")).to_have_text(f"Rating {row.rating // 1:.0f}")
    expect(page.locator(".why-tier")).to_contain_text(f"peak of {row.peak // 1:.0f} earned {row.tier_name}")
    expect(page.locator(".plot .score, .plot .skill, .plot .floor")).to_have_count(2)
    page.get_by_role("button", name="Skill").click()
    expect(page.locator(".plot .skill")).to_be_visible()
    page.get_by_role("button", name="Last 100").click()
    page.locator(".plot svg").hover(position={"x": 60, "y": 60})
    expect(page.locator(".legend .when")).to_contain_text("202")
    page.get_by_role("link", name="In the standings").click()
    expect(page.locator("tr.picked .name")).to_have_text(row.name)


def test_an_explanation_adds_up_as_it_is_shown(page, home, sample):
    page.goto(home("player", player=max(standings(sample.ladder), key=lambda row: row.matches).player))
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".entry")).to_have_count(40)
    shown = page.locator(".entry:not(.aside)").evaluate_all(
        "rows => rows.map(row => [row.querySelector('.change').textContent, row.textContent])"
    )
    sums = 0
    for heading, words in ([text.replace("−", "-") for text in row] for row in shown):
        if together := re.search(r"Together: (.*?\d)\.(?!\d)", words):
            *parts, total = map(Decimal, re.findall(r"[-+]?\d+\.\d", together[1]))
            assert sum(parts) == total == Decimal(heading), words
            sums += 1
    assert sums > 20


def test_an_opened_history_stays_open_as_matches_arrive_and_after_back(page, club, poll):
    own = club(*(match(f"m{at}", "ana", f"rival {at}", day=at) for at in range(50)))
    page.goto(own.live("player", player="ana"))
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".entry")).to_have_count(40)
    page.locator(".entry .total").last.click()
    own.play(match("new", "newcomer", "ana", day=60))
    poll()
    expect(page.locator(".entry .name").first).to_have_text("newcomer")
    expect(page.locator(".entry[open] .name")).to_have_text("rival 10")
    page.get_by_role("link", name="rival 10").click()
    expect(page.locator("h1")).to_have_text("rival 10")
    page.go_back()
    expect(page.get_by_role("link", name="rival 10")).to_be_in_viewport()


def test_a_late_match_is_marked(page, club):
    own = club(match("1", "ana", "first", day=1), match("2", "ana", "second", day=9))
    own.play(match("3", "ana", "forgotten", day=5))
    page.goto(own.live("player", player="ana"))
    expect(page.locator(".entry:has(.late) .name")).to_have_text(["forgotten"])


@pytest.mark.parametrize(
    ("view", "values"),
    [
        ("player", {"player": "Zelda"}),
        ("player", {"player": "ana"}),
        ("compare", {"a": "ana", "b": "Zelda"}),
        ("match", {"match_id": "1"}),
        ("seasons", {}),
    ],
)
def test_an_erased_name_leaves_a_page_that_is_open(page, club, poll, view, values):
    def traces():
        fields = page.locator("input").evaluate_all("all => all.map(field => field.value)")
        return [text for text in (page.content(), page.url, *fields) if "Zelda" in text]

    own = club(match("1", "ana", "Zelda"))
    own.command(Season)
    page.goto(own.live(view, **values))
    expect(page.locator("main")).to_contain_text("Zelda")
    own.command(Erase, players=["Zelda"])
    poll()
    expect(page.locator("main")).not_to_contain_text("Zelda")
    assert traces() == []


def test_a_team_players_page_shows_line_ups_places_and_best_team_mates(page, club):
    own = club(
        *(lineup(f"w{at}", ["ana", "good"], [f"x{at}", f"y{at}"]) for at in range(6)),
        *(lineup(f"l{at}", [f"u{at}", f"v{at}"], ["ana", "poor"]) for at in range(6)),
        lineup("race", ["x0"], ["x1"], ["ana"], ["x2"], day=1),
    )
    page.set_viewport_size(PHONE)
    page.goto(own.live("player", player="ana"))
    race, doubles = page.locator(".entry").nth(0), page.locator(".entry").nth(1)
    expect(race.locator(".what .line")).to_have_text("3rd of 4")
    expect(race.locator(".line-ups > div")).to_have_text(["1stx0", "2ndx1", "3rdana", "4thx2"])
    doubles.locator(".total").click()
    expect(doubles.locator(".line-ups > div")).to_have_text(["Withpoor", "Againstu5, v5"])
    mates = page.locator(".card", has_text="Best team-mates").locator(".metric")
    expect(mates).to_contain_text(["good6–0 together", "poor0–6 together"])
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]

    page.goto(own.live("compare", a="ana", b=["x0", "y0"]))
    page.get_by_role("button", name="+ Team-mate").first.click()
    page.keyboard.type("good\n")
    expect(page.locator(".versus .name")).to_have_text(["ana", "good", "x0", "y0"])
    asked = {"ladder": own.ladder.name, "a": "ana,good", "b": "x0,y0"}
    chance = page.request.get(f"{own.site.url}/v1/prediction", params=asked).json()["probability"]
    expect(page.locator(".versus .chance").first).to_have_text(f"{chance:.0%}")
    page.reload()
    expect(page.locator(".versus .name")).to_have_text(["ana", "good", "x0", "y0"])


def test_enter_takes_the_name_as_typed_and_not_an_earlier_suggestion(page, sample):
    page.goto(sample.live("compare", a="a/b"))
    page.get_by_label("Second player").fill("Annab")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text("Annabel")
    page.keyboard.press("Backspace")
    page.keyboard.press("Backspace")
    page.keyboard.press("Enter")
    expect(page.locator(".versus .name")).to_have_text(["a/b", "Ann"])


def test_compare_works_by_keyboard_and_keeps_the_focus(page, sample):
    page.goto(sample.live("compare", a="a/b"))
    second, options = page.get_by_label("Second player"), page.get_by_role("listbox").get_by_role("option")
    second.press_sequentially("ann")
    expect(options.first).to_contain_text("id-7")
    wanted = options.nth(1).locator("bdi").first.inner_text()
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        page.keyboard.press(key)
    expect(options.nth(1)).to_have_attribute("aria-selected", "true")
    page.keyboard.press("Enter")
    expect(page.locator(".versus .name")).to_have_text(["a/b", wanted])
    expect(second).to_be_focused()
    for key in ("Tab", "Tab", "Tab", "ArrowDown"):  # past the race, and the button for a team-mate
        page.keyboard.press(key)
    expect(page.locator("main")).to_contain_text("They have not met on ")
    expect(page.get_by_label("Map")).to_be_focused()


def test_meetings_follow_the_map_and_say_when_they_are_cut(page, club):
    own = club(
        *(match(f"m{at}", "a", "b", map="Dust") for at in range(25)), match("last", "b", "a", map="Ice")
    )
    page.goto(own.live("compare", a="a", b="b"))
    expect(page.locator("main")).to_contain_text("The latest 20 of 26")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".meeting")).to_have_count(26)
    page.get_by_label("Map").select_option("Ice")
    expect(page.locator(".meeting .mark")).to_have_text(["L"])
    expect(page.locator("main")).to_contain_text("1 meeting on Ice")


def test_compare_never_guesses_a_name_nor_keeps_the_odds_of_another(page, club):
    page.goto(club(match("1", "Ann", "Bob"), match("2", "Cy", "Bob")).live("compare", a="Cy", b="Bob"))
    second = page.get_by_label("Second player")
    for typed, offered in (("An", "Ann"), ("Bub", "Bob")):
        expect(page.locator(".versus")).to_be_visible()
        second.fill(typed)
        second.press("Enter")
        expect(page.locator(".suggestions:visible")).to_contain_text(f"Which one?{offered}")
        expect(page.locator(".empty")).to_have_text(f"Choose who “{typed}” is.")
        expect(page.locator(".versus")).to_have_count(0)
        assert "b=" not in page.url
        page.get_by_role("option", name=offered).click()
        expect(page.locator(".versus .name")).to_have_text(["Cy", offered])


def test_two_teams_meetings_are_those_of_exactly_those_line_ups(page, club):
    own = club(
        *(lineup(f"w{at}", ["a", "b"], ["c", "d"]) for at in range(2)),
        lineup("lost", ["d", "c"], ["b", "a"]),
        lineup("another mate", ["a", "e"], ["c", "d"]),
        lineup("one more", ["a", "b"], ["c", "d", "e"]),
    )
    page.goto(own.live("compare", a=["a", "b"], b=["c", "d"]))
    expect(page.locator(".meeting .mark")).to_have_text(["L", "W", "W"])
    expect(page.locator("main")).to_contain_text("2–1a's team's wins and losses in 3 meetings")
    page.goto(own.live("compare", a=["a", "b"], b=["c", "e"]))
    expect(page.locator(".empty")).to_contain_text("These exact line-ups have not met")


def test_compare_takes_a_hero_and_a_role_for_each_player_and_keeps_them_in_its_address(page, club):
    games = [lineup(f"m{at}", [f"a{at}", f"b{at}"], [f"c{at}", f"d{at}"]) for at in range(20)]
    for at, game in enumerate(games):
        for seat, player in enumerate(one for side in game["sides"] for one in side["players"]):
            player |= {"race": f"h{at % 9}{seat}" if seat else "Ace", "role": ["top", "mid"][seat % 2]}
    own = club(*games)
    page.set_viewport_size(PHONE)
    page.goto(own.live("compare", a=["a0", "b0"], b=["a1", "b1"]))
    page.get_by_label("Hero").nth(1).select_option("Ace")
    page.get_by_label("Role").nth(2).select_option("mid")
    asked = {"ladder": own.ladder.name, "a": "a0,b0", "b": "a1,b1", "race_a": ",Ace", "role_b": "mid,"}
    chance = page.request.get(f"{own.site.url}/v1/prediction", params=asked).json()["probability"]
    page.reload()
    expect(page.locator(".factors")).to_contain_text("The heroes picked")
    expect(page.locator(".versus .chance").first).to_have_text(f"{chance:.0%}")
    assert [one.input_value() for one in page.locator(".entrant select").all()] == [
        *("", "", "Ace", ""),
        *("", "mid", "", ""),
    ]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_place_is_good_only_if_it_beat_more_sides_than_it_lost_to(page, club):
    races = {(1, 2, 2, 2): "WLLL", (1, 2, 3, 3, 3, 3): "WWLLLL", (1, 2, 3): "WDL", (1, 1, 1): "DDD"}
    own = club(*(team_match(str(ranks), *"abcdef"[: len(ranks)], ranks=ranks) for ranks in races))
    kinds = {"W": "mark win", "D": "mark draw", "L": "mark loss"}
    for ranks, marks in races.items():
        page.goto(own.live("match", match_id=str(ranks)))
        expect(page.locator(".mark")).to_have_class([kinds[mark] for mark in marks])
    page.goto(own.live("player", player="b"))
    expect(page.locator(".mark")).to_have_class([kinds[marks[1]] for marks in reversed(races.values())])


def test_a_score_of_one_nil_shows_and_a_result_with_no_scores_shows_none(page, club):
    own = club(match("real", "a", "b", scores=(1, 0)), lineup("bare", ["a", "c"], ["b", "d"]))
    page.goto(own.live("player", player="b"))
    expect(page.locator(".entry .what > small")).to_have_text([re.compile("^[^–]*$"), re.compile("0–1")])
    page.goto(own.live("match", match_id="real"))
    expect(page.locator(".facts")).to_contain_text("1–0")


def test_a_rating_is_rounded_once(page, club):
    own = club(match("1", "a", "b"))
    own.ladder.state.players.rows["rating"][own.ladder.roster.rows["a"]] = to_log_odds(1707.48)
    own.store()
    page.goto(own.live("player", player="a"))
    expect(page.locator(".tile b").first).to_have_text("1707")
    expect(page.locator(".key.score")).to_have_text("Rating 1707")


def test_the_focus_follows_a_link_comes_back_and_outlasts_an_update(page, club, poll):
    own = club(*(match(f"m{at}", "ana", "bo", day=at) for at in range(3)))
    page.goto(own.live())
    page.get_by_role("link", name="ana").press("Enter")
    expect(page.get_by_role("heading", name="ana")).to_be_focused()
    rivals = page.locator(".entry").get_by_role("link", name="bo")
    rivals.nth(1).focus()
    own.play(match("new", "ana", "bo", day=5))
    poll()
    expect(rivals).to_have_count(4)
    expect(rivals.nth(2)).to_be_focused()
    page.go_back()
    expect(page.get_by_role("link", name="ana")).to_be_focused()

    page.goto(own.live("compare", a="ana", b="bo"))
    page.locator(".meeting a").last.focus()
    own.play(match("newer", "ana", "bo", day=6))
    poll()
    expect(page.locator(".meeting a").nth(4)).to_be_focused()
