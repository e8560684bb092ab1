"""Asking how the site is doing."""

import json

import click

from spamd.admin import status as health
from spamd.cli.context import current_site, json_option, show_age, warn
from spamd.learning.coverage import gaps


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show what has been learned, and what is still missing."""
    site = current_site()
    now = health.status(site)
    if as_json:
        click.echo(json.dumps(now._asdict()))
        return
    last_report = "none yet" if now.last_report_age is None else f"{show_age(now.last_report_age)} ago"
    learner = f"{now.learner_lag:,} labels behind" if now.learner_lag else "up to date"
    learner += ", a rebuild is due" if now.rebuild_due else ""
    click.echo(
        f"{health.readiness(site)}\n"
        f"Labels:       {now.ham:,} ham, {now.spam:,} spam, and {now.settled:,} settled as ham\n"
        f"Last report:  {last_report}\n"
        f"Held:         {now.held:,}\n"
        f"Model:        {site.settings.model.kind}, {learner}\n"
        f"Database:     {site.database.name}\n"
        f"State:        {site.settings.state_dir.absolute()}"
    )
    for gap in gaps(site):
        warn(gap)
