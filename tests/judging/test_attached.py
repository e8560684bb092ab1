"""What attachments do to a verdict."""

import asyncio

import pytest

from spamd.checks.gather import gather
from spamd.checks.recall import recall_one
from spamd.checks.resolver import Resolver
from spamd.evidence import Evidence
from spamd.judging.grounds import in_words
from spamd.learning import bulk
from spamd.learning.labels import add, forget_message
from spamd.mail.envelope import Envelope
from spamd.mail.message import read_message
from spamd.quarantine.preview import preview
from spamd.records import Label, Source
from spamd.sources.files import Stored
from tests.mail.attachments import files
from tests.mail.attachments.files import LURE, encoded, mail_with, poster
from tests.support import evidence_of, letter, made_up

BOB, COPY = "bob@example.com", ("spam", "near-copy")
TERMS = "terms.pdf", files.pdf(letter(77, 300))


def under_cover(seed, *attached, words=12, **options):
    about = {"text": letter(seed, words), "subject": letter(-seed, 2), "sender": f"s{seed}@example.net"}
    return mail_with(*attached, **about | options)


def words_of(spam, seed, length=60):
    return " ".join(read_message(made_up(spam, seed, length)).excerpt.text.split())


SAME_LURE = {
    "page": (files.page(), files.page(link="https://other.example.net/")),
    "drawing": (files.svg(), files.svg(link="https://other.example.net/")),
    "PDF": (files.pdf(), files.pdf(link="https://other.example.net/")),
    "PDF with another name in it": tuple(files.pdf(f"Dear {name}, {letter(5)}") for name in ("Bob", "Eve")),
    "invitation": (files.invitation(), files.invitation(link="https://other.example.net/")),
    "mail": (mail_with(text=LURE), mail_with(text=LURE, sender="eve@example.net")),
    "another format": (files.pdf(), files.docx()),
    "encrypted": (files.locked_pdf(), files.locked_pdf()),
    "picture": (encoded(poster(1)), encoded(poster(1).resize((540, 360)), "JPEG", quality=60)),
}


@pytest.mark.parametrize("words", [0, 12, 200])
@pytest.mark.parametrize("name", SAME_LURE)
def test_the_same_lure_under_a_new_cover_is_a_near_copy(spamd, name, words):
    first, second = SAME_LURE[name]
    spamd.mark("spam", under_cover(1, ("one", first), words=words), BOB)
    following = under_cover(2, ("two", second), words=words)
    assert spamd.says(following, BOB) == COPY
    assert "same file" in " ".join(in_words(spamd.explain(following, BOB).verdict))
    assert spamd.says(following, "carol@example.com") != COPY


def test_spam_that_is_only_a_picture_is_caught_until_its_report_is_undone(spamd):
    spamd.train().mark("spam", first := under_cover(1, ("a", encoded(poster(1))), words=0, inline=True), BOB)
    following = under_cover(2, ("b", encoded(poster(1)) + b"\0"), text=words_of(False, 500), inline=True)
    assert spamd.says(following, BOB) == COPY
    assert spamd.says(under_cover(3, ("c", encoded(poster(2))), words=0, inline=True), BOB) != COPY
    forget_message(spamd.node, first, BOB)
    assert spamd.says(following, BOB) != COPY


def test_one_qr_code_is_not_another(spamd):
    spamd.mark("spam", under_cover(1, ("a", encoded(files.qr_code("https://example.net/1", 10)))), BOB)
    assert spamd.says(under_cover(2, ("a", encoded(files.qr_code("https://example.net/2", 10)))), BOB) != COPY


def test_decoys_do_not_hide_a_reported_file(spamd):
    spamd.mark("spam", under_cover(1, ("a", files.pdf())), BOB)
    decoys = [(f"{seed}", files.slow_pdf(seed)) for seed in range(4)]
    assert spamd.says(under_cover(2, *decoys, ("a", files.pdf())), BOB) == COPY


SHARED = {
    "logo": (encoded(poster(1, (180, 180))), 8),
    "banner": (encoded(poster(1, (600, 150))), 8),
    "large letterhead": (encoded(poster(1, (800, 800))), 80),
    "drawn logo": (files.svg("Example Ltd"), 8),
    "footer": (letter(3, 40).encode(), 15),
    "pixel": (encoded(poster(1, (1, 1)), "GIF"), 0),
    "card": (f"BEGIN:VCARD\nVERSION:4.0\nNOTE:{letter(3)}\nEND:VCARD\n".encode(), 0),
    "PGP": (f"-----BEGIN PGP SIGNATURE-----\n\n{letter(3)}\n-----END PGP SIGNATURE-----\n".encode(), 0),
    "S/MIME": (
        bytes.fromhex("3080 06092a864886f70d010702 a080 3080 020101 3100 300b 06092a864886f70d010701") * 9,
        0,
    ),
}


@pytest.mark.parametrize("name", SHARED)
def test_what_goes_with_any_mail_makes_no_near_copy(spamd, name):
    data, words = SHARED[name]
    spamd.mark("spam", under_cover(1, ("a", data), words=words, inline=True), BOB)
    assert spamd.says(under_cover(2, ("a", data), words=words, inline=True), BOB) != COPY


@pytest.mark.parametrize("whose", ["", BOB, "carol@example.com"])
def test_a_file_that_ham_has_makes_no_near_copy_but_the_lure_beside_it_does(spamd, tmp_path, whose):
    (path := tmp_path / "ham.eml").write_bytes(under_cover(1, TERMS))
    bulk.train(spamd.node, [(False, Stored(str(path)))], whose, lambda _: None)
    spamd.mark("spam", under_cover(2, TERMS, ("fee", files.pdf())), BOB)
    assert spamd.says(under_cover(3, TERMS), BOB) != COPY
    assert spamd.says(under_cover(4, TERMS, ("fee", files.pdf())), BOB) == COPY


def test_a_file_that_a_spam_borrowed_does_not_condemn_plain_ham(spamd):
    spamd.train().mark("spam", under_cover(1, TERMS, text=words_of(True, 500)), BOB)
    assert spamd.says(mail_with(TERMS, text=words_of(False, 500)), BOB)[0] == "ham"


def test_under_a_plainly_honest_text_the_file_is_what_was_reported(spamd):
    lure = "a", encoded(poster(1))
    spamd.train().mark("spam", mail_with(lure, text=words_of(False, 500, 100)), BOB)
    assert spamd.says(mail_with(lure, text=words_of(False, 501, 100)), BOB) == COPY


def test_anothers_opinion_of_the_same_message_does_not_undo_a_report(spamd):
    spamd.mark("spam", first := under_cover(1, ("a", files.pdf())), BOB)
    spamd.mark("ham", first, "carol@example.com")
    assert spamd.says(under_cover(2, ("a", files.pdf())), BOB) == COPY


def test_a_rescued_file_or_cover_admits_nobody(spamd):
    spamd.train().mark("ham", under_cover(1, TERMS), BOB)
    assert spamd.says(under_cover(1, TERMS, Date="Tue, 01 Jan 2030 09:00:00 +0000"), BOB) == (
        "ham",
        "near-copy",
    )
    assert spamd.says(mail_with(TERMS, text=words_of(True, 500)), BOB)[0] == "spam"
    assert spamd.says(under_cover(1, ("a", files.pdf(words_of(True, 500)))), BOB)[1] != "near-copy"


def test_a_stock_phrase_over_another_file_is_no_near_copy_but_a_pitch_is(spamd):
    for words, is_copy in ((10, False), (40, True)):
        spamd.mark("spam", under_cover(words, ("a", files.pdf()), words=words), BOB)
        assert (spamd.says(under_cover(words, TERMS, words=words), BOB) == COPY) == is_copy


@pytest.mark.parametrize("carrier", [str.encode, files.pdf, files.page])
def test_neither_cover_nor_attachment_drowns_the_other(spamd, carrier):
    pitch, padding = words_of(True, 500), words_of(False, 500, 900)
    spamd.train()
    assert spamd.says(mail_with(("a", carrier(padding)), text=pitch))[0] == "spam"
    assert spamd.says(mail_with(("a", carrier(padding)), ("b", carrier(pitch)), text=padding))[0] != "ham"
    assert spamd.says(mail_with(("a", carrier(padding)), text=words_of(False, 501)))[0] == "ham"


def test_a_lure_is_judged_among_many_honest_files(spamd):
    honest = [(f"{seed}", files.pdf(words_of(False, seed, 20 + seed))) for seed in range(40)]
    assert spamd.train().says(mail_with(*honest, ("a", files.pdf(words_of(True, 500, 40)))))[0] == "spam"


def test_an_attachments_words_are_learned(spamd):
    before = spamd.train().verdict(plain := mail_with(text=" ".join(letter(5).split()[::-1]))).probability
    spamd.mark("spam", under_cover(1, ("a", files.pdf(letter(5)))))
    assert spamd.verdict(plain).probability > before + 0.1


def test_live_mail_stored_mail_and_the_preview_see_the_same(spamd):
    raw = under_cover(1, ("fee.pdf", files.pdf(drawing=files.qr_drawing())), ("a.png", encoded(poster(1))))
    live = asyncio.run(gather(raw, Envelope(), [], spamd.node, Resolver(spamd.node.settings.dns)))
    assert live == recall_one(spamd.node, raw)
    assert "attachment.qr-code" in live.signal_names
    assert (preview(raw).text, preview(raw).attached_text) == (letter(1, 12), [LURE])


def test_a_stock_cover_does_not_decide_for_a_file_that_has_no_text(spamd):
    cover = {
        "text": "Please find the document attached, and let me know what you think",
        "subject": "Document",
    }
    scan, code = (
        ("scan.png", encoded(poster(1))),
        ("a.png", encoded(files.qr_code("https://example.net/1", 10))),
    )
    spamd.mark("spam", under_cover(1, ("a.pdf", files.pdf()), **cover), BOB)
    assert spamd.says(under_cover(2, scan, **cover), BOB) != COPY
    spamd.mark("ham", under_cover(2, scan, **cover), "carol@example.com")
    assert spamd.says(under_cover(3, code, **cover), "carol@example.com") != ("ham", "near-copy")


def test_a_label_on_the_very_message_outranks_its_reported_file(spamd):
    raw = under_cover(1, ("a.pdf", files.pdf()))
    spamd.mark("spam", under_cover(2, ("a.pdf", files.pdf())))
    without_files = Label.of(Evidence.of(read_message(raw), Envelope(), ()), BOB, False, Source.MARK, 0)
    add(spamd.node, [without_files])
    assert spamd.verdict(raw, BOB).category == "ham"


def test_a_blank_attachment_is_judged(spamd):
    raw = mail_with(("a.txt", b" " * 5000), text="", subject="Claim your cash prize")
    assert spamd.train().verdict(raw).reason in ("model", "neighbours")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", f"-----BEGIN PGP SIGNED MESSAGE-----\n\n{LURE}".encode()),
        ("a.eml", b"X-Note: %PDF-1.4\r\n" + mail_with(text=LURE)),
    ],
)
def test_a_few_leading_bytes_do_not_switch_the_reading_off(name, data):
    assert LURE[:30] in " ".join(evidence_of(mail_with((name, data))).excerpt.attached[0].split())


@pytest.mark.parametrize("declared", ["application/ics", "application/octet-stream", "image/png"])
def test_an_invitation_is_read_whatever_its_declared_type(declared):
    raw = f"Content-Type: {declared}\n\n".encode() + files.invitation()
    assert LURE[:30] in evidence_of(raw).excerpt.attached[0]


def test_an_honest_cover_speaks_for_an_attachment_that_is_only_a_little_like_spam(spamd):
    attached = "notes.pdf", files.pdf(f"{letter(4, 60)} {words_of(True, 500, 8)}")
    assert spamd.train().verdict(mail_with(attached, text=words_of(False, 500))).category == "ham"


def test_a_mail_programs_empty_page_makes_no_near_copy(spamd):
    stub = "ATT00001.htm", b'<html><body style="word-wrap: break-word"><div><br></div></body></html>'
    spamd.mark("spam", under_cover(1, ("a", files.pdf()), stub), BOB)
    assert spamd.says(under_cover(2, stub), BOB) != COPY


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.svg", "<svg><text><![CDATA[{}]]></text></svg>"),
        ("a.svg", "<svg><style/><text style='color:white'>{}</text></svg>"),
        ("a.xhtml", "<?xml version='1.0'?><html><head><title/></head><body>{}</body></html>"),
        ("a.html", "<p id=a hidden>{}</p><script>a.hidden = false</script>"),
    ],
)
def test_what_a_browser_shows_of_an_attached_page_is_read(name, source):
    assert evidence_of(mail_with((name, source.format(LURE).encode()))).excerpt.attached == [LURE]


@pytest.mark.parametrize(("kind", "subtype"), [("related", "html"), ("alternative", "plain")])
def test_text_that_few_readers_show_is_judged_apart(kind, subtype):
    parts = (
        f"--b\nContent-Type: text/html\n\n<p>{LURE}\n--b\nContent-Type: text/{subtype}\n\nMinutes\n--b--\n"
    )
    excerpt = evidence_of(f"Content-Type: multipart/{kind}; boundary=b\n\n{parts}".encode()).excerpt
    assert (excerpt.text, excerpt.attached) == (LURE, ["Minutes"])


def test_mail_with_more_files_than_are_read_is_judged(spamd, monkeypatch):
    monkeypatch.setattr("spamd.mail.attachments.reading.MAX_FILES", 1)
    raw = under_cover(1, ("a", files.page()), ("b", files.svg()))
    spamd.mark("spam", under_cover(2, ("a", files.page())), BOB)
    assert "attachment.unread" in recall_one(spamd.node, raw).signal_names
    assert spamd.says(raw, BOB) == COPY
