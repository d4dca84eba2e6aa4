"""The page on topics and their messages, from the structs."""

from msgspec import inspect

from ladderline.schemas.generate import CHANNELS, FILES
from tests.support.reference.markdown import Objects, document, link, table

_SETTINGS = {"ModelSettings": "[the model's settings](settings.md#defaults)"}
_INTRODUCTION = """\
Every message is JSON, and has a schema in [schemas/generated](../../schemas/generated) for code generators.
Ratings are in points. Later releases may add fields and causes, so ignore those that you do not know.
A topic's name starts with `[kafka] topic_prefix`, which is `ladderline.` by default.
"""


def _described():
    objects = Objects(_SETTINGS)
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
    return {name: link(name, "messages.md") for name in _described()[1].named} | _SETTINGS


def page():
    return document("Topics and messages", "schemas", _described()[0])
