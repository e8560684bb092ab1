"""Held near-copies in groups, so that one decision covers a whole campaign."""

from typing import NamedTuple

import numpy as np

from spamd.evidence import Evidence
from spamd.model import clustering
from spamd.model.neighbours import NEAR_COPY_COSINE, NEAR_COPY_FEATURES
from spamd.records import Held, Selection
from spamd.site import Site
from spamd.store import held, labels

HELD_AT_ONCE = 500  # clustering takes time and memory by the square of its input
REPORTS = 100  # the newest, which suggest labels and keep ham and spam apart


class Campaign(NamedTuple):
    members: list[Held]  # newest first
    spam: bool | None  # the label of the reported messages in its cluster, if there are any


def sketch(evidence: Evidence) -> bytes | None:
    """None for a message with too few words to have near-copies."""
    wording = (evidence if evidence.excerpt.is_brief() else evidence.cover()).vector().wording
    return clustering.sketch(wording).tobytes() if len(wording) >= NEAR_COPY_FEATURES else None


def find(site: Site, mailbox: str | None, offset: int = 0) -> list[Campaign]:
    """Largest first, among one mailbox's held mail and reports, or with None among everybody's."""
    claims = held.with_sketches(site.database, mailbox, offset, HELD_AT_ONCE)
    claims = [(claim, packed) for claim, packed in claims if packed]
    if not claims:
        return []
    reports = labels.newest(site.database, Selection(mailbox), REPORTS)
    sketches = [(None, packed) for _, packed in claims] + [
        (report.spam, sketch(evidence)) for report in reports if (evidence := report.evidence())
    ]
    said = [spam for spam, packed in sketches if packed]
    vectors = np.stack([np.frombuffer(packed, np.int8) for _, packed in sketches if packed])
    found = []
    for rows in clustering.cluster(vectors, said, NEAR_COPY_COSINE):
        members = [claims[row][0] for row in rows if row < len(claims)]
        if members and len(rows) > 1:
            found.append(Campaign(members, said[rows[-1]]))  # reports come last, and agree
    return sorted(found, key=lambda campaign: -len(campaign.members))
