"""The ladder page in headless Chromium: as `serve` gives it, and as `report` writes it."""

import asyncio
import re
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import msgspec
import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

from ladderline.cli.commands.report import report
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.standings import standings
from ladderline.pipeline.matchmaking.ledger import from_ladder
from ladderline.pipeline.matchmaking.policy import build_policy
from ladderline.pipeline.store.store import open_store
from ladderline.schemas.events import Season
from ladderline.schemas.model import ModelSettings
from ladderline.stack.ports import LOOPBACK
from tests.support.deployment import Deployment, config_for
from tests.support.ladders import (
    AWKWARD,
    add_matches,
    awkward_matches,
    command,
    match,
    sample_ladder,
    store_ladder,
)

expect.set_options(timeout=45_000)


@pytest.fixture(scope="module")
def ladder():
    ladder = sample_ladder()
    command(ladder, Season, name="<b>Winter</b>")
    add_matches(ladder, *(one | {"match_id": f"again {at}"} for at, one in enumerate(awkward_matches())))
    ladder.state.players.rows["smurf"][ladder.roster.rows["a/b"]] = True
    return ladder


@pytest.fixture(scope="module")
def site(redis, ladder, tmp_path_factory):
    async def save_policy(config):
        policy = build_policy("default", from_ladder(ladder), ladder.settings, benchmark=False)
        async with open_store(config.redis) as store:
            await store.save_policy("default", msgspec.json.encode(policy))

    with closing(Deployment(tmp_path_factory.mktemp("page"), config_for(redis={"url": redis.url}))) as site:
        store_ladder(site.config, ladder)
        asyncio.run(save_policy(site.config))
        site.serve()
        yield site


@pytest.fixture(scope="module")
def folder(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("host") / "some where"
    done = CliRunner().invoke(
        report, ["--out", str(folder), "--last", "50"], obj=site.config, catch_exceptions=False
    )
    assert done.exit_code == 0, done.output
    return folder


@pytest.fixture(scope="module")
def browser(program, site, folder):
    """After whatever calls `asyncio.run`, which cannot while Playwright's own loop runs."""
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program("chromium"))) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser, site):
    """Fails the test on a script's error, a breach of the page's policy, or a request to anywhere else."""
    with closing(browser.new_context()) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on(
            "console",
            lambda said: said.type != "error" or "Failed to load" in said.text or faults.append(said.text),
        )
        page.on(
            "request",
            lambda sent: sent.url.startswith((f"http://{LOOPBACK}:", "file:")) or faults.append(sent.url),
        )
        yield page
        assert page.evaluate("window.ran") is None
        assert faults == []


@pytest.fixture(params=["served", "from disk"])
def home(request, site, folder):
    return f"{site.url}/" if request.param == "served" else (folder / "index.html").as_uri()


def in_thread(work, *arguments):
    thread = threading.Thread(target=work, args=arguments)
    thread.start()
    thread.join()


def names(page):
    return page.locator(".standings .name")


def test_the_standings_page_search_and_filter(page, home, ladder):
    rows, race = standings(ladder), ladder.notes.races[0]
    page.goto(home)
    expect(names(page).first).to_have_text(rows[0].name)
    expect(page.locator("td.score")).to_have_text([f"{row.score:.0f}" for row in rows[:50]])
    page.get_by_role("link", name="Next").click()
    expect(names(page)).to_have_count(len(rows) - 50)
    page.get_by_label("Race").select_option(race)
    expect(names(page)).to_have_text([row.name for row in rows if row.race == race])
    page.get_by_label("Race").select_option("")
    page.get_by_label("Find a player").fill("sum(")
    expect(names(page)).to_have_text(["=SUM(A1)"])
    page.reload()
    expect(names(page)).to_have_text(["=SUM(A1)"])


def test_a_players_page_charts_and_explains_their_history(page, home, ladder):
    row = max(standings(ladder), key=lambda row: row.matches)
    page.goto(f"{home}#/player?{urlencode({'player': row.player})}")
    expect(page.locator(".tile b").first).to_have_text(f"{row.score:.0f}")
    expect(page.locator(".plot .score, .plot .skill, .plot .floor")).to_have_count(3)
    page.get_by_role("button", name="Last 100").click()
    page.locator(".plot svg").hover(position={"x": 60, "y": 60})
    expect(page.locator(".legend .when")).to_contain_text("202")
    page.locator(".entry:not(.aside) .total").first.click()
    expect(page.locator(".entry[open]")).to_contain_text("The ratings gave this player a chance of")
    shown = page.locator(".entry").count()
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(".entry").nth(shown)).to_be_visible()
    page.get_by_role("link", name="In the standings").click()
    expect(page.locator("tr.picked .name")).to_have_text(row.name)


def test_any_name_stays_text_and_links_to_its_own_page(page, home):
    page.goto(f"{home}#/player?{urlencode({'player': AWKWARD[-1]})}")
    for name in reversed(AWKWARD):  # each beat the one before
        expect(page.locator("h1 > bdi")).to_have_text(name)
        page.locator(".entry:has(.win) .name").first.dispatch_event("click")
    page.get_by_role("link", name="Balance").click()
    expect(page.locator(".map h2 bdi")).to_have_text(["All maps", *AWKWARD])
    page.get_by_role("link", name="Seasons").click()
    expect(page.locator("h1")).to_have_text("<b>Winter</b>")
    page.goto(f"{home}#/player?{urlencode({'player': '<b>nobody'})}")
    expect(page.locator(".problem")).to_contain_text("player")
    assert page.locator("main b, main img, main script").count() == 0


def test_no_page_is_wider_than_a_phone(page, site, ladder):
    page.set_viewport_size({"width": 340, "height": 700})
    page.emulate_media(color_scheme="dark")
    long = urlencode({"player": AWKWARD[1], "a": AWKWARD[0], "b": AWKWARD[1]})
    for view, title in (
        ("", "Standings"),
        ("player", AWKWARD[1]),
        ("compare", "Compare"),
        ("balance", "Balance"),
        ("operator", "Operator"),
    ):
        page.goto(f"{site.url}/#/{view}?{long}")
        expect(page.locator("h1")).to_contain_text(title)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, view
        expect(page.get_by_role("link", name="Operator")).to_be_in_viewport(ratio=1)
        assert page.evaluate("[...document.querySelectorAll('.button')].every(b => b.scrollHeight <= 40)")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 23)"


def test_two_players_can_be_compared(page, site):
    page.goto(f"{site.url}/#/compare?a=a%2Fb")
    page.get_by_label("Second player").fill("[BOLD")
    page.get_by_role("button", name="[bold]x").click()
    expect(page.locator(".versus .name")).to_have_text(["a/b", "[bold]x"])
    expect(page.locator(".meeting .win")).to_have_count(2)


def test_the_operators_page_shows_flags_only_for_the_token(page, site):
    page.goto(f"{site.url}/#/operator")
    expect(page.locator("main")).to_contain_text("Log loss")
    expect(page.locator("main")).to_contain_text("In one piece")
    advised = re.search(r"within (±\d+) points", page.inner_text("main"))[1]
    expect(page.locator("tr.own td").nth(1)).to_have_text(advised)
    for token, shown in (
        (site.config.http.token, "not the operator's token"),
        (site.config.http.operator_token, "a/b"),
    ):
        page.get_by_label("Operator token").fill(token)
        page.get_by_role("button", name="Show").click()
        expect(page.locator("main")).to_contain_text(shown)


def test_another_ladder_appears_and_updates_without_a_reload(page, site):
    other = Ladder.new("eu/1v1", ModelSettings())
    add_matches(other, match("1", "early", "loser"))
    in_thread(store_ladder, site.config, other)
    page.goto(site.url)
    page.get_by_label("Ladder").select_option("eu/1v1")
    expect(names(page)).to_have_text(["early", "loser"])
    page.context.set_offline(True)
    expect(page.locator("#status")).to_have_text("Reconnecting")
    add_matches(other, match("2", "late", "early"))
    in_thread(store_ladder, site.config, other)
    page.context.set_offline(False)
    expect(names(page)).to_have_text(["late", "early", "loser"])
    expect(page.locator("#status")).to_have_text("Live")


def test_a_report_works_below_any_path_of_a_static_host_and_holds_no_flags(page, folder):
    with ThreadingHTTPServer(
        (LOOPBACK, 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)
    ) as host:
        threading.Thread(target=host.serve_forever, args=[0.05]).start()
        try:
            page.goto(f"http://{LOOPBACK}:{host.server_port}/some%20where/#/player?player=a%2Fb")
            expect(page.locator("h1 > bdi")).to_have_text("a/b")
            page.get_by_role("link", name="Operator").click()
            expect(page.locator("main")).to_contain_text("Matchmaking advice")
        finally:
            host.shutdown()
    assert not any(b'"smurf":true' in path.read_bytes() for path in (folder / "data").iterdir())
