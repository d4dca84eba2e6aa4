"""Writes docs/reference/settings.md from the structs: `python -m tests.support.settings_page`."""

import json
from pathlib import Path

from msgspec import inspect

from ladderline.schemas.config import Config
from ladderline.workers.config import is_secret, meta_of, sections

PAGE = Path(__file__).parents[2] / "docs/reference/settings.md"

_INTRODUCTION = """\
# Settings

<!-- Generated from schemas/config.py and schemas/model.py by `python -m tests.support.settings_page`. -->

Settings come from a TOML file, named by `--config FILE` before the command or by `LADDERLINE_CONFIG`. Each
has a default, so the file holds only what you change. A process reads them once, as it starts.

```toml
[kafka]
bootstrap_servers = ["kafka-1:9092", "kafka-2:9092"]

[redis]
url = "redis://redis:6379/0"

[defaults]
tier_width = 50

[ladders.casual]
non_demotion = false
```

An unknown or ill-typed setting stops start-up with exit status 2 and one line that names it:

```text
ladderline: prod.toml: rater.batchsize: unknown setting; did you mean batch_size?
```

## Variables

`LADDERLINE_SECTION_KEY` overrides the file, as in `LADDERLINE_REDIS_URL` or `LADDERLINE_DEFAULTS_TIER_WIDTH`.

- A list is separated by commas.
- An empty variable is ignored, except that it empties `topic_prefix` or `key_prefix`.
- `[ladders.NAME]` has no variables.
- Any other `LADDERLINE_*` variable is an error, but for those that Kubernetes sets for a Service, such as
  `LADDERLINE_API_SERVICE_HOST`.

A worker's logs hide each setting marked *secret*, and any password in `[redis] url`.
"""
_DEFAULTS = """\
The model's settings, for every ladder. `[ladders.NAME]` takes the same keys, and overrides them for one
ladder. Times are days of match time. A change applies from the moment that a restarted rater puts it on the
ladder's log, so give every rater the same values.
"""


def _values(kind):
    match kind:
        case inspect.Metadata():
            return _values(kind.type)
        case inspect.UnionType():
            return " or ".join(_values(each) for each in kind.types if not isinstance(each, inspect.NoneType))
        case inspect.DictType():
            return "table"
        case inspect.LiteralType():
            return ", ".join(f"`{value}`" for value in kind.values)
        case inspect.IntType() | inspect.FloatType():
            name = "whole number" if isinstance(kind, inspect.IntType) else "number"
            bounds = {"over": kind.gt, "from": kind.ge, "under": kind.lt, "up to": kind.le}
            words = [f"{word} {bound:,.10g}" for word, bound in bounds.items() if bound is not None]
            return " ".join([name, *words]).replace(" up to", " to" if kind.ge is not None else ", up to")
    return {inspect.StrType: "text", inspect.BoolType: "true or false", inspect.ListType: "list of text"}[
        type(kind)
    ]


def settings_page():
    lines = [_INTRODUCTION]
    for section, struct in sections().items():
        lines += [f"## `[{section}]`\n", *([_DEFAULTS] if section == "defaults" else [])]
        lines += ["| setting | default | values | meaning |", "|---|---|---|---|"]
        for setting in struct.fields:
            default = getattr(getattr(Config(), section), setting.name)
            shown = "unset" if default is None else f"`{json.dumps(default)}`"
            values = _values(setting.type) + ", *secret*" * is_secret(setting)
            meaning = meta_of(setting).extra_json_schema["description"].replace("|", r"\|")
            lines.append(f"| `{setting.name}` | {shown} | {values} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(settings_page(), "utf-8")
