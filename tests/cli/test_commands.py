"""The commands, run as their user runs them."""

import json
import mailbox
import stat

import pytest

from tests.support import letter, made_up, mail, near_copy, write_corpus


def save(site, name, raw):
    (site.folder / name).parent.mkdir(exist_ok=True)
    (site.folder / name).write_bytes(raw)
    return name


def test_status_and_train_say_how_much_of_which_class_is_missing(site):
    assert "needs 50 more ham and 10 more spam" in site.run("status")
    assert "needs 45 more ham (" in site.run("train", "--index", write_corpus(site.folder / "few", 5, 20))


def test_training_twice_skips_what_is_known_and_check_lists_every_message_in_order(site):
    index = write_corpus(site.folder / "many", 300, 200)
    assert "Learned 300 ham and 200 spam; 0 were known" in site.run("train", "--index", index)
    assert "Learned 0 ham and 0 spam; 500 were known" in site.run("train", "--index", index)
    listed = [line.split() for line in index.read_text().splitlines()]
    index.unlink()
    lines = [json.loads(line) for line in site.run("check", "--json", "many").splitlines()]
    assert [[line["verdict"], line["path"].removeprefix("many/")] for line in lines] == listed
    assert set(lines[0]) == {"path", "verdict", "probability", "reason", "signals", "signal_details"}


def test_train_takes_sa_learns_habits(site):
    box = mailbox.mbox(site.folder / "box")
    for seed in range(3):
        box.add(made_up(True, seed))
    box.close()
    files = [save(site, f"{seed}.eml", made_up(False, seed)) for seed in range(2)]
    assert "2 ham and 3 spam" in site.run("train", "--spam", "--mbox", "box", "--ham", *files, "-u", "bob")
    assert "0 ham and 1 spam" in site.run("train", "--spam", stdin=made_up(True, 9))
    flipped = site.run("train", "--ham", "box", f"--spam={files[0]}", files[1], "-u", "bob")
    assert "3 ham and 2 spam" in flipped
    assert "5 of them took the place of an earlier label" in flipped


def test_train_finds_its_way_round_a_maildir_and_asks_first(site):
    inbox = mailbox.Maildir(site.folder / "Home")
    inbox.add(made_up(False, 0))
    for seed, name in enumerate(("Junk", "Sent", "Archive.2026", "Trash", "Ind&AOk-sirables"), start=1):
        inbox.add_folder(name).add(made_up(seed in (1, 5), seed))
    refused = site.attempt("train", "Home")
    assert refused.returncode == 1
    assert ["Trash", "1", "(left", "out)"] in [line.split() for line in refused.stdout.splitlines()]
    assert "Learned 3 ham and 2 spam" in site.run("train", "Home", "--site", "--yes")
    assert "is a whole account" in site.attempt("train", "--spam", "Home").stderr


def test_one_bad_file_is_named_and_the_rest_are_done(site):
    save(site, "box/good.eml", made_up(True, 1))
    save(site, "box/packed.eml", b"\x1f\x8b...")
    for command, done in ((("train", "--spam", "box"), "1 spam"), (("check", "box"), "good.eml")):
        result = site.attempt(*command)
        assert (result.returncode, done in result.stdout, "packed.eml is compressed" in result.stderr) == (
            1,
            True,
            True,
        )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("check", "missing.eml"), "cannot read missing.eml"),
        (("mark", "spam", "-"), "standard input is empty"),
        (("mark", "junk", "-"), "'junk' is not one of"),
        (("mark", "spam", "--user=", "-"), "expected one address or login"),
        (("unlist", "never.example"), "is not listed"),
        (("train",), "say what to learn"),
        (("train", "."), "is not a Maildir"),
        (("forget",), "say what to forget"),
        (("forget", "--since", "lately"), "expected a time"),
        (("quarantine", "release", "7"), "no message 7 is held"),
        (("block", "not an address"), "expected an address or a domain"),
        (("thresholds", "--spam", "0.5"), "quarantine at most spam"),
        (("status", "--config", "missing.toml"), "cannot read missing.toml"),
    ],
)
def test_bad_input_gets_a_clear_error(site, arguments, said):
    result = site.attempt(*arguments)
    assert result.returncode != 0
    assert said in result.stderr


def test_feedback_is_listed_and_forgotten_by_message_user_time_and_source(site):
    def listed(*options):
        return [
            (row["user"], row["label"], row["source"])
            for row in json.loads(site.run("feedback", "list", "--json", *options))
        ]

    site.run("train", "--ham", save(site, "ham.eml", mail(letter(0))))
    for seed, user in enumerate(("bob", "bob", "carol"), start=1):
        site.mark("spam", mail(letter(seed)), user)
    assert listed() == [("carol", "spam", "mark"), *[("bob", "spam", "mark")] * 2, ("", "ham", "train")]
    assert site.attempt("forget", "--user", "bob").returncode == 1
    assert "Forgot 1 label." in site.run("forget", "-", stdin=mail(letter(1)))
    assert "Forgot 0 labels" in site.run("forget", "--until", "1h", "--yes")
    assert "Forgot 1 label." in site.run("forget", "--user", "Carol", "--since", "1h", "--yes")
    assert "Forgot 1 label." in site.run("forget", "--source", "train", "--yes")
    assert listed() == [("bob", "spam", "mark")]


def test_lists_and_thresholds_are_managed_per_user(site):
    site.run(
        "block",
        "--user",
        "bob",
        "--file",
        save(site, "list", b"\xef\xbb\xbf*@Example.ORG\r\n\r\nx@y.example\r\n"),
    )
    assert site.check(mail("hi"), "bob")["reason"] == "block-list"
    assert site.check(mail("hi"), "carol")["verdict"] == "ham"
    assert "dns.servers" in site.attempt("allow", "friend.example").stderr
    assert "starts at 0.8 and spam at 0.99" in site.run("thresholds", "--user", "bob", "--quarantine", "0.8")
    site.run("unlist", "--user", "bob", "example.org")
    shown = site.run("preferences", "--user", "bob")
    assert ("x@y.example" in shown, "example.org" in shown, "quarantine 0.8" in shown) == (True, False, True)


def test_explain_shows_the_rule_the_words_and_the_neighbours(site):
    site.train()
    site.mark("spam", mail(f"casino {letter(1)}", subject="Reported"), "bob")
    shown = site.run("explain", "--user", "bob", "-", stdin=mail(near_copy(letter(1)) + " casino"))
    assert "% alike, of mail that this user marked as spam" in shown
    assert "\ncasino " in shown
    assert "Reported" in shown


def test_state_is_owner_only(site):
    site.mark("spam", mail(letter(1)))
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (site.state, *site.state.rglob("*"))}
    assert modes == {0o600, 0o700}
