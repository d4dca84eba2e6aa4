"""The page on topics and their messages, from the structs."""

from msgspec import inspect

from ladderline.schemas.generate import CHANNELS, FILES
from tests.support.reference.markdown import Objects, document, table

_INTRODUCTION = """\
Every message is JSON, and has a schema in [schemas/generated](../../schemas/generated) for code generators.
Ratings are in points. Later releases may add fields and causes, so ignore those that you do not know.
A topic's name starts with `[kafka] topic_prefix`, which is `ladderline.` by default.
"""


def _described():
    objects = Objects({"ModelSettings": "settings.md"})
    rows = [
        (
            f"`{topic}`",
            channel.key,
            " or ".join(objects.values(inspect.type_info(FILES[name])) for name in channel.messages),
            channel.description,
        )
        for topic, channel in CHANNELS.items()
    ]
    topics = table(("topic", "key", "value", "holds"), rows)
    return [_INTRODUCTION, topics, "## Objects", *objects.sections()], objects


def objects_here():
    """For another page's `Objects`."""
    return dict.fromkeys(_described()[1].named, "messages.md") | {"ModelSettings": "settings.md"}


def page():
    return document("Topics and messages", "schemas", _described()[0])
