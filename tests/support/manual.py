"""The manual's pages, and the parts of one."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
PAGES = [str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])]

_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks_of(page):
    """Each fenced block's language and text."""
    return [(language, dedent(text)) for language, text in _BLOCK.findall(text_of(page))]


def prose_of(page):
    return _BLOCK.sub("", text_of(page))
