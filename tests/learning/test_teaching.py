import shutil
import time

import pytest

from spamd.cache import profiles
from spamd.checks.recall import recall_one
from spamd.learning import influence, learner
from spamd.learning.labels import add, forget
from spamd.learning.learner import catch_up
from spamd.mail.message import read_message
from spamd.records import Label, Selection, Source
from spamd.store import labels
from tests.judging.notices import proven
from tests.support import letter, made_up, mail, near_copy

PROBES = [made_up(spam, seed) for spam in (False, True) for seed in (997, 998)] + [mail(letter(5))]


def scores(spamd):
    return [spamd.verdict(raw, user).probability for raw in PROBES for user in ("", "bob")]


def test_marking_twice_changes_nothing(spamd):
    assert spamd.mark("spam", mail(letter(1)), "bob").is_new
    assert not spamd.mark("spam", b"Delivered-To: bob\r\n" + mail(letter(1)), "BOB").is_new
    assert spamd.node.model.classifier.totals[:2] == (0, 1)


def test_a_flipped_label_replaces_the_old_one(spamd):
    spamd.mark("spam", mail(letter(1)), "bob")
    spamd.mark("ham", mail(letter(1)), "bob")
    assert [label.spam for label in labels.newest(spamd.node.database, Selection(), 10)] == [False]
    assert spamd.node.model.classifier.totals[:2] == (1, 0)


def test_deleted_model_files_come_back_the_same(spamd):
    spamd.train()
    for seed in range(6):
        spamd.mark("spam", mail(letter(seed)), "bob")
    before = scores(spamd)
    shutil.rmtree(spamd.node.settings.state_dir / "model")
    catch_up(spamd.node)
    assert scores(spamd) == before


def test_forgetting_a_user_gives_the_scores_of_a_site_that_never_knew_them(spamd):
    spamd.train()
    before = scores(spamd)
    for seed in range(6):
        spamd.mark("spam", mail(letter(seed)), "mallory")
    assert scores(spamd) != before
    assert forget(spamd.node, Selection("mallory@example.com")) == 6
    assert scores(spamd) == before


def test_forgetting_erases_the_text(spamd):
    spamd.mark("spam", mail(letter(1), subject="Xyzzy secret"), "bob")
    forget(spamd.node, Selection("bob@example.com"))
    files = [path for path in spamd.node.settings.state_dir.rglob("*") if path.is_file()]
    assert len(files) > 2
    assert not any(b"Xyzzy" in path.read_bytes() for path in files)


def test_a_changed_mind_is_applied_in_place_and_rebuilt_later(spamd, monkeypatch):
    spamd.train()
    folder = spamd.node.model.folder
    for label in ("spam", "ham"):
        spamd.mark(label, mail(letter(1)))
    assert spamd.says(mail(near_copy(letter(1))), "bob") == ("ham", "near-copy")
    assert spamd.node.model.folder == folder and spamd.node.model.classifier.is_sound()
    later = time.time() + learner.REPLACED_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    catch_up(spamd.node)
    assert spamd.node.model.folder != folder and not spamd.node.model.rebuild_at


def test_a_report_against_a_confident_site_stays_personal_until_three_users_agree(spamd):
    spamd.train()
    text = read_message(made_up(False, 999)).excerpt.text
    for seed, user in enumerate(("bob", "bob", "carol", "carol")):
        spamd.mark("spam", mail(near_copy(text, seed)), user)
    assert spamd.node.model.classifier.totals.spam == 40
    spamd.mark("spam", mail(near_copy(text, 9)), "dave")
    assert spamd.node.model.classifier.totals.spam == 41


def test_a_user_whom_the_site_keeps_disputing_teaches_it_no_spam(spamd):
    spamd.train()
    for seed in range(8):
        spamd.mark("spam", made_up(False, 900 + seed), "bob")
    spamd.mark("spam", mail(letter(1)), "bob")
    assert spamd.node.model.classifier.totals.spam == 40
    spamd.mark("spam", mail(letter(1)), "carol")
    assert spamd.node.model.classifier.totals.spam == 41


def test_the_copies_of_one_campaign_teach_the_site_once(spamd):
    spamd.train()
    for seed in range(30):
        spamd.mark("spam", mail(near_copy(letter(1), seed)), f"user{seed}")
    assert spamd.node.model.classifier.totals.spam == 41


def test_one_users_weight_on_the_site_is_capped_each_day(spamd, monkeypatch):
    monkeypatch.setattr(influence, "DAILY_INFLUENCE", 0.2)
    spamd.train()
    for seed in range(20):
        spamd.mark("spam", mail(letter(seed)), "bob")
    assert 40 < spamd.node.model.classifier.totals.spam < 50
    assert spamd.says(mail(near_copy(letter(19))), "bob") == ("spam", "near-copy")


def test_a_users_reports_are_bounded_and_bulk_training_never_pushes_a_mark_out(spamd, monkeypatch):
    monkeypatch.setattr(profiles, "LABELS_OF_A_KIND", 10)
    spamd.mark("spam", mail(letter(1)))
    spamd.train()
    assert len(spamd.node.model.profiles.get("").labels) == 11
    assert spamd.says(mail(near_copy(letter(1)))) == ("spam", "near-copy")


@pytest.mark.parametrize(("domains", "is_caught"), [(["pay"] * 4, False), ("abcd", True)])
def test_a_notice_teaches_the_site_only_as_a_campaign_of_several_senders(spamd, domains, is_caught):
    *reported, later = (
        proven(mail(near_copy(letter(1), seed), "Your invoice", f"x@{name}.example"))
        for seed, name in enumerate(domains)
    )
    spamd.train()
    for user, raw in zip(("ann", "bob", "cy"), reported, strict=True):
        assert spamd.verdict(later, "dave").category == "ham"
        spamd.mark("spam", raw, user)
    assert (spamd.verdict(later, "dave").category != "ham") == is_caught


def test_a_first_account_teaches_the_site_and_a_later_ones_junk_does_not_bind_the_others(spamd):
    def train(user, mail_of_both):
        found = ((spam, recall_one(spamd.node, proven(raw))) for spam, raw in mail_of_both)
        add(spamd.node, [Label.of(evidence, user, spam, Source.TRAIN, 0) for spam, evidence in found])

    train("ann", [(seed % 2 == 1, made_up(seed % 2 == 1, seed)) for seed in range(140)])
    train("ann", [(True, mail(letter(1), sender="x@pest.example"))])
    assert spamd.node.model.classifier.totals.spam > 70
    before = spamd.node.model.classifier.totals
    train("bob", [(True, mail(letter(seed), sender="news@shop.example")) for seed in range(2, 9)])
    assert spamd.node.model.classifier.totals == before


def train_as(spamd, user, spam, *raws):
    """Gives how many of them taught the site."""
    before = sum(spamd.node.model.classifier.totals[:2])
    add(spamd.node, [Label.of(recall_one(spamd.node, raw), user, spam, Source.TRAIN, 0) for raw in raws])
    return round(sum(spamd.node.model.classifier.totals[:2]) - before)


@pytest.fixture
def whole_site(spamd):
    for seed in range(180):
        train_as(spamd, f"user{seed % 3}", seed % 2 == 1, made_up(seed % 2 == 1, seed))
    return spamd


def test_once_three_accounts_are_trained_proven_spam_in_one_junk_teaches_the_site(whole_site):
    assert train_as(whole_site, "bob", True, proven(mail(letter(1), sender="news@shop.example"))) == 1


def test_a_message_that_went_to_many_accounts_teaches_the_site_once(whole_site):
    for spam in False, True:
        assert sum(train_as(whole_site, f"reader{at}", spam, made_up(spam, 900)) for at in range(9)) == 1


def test_spam_that_lies_in_an_inbox_teaches_no_ham_but_a_suspect_receipt_does(whole_site):
    assert train_as(whole_site, "bob@example.com", False, missed := made_up(True, 900)) == 0
    assert whole_site.verdict(missed, "bob@example.com").category == "ham"
    receipt = made_up(True, 901).replace(b"Subject: ", b"Subject: Your receipt ")
    assert train_as(whole_site, "bob", False, receipt) == 1
