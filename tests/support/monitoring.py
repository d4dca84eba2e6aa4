"""Reads what processes report, and what the files in deploy/ ask about it."""

import json
from pathlib import Path

import httpx
import yaml
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from ladderline.workers import metrics

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
_CLIENT = httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


def match(match_id, winner="a", loser="b", ladder="default"):
    sides = [{"players": [{"id": winner}], "score": 1}, {"players": [{"id": loser}], "score": 0}]
    when = "2024-03-01T18:00:00Z"
    return {"type": "match", "ladder": ladder, "match_id": match_id, "played_at": when, "sides": sides}


def get(url, **parameters):
    return _CLIENT.get(url, params=parameters)


def samples(text):
    """Each value, by its name followed by its labels' values."""
    families = text_string_to_metric_families(text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def by_label(process, name):
    """A metric of a process that has a `metrics_url`. Empty until it answers."""
    try:
        found = samples(get(process.metrics_url).text)
    except httpx.TransportError:
        return {}
    return {key[1]: value for key, value in found.items() if key[0] == f"ladderline_{name}"}


def samples_of(registry):
    return samples(generate_latest(registry).decode())


def defined_metrics():
    """The name under which each metric is exposed."""
    registries = [metrics.EVERY_PROCESS, *metrics.BY_ROLE.values()]
    families = [family for registry in registries for family in registry.collect()]
    names = [family.name + "_total" * (family.type == "counter") for family in families]
    return names + [gauge.name for gauge in metrics.SURVEYED]


def alerts():
    groups = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


def dashboard():
    return json.loads((DEPLOY / "grafana/dashboards/ladderline.json").read_text())
