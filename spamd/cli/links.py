"""The ways into the pages and the API."""

import click

from spamd import SpamdError
from spamd.admin.links import ADMIN, Visitor, admin_token, is_known, link_for, renew_secrets, revoke
from spamd.cli.context import open_site, warn
from spamd.mail.text import printable
from spamd.mailboxes import one_user


@click.command()
@click.argument("user", required=False)
@click.option("--admin", is_flag=True, help="A link to the administrator's pages instead.")
@click.option(
    "--revoke",
    "to_revoke",
    is_flag=True,
    help="End this user's links instead, those to the mailboxes that they own too. Later ones work.",
)
def link(user: str | None, admin: bool, to_revoke: bool) -> None:
    """Print a signed link to a mailbox's pages. Whoever has it can use them until it expires."""
    if admin == (user is not None):
        raise click.UsageError("give either a USER or --admin")
    site = open_site()
    visitor = ADMIN if user is None else Visitor(site.mailboxes.name(one_user(user)))
    if not to_revoke:
        click.echo(link_for(site, visitor))
        return
    if user and site.mailboxes.is_alias(user):
        raise SpamdError(
            f"{printable(user)} is an alias of {visitor.mailbox}, and no link works under that name. "
            "Name the mailbox itself to end its links."
        )
    revoke(site, visitor)
    click.echo(f"Ended every link that was given to {visitor.mailbox or 'the administrator'}.")
    if visitor.mailbox and not is_known(site, visitor.mailbox):
        warn(f"{visitor.mailbox} is no known mailbox, and has no recent mail. Is that the whole address?")


@click.command()
@click.option("--renew", is_flag=True, help="Make a new token, and end every link that was given out.")
def token(renew: bool) -> None:
    """Print the administrator's token for the API and the metrics."""
    site = open_site()
    if renew:
        renew_secrets(site)
        if site.settings.web.token:
            raise SpamdError(
                "every link has ended, but the token still works, since web.token sets it. "
                "Change or remove that setting on every node, and reload spamd."
            )
    click.echo(admin_token(site))
