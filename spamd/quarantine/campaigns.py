"""Held near-copies in groups, so that one decision covers a whole campaign."""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamd.cache.hashes import name_hash
from spamd.evidence import AUTHENTICATED, Evidence
from spamd.mail.domains import domain_of, host_of, party
from spamd.mail.excerpt import Excerpt
from spamd.mail.own_text import own_text
from spamd.model import clustering
from spamd.model.clustering import Likeness
from spamd.model.neighbours import NEAR_COPY_COSINE
from spamd.model.tokens import vectorise
from spamd.model.words import Ids
from spamd.records import Held, Selection
from spamd.site import Site
from spamd.store import campaigns, fates, held, labels

REPORTS = 50  # the newest, which suggest labels
WORDLESS = 5  # with no more words than this, a message is known by what else it has
STOCK_WORDS = 12  # so few may be a stock phrase, such as "Sent from my iPhone"

_VARYING = re.compile(r"(?<!\S)(?:(?=[^\s\d@]*+[\d@])\S++|https?(?!\S))")
_PICTURE = re.compile(r"[^?#]+\.(?:png|jpe?g|gif|webp)\b", re.IGNORECASE)  # its query names the reader


class Campaign(NamedTuple):
    name: str
    size: int
    members: list[Held]  # some of them, newest first
    spam: bool | None = None  # the label of the reported messages that it resembles, if there are any


def likeness_of(evidence: Evidence) -> Likeness | None:
    """An authenticated sender's mail is like no other sender's, however well that imitates it."""
    features, exact = _features(evidence.excerpt)
    if AUTHENTICATED in evidence.signal_names:  # strangers share a hosting service's domain, each below it
        exact += [party(evidence.sender), domain_of(evidence.sender)]
    salt = name_hash(" ".join(exact).encode(errors="replace").decode())
    return Likeness.of(features, salt) if len(features) else None


def _features(excerpt: Excerpt) -> tuple[Ids, list[str]]:
    """What must be alike, and what must be the same.

    Without what unrelated mail shares: a gateway's banner, a footer, a quoted thread.
    """
    own = own_text(excerpt) or excerpt
    marks = _pictures(excerpt) if own.is_brief(WORDLESS) and not (excerpt.files and excerpt.attached) else []
    text = " ".join([own.text, *excerpt.attached]) if own.is_brief() else own.text
    may_be_stock = not marks and len(text.split(None, STOCK_WORDS)) <= STOCK_WORDS
    exact = [*_words(own.subject), *excerpt.files[-1:], *excerpt.attached] if may_be_stock else []
    if not marks and len(text.split(None, WORDLESS)) > WORDLESS:
        return vectorise(own.subject, text).wording, exact
    marks = marks or _words(text)
    if len(marks) < 3:
        marks += [*_words(own.subject), *map(host_of, excerpt.links)]
    hashes = [zlib.crc32(mark.encode(errors="replace")) for mark in marks]
    return np.unique(np.array(hashes, np.uint32)), exact


def _words(text: str) -> list[str]:
    """Without numbers and addresses, which differ from copy to copy."""
    return _VARYING.sub("", text.casefold()).split()


def _pictures(excerpt: Excerpt) -> list[str]:
    """The digits of a fingerprint, most of which like pictures share; or where it gets pictures."""
    # A file's digest comes before the fingerprint that outlasts small changes.
    fingerprints = (one.rstrip("0") for one in (*excerpt.pictures[-1:], *excerpt.files[-1:]))
    digits = [f"{place} {digit}" for one in fingerprints for place, digit in enumerate(one)]
    paths = [found[0] for link in excerpt.links if (found := _PICTURE.match(link))]
    return digits or [mark for path in paths for mark in (path, host_of(path), path.rpartition("/")[2])]


def sizes(site: Site, mailbox: str | None) -> list[tuple[str, int]]:
    """The campaigns in one mailbox's held mail, or with None in everybody's. Largest first."""
    return campaigns.sizes(site.database, mailbox)


def describe(site: Site, mailbox: str | None, some: Sequence[tuple[str, int]], most: int) -> list[Campaign]:
    """Some of `sizes`, each with its newest members."""
    ids = [one for name, _ in some for one in campaigns.member_ids(site.database, name, mailbox, most)]
    claims = held.by_ids(site.database, ids, mailbox)
    found = [Campaign(name, size, [one for one in claims if one.campaign == name]) for name, size in some]
    return _with_suggestions(site, mailbox, [one for one in found if one.members])


def member_ids(site: Site, name: str, mailbox: str | None, since: float) -> list[int]:
    """Newest first, without those that were brought back after that time."""
    back = fates.restored_since(site.database, since)
    return [one for one in campaigns.member_ids(site.database, name, mailbox) if one not in back]


def _with_suggestions(site: Site, mailbox: str | None, found: Sequence[Campaign]) -> list[Campaign]:
    """Each takes the label of the reports in its cluster."""
    sketches = campaigns.sketches(site.database, [one.members[0] for one in found])
    rows: list[tuple[bytes, bool | None]] = [(sketch, None) for sketch in sketches.values()]
    for report in labels.newest(site.database, Selection(mailbox), REPORTS) if rows else ():
        if (evidence := report.evidence()) and (likeness := likeness_of(evidence)):
            rows.append((likeness.sketch, report.spam))
    vectors, said = clustering.unpacked([row[0] for row in rows]), [row[1] for row in rows]
    clusters = clustering.cluster(vectors, said, NEAR_COPY_COSINE)
    # Reports come last, and those of one cluster agree.
    by_row = {row: said[cluster[-1]] for cluster in clusters for row in cluster}
    by_scan = {scan_id: by_row[row] for row, scan_id in enumerate(sketches)}
    return [one._replace(spam=by_scan.get(one.members[0].scan_id)) for one in found]
