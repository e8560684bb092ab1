"""Chromium says what is shown: text is, if the picture of the page is different without it."""

import email
import email.policy
import io
import random
import re

import numpy as np
import pytest
from matplotlib.image import imread

from spamd.mail.html import read_html
from spamd.mail.html.styles import FAINTEST
from spamd.mail.text import visible
from tests.mail.disguises.hidden import HIDDEN
from tests.mail.disguises.shown import SHOWN
from tests.support import corpus
from tests.web.screenshots import chromium

pytestmark = pytest.mark.servers

LAID_OUT_TEXTS = """() => {
    const walker = document.createTreeWalker(document.documentElement, NodeFilter.SHOW_TEXT);
    window.ranges = [];
    while (walker.nextNode()) {
        const range = new Range();
        range.selectNodeContents(walker.currentNode);
        if (range.getBoundingClientRect().width) ranges.push(range);
    }
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("::highlight(gone) { color: transparent }");
    document.adoptedStyleSheets = [sheet];
    return ranges.map(String);
}"""
SCROLL_TO = "number => scrollTo(0, scrollY + ranges[number].getBoundingClientRect().top - 100)"
ERASE = "number => { CSS.highlights.set('gone', new Highlight(ranges[number])) }"


@pytest.fixture(scope="module")
def window():
    with chromium() as browser:
        size = {"width": 1280, "height": 800}
        page = browser.new_page(viewport=size, java_script_enabled=False, offline=True)
        page.route("**/*", lambda route: route.abort())
        yield page


def load(window, source):
    window.goto("about:blank")
    window.set_content(re.sub("(?i)http-equiv", "data-equiv", source))  # so that no refresh leaves the page


def picture(window):
    return imread(io.BytesIO(window.screenshot()))[..., :3] * 255


def differ_legibly(one, other):
    differs = np.abs(one - other).max(axis=2) > FAINTEST + 0.5
    return min(differs.any(axis=0).sum(), differs.any(axis=1).sum()) > 3


def shows(window, source, word):
    load(window, source)
    before = picture(window)
    load(window, source.replace(word, word[::-1]))
    return differ_legibly(before, picture(window))


def test_the_table_of_disguises_is_true(window):
    still = [source for source in HIDDEN if not re.search("<video|<progress", source)]  # those move
    assert [source for source in still if shows(window, source, "decoy")] == []
    assert [source for source in SHOWN if not shows(window, source, "prize")] == []


def letters(text):
    return "".join(filter(str.isalnum, visible(text, len(text))))


def lost_texts(window, source):
    load(window, source)
    kept = letters(read_html(source).text)
    for number, text in enumerate(window.evaluate(LAID_OUT_TEXTS)):
        if letters(text) not in kept:
            window.evaluate(SCROLL_TO, number)
            before = picture(window)
            window.evaluate(ERASE, number)
            if differ_legibly(before, picture(window)):
                yield text
            window.evaluate("CSS.highlights.clear()")


def html_parts(path):
    parsed = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
    return [part.get_content() for part in parsed.walk() if part.get_content_type() == "text/html"]


@pytest.mark.corpora
@pytest.mark.parametrize("name", ["templates", "wanted", "subscribed"])
def test_honest_mail_keeps_all_the_text_that_is_shown(window, name):
    paths = random.Random(0).sample(sorted(corpus(name).glob("data/*")), 25)
    sources = [source for path in paths for source in html_parts(path)]
    assert len(sources) > 20
    assert [text for source in sources for text in lost_texts(window, source)] == []


def test_lost_text_would_be_noticed(window, monkeypatch):
    monkeypatch.setitem(globals(), "read_html", lambda source, read=read_html: read("one"))
    assert list(lost_texts(window, "<p>one<p>two<p style=color:white>three")) == ["two"]
