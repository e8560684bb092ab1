"""A user's way through the pages: Chromium, nginx as the manual has it, the daemon, Postfix and Dovecot."""

import email
import email.policy
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.servers.mail_servers import BOB, CAROL, CLIENT, Server, program, run
from tests.signing import key_name, key_text, signed
from tests.support import free_port, letter, mail, wait_until
from tests.web.browsing import chromium, tab, tab_to

pytestmark = pytest.mark.servers

ANN, IMPOSTOR = "Example.org Billing <ann@example.org>", "203.0.113.9"
MANUAL = Path(__file__).parents[2] / "docs/web.md"
NGINX_CONF = """\
daemon off;
master_process off;
pid nginx.pid;
error_log log;
events {{}}
http {{
access_log log;
ssl_certificate certificate.pem;
ssl_certificate_key key.pem;
{temporary}
{recipe}
}}
"""


class Nginx(Server):
    def __init__(self, folder, upstream_port):
        self.folder, self.port = folder, free_port()
        folder.mkdir()
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "key.pem"]
        run("openssl", "req", "-x509", *key, "-subj", "/CN=127.0.0.1", "-out", "certificate.pem", cwd=folder)
        recipe = re.search(r"(?s)```nginx\n(.*?)```", MANUAL.read_text())[1]
        recipe = recipe.replace("listen 443", f"listen 127.0.0.1:{self.port}")
        recipe = recipe.replace(":8783", f":{upstream_port}")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        temporary = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(NGINX_CONF.format(temporary=temporary, recipe=recipe))
        self.launch(program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "log")


@pytest.fixture
def proxy(site, tmp_path):
    nginx = Nginx(tmp_path / "nginx", site.ports["web"])
    site.env["SPAMD_WEB__URL"] = f"https://127.0.0.1:{nginx.port}/spam"
    yield nginx
    nginx.stop()


@pytest.fixture
def page(either_database):
    size = {"sqlite": "desktop", "postgresql": "phone"}[either_database]
    with chromium() as browser, tab(browser, size, ignore_https_errors=True) as opened:
        yield opened


@pytest.fixture(autouse=True)
def holding(site, dns):
    dns.add("example.org", "TXT", f"v=spf1 ip4:{CLIENT} -all")
    dns.add(key_name("example.org"), "TXT", key_text())
    site.env |= {
        "SPAMD_DNS__SERVERS": dns.address,
        "SPAMD_HOSTNAME": "mx.lab.test",
        "SPAMD_USERS__DEFAULT_DOMAIN": "lab.test",
        "SPAMD_USERS__MAILBOXES": f"{BOB},{CAROL}",
        "SPAMD_DIGEST__SENDER": "Spam filter <filter@lab.test>",
        "SPAMD_DIGEST__HOURS": "0.001",
        "SPAMD_ACTIONS__SPAM": "hold",
    }


def test_from_a_digest_to_a_release_an_allow_entry_and_a_new_link(either_database, site, lab, proxy, page):
    def send(subject, to=BOB, *, forged=False):
        raw = mail(letter(subject), subject, ANN, to)
        raw = raw if forged else signed(raw, "example.org")
        postfix.send(raw, to, address=IMPOSTOR if forged else CLIENT)
        postfix.drain()
        return raw

    def inbox(subject):
        return [raw for raw in dovecot.messages(BOB) if re.search(f"\nSubject: .*{subject}", raw.decode())]

    def follow(subject, link):
        raw = wait_until(lambda: inbox(subject))[0]
        page.goto("about:blank")
        page.set_content(email.message_from_bytes(raw, policy=email.policy.default).get_body().get_content())
        page.get_by_role("link", name=link).click()

    postfix, dovecot = lab.postfix("milter"), lab.dovecot()
    site.run("block", "example.org")
    site.start()
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))

    invoice = send("Invoice")
    follow("held as possible spam", "Review held mail")
    assert inbox("Invoice") == []
    tab_to(page.get_by_role("button", name="Release", exact=True)).press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Released")
    [released] = wait_until(lambda: inbox("Invoice"))
    assert released.endswith(invoice.partition(b"\r\n\r\n")[2]) and b"reason=released" in released

    send("Before")
    page.get_by_role("link", name="Settings").click()
    tab_to(page.get_by_label("Sender to allow")).type(f"From: {ANN}\n")
    expect(page.get_by_role("status")).to_contain_text("Allowed ann@example.org.")
    send("Genuine")
    send("Forged", forged=True)
    send("For Carol", CAROL)
    [allowed] = inbox("Genuine")
    assert b"reason=allow-list" in allowed
    assert {one["subject"] for one in site.held()} == {"Before", "Forged", "For Carol"}

    site.run("token", "--renew")
    wait_until(lambda: page.reload().status == 403)
    tab_to(page.get_by_label("Your mail address")).type("Bob+pages@lab.test\n")
    expect(page.get_by_role("heading")).to_have_text("Check your mail")
    follow("Your link", "Open the pages")
    expect(page.get_by_role("link", name="Forged")).to_be_visible()
    expect(page.get_by_role("link", name="For Carol")).to_have_count(0)

    large = {"name": "large.eml", "mimeType": "message/rfc822", "buffer": mail(f"{letter(1)}\n" * 4000)}
    page.get_by_role("link", name="Reports").click()
    page.get_by_label("Message file").set_input_files(large)
    page.get_by_role("button", name="Spam", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("spam")

    front = site.env["SPAMD_WEB__URL"]
    page.goto(front)
    expect(page.get_by_role("button", name="Mail me a link")).to_be_visible()
    assert all(address.startswith(front) for address in fetched)
    assert "/spam/" in proxy.log and "/m/" not in proxy.log + site.log
