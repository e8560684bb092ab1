"""Whether the ham that was learned is like the mail that arrives.

What no ham shows, the model learns from spam alone. With old or one-sided ham, that is HTML, today's
wording, and the receipts and sign-in codes that phishing imitates.
"""

import json
import statistics
import time
from collections.abc import Sequence
from typing import NamedTuple

from spamd import DAY
from spamd.evidence import AUTHENTICATED, read_arrival
from spamd.mail.dates import first_usable_date
from spamd.mail.excerpt import Excerpt
from spamd.mail.mailings import is_transaction
from spamd.model.tokens import FAMILIES, Vector
from spamd.records import Label, Source
from spamd.site import Site
from spamd.store import training

YEAR = 365 * DAY
SAMPLE = 1000  # of the ham, of the spam, and of what arrived
LEAST_ARRIVALS = 100  # to know the site's mail by
LEAST_MET = 5  # arrivals of a kind, for it to be part of that mail
RARER = 4  # times: so much rarer in the ham than on arrival is too rare
ENOUGH = 500  # ham of a kind, however small its share
RECENT_YEARS, LEAST_RECENT = 3, 0.05
SPAM_NEWER_YEARS = 1
ADVICE = "Wanted mail may be junked. Train on users' present mail: see `spamd train --help`."

_MARKUP = [family.name for family in FAMILIES].index("markup")


class Kind(NamedTuple):
    name: str
    least: float  # the share that nearly any site's wanted mail has


TRANSACTIONS, HTML = Kind("receipts, codes or notices", 0.005), Kind("HTML mail", 0.1)


def gaps(site: Site) -> list[str]:
    """A warning, if one is due. None is until the model is ready, since words do not count yet."""
    if any(site.model.missing(site.settings.model)):
        return []
    ham_count, ham_labels = training.sample(site.database, SAMPLE, spam=False)
    if not (ham := _read(ham_labels)):
        return []
    spam, arrived = _read(training.sample(site.database, SAMPLE, spam=True)[1]), _arrivals(site)
    found = [
        _age(_dates(ham), _dates(spam), ham_count),
        _lack(TRANSACTIONS, [is_transaction(one) for one, _ in ham], ham_count, arrived[TRANSACTIONS]),
        _lack(HTML, [bool(one.markup) for one, _ in ham], ham_count, arrived[HTML]),
    ]
    reasons = "; ".join(filter(None, found))
    return [f"the ham is unlike the mail that arrives: {reasons}. {ADVICE}"] if reasons else []


def _read(labels: Sequence[Label]) -> list[tuple[Excerpt, Label]]:
    return [(evidence.excerpt, label) for label in labels if (evidence := label.evidence())]


def _dates(mail: Sequence[tuple[Excerpt, Label]]) -> list[float]:
    """In order. A report follows its message closely."""
    dates = (
        first_usable_date([excerpt.headers.get("date", "")])
        if label.source == Source.TRAIN
        else label.created
        for excerpt, label in mail
    )
    return sorted(filter(None, dates))


def _age(ham: list[float], spam: list[float], ham_count: int) -> str:
    """By the newest of the ham, since an archive of twenty years does no harm beside this year's mail."""
    if not ham:
        return ""
    newest = ham[-1 - int(len(ham) * min(LEAST_RECENT, ENOUGH / ham_count))]
    ending = f"nearly all of it is from {time.gmtime(newest).tm_year} or before"
    if spam and (usual := statistics.median(spam)) > newest + SPAM_NEWER_YEARS * YEAR:
        return f"{ending}, and the spam from about {time.gmtime(usual).tm_year}"
    return ending if newest < time.time() - RECENT_YEARS * YEAR else ""


def _lack(kind: Kind, ham: list[bool], ham_count: int, arrived: list[bool]) -> str:
    """Each list says which messages are of the kind."""
    share = statistics.mean(ham)
    if len(arrived) < LEAST_ARRIVALS:
        return (
            f"{share:.1%} of it is {kind.name}"
            if share < kind.least and not _is_enough(share, ham_count)
            else ""
        )
    wanted = statistics.mean(arrived)
    is_lacking = sum(arrived) >= LEAST_MET and wanted >= kind.least and share * RARER < wanted
    if is_lacking and not _is_enough(share, ham_count):
        return f"{share:.1%} of it is {kind.name}, against {wanted:.1%} of what arrives"
    return ""


def _is_enough(share: float, ham_count: int) -> bool:
    return share * ham_count >= ENOUGH


def _arrivals(site: Site) -> dict[Kind, list[bool]]:
    """Of what is probably wanted. Authenticated mail counts whatever its verdict, which is in question."""
    subjects = [
        subject
        for subject, is_ham, arrival in training.arrivals(site.database, SAMPLE)
        if is_ham
        or (arrival and any(one.name == AUTHENTICATED for one in read_arrival(json.loads(arrival))[1]))
    ]
    starts = (Vector.unpack(one).family_starts for one in training.unreported_vectors(site.database, SAMPLE))
    return {
        TRANSACTIONS: [is_transaction(Excerpt(subject)) for subject in subjects],
        HTML: [bool(one[_MARKUP + 1] > one[_MARKUP]) for one in starts],
    }
