"""The page on settings, from the config's structs."""

import json

from msgspec import inspect

from ladderline.schemas.config import Config
from ladderline.schemas.model import RETIRED
from ladderline.schemas.queue_config import QueueConfig
from ladderline.workers.config import is_secret, meta_of, sections
from tests.support.reference.markdown import document, table, values_of

_INTRODUCTION = """\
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
"""
_VARIABLES = """\
## Variables

`LADDERLINE_SECTION_KEY` overrides the file, as in `LADDERLINE_REDIS_URL` or `LADDERLINE_DEFAULTS_TIER_WIDTH`.

- A list is separated by commas.
- An empty variable is ignored, except that it empties `topic_prefix` or `key_prefix`.
- `[ladders.NAME]` and `[queues.NAME]` have no variables.
- Any other `LADDERLINE_*` variable is an error, but for those that Kubernetes sets for a Service, such as
  `LADDERLINE_API_SERVICE_HOST`.

A worker's logs hide each setting marked *secret*, and any password in `[redis] url`.
"""
_HEADERS = ("setting", "default", "values", "meaning")
_QUEUES = """\
One section for each [queue](../how-to/matchmaking.md). Give the matchmakers and the API the same ones.
"""
_DEFAULTS = """\
A ladder's rules, for every ladder. `[ladders.NAME]` takes the same keys, and overrides them for one
ladder. Times are days of match time. A change applies from the moment that a restarted rater puts it on the
ladder's log, so give every rater the same values.
"""
_CONSTANTS = """\
These go in `[defaults]` or `[ladders.NAME]` too. [The model](../explanation/model.md) explains them. They
were chosen on [real histories](../explanation/accuracy.md), so change one only where `ladderline backtest`
shows a gain on yours.
"""
_USUAL = {
    "kafka": ("bootstrap_servers",),
    "redis": ("url",),
    "commands": ("key",),
    "http": ("host", "port", "token", "operator_token"),
    "archive": ("url",),
    "defaults": ("tiers", "provisional_matches", "ranked_days", "non_demotion"),
    "queues.NAME": ("target_wait",),
}
# The rest of `[defaults]` are the model's constants.
_RULES = (
    *("tiers", "non_demotion", "tier_width", "rank_by", "provisional_matches", "placement_matches"),
    *("ranked_days", "active_days", "margins", "statistics", "leaver_relief", "insight"),
)


def _row(defaults, setting):
    default = getattr(defaults, setting.name)
    return (
        f"`{setting.name}`",
        "unset" if default is None else f"`{json.dumps(default)}`",
        values_of(setting.type, null=False) + ", *secret*" * is_secret(setting),
        meta_of(setting).extra_json_schema["description"],
    )


def _rows_by_section():
    structs = {section: (getattr(Config(), section), struct) for section, struct in sections().items()}
    structs["queues.NAME"] = QueueConfig(), inspect.type_info(QueueConfig)
    return {
        section: {
            setting.name: _row(defaults, setting) for setting in struct.fields if setting.name not in RETIRED
        }
        for section, (defaults, struct) in structs.items()
    }


def page():
    rows = _rows_by_section()
    usual = [
        (f"`[{section}] {name}`", rows[section][name][1], rows[section][name][3])
        for section, names in _USUAL.items()
        for name in names
    ]
    parts = [_INTRODUCTION, "## What most operators change", table(("setting", "default", "meaning"), usual)]
    parts.append(_VARIABLES)
    constants = rows["defaults"]
    rows["defaults"] = {name: constants.pop(name) for name in _RULES}
    for section, own in rows.items():
        preface = {"defaults": _DEFAULTS, "queues.NAME": _QUEUES}.get(section, "")
        parts += [f"## `[{section}]`", preface, table(_HEADERS, list(own.values()))]
    parts += ["## The model's constants", _CONSTANTS, table(_HEADERS, list(constants.values()))]
    return document("Settings", "schemas/config.py and schemas/model.py", parts)
