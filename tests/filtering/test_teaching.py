import shutil

from spamd.cache import profiles
from spamd.learning import teaching
from spamd.learning.labels import forget
from spamd.mail.message import read_message
from spamd.store import labels
from spamd.store.labels import Selection
from tests.support import letter, made_up, mail, near_copy

PROBES = [made_up(spam, seed) for spam in (False, True) for seed in (997, 998)] + [mail(letter(5))]


def scores(desk):
    return [desk.verdict(raw, user).probability for raw in PROBES for user in ("", "bob")]


def test_marking_twice_changes_nothing(desk):
    assert desk.mark("spam", mail(letter(1)), "bob")
    assert not desk.mark("spam", b"Delivered-To: bob\r\n" + mail(letter(1)), "BOB")
    assert desk.node.model.classifier.totals[:2] == (0, 1)


def test_a_flipped_label_replaces_the_old_one(desk):
    desk.mark("spam", mail(letter(1)), "bob")
    desk.mark("ham", mail(letter(1)), "bob")
    assert [label.spam for label in labels.newest(desk.node.database, Selection(), 10)] == [False]
    assert desk.node.model.classifier.totals[:2] == (1, 0)


def test_deleted_model_files_come_back_the_same(desk):
    desk.train()
    for seed in range(6):
        desk.mark("spam", mail(letter(seed)), "bob")
    before = scores(desk)
    shutil.rmtree(desk.node.settings.state_dir / "model")
    desk.node.catch_up()
    assert scores(desk) == before


def test_forgetting_a_user_gives_the_scores_of_a_site_that_never_knew_them(desk):
    desk.train()
    before = scores(desk)
    for seed in range(6):
        desk.mark("spam", mail(letter(seed)), "mallory")
    assert scores(desk) != before
    assert forget(desk.node, Selection("mallory@example.com")) == 6
    assert scores(desk) == before


def test_forgetting_erases_the_text(desk):
    desk.mark("spam", mail(letter(1), subject="Xyzzy secret"), "bob")
    forget(desk.node, Selection("bob@example.com"))
    files = [path for path in desk.node.settings.state_dir.rglob("*") if path.is_file()]
    assert len(files) > 2
    assert not any(b"Xyzzy" in path.read_bytes() for path in files)


def test_a_report_against_a_confident_site_stays_personal_until_another_user_agrees(desk):
    desk.train()
    text = read_message(made_up(False, 999)).excerpt.text
    for seed in (1, 2):
        desk.mark("spam", mail(near_copy(text, seed)), "bob")
    assert desk.node.model.classifier.totals.spam == 40
    desk.mark("spam", mail(near_copy(text, 3)), "carol")
    assert desk.node.model.classifier.totals.spam == 41


def test_one_users_weight_on_the_site_is_capped_each_day(desk, monkeypatch):
    monkeypatch.setattr(teaching, "DAILY_INFLUENCE", 0.5)
    desk.train()
    for seed in range(20):
        desk.mark("spam", mail(letter(seed)), "bob")
    assert 40 < desk.node.model.classifier.totals.spam < 50
    assert desk.says(mail(near_copy(letter(19))), "bob") == ("spam", "near-copy")


def test_a_users_reports_are_bounded_and_bulk_training_never_pushes_a_mark_out(desk, monkeypatch):
    monkeypatch.setattr(profiles, "REPORTS_PER_MAILBOX", 10)
    desk.mark("spam", mail(letter(1)))
    desk.train()
    assert len(desk.node.model.profiles.get("").reports) == 10
    assert desk.says(mail(near_copy(letter(1)))) == ("spam", "near-copy")
