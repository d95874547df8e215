from pathlib import Path

import click

from neo.cli.parameters import ADDRESS, PATH, TIME_LIMIT, parse_flag
from neo.text.addresses import Address


@click.command("proxy")
@click.option("--listen", type=ADDRESS, required=True, help="Where clients connect.")
@click.option("--upstream", metavar="URL", required=True, help="The application: a URL, or unix:PATH.")
@click.option("--stub-listen", type=ADDRESS, help="Where N+1 and the control call. They get what N got.")
@click.option("--rewrite-host", is_flag=True, help="Send the upstream its own name as Host, as a third party needs.")
@click.option("--edge", is_flag=True, help="Be the first hop: append to X-Forwarded-For, and set X-Forwarded-Proto.")
@click.option(
    "--head-timeout", type=TIME_LIMIT, default="1m", show_default=True, help="For a request's head to arrive."
)
@click.option("--send-timeout", type=TIME_LIMIT, default="1m", show_default=True, help="For a client to read on.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="Processes that share the port.")
@click.option("--metrics", metavar="HOST:PORT", help="Where to serve /metrics and /healthz.")
@click.option("--env-file", type=PATH, metavar="FILE", help="MIRROR_* and AWS_* settings; changes apply at once.")
@click.option("--tls-cert", type=PATH, metavar="FILE", help="Serve TLS with this PEM certificate chain.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="Its key, if that is not in the same file.")
@click.option("--upstream-ca", type=PATH, metavar="FILE", help="A private authority to trust for an https upstream.")
def command(
    listen: Address,
    upstream: str,
    stub_listen: Address | None,
    rewrite_host: bool,
    edge: bool,
    head_timeout: float,
    send_timeout: float,
    workers: int,
    metrics: str | None,
    env_file: Path | None,
    tls_cert: Path | None,
    tls_key: Path | None,
    upstream_ca: Path | None,
) -> None:
    """Pass traffic to an application, and mirror or record a share of it.

    With MIRROR_TARGET_HOSTNAME it is an entry, which sends copies to build N+1. Without, it is a recorder, which
    stores the requests that come with a tag. A wrong MIRROR_* setting is logged, and traffic passes unmirrored.

    \b
    Example:
      MIRROR_ENABLED=true MIRROR_TARGET_HOSTNAME=new-1:8080 MIRROR_PERCENTAGE=2.5 \\
      MIRROR_RESPONSE_DISPATCH_PATH=s3://mirror/shop \\
      neo proxy --listen 0.0.0.0:8080 --upstream http://127.0.0.1:8000
    """
    from neo.capture.logs import configure_logging
    from neo.http.target import parse_upstream
    from neo.proxy.clients import ClientOptions
    from neo.proxy.sockets import open_sockets
    from neo.proxy.supervisor import Supervisor

    target = parse_flag("--upstream", parse_upstream, upstream)
    if rewrite_host and target.scheme == "unix":
        raise click.UsageError("--rewrite-host needs a URL as --upstream, since a socket has no name")
    clients = ClientOptions(edge, head_timeout, send_timeout, target.authority if rewrite_host else None)
    log_handler = configure_logging()
    sockets = open_sockets(
        listen,
        target,
        tls_cert=tls_cert,
        tls_key=tls_key,
        upstream_ca=upstream_ca,
        metrics=metrics,
        stub_listen=stub_listen,
    )
    Supervisor(sockets, clients, workers, env_file, log_handler).run()
