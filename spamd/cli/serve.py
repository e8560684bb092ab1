"""Running the daemon."""

import logging

import click

from spamd.cli.context import settings
from spamd.daemon.supervisor import Supervisor


@click.command()
def serve() -> None:
    """Run the daemon in the foreground.

    SIGTERM stops it after the messages in progress. SIGHUP makes it read its configuration again.

    The log goes to standard error. A message's line has its id, queue id, client and sender, and for each
    recipient the class, probability, reason and action. The processes are called spamd-worker, spamd-learner,
    spamd-spool and spamd-web.
    """
    logging.getLogger("spamd").setLevel(logging.INFO)
    Supervisor(settings).run()
