import pytest

from spamd.checks import tables
from spamd.mail.domains import DOMAIN
from tests.checks.offline import FAILED, LISTED, PASSED, facts, letter

BILL = "Your Geek Squad plan was renewed for $399.99. To cancel, call (808) 555-0142 today."


@pytest.mark.parametrize(
    ("sender", "expected"),
    [
        ("Netflix <info@mailer.netflix.com>", "genuine"),
        ("Amazon.de <versand@amazon.de>", "genuine"),
        ("Google <no-reply@accounts.google.com>", "genuine"),
        ("Parks <news@parks.ca.gov>", "genuine"),
        # Anybody can send through these.
        ("Google Forms <forms-receipts-noreply@google.com>", ""),
        ("PayPal <service@paypal.com>", ""),
        ("Ann <ann@icloud.com>", ""),
        ("Ann <ann@gmail.com>", ""),
        ("Ann <ann@ann.onmicrosoft.com>", ""),
        ("IKEA <news@ikea.hu>", ""),
        ("Netflix <a@other.example>", "name"),
        ("Netflix <netflix@gmail.com>", "name"),
        ("Netflix <a@netflix.xyz>", "name"),
        ("Gmail Team <a@gmail.com>", "name"),
        ("McAfee\u2122 <a@other.example>", "name"),
        ("WellsFargo Online Alerts <a@other.example>", "name"),
        ("Lowe's Rewards 2041 <a@other.example>", "name"),
        ("Crédit Agricole <a@other.example>", "name"),
        ("Amazon.co.jp <a@other.example>", "name"),
        ("三井住友カード <a@other.example>", "name"),
        ("Chase Bank <a@other.example>", "name"),
        ("PayPaI <a@other.example>", "disguised"),
        ("N\u0435tflix <a@other.example>", "disguised"),
        ("C o s t c o <a@other.example>", "disguised"),
        ("Billing <a@paypa1-help.example>", "look-alike"),
        ("Billing <a@rnicrosoft.example>", "look-alike"),
        ("Billing <a@n\u0435tflix.example>", "look-alike"),
        ("Billing <a@netflix.com.other.example>", "in-domain"),
        ("Netflix <a@netflixmail.example>", "namesake"),
        ("Samsung Repairs Leeds <a@fixers.example>", "mention"),
        ("Walmart <walmart@express.medallia.com>", "mention"),
        ("Chase Miller <cm@other.example>", ""),
        ("Chase <chase84@gmail.com>", ""),
        ("Edward Norton <ed@other.example>", ""),
        ("Apple Valley School <office@avs.example>", ""),
        ("DHI Group <a@other.example>", ""),
    ],
)
def test_senders(sender, expected):
    assert facts("brand", letter(sender), PASSED) == expected.split()


@pytest.mark.parametrize(("found", "expected"), [(FAILED, ["forged"]), (LISTED, []), ((), [])])
def test_a_brands_domain_without_proof(found, expected):
    assert facts("brand", letter("Netflix <info@netflix.com>"), found) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (letter(subject="Your DHL parcel"), ["subject"]),
        (letter(subject="Your Norton invoice"), ["subject"]),
        (letter(subject="Apple pie on Sunday"), []),
        (letter(text="Sign in now. © 2026 Coinbase"), ["copyright"]),
        (letter(text="© 2026 Reed Ltd. Find us on Facebook"), []),
        (letter(text=BILL), ["call-back"]),
        (letter(text="Send me the $20 by Venmo, or call 808 555 0142."), []),
    ],
)
def test_what_the_message_names(message, expected):
    assert facts("brand", message, PASSED) == expected


def test_the_tables_hold_domains():
    entries = " ".join(line.partition(": ")[2] for line in tables.lines("brands")).split()
    for table in ("senders", "trackers", "shorteners", "hosting"):
        entries += tables.words(table)
    assert [one for one in entries if not DOMAIN.fullmatch(one.lstrip("~").replace("*", "com"))] == []
