import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

from spamd import StoreError
from spamd.learning import labels
from spamd.learning.labels import report
from spamd.model.clustering import cluster, sketch
from spamd.model.neighbours import overlap
from spamd.model.tokens import vectorise
from spamd.quarantine import campaigns
from spamd.quarantine.hold import complete_older
from spamd.records import Selection, Source
from spamd.store import held
from tests.mail.attachments.files import encoded, mail_with, poster
from tests.store.databases import remove_held, sql
from tests.support import letter, mail, near_copy
from tests.web.rows import BOB, EVE, hold, reports, undo


def points(seed):
    chance = np.random.default_rng(seed)
    return chance.normal(size=(6, 12))[chance.integers(6, size=80)] + chance.normal(0, 0.7, (80, 12))


@pytest.mark.parametrize("seed", range(5))
def test_without_labels_it_is_average_linkage(seed):
    reference = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=0.4)
    numbers = reference.fit_predict(points(seed))
    expected = sorted(np.flatnonzero(numbers == number).tolist() for number in set(numbers))
    assert cluster(points(seed), [None] * 80, 0.6) == expected


@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_holds_both_labels(seed):
    labels = [True, False, None, None] * 20
    clusters = cluster(points(seed), labels, 0.6)
    assert sorted(row for rows in clusters for row in rows) == list(range(80))
    assert len(clusters) < 40
    assert not any({True, False} <= {labels[row] for row in rows} for rows in clusters)


def test_identical_messages_with_opposite_labels_stay_apart():
    clusters = cluster(np.ones((50, 4)), [True, False] + [None] * 48, 0.6)
    assert [rows[0] for rows in clusters] == [0, 1]


def test_sketches_keep_the_cosine():
    for seed in range(20):
        text = letter(seed, 20 + 40 * seed)
        ids = [vectorise(text=each).wording for each in (text, near_copy(text))]
        one, other = (sketch(each).astype(float) for each in ids)
        assert one @ other / np.sqrt((one @ one) * (other @ other)) == pytest.approx(overlap(*ids), abs=0.06)


def found(node, mailbox=BOB):
    return campaigns.describe(node, mailbox, campaigns.sizes(node, mailbox), 1000)


def groups(node, mailbox=BOB):
    return sorted(sorted(claim.id for claim in campaign.members) for campaign in found(node, mailbox))


def copies(node, number, mailbox=BOB, seed=1):
    return [hold(node, mail(near_copy(letter(seed), n), f"Copy {n}"), mailbox) for n in range(number)]


def form_of(page):
    """The hidden fields of the first campaign."""
    form = re.search('<form class="card campaign".*?</form>', page.text, re.DOTALL)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="(\w+)"', form))


def test_near_copies_are_grouped_and_take_a_suggestion_from_the_mailboxs_own_reports(either_database, node):
    expected = [copies(node, size, seed=size) for size in (4, 3, 2)]
    for raw in (mail(letter("alone")), mail("Hi"), mail("Ho"), b"", b""):
        hold(node, raw, BOB)
    for size, mailbox, spam in ((4, BOB, True), (3, BOB, False), (2, EVE, True)):
        report(node, mail(letter(size)), mailbox, spam=spam, source=Source.WEB)
    assert groups(node) == expected
    assert [campaign.spam for campaign in found(node)] == [True, False, None]
    assert found(node, EVE) == []


def test_copies_that_come_at_once_are_one_campaign(either_database, node):
    with ThreadPoolExecutor(4) as pool:
        ids = pool.map(lambda n: hold(node, mail(near_copy(letter(1), n)), BOB), range(8))
    assert groups(node) == [sorted(ids)]


def test_a_campaign_outlives_its_first_message(either_database, node):
    first, second = copies(node, 2)
    remove_held(node.database, first)
    third = hold(node, mail(near_copy(letter(1), 7)), BOB)
    assert groups(node) == [[second, third]]
    for each in (second, third):
        remove_held(node.database, each)
    again = copies(node, 2)
    assert groups(node) == [again]


def test_an_authenticated_sender_is_not_mixed_with_its_imitators(node):
    def notice(sender, authenticated):
        return hold(node, mail(letter(1), "Your account", sender), BOB, authenticated=authenticated)

    forged = [notice(sender, False) for sender in ("alerts@bank.example", "x@pest.example")]
    real = [notice(sender, True) for sender in ("alerts@bank.example", "news@bank.example")]
    notice("alerts@tenant.bank.example", True)
    notice("alerts@bank-secure.example", True)
    report(node, mail(letter(1), "Your account", "y@pest.example"), BOB, spam=True, source=Source.WEB)
    assert groups(node) == [forged, real]
    assert {one.members[0].id: one.spam for one in found(node)} == {forged[-1]: True, real[-1]: None}


def pictured(seed, copy):
    picture = poster(seed).resize((600 - 9 * copy, 400 - 6 * copy))
    data = encoded(picture, "JPEG", quality=90 - 10 * copy)
    return mail_with((f"{copy}.jpg", data), subject=letter(f"{seed} {copy}", 9), inline=True)


def remote(seed, copy):
    source = f"https://img{seed}.example/{copy}/offer{seed}.png?reader={copy}"
    return f'Subject: {letter(f"{seed} {copy}", 9)}\nContent-Type: text/html\n\n<img src="{source}">'.encode()


def short(seed, copy):
    text = ("Are you free today?", "Your parcel {} waits: https://{}.example/p")[seed]
    return mail(text.format(copy, letter(copy, 1)), f"{letter(seed, 2)} {copy}")


def only_a_link(seed, copy):
    return mail(f"https://site{seed}.example/{copy}", "")


def under_a_banner(seed, copy):
    banner = (
        "CAUTION: This email originated from outside of the organization. Do not click links or open "
        "attachments unless you recognize the sender and know the content is safe."
    )
    return mail(f"{banner}\n\n{letter(seed, 7)} {copy}")


@pytest.mark.parametrize("make", [pictured, remote, short, only_a_link, under_a_banner])
def test_mail_with_few_words_is_grouped_by_what_it_has(node, make):
    expected = [[hold(node, make(seed, copy), BOB) for copy in range(3)] for seed in range(2)]
    assert groups(node) == expected


def test_one_click_covers_hundreds_of_copies_but_for_those_left_out_and_those_not_yet_seen(web):
    ids, client = copies(web.node, 520), web.pages(BOB)
    others = [hold(web.node, mail(letter(2)), BOB), hold(web.node, mail(letter(1)), EVE)]
    page = client.get("campaigns")
    assert "Show all 520" in page.text
    later = hold(web.node, mail(letter(1)), BOB)
    last_part = client.get("campaign", params=form_of(page) | {"part": 11, "out": ids[-1]})
    assert f'name="out" value="{ids[0]}"' in last_part.text
    assert f'type="hidden" name="out" value="{ids[-1]}"' in last_part.text

    done = client.post("spam", data=form_of(page) | {"out": [ids[0], ids[-1]]})
    assert "Moved 518 messages" in done.text
    assert {claim.id for claim in held.listing(web.node.database)} == {ids[0], ids[-1], later, *others}
    assert reports(web.node) == [(BOB, True)]
    assert "Brought back 518 messages" in undo(client, done).text
    assert (held.count(web.node.database), reports(web.node)) == (523, [])


def test_the_administrators_click_teaches_each_mailbox_and_the_site_once(make_web, site):
    site.train()
    web, mailboxes = make_web(), [f"user{number}@example.com" for number in range(8)]
    for mailbox in mailboxes:
        copies(web.node, 2, mailbox)
    client, before = web.pages(), sum(web.node.model.classifier.totals[:2])
    client.post("spam", data=form_of(client.get("campaigns")))
    given = labels.newest(web.node, Selection(), 9)[:8]
    assert sorted(label.mailbox for label in given) == mailboxes
    assert sorted(label.source for label in given) == [Source.ADMIN] + [Source.CAMPAIGN] * 7
    assert sum(web.node.model.classifier.totals[:2]) == before + 1
    for mailbox in mailboxes:
        answer = web.api(mailbox).post("/api/check", content=mail(near_copy(letter(1), 9)))
        assert answer.json()["reason"] == "near-copy"


def test_mail_from_before_an_upgrade_gets_its_campaign_and_its_senders_name(either_database, site, node):
    ids = [hold(node, mail(near_copy(letter(1), n), sender="Ann Lee <a@example.org>"), BOB) for n in range(3)]
    sql(site, "UPDATE held SET campaign = '', sender_name = ''")
    sql(site, "DELETE FROM campaign_keys")
    assert groups(node) == []
    complete_older(node, 60)
    assert groups(node) == [ids]
    assert {claim.sender_name for claim in held.listing(node.database)} == {"Ann Lee"}


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (2, 0, 1)])
def test_a_campaigns_label_goes_with_the_last_copy_that_is_brought_back(web, order):
    ids, client = (
        [hold(web.node, mail(near_copy(letter(1), n), f"{n}"), BOB) for n in range(3)],
        web.pages(BOB),
    )
    web.pages().post("spam", data={"ids": ids})
    for done, number in enumerate(order, 1):
        client.post("restore", data={"ids": ids[number]})
        given = [one for one in labels.newest(web.node, Selection(), 9) if one.mailbox == BOB]
        expected = [(f"{max(order[done:])}", True, Source.ADMIN)] if order[done:] else []
        assert [(one.subject, one.spam, one.source) for one in given] == expected


def test_undo_takes_back_a_label_that_has_passed_to_another_copy(either_database, web):
    ids, client = [hold(web.node, mail(near_copy(letter(1), n)), BOB) for n in range(3)], web.pages(BOB)
    hidden = client.post("spam", data={"ids": ids})
    client.post("restore", data={"ids": ids[2]})
    assert reports(web.node) == [(BOB, True)]
    undo(client, hidden)
    assert reports(web.node) == []


def test_older_mail_is_completed_a_part_at_a_time_and_never_without_its_decision(site, node, monkeypatch):
    def fail(*_, **__):
        raise StoreError("the database is away")

    for number in range(2):
        hold(node, mail(letter(number)), BOB, authenticated=True)
    sql(site, "UPDATE held SET campaign = '', authenticated = false")
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(type(node), "query", fail)
        complete_older(node, 60)
    for left in (1, 0):
        complete_older(node, 0)
        assert len(held.without_campaign(node.database, 9)) == left
    assert all(claim.authenticated for claim in held.listing(node.database))


@pytest.mark.parametrize("text", ["Sent from my iPhone", "Please find the document attached, thank you."])
def test_a_stock_phrase_makes_no_campaign(node, text):
    for subject in ("Mum is in hospital", "Cheap pills"):
        hold(node, mail(text, subject), BOB)
    files = [("contract.bin", b"a" * 999), ("prize.bin", b"zq" * 99), ("prize.bin", b"zq" * 99)]
    ids = [hold(node, mail_with(file, text=text), BOB) for file in files]
    assert groups(node) == [ids[1:]]


def test_a_click_leaves_a_copy_that_was_brought_back_after_the_page_was_shown(either_database, web):
    ids, client = copies(web.node, 4), web.pages(BOB)
    client.post("spam", data={"ids": ids[:2]})
    client.post("restore", data={"ids": ids[1]})
    form = form_of(client.get("campaigns"))
    client.post("restore", data={"ids": ids[0]})
    assert "Moved 3 messages" in client.post("spam", data=form_of(client.get("campaign", params=form))).text
    assert [claim.id for claim in held.listing(web.node.database)] == ids[:1]
