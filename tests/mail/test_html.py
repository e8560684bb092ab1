import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamd.mail import html
from spamd.mail.html import read_html, reading, workspace
from tests.mail.disguises.hidden import HIDDEN
from tests.mail.disguises.shown import SHOWN


@pytest.fixture(scope="module", autouse=True)
def compiled():
    html.compile_reader()


@pytest.fixture(scope="module")
def interpret():
    """Reads a page with a reader of its own, which is never compiled."""
    reader = reading.Reader()

    def read(source):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(html, "_reader", lambda: reader)
            patch.setattr(reader, "read", reader.interpret)
            return read_html(source)

    return read


def ending(source):
    return source[-90:]


@pytest.mark.parametrize("source", HIDDEN, ids=ending)
def test_what_a_browser_hides_is_not_shown(source):
    assert "decoy" not in read_html(source).text


@pytest.mark.parametrize("source", SHOWN, ids=ending)
def test_what_a_browser_shows_is_not_taken_for_hidden(source):
    assert "prize" in read_html(source).text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("", ""),
        ("<h1>One</h1>\n<p>two\n  three<br>four<div><div>five", "One\ntwo three\nfour\nfive"),
        ("<table><tr><td>a<td>b<tr><td>c</table>d", "a b\nc\nd"),
        ("<pre>a\nb  c</pre>", "a\nb c"),
        ("Fr<!-- <p>\n --><b>e</b><x>e</x>", "Free"),
        ("Fr<div hidden>x</div>ee", "Free"),
        ("Fr<span style=font-size:0>x y</span>ee", "Free"),
        ("Fr<div style=position:absolute;left:-9999px>x</div>ee", "Free"),
        ("Fr<div style=display:inline>e</div>e", "Free"),
        ("F\0r&shy;e&#x200b;e", "Free"),
        ("Free<font color=white>x</font>cash", "Free cash"),
        ("<a style=padding:9px>Free</a><a>cash</a>", "Free cash"),
        (
            "&lt;&amp &#97;&#X62&eacute;&notit; &#128;&#0;&#xd800;&bogus;&#;&nbsp;a",
            "<& abé¬it; €\ufffd\ufffd&bogus;&#; a",
        ),
        ("a < b <3 </", "a < b <3 </"),
        ("<table>b<td>c</table>", "b\nc"),
        (r"<style>b:before{content:'F\72 ' 'e'}</style><b>e", "Free"),
    ],
)
def test_text_reads_as_it_is_shown(source, text):
    assert read_html(source).text == text


def test_hidden_text_is_kept_apart_and_code_is_no_text():
    page = read_html("<style>b{color:#fff}</style><script>no()</script><p hidden>one</p>two<b>three")
    assert (page.text, page.hidden) == ("two", "one three")


def test_each_link_keeps_its_text():
    page = read_html(
        "<meta http-equiv=Refresh content=\"0; URL='https://a.example/'\">"
        '<p>See <a href=" ht&#116;ps://b.exa\nmple/?x=1&copy=2&amp;y "><b>your</b> bank<i hidden>x</i></a>'
        " now<a name=top>top</a><map><area href=/c></map><a href=/d><img src=x></a><a href=/gone hidden>e</a>"
        "<form action=/f><button formaction=/g>Go</button></form><template><area href=/gone></template>"
    )
    assert page.links == [
        ("https://a.example/", ""),
        ("https://b.example/?x=1&copy=2&y", "your bank"),
        *((target, "") for target in ("/c", "/d", "/f", "/g")),
    ]


def test_the_markup_and_its_addresses_are_sampled():
    page = read_html('<img src="http://a.example/x"> <b>see http://text.example</b>' + "<a href=x://b>" * 500)
    assert page.addresses == ["a.example/x", *["b"] * 9]
    assert page.markup.startswith('<img src="http://a.example/x"> <b></b><a')
    assert len(page.markup) == 1000


def numbered(pattern, count):
    return "".join(pattern.replace("#N", str(number)) for number in range(count))


def sheet(rules):
    return f"<style>{rules}</style>"


PADDINGS = {
    "rules for nothing": lambda: sheet(numbered(".x#N{display:block}", 250_000)),
    "one rule again and again": lambda: sheet("p{color:red}" * 400_000),
    "rules that do not matter": lambda: sheet("*{cursor:auto}" * 350_000),
    "a long comment": lambda: sheet(f"/*{'/ ' * 2_500_000}*/"),
    "open brackets": lambda: sheet("a{b:" + "([{" * 500_000),
    "nested at-rules": lambda: sheet("@media all{" * 100_000),
    "a rule for each element": lambda: (
        sheet(numbered("div .x#N{color:red}", 9000)) + numbered("<div><b class=x#N>a</b></div>", 9000)
    ),
    "all rules for all elements": lambda: (
        sheet(numbered("b:nth-child(#N){display:block}", 9000)) + "<b>a</b>" * 9000
    ),
    "open divs": lambda: "<div>" * 100_000,
    "open tables": lambda: "<table><td>" * 50_000,
    "open formatting": lambda: "<div><p>" + numbered("<b id=#N>", 4000) + "<p>a" * 4000 + "</div>",
    "misnested formatting": lambda: "<b><div></b>" * 50_000,
    "stray end tags": lambda: "<p><button>" + "<span>" * 50_000 + "</p></x></li>" * 50_000,
    "attributes": lambda: f"<b {numbered('a#N ', 50_000)}></b>",
    "attributes of a parent": lambda: f"<details {numbered('a#N ', 50_000)}>{'<br>' * 90_000}</details>",
    "copies of a long style": lambda: f"<p><b style='{'color:red;' * 90_000}'>{'<p>a' * 90_000}</b>",
    "nested rules": lambda: sheet(f"p{{{'x{}' * 900_000}}}"),
    "bodies": lambda: f"<body {numbered('a#N ', 60)}>" + "<body a1>" * 100_000,
    "blank text": lambda: "&zwnj;&nbsp;" * 400_000,
    "variables that double": lambda: (
        "<b style='--50:;color:var(--0);"
        + "".join(f"--{n}:var(--{n + 1})var(--{n + 1});" for n in range(50))
        + "'></b>"
    ),
}


@pytest.mark.parametrize("padding", PADDINGS)
def test_padding_does_not_blind_it(padding):
    page = read_html(
        f"{PADDINGS[padding]()}<p class=a>{'decoy ' * 50}</p><p>prize{sheet('.a{display:none}')}"
    )
    assert page.text.endswith("prize")
    assert "decoy" not in page.text


@pytest.mark.parametrize(
    "padding",
    [
        lambda: "<br>" * workspace.MAX_NODES,
        lambda: f"<b {numbered('a#N ', workspace.MAX_NAMES)}>",
        lambda: f"<b class='{numbered('a#N ', workspace.MAX_NAMES)}'>",
        lambda: sheet(numbered("p:nth-child(#N){color:red}", workspace.MAX_RULES)),
        lambda: sheet(f"p{{{'margin:0;' * (workspace.MAX_DECLARATIONS // 4)}}}"),
        lambda: sheet(numbered("b:nth-child(#N){color:red}", 9000)) + f"<b>{'a' * 100}</b>" * 9000,
    ],
)
def test_past_a_limit_nothing_is_lost_and_the_page_says_so(padding):
    page = read_html(f"{sheet('p{display:none}')}{padding()}{sheet('.a{display:block}')}<p class=a>prize")
    assert page.text.endswith("prize")
    assert page.is_cut_short


def test_results_are_bounded_and_the_next_page_starts_afresh():
    page = read_html(
        f"<a href=x>{'𝐱' * 300_000}</a><p hidden>{'y' * 2_000_000}</p>" + "<a href=x></a>" * 9000
    )
    assert 250_000 < len(page.text) < 300_000
    assert len(page.hidden) <= workspace.TEXT_BYTES
    assert len(page.links) == workspace.MAX_LINKS
    assert read_html("a") == ("a", "", [], [], "", False)


def test_python_and_the_compiled_code_agree_on_the_table(interpret):
    assert [source for source in HIDDEN + SHOWN if interpret(source) != read_html(source)] == []


SCRAPS = st.builds(
    lambda source, start, length: source[start % len(source) :][:length],
    st.sampled_from(HIDDEN + SHOWN),
    st.just(0) | st.integers(0, 200),
    st.integers(1, 200),
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.lists(SCRAPS | st.text(max_size=3), max_size=12).map("".join))
def test_they_agree_on_any_text(interpret, source):
    assert interpret(source) == read_html(source)
