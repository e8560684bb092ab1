"""Judging files."""

import json
from collections.abc import Sequence

import click

from spamd import SpamdError
from spamd.checks.recall import recall, recall_one
from spamd.cli.context import current_site, json_option, print_table, user_option, warn
from spamd.evidence import Evidence
from spamd.judging.judge import judge
from spamd.judging.weighed import weighed
from spamd.mail.text import printable
from spamd.sources import parallel
from spamd.sources.files import find_messages, read_one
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
    mailbox = site.mailboxes.name(user)

    def line(name: str, evidence: Evidence) -> str:
        [verdict] = judge(evidence, [mailbox], site.model, site.settings)
        category, probability, reason, *_ = verdict
        if as_json:
            judged = {"verdict": category, "probability": probability, "reason": reason}
            names = [signal.name for signal in verdict.signals]
            details = [one._asdict() for one in weighed(verdict, site)]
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


@click.command()
@user_option
@click.argument("file")
def explain(user: str, file: str) -> None:
    """Show the rule, signals, words and neighbours behind a verdict."""
    from spamd.judging import explanation

    raw = read_one(file, "explain takes one; see `spamd check`", any_text=True)
    site = current_site()
    mailbox = site.mailboxes.name(user)
    why = explanation.explain(site, recall_one(site, raw, mailbox), mailbox)
    click.echo(
        f"{why.verdict.category}, probability {why.verdict.probability:.4f}, reason {why.verdict.reason}"
    )
    click.echo(why.rule)
    click.echo(f"Quarantine starts at {why.thresholds[0]} and spam at {why.thresholds[1]}.")
    if why.signals:
        click.echo()
        facts = ((one.name, f"{one.weight:+.1f}" if one.weight else "", one.detail) for one in why.signals)
        print_table(("Signal", "Weight", "Meaning"), facts, width=250)
    if words := why.telling_words(15):
        click.echo()
        rows = ((one.spelling, f"{one.spamminess:.4f}", f"{one.spam:g}", f"{one.ham:g}") for one in words)
        print_table(("Word", "Spamminess", "In spam", "In ham"), rows)
    if why.neighbours:
        click.echo()
        near = (
            ("spam" if one.spam else "ham", f"{one.similarity:.2f}", one.subject or "")
            for one in why.neighbours
        )
        print_table(("Neighbour", "Similarity", "Subject"), near)
