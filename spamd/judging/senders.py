"""What a mailbox's reports say of a sender: two of its mailings stop it, and "not spam" trusts it."""

import re
from itertools import takewhile
from typing import NamedTuple

from spamd.cache.hashes import link_hashes, name_hash
from spamd.cache.said import Opinion, Said
from spamd.evidence import AUTHENTICATED, UNAUTHENTICATED, Evidence
from spamd.mail.domains import party
from spamd.mail.mailings import is_transaction, list_of, mailer_of

REPORTS_TO_STOP = 2
WELL_KNOWN, SUSPECT = -2.0, 2.0  # the weight of a message's signals

_VIA = re.compile(r"[ (]via ")


class Sender(NamedTuple):
    name: str
    is_mailing: bool  # reports stop a mailing, and trust an address

    @property
    def key(self) -> int:
        return name_hash(f"{self.is_mailing} {self.name}")


def is_filled_in(evidence: Evidence) -> bool:
    """It looks like a service's template: a transaction, or sent for somebody, as by "Ann via Service"."""
    excerpt = evidence.excerpt
    is_for_somebody = "reply-to" in excerpt.headers and _VIA.search(excerpt.headers.get("from", ""))
    return is_transaction(excerpt) or bool(is_for_somebody and not list_of(excerpt))


def is_notice(evidence: Evidence, weight: float) -> bool:
    """A service's own receipt, code or invoice. Its words are its imitators' too, so they teach nothing."""
    if weight >= SUSPECT or not is_filled_in(evidence):
        return False
    leads_home = link_hashes(evidence.excerpt)[:1] == [name_hash(party(evidence.sender))]
    return AUTHENTICATED in evidence.signal_names or (
        leads_home and UNAUTHENTICATED not in evidence.signal_names
    )


def address_of(evidence: Evidence) -> list[Sender]:
    """Only a proven one can be trusted."""
    return [Sender(evidence.sender, False)] if AUTHENTICATED in evidence.signal_names else []


def mailings_of(evidence: Evidence) -> list[Sender]:
    """Its sender's, and then the whole list's if it came through one."""
    mailer = mailer_of(evidence.excerpt, evidence.sender)
    return [Sender(name, True) for name in (mailer, mailer and list_of(evidence.excerpt)) if name]


def grounds(words: list[Opinion], *, is_mailing: bool, is_proven: bool = False) -> list[Opinion]:
    """Of the reports on one sender, newest first, those that stop the mailing or trust the address."""
    if not is_mailing:
        return [*takewhile(lambda word: not word.spam, words)]
    # Or anybody could have a sender stopped, by forging two of its mailings.
    reports = [word for word in takewhile(lambda word: word.spam, words) if not (is_proven and word.forged)]
    return reports if len(reports) >= REPORTS_TO_STOP else []


def was_last_reported(evidence: Evidence, said: Said, mailbox: str) -> bool:
    """Whether the mailbox's last word on this proven address was "spam"."""
    return any(word.spam for one in address_of(evidence) for word in said.of_sender(one.key, mailbox, 1))
