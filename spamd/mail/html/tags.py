"""The elements and attributes of HTML, and what the standard says of each."""

from itertools import count

from spamd.mail.html.names import define
from spamd.mail.html.workspace import Workspace

_FREE_BITS = count()


def _trait(spellings: str) -> int:
    bit = 1 << next(_FREE_BITS)
    define(spellings, traits=bit)
    return bit


_HEADINGS = "h1 h2 h3 h4 h5 h6"
_SECTIONS = f"""{_HEADINGS} article aside blockquote center dd details dir dl dt fieldset figcaption figure
    footer form header hgroup hr li listing main menu nav ol plaintext pre search section summary ul xmp"""
_TABLE_PARTS = "caption col colgroup tbody td tfoot th thead tr"
_RAW = "iframe noembed noframes script style textarea title xmp"
_MARKERS = "applet caption marquee object td template th"

# How they are parsed.
VOID = _trait(
    """area base basefont bgsound br col embed frame hr image img input keygen link meta param source track
    wbr""",
)
RAW_TEXT = _trait(_RAW)
FORMATTING = _trait("a b big code em font i nobr s small strike strong tt u")
CLOSES_P = _trait(f"{_SECTIONS} address dialog div p")
SPECIAL = _trait(
    f"{_SECTIONS} {_TABLE_PARTS} {_RAW} {_MARKERS} address body button div html noscript p select table"
)
SCOPE = _trait(f"{_MARKERS} html select table")
MARKER = _trait(_MARKERS)  # formatting does not reach into these
HEADING = _trait(_HEADINGS)
TABLE_PART = _trait(_TABLE_PARTS)
HOLDS_NO_TEXT = _trait("colgroup table tbody tfoot thead tr")
METADATA = _trait("base basefont bgsound link meta noframes script style template title")
HOLDS_HTML = _trait("foreignobject desc title mi mo mn ms mtext")
ENDS_FOREIGN = _trait(
    f"""{_HEADINGS} b big blockquote body br center code dd div dl dt em embed head hr i img li listing menu
    meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var""",
)

# How they are shown.
BLOCK = _trait(f"{_SECTIONS} address body caption dialog div html legend optgroup option p")
ROW = _trait("table tbody tfoot thead tr")
CELL = _trait("td th")
NOT_DISPLAYED = _trait("area base datalist head link meta noembed noframes param rp script style title")
HIDES_CHILDREN = _trait("audio iframe meter progress template video")
CONTROL = _trait("button input select textarea")
KEEPS_LINES = _trait("listing plaintext pre textarea xmp")
TAKES_BACKGROUND = _trait("body marquee table tbody td tfoot th thead tr")
DESCRIBES = _trait("desc metadata")  # in SVG
LEADS_SOMEWHERE = _trait("a area base button form input meta")

A, AREA, BASE, BIG, BODY, BR, BUTTON, CAPTION, COL = define("a area base big body br button caption col")
ADDRESS, COLGROUP, DD, DETAILS, DIALOG, DIV, DT = define("address colgroup dd details dialog div dt")
FONT, FORM, FRAMESET, HEAD, HTML, IMG, INPUT, LI = define("font form frameset head html img input li")
MARK, MARQUEE, MATH, META, NOBR, OL, OPTGROUP, OPTION = define(
    "mark marquee math meta nobr ol optgroup option"
)
FIELDSET, NOSCRIPT, RUBY = define("fieldset noscript ruby")
P, PLAINTEXT, RP, RT, SCRIPT, SELECT, STYLE, SUMMARY = define("p plaintext rp rt script select style summary")
SVG, TABLE, TBODY, TD, TEMPLATE, TEXTAREA, TFOOT = define("svg table tbody td template textarea tfoot")
G, TH, THEAD, TITLE, TR, UL, XMP = define("g th thead title tr ul xmp")
H1, H2, H3, H4, H5, H6 = define(_HEADINGS)

ACTION, ALIGN, ALT, BACKGROUND, BGCOLOR, CHECKED = define("action align alt background bgcolor checked")
COLOR_SCHEME, DIR = define("color-scheme dir")
CLASS, COLOR, CONTENT, FORMACTION, HEIGHT, HIDDEN = define("class color content formaction height hidden")
HREF, HTTP_EQUIV, ID, LINK, MEDIA, MULTIPLE, NAME = define("href http-equiv id link media multiple name")
OPEN, PLACEHOLDER, POPOVER, SELECTED, SIZE, SRC = define("open placeholder popover selected size src")
SHADOWROOTMODE, TEXT, TYPE, VALUE, XLINK_HREF = define("shadowrootmode text type value xlink:href")


def has_trait(w: Workspace, tag: int, traits: int) -> bool:
    return w.names[tag].traits & traits != 0
