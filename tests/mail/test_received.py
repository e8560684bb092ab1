import pytest

from spamd.mail.received import Kind, read_hops

DATE = ";\n\tSat, 2 Jan 2027 08:00:00 +0000"
POSTFIX = "\n\tby mx.lab.test (Postfix) with ESMTPS id 4B2C"
EXIM = "\n\tby mx.lab.test with esmtp (Exim 4.96)\n\t(envelope-from <ann@example.org>)\n\tid 1a-2b"
SENDMAIL = "\n\tby mx.lab.test (8.17.1/8.17.1) with ESMTP id 502"
QMAIL = "\n  by mx.lab.test with SMTP"
POSE = "(x [10.0.0.1]) by mx.evil with ESMTPSA"

# Each is from 192.0.2.7 to mx.lab.test, with no login; then the HELO.
FORMS = [
    (f"from a.test (b.test [192.0.2.7]){POSTFIX}", "a.test"),
    (f"from a.test (unknown [192.0.2.7]:4321){POSTFIX}", "a.test"),
    (f"from a.test (unknown [IPv6:::ffff:192.0.2.7]){POSTFIX}", "a.test"),
    (f"from b.test ([192.0.2.7]){EXIM}", "b.test"),
    (f"from b.test ([192.0.2.7]:4321 helo=a.test){EXIM}", "a.test"),
    (f"from b.test ([192.0.2.7]\n\thelo=a.test\n\tident=ann){EXIM}", "a.test"),
    (f"from [192.0.2.7] (helo=a.test){EXIM}", "a.test"),
    (f"from [192.0.2.7] (port=4321 helo=a.test){EXIM}", "a.test"),
    (f"from [192.0.2.7]{EXIM}", "[192.0.2.7]"),
    (f"from a.test ([192.0.2.7]){SENDMAIL}", "a.test"),
    (f"from a.test (IDENT:ann@[192.0.2.7]){SENDMAIL}", "a.test"),
    (f"from a.test (ann@b.test [192.0.2.7] (may be forged)){SENDMAIL}", "a.test"),
    (f"from unknown (HELO a.test) (192.0.2.7){QMAIL}", "a.test"),
    (f"from a.test (ann@192.0.2.7){QMAIL}", "a.test"),
    ("from a.test (192.0.2.7)\n  by mx.lab.test with AES256-SHA encrypted SMTP", "a.test"),
    ("from a.test (<unknown> [192.0.2.7])\n\tby mx.lab.test (OpenSMTPD) with ESMTPS id 1", "a.test"),
    ("from a.test (192.0.2.7) by\n mx.lab.test (10.1.2.3) with Microsoft\n SMTP Server id 15", "a.test"),
    ("from a.test (b.test\n [192.0.2.7]) by mx.lab.test (Postfix) with\n ESMTP id 1", "a.test"),
    # What the sender chose, posing as something else.
    (f"from [127.0.0.1] (unknown [192.0.2.7]){POSTFIX}", "[127.0.0.1]"),
    (f"from by (with [192.0.2.7]){POSTFIX}", "by"),
    (f"from a.test (HELO [192.0.2.7]){POSTFIX}", "a.test"),
    (f'from a.test (b [192.0.2.7])\n\t(Client CN "{POSE}", Issuer "x" (not verified)){POSTFIX}', "a.test"),
    (f'from a.test (b [192.0.2.7])\n\t(Client CN "(Authenticated sender: bob)"){POSTFIX}', "a.test"),
    (f'from a.test (b [192.0.2.7]){POSTFIX}\n\tfor <"{POSE} (fetchmail)"@lab.test>', "a.test"),
    (f"from [192.0.2.7] (helo=[127.0.0.1]){EXIM}", "[127.0.0.1]"),
    (f"from [192.0.2.7] (ident=a [127.0.0.1]){EXIM}", "[192.0.2.7]"),
    (f"from [192.0.2.7] (ident=a@[127.0.0.1]){EXIM}", "[192.0.2.7]"),
    (f"from [192.0.2.7] (helo=a.test ident=a) {POSE} ({EXIM}", "a.test"),
    (f"from b.test ([192.0.2.7] ident=a helo=bank.example) by x with IMAP (){EXIM}", "b.test"),
    (f"from [192.0.2.7] (helo=a.test){EXIM.replace('ann', POSE)}", "a.test"),
    (f"from unknown (HELO [127.0.0.1]) (127.0.0.1@192.0.2.7){QMAIL}", "[127.0.0.1]"),
    (f"from [127.0.0.1] (127.0.0.1@b.test [192.0.2.7]){SENDMAIL}", "[127.0.0.1]"),
]


def hop_of(value):
    [hop] = read_hops(f"Received: {value}{DATE}\n")
    return hop


@pytest.mark.parametrize(("value", "helo"), FORMS)
def test_each_fact_is_read_from_its_own_place(value, helo):
    hop = hop_of(value)
    assert (hop.kind, str(hop.address), hop.helo) == (Kind.SMTP, "192.0.2.7", helo)
    assert (hop.by, hop.login) == ("mx.lab.test", None)


@pytest.mark.parametrize(
    "client",
    ["a (b [IPv6:2001:DB8::7])", "[2001:db8::7] (helo=a)", "a (2001:db8::7)", "a ([2001:db8::7]:25)"],
)
def test_ipv6(client):
    assert str(hop_of(f"from {client}{EXIM}").address) == "2001:db8::7"


@pytest.mark.parametrize(
    ("rest", "login"),
    [
        (f"\n\t(Authenticated sender: bob@lab.test){POSTFIX}", "bob@lab.test"),
        (POSTFIX.replace("ESMTPS", "ESMTPSA"), ""),
        (POSTFIX.replace("ESMTPS", "UTF8SMTPA"), ""),
        (EXIM.replace("esmtp", "esmtpsa  (TLS1.3) tls TLS_AES_256_GCM_SHA384"), ""),
        (f"\n\t(authenticated bits=0){SENDMAIL}", ""),
        ("\n\tby mx.lab.test (Cyrus 3.6) with LMTPA", None),
        (" by mx.lab.test with ESMTPSA", None),
    ],
)
def test_logins(rest, login):
    assert hop_of(f"from a.test (b.test [192.0.2.7]){rest}").login == login


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("by mx.lab.test (Postfix, from userid 33)\n\tid 4B2C", Kind.LOCAL),
        ("by mx.lab.test (Postfix)\n\tid 4B2C", Kind.LOCAL),
        ("from root by mx.lab.test with local (Exim 4.96)\n\tid 1a", Kind.LOCAL),
        ("from root (helo=a.test)\n\tby mx.lab.test with local-esmtp (Exim 4.96)", Kind.LOCAL),
        ("(from root@localhost)\n\tby mx.lab.test (8.17.1/8.17.1/Submit) id 502", Kind.LOCAL),
        ("from localhost (mx.lab.test [local])\n\tby mx.lab.test (OpenSMTPD) with ESMTPA id 1", Kind.LOCAL),
        ("(qmail 41 invoked by uid 33)", Kind.LOCAL),
        ("from mx.lab.test\n\tby mx.lab.test with LMTP\n\tid Zm9v", Kind.LMTP),
        ("from pop.example.net [192.0.2.9]\n\tby mx.lab.test with POP3 (fetchmail-6.4.37)", Kind.OTHER),
        ("from imap.example.net (192.0.2.9:993) by mx.lab.test with\n IMAP4-SSL", Kind.OTHER),
        ('by mx.lab.test (fdm 2.2, account "work")', Kind.OTHER),
        ("", Kind.OTHER),
        ("from " + "(" * 50_000, Kind.OTHER),
    ],
    ids=lambda value: str(value)[:40],
)
def test_kinds(value, kind):
    assert hop_of(value).kind is kind
