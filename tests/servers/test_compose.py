"""The Compose files against each other, and the gateway's start script on real Postfix."""

import os
import re
import shutil
import smtplib
import subprocess
from ipaddress import ip_address, ip_network
from pathlib import Path

import pytest
import yaml

from spamd.admin.postfix_layout import UNREAD, services_in
from spamd.admin.postfix_return import Returns
from spamd.config import load_settings
from spamd.protocols.listeners import stop_seconds
from tests.servers.mail_servers import BOB, GTUBE, listens, postfix_config, program, run
from tests.support import free_port, mail, wait_until

DOCKER = Path(__file__).parents[2] / "docker"


def test_postfix_and_spamd_each_have_an_address_that_outlives_a_restart_of_the_other():
    compose = yaml.safe_load((DOCKER / "compose.postfix.yaml").read_text())
    postfix, spamd = (compose["services"][name] for name in ("postfix", "spamd"))
    assert "network_mode" not in postfix | spamd
    its, ours = (ip_address(one["networks"]["default"]["ipv4_address"]) for one in (postfix, spamd))
    [network] = compose["networks"]["default"]["ipam"]["config"]
    for address in (its, ours):
        assert address in ip_network(network["subnet"]) and address not in ip_network(network["ip_range"])
    settings = load_settings(Path(os.devnull), spamd["environment"])
    assert postfix["environment"]["MILTER"] == f"{ours}:10028"
    assert postfix["environment"]["RETURN"] == str(settings.relay.address) == f"{its}:10026"
    assert [str(one) for one in settings.trusted_networks] == ["127.0.0.0/8", f"{its}/32"]


@pytest.mark.parametrize("name", ["compose.postfix.yaml", "compose.postgresql.yaml"])
def test_docker_waits_for_as_long_as_a_stop_may_take(name):
    spamd = yaml.safe_load((DOCKER / name).read_text())["services"]["spamd"]
    assert int(spamd["stop_grace_period"].removesuffix("s")) > stop_seconds(
        load_settings(Path(os.devnull), {})
    )


def drift(conf, address):
    """The options of the recipe's return listener that have another value in this Postfix."""
    recipe = Returns("milter", UNREAD, "", "").service("relay", address)
    printed = b"".join(run(program("postconf"), "-c", conf, *options) for options in ([], ["-P"])).decode()
    present = dict(re.findall(r"(?m)^(\S+) = ?(.*)", printed))
    for service in services_in(recipe):
        for key, value in service.options.items():
            if present.get(f"{service.name.replace(' ', '/')}/{key}", present[key]) != value:
                yield key


@pytest.mark.servers
def test_the_gateway_filters_and_refuses_unknown_recipients(site, lab):
    dovecot, port, back = lab.dovecot(), free_port(), free_port()
    conf = postfix_config(folder := dovecot.folder.with_name("gateway"), "message_size_limit = 20000\n")
    with (conf / "master.cf").open("a") as file:
        file.write(f"127.0.0.1:{port} inet n - n - - smtpd\nverify unix - - n - 1 verify\n")
    run(program("postconf"), "-c", conf, "-X", "maillog_file_prefixes", "maillog_file")
    (folder / "queue").mkdir()
    (folder / "data").mkdir()
    shutil.chown(folder / "data", "postfix")
    site.start()
    environment = {
        "PATH": f"{os.environ['PATH']}:/usr/sbin",
        "MAIL_CONFIG": str(conf),
        "MAIL_DOMAIN": "lab.test",
        "NEXT_HOP": f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}",
        "MILTER": f"127.0.0.1:{site.ports['milter']}",
        "RETURN": f"127.0.0.1:{back}",
    }
    with subprocess.Popen([DOCKER / "postfix/start"], env=environment, stdout=subprocess.PIPE) as gateway:
        try:
            wait_until(lambda: listens(port) or gateway.poll() is not None)
            with smtplib.SMTP("127.0.0.1", port, "client.test") as client:
                refused = client.sendmail("ann@example.org", [BOB, "nobody@lab.test"], mail(GTUBE))
            assert {address: code for address, (code, _) in refused.items()} == {"nobody@lab.test": 550}
            wait_until(lambda: dovecot.messages(BOB, "Junk"))
            with smtplib.SMTP("127.0.0.1", back, "client.test") as client:
                large = mail(GTUBE) + b"Past the limit.\r\n" * 1500
                assert [*client.sendmail("ann@example.org", [BOB, "gone@lab.test"], large)] == [
                    "gone@lab.test"
                ]
            wait_until(lambda: dovecot.messages(BOB, "INBOX"))
            assert [*drift(conf, environment["RETURN"])] == ["mynetworks", "smtpd_recipient_restrictions"]
            stranger = smtplib.SMTP("127.0.0.1", back, "client.test", source_address=("127.0.0.2", 0))
            with stranger, pytest.raises(smtplib.SMTPRecipientsRefused):
                stranger.sendmail("ann@example.org", [BOB], mail(GTUBE))
        finally:
            run(program("postfix"), "-c", conf, "stop")
            print(gateway.communicate(timeout=30)[0].decode())
