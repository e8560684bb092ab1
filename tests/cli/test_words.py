import json

from tests.support import HAM_WORDS, SPAM_WORDS, mail


def test_the_stored_feedbacks_words_are_ranked(site):
    site.train()
    found = json.loads(site.run("words", "--json", "--limit", 10))
    assert len(found) == 10
    assert [one["bits"] for one in found] == sorted((one["bits"] for one in found), reverse=True)
    for one in found:
        is_spammy = one["spamminess"] > 0.5
        assert one["word"] in (SPAM_WORDS if is_spammy else HAM_WORDS)
        assert one["ham" if is_spammy else "spam"] == 0


def test_a_word_cannot_drive_the_terminal(site):
    (site.folder / "spam.eml").write_bytes(mail("cash \x1b[2J"))
    (site.folder / "ham.eml").write_bytes(mail("lunch"))
    output = site.run("words", "--mrmr", "--spam", "spam.eml", "--ham", "ham.eml")
    assert ["cash", "0", "1"] in [line.split()[:3] for line in output.splitlines()]
    assert "\x1b" not in output
    assert not site.state.exists()
