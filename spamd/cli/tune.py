"""Choosing thresholds and the number of neighbours."""

import re
from typing import Any

import click

from spamd.cli.context import read_site, tracked
from spamd.cli.evaluate import show
from spamd.cli.sorted_mail import LikeSaLearn, SortedMail, sorted_mail_options
from spamd.evaluation import summary, tuning
from spamd.evaluation.tuning import Advice, ham_needed

_LARGEST_BARE = 0.01  # above this, a number without % may well be meant as a percentage


def _budget(_: click.Context, __: click.Parameter, text: str) -> float:
    written = re.fullmatch(r"(\d*\.?\d+(?:e-\d+)?) ?(%?)", text.strip().lower())
    if not written:
        raise click.BadParameter(f"expected a share of the ham such as 0.1% or 0.001, not {text!r}")
    number = float(written[1])
    if not written[2] and number > _LARGEST_BARE:
        either = f"{number:g}% or {100 * number:g}%" if number <= 0.5 else f"{number:g}%"
        raise click.BadParameter(f"{text} is ambiguous; write {either}")
    share = number / 100 if written[2] else number
    if not 1e-8 <= share <= 0.5:
        raise click.BadParameter("expected from 0.000001% to 50%; no amount of mail can show a rate of zero")
    return share


@click.command(cls=LikeSaLearn)
@click.option(
    "--false-positives",
    "budget",
    metavar="SHARE",
    default="0.1%",
    show_default=True,
    callback=_budget,
    help="How much of the ham may leave the ham class: 0.1% or 0.001.",
)
@sorted_mail_options
@click.option("--stored", is_flag=True, help="Use the labels that this site has stored: the default.")
def tune(budget: float, stored: bool, **named: Any) -> None:
    """Recommend thresholds for a budget of false positives, and the k of the k-NN.

    It replays the stored labels, or mail that is named as for `spamd evaluate`, and changes nothing. It
    prints lines for the configuration file, which anything set with `spamd thresholds` outranks.

    The quarantine threshold is the lowest at which the whole 95% interval of the false positives is within
    the budget. The spam threshold gets a tenth of the budget. k changes only if another is clearly better.

    A budget of 1% takes 368 judged ham, and 0.1% takes 3,688. With too few, it states the rate that the mail
    does support. The result holds for mail like this, so tune again when yours changes.
    """
    mail, site = SortedMail(**named), read_site()
    if stored and mail.is_named:
        raise click.UsageError("name the mail or say --stored, not both")
    chosen, samples = site.settings, mail.samples(site)

    replayed = list(tracked(tuning.replay_for_each_k(samples, chosen), len(samples), "Replaying"))
    advice = tuning.advise(replayed, budget, chosen.model.neighbours)
    click.echo(f"Replayed {summary.describe_mail(samples)}; the first sixth only taught the model.\n")
    if chosen.model.kind != "bayes":
        click.echo(f"{_about_k(advice, chosen.model.neighbours)}\n")
    quarantine, spam, present = advice.quarantine.threshold, advice.spam.threshold, chosen.thresholds
    show(summary.error_table("With the present settings", advice.present, present.quarantine, present.spam))
    click.echo()
    show(summary.error_table("With the settings below", advice.errors, quarantine, spam))
    click.echo(f"\n{_about_budget(advice, budget)}\n")
    click.echo(f"[thresholds]\nquarantine = {quarantine}\nspam = {spam}")
    click.echo(f"\n[model]\nneighbours = {advice.neighbours}")


def _about_k(advice: Advice, present: int) -> str:
    if not advice.ranking_errors:
        return f"There is too little mail of both kinds to choose k, so it stays {present}."
    errors = ", ".join(f"{k}: {error:.3f}" for k, error in advice.ranking_errors.items())
    choice = (
        f"No other k is clearly better than the present {present}."
        if advice.neighbours == present
        else f"k = {advice.neighbours} is better than the present {present}, by over two standard errors."
    )
    return f"Cross-validated (1-ROCA)% by k: {errors}\n{choice}"


def _about_budget(advice: Advice, budget: float) -> str:
    flagged, wanted = advice.quarantine.ham_flagged, f"{100 * budget:g}%"
    supported = f"false positives of at most {flagged.estimate.high:.2f}%"
    if flagged.estimate.high <= 100 * budget:
        return f"This mail supports the budget of {wanted}: expect {supported}, on mail like it."
    if flagged.of < ham_needed(budget):
        why = (
            f"There is too little ham to support a budget of {wanted}: "
            f"{flagged.of:,} were judged, and it takes at least {ham_needed(budget):,}."
        )
    else:
        why = (
            f"No threshold supports a budget of {wanted}: {flagged.errors:,} ham would be flagged at any, "
            "as near-copies of spam for instance. `spamd evaluate --report` lists them."
        )
    return f"{why}\nAll that this mail shows is {supported}."
