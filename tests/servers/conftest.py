import re
import shutil
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from tests.protocols.next_hop import NextHop
from tests.servers.mail_servers import LISTENERS, Dovecot, Exim, Postfix, apply_recipe, postfix_config, run
from tests.servers.office import Office
from tests.support import free_port


class Lab:
    """Starts mail servers around a site, each from what `spamd setup` gives for that site."""

    def __init__(self, site, folder, cleanup):
        self._site, self.folder, self._cleanup = site, folder, cleanup
        self.mailbox_port = free_port()
        self.tell_socket = folder / "tell"
        site.env |= {"SPAMD_SPAMC__TELL_SOCKET": str(self.tell_socket), "SPAMD_SOCKET_GROUP": "nogroup"}

    def _recipe(self, server, *options):
        folder = self.folder / f"{server}-recipe"
        self.printed = self._site.run("setup", server, *options, "--into", folder)
        assert not (folder / "spamd.toml").exists(), "the site has the settings that the recipe needs"
        return folder

    def postfix(self, mode, *addresses, services=LISTENERS, **tables):
        """Call it before starting the site, as it sets the relay. Given `addresses`, spamd reads Postfix."""
        conf = postfix_config(self.folder / "postfix", *addresses, services=services, **tables)
        options = ["--mode", mode, *(["--postfix-config", conf] if addresses else [])]
        to_dovecot, to_postfix = f"lmtp://127.0.0.1:{self.mailbox_port}", f"smtp://127.0.0.1:{free_port()}"
        self._site.env["SPAMD_RELAY"] = to_dovecot if mode == "lmtp" else to_postfix
        if mode in ("proxy", "content-filter"):
            self._site.env["SPAMD_SMTP__RELAY"] = f"smtp://127.0.0.1:{free_port()}"
        may_differ = "_checks" in "".join(addresses) or (self._site.folder / "bin/doveconf").exists()
        if may_differ and "[milter]\nrelay" in self._site.run("setup", "postfix", *options):
            self._site.env["SPAMD_MILTER__RELAY"] = f"smtp://127.0.0.1:{free_port()}"
        self._recipe("postfix", *options)
        apply_recipe(conf, self.printed)
        server = Postfix(self.folder / "postfix", self.mailbox_port)
        self._cleanup.callback(server.stop)
        return server

    def dovecot(self, *options, files=(), **site):
        """`files` replace those of the recipe, and `site` describes Dovecot without it."""
        return self.start(Dovecot(self.folder / "dovecot", self.mailbox_port, **site), *options, files=files)

    def start(self, server, *options, files=()):
        """A Dovecot that is configured already."""
        recipe = self._recipe("dovecot", "--doveconf", server.doveconf(), *options)
        for name, text in files:
            (recipe / name).write_text(text)
        for step in re.findall(r"ln -sf [^&]*", self.printed):
            run(*step.split())
        server.start(recipe)
        self._cleanup.callback(server.stop)
        return server

    def exim(self, variant, acl=None):
        recipe = self._recipe("exim", "--variant", variant)
        if acl:
            shutil.copy(acl, recipe / "data.acl")
        return Exim(self.folder / "exim", recipe)


@pytest.fixture
def lab(site):
    # Not under tmp_path: the servers give up root, and their sockets need short names.
    folder = Path(tempfile.mkdtemp(prefix="lab", dir="/tmp"))
    folder.chmod(0o755)
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, folder)
        yield Lab(site, folder, cleanup)


@pytest.fixture
def office(site, lab):
    """`office(mode)` starts the mail servers of an `Office`. Then configure the site, and start it."""
    with NextHop("smtp") as outside:
        yield partial(Office, site, lab, outside)
