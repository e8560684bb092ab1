"""Stored mail: what the receiving server recorded, and what only looks like it."""

import subprocess
import sys

import pytest

from tests.checks.signals import stored_signals_of

HOP = "Received: from out.far.example (out.far.example [192.0.2.1])\n\tby mx.example.com with ESMTP id 1\n"
INNER = "Received: from mx.example.com (localhost [127.0.0.1]) by mx.example.com with ESMTP id 2\n"
GMAIL = "Received: by 2002:a59::1 with SMTP id 3\n" + HOP.replace("mx.example.com", "mx.google.com")
MICROSOFT = "Received: from a.outlook.com (2603:10b6::1) by b.outlook.office365.com with Microsoft SMTP\n"
FROM = "From: <news@mail.bank.example>\n"
PASS = "dmarc=pass header.from=mail.bank.example"
FAIL = "spf=fail smtp.mailfrom=a@bank.example; dmarc=fail (p=reject) header.from=mail.bank.example"
LIST_PASS = FAIL.replace("fail smtp.mailfrom=a@bank", "pass smtp.mailfrom=dev-bounces@lists")


def header(results, server="mx.example.com;"):
    return f"Authentication-Results: {server} {results}\n"


def found(head, only=("auth", "dmarc"), **authentication):
    return " ".join(stored_signals_of(f"{head}\nhi\n", only, authentication=authentication))


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (PASS, "dmarc.pass auth.pass"),
        ("\r\n\tDKIM=pass header.d=bank.example header.s=a; spf=none;", "auth.pass"),
        ("dkim=pass (2048 Bit, gültig) header.i=@other.bank.example", "auth.pass"),
        ("iprev=pass smtp.remote-ip=2001:db8::1; spf=pass smtp.mailfrom=a=b@bank.example", "auth.pass"),
        (FAIL, "dmarc.fail auth.fail auth.reject"),
        (FAIL.replace("p=reject", "policy=quarantine"), "dmarc.fail auth.fail auth.quarantine"),
        (FAIL.replace("reject) header.from=mail.", "REJECT sp=NONE) header.from="), "dmarc.fail auth.fail"),
        (FAIL.replace("spf=fail", "spf=pass"), "dmarc.fail auth.fail auth.reject"),  # strict alignment
        (FAIL.replace("spf=fail", "spf=temperror"), "dmarc.temperror"),
        ("spf=none smtp.mailfrom=a@b.example; dkim=pass header.d=evil.example", "auth.fail"),
        ("spf=none smtp.mailfrom=a@b.example; dkim=temperror header.d=bank.example", ""),
        ("dkim=fail header.d=bank.example", ""),  # SPF may have passed
        ("dkim=pass header.d=ank.example", ""),
        ("dkim=pass header.d=example", ""),
        ("spf=pass smtp.mailfrom=[removed]", ""),
        (FAIL.replace("from=mail.bank", "from=rewritten"), ""),
        ("none", ""),
        ("((( =", ""),
        # A sender's text in the server's own header.
        ("spf=fail (dkim=pass header.d=bank.example) smtp.mailfrom=a@b.example", "auth.fail"),
        (f'spf=pass smtp.mailfrom="a; {PASS} "@evil.example', "auth.fail"),
        ('spf=pass smtp.mailfrom="a@bank.example "@evil.example', "auth.fail"),
        (f"dkim=pass header.d=evil.example header.i=x; {PASS} header.x=@evil.example", ""),
        (f"spf=none smtp.helo=x; {PASS}; {FAIL}", ""),
    ],
)
def test_the_servers_results(results, expected):
    assert found(header(results) + HOP + FROM) == expected


@pytest.mark.parametrize(
    ("head", "is_believed"),
    [
        (INNER + header(PASS) + HOP, True),
        (header("dkim=none") + header(PASS) + HOP, True),
        (GMAIL + header(PASS, "mx.google.com;"), True),
        (header(PASS), False),
        (HOP + header(PASS), False),
        (HOP + header(PASS) + HOP, False),
        (HOP + INNER + header(PASS) + HOP, False),
        (HOP.replace("from out.far.example", "from [10.0.0.1]") + header(PASS) + HOP, False),
        (HOP.replace("192.0.2.1", "IPv6:2001:db8::1") + header(PASS) + HOP, False),
        (INNER + header(PASS), False),
        (HOP.replace("192.0.2.1", "172.17.0.1") + header(PASS) + HOP, False),  # behind NAT
        (HOP + GMAIL + header(PASS, "mx.google.com;"), False),
        (GMAIL + header("spf=none", "mx.google.com;") + header(PASS, "mx.google.com;"), False),
        (header(FAIL) + header(PASS) + HOP, False),
    ],
)
def test_only_what_the_receiving_server_wrote_counts(head, is_believed):
    assert ("auth.pass" in found(head + FROM)) == is_believed


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("mx.example.com;", "auth.pass"),
        ('"MX.example.com" 1;', "auth.pass"),
        ("mx.example.com/4Fx2;", "auth.pass"),
        ("mx.example.com.evil.example;", ""),
        ("elsewhere.example;", ""),
    ],
)
def test_a_configured_id_is_the_only_one(server, expected):
    assert found(header(PASS, server) + HOP + FROM, "auth", server_id="mx.example.com") == expected


@pytest.mark.parametrize(
    ("spf", "dmarc", "expected"),
    [
        ("pass", "bestguesspass action=none", "spf.pass dkim.none dmarc.none auth.pass"),
        ("fail", "fail action=oreject", "spf.fail dkim.none dmarc.fail auth.fail auth.reject"),
        ("fail", "fail action=pct.reject", "spf.fail dkim.none dmarc.fail auth.fail"),
    ],
)
def test_microsoft_gives_no_id(spf, dmarc, expected):
    results = f"spf={spf} (sender IP is 192.0.2.1) smtp.mailfrom=bank.example; dkim=none header.d=none;"
    head = MICROSOFT + header(f"{results}dmarc={dmarc} header.from=mail.bank.example;", "") + HOP + FROM
    assert found(head, ("spf", "dkim", "dmarc", "auth")) == expected


@pytest.mark.parametrize(
    "echoed",
    [
        "DKIM-Signature: d=evil.example; i=@evil.example=3B=20dmarc=3Dpass=20x=3D@evil.example\n",
        'Return-Path: <"a); dmarc=pass ("@evil.example>\n',
    ],
)
def test_text_that_a_server_may_have_copied_unquoted_voids_its_header(echoed):
    assert found(header(f"dkim=pass header.i=@evil.example; {PASS}") + HOP + echoed + FROM) == ""


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (header(LIST_PASS) + HOP + "List-Id: <dev.lists.example>\n", "auth.fail auth.indirect"),
        (header(FAIL) + HOP + "List-Id: <dev.lists.example>\n", "auth.fail auth.reject"),
        ("Delivered-To: bob@example.com\n" + header(LIST_PASS) + HOP, "auth.fail auth.reject"),
        (
            header(LIST_PASS.replace("dev-bounces", "SRS0=x=y=bank.example=a")) + HOP,
            "auth.fail auth.indirect",
        ),
        (header(PASS) + HOP + FROM, "auth.several-senders"),
    ],
)
def test_lists_forwarders_and_a_second_from(head, expected):
    assert found(head + FROM, "auth") == expected


def test_reading_stored_mail_loads_nothing_slow():
    code = "import sys, spamd.checks.authentication; assert not {'asyncio', 'cryptography'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
