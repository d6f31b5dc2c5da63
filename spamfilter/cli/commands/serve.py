"""`spamfilter serve`"""

from contextlib import closing
from pkgutil import resolve_name

import click

from spamfilter.cli.commands.filter import max_size_option
from spamfilter.cli.options import PATH_TYPE, open_filter
from spamfilter.delivery.protocols import PROTOCOLS

_REQUIRED_OPTIONS = {"host": "port", "learn_over_tcp": "port", "group": "socket"}


@click.command("serve")
@click.option(
    "--protocol",
    type=click.Choice(list(PROTOCOLS)),
    default="spamd",
    hidden=len(PROTOCOLS) == 1,
    help="The wire protocol.  [default: spamd]",
)
@click.option(
    "--socket",
    metavar="PATH",
    type=PATH_TYPE,
    help="The Unix socket.  [default: spamd.sock beside the database]",
)
@click.option("--group", metavar="NAME", help="Let this group use the socket too.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="Listen on TCP instead. spamd's port is 783, and 0 selects a free port.",
)
@click.option("--host", metavar="ADDRESS", help="The address for --port.  [default: 127.0.0.1]")
@click.option("--learn-over-tcp", is_flag=True, help="Let any TCP client train the model.")
@click.option(
    "--user-databases",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIRECTORY",
    help="Refine the model for each user with the labels in DIRECTORY/USER.db.",
)
@max_size_option
@click.option(
    "--max-connections",
    type=click.IntRange(2, 10_000),
    default=1_000,
    show_default=True,
    metavar="N",
    help="A further client replaces an idle one, or is queued.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=15,
    show_default=True,
    metavar="SECONDS",
    help="Time limit for a client to send its request, and again to read the reply.",
)
@click.pass_context
def command(
    context: click.Context,
    protocol: str,
    socket: str | None,
    group: str | None,
    port: int | None,
    host: str | None,
    learn_over_tcp: bool,
    user_databases: str | None,
    max_size: int,
    max_connections: int,
    timeout: float,
) -> None:
    """Answer spamc, Exim and other clients of SpamAssassin's spamd.

    It stays in the foreground until SIGTERM or Ctrl-C.

    \b
    Example:
      spamfilter serve --socket ~/spamd.sock &
      spamc --socket ~/spamd.sock < message.eml
    """
    from spamfilter.delivery.daemon.connection import Limits
    from spamfilter.delivery.daemon.request_log import BackgroundLog
    from spamfilter.delivery.daemon.server import Server
    from spamfilter.delivery.daemon.service import Service
    from spamfilter.delivery.daemon.sockets import listen_on_tcp, listen_on_unix_socket
    from spamfilter.delivery.spamd.client import get_default_socket_path

    if socket is not None and port is not None:
        raise click.UsageError("Pass --socket or --port, not both.")
    for option, required in _REQUIRED_OPTIONS.items():
        if context.params[option] and context.params[required] is None:
            raise click.UsageError(f"--{option.replace('_', '-')} needs --{required}.")
    # Training requests can wait for a write lock, and must leave connections for classification.
    max_pending = max_connections // 2 if port is None or learn_over_tcp else 0
    with open_filter() as spamfilter, closing(BackgroundLog()) as log:
        service = Service(spamfilter, user_databases, max_pending, log.write_line)
        limits = Limits(max_size, max_connections, timeout)
        server = Server(resolve_name(PROTOCOLS[protocol]), service, limits)
        server.serve_until_signal(
            listen_on_unix_socket(socket or get_default_socket_path(spamfilter.database), group)
            if port is None
            else listen_on_tcp(host or "127.0.0.1", port)
        )
