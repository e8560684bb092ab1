"""Walks the tree in reading order, and writes each text as shown or hidden."""

from spamd.mail.html import tags
from spamd.mail.html.characters import BACKSLASH, SLASH, SPACE, find
from spamd.mail.html.css import properties as css
from spamd.mail.html.css.cascade import cascade, kind_of
from spamd.mail.html.css.effects import SLIVER
from spamd.mail.html.css.inline import forget_inline_styles
from spamd.mail.html.css.selectors import AFTER, BEFORE
from spamd.mail.html.css.tokens import END, FUNCTION, STRING, advance, read_escape, seek, skip_component
from spamd.mail.html.css.variables import drop_variables, substitute
from spamd.mail.html.geometry import FAR, display_is, is_off_screen, is_out_of_flow, left_edge, length
from spamd.mail.html.names import define
from spamd.mail.html.nodes import ROOT, attribute, attribute_word
from spamd.mail.html.output import LINE_GAP, NO_GAP, WORD_GAP, begin_link, leave_gap, write_text
from spamd.mail.html.records import Declaration, Style
from spamd.mail.html.styles import can_be_read, compute_style, is_tiny, start_styles
from spamd.mail.html.tags import has_trait
from spamd.mail.html.workspace import MAX_DEPTH, SCRATCH, SCRATCH_END, Workspace

_ATTR, _CHECKBOX, _RADIO, _PASSWORD = define("attr checkbox radio password")
_LETTER_WIDTH, _LINE_HEIGHT = 0.7, 1.5  # in ems, and rather too much than too little
_PICTURE_HEIGHT = 200.0  # pixels, beside any that it states


def show_tree(w: Workspace) -> None:
    """A box that was moved may lie under any text, earlier text too. So then no background is known."""
    w.has_loose_paint = False
    _walk(w)
    if w.has_loose_paint and w.hidden.size:
        _walk(w)


def _walk(w: Workspace) -> None:
    start_styles(w)
    forget_inline_styles(w)
    w.shown.size = w.hidden.size = w.link_count = 0
    w.variable_count, w.doubts_variables = 1, False
    w.flow = w.pen = 0.0
    node, depth = ROOT, 1
    while True:
        if not w.nodes[node].tag:
            _show_text(w, node, w.styles[min(depth - 1, MAX_DEPTH)])
        elif depth <= MAX_DEPTH:
            _enter(w, node, depth)
        if w.nodes[node].first:
            node, depth = w.nodes[node].first, depth + 1
            continue
        _leave(w, node, depth)
        while depth > 1 and not w.nodes[node].next:
            node, depth = w.nodes[node].parent, depth - 1
            _leave(w, node, depth)
        if depth == 1:
            return
        node = w.nodes[node].next


def _enter(w: Workspace, node: int, depth: int) -> None:
    tag, style, parent = w.nodes[node].tag, _new_style(w, depth), w.styles[depth - 1]
    style.is_gone |= _is_left_out(w, node, parent)
    if depth == MAX_DEPTH:  # all that is deeper counts as shown
        w.styles[depth], w.is_cut_short = w.styles[0], True
        return
    if not style.is_gone:
        cascade(w, node, 0, depth)
        compute_style(w, node, style, parent)
    if not style.is_gone:
        style.only_child = _only_child(w, node)
        _start_box(w, style, tag)
        _show_generated(w, node, BEFORE, depth + 1)
    if not style.is_gone or (has_trait(w, tag, tags.NOT_DISPLAYED) and parent.only_child >= 0):
        style.link = begin_link(w, node)
    if has_trait(w, tag, tags.VOID) and not style.is_gone:
        _show_label(w, node, style)


def _new_style(w: Workspace, depth: int) -> Style:
    w.styles[depth] = w.styles[depth - 1]
    style = w.styles[depth]
    style.link, style.gap, style.variables = 0, NO_GAP, w.variable_count
    style.only_child, style.has_no_height = 0, False
    return style


def _only_child(w: Workspace, node: int) -> int:
    """The summary of closed details, and the option of a closed list; -1 if it shows none, and 0 if all."""
    tag = w.nodes[node].tag
    if has_trait(w, tag, tags.HIDES_CHILDREN):
        return 0 if attribute(w, node, tags.SHADOWROOTMODE) else -1
    if tag == tags.DETAILS and not attribute(w, node, tags.OPEN):
        return _first_child(w, node, tags.SUMMARY, 0) or -1
    if tag == tags.SELECT and not (attribute(w, node, tags.MULTIPLE) or attribute(w, node, tags.SIZE)):
        has_groups = _first_child(w, node, tags.OPTGROUP, 0) != 0
        return 0 if has_groups else _first_child(w, node, tags.OPTION, tags.SELECTED)
    return 0


def _first_child(w: Workspace, parent: int, tag: int, chosen: int) -> int:
    """Of that kind; or the last of them with the attribute `chosen`."""
    found, child = 0, w.nodes[parent].first
    while child:
        if w.nodes[child].tag == tag and (not found or attribute(w, child, chosen)):
            found = child
        child = w.nodes[child].next
    return found


def _is_left_out(w: Workspace, node: int, parent: Style) -> bool:
    """By its parent, whatever its own style says."""
    tag, holder = w.nodes[node].tag, w.nodes[w.nodes[node].parent]
    if holder.is_foreign:
        return has_trait(w, tag, tags.DESCRIBES) if tag else holder.tag in (tags.SVG, tags.G)
    return parent.only_child != 0 and parent.only_child != node


def _start_box(w: Workspace, style: Style, tag: int) -> None:
    if is_out_of_flow(w):
        style.gap = LINE_GAP if can_be_read(style) and not is_off_screen(w, style) else NO_GAP
    elif tag == tags.BR:
        style.gap = LINE_GAP
    elif style.display == css.TABLE_CELL:
        style.gap = WORD_GAP
    elif style.display != css.CONTENTS and not display_is(w, style, css.IS_INLINE | css.IS_INLINE_BOX):
        style.gap = LINE_GAP
    elif (
        has_trait(w, tag, tags.CONTROL)
        or tag == tags.TEXT
        or (w.declared & css.SPACING and _is_spaced(w, style))
    ):
        style.gap = WORD_GAP
    leave_gap(w.shown, style.gap)
    leave_gap(w.hidden, style.gap)
    if tag in (tags.BR, tags.IMG):
        w.flow += _PICTURE_HEIGHT if tag == tags.IMG else _LINE_HEIGHT * max(style.font_size, css.MEDIUM)
        w.pen = 0.0 if tag == tags.BR else w.pen + css.WINDOW_WIDTH
    elif not display_is(w, style, css.IS_INLINE) and style.display != css.CONTENTS:
        w.pen = style.indent


def _is_spaced(w: Workspace, style: Style) -> bool:
    space = 0.0
    for longhand in (css.MARGIN_LEFT, css.MARGIN_RIGHT, css.PADDING_LEFT, css.PADDING_RIGHT):
        space = max(space, length(w, style, longhand))
    return space >= SLIVER


def _leave(w: Workspace, node: int, depth: int) -> None:
    if not w.nodes[node].tag or depth >= MAX_DEPTH:
        return
    style = w.styles[depth]
    if not style.is_gone:
        _show_generated(w, node, AFTER, depth + 1)
    if style.link and w.nodes[node].tag == tags.A:
        w.links[style.link].end = w.shown.size
    _end_box(w, style)


def _end_box(w: Workspace, style: Style) -> None:
    leave_gap(w.shown, style.gap)
    leave_gap(w.hidden, WORD_GAP if style.is_gone else style.gap)
    if not style.is_gone and not display_is(w, style, css.IS_INLINE):
        w.pen = 0.0
    drop_variables(w, style.variables)


def _show_text(w: Workspace, node: int, style: Style) -> None:
    text = w.nodes[node]
    if style.is_gone or _is_left_out(w, node, style):
        if not has_trait(w, w.nodes[text.parent].tag, tags.RAW_TEXT):
            write_text(w, w.hidden, text.start, text.end, False)
    else:
        _write(w, style, text.start, text.end)


def _write(w: Workspace, style: Style, start: int, end: int) -> None:
    if end - start == 1 and w.data[start] <= SPACE and not style.keeps_lines:
        leave_gap(w.hidden, WORD_GAP)
        leave_gap(w.shown, NO_GAP if _takes_no_room(w, style) else WORD_GAP)
        return
    cut = end if not can_be_read(style) or is_off_screen(w, style) else _first_in_window(w, style, start, end)
    if cut > start:
        write_text(w, w.hidden, start, cut, False)
        leave_gap(w.shown, NO_GAP if _takes_no_room(w, style) else WORD_GAP)
    if cut < end:
        write_text(w, w.shown, cut, end, style.keeps_lines)
        leave_gap(w.hidden, WORD_GAP)
    width = (end - start) * _LETTER_WIDTH * style.font_size
    w.pen += width
    w.flow += _LINE_HEIGHT * style.font_size * (1 + width / (style.width or css.WINDOW_WIDTH / 2))


def _takes_no_room(w: Workspace, style: Style) -> bool:
    """Otherwise hidden text parts the words around it."""
    return is_tiny(style) or style.is_clipped or style.is_erased or is_off_screen(w, style)


def _first_in_window(w: Workspace, style: Style, start: int, end: int) -> int:
    """An indent moves only the first line, so that a long text comes into view."""
    outside = -((max(w.pen, 0.0) if style.keeps_right else w.pen) + left_edge(style) + style.slack)
    if outside <= 0:
        return start
    if style.has_one_line and outside >= FAR:
        w.pen -= (end - start) * _LETTER_WIDTH * style.font_size
        return end
    cut = min(start + int(outside / (_LETTER_WIDTH * style.font_size + 1e-3)), end)
    while start < cut < end and w.data[cut] != SPACE:
        cut -= 1
    return cut


def _show_label(w: Workspace, node: int, style: Style) -> None:
    """The text of a field or a button, and what stands in for a picture that has no address."""
    tag, index = w.nodes[node].tag, 0
    if tag == tags.INPUT and attribute_word(w, node, tags.TYPE) not in (
        tags.HIDDEN,
        _CHECKBOX,
        _RADIO,
        _PASSWORD,
    ):
        index = attribute(w, node, tags.VALUE) or attribute(w, node, tags.PLACEHOLDER)
    elif tag == tags.IMG and not attribute(w, node, tags.SRC):
        index = attribute(w, node, tags.ALT)
    if index:
        _write(w, style, w.attributes[index].start, w.attributes[index].end)


def _show_generated(w: Workspace, node: int, pseudo_element: int, depth: int) -> None:
    """The strings and attributes in the `content` of ::before or ::after."""
    if not w.has_content or has_trait(w, w.nodes[node].tag, tags.VOID):
        return
    style = _new_style(w, depth)
    cascade(w, node, pseudo_element, depth)
    index = w.values[css.CONTENT].declaration if kind_of(w, css.CONTENT) == css.UNKNOWN else 0
    if index:
        compute_style(w, 0, style, w.styles[depth - 1])
        if not style.is_gone:
            _start_box(w, style, 0)
        _show_content(w, node, style, w.declarations[index], depth)
        _end_box(w, style)
    drop_variables(w, style.variables)


def _show_content(w: Workspace, node: int, style: Style, content: Declaration, depth: int) -> None:
    token, start, end = w.css, content.start, content.end
    if content.kind == css.PENDING:
        start, end = SCRATCH, max(substitute(w, start, end, depth), SCRATCH)
    w.steps += end - start
    seek(w, start, end)
    while token.kind not in (END, SLASH) and w.steps < w.max_steps:
        if token.kind == STRING:
            _show_string(w, style, token.start + 1, token.at - 1)
        elif token.kind == FUNCTION and token.name == _ATTR:
            advance(w)
            value = w.attributes[attribute(w, node, token.name)]
            w.steps += value.end - value.start
            _write(w, style, value.start, value.end)
        elif token.kind == FUNCTION:
            skip_component(w)
            continue
        advance(w)


def _show_string(w: Workspace, style: Style, at: int, end: int) -> None:
    while at < end:
        escape = find(w, BACKSLASH, at, end)
        _write(w, style, at, escape)
        at = escape
        if at < end:
            written, at = read_escape(w, at, end)
            _write(w, style, SCRATCH_END, written)
