"""Every link, and every file, test, command or variable that the manual names, is there."""

import re
import shlex
from pathlib import Path

import pytest

from ladderline.cli.main import cli
from ladderline.workers.config import variables
from tests.support.manual import PAGES, ROOT, prose_of, text_of
from tests.support.reference.markdown import anchor_of

FOLDERS = ("benchmarks", "deploy", "examples", "ladderline", "pipeline", "schemas", "tests", "workers")


def links_of(page):
    """Each link's text, file and anchor."""
    for text, path, anchor in re.findall(r"\[([^\[\]]*)\]\(([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield text, ((ROOT / page).parent / path).resolve() if path else ROOT / page, anchor


def leads_somewhere(path, anchor):
    if not (anchor and path.exists()):
        return path.exists()
    return anchor in map(anchor_of, re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links_of(page) if not leads_somewhere(*link[1:])] == []


def test_the_index_lists_every_page():
    listed = {path for _, path, _ in links_of("docs/README.md")}
    assert {ROOT / page for page in PAGES if Path(page).name != "README.md"} <= listed


def test_the_tests_that_the_papers_are_mapped_to_exist():
    named = [(text, path) for text, path, _ in links_of("docs/explanation/papers.md") if "test_" in text]
    assert named
    assert [name for name, path in named if f"def {name.strip('`')}(" not in text_of(path)] == []


def test_the_pages_that_source_files_and_alerts_name_exist():
    kinds = {".py", ".js", ".html", ".toml", ".yaml", ".yml", ".json"}
    sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.suffix in kinds]
    named = {
        found
        for path in [*sources, ROOT / "Makefile", ROOT / "pyproject.toml", ROOT / "deploy/Dockerfile"]
        for found in re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", text_of(path))
    }
    assert ("docs/how-to/runbook.md", "ladderlinenorater") in named
    assert [(path, anchor) for path, anchor in named if not leads_somewhere(ROOT / path, anchor)] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_files_commands_and_variables_that_a_page_names_exist(page):
    text = text_of(page)
    paths = re.findall(rf"`((?:{'|'.join(FOLDERS)})/[\w./-]*)`", text)
    assert [path for path in paths if not (ROOT / path).exists() and path != "deploy/.env"] == []
    examples = {"LADDERLINE_CONFIG", "LADDERLINE_SECTION_KEY", "LADDERLINE_API_SERVICE_HOST"}
    assert set(re.findall(r"LADDERLINE_[A-Z_]+", text)) <= {*variables(), *examples}
    for line in re.findall(r"(?:`|^)ladderline ([a-z][^`|>#\n]*)", text, re.MULTILINE):
        name, *words = shlex.split(line)
        flags = {flag for one in cli.commands[name].params for flag in one.opts + one.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= flags, line
