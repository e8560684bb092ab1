"""`style` attributes. Each spelling is read once, for as long as it is remembered."""

from spamd.mail.html.characters import within
from spamd.mail.html.css.declarations import read_declarations
from spamd.mail.html.records import InlineStyle
from spamd.mail.html.workspace import INLINE_STYLES, MAX_DECLARATIONS, Workspace

_REMEMBERED = MAX_DECLARATIONS // 16


def forget_inline_styles(w: Workspace) -> None:
    w.declaration_count = w.sheet_declarations
    for slot in range(INLINE_STYLES):
        w.inline_styles[slot].start = w.inline_styles[slot].end = 0


def inline_style_slot(w: Workspace, start: int, end: int) -> int:
    size = end - start
    return (size * 7 + w.data[start + size // 2] * 31 + w.data[start + size * 3 // 4] * 5) % INLINE_STYLES


def read_inline_style(w: Workspace, style: InlineStyle, start: int, end: int) -> bool:
    """False if there is no room for all of it."""
    if style.end and style.end - style.start == end - start and _is_same(w, style.start, start, end):
        return True
    if w.declaration_count > w.sheet_declarations + _REMEMBERED:
        forget_inline_styles(w)
    style.first_declaration = w.declaration_count
    is_whole = read_declarations(w, start, end, False)
    style.start, style.end, style.end_declaration = start, end if is_whole else 0, w.declaration_count
    w.is_cut_short |= not is_whole
    return is_whole


def _is_same(w: Workspace, other: int, start: int, end: int) -> bool:
    start, end = within(start, end)
    other, other_end = within(other, other + end - start)
    difference = 0
    for offset in range(min(end - start, other_end - other)):
        difference |= w.data[start + offset] ^ w.data[other + offset]
    return difference == 0
