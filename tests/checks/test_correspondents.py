"""What outgoing mail and Sent folders teach, from the pipeline to the verdict."""

import json
import time
from email.utils import formatdate

import pytest

from spamd import DAY
from spamd.checks import gather
from spamd.evidence import AUTHENTICATED, INDIRECT, Signal
from spamd.learning.learner import catch_up
from spamd.mail.envelope import Envelope, Recipient
from spamd.mail.excerpt import GTUBE
from spamd.pipeline.counters import Counters
from spamd.pipeline.pipeline import Pipeline
from spamd.store import correspondents
from tests.checks.test_gather import Check
from tests.judging.test_judge import text_of
from tests.store.databases import sql
from tests.support import letter, made_up, mail

BOB, CAROL, ANNA = "bob@example.com", "carol@example.com", "anna@client-firm.example"
QUESTION = {"sender": f"Robert Stein <{BOB}>", "to": f"Anna Berg <{ANNA}>", "Message_ID": "<q1@example.com>"}
SPAMMY = text_of(made_up(True, 999))


async def proof(incoming, *_):
    """Stands in for SPF and DKIM, which have tests of their own."""
    return [Signal(INDIRECT if "list-id" in incoming.message.fields else AUTHENTICATED)] * (
        incoming.envelope.helo == "proven"
    )


class Server:
    def __init__(self, node):
        self.node, self.pipeline = node, Pipeline(node, Counters())

    async def send(self, raw, *recipients, login="bob", sender=BOB):
        envelope = Envelope(
            sender,
            tuple(map(Recipient, recipients or [ANNA])),
            client="192.0.2.1" if login else "127.0.0.1",
            login=login,
        )
        scan = await self.pipeline.run(raw, envelope, can_hold=True, can_reject=True)
        self.pipeline.decision_log.write()
        catch_up(self.node)
        return scan

    async def receive(self, raw, *recipients, proven=True, sender="x@elsewhere.example"):
        addressed = tuple(map(Recipient, recipients or [BOB]))
        envelope = Envelope(sender, addressed, client="192.0.2.9", helo="proven" * proven)
        return [outcome.verdict for outcome in (await self.pipeline.run(raw, envelope)).outcomes]

    async def facts(self, raw, *recipients, **how):
        [verdict] = await self.receive(raw, *recipients, **how)
        return facts_of(verdict)


def facts_of(verdict):
    return {
        one.name.removeprefix("correspondent.") for one in verdict.signals if "correspondent." in one.name
    }


@pytest.fixture
def server(make_node, dns, monkeypatch):
    offline = [check for check in gather.CHECKS if not gather.is_remote(check)]
    monkeypatch.setattr(gather, "CHECKS", [Check(NAME="auth", check=proof), *offline])
    return Server(make_node(users__default_domain="example.com", dns__servers=dns.address))


def bounce(returned, failed="zq@far.example", date=None):
    return (
        "From: MAILER-DAEMON@far.example\nSubject: Undelivered\n"
        "Content-Type: multipart/report; report-type=delivery-status; boundary=B\n\n"
        f"--B\n\nFailed.\n--B\nContent-Type: message/delivery-status\n\nFinal-Recipient: rfc822; {failed}\n"
        f"--B\nContent-Type: text/rfc822-headers\n\nMessage-ID: {returned}\nDate: {formatdate(date)}\n--B--\n"
    ).encode()


@pytest.mark.parametrize(
    ("sender", "answers", "proven", "facts"),
    [
        (ANNA, "<q1@example.com>", True, {"reply", "known"}),
        (ANNA.upper(), "", True, {"known"}),
        ("boss@mail.client-firm.example", "<q1@example.com>", True, {"reply"}),
        ("ticket@desk.example", "<q1@example.com>", True, {"thread"}),
        (ANNA, "<q1@example.com>", False, set()),
        ("x@elsewhere.example", "<guessed@example.com>", True, set()),
        ("anna@c1ientfirm.example", "", True, {"look-alike"}),
        ('"Berg, Anna" <a1@elsewhere.example>', "", True, {"name"}),
        ("Anna Berg <a.berg@client-firm.example>", "", True, set()),
        ("Anna Berg <a.berg@client-firm.example>", "", False, set()),
        ("Róbert Stein <a1@elsewhere.example>", "", True, {"colleague"}),
    ],
)
async def test_what_one_sent_message_says_of_later_senders(server, sender, answers, proven, facts):
    await server.send(mail(letter(1), **QUESTION))
    raw = mail(letter(2), sender=sender, **({"In_Reply_To": answers} if answers else {}))
    assert await server.facts(raw, proven=proven) == facts


async def test_a_reply_that_reads_like_spam_is_ham_and_its_forgery_is_not(either_database, site, server):
    site.train()
    reply = mail(SPAMMY, sender=ANNA, In_Reply_To="<q1@example.com>")
    assert (await server.receive(reply))[0].category == "spam"
    await server.send(mail(letter(1), **QUESTION))
    [real], [forged] = await server.receive(reply), await server.receive(reply, proven=False)
    assert (real.category, real.reason, forged.category) == ("ham", "signals", "spam")


async def test_a_correspondent_is_one_mailboxs_own_also_in_the_history(server, site):
    await server.send(mail(letter(1), **QUESTION))
    assert [*map(facts_of, await server.receive(mail(letter(2), sender=ANNA), BOB, CAROL))] == [
        {"known"},
        set(),
    ]
    server.pipeline.decision_log.write()
    arrivals = dict(sql(site, "SELECT mailbox, arrival FROM decisions"))
    assert ["correspondent.known" in arrivals[name] for name in (BOB, CAROL)] == [True, False]


async def test_a_user_cannot_choose_anothers_correspondents(server):
    await server.send(mail(letter(1), sender=CAROL, to=ANNA), sender=CAROL)
    assert await server.facts(mail(letter(2), sender=ANNA), CAROL) == set()


@pytest.mark.parametrize("header", [{"Auto_Submitted": "auto-replied"}, {"Precedence": "bulk"}])
async def test_an_absence_notice_makes_no_correspondent(server, header):
    await server.send(mail(letter(1), **QUESTION, **header))
    assert await server.facts(mail(letter(2), sender=ANNA, In_Reply_To="<q1@example.com>")) == {"thread"}


async def test_what_a_machine_sends_vouches_at_its_own_mailbox_only(server):
    await server.send(mail(letter(1), **QUESTION), login="")
    reply = mail(letter(2), sender="boss@client-firm.example", In_Reply_To="<q1@example.com>")
    assert [*map(facts_of, await server.receive(reply, BOB, CAROL))] == [{"reply"}, {"thread"}]


async def test_a_bounce_of_mail_that_was_never_sent_is_backscatter(server):
    assert await server.facts(bounce("<never@example.com>"), sender="") == set()
    await server.send(mail(letter(1), **QUESTION))
    [verdict] = await server.receive(bounce("<never@example.com>"), sender="", proven=False)
    assert (facts_of(verdict), verdict.category) == ({"backscatter"}, "quarantine")
    assert await server.facts(bounce("<q1@example.com>"), sender="") == {"bounce"}
    for could_be_real, mailbox in (
        (bounce("<by-webmail@example.com>", ANNA), BOB),
        (bounce("<before-spamd@example.com>", date=time.time() - 2 * DAY), BOB),
        (bounce("<by-another-provider@example.com>"), CAROL),
    ):
        assert await server.facts(could_be_real, mailbox, sender="") == set()


async def test_passing_for_a_bounce_hides_no_borrowed_name(server):
    await server.send(mail(letter(1), **QUESTION))
    raw = mail(letter(2), sender="Robert Stein <postmaster@elsewhere.example>")
    assert await server.facts(raw, sender="") == {"colleague"}


async def test_nothing_readable_is_kept_and_all_of_it_expires(either_database, server, site, monkeypatch):
    await server.send(mail(letter(1), **QUESTION))
    kept = str(sql(site, "SELECT * FROM correspondents")).lower()
    assert not any(word in kept for word in ("anna", "client", "q1@", "stein"))
    later = time.time() + 61 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    reply = mail(letter(2), sender=ANNA, In_Reply_To="<q1@example.com>")
    assert await server.facts(reply) == {"known"}
    later += 700 * DAY
    assert await server.facts(reply) == set()
    correspondents.prune(server.node.database, later)
    assert sql(site, "SELECT * FROM correspondents") == []


async def test_a_rebuild_keeps_them(server, site):
    await server.send(mail(letter(1), **QUESTION))
    site.run("retrain")
    assert await server.facts(mail(letter(2), sender=ANNA)) == {"known"}


@pytest.mark.parametrize(("folder", "facts"), [(".Sent", {"reply", "known"}), (".Archive", set())])
async def test_a_sent_folder_teaches_them_too(server, site, folder, facts):
    for name in ("cur", "new", f"{folder}/cur", f"{folder}/new"):
        (site.folder / "account" / name).mkdir(parents=True)
    (site.folder / "account" / folder / "cur/1").write_bytes(mail(letter(1), **QUESTION))
    site.run("train", "account", "--user", "bob", "--yes")
    assert await server.facts(mail(letter(2), sender=ANNA, In_Reply_To="<q1@example.com>")) == facts


async def test_outgoing_spam_passes_untouched_and_a_burst_of_it_is_named(either_database, server, site):
    def finding():
        return next(
            one for one in json.loads(site.attempt("doctor", "--json").stdout) if one["check"] == "outgoing"
        )

    for number in range(10):
        if number == 9:
            assert finding()["grade"] == "ok"
        scan = await server.send(raw := mail(f"{GTUBE} {number}"))
        assert (scan.outcomes[0].action, scan.stamp(scan.mildest).apply(raw)) == ("deliver", raw)
    assert finding()["grade"] == "failed" and BOB in finding()["text"]
    assert sql(site, "SELECT * FROM decisions") == []


async def test_a_report_ends_the_trust_in_a_correspondent(server):
    await server.send(mail(letter(1), **QUESTION))
    raw = mail(letter(2), sender=ANNA)
    assert await server.facts(raw) == {"known"}
    server.pipeline.decision_log.write()
    await server.pipeline.tell(raw, BOB, True)
    assert await server.facts(mail(letter(3), sender=ANNA)) == set()


@pytest.mark.parametrize(
    ("author", "message_id", "facts"),
    [
        (BOB, "<q1@example.com>", set()),
        (BOB, "<made-up@example.com>", {"unsent"}),
        (CAROL, "<c@example.com>", set()),
    ],
)
async def test_a_users_post_that_a_list_passes_on_was_seen_going_out(server, author, message_id, facts):
    await server.send(mail(letter(1), **QUESTION))
    raw = mail(letter(2), sender=author, Message_ID=message_id, List_Id="<club.example>")
    assert await server.facts(raw, "dave@example.com") == facts
