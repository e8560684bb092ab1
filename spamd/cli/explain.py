"""Why a message gets its verdict, or got it."""

import os
import re
from collections.abc import Sequence

import click

from spamd import SpamdError
from spamd.admin import history
from spamd.admin.past import as_it_was
from spamd.checks.recall import recall_one
from spamd.cli.context import current_site, open_site, print_table, show_time, user_option
from spamd.judging import explanation
from spamd.judging.factors import Factor
from spamd.judging.grounds import in_words
from spamd.mail.text import printable
from spamd.records import Decision
from spamd.sources.files import read_one
from spamd.sources.given import with_headers

_ID = re.compile(r"(?:.*[\s;])?id=([^\s;]*)[\s;]*|([0-9a-f]{16})", re.DOTALL)


@click.command()
@user_option
@click.argument("message", metavar="FILE|id=ID")
def explain(user: str, message: str) -> None:
    """Show the rule, signals, links, headers and words behind a verdict.

    A FILE is judged now; - is standard input. id=ID shows a past verdict as it was made. The id is in the
    X-Spamd-Verdict header, the log and `spamd history`.
    """
    if (found := _ID.fullmatch(message.lower())) and not os.path.lexists(message):
        _explain_past(found[1] or found[2] or "", user)
    else:
        _explain_file(message, user)


def _explain_past(scan_id: str, user: str) -> None:
    if not re.fullmatch("[0-9a-f]{16}", scan_id):
        raise SpamdError(f"expected an id such as id=5f0c2a9be1d47733, not {scan_id[:100]!r}")
    site = open_site()
    mailbox = site.mailboxes.name(user) if user else None
    found = history.search(site, f"id={scan_id}", mailbox, site.settings.limits.recipients)
    if not (made := [one.decision for one in reversed(found) if one.decision.scan_id == scan_id]):
        whom = f" for {printable(mailbox)}" if mailbox else ""
        days = site.settings.history.days
        raise SpamdError(f"there is no decision {scan_id}{whom}; they are kept for {days:g} days")
    _show_message(made[0])
    for decision in made:
        past = as_it_was(decision)
        by_way = f" (sent to {decision.recipient})" if decision.recipient else ""
        click.echo(f"\nFor {decision.mailbox or 'the site'}{by_way}, with the action {decision.action}:")
        _show_verdict(
            decision.verdict, decision.probability, decision.reason, past.sentences, past.thresholds
        )
        _show_factors(history.factors_of(decision))


def _show_message(decision: Decision) -> None:
    envelope = as_it_was(decision).envelope
    facts = {
        "Time": show_time(decision.created),
        "From": f"{decision.sender_name} <{decision.sender}>" if decision.sender_name else decision.sender,
        "Subject": decision.subject,
        "Envelope": envelope.sender,
        "Client": f"{envelope.client} {envelope.helo}".strip(),
        "Queue id": decision.queue_id,
    }
    for name, value in facts.items():
        if value:
            click.echo(f"{name + ':':<10}{printable(value, 500)}")


def _explain_file(file: str, user: str) -> None:
    raw = with_headers(read_one(file, "explain takes one; see `spamd check`", any_text=True))
    site = current_site()
    mailbox = site.mailboxes.judged_for(user)
    why = explanation.explain(site, recall_one(site, raw, mailbox), mailbox, address=user)
    verdict = why.verdict
    _show_verdict(
        verdict.category, verdict.probability, verdict.reason, in_words(verdict), verdict.thresholds
    )
    if not why.words_count:
        click.echo("Its words do not count until the model is ready.")
    _show_factors(why.factors)
    if words := why.telling_words(15):
        click.echo()
        rows = (
            (one.spelling, f"{one.weight:+.2f}", f"{one.spamminess:.4f}", f"{one.spam:g}", f"{one.ham:g}")
            for one in words
        )
        print_table(("Word", "Weight", "Spamminess", "In spam", "In ham"), rows)
    if why.neighbours:
        click.echo()
        near = (
            ("spam" if one.spam else "ham", f"{one.similarity:.2f}", one.subject or "")
            for one in why.neighbours
        )
        print_table(("Neighbour", "Similarity", "Subject"), near)


def _show_verdict(
    category: str, probability: float, reason: str, sentences: Sequence[str], thresholds: Sequence[float]
) -> None:
    click.echo(f"{category}, probability {probability:.4f}, reason {reason}")
    for sentence in sentences:
        click.echo(printable(sentence, 1000))
    if thresholds:
        click.echo(f"Quarantine starts at {thresholds[0]} and spam at {thresholds[1]}.")


def _show_factors(factors: Sequence[Factor]) -> None:
    rows = []
    for one in factors:
        rows.append((one.name, f"{one.weight:+.1f}" if one.weight else "", one.detail))
        rows += [("", "", f"  {clue.weight:+.1f} {clue.text}") for clue in one.clues]
    if rows:
        click.echo()
        print_table(("Factor", "Weight", "Meaning"), rows, width=250)
