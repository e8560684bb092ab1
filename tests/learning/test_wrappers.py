"""Which message a report is about, when one is attached to the other."""

import pytest

from spamd import SpamdError
from spamd.learning import labels
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.excerpt import GTUBE
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.quarantine.deeds import Deed
from spamd.quarantine.hold import listing
from spamd.records import Actor, Selection, Source
from tests.mail.forwards import OUTLOOKS, SIGNATURE, attached, part, wrapper
from tests.support import letter, mail, near_copy

BOB, CAROL = "bob@example.com", "carol@example.com"
INNER = mail(letter(1), "Inner")
FORWARD = wrapper(attached(INNER))
RECEIVED = "Received: from pc (pc [192.0.2.7])\r\n\tby mx.example.com (Postfix) with ESMTP; 2 Jan 2027"
SUBMITTED = RECEIVED.replace("\tby", "\t(Authenticated sender: bob)\r\n\tby").replace("ESMTP", "ESMTPSA")


def learned(node):
    return [label.subject for label in labels.newest(node, Selection(), 10)]


@pytest.mark.parametrize("user", [BOB, "bob", ""])
def test_marking_a_forward_teaches_the_attached_message(make_filter, user):
    spamd = make_filter()
    first, again = (spamd.mark("spam", FORWARD, user) for _ in range(2))
    assert (first.is_new, again.is_new, [one.subject for one in first.attached]) == (True, False, ["Inner"])
    assert spamd.says(mail(near_copy(letter(1))), user) == ("spam", "near-copy")
    assert spamd.verdict(mail(f"Ten more boxes.\n{SIGNATURE}", sender=BOB), user).category == "ham"
    assert labels.forget_message(spamd.node, FORWARD, user)
    assert learned(spamd.node) == []


@pytest.mark.parametrize("user", [BOB, ""])
@pytest.mark.parametrize(
    "details",
    [
        {"sender": "eve@example.net"},
        {"sender": ""},
        {"headers": [RECEIVED]},
        {"headers": [RECEIVED, SUBMITTED]},
        {"headers": ["X-Spamd-Verdict: ham"]},
        {"sender": "mailer-daemon@example.com", "subtype": "report"},
        {"sender": "postmaster@example.com", "headers": ["Auto-Submitted: auto-replied"]},
        {"sender": "staff@example.com", "headers": ["List-Id: <staff.example.com>"], "subtype": "digest"},
    ],
    ids=["stranger", "nobody", "forged From", "forged login", "stamped", "bounce", "notice", "digest"],
)
def test_other_mail_is_learned_as_itself(spamd, details, user):
    assert not spamd.mark("spam", wrapper(attached(INNER), **details), user).attached
    assert learned(spamd.node) == ["Fwd: look"]


@pytest.mark.parametrize(("mailbox", "is_opened"), [(BOB, True), ("", True), (CAROL, False)])
def test_a_delivered_forward_is_opened_for_its_author_and_the_administrator(spamd, mailbox, is_opened):
    raw = wrapper(attached(INNER), sender=CAROL, headers=[SUBMITTED])
    assert bool(spamd.mark("spam", raw, mailbox).attached) == is_opened


@pytest.mark.parametrize("action", ["hold", "tag"])
async def test_a_forgery_that_the_milter_saw_without_trace_headers_is_learned_as_itself(make_filter, action):
    node = make_filter(actions__spam=action).node
    pipeline, raw = (
        Pipeline(node, Counters()),
        wrapper(attached(mail(GTUBE)), part("text/plain", GTUBE.encode())),
    )
    await pipeline.run(raw, Envelope("", (Recipient(BOB),)), can_hold=True)
    if action == "hold":
        Deed(node, Actor.USER).hide(listing(node, BOB), spam=True)
    else:
        pipeline.decision_log.write()
        labels.report(node, raw, "", spam=True, source=Source.MARK)
    assert learned(node) == ["Fwd: look"]


def test_a_forward_that_cannot_be_read_is_refused_but_such_spam_is_learned(spamd):
    with pytest.raises(SpamdError, match="Forward as Attachment"):
        spamd.mark("spam", wrapper(OUTLOOKS), BOB)
    assert spamd.mark("spam", wrapper(OUTLOOKS, headers=[RECEIVED]), BOB).is_new
