import zlib

import pytest

from spamd import SpamdError
from spamd.mail.envelope import Envelope, Recipient, Via
from tests.protocols.peers import MAIL, exchange, large_mail, spamc_request

OK = b"SPAMD/1.1 0 EX_OK\r\n"
HAM, SPAM = b"Spam: False ; -1.8 / 5.0\r\n\r\n", b"Spam: True ; 9.7 / 5.0\r\n\r\n"
REPORT = b"spam; probability=0.9990; reason=model; id=0000000000000007\n"
LEARN_SPAM = ("Message-class: spam", "Set: local", "User: bob")


@pytest.fixture
def worker(start):
    return start(limits={"message_bytes": 2**23})


def with_length(verdict, body):
    return OK + b"Content-length: %d\r\n" % len(body) + verdict + body


@pytest.mark.parametrize(
    ("verb", "version", "user", "reply"),
    [
        ("CHECK", "1.5", "bob", OK + HAM),
        ("CHECK", "1.5", "tag", OK + SPAM),
        ("SYMBOLS", "1.5", "tag", with_length(SPAM, b"MODEL")),
        ("SYMBOLS", "1.2", "tag", OK + SPAM + b"MODEL\r\n"),
        ("REPORT", "1.5", "tag", with_length(SPAM, REPORT)),
        ("REPORT", "1.2", "reject", OK + SPAM + REPORT),
        ("REPORT_IFSPAM", "1.5", "hold", with_length(SPAM, REPORT)),
        ("REPORT_IFSPAM", "1.5", "bob", with_length(HAM, b"")),
        ("PING", "1.5", "bob", b"SPAMD/1.5 0 PONG\r\n"),
        ("SKIP", "1.5", "bob", b""),
    ],
)
def test_each_verb_has_its_reply(worker, verb, version, user, reply):
    request = spamc_request(verb, f"User: {user}", "X-Unknown: 1", version=f"SPAMC/{version}")
    assert exchange(worker.spamc, request) == reply
    assert exchange(worker.spamc, request, half_close=False) == reply


@pytest.mark.parametrize(
    "raw", [MAIL, MAIL.replace(b"\r", b""), large_mail(2**22)], ids=["CRLF", "LF", "large"]
)
def test_process_and_headers_return_the_stamped_message(worker, raw):
    processed = exchange(worker.spamc, spamc_request("PROCESS", raw=raw))
    stamped = processed.partition(HAM)[2]
    assert processed == with_length(HAM, stamped)
    assert stamped.startswith(b"X-Spamd-Verdict: ham") and stamped.endswith(raw)
    head = stamped.partition(b"At noon")[0]
    assert exchange(worker.spamc, spamc_request("HEADERS", raw=raw)) == with_length(HAM, head)


def test_a_message_may_be_compressed_or_run_to_the_end_of_input(worker):
    large = large_mail(2**20)
    assert (
        exchange(worker.spamc, spamc_request("CHECK", "Compress: zlib", raw=zlib.compress(large))) == OK + HAM
    )
    assert exchange(worker.spamc, b"CHECK SPAMC/1.5\r\n\r\n" + MAIL) == OK + HAM
    assert [scan.raw for scan in worker.pipeline.scans] == [large, MAIL]


def test_only_exims_preamble_names_the_recipients(worker):
    raw = b"From MAILER-DAEMON Sat Jan  2\nX-Envelope-From: <a@b>\nX-Envelope-To: c@d, e@f\n" + MAIL
    for version in ("SPAMC/1.2", "SPAMC/1.5"):
        exchange(worker.spamc, spamc_request("REPORT", "User: nobody", raw=raw, version=version))
    assert [scan.envelope for scan in worker.pipeline.scans] == [
        Envelope("a@b", (Recipient("c@d"), Recipient("e@f")), via=Via.EXIM),
        Envelope("", (Recipient("nobody"),)),
    ]


def test_the_rspamd_variant_has_the_envelope_and_spares_authenticated_mail(worker):
    headers = ("Queue-Id: Q1", "From: <a@b>", "Rcpt: <reject@x>", "IP: 192.0.2.7", "Helo: mx.test")
    reply = exchange(worker.spamc, spamc_request("CHECK", *headers, version="RSPAMC/1.3"), half_close=False)
    assert reply.startswith(
        b"RSPAMD/1.3 0 EX_OK\r\nMetric: default; True; 9.70 / 5.00 / 0.0\r\nAction: reject"
    )
    reply = exchange(worker.spamc, spamc_request("CHECK", *headers, "User: ann", version="RSPAMC/1.3"))
    assert reply.endswith(b"False; 0.00 / 5.00 / 0.0\r\nAction: no action\r\n")
    assert [scan.envelope for scan in worker.pipeline.scans] == [
        Envelope("a@b", (Recipient("reject@x"),), "", "192.0.2.7", "Q1", "mx.test", login, Via.EXIM)
        for login in ("", "ann")
    ]


def test_the_account_of_a_program_that_calls_exim_is_no_login(worker):
    raw = b"Received: from fetchmail by mx.test with local (Exim 4.96)\n" + MAIL
    request = spamc_request("CHECK", "Rcpt: <tag@x>", "User: fetchmail", raw=raw, version="RSPAMC/1.3")
    assert b"Action: add header" in exchange(worker.spamc, request)


def test_tell_teaches_on_the_unix_socket(worker):
    replies = [
        exchange(worker.tell, spamc_request("TELL", *headers)).removeprefix(OK)
        for headers in [
            LEARN_SPAM,
            LEARN_SPAM,
            ("Message-class: ham", "Set: local", "Remove: remote", "User: bob"),
            ("Remove: local", "User: bob"),
            ("Message-class: spam", "Set: remote"),
        ]
    ]
    assert replies == [
        b"DidSet: local\r\n\r\n",
        b"\r\n",
        b"DidSet: local\r\n\r\n",
        b"DidRemove: local\r\n\r\n",
        b"\r\n",
    ]
    assert worker.pipeline.told == [(label, "bob", MAIL) for label in ("spam", "spam", "ham", "forget")]


def test_tell_over_tcp_needs_tell_networks(worker, start):
    assert exchange(worker.spamc, spamc_request("TELL", *LEARN_SPAM)).startswith(b"SPAMD/1.0 77 ")
    assert worker.pipeline.told == []
    opened = start(trusted_networks=[], spamc={"tell_networks": ["127.0.0.1"]})
    assert b"DidSet" in exchange(opened.spamc, spamc_request("TELL", *LEARN_SPAM))


@pytest.mark.parametrize(
    ("fault", "reply"),
    [
        (SpamdError("the database\r\n\r\nis down"), b"75 EX_TEMPFAIL the database    is down"),
        (RuntimeError("secret"), b"70 EX_SOFTWARE the filter failed"),
    ],
)
def test_a_failure_is_one_line_so_that_spamc_notices(worker, fault, reply):
    worker.pipeline.fault = fault
    for request in spamc_request("TELL", *LEARN_SPAM), spamc_request("CHECK"):
        assert exchange(worker.tell, request) == b"SPAMD/1.0 " + reply + b"\r\n"


BAD_REQUESTS = {
    "another protocol": (b"GET / HTTP/1.0\r\n", 76),
    "no line end": (b"\xff" * 1000, 76),
    "endless headers": (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * 50_000, 76),
    "no colon": (spamc_request("CHECK", "User"), 76),
    "bad length": (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", 76),
    "cut short": (spamc_request("CHECK")[:-1], 76),
    "cut zlib": (spamc_request("CHECK", "Compress: zlib", raw=zlib.compress(MAIL)[:-6]), 76),
    "bad zlib": (spamc_request("CHECK", "Compress: zlib"), 65),
    "zlib bomb": (spamc_request("CHECK", "Compress: zlib", raw=zlib.compress(bytes(2**24))), 65),
    "too large": (spamc_request("CHECK", raw=bytes(2**23 + 1)), 65),
    "too large, no length": (b"CHECK SPAMC/1.5\r\n\r\n" + bytes(2**23 + 1), 65),
    "no class": (spamc_request("TELL", "Set: local"), 64),
    "set and remove": (spamc_request("TELL", *LEARN_SPAM, "Remove: local"), 64),
}


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_gets_its_error_and_harms_no_other(worker, case):
    request, status = BAD_REQUESTS[case]
    [line] = exchange(worker.tell, request).splitlines()
    assert line.startswith(b"SPAMD/1.0 %d " % status)
    assert worker.pipeline.scans == worker.pipeline.told == []
    assert exchange(worker.spamc, spamc_request("CHECK")) == OK + HAM
