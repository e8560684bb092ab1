import pytest

from spamd.mail.domains import host_of


@pytest.mark.parametrize("joint", [".", "\uff0e", "\u3002", "\xad.", "\u200b.", "%C2%AD.", "%2e"])
def test_a_host_is_read_as_a_browser_reads_it(joint):
    assert host_of(f"user@Bank.example{joint}evil.example:443/a@b") == "bank.example.evil.example"


def test_a_link_that_was_cut_before_its_host_has_none():
    assert host_of("bank.example:" + "a" * 2000) == ""
