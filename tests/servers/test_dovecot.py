"""Which move teaches what. A move succeeds whatever its hook does, so these ask spamd what it knows."""

import pytest

from tests.servers.mail_servers import BOB, CAROL, program, run
from tests.support import letter, mail

pytestmark = pytest.mark.servers

# In IMAP's own encoding. Oubliette has the \Trash flag.
TRASH = [
    "Trash",
    "Oubliette",
    "Deleted Items",
    "Gel&APY-schte Elemente",
    "&BBoEPgRABDcEOAQ9BDA-",
    "&MLQw33ux-",
    "Bin",
]


@pytest.fixture
def lesson(site):
    """What a user has taught about this message, if anything."""

    def ask(raw, user=BOB):
        spamc = [program("spamc"), "-d", "127.0.0.1", "-p", str(site.ports["spamc"]), "-s", "9999999", "-x"]
        report = run(*spamc, "-R", "-u", user, input=raw).decode().splitlines()[1]
        return report.partition(";")[0] if "reason=near-copy" in report else None

    site.start()
    return ask


def test_each_move_out_of_junk_teaches_ham_or_nothing(lab, lesson):
    dovecot = lab.dovecot()
    taught = dict.fromkeys([*TRASH, "Spam"], "spam") | dict.fromkeys(["INBOX", "Archive", "Robin"], "ham")
    for folder, expected in taught.items():
        raw = mail(letter(folder))
        dovecot.append(BOB, "Junk", raw)
        assert lesson(raw) == "spam"
        dovecot.move_newest(BOB, "Junk", folder)
        assert lesson(raw) == expected, folder
        assert dovecot.messages(BOB, folder) == [raw]
    assert dovecot.messages(BOB, "Junk") == []
    assert "Error" not in dovecot.log


def test_an_upload_to_the_inbox_teaches_only_if_spamd_had_tagged_it(lab, lesson):
    dovecot = lab.dovecot()
    migrated = mail(letter(1), X_Spam_Flag="YES")
    rescued = mail(letter(2), X_Spam_Flag="YES", X_Spamd_Verdict="spam; probability=0.9990")
    dovecot.append(BOB, "INBOX", migrated), dovecot.append(BOB, "INBOX", rescued)
    dovecot.move_newest(BOB, "INBOX", "Trash")
    assert (lesson(migrated), lesson(rescued)) == (None, "ham")


def test_a_large_message_in_a_junk_folder_of_another_name_teaches_for_that_user(lab, lesson):
    dovecot = lab.dovecot("--junk-folder", "Junk E-mail")
    raw = mail(letter(3, length=150_000))
    dovecot.append(BOB, "INBOX", raw)
    dovecot.move_newest(BOB, "INBOX", "Junk E-mail")
    assert (lesson(raw), lesson(raw, CAROL)) == ("spam", None)


def test_moving_works_while_spamd_is_down(lab):
    dovecot = lab.dovecot()
    dovecot.append(BOB, "INBOX", mail("Hello"))
    dovecot.move_newest(BOB, "INBOX", "Junk")
    assert dovecot.counts(BOB) == (0, 1)


def test_train_reads_a_whole_imap_account_and_can_be_run_again(lab, site):
    site.start()
    dovecot = lab.dovecot()
    with dovecot.imap(BOB) as client:
        client.create("Sent"), client.create("Trash")
    for seed, folder in enumerate(["INBOX"] * 25 + ["Sent", "Trash", "Junk", "Junk"]):
        dovecot.append(BOB, folder, mail(letter(seed)))
    account = f"imap://{BOB}@127.0.0.1:{dovecot.port}"

    site.env["IMAP_PASSWORD"] = "wrong"
    assert "IMAP at 127.0.0.1 failed" in site.attempt("train", account, "--yes").stderr
    site.env["IMAP_PASSWORD"] = "secret"
    assert "Learned 26 ham and 2 spam" in site.run("train", account, "--yes")
    assert "28 were known already" in site.run("train", account, "--yes")
    with dovecot.imap(BOB) as client:
        assert client.search(None, "SEEN")[1] == [b""]
