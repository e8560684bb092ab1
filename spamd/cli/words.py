"""The most telling words."""

import json
from typing import Any

import click

from spamd.cli.context import json_option, print_table, read_site, tracked
from spamd.cli.sorted_mail import LikeSaLearn, SortedMail, sorted_mail_options
from spamd.evaluation.words import telling_words


@click.command(cls=LikeSaLearn)
@click.option("--limit", "-n", type=click.IntRange(1, 1000), default=30, show_default=True, help="How many.")
@click.option("--mrmr", is_flag=True, help="Pass over words that mostly repeat what those above them say.")
@sorted_mail_options
@json_option
def words(limit: int, mrmr: bool, as_json: bool, **named: Any) -> None:
    """List the words that best tell spam from ham, by their mutual information with the class.

    It reads the stored labels, or mail that is named as for `spamd evaluate`. Ham and Spam count the messages
    whose subject or text holds the word, and Bits is the mutual information.
    """
    samples = SortedMail(**named).samples(read_site())

    found = telling_words(tracked(samples, len(samples), "Counting"), limit, mrmr=mrmr)
    if as_json:
        click.echo(json.dumps([word._asdict() for word in found]))
        return
    print_table(
        ("Word", "Ham", "Spam", "Spamminess", "Bits"),
        ((one.word, one.ham, one.spam, f"{one.spamminess:.3f}", f"{one.bits:.4f}") for one in found),
    )
