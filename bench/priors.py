"""Writes the shipped weights, and prints what they flag with no labels: python -m bench.priors

Each weight starts at the value in `bench.reasons`. A logistic regression may then move it a little, and
never to the other side. A source is always measured with weights that were fitted without it.
No DNS is asked, and the site has no domains or correspondents.
"""

import zlib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from bench.accuracy import row
from bench.reasons import BIAS, FITTED, SET
from spamd.evaluation.replay import Mail
from spamd.mail.domains import party
from spamd.model import priors
from spamd.model.bayes import CAUGHT
from tests.evaluation.experiments import load

SOURCES = ("phishing", "junk", "wanted", "subscribed", "erofs", "spamassassin")
LEAST, MOST = 0.5, 1.15  # of a weight's value by reason
PULL = 0.01  # towards that value
HAM_WEIGHT = 3  # flagging honest mail is the worse mistake
REASONED = SET | FITTED


@cache
def fit(without: str = "") -> dict[str, float]:
    """Each class of each source counts the same, however many messages it has."""
    groups = [group for name in SOURCES if name != without for group in by_class(name).values()]
    mail = [one for group in groups for one in group]
    shares = np.concatenate([np.full(len(group), 1 / len(group)) for group in groups])
    is_spam = np.array([one.spam for one in mail])
    shares *= np.where(is_spam, 1 / shares[is_spam].sum(), HAM_WEIGHT / shares[~is_spam].sum())
    names = [signals_of(one) for one in mail]
    has = np.array([[name in found for name in FITTED] for found in names], float)
    offsets = np.array([score(found, SET) for found in names])
    reasoned = np.array([*FITTED.values()])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, moved = offsets + has @ weights, weights - reasoned
        misfit = shares @ np.logaddexp(0, np.where(is_spam, -scores, scores))
        slope = has.T @ (shares * (expit(scores) - is_spam))
        return misfit + PULL * moved @ moved / 2, slope + PULL * moved

    bounds = [sorted((LEAST * weight, MOST * weight)) for weight in reasoned]
    fitted = minimize(loss, reasoned, jac=True, bounds=bounds).x
    return SET | {name: round(float(weight), 1) for name, weight in zip(FITTED, fitted, strict=True)}


def by_class(source: str) -> dict[bool, list[Mail]]:
    groups = {spam: [one for one in load(source) if one.spam == spam] for spam in (True, False)}
    return {spam: group for spam, group in groups.items() if group}


def signals_of(one: Mail) -> set[str]:
    """Where From has no address at all, a collector may have taken it out."""
    return set(one.evidence.signal_names) - (set() if one.evidence.sender else {"sender.no-domain"})


def score(names: Iterable[str], weights: Mapping[str, float]) -> float:
    return BIAS + sum(weights.get(name, 0) for name in set(names))


def flagged(mail: Iterable[Mail], weights: Mapping[str, float]) -> list[bool]:
    return [score(signals_of(one), weights) >= CAUGHT for one in mail]


def is_held_out(one: Mail) -> bool:
    """Half of the senders, whose mail was not looked at while the checks were written."""
    return bool(zlib.crc32(party(one.evidence.sender).encode()) % 2)


def write(weights: Mapping[str, float]) -> None:
    entries = "".join(f'    "{name}": {weight},\n' for name, weight in sorted(weights.items()))
    bias = f"BIAS = {BIAS}  # of a message with no signals"
    Path(priors.__file__).write_text(f'"""{priors.__doc__}"""\n\n{bias}\n\nPRIORS = {{\n{entries}}}\n')


def show() -> None:
    def cell(verdicts: list[bool]) -> str:
        return f"{100 * np.mean(verdicts):.2f}% ({sum(verdicts):,} of {len(verdicts):,})"

    row("Flagged", "Fitted on the other sources", "Its held-out half", "By reason alone", "As shipped")
    for source in SOURCES:
        for spam, mail in by_class(source).items():
            fair, held_out = fit(source), filter(is_held_out, mail)
            runs = (mail, fair), (held_out, fair), (mail, REASONED), (mail, fit())
            row(f"`{source}`, {'spam' if spam else 'ham'}", *(cell(flagged(*run)) for run in runs))


if __name__ == "__main__":
    write(fit())
    show()
