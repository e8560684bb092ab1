"""Judging files."""

import json
from collections.abc import Sequence

import click

from spamd import SpamdError
from spamd.checks.recall import recall
from spamd.cli.context import current_site, json_option, user_option, warn
from spamd.evidence import Evidence
from spamd.judging.judge import judge
from spamd.judging.weighed import weighed
from spamd.mail.text import printable
from spamd.sources import parallel
from spamd.sources.files import find_messages
from spamd.sources.stored import Stored, read_in_lots


@click.command()
@user_option
@json_option
@click.argument("paths", nargs=-1, required=True)
def check(user: str, as_json: bool, paths: tuple[str, ...]) -> None:
    """Judge messages, and learn nothing.

    PATHS are files, folders, mboxes or Maildirs (without their subfolders); - is standard input.
    Prints a line for each message: verdict, probability, reason and path.
    Exits with 1 if any could not be read.
    """
    found = [stored for path in paths for stored in find_messages(path, warn)]
    if not found:
        raise SpamdError(f"found no messages in {', '.join(paths)}")
    site = current_site()
    mailbox = site.mailboxes.judged_for(user)

    def line(name: str, evidence: Evidence) -> str:
        [verdict] = judge(evidence, [mailbox], site.model, site.settings, addresses=[user])
        category, probability, reason, *_ = verdict
        if as_json:
            judged = {"verdict": category, "probability": probability, "reason": reason}
            names = [signal.name for signal in verdict.signals]
            details = [one._asdict() for one in weighed(verdict)]
            return json.dumps({"path": name, **judged, "signals": names, "signal_details": details})
        return f"{category:<10} {probability:.4f} {reason:<10} {printable(name, 5000)}"

    def check_chunk(chunk: Sequence[Stored]) -> tuple[str, list[str]]:
        lines, problems = [], list[str]()
        for lot in read_in_lots(chunk, problems):
            recalled = zip(lot, recall(site, [*lot.values()], mailbox), strict=True)
            lines += [f"{line(chunk[place].name, evidence)}\n" for place, evidence in recalled]
        return "".join(lines), problems

    site.close()
    failed = False
    with parallel.in_chunks(check_chunk, found) as results:
        for text, problems in results:
            click.echo(text, nl=False)
            for problem in problems:
                warn(problem)
                failed = True
    click.get_current_context().exit(int(failed))
