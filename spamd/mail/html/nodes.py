"""The tree and its stack of open elements. Whether an element is in scope takes one look, at any depth."""

from spamd.mail.html import tags
from spamd.mail.html.names import word_at
from spamd.mail.html.tags import has_trait
from spamd.mail.html.workspace import MAX_FORMATTING, Workspace

ROOT, HEAD, BODY = 1, 2, 3
_BROWSERS_DEPTH = 512  # a deeper element is put beside its parent


def new_node(w: Workspace, tag: int, start: int, end: int) -> int:
    number = w.node_count
    w.node_count += 1
    w.nodes[number] = w.nodes[0]
    node = w.nodes[number]
    node.tag, node.start, node.end = tag, start, end
    return number


def attribute(w: Workspace, node: int, name: int) -> int:
    """Its index in `w.attributes`, where 0 is an empty one that stands for none."""
    element = w.nodes[node]
    w.steps += (element.end - element.start) >> 2
    for index in range(element.start, element.end):
        if w.attributes[index].name == name:
            return index
    return 0


def attribute_word(w: Workspace, node: int, name: int) -> int:
    found = w.attributes[attribute(w, node, name)]
    return word_at(w, found.start, min(found.end, found.start + 32))


def attach(w: Workspace, child: int, parent: int, before: int) -> None:
    node, holder = w.nodes[child], w.nodes[parent]
    node.parent, node.next = parent, before
    node.previous = w.nodes[before].previous if before else holder.last
    if node.previous:
        w.nodes[node.previous].next = child
    else:
        holder.first = child
    if before:
        w.nodes[before].previous = child
    else:
        holder.last = child


def detach(w: Workspace, child: int) -> None:
    node = w.nodes[child]
    if node.previous:
        w.nodes[node.previous].next = node.next
    else:
        w.nodes[node.parent].first = node.next
    if node.next:
        w.nodes[node.next].previous = node.previous
    else:
        w.nodes[node.parent].last = node.previous


def current(w: Workspace) -> int:
    return w.open[w.depth].node


def current_tag(w: Workspace) -> int:
    return w.nodes[current(w)].tag


def insert(w: Workspace, child: int, fits_in_table: bool) -> None:
    """What has no place in a table goes in front of it ("foster parenting")."""
    parent, table = current(w), w.open[w.names[tags.TABLE].place].node
    if table and not fits_in_table and has_trait(w, w.nodes[parent].tag, tags.HOLDS_NO_TEXT):
        if w.names[tags.TEMPLATE].place < w.names[tags.TABLE].place:
            attach(w, child, w.nodes[table].parent, table)
            return
    elif w.depth > _BROWSERS_DEPTH and w.nodes[child].tag:
        parent = w.nodes[parent].parent
    attach(w, child, parent, 0)


def push(w: Workspace, node: int) -> None:
    w.depth += 1
    place, element = w.depth, w.nodes[node]
    w.open[place] = w.open[place - 1]
    entry, name = w.open[place], w.names[element.tag]
    entry.node, entry.same_name = node, name.place
    name.place = element.place = place
    is_boundary = element.is_foreign and name.traits & tags.HOLDS_HTML != 0
    if name.traits & tags.SCOPE or is_boundary:
        entry.scope = place
    if name.traits & tags.SPECIAL or is_boundary:
        entry.special = place
        if element.tag not in (tags.ADDRESS, tags.DIV, tags.P):
            entry.list_item_scope = place


def pop_to(w: Workspace, depth: int) -> None:
    """Leaves that many open. A cell takes the formatting that began in it along."""
    while w.depth > depth:
        entry = w.open[w.depth]
        element = w.nodes[entry.node]
        w.names[element.tag].place, element.place = entry.same_name, 0
        w.depth -= 1
        if has_trait(w, element.tag, tags.MARKER):
            while w.formatting_count and w.formatting[w.formatting_count - 1] >= entry.node:
                w.formatting_count -= 1


def remember_formatting(w: Workspace, node: int) -> None:
    if w.formatting_count < MAX_FORMATTING:
        w.formatting[w.formatting_count] = node
        w.formatting_count += 1


def place_in_scope(w: Workspace, tag: int) -> int:
    place = w.names[tag].place
    return place if place >= w.open[w.depth].scope else 0


def close(w: Workspace, place: int) -> None:
    if place:
        pop_to(w, place - 1)
