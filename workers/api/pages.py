"""The ladder page's own files, which `serve` and `report` share."""

from functools import cache
from importlib.resources import files

MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@cache
def page_files() -> dict[str, bytes]:
    """The files' contents, by name. Only these can be served, so no request names a path on disk."""
    folder = files("ladderline.workers.api") / "page"
    return {
        file.name: file.read_bytes()
        for file in folder.iterdir()
        if file.name.rpartition(".")[2] in MEDIA_TYPES
    }
