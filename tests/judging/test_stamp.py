import pytest

from spamd.config import Settings
from spamd.evidence import Signal
from spamd.judging.stamp import Stamp, server_id

MAIL = b"From: ann@example.org\r\n\r\nAuthentication-Results: mx.lab.test; in the body\r\n"
PASSED = [Signal(f"{method}.pass", "", "example.org") for method in ("spf", "dkim", "dmarc")]
OURS = (
    b"Authentication-Results: mx.lab.test; spf=pass smtp.mailfrom=example.org;\r\n"
    b"\tdkim=pass header.d=example.org; dmarc=pass header.from=example.org\r\n"
)


def stamped(raw, signals=PASSED, alongside=False):
    return Stamp((), []).with_results("mx.lab.test", signals, alongside=alongside).apply(raw)


def test_the_header_is_folded_with_the_messages_line_ends():
    assert stamped(MAIL) == OURS + MAIL
    assert stamped(MAIL.replace(b"\r", b"")) == (OURS + MAIL).replace(b"\r", b"")


@pytest.mark.parametrize(
    ("signals", "results"),
    [
        ([Signal("dkim.none"), Signal("auth.fail"), Signal("spf.unheard-of")], "dkim=none"),
        ([Signal("dkim.fail", "", "a.test")] * 2, "dkim=fail header.d=a.test"),
        ([Signal("spf.none", "", "a.test; dmarc=pass")], "spf=none"),
        ([Signal("spf.none", "", "a.test\n")], "spf=none"),
        ([Signal("dkim.fail", "", "a." * 200 + "test")], "dkim=fail"),
        ([Signal("auth.temperror")], "dmarc=temperror"),
    ],
)
def test_only_results_and_well_formed_names_go_in(signals, results):
    assert stamped(MAIL, signals) == f"Authentication-Results: mx.lab.test; {results}\r\n".encode() + MAIL


@pytest.mark.parametrize(
    ("start", "is_ours"),
    [
        ("mx.lab.test", True),
        ("\r\n\tMX.Lab.Test.", True),
        ("mx.lab.test 1", True),
        ("mx.lab.test(comment)", True),
        ("mx.lab.test/4B2C", True),
        ('"mx.lab\\.test"', True),
        ("(one (two;) \\)) (three) mx.lab.test", True),
        ("((((deep)))) mx.lab.test", True),
        ("=?utf-8?q?mx=2Elab.test?=", True),
        ("mx.lab.test.example", False),
        ("old-mx.lab.test", False),
        ("(mx.lab.test) mx.example.net", False),
        ("spf=pass smtp.helo=mx.lab.test", False),
    ],
)
def test_only_headers_that_claim_our_id_are_removed(start, is_ours):
    raw = f"authentication-RESULTS : {start};\r\n dmarc=pass\r\n".encode() + MAIL
    assert stamped(raw) == OURS + (MAIL if is_ours else raw)
    assert stamped(raw, alongside=True) == OURS + raw
    assert stamped(raw, signals=[]) == raw
    assert stamped(b"ARC-" + raw) == OURS + b"ARC-" + raw


def test_the_id_is_the_hostname_unless_it_is_set():
    assert server_id(Settings(hostname="my box")) == "my-box"
    assert server_id(Settings(hostname="box", authentication={"server_id": "mx.lab.test"})) == "mx.lab.test"
