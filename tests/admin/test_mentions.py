"""Which text names a person, and what is left of other people's labels."""

import pytest

from spamd.admin.mentions import Person, label_without, row_without
from spamd.config.users import Users
from spamd.mailboxes import Mailboxes
from spamd.records import SITE, Label, Source
from tests.support import evidence_of, letter, mail

BOB = "bob@example.com"


def person(user=BOB, **users):
    return Person(user, Mailboxes(Users(**users), {"alias": [f"robert@shop.test {BOB}"]}))


@pytest.mark.parametrize(
    "text",
    [
        "<BOB@Example.COM>",
        "write to bob@example.com.",
        "'bob+shop@example.com'",
        "mailto:robert@shop.test",
        "list.test/off?who=bob%40example.com&x=1",
        "list.test/go?to=x%3Dbob%40example.com",
        "news-bounces+bob=example.com@list.test",
        "<200208221300.bob@example.com>",
    ],
)
def test_an_address_is_erased_however_it_is_written(text):
    left = person().without(text).lower()
    assert "[erased]" in left and "bob" not in left and "robert" not in left


@pytest.mark.parametrize(
    "text",
    [
        *(f"{start}bob@example.com" for start in ("jim", "jim.", "jim-", "jim+", "o'")),
        *(f"bob@example.com{end}" for end in (".au", "pany.org", "-x.org")),
        "bobby@example.com",
        "bob@shop.test",
        "bob",
    ],
)
def test_another_persons_address_stays(text):
    assert person().without(text) == text


def test_a_mailbox_that_looks_like_a_tagged_address_is_another_person():
    mary = person("mary@example.com", delimiter="-", mailboxes=["mary-ann@example.com"])
    assert (
        mary.without("mary-ann@example.com mary-x@example.com") == "mary-ann@example.com [erased]@example.com"
    )


def test_a_bare_login_is_no_word_to_erase():
    assert person("bob").without("bob @ the bob@example.org") == "bob @ the bob@example.org"


def test_an_address_that_json_has_escaped_is_erased():
    row = {"arrival": '{"sender": "j\\u00f6rg@example.com"}', "subject": "[1]"}
    assert row_without(person("jörg@example.com"), row) == {"arrival": '{"sender": "[erased]@example.com"}'}


def erased(raw, mailbox="carol@example.com", spam=True, source=Source.MARK):
    label = Label.of(evidence_of(raw), mailbox, spam, source, 0)
    return label_without(person(), label, label.evidence(), was_theirs=False)


def test_a_label_loses_the_name_beside_the_address_and_keeps_the_others():
    new, is_clean = erased(mail(letter(1), "Lunch", to=f'Al <al@x.test>, "Smith, Bob" <{BOB}>, cy@x.test'))
    assert new.excerpt.headers["to"] == "Al <al@x.test>, <[erased]@example.com>, cy@x.test"
    assert is_clean and new.subject == "Lunch"


def test_the_administrators_label_of_their_mail_loses_its_subject():
    assert erased(mail(letter(1), "Lunch"), SITE, source=Source.TRAIN)[0].subject == ""
    assert erased(mail(letter(1), "Lunch", to="al@x.test"), SITE)[0].subject == "Lunch"


def test_a_report_that_is_little_but_the_address_keeps_its_wording():
    new, is_clean = erased(mail(f"Is {BOB} you?", "Hi"))
    assert not is_clean and BOB in new.excerpt.text and BOB not in new.excerpt.headers["to"]


def test_a_report_that_stops_their_mailings_keeps_the_sender():
    new, is_clean = erased(mail(f"{letter(1)} To unsubscribe, answer.", sender=BOB, to="al@x.test"))
    assert not is_clean and new.sender == BOB
