import re

import pytest

from docs.generate import ROOT, documents

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("path", documents())
def test_what_is_generated_is_not_stale(path):
    assert (ROOT / path).read_text() == documents()[path], "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in PAGES) <= 15_000


def test_the_example_of_a_check_is_the_real_one():
    assert (ROOT / "spamd/checks/gtube.py").read_text() in (ROOT / "docs/development.md").read_text()
