"""The config file's sections. `LADDERLINE_SECTION_KEY` variables override the file."""

from os.path import abspath, expanduser
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert, field, to_builtins

from ladderline.schemas.described import says
from ladderline.schemas.model import ModelSettings
from ladderline.schemas.queue_config import QueueConfig

METRICS_PORTS = 32

_Text = Annotated[str, Meta(min_length=1)]  # an empty token or key would quietly switch its check off


def _secret(description: str) -> Meta:
    """Logs hide the value of each setting that is marked so."""
    return Meta(description=description, extra={"secret": True})


def _seconds(description: str) -> Meta:
    return Meta(gt=0, le=31_536_000, description=description)


def _port(description: str) -> Meta:
    return Meta(ge=0, le=65_535, description=description)


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Sections hold secrets, so none shows its values in a log or a traceback."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(…)"


class KafkaConfig(Section, frozen=True):
    bootstrap_servers: Annotated[list[str], Meta(min_length=1, description="Brokers, as `host:port`.")] = (
        field(default_factory=lambda: ["127.0.0.1:9092"])
    )
    topic_prefix: Annotated[
        str, Meta(pattern=r"^[A-Za-z0-9_.-]{0,200}\Z", description="Starts the name of each topic and group.")
    ] = "ladderline."
    partitions: Annotated[int, Meta(ge=1, le=10_000, description="Partitions of a new topic.")] = 6
    replication_factor: Annotated[
        int, Meta(ge=-1, le=100, description="Copies of a new topic; -1 takes the broker's default.")
    ] = -1
    allow_expiry: Annotated[
        bool, says("Whether `matches` may expire. If not, a rater stops it expiring.")
    ] = False
    security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], says("How to connect.")
    ] = "PLAINTEXT"
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], says("For SASL.")
    ] = "PLAIN"
    username: Annotated[str | None, says("The SASL user.")] = None
    password: Annotated[str | None, _secret("The SASL password.")] = None
    token_command: Annotated[
        list[_Text], says("For OAUTHBEARER: a program that prints a token, and its arguments.")
    ] = []
    sasl_extensions: Annotated[
        list[Annotated[str, Meta(pattern=r"^[A-Za-z]+=[ -~]+\Z")]], says("For OAUTHBEARER, as `name=value`.")
    ] = []
    ca_file: Annotated[str | None, says("PEM authorities to trust, in place of the system's.")] = None
    cert_file: Annotated[str | None, says("PEM client certificate.")] = None
    key_file: Annotated[str | None, says("PEM key of the client certificate.")] = None


class RedisConfig(Section, frozen=True):
    url: Annotated[
        str, Meta(pattern=r"^(rediss?|unix)://", description="`redis://`, or `rediss://` for TLS.")
    ] = "redis://127.0.0.1:6379/0"
    password: Annotated[str | None, _secret("Used when the URL holds none.")] = None
    key_prefix: Annotated[str, Meta(pattern=r"^[\w.:-]{0,200}\Z", description="Starts each key.")] = (
        "ladderline:"
    )
    cluster: Annotated[bool, says("Whether `url` is a node of a Redis Cluster.")] = False
    sentinels: Annotated[list[str], says("Sentinels, as `host:port`. They replace the URL's address.")] = []
    sentinel_service: Annotated[str, says("The name that the sentinels watch.")] = "ladderline"
    sentinel_password: Annotated[str | None, _secret("The sentinels' own password.")] = None
    ca_file: Annotated[str | None, says("PEM authorities to trust, beside the system's.")] = None
    cert_file: Annotated[str | None, says("PEM client certificate.")] = None
    key_file: Annotated[str | None, says("PEM key of the client certificate.")] = None


class HttpConfig(Section, frozen=True):
    host: Annotated[str, says("Where the API and the ladder page listen.")] = "127.0.0.1"
    port: Annotated[int, _port("Their port; 0 takes a free one.")] = 8080
    allowed_hosts: Annotated[
        list[_Text],
        says("More names to answer to, such as a proxy's. Off loopback, an empty list allows any."),
    ] = []
    token: Annotated[_Text | None, _secret("Bearer token for matches and lobbies. Unset, they are off.")] = (
        None
    )
    operator_token: Annotated[_Text | None, _secret("Bearer token for commands. Unset, they are off.")] = None
    keep_alive_seconds: Annotated[
        int, Meta(ge=1, description="An idle connection's life. Keep it above your load balancer's.")
    ] = 620


class CommandsConfig(Section, frozen=True):
    key: Annotated[_Text | None, _secret("Signs every record but a match. A rater needs it.")] = None
    allow_unsigned: Annotated[
        bool, says("Lets a rater run with no key, so that whoever can send a match can also ban or erase.")
    ] = False
    old_keys: Annotated[list[_Text], _secret("Earlier keys, so that the log can still be read again.")] = []


class RaterConfig(Section, frozen=True):
    batch_size: Annotated[
        int, Meta(ge=1, le=1_000, description="The most matches in one commit. More hold Redis longer.")
    ] = 500
    idle_seconds: Annotated[float, _seconds("A ladder unused for this long leaves memory.")] = 600.0
    stall_seconds: Annotated[float, _seconds("The rater exits after this long with no progress.")] = 300.0
    audit_seconds: Annotated[float, _seconds("How often to check that Redis has lost nothing.")] = 5.0
    session_seconds: Annotated[
        float, Meta(ge=1, le=1_800, description="A silent rater loses its partitions after this long.")
    ] = 6.0
    rescue_dir: Annotated[
        _Text | None,
        says("Where ladders are saved if Kafka loses records. Unset, ladderline/rescued in $XDG_STATE_HOME."),
    ] = None


class SolverConfig(Section, frozen=True):
    interval_seconds: Annotated[float, _seconds("The least time between a ladder's solves.")] = 60.0
    stall_seconds: Annotated[float, _seconds("/healthz fails after this long on one ladder.")] = 3_600.0


class SimulatorConfig(Section, frozen=True):
    interval_seconds: Annotated[float, _seconds("The least time between a ladder's policies.")] = 300.0
    stall_seconds: Annotated[float, _seconds("/healthz fails after this long on one ladder.")] = 3_600.0


class MatchmakerConfig(Section, frozen=True):
    stall_seconds: Annotated[float, _seconds("/healthz fails after this long with no progress.")] = 300.0
    session_seconds: Annotated[
        float, Meta(ge=1, le=1_800, description="A silent matchmaker loses its queues after this long.")
    ] = 6.0


class ArchiveConfig(Section, frozen=True):
    url: Annotated[
        _Text | None,
        says("A folder that every rater sees, or `s3://bucket/path`. Unset, nothing is archived."),
    ] = None
    keep_days: Annotated[
        float,
        Meta(gt=0, le=100_000, description="Matches are sealed once they are this old, in match time."),
    ] = 400.0
    trim_log: Annotated[bool, says("Whether to delete from `matches` what the archive has.")] = False

    @property
    def location(self) -> str:
        """The address without its options, or the folder's full path."""
        url = self.url or ""
        return (url.partition("?")[0] if "://" in url else abspath(expanduser(url))).rstrip("/")


class MetricsConfig(Section, frozen=True):
    host: Annotated[str, says("Where each process serves metrics and probes.")] = "127.0.0.1"
    port: Annotated[int, _port("Their port, or if it is taken one of the next 31. 0 takes any free one.")] = 0
    max_ladders: Annotated[int, Meta(ge=0, description="The most ladders that have gauges.")] = 100
    survey_seconds: Annotated[float, _seconds("How often the backlog and the ladders are measured.")] = 10.0


class LogConfig(Section, frozen=True):
    level: Annotated[Literal["debug", "info", "warning", "error"], says("The least that is logged.")] = "info"
    format: Annotated[Literal["json", "text"], says("How workers write logs to stderr.")] = "json"


class Config(Section, frozen=True):
    kafka: KafkaConfig = field(default_factory=KafkaConfig)
    redis: RedisConfig = field(default_factory=RedisConfig)
    http: HttpConfig = field(default_factory=HttpConfig)
    commands: CommandsConfig = field(default_factory=CommandsConfig)
    rater: RaterConfig = field(default_factory=RaterConfig)
    solver: SolverConfig = field(default_factory=SolverConfig)
    simulator: SimulatorConfig = field(default_factory=SimulatorConfig)
    matchmaker: MatchmakerConfig = field(default_factory=MatchmakerConfig)
    archive: ArchiveConfig = field(default_factory=ArchiveConfig)
    metrics: MetricsConfig = field(default_factory=MetricsConfig)
    log: LogConfig = field(default_factory=LogConfig)
    defaults: ModelSettings = field(default_factory=ModelSettings)
    ladders: dict[str, dict[str, Any]] = {}
    queues: dict[str, QueueConfig] = {}

    def settings_for(self, ladder: str) -> ModelSettings:
        """`[defaults]` with the ladder's own overrides."""
        if ladder not in self.ladders:
            return self.defaults
        return convert(to_builtins(self.defaults) | self.ladders[ladder], ModelSettings)
