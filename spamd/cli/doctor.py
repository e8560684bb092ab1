"""Checking an installation."""

import json

import click

from spamd.admin.doctor import examine
from spamd.admin.findings import Grade
from spamd.cli.context import json_option, settings
from spamd.mail.text import printable


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the listeners, relay, database, permissions and learning, and say how to fix what is wrong.

    It sends no mail and teaches nothing. The exit status is 1 if a check fails; warnings leave it 0.

    It also checks DNS and its lists, Postfix's recipe and addresses, owners and digests, Dovecot's spool, the
    disk, the helper for attachments, held mail that cannot be delivered, and bursts of outgoing spam. It
    warns after 14 days without a report, and if somebody reports who never receives mail.
    """
    findings = examine(settings())
    if as_json:
        click.echo(json.dumps([finding._asdict() for finding in findings]))
    else:
        colours = {Grade.OK: "green", Grade.WARNING: "yellow", Grade.FAILED: "red"}
        for finding in findings:
            grade = click.style(f"{finding.grade:8}", fg=colours[finding.grade])
            click.echo(f"{grade} {finding.check}: {printable(finding.text, 1000)}")
            if finding.fix:
                click.echo(f"{'':8} Fix: {printable(finding.fix, 1000)}")
    if any(finding.grade is Grade.FAILED for finding in findings):
        raise click.exceptions.Exit(1)
