from pathlib import Path

from tests.support.reference import api, commands, library, messages, metrics, settings

FOLDER = Path(__file__).parents[3] / "docs/reference"
PAGES = {
    "commands.md": commands.page,
    "http-api.md": api.page,
    "library.md": library.page,
    "messages.md": messages.page,
    "metrics.md": metrics.page,
    "settings.md": settings.page,
}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page(), "utf-8")
