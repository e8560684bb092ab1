"""Photographs every page of a made-up site: wide and narrow, light and dark.

python -m tests.web.screenshots FOLDER
"""

import random
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import spamd.site
from spamd.admin import preferences
from spamd.config import load_settings
from spamd.learning.labels import report
from spamd.records import Decision, Label, Source
from spamd.store import decisions, labels
from tests.support import Site, evidence_of, made_up, mail
from tests.web.browsing import chromium
from tests.web.rows import BOB, hold

INVOICE = """Hello Bob,

Please find the invoice for the December design review. It has the discount from our
offer, and the credit for the meeting that we moved to Friday.

Pay at https://pay.harbour-print.example/4711

Thanks,
Maria"""
PRIZE = (
    "Congratulations {}, you have been selected as the winner of our cash prize. "
    "Claim your free bonus instantly with this exclusive and limited offer, at no risk."
)
PILLS = (
    "Dear {}, our pharmacy has the lowest prices on miracle pills. Order today for a discount on every box."
)
HELD = [
    (0.912, "Invoice 4711 for December", "maria@harbour-print.example", INVOICE),
    (0.934, "Your seat for Thursday's concert", "tickets@town-hall.example", "Row F, seat 12. Doors at 7."),
    (0.958, "Last chance: 40% off garden furniture", "news@greenhouse.example", "The sale ends on Sunday."),
    *[
        (0.975, f"{n}, you are our winner!", f"{n}@lucky.example", PRIZE.format(n))
        for n in ("Bob", "Sir", "Friend")
    ],
    *[(0.987, "Lowest prices on pills", f"shop{n}@pills.example", PILLS.format(n)) for n in (1, 2)],
]
USERS_PAGES = ("held", "message?id=1", "campaigns", "history", "reports", "settings", "message?id=999")
ADMINS_PAGES = (
    "overview",
    "history?q=invoice",
    "held",
    "campaigns",
    "reports",
    "settings",
    "explain",
    "explain?id=1",
)


def furnish(node):
    chance, now, rows, reports = random.Random(1), time.time(), [], []
    for day in reversed(range(30)):
        for number in range(chance.randint(120, 160) if day % 7 in (2, 3) else chance.randint(380, 480)):
            score = 1 / (1 + 2.718 ** chance.gauss(*chance.choice([(6, 2.6), (6, 2.6), (6, 2.6), (-7, 2.6)])))
            verdict, action = (
                ("ham", "deliver")
                if score < 0.9
                else ("quarantine", "hold")
                if score < 0.99
                else ("spam", "tag")
            )
            about = (
                "ann@example.org",
                chance.choice(["Minutes", "Lunch?", "Invoice"]),
                f"<{number}@example.org>",
            )
            ids = f"{chance.getrandbits(64):016x}", now - day * 86400 - 600, f"user{number}@example.com"
            rows.append(
                Decision(*ids, *about, f"{chance.getrandbits(40):X}", verdict, score, "model", action)
            )
        for number in range(chance.randint(1, 7)):
            spam = chance.random() < 0.75
            message = evidence_of(made_up(spam, f"{day}x{number}"))
            reports.append(Label.of(message, "ann@example.com", spam, Source.TELL, now - day * 86400))
    decisions.add(node.database, rows)
    labels.add(node.database, reports)
    for probability, subject, sender, text in HELD:
        hold(node, mail(text, subject, sender), BOB, probability=probability)
    report(
        node, mail(PRIZE.format("Madam"), "You won!", "win@lucky.example"), BOB, spam=True, source=Source.TELL
    )
    report(node, mail("See you there.", "Parents' evening"), BOB, spam=False, source=Source.RELEASE)
    preferences.set_listed(node, BOB, ["casino.example", "deals@shop.example"], False)
    preferences.set_listed(node, BOB, ["school.example"], True)


@contextmanager
def addresses(site):
    """Runs the site, and gives every page's name and address."""
    site.env["SPAMD_AUTHENTICATION__SERVER_ID"] = "mx.example.com"
    site.train()
    with closing(spamd.site.Site(load_settings(environment=site.env))) as node:
        furnish(node)
    site.start()
    try:
        found = {}
        for who, argument, pages in (("user", BOB, USERS_PAGES), ("admin", "--admin", ADMINS_PAGES)):
            folder = site.run("link", argument).rpartition("/")[0]
            found |= {
                f"{who}-{page.replace('?', '-').replace('=', '-')}": f"{folder}/{page}" for page in pages
            }
        yield found
    finally:
        site.stop()


def photograph(folder):
    with (
        tempfile.TemporaryDirectory() as scratch,
        addresses(Site(Path(scratch))) as pages,
        chromium() as browser,
    ):
        for width, scheme in ((1100, "light"), (1100, "dark"), (375, "light"), (375, "dark")):
            page = browser.new_page(
                viewport={"width": width, "height": 700}, color_scheme=scheme, locale="en-GB"
            )
            for name, address in pages.items():
                page.goto(address)
                page.screenshot(path=folder / f"{name}-{width}-{scheme}.png", full_page=True)


if __name__ == "__main__":
    photograph(Path(sys.argv[1]))
