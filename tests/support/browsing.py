"""Ladders for a browser to look at: on a live site, and as reports."""

import asyncio
from urllib.parse import urlencode

import msgspec
from click.testing import CliRunner

from ladderline.cli.commands.report import report
from ladderline.pipeline.matchmaking.ledger import from_ladder
from ladderline.pipeline.matchmaking.policy import build_policy
from ladderline.pipeline.store.store import open_store
from tests.support.ladders import add_matches, command, match, store_ladder
from tests.support.programs import in_thread

PHONE = {"width": 360, "height": 700}


def lineup(match_id, *sides, **more):
    """A match as JSON would have it. `sides` are lists of ids, in the order that they finished."""
    listed = [{"players": [{"id": one} for one in side], "rank": at} for at, side in enumerate(sides, 1)]
    return match(match_id, "", "", **more) | {"sides": listed}


def names(page):
    return page.locator(".standings .name")


def tile(page, label):
    return page.locator(".tile").filter(has=page.get_by_text(label, exact=True))


def sign_in(page, token):
    page.get_by_label("token").fill(token)
    page.get_by_role("button", name="Sign in").click()


class Shown:
    """A ladder in memory, which is put in the site's Redis after each change as a rater would put it."""

    def __init__(self, site, ladder):
        self.site, self.ladder = site, ladder
        self.store()

    def store(self):
        in_thread(store_ladder, self.site.config, self.ladder)

    def play(self, *matches):
        add_matches(self.ladder, *matches)
        self.store()

    def command(self, kind, **fields):
        command(self.ladder, kind, **fields)
        self.store()

    def advise(self):
        ladder = self.ladder
        policy = build_policy(ladder.name, from_ladder(ladder), ladder.settings, benchmark=False)

        async def save():
            async with open_store(self.site.config.redis) as store:
                await store.save_policy(ladder.name, msgspec.json.encode(policy))

        in_thread(asyncio.run, save())

    def live(self, view="", **values):
        return f"{self.site.url}/#/{view}?{urlencode({'ladder': self.ladder.name} | values, doseq=True)}"

    def report(self, folder, *options):
        """Writes one, and returns the like of `live` for it."""
        arguments = ["--ladder", self.ladder.name, "--out", str(folder), *options]
        done = in_thread(CliRunner().invoke, report, arguments, obj=self.site.config, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return lambda view="", **values: f"{(folder / 'index.html').as_uri()}#/{view}?{urlencode(values)}"
