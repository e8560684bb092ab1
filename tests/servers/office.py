"""Postfix and Dovecot for three domains, with a catch-all, a list, a forward and a shared mailbox.

spamd knows of them only what `spamd setup` took.
"""

from tests.servers.mail_servers import BOB, CAROL, write_table

DAVE, ERIN, FRED = "dave@shop.test", "erin@family.test", "fred@family.test"
SHARED, LIST, OUTSIDER = "support@shop.test", "crew@lab.test", "olga@outside.test"
MAILBOXES = (BOB, CAROL, DAVE, ERIN, FRED, SHARED)

MAIN = """\
virtual_mailbox_domains = lab.test, shop.test,
    family.test
virtual_mailbox_maps = hash:$config_directory/mailboxes
virtual_alias_maps = hash:$config_directory/virtual
transport_maps = inline:{{outside.test=smtp:[127.0.0.1]:{port}}}
"""
VIRTUAL = f"""\
{LIST} {BOB}, {CAROL},
    {OUTSIDER}
postmaster@lab.test {BOB}
robert@shop.test {BOB}
{DAVE} {DAVE}, {OUTSIDER}
@family.test {ERIN}
{ERIN} {ERIN}
{FRED} {FRED}
"""


class Office:
    """`outside.received` has what left the site. Erin has the catch-all, and Dave forwards a copy."""

    def __init__(self, site, lab, outside, mode="milter"):
        self.site, self.outside = site, outside
        mailboxes = "".join(f"{mailbox} yes\n" for mailbox in MAILBOXES)
        self.postfix = lab.postfix(mode, MAIN.format(port=outside.port), mailboxes=mailboxes, virtual=VIRTUAL)
        self.dovecot = lab.dovecot(users=MAILBOXES)

    def configure(self, toml):
        """Adds to spamd's configuration."""
        with (self.site.folder / "spamd.toml").open("a") as file:
            file.write(f"{toml}\n")

    def send(self, raw, *recipients, **options):
        """Returns once it is delivered or held."""
        self.postfix.send(raw, *recipients, **options)
        self.postfix.drain()

    def add_to_table(self, name, line):
        conf = self.postfix.folder / "conf"
        write_table(conf, name, f"{(conf / name).read_text()}{line}\n")
