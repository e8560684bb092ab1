"""The ways into the pages and the API."""

import click

from spamd.admin.links import ADMIN, Visitor, admin_token, link_for, renew_secrets
from spamd.cli.context import open_site
from spamd.mailboxes import one_user


@click.command()
@click.argument("user", required=False)
@click.option("--admin", is_flag=True, help="A link to the administrator's pages instead.")
def link(user: str | None, admin: bool) -> None:
    """Print a signed link to a mailbox's pages. Whoever has it can use them until it expires."""
    if admin == (user is not None):
        raise click.UsageError("give either a USER or --admin")
    site = open_site()
    click.echo(link_for(site, ADMIN if user is None else Visitor(site.mailboxes.name(one_user(user)))))


@click.command()
@click.option("--renew", is_flag=True, help="Make a new token, and end every link that was given out.")
def token(renew: bool) -> None:
    """Print the administrator's token for the API and the metrics."""
    site = open_site()
    if renew:
        renew_secrets(site)
    click.echo(admin_token(site))
