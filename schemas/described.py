"""Describes a field for the generated schemas and the manual."""

from msgspec import Meta


def says(description: str) -> Meta:
    return Meta(description=description)
