"""`skerry dashboard`."""

import os
import platform
import re
import socket

import click

from skerry.cli import options

OUTAGE_SECONDS = 3.0  # after which the page says that the cluster does not answer
DESKTOP_KERNELS = "linuxkit|microsoft|orbstack"


@click.command()
@options.cluster_url
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8572, show_default=True, help="0 takes a free one."
)
@click.option(
    "--in-container", is_flag=True, help="Listen on the container's own address, for its host to publish."
)
def dashboard(url: str | None, port: int, in_container: bool) -> None:
    """Serve a live page of the cluster on 127.0.0.1, and /metrics."""
    import uvicorn

    from skerry.client import Client
    from skerry.dashboard.app import application

    with _listener(port, in_container) as listener, Client(url or options.LOCAL_CLUSTER) as client:
        client.outage_seconds = OUTAGE_SECONDS
        click.echo(f"The dashboard is at http://127.0.0.1:{listener.getsockname()[1]}/")
        config = uvicorn.Config(application(client), log_level="warning", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])


def _listener(port: int, in_container: bool) -> socket.socket:
    from skerry_shared.errors import InputError

    try:
        listener = socket.create_server(("0.0.0.0" if in_container else "127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(f"cannot listen on port {port} ({cause}); give another --port") from None
    # Replies that cannot be forwarded keep it to its host, as docker-compose.yml explains for the broker.
    if in_container and not re.search(DESKTOP_KERNELS, platform.release(), re.IGNORECASE):
        listener.setsockopt(socket.IPPROTO_IP, socket.IP_TTL, 1)
    return listener
