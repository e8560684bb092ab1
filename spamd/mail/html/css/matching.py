"""Whether a selector matches an element. All work is counted in `w.steps`."""

from spamd.mail.html import tags
from spamd.mail.html.characters import (
    BAR,
    BLANK,
    CARET,
    DOLLAR,
    DOT,
    EQUALS,
    HASH,
    MINUS,
    STAR,
    TILDE,
    is_a,
    lower,
    skip,
    skip_until,
)
from spamd.mail.html.css import selectors as kinds
from spamd.mail.html.css.selectors import key_seed
from spamd.mail.html.names import hash_text, intern
from spamd.mail.html.nodes import ROOT, attribute
from spamd.mail.html.records import Part, Rule
from spamd.mail.html.workspace import MAX_KEYS, Workspace


def index_elements(w: Workspace) -> None:
    """Notes each element's id, classes and position, and how much text it holds."""
    w.key_count = 1
    for number in range(w.node_count - 1, 0, -1):
        node = w.nodes[number]
        if node.tag:
            node.first_key = w.key_count
            _add_keys(w, attribute(w, number, tags.ID), HASH)
            _add_keys(w, attribute(w, number, tags.CLASS), DOT)
            w.keys[w.key_count] = 0
            w.key_count += 1
            _count_children(w, number)
        else:
            node.weight = node.end - node.start
        if node.parent:
            w.nodes[node.parent].weight += node.weight


def _add_keys(w: Workspace, index: int, mark: int) -> None:
    at, end = w.attributes[index].start, w.attributes[index].end
    w.steps += end - at
    while at < end:
        stop = end if mark == HASH else skip_until(w, BLANK, at, end)
        key = intern(w, hash_text(w, key_seed(w, mark), at, stop, w.is_quirky))
        if not key or w.key_count >= MAX_KEYS or w.steps > w.max_steps:
            w.is_cut_short = w.lacks_keys = True
            return
        w.keys[w.key_count] = key
        w.key_count += 1
        at = skip(w, BLANK, stop, end)


def _count_children(w: Workspace, parent: int) -> None:
    child, position = w.nodes[parent].first, 0
    while child:
        position += w.nodes[child].tag != 0
        w.nodes[child].position = position
        child = w.nodes[child].next


def matches(w: Workspace, rule: Rule, node: int) -> bool:
    """From right to left. After a failure, only the last choice of sibling or ancestor is made again."""
    at = rule.end_part - 1
    ancestor_at = ancestor = sibling_at = sibling = 0
    while at >= rule.first_part and w.steps < w.max_steps:
        part = w.parts[at]
        w.steps += 1
        if part.kind in (kinds.DESCENDANT, kinds.CHILD):
            node, sibling = w.nodes[node].parent, 0
            if part.kind == kinds.DESCENDANT:
                ancestor_at, ancestor = at, node
            holds = node != 0
        elif part.kind in (kinds.NEXT, kinds.LATER):
            node = _sibling(w, node, True)
            if part.kind == kinds.LATER:
                sibling_at, sibling = at, node
            holds = node != 0
        elif part.kind in (kinds.ANY_OF, kinds.NONE_OF):
            holds = _any_holds(w, part.start + 1, at, node) == (part.kind == kinds.ANY_OF)
            at = part.start
        else:
            holds = _holds(w, part, node)
        if holds:
            at -= 1
        elif sibling:
            at, node = sibling_at, sibling
        elif ancestor:
            at, node = ancestor_at, ancestor
        else:
            return False
    return at < rule.first_part


def _sibling(w: Workspace, node: int, is_earlier: bool) -> int:
    while True:
        node = w.nodes[node].previous if is_earlier else w.nodes[node].next
        w.steps += 1
        if not node or w.nodes[node].tag:
            return node


def _any_holds(w: Workspace, first: int, end: int, node: int) -> bool:
    holds = True
    w.steps += end - first
    for index in range(first, end):
        if w.parts[index].kind != kinds.OR:
            holds = holds and _holds(w, w.parts[index], node)
        elif holds:
            break
        else:
            holds = True
    return holds


def _holds(w: Workspace, part: Part, node: int) -> bool:
    if part.kind == kinds.TYPE:
        return w.nodes[node].tag == part.name
    if part.kind == kinds.KEY:
        index = w.nodes[node].first_key
        while w.keys[index] and w.keys[index] != part.name:
            index += 1
        w.steps += index - w.nodes[node].first_key
        return w.keys[index] != 0
    if part.kind == kinds.ATTRIBUTE:
        index = attribute(w, node, part.name)
        return index != 0 and (
            not part.operator or _value_fits(w, part, w.attributes[index].start, w.attributes[index].end)
        )
    if part.kind == kinds.NTH:
        from_end = part.name in (kinds.NTH_LAST_CHILD, kinds.NTH_LAST_OF_TYPE)
        distance = (
            _position(w, node, from_end, part.name in (kinds.NTH_OF_TYPE, kinds.NTH_LAST_OF_TYPE)) - part.end
        )
        return distance == 0 or (distance * part.start > 0 and distance % part.start == 0)
    return _is_in_state(w, part.name, node)


def _position(w: Workspace, node: int, from_end: bool, of_type: bool) -> int:
    element = w.nodes[node]
    if not element.parent:
        return 1
    if not of_type:
        count = w.nodes[w.nodes[element.parent].last].position
        return count + 1 - element.position if from_end else element.position
    position = 0
    while node and w.steps < w.max_steps:
        position += w.nodes[node].tag == element.tag
        node = _sibling(w, node, not from_end)
    return position


def _is_in_state(w: Workspace, state: int, node: int) -> bool:
    if state in (kinds.LINK, kinds.ANY_LINK):
        return w.nodes[node].tag == tags.A and attribute(w, node, tags.HREF) != 0
    if state == kinds.CHECKED:
        return w.nodes[node].tag == tags.INPUT and attribute(w, node, tags.CHECKED) != 0
    if state in (kinds.ROOT, kinds.EMPTY):
        return node == ROOT if state == kinds.ROOT else w.nodes[node].first == 0
    of_type = state in (kinds.FIRST_OF_TYPE, kinds.LAST_OF_TYPE, kinds.ONLY_OF_TYPE)
    if not of_type and state not in (kinds.FIRST_CHILD, kinds.LAST_CHILD, kinds.ONLY_CHILD):
        return False
    is_first = state in (kinds.LAST_CHILD, kinds.LAST_OF_TYPE) or _position(w, node, False, of_type) == 1
    return is_first and (
        state in (kinds.FIRST_CHILD, kinds.FIRST_OF_TYPE) or _position(w, node, True, of_type) == 1
    )


def _value_fits(w: Workspace, part: Part, start: int, end: int) -> bool:
    length, operator = part.end - part.start, part.operator
    if length > end - start or (length <= 0 and operator not in (EQUALS, BAR)):
        return False
    first = end - length if operator == DOLLAR else start
    last = end - length if operator in (DOLLAR, STAR, TILDE) else start
    for at in range(first, last + 1):
        after = at + length
        is_word = (at == start or is_a(w, at - 1, BLANK)) and (after == end or is_a(w, after, BLANK))
        may_go_on = operator in (CARET, STAR) or (operator == BAR and w.data[after] == MINUS)
        is_placed = is_word if operator == TILDE else after == end or may_go_on
        w.steps += 1
        if w.steps > w.max_steps or (is_placed and _stands_at(w, part, at)):
            return True
    return False


def _stands_at(w: Workspace, part: Part, at: int) -> bool:
    for wanted in range(part.start, part.end):
        w.steps += 1
        if w.data[wanted] != w.data[at] and not (part.ignores_case and lower(w, wanted) == lower(w, at)):
            return False
        at += 1
    return True
