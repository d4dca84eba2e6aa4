"""The page on the HTTP API, from its OpenAPI document and the structs that it names."""

import json

from msgspec import inspect

from ladderline.schemas import api, events, lobbies, policy, queues
from ladderline.schemas.answers import board, learnt, matches, odds, players
from ladderline.workers.api.openapi import document as openapi
from tests.support.reference.markdown import Objects, document, link, table
from tests.support.reference.messages import objects_here

_MODULES = events, policy, lobbies, queues, api, board, learnt, matches, odds, players
_STRUCTS = {name: found for module in _MODULES for name, found in vars(module).items()}


def _body(content, objects):
    def named(schema):
        if "$ref" in schema:
            return objects.values(inspect.type_info(_STRUCTS[schema["$ref"].rpartition("/")[2]]))
        if "items" in schema:
            return f"a list of {named(schema['items'])}"
        return " or ".join(map(named, schema["anyOf"]))

    return named(content["content"]["application/json"]["schema"])


def _parameter(parameter):
    schema = parameter["schema"]
    values = ", ".join(f"`{value}`" for value in schema.get("enum", ())) or schema["type"]
    if "maximum" in schema:
        values += f" from {schema['minimum']:,.0f} to {schema['maximum']:,.0f}"
    default = schema.get("default")
    default = "required" if parameter["required"] else "" if default is None else f"`{json.dumps(default)}`"
    return f"`{parameter['name']}`", values, default, parameter["description"]


def _section(route, operation, objects):
    yield f"### {route}"
    yield operation["description"]
    facts = [f"It needs `{token}`." for needed in operation.get("security", ()) for token in needed]
    if body := operation.get("requestBody"):
        facts.append(f"Its body is {_body(body, objects)}.")
    yield " ".join([*facts, f"It answers with {_body(operation['responses']['200'], objects)}."])
    if parameters := operation.get("parameters"):
        yield table(("parameter", "values", "default", "meaning"), map(_parameter, parameters))


def page():
    described, objects = json.loads(openapi()), Objects(objects_here())
    routes = {
        f"{method.upper()} {path}": operation
        for path, methods in sorted(described["paths"].items())
        for method, operation in methods.items()
    }
    errors = {
        status: answer["description"]
        for operation in routes.values()
        for status, answer in operation["responses"].items()
        if int(status) >= 400
    }
    summaries = [(link(route), one["description"].split("\n\n")[0]) for route, one in routes.items()]
    parts = [
        described["info"]["description"],
        table(("route", "what it is for"), summaries),
        '## Errors\n\nAn error\'s body is `{"error": "…"}`.',
        table(("status", "cause"), sorted(errors.items())),
        "## Routes",
        *(part for route, operation in routes.items() for part in _section(route, operation, objects)),
        "## Objects",
        *objects.sections(),
    ]
    return document("The HTTP API", "workers/api and schemas", parts)
