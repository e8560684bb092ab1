"""What an element's winning declarations do to its text: colour, size and clipping."""

from spamd.mail.html import tags
from spamd.mail.html.css import properties as css
from spamd.mail.html.css.cascade import kind_of, word_of
from spamd.mail.html.css.colours import BLACK, BLUE, CURRENT_COLOUR, UNKNOWN_COLOUR, WHITE, blend, contrast
from spamd.mail.html.css.lengths import bounded
from spamd.mail.html.css.properties import INHERIT, PLAIN, UNKNOWN, UNSET
from spamd.mail.html.css.tokens import seek
from spamd.mail.html.css.values import is_only_dark
from spamd.mail.html.geometry import clip, display_is, floats, is_out_of_flow, pixels, place
from spamd.mail.html.nodes import BODY, ROOT, attribute
from spamd.mail.html.records import Style
from spamd.mail.html.tags import has_trait
from spamd.mail.html.workspace import Workspace

SMALLEST_FONT = 3.5  # pixels
FAINTEST = 20  # of 255, in the channel that differs most from the background
_NOT_RIGHT = css.LEFT_WORD, css.CENTER, css.START, css.JUSTIFY
_KEEP_LINES = css.PRE, css.PRE_WRAP, css.PRE_LINE, css.BREAK_SPACES


def start_styles(w: Workspace) -> None:
    """Of the window. Nothing else is ever written to the first style."""
    window = w.styles[0]
    window.colour, window.fill = BLACK, CURRENT_COLOUR
    window.background = WHITE
    window.opacity = window.scale = 1.0
    window.font_size = window.line_height = w.root_font_size = css.MEDIUM
    window.slack, window.display = css.WINDOW_WIDTH, css.BLOCK
    seek(w, w.attributes[w.colour_scheme].start, w.attributes[w.colour_scheme].end)
    window.is_filtered = is_only_dark(w) or w.has_loose_paint
    w.link_colour, w.body_colour = BLUE, BLACK


def can_be_read(style: Style) -> bool:
    if style.is_gone or style.is_erased or style.is_clipped or style.is_invisible or is_tiny(style):
        return False
    if style.has_no_height and style.line_height == 0:
        return False
    ink = style.colour if style.fill == CURRENT_COLOUR else style.fill
    behind = UNKNOWN_COLOUR if style.is_filtered else style.background
    return contrast(UNKNOWN_COLOUR if style.is_outlined else ink, behind) * style.opacity > FAINTEST


def is_tiny(style: Style) -> bool:
    return style.font_size * style.scale < SMALLEST_FONT


def compute_style(w: Workspace, node: int, style: Style, parent: Style) -> None:
    """`style` starts as a copy of `parent`. The node is 0 for generated content."""
    style.display = _display(w, node, parent)
    style.is_gone = style.display in (css.NONE, css.TABLE_COLUMN, css.TABLE_COLUMN_GROUP)
    if not display_is(w, style, css.IS_INLINE) and style.display != css.CONTENTS and parent.is_inline_paint:
        style.background = UNKNOWN_COLOUR
    if parent.display == css.GRID:  # its items may lie on each other
        style.background = UNKNOWN_COLOUR
    if floats(w) or display_is(
        w, style, css.IS_FLEX | css.IS_TABLE
    ):  # it may place its text anywhere in a wide box
        style.stretch = 0.0
    if w.declared and not style.is_gone:
        _inherit(w, style, parent)
        if style.display != css.CONTENTS:
            is_painted = _paint(w, style)
            place(w, style, parent)
            w.has_loose_paint |= style.is_loose and is_painted
            if node not in (ROOT, BODY):  # their overflow is the window's
                clip(w, style, parent)
    w.has_loose_paint |= style.is_loose and w.nodes[node].tag in (tags.IMG, tags.SVG)
    if w.nodes[node].is_foreign:
        style.is_outlined = style.is_filtered = True  # it is painted by `fill`, on shapes
        style.font_size = css.MEDIUM
    if node == ROOT:
        w.root_font_size = style.font_size
    elif node == BODY:
        w.body_colour = style.colour


def _display(w: Workspace, node: int, parent: Style) -> int:
    display, kind, tag = word_of(w, css.DISPLAY), kind_of(w, css.DISPLAY), w.nodes[node].tag
    is_declared = w.declared >> css.DISPLAY & 1 and not (kind == UNKNOWN and has_trait(w, tag, tags.METADATA))
    if not is_declared:
        is_closed = tag == tags.DIALOG and not attribute(w, node, tags.OPEN)
        display = css.NONE if is_closed or has_trait(w, tag, tags.NOT_DISPLAYED) else _default_display(w, tag)
    elif kind == UNKNOWN:  # neither of these clips
        display = css.INLINE if _default_display(w, tag) == css.INLINE else css.TABLE
    elif kind != PLAIN:
        display = parent.display if kind == INHERIT else css.INLINE
    is_item = is_out_of_flow(w) or floats(w) or display_is(w, parent, css.IS_FLEX)
    return css.INLINE_BLOCK if is_item and w.names[display].roles & css.IS_INLINE else display


def _default_display(w: Workspace, tag: int) -> int:
    traits = w.names[tag].traits
    if traits & (tags.ROW | tags.CELL):
        return css.TABLE if traits & tags.ROW else css.TABLE_CELL
    return css.BLOCK if traits & tags.BLOCK else css.INLINE_BLOCK if traits & tags.CONTROL else css.INLINE


def _is_set(w: Workspace, longhand: int) -> bool:
    """Of a property that is inherited otherwise."""
    return kind_of(w, longhand) not in (UNSET, INHERIT)


def _colour(w: Workspace, longhand: int, initial: int) -> int:
    kind = kind_of(w, longhand)
    return int(w.values[longhand].number) if kind == PLAIN else UNKNOWN_COLOUR if kind == UNKNOWN else initial


def _inherit(w: Workspace, style: Style, parent: Style) -> None:
    if _is_set(w, css.FONT_SIZE):
        style.font_size = max(pixels(w, css.FONT_SIZE, parent.font_size, parent.font_size, css.MEDIUM), 0.0)
    if _is_set(w, css.COLOR) and _colour(w, css.COLOR, BLACK) != CURRENT_COLOUR:
        style.colour = _colour(w, css.COLOR, BLACK)
    if _is_set(w, css.LINE_HEIGHT):
        style.line_height = pixels(w, css.LINE_HEIGHT, style.font_size, style.font_size, css.MEDIUM)
    if _is_set(w, css.TEXT_ALIGN):
        style.keeps_right |= word_of(w, css.TEXT_ALIGN) not in _NOT_RIGHT
    if not w.declared & css.RARELY_SET:
        return
    if _is_set(w, css.DIRECTION):
        style.keeps_right |= word_of(w, css.DIRECTION) != css.LTR
    if _is_set(w, css.FILL_COLOR):
        style.fill = _colour(w, css.FILL_COLOR, CURRENT_COLOUR)
    if _is_set(w, css.VISIBILITY):
        style.is_invisible = word_of(w, css.VISIBILITY) in (css.HIDDEN, css.COLLAPSE)
    if _is_set(w, css.WHITE_SPACE):
        style.has_one_line = word_of(w, css.WHITE_SPACE) == css.NOWRAP
        style.keeps_lines = word_of(w, css.WHITE_SPACE) in _KEEP_LINES
    if _is_set(w, css.TEXT_INDENT):
        style.indent = pixels(w, css.TEXT_INDENT, style.font_size, css.WINDOW_WIDTH, 0.0)
    style.is_outlined |= UNKNOWN in (kind_of(w, css.TEXT_SHADOW), kind_of(w, css.TEXT_STROKE))
    style.is_outlined |= kind_of(w, css.BACKGROUND_CLIP) == UNKNOWN
    style.is_filtered |= kind_of(w, css.COLOR_SCHEME) in (PLAIN, UNKNOWN)


def _paint(w: Workspace, style: Style) -> bool:
    """Returns whether it has a background."""
    colour = _colour(w, css.BACKGROUND_COLOR, 0)
    if kind_of(w, css.BACKGROUND_IMAGE) == UNKNOWN or kind_of(w, css.BOX_SHADOW) == UNKNOWN:
        colour = UNKNOWN_COLOUR
        style.is_outlined |= style.fill == 0 or style.colour == 0  # the picture may be clipped to the letters
    if colour:
        painted = blend(style.colour if colour == CURRENT_COLOUR else colour, style.background)
        is_same = painted == style.background
        style.background = UNKNOWN_COLOUR if style.is_invisible and not is_same else painted
        style.is_inline_paint = display_is(w, style, css.IS_INLINE) and (style.is_inline_paint or not is_same)
        style.is_on_paint |= not is_same
    if w.declared & css.EFFECTS:
        style.opacity *= _factor(w, css.OPACITY, 1.0) * _factor(w, css.FILTER, 1.0)
        for longhand in (css.FILTER, css.BLEND_MODE, css.BACKDROP_FILTER):
            style.is_filtered |= kind_of(w, longhand) == UNKNOWN
        _scale(w, style, css.ZOOM)
        if not display_is(w, style, css.IS_INLINE):
            _scale(w, style, css.TRANSFORM_SCALE)
            _scale(w, style, css.SCALE)
    return colour != 0


def _factor(w: Workspace, longhand: int, most: float) -> float:
    return max(0.0, min(w.values[longhand].number, most)) if kind_of(w, longhand) == PLAIN else 1.0


def _scale(w: Workspace, style: Style, longhand: int) -> None:
    factor = _factor(w, longhand, 1e9)
    if kind_of(w, longhand) == UNKNOWN and style.scale:
        style.scale = max(style.scale, 1.0)
    elif factor or longhand != css.ZOOM:  # a zoom of zero is none
        style.scale = bounded(style.scale * factor)
