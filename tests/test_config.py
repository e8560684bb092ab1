import pytest

from spamd import SpamdError
from spamd.config import Address, load_settings
from spamd.files import shipped


def load(tmp_path, text="", **environment):
    (tmp_path / "spamd.toml").write_bytes(text.encode())
    return load_settings(tmp_path / "spamd.toml", environment)


def test_the_defaults_are_closed(tmp_path):
    settings = load(tmp_path)
    listeners = settings.smtp, settings.lmtp, settings.milter, settings.spamc, settings.web
    assert {section.listen.host for section in listeners} == {"127.0.0.1"}
    assert all(network.is_loopback for network in settings.trusted_networks)
    assert (settings.relay, settings.spamc.tell_networks, settings.actions.spam) == (None, (), "tag")


def test_the_environment_wins_over_the_file(tmp_path):
    settings = load(
        tmp_path,
        "[thresholds]\nquarantine = 0.5\nspam = 0.6",
        SPAMD_THRESHOLDS__SPAM="0.7",
        SPAMD_RELAY="lmtp://unix:/run/lmtp",
        SPAMD_MILTER__LISTEN="[::1]:99",
    )
    assert (settings.thresholds.quarantine, settings.thresholds.spam) == (0.5, 0.7)
    assert (settings.relay.address, settings.milter.listen) == (Address(path="/run/lmtp"), Address("::1", 99))


@pytest.mark.parametrize("text", ["127.0.0.1, 10.0.0.0/8", '["127.0.0.1", "10.0.0.0/8"]'])
def test_a_list_in_the_environment(tmp_path, text):
    networks = load(tmp_path, SPAMD_SPAMC__TELL_NETWORKS=text).spamc.tell_networks
    assert [str(network) for network in networks] == ["127.0.0.1/32", "10.0.0.0/8"]


def test_a_file_works_as_windows_saves_it(tmp_path):
    assert load(tmp_path, '\ufeff\r\n[Actions]\r\nSpam = "Reject"\r\n').actions.spam == "reject"


@pytest.mark.parametrize(
    ("text", "environment", "said"),
    [
        (
            "[thresholds]\nspamm = 0.9",
            {},
            "thresholds.spamm: unknown key; expected one such as thresholds.spam",
        ),
        ("", {"SPAMD_WORKER": "2"}, "worker: unknown key; expected one such as workers"),
        ("", {"SPAMD_THRESHOLDS_SPAM": "0.9"}, "thresholds.spam"),
        ("", {"SPAMD_THRESHOLDS__SPAM": "5"}, "thresholds.spam: Input should be less than or equal to 1"),
        ("", {"SPAMD_THRESHOLDS__SPAM": "0.5"}, "expected quarantine .* at most spam"),
        (
            '[actions]\nspam = "delete"',
            {},
            "actions.spam: Input should be 'deliver', 'tag', 'hold' or 'reject'",
        ),
        ("", {"SPAMD_MILTER__LISTEN": "25"}, "milter.listen: expected host:port or unix:PATH"),
        ("", {"SPAMD_RELAY": "mail.example.org"}, "relay: expected smtp://host:port"),
        ("", {"SPAMD_SMTP__LISTEN": "127.0.0.1:25"}, "smtp.listen needs relay"),
        ("workers = ", {}, "not valid TOML"),
    ],
)
def test_a_wrong_or_unknown_key_is_named_with_what_was_expected(tmp_path, text, environment, said):
    with pytest.raises(SpamdError, match=said):
        load(tmp_path, text, **environment)


@pytest.mark.parametrize("name", ["local.toml", "spamd.toml"])
def test_the_shipped_files_are_valid(name):
    assert load_settings(shipped("config") / name, {}).thresholds.spam == 0.99
