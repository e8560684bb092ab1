"""Tokens to a tree, with the tags that a browser implies, moves and ignores (HTML 13.2.6)."""

from spamd.mail.html import tags
from spamd.mail.html.entities import decode_entities
from spamd.mail.html.formatting import NODES_PER_TOKEN, end_formatting, find_formatting, reopen_formatting
from spamd.mail.html.nodes import (
    BODY,
    HEAD,
    ROOT,
    attach,
    attribute,
    attribute_word,
    close,
    current,
    current_tag,
    insert,
    new_node,
    place_in_scope,
    pop_to,
    push,
    remember_formatting,
)
from spamd.mail.html.output import sample_markup
from spamd.mail.html.tags import has_trait
from spamd.mail.html.tokens import (
    CDATA_START,
    CHARACTERS,
    END_TAG,
    START_TAG,
    cdata_end,
    raw_text_end,
    read_token,
)
from spamd.mail.html.workspace import MAX_ATTRIBUTES, MAX_NAMES, MAX_NESTING, MAX_NODES, Workspace


def build_tree(w: Workspace) -> int:
    """Returns how far it came, which is the end unless the tree is full."""
    w.node_count = w.attribute_count = 1
    w.depth = w.formatting_count = w.sheet_count = w.form = w.colour_scheme = 0
    w.in_body = False
    push(w, new_node(w, tags.HTML, 0, 0))
    attach(w, new_node(w, tags.HEAD, 0, 0), ROOT, 0)
    attach(w, new_node(w, tags.BODY, 0, 0), ROOT, 0)
    push(w, BODY)
    at, token = 0, w.token
    while at < w.size:
        at = read_token(w, at)
        if _is_full(w):
            return token.start
        if token.kind != CHARACTERS or (token.is_blank and token.start):
            sample_markup(w, token.start, at)
        if token.kind == CHARACTERS:
            _characters(w)
        elif token.kind == START_TAG:
            at = _start_tag(w, token.name, at)
        elif token.kind == END_TAG:
            _end_tag(w, token.name)
        elif w.nodes[current(w)].is_foreign and cdata_end(w, token.start):
            end = cdata_end(w, token.start)
            insert(w, new_node(w, 0, token.start + CDATA_START, end), False)
            at = min(end + 3, w.size)
    return at


def _is_full(w: Workspace) -> bool:
    is_nearly_full = w.node_count > MAX_NODES - 2 * NODES_PER_TOKEN
    return (
        is_nearly_full or w.attribute_count >= MAX_ATTRIBUTES - 2 * MAX_NESTING or w.name_count == MAX_NAMES
    )


def _characters(w: Workspace) -> None:
    start, end = w.token.start, w.token.end
    if not w.token.is_blank:
        w.in_body, end = True, decode_entities(w, start, end, False)
    elif not w.in_body or has_trait(w, current_tag(w), tags.HOLDS_NO_TEXT):
        return
    else:
        end = start + 1
    reopen_formatting(w)
    insert(w, new_node(w, 0, start, end), False)


def _start_tag(w: Workspace, tag: int, at: int) -> int:
    """Returns where the next token starts."""
    for index in range(w.token.first_attribute, w.attribute_count):
        found = w.attributes[index]
        if found.has_entity:
            found.end = decode_entities(w, found.start, found.end, True)
    node = new_node(w, tag, w.token.first_attribute, w.attribute_count)
    if _is_foreign(w, node):
        w.nodes[node].is_foreign = w.in_body = True
        if has_trait(w, tag, tags.SPECIAL) and not has_trait(w, tag, tags.RAW_TEXT):
            w.nodes[node].tag = tags.G  # here such a name means nothing
        _open(w, node, False)
        if w.token.closes_itself:
            close(w, w.depth)
    elif tag in (tags.HTML, tags.BODY):
        _merge_attributes(w, ROOT if tag == tags.HTML else BODY)
    elif has_trait(w, tag, tags.TABLE_PART):
        _table_part(w, node)
    elif not _is_ignored(w, tag):
        _element(w, node)
        if has_trait(w, tag, tags.RAW_TEXT) or tag == tags.PLAINTEXT:
            return _raw_text(w, node, at)
    return at


def _is_ignored(w: Workspace, tag: int) -> bool:
    if tag == tags.NOSCRIPT:  # in the head it holds only metadata
        return not w.in_body
    return tag in (tags.HEAD, tags.FRAMESET) or (tag == tags.FORM and w.form != 0)


def _in_foreign(w: Workspace) -> bool:
    return w.nodes[current(w)].is_foreign and not has_trait(w, current_tag(w), tags.HOLDS_HTML)


def _leave_foreign(w: Workspace) -> None:
    while _in_foreign(w):
        close(w, w.depth)


def _is_foreign(w: Workspace, node: int) -> bool:
    tag = w.nodes[node].tag
    if _in_foreign(w) and (has_trait(w, tag, tags.ENDS_FOREIGN) or tag == tags.FONT):
        _leave_foreign(w)
    return tag in (tags.SVG, tags.MATH) or _in_foreign(w)


def _open(w: Workspace, node: int, fits_in_table: bool) -> None:
    tag = w.nodes[node].tag
    if w.in_body or w.depth > 2:
        insert(w, node, fits_in_table)
    else:
        attach(w, node, HEAD, 0)
    if tag == tags.META and attribute_word(w, node, tags.NAME) == tags.COLOR_SCHEME:
        w.colour_scheme = w.colour_scheme or attribute(w, node, tags.CONTENT)
    if tag == tags.STYLE and not w.names[tags.TEMPLATE].place:
        w.sheets[w.sheet_count] = node
        w.sheet_count += 1
    if w.nodes[node].is_foreign or not has_trait(w, tag, tags.VOID):
        push(w, node)
        if has_trait(w, tag, tags.FORMATTING | tags.MARKER) and not w.nodes[node].is_foreign:
            remember_formatting(w, node)


def _merge_attributes(w: Workspace, node: int) -> None:
    """A second `<body>` adds the attributes that the first one lacks."""
    if w.names[tags.TEMPLATE].place:
        return
    element, first, end = w.nodes[node], w.token.first_attribute, w.attribute_count
    w.in_body = w.in_body or node == BODY
    if element.end > element.start and element.end - element.start + end - first > MAX_NESTING:
        element.is_doubtful = w.is_cut_short = True
        return
    known = 0
    for index in range(first, end):
        known += attribute(w, node, w.attributes[index].name) != 0
    if known == end - first:
        return
    for index in range(element.start, element.end):
        older, same = w.attributes[index], first
        while same < end and w.attributes[same].name != older.name:
            same += 1
        w.attributes[same if same < end else w.attribute_count] = older
        w.attribute_count += same == end
    element.start, element.end = first, w.attribute_count


def _element(w: Workspace, node: int) -> None:
    tag = w.nodes[node].tag
    is_metadata = has_trait(w, tag, tags.METADATA)
    w.in_body = w.in_body or not (is_metadata or w.depth > 2)
    if tag == tags.FORM:
        w.form = node
        if place_in_scope(w, tags.TABLE):  # between cells
            insert(w, node, True)
            return
    _close_what_it_ends(w, tag)
    if not (
        is_metadata
        or has_trait(w, tag, tags.CLOSES_P | tags.RAW_TEXT)
        or tag in (tags.TABLE, tags.RP, tags.RT)
    ):
        reopen_formatting(w)
    _open(w, node, is_metadata or (tag == tags.INPUT and attribute_word(w, node, tags.TYPE) == tags.HIDDEN))


def _close_what_it_ends(w: Workspace, tag: int) -> None:
    names = w.names
    if tag in (tags.LI, tags.DD, tags.DT):
        item = names[tag].place if tag == tags.LI else max(names[tags.DD].place, names[tags.DT].place)
        close(w, item if item >= w.open[w.depth].list_item_scope else 0)
    elif tag in (tags.TABLE, tags.BUTTON, tags.SELECT):
        close(w, place_in_scope(w, tag))
    elif tag == tags.INPUT:
        close(w, place_in_scope(w, tags.SELECT))
    elif tag in (tags.A, tags.NOBR):
        end_formatting(w, find_formatting(w, tag, 0))
    elif tag in (tags.OPTION, tags.OPTGROUP):
        close(w, w.depth if current_tag(w) == tags.OPTION else 0)
        close(w, w.depth if current_tag(w) == tags.OPTGROUP == tag else 0)
    elif tag in (tags.RP, tags.RT) and place_in_scope(w, tags.RUBY):
        _close_implied(w)
    if has_trait(w, tag, tags.CLOSES_P) or (tag == tags.TABLE and not w.is_quirky):
        close(w, _open_paragraph(w))
    if has_trait(w, tag, tags.HEADING) and has_trait(w, current_tag(w), tags.HEADING):
        close(w, w.depth)


def _close_implied(w: Workspace) -> None:
    while current_tag(w) in (tags.P, tags.LI, tags.DD, tags.DT, tags.OPTION, tags.RP, tags.RT):
        close(w, w.depth)


def _open_paragraph(w: Workspace) -> int:
    place = place_in_scope(w, tags.P)
    return place if place > w.names[tags.BUTTON].place else 0


def _table_part(w: Workspace, node: int) -> None:
    """Closes the cell or row before it, and opens the row and section that it needs."""
    tag, names = w.nodes[node].tag, w.names
    table, w.in_body = names[tags.TABLE].place, w.in_body or w.depth == 2
    if table <= names[tags.TEMPLATE].place:
        return
    is_cell = has_trait(w, tag, tags.CELL)
    section = max(names[tags.TBODY].place, names[tags.THEAD].place, names[tags.TFOOT].place, table)
    row = max(names[tags.TR].place, section)
    pop_to(w, row if is_cell else section if tag == tags.TR else table)
    if (is_cell or tag == tags.TR) and section == table:
        _open(w, new_node(w, tags.TBODY, 0, 0), True)
    if is_cell and row == section:
        _open(w, new_node(w, tags.TR, 0, 0), True)
    _open(w, node, True)


def _raw_text(w: Workspace, node: int, start: int) -> int:
    tag = w.nodes[node].tag
    end = text_end = raw_text_end(w, tag, start)
    if not has_trait(w, tag, tags.KEEPS_LINES):
        sample_markup(w, start, end)
    if tag in (tags.TEXTAREA, tags.TITLE):
        text_end = decode_entities(w, start, end, False)
    attach(w, new_node(w, 0, start, text_end), node, 0)
    return end


def _end_tag(w: Workspace, tag: int) -> None:
    names, place = w.names, w.names[tag].place
    if tag in (tags.P, tags.BR):
        _leave_foreign(w)
        if tag == tags.P and _open_paragraph(w):
            close(w, place)
        else:
            insert(w, new_node(w, tag, 0, 0), False)
    elif tag == tags.TEMPLATE or (w.nodes[w.open[place].node].is_foreign and w.nodes[current(w)].is_foreign):
        close(w, place)
    elif has_trait(w, tag, tags.FORMATTING):
        end_formatting(w, find_formatting(w, tag, 0))
    elif has_trait(w, tag, tags.TABLE_PART) or tag == tags.TABLE:
        close(w, place if place >= max(names[tags.TABLE].place, names[tags.TEMPLATE].place) else 0)
    elif has_trait(w, tag, tags.HEADING):
        for heading in (tags.H1, tags.H2, tags.H3, tags.H4, tags.H5, tags.H6):
            place = max(place, names[heading].place)
        close(w, place if place >= w.open[w.depth].scope else 0)
    elif tag == tags.FORM:
        _end_form(w)
    elif tag == tags.LI and place < max(names[tags.UL].place, names[tags.OL].place):
        return
    elif has_trait(w, tag, tags.SPECIAL | tags.CLOSES_P):
        close(w, place_in_scope(w, tag) if place > 2 else 0)
    elif place >= w.open[w.depth].special:
        close(w, place)


def _end_form(w: Workspace) -> None:
    """Ends the form alone: what is open in it stays open."""
    place, w.form = w.nodes[w.form].place, 0
    if place < w.open[w.depth].scope:
        return
    _close_implied(w)
    count = min(w.depth - place, MAX_NESTING)
    for offset in range(count):
        w.moved[offset] = w.open[place + 1 + offset].node
    close(w, place)
    for offset in range(count):
        push(w, w.moved[offset])
