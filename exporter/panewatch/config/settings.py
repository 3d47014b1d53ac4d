"""Every setting, declared once. One with a description is also a flag and a PANEWATCH_* variable."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from panewatch.config.addresses import network_address, plain_public_url
from panewatch.config.history import History, UsageSettings
from panewatch.config.hosts import parse_hosts
from panewatch.config.notifications import Notifications
from panewatch.config.supervision import Supervision

DEFAULT_PORT = 3848
MAX_RETENTION_DAYS = 36500
_Dollars = Annotated[float, Meta(ge=0, le=1e6)]
_Count = Annotated[int, Meta(gt=0)]


def _about(metavar: str, description: str) -> Meta:
    return Meta(title=metavar, description=description)


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars per million tokens. A cache price that is left out is the input price."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None
    cache_write_1h: _Dollars | None = None  # left out, it is `cache_write`


class Estimate(Struct, frozen=True, forbid_unknown_fields=True):
    """How many writes, edits and commands make 100% where there is no task list."""

    actions: _Count = 10
    by_name: dict[str, _Count] = field(default_factory=lambda: {"impl": 20, "backend": 20})


_Port = Annotated[int, Meta(ge=1, le=65535)]


class StackSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """What `up` runs beside the exporter. Each is also a flag of `up`."""

    prometheus_port: _Port = 9090
    alertmanager_port: _Port = 9093
    grafana_port: _Port = 3000
    alertmanager_config: str = ""
    scrape: tuple[str, ...] = ()  # other exporters, each NAME=HOST:PORT
    without: tuple[Literal["prometheus", "alertmanager", "grafana"], ...] = ()
    containers: bool = False
    install: bool | None = None  # left out, it is off, but on for a service
    retention_days: Annotated[int, Meta(ge=1, le=MAX_RETENTION_DAYS)] = 365
    retention_size: str = "10GB"  # `up` checks it, and puts it in Prometheus's spelling


class Settings(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """After `load_settings`, every path is absolute, and `state_dir` and `rules_dir` are set."""

    listen: Annotated[str, _about("HOST:PORT", "The address to serve on.")] = f"127.0.0.1:{DEFAULT_PORT}"
    tmux_socket: Annotated[
        tuple[str, ...], _about("PATH", "A tmux server to watch; repeatable. Default: all of yours.")
    ] = ()
    claude_dir: Annotated[str, _about("DIR", "Claude Code's folder. Default: CLAUDE_CONFIG_DIR, else ~/.claude.")] = ""
    state_dir: Annotated[
        str, _about("DIR", "Where the database and tokens are kept. Default: ~/.local/state/panewatch.")
    ] = ""
    rules_dir: Annotated[
        str, _about("DIR", "Your screen rules, one KIND.toml per client. Default: ~/.config/panewatch/rules.")
    ] = ""
    stuck_after: Annotated[
        float, Meta(gt=0, le=1e9), _about("SECONDS", "How long an agent may make no progress before it is stuck.")
    ] = 300.0
    poll_interval: Annotated[float, Meta(ge=0.05, le=60), _about("SECONDS", "How often panes are polled.")] = 0.5
    spec_refresh: Annotated[
        float, Meta(ge=0.1, le=86400), _about("SECONDS", "How soon a changed task spec is read again.")
    ] = 30.0
    capture_lines: Annotated[
        int, Meta(ge=0, le=10_000), _about("LINES", "Scrollback to read from a pane that has no transcript.")
    ] = 100
    host: Annotated[
        tuple[str, ...],
        _about("NAME=ADDRESS", "Also show another machine's agents, by ssh://, http:// or https://; repeatable."),
    ] = ()
    allow_host: Annotated[
        tuple[str, ...], _about("NAME", "Another host name by which this exporter is reached; repeatable.")
    ] = ()
    public_url: Annotated[str, _about("URL", "The page's address from your other devices, for links.")] = ""
    loopback_access: Annotated[
        Literal["open", "token"],
        _about("open|token", "With `token`, not even this machine may view or scrape a loopback listener without it."),
    ] = "open"
    tls_cert: Annotated[str, _about("FILE", "Serve HTTPS with this certificate, in PEM form.")] = ""
    tls_key: Annotated[str, _about("FILE", "The certificate's private key.")] = ""
    notify: Annotated[tuple[str, ...], _about("URL", "Send notifications to this Apprise URL; repeatable.")] = ()
    notify_after: Annotated[
        float, Meta(ge=0, le=1e9), _about("SECONDS", "How long an agent waits unseen before you are notified.")
    ] = 20.0
    redis_url: Annotated[str, _about("URL", "Also publish events to this Redis server.")] = ""
    redis_channel: Annotated[str, Meta(min_length=1), _about("NAME", "The Redis channel.")] = "panewatch:events"
    alert_command: Annotated[
        str, _about("COMMAND", "A shell command to run for each alert, which it gets as JSON on standard input.")
    ] = ""
    supervisor: Annotated[
        Literal["off", "manual", "dry-run", "act"],
        _about("off|manual|dry-run|act", "What may be typed into panes. `manual` types only your own answers."),
    ] = "off"
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], _about("LEVEL", "debug, info, warning or error.")
    ] = "info"

    client_dirs: dict[str, str] = {}  # a client's folder, by kind
    specs: dict[str, str] = {}  # a task spec, by agent name; relative to the agent's directory
    prices: dict[str, Price] = {}  # by model
    estimate: Estimate = Estimate()
    stack: StackSettings = StackSettings()
    notifications: Notifications = Notifications()
    supervision: Supervision = Supervision()
    history: History = History()
    usage: UsageSettings = UsageSettings()

    def __post_init__(self) -> None:
        host, colon, port = self.listen.rpartition(":")
        bare_ipv6 = ":" in host and not host.startswith("[")
        if not colon or bare_ipv6 or not (port.isascii() and port.isdigit()) or int(port) > 65535:
            raise ValueError(f"`listen` is {self.listen!r}, but must be HOST:PORT, such as 127.0.0.1:{DEFAULT_PORT}")
        if self.public_url:
            plain_public_url(self.public_url)
        parse_hosts(self.host)

    @property
    def address(self) -> tuple[str, int]:
        """The host and port of `listen`. An empty host means every interface, as it does for other exporters."""
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]") or "0.0.0.0", int(port)

    @property
    def url(self) -> str:
        """Where a command on this machine finds the exporter. It needs no TLS, even where other machines do."""
        host, port = self.address
        return _url("http", {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)

    @property
    def page_url(self) -> str:
        """Where a link for another device leads. It has no final slash."""
        if self.public_url:
            return plain_public_url(self.public_url)
        host, port = self.address
        if host in ("0.0.0.0", "::"):
            host = network_address(ipv6=host == "::")
        return _url("https" if self.tls_cert else "http", host, port)


def _url(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
