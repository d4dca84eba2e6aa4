"""The tutorials, and the manual's other examples, run as they are written."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from ladderline.schemas.decoding import decode_event
from ladderline.schemas.events import Participant
from ladderline.schemas.messages import RatingChange
from ladderline.workers.config import load_config
from tests.support.deployment import Deployment, clean_environment
from tests.support.manual import PAGES, ROOT, blocks_of
from tests.support.stacks import up


@pytest.fixture(scope="module")
def running(servers, tmp_path_factory):
    """Stands in for `ladderline up`, which has tests of its own, on the run's servers."""
    with closing(Deployment(tmp_path_factory.mktemp("manual"), servers)) as deployment:
        deployment.create_topics()
        deployment.start("worker", "rater")
        deployment.serve()
        yield deployment


@pytest.fixture
def follow(tmp_path, monkeypatch, capfd):
    """Runs a page's `python` blocks, and with `shell` its `sh` blocks, in an empty folder.

    A `text` block is a part of what the block before it printed, though its numbers may differ.
    """
    monkeypatch.chdir(tmp_path)
    environment = clean_environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def shape_of(text):
        return re.sub(r"[\d.]+", "0", " ".join(text.split()))

    def run(page, *, shell=True):
        names, printed = {}, ""
        for language, block in blocks_of(page):
            if language == "python":
                exec(compile(block, page, "exec"), names)
            elif language == "sh" and shell:
                subprocess.run(["bash", "-ec", block], env=environment, check=True)
                environment.update(re.findall(r"^export (\w+)=(.*)", block, re.MULTILINE))
            elif language == "text":
                assert all(shape_of(part) in shape_of(printed) for part in block.split("…")), printed
            printed = capfd.readouterr().out
        return names

    return run


def test_the_club_tutorial_ends_with_a_web_page(follow):
    follow("docs/tutorials/club.md")
    assert Path("site/index.html").exists()


def test_the_bot_tutorial_ends_with_a_saved_ladder(follow):
    assert follow("docs/tutorials/bot.md")["ladder"].player("ann").wins == 2


@pytest.mark.servers
def test_the_game_server_tutorial_ends_with_its_match_void_and_the_examples_log_in(follow, tmp_path):
    page = "docs/tutorials/game-server.md"
    (tmp_path / "game.toml").write_text(dict(blocks_of(page))["toml"])
    with up(tmp_path / ".ladderline", config=tmp_path / "game.toml") as (_, config, _):
        names = follow(page)
        assert names["result_screen"](names["lobby"]["lobby_id"])["uncounted"] == "void"

        def example(name, *arguments):
            command = [sys.executable, ROOT / "examples" / name, *config.kafka.bootstrap_servers, *arguments]
            environment = clean_environment(KAFKA_PASSWORD=config.kafka.password)
            return subprocess.check_output(command, env=environment, text=True, timeout=120)

        example("game_server.py", "next", "eve", "fay")
        assert "match: 'eve' " in example("consumer.py")


def test_the_readmes_python_rates_a_match(follow):
    assert follow("README.md", shell=False)["ladder"].player("ann").wins == 1


def test_the_librarys_examples_rate_a_file_and_a_live_match(follow, running):
    shutil.copy(running.config_path, "ladderline.toml")
    rows = (f"2024-{1 + n // 28:02}-{1 + n % 28:02},p{n % 7},p{7 + n % 5}" for n in range(200))
    Path("matches.csv").write_text("\n".join(["played_at,winner,loser", *rows]))
    assert follow("docs/how-to/library.md")["change"].match_id == "8f2c"


def test_the_manuals_configs_and_events_are_valid(tmp_path):
    blocks = [block for page in PAGES for block in blocks_of(page)]
    assert {"toml", "json"} <= {language for language, _ in blocks}
    for language, block in blocks:
        if language == "toml":
            (tmp_path / "example.toml").write_text(block, "utf-8")
            load_config(tmp_path / "example.toml", {})
        elif language == "json" and "type" in json.loads(block):
            decode_event(block.encode())
        elif language == "json":
            msgspec.json.decode(block, type=RatingChange if "sequence" in block else Participant)
