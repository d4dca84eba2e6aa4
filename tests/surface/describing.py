"""Describes what other programs rely on, as a name for each part and the types that it has.

A type is a list of choices. A choice is a JSON type's name, `=` and a fixed value, `#` and the name of a
shared type, `{"[]": type}` for a list, or an object's fields, where `!` ends one that is required.
"""

import inspect
import json
import random
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import click
import msgspec
from click.testing import CliRunner

import ladderline
from ladderline.cli.main import cli
from ladderline.pipeline.broker import topics
from ladderline.schemas.config import Config
from ladderline.schemas.events import Match, OperatorCommand
from ladderline.schemas.messages import Rating, RatingChange, Reject, Standing
from ladderline.schemas.operating import AuditEntry, Counts, Report
from ladderline.schemas.policy import Policy
from ladderline.schemas.status import Status
from ladderline.workers import metrics
from ladderline.workers.api.openapi import document

_TAKEN = {"match": Match, "command": OperatorCommand, "config": Config}
_GIVEN = {
    "rating-changes": RatingChange,
    "ratings": Rating,
    "policies": Policy,
    "rejects": Reject,
    "standings": Standing,
    "publish": Counts,
    "void": Report,
    "audit": AuditEntry,
    "status": Status,
}
# These need no server, so their JSON is read from a run.
_RUNS = ("rate", "backtest", "advise", "health", "balance", "player p1", "predict p1 p2")
_KINDS = {"float": "number", "float range": "number", "integer range": "integer"}
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def _type_of(schema):
    if "$ref" in schema:
        return ["#" + schema["$ref"].rpartition("/")[2]]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return [choice for each in choices for choice in _type_of(each)]
    if "enum" in schema:
        return ["null" if value is None else f"={value}" for value in schema["enum"]]
    if "properties" in schema:
        required = schema.get("required", ())
        return [
            {name + "!" * (name in required): _type_of(each) for name, each in schema["properties"].items()}
        ]
    if isinstance(items := schema.get("items") or schema.get("additionalProperties"), dict):
        return [{"[]": _type_of(items)}]
    if "prefixItems" in schema:
        return [{f"[{at}]": _type_of(each) for at, each in enumerate(schema["prefixItems"])}]
    return [schema.get("type", "any")]


def _seen_in(values):
    """A null shows no type, so it is passed over."""
    choices = sorted({_JSON_TYPES[type(value)] for value in values if type(value) in _JSON_TYPES})
    if lists := [value for value in values if isinstance(value, list)]:
        choices.append({"[]": _seen_in([item for each in lists for item in each])})
    if objects := [value for value in values if isinstance(value, dict)]:
        names = dict.fromkeys(name for each in objects for name in each)
        choices.append({name: _seen_in([each.get(name) for each in objects]) for name in names})
    return choices


def _parameters(command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        kinds = getattr(each.type, "types", [each.type])
        if isinstance(each.type, click.Choice):
            choices = [f"={choice}" for choice in each.type.choices]
        else:
            words = (
                ["flag"] if getattr(each, "is_flag", False) else [_KINDS.get(k.name, k.name) for k in kinds]
            )
            choices = [" ".join(words) + "..." * (each.multiple or each.nargs < 0)]
        names = (
            [f"argument {arguments.index(each)}"] if each in arguments else each.opts + each.secondary_opts
        )
        yield from ((name + "!" * each.required, choices) for name in names)


def _commands(command, path):
    yield f"takes {path}", [dict(_parameters(command))]
    for name, each in getattr(command, "commands", {}).items():
        yield from _commands(each, f"{path} {name}")


def _query_type(schema):
    """One that may be repeated may also be given once."""
    return _type_of(schema.get("items", schema))


def _routes(api):
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            taken = {
                p["name"] + "!" * p["required"]: _query_type(p["schema"]) for p in route.get("parameters", ())
            }
            if "requestBody" in route:
                taken["body"] = _type_of(route["requestBody"]["content"]["application/json"]["schema"])
            yield f"takes {method} {path}", [taken]
            yield (
                f"gives {method} {path}",
                _type_of(route["responses"]["200"]["content"]["application/json"]["schema"]),
            )


def _metrics():
    for registry in (metrics.EVERY_PROCESS, *metrics.BY_ROLE.values()):
        yield from ((family.name, [family.type]) for family in registry.collect())
    yield from ((gauge.name, [f"gauge by {gauge.label}"]) for gauge in metrics.SURVEYED)


def _python():
    for name in ladderline.__all__:
        taken = {}
        if inspect.isfunction(thing := getattr(ladderline, name)):
            for at, each in enumerate(inspect.signature(thing).parameters.values()):
                place = "keyword" if each.kind is each.KEYWORD_ONLY else f"position {at}"
                taken[each.name + "!" * (each.default is each.empty)] = [place]
        yield f"takes python {name}", [taken]


def _printed(folder):
    choose, path = random.Random(1), folder / "history.csv"
    skills = [choose.gauss(0, 1) for _ in range(40)]
    lines = ["played_at,player_a,player_b,result,race_a,race_b,map,advantage,importance"]
    for hour in range(3_000):
        a, b = choose.sample(range(40), 2)
        won, races = skills[a] - skills[b] > choose.gauss(0, 1.7), ",".join(choose.choices("TZ", k=2))
        time = datetime.fromisoformat("2024-01-01") + timedelta(hours=hour)
        lines.append(f"{time},p{a},p{b},{won:d},{races},{choose.choice('XY')},a,{choose.choice('12')}")
    path.write_text("\n".join(lines))
    for run in [*([*run.split(), str(path)] for run in _RUNS), ["theory"], ["sample", "--matches", "9"]]:
        done = CliRunner().invoke(cli, [*run, "--format", "json"], catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
        yield f"prints {run[0]}", _seen_in([json.loads(done.stdout)])


def describe(folder):
    api, kinds = json.loads(document()), _TAKEN | _GIVEN
    schemas, shared = msgspec.json.schema_components(list(kinds.values()), ref_template="#/{name}")
    surface = {
        f"{'takes' if name in _TAKEN else 'gives'} {name}": _type_of(schema)
        for name, schema in zip(kinds, schemas, strict=True)
    }
    surface["takes topics"] = [
        f"={text}" for name, text in vars(topics).items() if name.isupper() and isinstance(text, str)
    ]
    surface["gives metrics"] = [dict(_metrics())]
    surface |= dict([*_commands(cli, "ladderline"), *_routes(api), *_python(), *_printed(folder)])
    return surface | {
        f"#{name}": _type_of(each) for name, each in (api["components"]["schemas"] | shared).items()
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parts = [f"{json.dumps(name)}: {json.dumps(part)}" for name, part in describe(Path(folder)).items()]
    Path(__file__).with_name("released.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")
