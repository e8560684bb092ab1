"""It is always clear whose labels a command makes."""

import json
import mailbox

import pytest

from spamd.sources.accounts import local_folders
from spamd.sources.owners import owners_of
from tests.support import letter, made_up, mail, near_copy

BOB, CAROL = "bob@example.com", "carol@example.com"
RECEIVED = "Received: by mx.example.com; 1 Jan 2027 00:00:00 +0000\n"


def account(path, heads=("",), junk=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    inbox = mailbox.Maildir(path)
    for seed, head in enumerate(heads):
        inbox.add(head.encode() + made_up(False, seed))
    folder = inbox.add_folder("Junk")
    for seed in range(junk):
        folder.add(made_up(True, seed))
    return folder


def delivered(*addresses):
    return [f"Return-Path: <ann@example.org>\nDelivered-To: {one}\n{RECEIVED}" for one in addresses]


def owners(site, *options):
    return {row["user"] for row in json.loads(site.run("feedback", "list", "--json", *options))}


@pytest.mark.parametrize(
    ("path", "heads", "owner"),
    [
        ("home/bob/Maildir", [""], "bob"),
        ("home/john.doe/mail", [""], "john.doe"),
        ("home/bob/Maildir", delivered(BOB), BOB),
        ("vmail/example.com/bob", delivered("old@example.net"), BOB),
        ("vmail/example.com/bob/Maildir", [""], BOB),
        ("vmail/bob@example.com", [""], BOB),
        ("vmail/bob", [""], "bob"),
        ("copy", delivered(BOB, BOB, BOB, CAROL), BOB),
        ("copy", [f"Envelope-to: {BOB}\n{RECEIVED}"], BOB),
        ("copy", delivered(BOB, CAROL), ""),
        ("copy", [f"{RECEIVED}Delivered-To: {CAROL}\n"], ""),  # the sender wrote it
        ("home/john.doe/copy", [""], ""),
        ("backup/bob/Maildir", [""], "bob"),  # to whom its mail is addressed
        ("backup/Maildir", [""], ""),
        ("maildir/copy", [""], ""),
    ],
)
def test_the_owner_is_told_by_the_path_or_the_delivery_headers(tmp_path, path, heads, owner):
    account(tmp_path / path, heads)
    messages = [one for folder in local_folders(tmp_path / path, print) for one in folder.messages]
    assert set(owners_of(messages, str, tmp_path / path)) == {owner}


def test_somebodys_account_makes_the_model_ready_binds_only_them_and_can_be_forgotten(site):
    junk = account(site.folder / "bob/Maildir", delivered(BOB) * 60, junk=20)
    junk.add(mail(letter(1)))
    asked = site.attempt("train", "bob/Maildir")
    assert f"will be labels for {BOB}." in asked.stdout and "Learn these?" in asked.stderr
    said = site.run("train", "bob/Maildir", "--yes")
    assert f"They are labels for {BOB}." in said and "is ready" in said
    assert site.check(mail(letter(1)), BOB)["verdict"] == "spam"
    assert site.check(mail(near_copy(letter(1))), CAROL)["reason"] != "near-copy"
    assert "Forgot 81 labels" in site.run("forget", "--user", BOB, "--yes")


def test_ones_own_maildir_is_ones_own(site):
    account(site.folder / "elsewhere/Maildir")
    site.env |= {"HOME": str(site.folder / "elsewhere"), "LOGNAME": "bob"}
    site.env["SPAMD_USERS__DEFAULT_DOMAIN"] = "example.com"
    site.run("train", "elsewhere/Maildir", "--yes")
    assert owners(site) == {BOB}


@pytest.mark.parametrize(
    "arguments",
    [["vmail", "--yes"], ["--spam", "vmail/example.com/bob/.Junk", "vmail/example.com/carol/.Junk/new"]],
)
def test_several_accounts_at_once_are_each_their_owners(site, arguments):
    for name in "bob", "carol":
        account(site.folder / "vmail/example.com" / name)
    said = site.run("train", *arguments)
    assert owners(site) == {BOB, CAROL} and BOB in said and CAROL in said


def test_several_owners_are_named_in_a_plain_list(site):
    for name in "ann", "bob", "carol":
        account(site.folder / "vmail/example.com" / name)
    site.env["SPAMD_USERS__DOMAINS"] = "example.net"
    assert f"does not cover ann@example.com, {BOB} and {CAROL}." in site.attempt("train", "vmail").stdout


def test_an_account_of_nobody_in_particular_needs_user_or_site(site):
    account(site.folder / "copy")
    refused = site.attempt("train", "copy", "--yes")
    assert refused.returncode == 1 and "--user ADDRESS, or use --site" in refused.stderr
    assert owners(site) == set()
    assert "the administrator's" in site.run("train", "copy", "--site", "--yes")
    assert f"labels for {CAROL}" in site.run("train", "copy", "--user", CAROL, "--yes")
    assert (owners(site), owners(site, "--site")) == ({"", CAROL}, {""})
    assert "Forgot 2 labels" in site.run("forget", "--site", "--yes")
    assert owners(site) == {CAROL}


def test_loose_mail_is_the_administrators_and_says_so(site):
    (site.folder / "a.eml").write_bytes(delivered(BOB)[0].encode() + made_up(True, 1))
    (site.folder / "index").write_text("ham a.eml\n")
    for command in ["train", "--spam", "a.eml"], ["train", "--index", "index"], ["mark", "spam", "a.eml"]:
        assert "for the whole site, as the administrator's" in site.run(*command)
    assert owners(site) == {""}


@pytest.mark.parametrize(
    "command", [["train", "--ham", "-"], ["mark", "ham", "-"], ["forget"], ["feedback", "list"]], ids=" ".join
)
def test_an_empty_user_is_never_the_site(site, command):
    site.mark("spam", raw := mail(letter(1)))
    for options in ["--user", ""], ["--user", " "], ["--user", BOB, "--site"]:
        done = site.attempt(*command, *options, "--yes", stdin=raw)
        assert done.returncode == 2 and "--site" in done.stderr
    assert [row["label"] for row in json.loads(site.run("feedback", "list", "--json"))] == ["spam"]


def test_several_places_are_trained_together_but_not_an_inbox_that_collects_spam(site):
    for path in "home/ann/Maildir", "vmail/example.com/bob", "vmail/example.com/spam":
        account(site.folder / path)
    done = site.attempt("train", "home/ann/Maildir", "vmail", "missing", "--yes")
    assert owners(site) == {"ann", BOB}
    assert "left out spam@example.com" in done.stderr
    assert done.returncode == 1 and "were not read: missing" in done.stderr


def test_training_warns_of_ham_that_is_unlike_real_mail(site):
    account(site.folder / "vmail/example.com/bob", [""] * 60, junk=20)
    assert "the ham is unlike the mail that arrives" in site.attempt("train", "vmail", "--yes").stderr


def test_a_leavers_mail_goes_neither_to_their_successor_nor_back_in_after_an_erasure(site):
    for name in ("bob", "carol", "fred"):
        account(site.folder / "vmail/example.com" / name)
    (site.folder / "aliases").write_text(f"fred@example.com {CAROL}\n")
    site.env["SPAMD_USERS__ALIAS_FILE"] = "aliases"
    assert (
        f"left out fred@example.com: its mail now goes to {CAROL}"
        in site.attempt("train", "vmail", "--yes").stderr
    )
    assert "identities" not in site.run("erase", BOB, "--yes")
    done = site.attempt("train", "vmail", "--yes")
    assert done.returncode == 0 and f"left out {BOB}: it was erased" in done.stderr
    assert owners(site) == {CAROL}
    site.run("train", *(f"vmail/example.com/{name}" for name in ("bob", "carol", "fred")), "--yes")
    assert owners(site) == {CAROL}
    assert "it was erased" in site.attempt("train", "vmail", "--site").stderr
    assert "several people's accounts" in site.attempt("train", "vmail", "--user", CAROL, "--yes").stderr


def test_explain_and_check_agree_behind_a_catch_all(site):
    (site.folder / "aliases").write_text(f"@example.com {BOB}")
    site.env |= {"SPAMD_USERS__ALIAS_FILE": "aliases", "SPAMD_USERS__MAILBOXES": BOB}
    site.mark("spam", raw := mail(letter(1)), BOB)
    for command in ("check", "explain"):
        assert site.run(command, "--user", "anybody@example.com", "-", stdin=raw).startswith("spam")
