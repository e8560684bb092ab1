"""What a large site's addresses cost, in CPU seconds. Needs Postfix: python -m bench.addresses [MAILBOXES]"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from spamd.admin import address_findings, addresses
from spamd.config import Settings, Users
from spamd.mailboxes import Mailboxes
from tests.servers.mail_servers import postfix_config

MAIN = """\
virtual_mailbox_domains = example.org
virtual_mailbox_maps = hash:$config_directory/mailboxes
virtual_alias_maps = hash:$config_directory/virtual
"""


def show(name: str, work: Callable[[], object]) -> None:
    before = sum(os.times()[:4])
    work()
    print(f"{name}: {sum(os.times()[:4]) - before:.2f} s")


def main(number: int) -> None:
    """Each mailbox has one alias."""
    mailboxes = "".join(f"user{n}@example.org yes\n" for n in range(number))
    virtual = "".join(f"first.last{n}@example.org user{n}@example.org\n" for n in range(number))
    with tempfile.TemporaryDirectory() as folder:
        conf = postfix_config(Path(folder), MAIN, mailboxes=mailboxes, virtual=virtual)
        file = Path(folder, "addresses")
        show("take", lambda: addresses.save(addresses.take(Users(), conf).lines, file))
        settings = Settings(users=Users(postfix_file=file))
        show("load", lambda: Mailboxes(settings.users))
        loaded = Mailboxes(settings.users)
        show("compare", lambda: list(address_findings.findings(settings, loaded)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50_000)
