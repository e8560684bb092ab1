"""Judging files."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from spamd import SpamdError
from spamd.cli.context import current_node, json_option, print_table, user_option, warn

if TYPE_CHECKING:
    from spamd.filtering.verdict import Verdict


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
    from spamd.filtering import parallel
    from spamd.mail import sources
    from spamd.mail.text import printable

    found = [stored for path in paths for stored in sources.find(path)]
    if not found:
        raise SpamdError(f"found no messages in {', '.join(paths)}")
    node = current_node()
    mailbox = node.mailboxes.name(user)

    def line(name: str, verdict: "Verdict") -> str:
        category, probability, reason, _ = verdict
        if as_json:
            return json.dumps(
                {"path": name, "verdict": category, "probability": probability, "reason": reason}
            )
        return f"{category:<10} {probability:.4f} {reason:<10} {printable(name, 5000)}"

    def judge(chunk: Sequence[sources.Stored]) -> tuple[str, list[str]]:
        lines: list[str] = []
        problems: list[str] = []
        for lot in sources.read_in_lots(chunk, problems):
            verdicts = [case.judge(mailbox) for case in [*map(node.case, lot.values())]]
            lines += [f"{line(chunk[place].name, one)}\n" for place, one in zip(lot, verdicts, strict=True)]
        return "".join(lines), problems

    node.close()
    failed = False
    with parallel.in_chunks(judge, found, fork=sources.STDIN not in paths) as results:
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
    from spamd.filtering import explanation
    from spamd.mail.sources import Stored

    raw = Stored(file).read()
    node = current_node()
    why = explanation.explain(node, raw, node.mailboxes.name(user))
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
