"""What the commands share: settings, common options, and ways of showing things."""

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from spamd import DAY, SpamdError, StoreError
from spamd.files import make_state_dir
from spamd.mail.text import printable

if TYPE_CHECKING:
    from spamd.config import Settings
    from spamd.site import Site

Decorator = Callable[[Any], Any]
Item = TypeVar("Item")


def _one_mailbox(context: click.Context, _: click.Parameter, user: str | None) -> str:
    if user is None:
        return ""
    from spamd.mailboxes import one_user

    try:
        return one_user(user)
    except SpamdError as error:
        raise click.BadParameter(f"{error}; leave it out for the whole site") from None


user_option = click.option(
    "--user", "-u", callback=_one_mailbox, help="A mailbox. Without it, the whole site."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")


def whose_options(of_user: str, of_site: str) -> Decorator:
    """--user and --site, with these helps, for a command that makes or picks labels. See `whose`."""
    user = click.option("--user", "-u", help=of_user)
    site = click.option("--site", "for_site", is_flag=True, help=of_site)
    return lambda command: user(site(command))


def whose(user: str | None, for_site: bool, *, exists: bool = False) -> str | None:
    """The user, "" for the administrator, or None if neither was named. `exists` allows any odd name."""
    if user is None:
        return "" if for_site else None
    if for_site:
        raise click.UsageError("--user and --site exclude each other")
    from spamd.mailboxes import one_user

    try:
        return user if exists and user.strip() else one_user(user)
    except SpamdError as error:
        raise click.UsageError(f"--user: {error}; --site stands for the administrator") from None


def show_owner(mailbox: str) -> str:
    return printable(mailbox) or "the whole site, as the administrator's"


def config_option(*, hidden: bool) -> Decorator:
    def remember(context: click.Context, _: click.Parameter, path: Path | None) -> None:
        if path:
            context.meta["config"] = path

    return click.option(
        "--config",
        type=click.Path(path_type=Path),
        callback=remember,
        expose_value=False,
        hidden=hidden,
        help="The configuration file. Default: $SPAMD_CONFIG, else /etc/spamd/spamd.toml if it exists.",
    )


def settings() -> "Settings":
    from spamd.config import load_settings

    return load_settings(click.get_current_context().meta.get("config"))


def read_site() -> "Site":
    """For a command that only reads, and so must not make a site where there is none."""
    from spamd.site import Site

    site = Site(settings())
    click.get_current_context().call_on_close(site.close)
    return site


def open_site() -> "Site":
    if not (site := read_site()).exists:
        # Said aloud, because with the wrong configuration a command would teach a site that nobody runs.
        click.echo(f"Starting a new site in {site.settings.state_dir.absolute()}.", err=True)
    make_state_dir(site.settings.state_dir)
    return site


def current_site() -> "Site":
    """A site whose model is up to date, or as near as a database that is down allows."""
    site = open_site()
    try:
        if not site.is_surely_current():
            from spamd.learning.learner import catch_up

            catch_up(site)
    except StoreError as error:
        if not ((model := site.refresh()) and model.progress.site):
            raise
        site.ask_again_at = math.inf
        warn(f"using the cached model: {error}")
    return site


def warn(text: str) -> None:
    click.echo(f"Warning: {printable(text, 1000)}", err=True)


def note_alias(site: "Site", user: str | None) -> None:
    """For a command that picks what is kept under this very name."""
    if user and site.mailboxes.is_alias(user):
        target = site.mailboxes.name(user)
        warn(f"{user} is an alias of {target}, whose mailbox is left out; --user {target} picks that.")


def confirm(question: str, yes: bool) -> None:
    try:
        if not yes and not click.confirm(question, err=True):
            raise SpamdError("nothing was changed")
    except click.Abort:
        raise SpamdError("nothing was changed; --yes answers this question") from None


@contextmanager
def progress_bar(length: int, label: str) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances it. It is drawn on a terminal only."""
    with click.progressbar(
        length=length, label=label, file=sys.stderr, show_pos=True, hidden=not sys.stderr.isatty()
    ) as bar:
        yield bar.update


def tracked(items: Iterable[Item], length: int, label: str) -> Iterator[Item]:
    """The items, with a progress bar."""
    with progress_bar(length, label) as advance:
        for item in items:
            yield item
            advance(1)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], width: int = 80) -> None:
    lines = [list(headings), *([printable(str(cell), width) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_rows(rows: list[dict[str, Any]], as_json: bool, if_none: str) -> None:
    if as_json:
        click.echo(json.dumps(rows, indent=1))
    elif rows:
        print_table([name.title() for name in rows[0]], ([*row.values()] for row in rows))
    else:
        click.echo(if_none)


def show_time(seconds: float, as_json: bool = False) -> str:
    """Local time for people, and UTC for programs."""
    if as_json:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return datetime.fromtimestamp(seconds).strftime("%Y-%m-%d %H:%M:%S")


def show_age(seconds: float) -> str:
    for unit, length in (("days", DAY), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} s"


class Moment(click.ParamType):  # type: ignore[type-arg]
    """A date, a time, or how long ago."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", str(value).lower()):
            return time.time() - float(ago[1]) * {"s": 1, "m": 60, "h": 3600, "d": DAY, "w": 7 * DAY}[ago[2]]
        try:
            return datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError):
            self.fail(f"expected a time such as 2027-01-31, '2027-01-31 14:00', 3h or 2d, not {value!r}")
