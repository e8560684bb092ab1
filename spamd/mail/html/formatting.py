"""Formatting elements, which outlive the block that they began in (HTML 13.2.4.3 and 13.2.6.4.7).

`w.formatting` lists them, with the cells that they cannot reach into. A browser copies them without
limit, so that 75 KB can make gigabytes. Here the copies are counted.
"""

from spamd.mail.html import tags
from spamd.mail.html.nodes import attach, close, current, detach, insert, new_node, pop_to, push
from spamd.mail.html.tags import has_trait
from spamd.mail.html.workspace import MAX_NESTING, Workspace

_STEPS_PER_CLONE = 64
_REACH = 24  # how far back in the list anything is looked for
_ROUNDS = 8
NODES_PER_TOKEN = _ROUNDS * MAX_NESTING + 2 * _REACH


def _clone(w: Workspace, node: int) -> int:
    """Its attributes will be read once more, so their bytes count as steps."""
    element = w.nodes[node]
    w.steps += _STEPS_PER_CLONE
    if element.end > element.start:
        w.steps += w.attributes[element.end - 1].end - w.attributes[element.start].start
    return new_node(w, element.tag, element.start, element.end)


def _may_clone(w: Workspace) -> bool:
    return w.steps < w.max_steps // 2


def _remove(w: Workspace, index: int) -> None:
    w.formatting_count -= 1
    for later in range(index, w.formatting_count):
        w.formatting[later] = w.formatting[later + 1]


def find_formatting(w: Workspace, tag: int, node: int) -> int:
    """The index of the last with that tag, or of that very node; -1 if there is none."""
    for index in range(w.formatting_count - 1, max(w.formatting_count - _REACH, 0) - 1, -1):
        listed = w.nodes[w.formatting[index]].tag
        if listed == tag or w.formatting[index] == node:
            return index
        if has_trait(w, listed, tags.MARKER):
            break
    return -1


def reopen_formatting(w: Workspace) -> None:
    first = w.formatting_count
    while first and not w.nodes[w.formatting[first - 1]].place:
        first -= 1
    room = _REACH if _may_clone(w) else 0
    if w.formatting_count - first > room:
        w.formatting_count = first + room
        w.nodes[current(w)].is_doubtful = w.is_cut_short = True
    for index in range(first, w.formatting_count):
        w.formatting[index] = _clone(w, w.formatting[index])
        insert(w, w.formatting[index], False)
        push(w, w.formatting[index])


def end_formatting(w: Workspace, index: int) -> None:
    """The "adoption agency": blocks that began in the element stay open, and move out of it."""
    for _ in range(_ROUNDS if index >= 0 else 0):
        place = w.nodes[w.formatting[index]].place
        if place and place < w.open[w.depth].scope:
            return
        is_affordable = w.depth - place < MAX_NESTING and _may_clone(w)
        if not place or w.open[w.depth].special < place or not is_affordable:
            close(w, place)
            _remove(w, index)
            return
        _move_block_out(w, index, place)


def _move_block_out(w: Workspace, index: int, place: int) -> None:
    count = w.depth - place
    w.steps += 4 * count
    for offset in range(count):
        w.moved[offset] = w.open[place + 1 + offset].node
    first_block = 0
    while w.open[place + 1 + first_block].special < place:
        first_block += 1
    pop_to(w, place - 1)
    for offset in range(max(first_block - 3, 0), first_block):
        between = find_formatting(w, 0, w.moved[offset])
        if between >= 0:
            w.formatting[between] = _clone(w, w.moved[offset])
            insert(w, w.formatting[between], False)
            push(w, w.formatting[between])
    block, copy = w.moved[first_block], _clone(w, w.formatting[index])
    detach(w, block)
    insert(w, block, False)
    while w.nodes[block].first:
        child = w.nodes[block].first
        detach(w, child)
        attach(w, child, copy, 0)
    attach(w, copy, block, 0)
    w.formatting[index] = copy
    push(w, block)
    push(w, copy)
    for offset in range(first_block + 1, count):
        push(w, w.moved[offset])
