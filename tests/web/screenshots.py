"""Photographs the pages of a made-up site.

python -m tests.web.screenshots FOLDER    every page: wide and narrow, light and dark
python -m tests.web.screenshots --docs    the pictures in docs/images
"""

import html
import random
import re
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import click
import httpx

import spamd.site
from spamd.admin import preferences
from spamd.config import load_settings
from spamd.learning.labels import report
from spamd.records import Decision, Label, Source
from spamd.store import decisions, labels
from tests.dns import DnsServer
from tests.support import Site, evidence_of, made_up, mail
from tests.web.browsing import SIZES, chromium, tab
from tests.web.rows import BOB, hold

ANN = "ann@example.com"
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
    (0.912, "Invoice 4711 for December", "Maria Lind <maria@harbour-print.example>", INVOICE),
    (
        0.934,
        "Your seat for Thursday's concert",
        "Town Hall <tickets@town-hall.example>",
        "Row F, seat 12. Doors at 7.",
    ),
    (
        0.958,
        "Last chance: 40% off garden furniture",
        "Greenhouse <news@greenhouse.example>",
        "The sale ends on Sunday.",
    ),
    *[
        (0.975, f"{n}, you are our winner!", f"{n}@lucky.example", PRIZE.format(n))
        for n in ("Bob", "Sir", "Friend")
    ],
    *[(0.987, "Lowest prices on pills", f"shop{n}@pills.example", PILLS.format(n)) for n in (1, 2)],
]
# Beside all that the pages link to.
MORE_PAGES = {
    "user": ["message?id=999"],
    "admin": ["history?q=invoice", "explain?id=1", f"undo-all?user={ANN}"],
}
# Each with its page and the height that is shown, if not all.
PICTURES = {"held": ("user-held", 640), "overview": ("admin-overview", None)}
IMAGES = Path(__file__).parents[2] / "docs/images"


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
            reports.append(Label.of(message, ANN, spam, Source.TELL, now - day * 86400))
    decisions.add(node.database, rows)
    labels.add(node.database, reports)
    for probability, subject, sender, text in HELD:
        raw = mail(text, subject, sender)
        hold(node, raw, BOB, probability=probability, authenticated=probability < 0.95)
    report(
        node, mail(PRIZE.format("Madam"), "You won!", "win@lucky.example"), BOB, spam=True, source=Source.TELL
    )
    report(node, mail("See you there.", "Parents' evening"), BOB, spam=False, source=Source.RELEASE)
    preferences.set_listed(node, BOB, ["casino.example", "deals@shop.example"], False)
    preferences.set_listed(node, BOB, ["school.example"], True)


def linked_from(start, more):
    """The first address of each page that links lead to from there."""
    found, waiting = {}, [start]
    for address in waiting:
        if (name := urlsplit(address).path.rpartition("/")[2]) not in found:
            found[name] = address
            links = re.findall(r'(?:href|formmethod="get" formaction)="([\w-]+(?:\?[^"]*)?)"', read(address))
            waiting += [urljoin(start, html.unescape(link)) for link in links]
    return found | {re.sub(r"\W+", "-", page): urljoin(start, page) for page in more}


def read(address):
    return httpx.get(address, trust_env=False).text


@contextmanager
def addresses(site):
    """Runs the site, and gives every page's name and address."""
    site.env |= {
        "SPAMD_AUTHENTICATION__SERVER_ID": "mx.example.com",
        "SPAMD_DIGEST__SENDER": "Spam filter <postmaster@example.com>",
        "SPAMD_USERS__DEFAULT_DOMAIN": "example.com",
        "SPAMD_USERS__MAILBOXES": f"{ANN},{BOB}",
    }
    site.train()
    with closing(spamd.site.Site(load_settings(environment=site.env))) as node:
        furnish(node)
    with DnsServer() as dns:
        site.env["SPAMD_DNS__SERVERS"] = dns.address
        site.start()
        try:
            front = f"http://127.0.0.1:{site.ports['web']}/"
            found = {"front": front, "front-asked": f"{front}?done=asked", "expired": f"{front}m/old/held"}
            for who, argument in (("user", BOB), ("admin", "--admin")):
                pages = linked_from(site.run("link", argument).strip(), MORE_PAGES[who])
                found |= {f"{who}-{name}": address for name, address in pages.items()}
            yield found
        finally:
            site.stop()


def states(page, pages):
    """Brings the page to what only an action shows, and gives each such state's name. It undoes them."""

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).first.click()

    page.goto(pages["user-held"])
    press("This is spam")
    yield "user-held-notice"
    page.goto(urljoin(page.url, "hidden"))
    yield "user-hidden"
    press("Bring back")

    page.goto(pages["user-campaigns"])
    campaign = page.locator("[name=campaign]").first.input_value()
    page.goto(urljoin(page.url, f"campaign?campaign={campaign}"))
    yield "user-campaign"

    page.goto(pages["admin-explain"])
    page.get_by_label("Message", exact=True).fill(mail(INVOICE, "Invoice 4711").decode())
    press("Explain")
    yield "admin-explain-pasted"

    page.goto(pages["user-settings"])
    page.get_by_label("Quarantine from, in percent").fill("95")
    page.get_by_label("Spam from, in percent").fill("80")
    press("Save")
    yield "user-settings-wrong-thresholds"
    page.get_by_label("Sender to block").fill("Best Shop <y@deals.example>\nshop")
    press("Block")
    yield "user-settings-wrong-sender"
    page.get_by_label("Sender to allow").fill("Maria <maria@harbour-print.example>, bücher.example")
    press("Allow")
    yield "user-settings-allowed"
    press("Undo")
    press("Remove: casino.example")
    yield "user-settings-removed"
    press("Undo")


def photograph_all(browser, pages, folder, only):
    folder.mkdir(parents=True, exist_ok=True)
    for size, scheme in product(SIZES, ("light", "dark")):
        with tab(browser, size, color_scheme=scheme, locale="en-GB") as page:
            for name in filter(re.compile(only).search, pages):
                page.goto(pages[name])
                page.screenshot(path=folder / f"{name}-{size}-{scheme}.png", full_page=True)
            for name in filter(re.compile(only).search, states(page, pages)):
                is_of_a_place = name.startswith("user-settings")  # where the page scrolled to matters
                page.screenshot(path=folder / f"{name}-{size}-{scheme}.png", full_page=not is_of_a_place)


def photograph_for_docs(browser, pages):
    for picture, (name, height) in PICTURES.items():
        page = browser.new_page(viewport={"width": 1000, "height": height or 500}, locale="en-GB")
        page.goto(pages[name])
        page.screenshot(path=IMAGES / f"{picture}.png", full_page=not height)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
@click.option("--docs", is_flag=True)
@click.option("--only", default="", help="The pages whose names have this pattern.")
def main(folder, docs, only):
    if not (folder or docs):
        raise click.UsageError("give a FOLDER, or --docs")
    with (
        tempfile.TemporaryDirectory() as scratch,
        addresses(Site(Path(scratch))) as pages,
        chromium() as browser,
    ):
        if docs:
            photograph_for_docs(browser, pages)
        if folder:
            photograph_all(browser, pages, folder, only)


if __name__ == "__main__":
    main()
