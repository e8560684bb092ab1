"""`spamd setup`: shows or writes a recipe. It changes no mail server."""

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from spamd import SpamdError
from spamd.admin import addresses
from spamd.admin.findings import some
from spamd.admin.postfix_layout import UNREAD, Layout
from spamd.admin.postfix_recipe import MODES, Fitting
from spamd.admin.setup import Part, Recipe, exim_recipe, fill
from spamd.cli.context import settings, warn
from spamd.config import Address
from spamd.files import read_text


def hand_over(recipe: Recipe, into: Path | None) -> None:
    if into is None:
        for part in recipe.parts:
            click.echo(f"# ==> {part.place} <==\n{part.text}")
    else:
        write(recipe.parts, into)
    click.echo(f"# Then: {recipe.command} && spamd doctor")


def write(parts: list[Part], folder: Path) -> None:
    try:
        for part in parts:
            if (file := folder / part.name).exists() and file.read_bytes() != part.text.encode():
                raise SpamdError(f"{file} exists and differs; remove it, or choose another folder")
        if not folder.exists():
            folder.mkdir(parents=True)
            folder.chmod(0o755)  # whatever the umask, as the mail server's own users read these
        for part in parts:
            file = folder / part.name
            file.write_bytes(part.text.encode())
            file.chmod(0o755 if part.text.startswith("#!") else 0o644)
            click.echo(
                f"# Wrote {file}" + ("" if part.place == str(file.absolute()) else f" -> {part.place}")
            )
    except OSError as error:
        raise SpamdError(f"cannot write to {folder}: {error.strerror}") from None


def take_addresses(folder: Path | None) -> str:
    """Returns what was done."""
    users = settings().users
    if not users.postfix_file:
        raise SpamdError("set users.postfix_file")
    lines, notes, failures = addresses.take(users, folder)
    for note in (*notes, *(f"{one}; no mail is held for an address that it may divert" for one in failures)):
        warn(note)
    if not (lines["domain"] or folder or users.postfix_file.exists()):
        raise SpamdError(f"the Postfix in {lines['postfix'][0]} names no domain")
    addresses.save(lines, users.postfix_file)
    counts = f"mailboxes: {len(lines['mailbox']):,}; aliases: {len(lines['alias']):,}"
    return f"Took from Postfix into {users.postfix_file}: domains: {some(lines['domain']) or 0}; {counts}."


def refresh_job() -> Part:
    file = click.get_current_context().meta.get("config") or os.environ.get("SPAMD_CONFIG")
    config = ["--config", str(Path(file).absolute())] if file else []
    command = shlex.join([sys.executable, "-m", "spamd", *config]).replace("%", r"\%")
    return Part("spamd-addresses", "/etc/cron.d/spamd-addresses", fill("postfix/refresh.cron", spamd=command))


def choice(name: str, values: list[str], help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    kind = click.Choice(values, case_sensitive=False)
    return click.option(name, type=kind, default=values[0], show_default=True, help=help)


into_option = click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write the parts as files in this folder. Nothing there is overwritten.",
)


@click.group()
def setup() -> None:
    """Print a mail server's configuration for this installation."""


@setup.command()
@choice("--mode", MODES, "How Postfix hands mail to spamd.")
@click.option(
    "--postfix-config",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of Postfix's main.cf. Default: the one given last, or else Postfix's own.",
)
@click.option("--refresh", is_flag=True, help="Only take the addresses again, and print no recipe.")
@into_option
def postfix(mode: str, folder: Path | None, refresh: bool, into: Path | None) -> None:
    """Filter the mail that Postfix receives.

    It also takes the site's domains, mailboxes and aliases from Postfix, into users.postfix_file. A running
    daemon follows that file.

    Domains come from mydestination, virtual_mailbox_domains, virtual_alias_domains and relay_domains.
    Mailboxes come from virtual_mailbox_maps, and from the Unix accounts 1000 to 59999 that have no .forward.
    Aliases come from virtual_alias_maps and alias_maps. A mailbox that recipient_bcc_maps or a canonical map
    diverts gets no links. recipient_delimiter counts unless users.delimiter is set.

    A table that cannot be listed, such as SQL or LDAP, is asked about each known mailbox. Its other aliases
    stay unknown, and beside it no catch-all is taken.
    """
    if refresh:
        click.echo(take_addresses(folder))
        return
    try:
        click.echo(take_addresses(folder), err=True)
    except SpamdError as error:
        if folder:
            raise
        warn(f"no domains or addresses were taken: {error}")
    config = settings()
    try:
        layout = Layout.of(addresses.open_postfix(config.users, folder))
    except SpamdError as error:
        warn(f"the recipe is not fitted to this site's filters: {error}")
        layout = UNREAD
    recipe = Fitting(config, mode, layout).recipe(folder)
    if config.users.postfix_file and config.users.postfix_file.exists():
        recipe.parts.append(refresh_job())
    hand_over(recipe, into)


@setup.command()
@click.option(
    "--syntax", type=click.Choice(["2.3", "2.4"]), help="Dovecot's version. Default: doveconf's, or else 2.3."
)
@click.option("--junk-folder", help="Its name. Default: the folder that Dovecot marks as such, or else Junk.")
@click.option(
    "--doveconf",
    type=click.Path(dir_okay=False, path_type=Path),
    help="What `doveconf -n` prints, for the namespaces and the Sieve settings. Default: it is run here.",
)
@click.option(
    "--remote",
    type=Address.parse,
    metavar="HOST:PORT",
    help="For Dovecot on another machine: where it reaches spamc.listen.",
)
@click.option(
    "--spool",
    type=click.Path(file_okay=False, path_type=Path),
    help="The spool's path for Dovecot, if that is another, as in a container.",
)
@into_option
def dovecot(
    syntax: str | None, junk_folder: str | None, doveconf: Path | None, into: Path | None, **way: Any
) -> None:
    """File spam into Junk, and learn from moves in and out of it."""
    from spamd.admin.doveconf import local_configuration
    from spamd.admin.dovecot import Installation, recipe

    folder = (into or Path("/etc/dovecot/spamd")).absolute()
    known = read_text(doveconf) if doveconf else None if way["remote"] else local_configuration()
    found = Installation(syntax, junk_folder, folder, known or "", **way)
    hand_over(recipe(settings(), found), into)
    if known is None:
        warn("to fit its namespaces and Sieve scripts, give what `doveconf -n` prints with --doveconf")


@setup.command()
@choice("--variant", ["rspamd", "spamassassin"], "The protocol of Exim's `spam` condition.")
@into_option
def exim(variant: str, into: Path | None) -> None:
    """Filter the mail that Exim receives."""
    hand_over(exim_recipe(settings(), variant), into)
