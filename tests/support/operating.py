"""One rater for a whole module, and commands run in the test's own process, which saves their start-up."""

import io
import json
import sys
import uuid
from contextlib import closing
from dataclasses import dataclass

import pytest

from ladderline.cli.main import main
from tests.support.deployment import Deployment
from tests.support.ladder_log import figures

KEY = "the operators' key"


@dataclass
class Done:
    stdout: str
    stderr: str


class Console:
    """Runs commands on a ladder of the test's own."""

    def __init__(self, deployment, capsys, monkeypatch, folder):
        self.deployment, self.ladder, self.folder = deployment, f"ladder-{uuid.uuid4().hex[:8]}", folder
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def run(self, *arguments, status=0, ladder=None, stdin=""):
        options = ["--config", self.deployment.config_path, *arguments]
        options += [*["--ladder"] * (arguments[0] != "delete-ladder"), ladder or self.ladder]
        self._monkeypatch.setattr(sys, "argv", ["ladderline", *map(str, options)])
        self._monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            main()
        done = Done(*self._capsys.readouterr())
        assert (ended.value.code or 0) == status, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--format", "json", **options).stdout)

    def refused(self, *arguments, **options):
        """The last line on stderr, once it is clear that nothing was sent."""
        before = self.log_length()
        done = self.run(*arguments, status=2, **options)
        assert self.log_length() == before
        return done.stderr.splitlines()[-1]

    def log_length(self):
        return self.deployment.log_length()

    def file(self, name, *lines):
        path = self.folder / name
        path.write_text("".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines))
        return path

    def play(self, *matches):
        return self.json("publish", "-", "--wait", stdin="\n".join(map(json.dumps, matches)))

    def audit(self):
        """Without the record that follows a first import."""
        return [entry for entry in self.json("audit") if entry["type"] != "rerate"]

    def figures(self, ladder=None):
        return figures(self.json("standings", ladder=ladder))


class _Watched(Deployment):
    _consumer = None

    def log_length(self):
        from kafka import KafkaConsumer, TopicPartition

        self._consumer = self._consumer or KafkaConsumer(**self.client_settings)
        partitions = [TopicPartition(self.topic("matches"), n) for n in range(self.config.kafka.partitions)]
        return sum(self._consumer.end_offsets(partitions).values())

    def close(self):
        if self._consumer:
            self._consumer.close()
        super().close()


@pytest.fixture(scope="module")
def rated(servers, tmp_path_factory):
    with closing(_Watched(tmp_path_factory.mktemp("rated"), servers)) as deployment:
        deployment.configure(commands={"key": KEY})
        deployment.create_topics()
        deployment.start("worker", "rater")
        yield deployment


@pytest.fixture
def console(rated, capsys, monkeypatch, tmp_path):
    return Console(rated, capsys, monkeypatch, tmp_path)
