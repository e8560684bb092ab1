"""Which declarations win for one element (CSS Cascade 6). The winners are left in `w.values`.

A declaration that may or may not apply makes its value `UNKNOWN` if it wins, and so does running out
of steps. Nothing that is unknown hides text.
"""

from spamd.mail.html import tags
from spamd.mail.html.characters import LETTER_R, lower
from spamd.mail.html.css import properties as css
from spamd.mail.html.css.colours import BLACK, UNKNOWN_COLOUR, YELLOW, legacy_colour
from spamd.mail.html.css.inline import inline_style_slot, read_inline_style
from spamd.mail.html.css.matching import matches
from spamd.mail.html.css.media import YES
from spamd.mail.html.css.properties import EMS, PENDING, PIXELS, PLAIN, UNKNOWN, UNSET
from spamd.mail.html.css.sheets import HINT, IMPORTANT_INLINE, INLINE, TOP_RANK, rank, rank_in_rule
from spamd.mail.html.css.tokens import DIMENSION, NUMBER, seek
from spamd.mail.html.css.values import has_room, read_value
from spamd.mail.html.css.variables import offer_variable, resolve
from spamd.mail.html.names import define, word_at
from spamd.mail.html.nodes import attribute
from spamd.mail.html.records import Declaration
from spamd.mail.html.tags import has_trait
from spamd.mail.html.workspace import Workspace

_DISPLAY, _VISIBILITY, _OPACITY = define("display visibility opacity")
_MUCH_TEXT = (
    100  # bytes. Half of the steps are kept for elements with this much, so that chaff cannot use all up
)


def kind_of(w: Workspace, longhand: int) -> int:
    return w.values[longhand].kind if w.declared >> longhand & 1 else UNSET


def word_of(w: Workspace, longhand: int) -> int:
    """The keyword, or 0."""
    return int(w.values[longhand].number) if kind_of(w, longhand) == PLAIN else 0


def cascade(w: Workspace, node: int, pseudo_element: int, depth: int) -> None:
    element = w.nodes[node]
    w.max_steps = w.all_steps if element.weight >= _MUCH_TEXT else w.all_steps // 2
    w.declared, w.has_variables = 0, False
    if w.rule_count > 1:
        _offer_rules(w, node, pseudo_element, depth)
    if not pseudo_element:
        _offer_defaults(w, node)
        _offer_attributes(w, node, depth)
    if w.has_variables:
        for longhand in range(css.LONGHANDS):
            if kind_of(w, longhand) == PENDING:
                resolve(w, w.values[longhand], depth)
    is_animated = w.has_animations and kind_of(w, css.ANIMATION) == UNKNOWN
    if element.is_doubtful or w.has_lost_rules or (is_animated and word_of(w, css.DISPLAY) != css.NONE):
        _doubt_all(w)


def _offer(w: Workspace, longhand: int, kind: int, number: float, its_rank: int, declaration: int) -> None:
    value = w.values[longhand]
    if not w.declared >> longhand & 1 or its_rank >= value.rank:
        w.declared |= 1 << longhand
        value.rank, value.kind, value.number, value.declaration = its_rank, kind, number, declaration


def _offer_declaration(w: Workspace, index: int, its_rank: int, depth: int, is_sure: bool) -> None:
    declaration = w.declarations[index]
    kind = declaration.kind if is_sure else UNKNOWN
    if declaration.longhand == css.CUSTOM:
        offer_variable(w, declaration, its_rank, depth, is_sure)
    elif is_sure or declaration.kind != PLAIN or not _only_hides(declaration):
        _offer(w, declaration.longhand, kind, declaration.number, its_rank, index)
        w.has_variables |= kind == PENDING


def _only_hides(declaration: Declaration) -> bool:
    is_none = declaration.longhand == css.DISPLAY and declaration.number == css.NONE
    return is_none or (declaration.longhand == css.VISIBILITY and declaration.number == css.HIDDEN)


def _offer_rules(w: Workspace, node: int, pseudo_element: int, depth: int) -> None:
    _offer_rules_under(w, 0, node, pseudo_element, depth)
    _offer_rules_under(w, w.nodes[node].tag, node, pseudo_element, depth)
    index = w.nodes[node].first_key
    while w.keys[index]:
        _offer_rules_under(w, w.keys[index], node, pseudo_element, depth)
        index += 1
    if w.steps >= w.max_steps or w.lacks_keys:
        w.is_cut_short = True
        w.doubts_variables |= w.top_ranks[css.CUSTOM] != 0
        for longhand in range(css.LONGHANDS):
            if w.top_ranks[longhand]:
                _offer(w, longhand, UNKNOWN, 0.0, w.top_ranks[longhand], 0)


def _offer_rules_under(w: Workspace, key: int, node: int, pseudo_element: int, depth: int) -> None:
    number = w.names[key].rule
    while number and w.steps < w.max_steps:
        rule = w.rules[number]
        w.steps += 1
        if rule.pseudo_element == pseudo_element and matches(w, rule, node):
            w.steps += rule.end_declaration - rule.first_declaration
            for index in range(rule.first_declaration, rule.end_declaration):
                _offer_declaration(w, index, rank_in_rule(w, rule, index), depth, rule.truth == YES)
        number = rule.earlier


def _hint(w: Workspace, longhand: int, kind: int, number: float) -> None:
    _offer(w, longhand, kind, number, rank(HINT, 0, 0), 0)


def _offer_defaults(w: Workspace, node: int) -> None:
    """What a browser's own sheet does to colours, sizes and boxes, which can undo a parent's hiding."""
    tag = w.nodes[node].tag
    if tag == tags.TABLE and w.is_quirky:
        _hint(w, css.COLOR, PLAIN, w.body_colour)
        _hint(w, css.FONT_SIZE, PIXELS, css.MEDIUM)
        _hint(w, css.LINE_HEIGHT, css.INITIAL, 0.0)
        _hint(w, css.WHITE_SPACE, css.INITIAL, 0.0)
    if tag == tags.TABLE:
        _hint(w, css.TEXT_INDENT, css.INITIAL, 0.0)
    elif tag == tags.A and attribute(w, node, tags.HREF):
        _hint(w, css.COLOR, PLAIN, w.link_colour)
    elif tag in (tags.H1, tags.H2, tags.H3, tags.BIG):
        _hint(w, css.FONT_SIZE, EMS, 2.0 if tag == tags.H1 else 1.5 if tag == tags.H2 else 1.2)
    elif tag in (tags.MARK, tags.DIALOG) or has_trait(w, tag, tags.CONTROL):
        _hint(w, css.COLOR, PLAIN, BLACK)
        _hint(w, css.BACKGROUND_COLOR, PLAIN, YELLOW if tag == tags.MARK else UNKNOWN_COLOUR)
    if tag in (tags.FIELDSET, tags.DIALOG):
        _hint(w, css.PADDING_RIGHT, EMS, 1.0)
        _hint(w, css.PADDING_BOTTOM, EMS, 1.0)
    if has_trait(w, tag, tags.CONTROL):
        _hint(w, css.FONT_SIZE, PIXELS, css.MEDIUM)
        _hint(w, css.TEXT_INDENT, css.INITIAL, 0.0)
    elif has_trait(w, tag, tags.KEEPS_LINES):
        _hint(w, css.WHITE_SPACE, PLAIN, css.PRE_WRAP)


def _offer_attributes(w: Workspace, node: int, depth: int) -> None:
    element = w.nodes[node]
    tag = element.tag
    w.steps += element.end - element.start
    for index in range(element.start, element.end):
        name, start, end = w.attributes[index].name, w.attributes[index].start, w.attributes[index].end
        if name == tags.STYLE:
            _offer_inline(w, start, end, depth)
        elif name in (tags.HIDDEN, tags.POPOVER) and not element.is_foreign and tag != tags.MARQUEE:
            _hint(w, css.DISPLAY, PLAIN, css.NONE)
        elif start == end:
            continue
        elif name == tags.BGCOLOR and has_trait(w, tag, tags.TAKES_BACKGROUND):
            _hint(w, css.BACKGROUND_COLOR, PLAIN, legacy_colour(w, start, end))
        elif name == tags.BACKGROUND and has_trait(w, tag, tags.TAKES_BACKGROUND):
            _hint(w, css.BACKGROUND_IMAGE, UNKNOWN, 0.0)
        elif (name == tags.COLOR and tag == tags.FONT) or (name == tags.TEXT and tag == tags.BODY):
            _hint(w, css.COLOR, PLAIN, legacy_colour(w, start, end) or UNKNOWN_COLOUR)
        elif name == tags.LINK and tag == tags.BODY:
            w.link_colour = legacy_colour(w, start, end) or UNKNOWN_COLOUR
        elif name == tags.SIZE and tag == tags.FONT:  # even the smallest can be read
            _hint(w, css.FONT_SIZE, PIXELS, css.MEDIUM)
        elif name == tags.DIR or (name == tags.ALIGN and lower(w, start) == LETTER_R):
            _hint(
                w,
                css.DIRECTION if name == tags.DIR else css.TEXT_ALIGN,
                PLAIN,
                word_at(w, start, min(end, start + 8)),
            )
        elif name == tags.HEIGHT:
            seek(w, start, min(end, start + 16))
            w.flow += max(w.css.number, 0.0) if w.css.kind in (NUMBER, DIMENSION) else 0.0
        elif element.is_foreign and name in (_DISPLAY, _VISIBILITY, _OPACITY):
            _offer_presentation(w, name, start, min(end, start + 32), depth)


def _offer_presentation(w: Workspace, name: int, start: int, end: int, depth: int) -> None:
    """In SVG an attribute can stand for a property."""
    index = w.declaration_count
    if has_room(w):
        read_value(w, name, start, end)
    if w.declaration_count > index:
        _offer_declaration(w, index, rank(HINT, 0, 0), depth, True)
    w.declaration_count = index


def _offer_inline(w: Workspace, start: int, end: int, depth: int) -> None:
    style = w.inline_styles[inline_style_slot(w, start, end)]
    if not read_inline_style(w, style, start, end):
        _doubt_all(w)
        return
    for index in range(style.first_declaration, style.end_declaration):
        origin = IMPORTANT_INLINE if w.declarations[index].is_important else INLINE
        _offer_declaration(w, index, rank(origin, 0, index), depth, True)


def _doubt_all(w: Workspace) -> None:
    for longhand in range(css.LONGHANDS):
        _offer(w, longhand, UNKNOWN, 0.0, TOP_RANK, 0)
