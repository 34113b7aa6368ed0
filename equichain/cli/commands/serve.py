"""`equichain serve`"""

import os
import signal
import threading
from pathlib import Path
from urllib.parse import urlsplit

import click

from equichain.cli.options import folder_argument, one_plan_option, root_of, stores_option


def _web_address(ctx: click.Context, param: click.Parameter, url: str | None) -> str | None:
    try:
        if url is None or (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            return url
    except ValueError:
        pass
    raise click.BadParameter("it should be an address that starts with https:// or http://.")


@click.command("serve")
@folder_argument
@one_plan_option
@stores_option
@click.option("--port", type=click.IntRange(0, 65535), default=4200, show_default=True, help="On 127.0.0.1.")
@click.option("--every", type=click.IntRange(1, 10**8), metavar="SECONDS", help="Time between ticks.  [default: 60]")
@click.option("--cron", metavar="EXPR", help="Tick at these times, as in '0 6 * * *'.")
@click.option("--verify-cron", metavar="EXPR", default="0 3 * * *", show_default=True, help="When stores are verified.")
@click.option("--timezone", metavar="ZONE", default="UTC", show_default=True, help="Of both cron expressions.")
@click.option("--workers", type=click.IntRange(1, 256), default=2, show_default=True, help="Programs run at once.")
@click.option(
    "--webhook",
    metavar="URL",
    envvar="EQUICHAIN_WEBHOOK",
    show_envvar=True,
    callback=_web_address,
    help="Call this on a hold, a failure or an overdue file.",
)
def command(
    folder: Path | None,
    plan_path: Path | None,
    store_url: str | None,
    port: int,
    every: int | None,
    cron: str | None,
    verify_cron: str,
    timezone: str,
    workers: int,
    webhook: str | None,
) -> None:
    """Equate every program under FOLDER on a schedule, with Prefect's UI.

    Starts a Prefect server on loopback, or joins the one in PREFECT_API_URL. Stop it with Ctrl-C or SIGTERM.
    """
    if every and cron is not None:
        raise click.UsageError("Give --every or --cron, not both.")
    from equichain.pipeline.program_folders import require_programs
    from equichain.service.server import watched_server

    root = root_of(folder, plan_path)
    require_programs(root, store_url)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ["PYTHONSAFEPATH"] = "1"  # A run's process must import nothing from the working folder.
    with watched_server(port) as server:
        from equichain.service import schedules
        from equichain.service.serving import Service, serve

        schedule = (every or 60) if cron is None else schedules.cron("--cron", cron, timezone)
        verification = schedules.cron("--verify-cron", verify_cron, timezone)
        service = Service(root, store_url, schedule, verification, workers, webhook)
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        serve(service, server, stop, lambda line: click.echo(line, err=True))
