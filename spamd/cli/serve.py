"""Running the daemon."""

import logging

import click

from spamd.cli.context import settings
from spamd.daemon.supervisor import Supervisor


@click.command()
def serve() -> None:
    """Run the daemon in the foreground.

    SIGTERM stops it after the messages in progress. SIGHUP makes it read its configuration again.
    """
    logging.getLogger("spamd").setLevel(logging.INFO)
    Supervisor(settings).run()
