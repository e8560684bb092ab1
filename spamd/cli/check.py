"""Judging files."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from spamd import SpamdError
from spamd.cli.context import current_site, json_option, print_table, user_option, warn

if TYPE_CHECKING:
    from spamd.evidence import Evidence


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
    from spamd.checks.gather import recall
    from spamd.judging.judge import judge
    from spamd.mail.text import printable
    from spamd.sources import parallel
    from spamd.sources.files import STDIN, Stored, find_messages, read_in_lots

    found = [stored for path in paths for stored in find_messages(path)]
    if not found:
        raise SpamdError(f"found no messages in {', '.join(paths)}")
    site = current_site()
    mailbox = site.mailboxes.name(user)

    def line(name: str, evidence: "Evidence") -> str:
        [(category, probability, reason, *_)] = judge(evidence, [mailbox], site.model, site.settings)
        if as_json:
            judged = {"verdict": category, "probability": probability, "reason": reason}
            return json.dumps({"path": name, **judged, "signals": evidence.signal_names})
        return f"{category:<10} {probability:.4f} {reason:<10} {printable(name, 5000)}"

    def check_chunk(chunk: Sequence[Stored]) -> tuple[str, list[str]]:
        lines, problems = [], list[str]()
        for lot in read_in_lots(chunk, problems):
            recalled = zip(lot, recall(site, [*lot.values()], mailbox), strict=True)
            lines += [f"{line(chunk[place].name, evidence)}\n" for place, evidence in recalled]
        return "".join(lines), problems

    site.close()
    failed = False
    with parallel.in_chunks(check_chunk, found, fork=STDIN not in paths) as results:
        for text, problems in results:
            click.echo(text, nl=False)
            for problem in problems:
                warn(problem)
                failed = True
    click.get_current_context().exit(int(failed))


@click.command()
@user_option
@click.argument("file")
def explain(user: str, file: str) -> None:
    """Show the rule, words and neighbours behind a verdict."""
    from spamd.checks.gather import recall_one
    from spamd.judging import explanation
    from spamd.sources.files import Stored

    raw = Stored(file).read()
    site = current_site()
    mailbox = site.mailboxes.name(user)
    why = explanation.explain(site, recall_one(site, raw, mailbox), mailbox)
    click.echo(
        f"{why.verdict.category}, probability {why.verdict.probability:.4f}, reason {why.verdict.reason}"
    )
    click.echo(why.rule)
    click.echo(f"Quarantine starts at {why.thresholds[0]} and spam at {why.thresholds[1]}.")
    if words := why.telling_words(15):
        click.echo()
        rows = (
            (word.spelling, f"{word.spamminess:.4f}", f"{word.spam:g}", f"{word.ham:g}") for word in words
        )
        print_table(("Word", "Spamminess", "In spam", "In ham"), rows)
    if why.neighbours:
        click.echo()
        print_table(
            ("Neighbour", "Similarity", "Subject"),
            (
                ("spam" if near.spam else "ham", f"{near.similarity:.2f}", near.subject or "")
                for near in why.neighbours
            ),
        )
