"""Where a box is, and whether it clips what is in it. Nothing is laid out: only offsets are added up."""

import math

from spamd.mail.html.css import properties as css
from spamd.mail.html.css.cascade import kind_of, word_of
from spamd.mail.html.css.colours import BLACK, UNKNOWN_COLOUR
from spamd.mail.html.css.effects import SLIVER
from spamd.mail.html.css.lengths import bounded
from spamd.mail.html.css.properties import (
    AUTO,
    INHERIT,
    PERCENT,
    PIXELS,
    UNKNOWN,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
)
from spamd.mail.html.records import Style
from spamd.mail.html.workspace import Workspace

FAR = 3 * WINDOW_WIDTH  # so far to a side that at most the end of a long line reaches the window
FAR_BELOW = 10 * WINDOW_HEIGHT


def display_is(w: Workspace, style: Style, roles: int) -> bool:
    return w.names[style.display].roles & roles != 0


def is_out_of_flow(w: Workspace) -> bool:
    return word_of(w, css.POSITION) in (css.ABSOLUTE, css.FIXED)


def floats(w: Workspace) -> bool:
    return word_of(w, css.FLOAT) not in (0, css.NONE)


def pixels(w: Workspace, longhand: int, font_size: float, whole: float, otherwise: float) -> float:
    kind, number = kind_of(w, longhand), w.values[longhand].number
    if kind <= PIXELS:
        return number if kind == PIXELS else otherwise
    return bounded(
        number * (font_size if kind == css.EMS else whole if kind == PERCENT else w.root_font_size)
    )


def length(w: Workspace, style: Style, longhand: int) -> float:
    return pixels(w, longhand, style.font_size, WINDOW_WIDTH, 0.0)


def _is_in_doubt(w: Workspace, first: int, last: int) -> bool:
    count = 0
    for longhand in range(first, last + 1):
        count += kind_of(w, longhand) in (UNKNOWN, INHERIT)
    return count > 0


def place(w: Workspace, style: Style, parent: Style) -> None:
    is_inline = display_is(w, style, css.IS_INLINE)
    if w.declared & css.SPACING:
        _space(w, style, is_inline)
    if w.declared & css.MOVES:
        _move(w, style, is_inline)
    if w.declared & css.SIZES and not is_inline:
        style.width = max(pixels(w, css.WIDTH, style.font_size, 0.0, 0.0), length(w, style, css.MIN_WIDTH))
        w.flow += max(length(w, style, css.HEIGHT), length(w, style, css.MIN_HEIGHT))
        if _size(w, style, parent, css.HEIGHT) < style.font_size:  # its text spills over what follows
            style.background = UNKNOWN_COLOUR
    may_keep_right = display_is(w, style, css.IS_FLEX) or (
        floats(w) and word_of(w, css.FLOAT) != css.LEFT_WORD
    )
    if may_keep_right and not is_out_of_flow(w):
        style.stretch = 0.0
    if style.is_on_paint and floats(w):
        _uproot(w, style)
    if (style.x < 0 or style.y or style.stretch) and _may_come_back(w):
        style.x = style.y = style.stretch = 0.0


def _may_come_back(w: Workspace) -> bool:
    return _is_in_doubt(w, css.MARGIN_TOP, css.BORDER) or _is_in_doubt(w, css.HEIGHT, css.MIN_HEIGHT)


def _space(w: Workspace, style: Style, is_inline: bool) -> None:
    style.x += length(w, style, css.PADDING_LEFT)
    w.flow += length(w, style, css.PADDING_TOP) + length(w, style, css.PADDING_BOTTOM)
    if style.display == css.TABLE_CELL or not w.declared & css.MARGINS:
        return
    left, top = length(w, style, css.MARGIN_LEFT), 0.0 if is_inline else length(w, style, css.MARGIN_TOP)
    bottom = length(w, style, css.MARGIN_BOTTOM)
    w.flow += max(top, 0.0) + max(bottom, 0.0)
    w.has_loose_paint |= bottom < -SLIVER  # what follows lies on this
    style.y += min(top, 0.0)
    style.stretch = 0.0 if kind_of(w, css.MARGIN_LEFT) == AUTO else style.stretch + left
    if min(left, top) < -SLIVER:
        _uproot(w, style)


def _uproot(w: Workspace, style: Style) -> None:
    """Its text may lie on some other box, or on a picture, unless it brings a background along."""
    if kind_of(w, css.BACKGROUND_COLOR) != css.PLAIN or w.values[css.BACKGROUND_COLOR].number < BLACK:
        style.background = UNKNOWN_COLOUR


def _move(w: Workspace, style: Style, is_inline: bool) -> None:
    position, is_free = word_of(w, css.POSITION), is_out_of_flow(w)
    x = y = 0.0
    if is_free or position == css.RELATIVE:
        share = 1.0 if is_free and not style.has_anchor else 0.0  # what a percentage is of is known only then
        x = _offset(w, style, css.LEFT, css.RIGHT, share * WINDOW_WIDTH)
        y = _offset(w, style, css.TOP, css.BOTTOM, share * WINDOW_HEIGHT)
    if is_free:
        _anchor(w, style, position == css.FIXED)
    if is_free and min(kind_of(w, css.LEFT), kind_of(w, css.RIGHT)) >= PIXELS:
        style.stretch, x = style.stretch + x, 0.0
    if not is_inline:
        x += length(w, style, css.TRANSFORM_X) + length(w, style, css.TRANSLATE_X)
        y += length(w, style, css.TRANSFORM_Y) + length(w, style, css.TRANSLATE_Y)
    style.x, style.y = style.x + x, style.y + y
    if position == css.FIXED and not style.has_anchor and not w.declared & css.MARGINS:
        is_beyond = style.slack == 0 and x >= WINDOW_WIDTH
        is_below = kind_of(w, css.TOP) >= PIXELS and y >= WINDOW_HEIGHT
        style.y = FAR_BELOW if is_beyond or is_below else style.y  # no scrolling reaches it
    is_in_doubt = _is_in_doubt(w, css.POSITION, css.LEFT) or _is_in_doubt(w, css.TRANSFORM_X, css.TRANSLATE_Y)
    if is_in_doubt:
        style.x = style.y = style.stretch = 0.0
        style.is_clipped &= not _is_in_doubt(w, css.POSITION, css.POSITION)
    if x or y or is_free or is_in_doubt:
        style.is_loose = True
        _uproot(w, style)
    if position not in (0, css.STATIC) or (not is_inline and kind_of(w, css.TRANSFORM_X) >= UNKNOWN):
        style.anchor_x, style.anchor_y, style.has_anchor = left_edge(style), style.y, True
        style.is_anchor_clipped = style.is_clipped


def _offset(w: Workspace, style: Style, near: int, far: int, whole: float) -> float:
    if kind_of(w, near) >= PIXELS:
        return pixels(w, near, style.font_size, whole, 0.0)
    return -pixels(w, far, style.font_size, whole, 0.0)


def _anchor(w: Workspace, style: Style, is_fixed: bool) -> None:
    """A box that is out of the flow is counted from its anchor, and escapes any clipping on the way there."""
    is_in_window, margin_top = is_fixed or not style.has_anchor, length(w, style, css.MARGIN_TOP)
    style.is_clipped = style.is_anchor_clipped and not is_fixed
    if kind_of(w, css.LEFT) >= PIXELS:
        style.x = (0.0 if is_fixed else style.anchor_x) + length(w, style, css.PADDING_LEFT)
        style.stretch = length(w, style, css.MARGIN_LEFT)
        style.slack = 0.0 if is_in_window else WINDOW_WIDTH
    elif kind_of(w, css.RIGHT) >= PIXELS:
        style.x, style.stretch, style.slack = 0.0, 0.0, WINDOW_WIDTH
    if is_in_window and kind_of(w, css.TOP) >= PIXELS:
        style.y = margin_top + length(w, style, css.PADDING_TOP) - w.flow
    elif kind_of(w, css.TOP) >= PIXELS or kind_of(w, css.BOTTOM) >= PIXELS:
        style.y = (WINDOW_HEIGHT if is_in_window else style.anchor_y) + margin_top


def left_edge(style: Style) -> float:
    """A margin moves only the left side of a box, which is of no use if the text keeps to the right."""
    return style.x + (0.0 if style.keeps_right else style.stretch)


def is_off_screen(w: Workspace, style: Style) -> bool:
    """All of the box's text. A line that merely starts off the screen is followed by `w.pen`."""
    left = left_edge(style) + max(style.indent, 0.0)
    if left + style.width <= (-style.slack if style.width else -FAR):
        return True
    return style.x >= FAR + abs(style.stretch) or style.y + w.flow < -style.font_size or style.y >= FAR_BELOW


def _size(w: Workspace, style: Style, parent: Style, longhand: int) -> float:
    """The most that the width or the height can be. Their maximum and minimum are the next two longhands."""
    may_grow = display_is(w, parent, css.IS_FLEX) and kind_of(w, css.FLEX) != css.UNSET
    size = math.inf
    for limit in range(longhand + may_grow, longhand + 2):
        if kind_of(w, limit) != PERCENT or longhand == css.WIDTH:  # of a height that is not set, it is none
            size = min(size, pixels(w, limit, style.font_size, WINDOW_WIDTH, math.inf))
    if _is_in_doubt(w, longhand + 2, longhand + 2):
        return math.inf
    return max(size, length(w, style, longhand + 2))


def clip(w: Workspace, style: Style, parent: Style) -> None:
    if not w.declared & css.CLIPS:
        return
    style.is_erased |= word_of(w, css.CLIP_PATH) == 1 or (is_out_of_flow(w) and word_of(w, css.CLIP) == 1)
    if display_is(w, style, css.IS_INLINE | css.IS_TABLE):  # these grow to fit
        return
    style.is_erased |= word_of(w, css.CONTENT_VISIBILITY) == css.HIDDEN
    if _is_in_doubt(w, css.PADDING_TOP, css.CLIP_MARGIN):
        return
    across, down = word_of(w, css.OVERFLOW_X), word_of(w, css.OVERFLOW_Y)
    contains = word_of(w, css.CONTAIN) in (css.PAINT, css.STRICT, css.CONTENT_WORD)
    clips = contains or _scrolls(across) or _scrolls(down)
    if clips or across == css.CLIP_WORD:
        width = _size(w, style, parent, css.WIDTH) + length(w, style, css.PADDING_RIGHT)
        style.is_clipped |= width * style.scale < SLIVER
        if style.display == css.BLOCK and style.has_one_line and style.indent >= min(width, WINDOW_WIDTH):
            style.indent = -2 * FAR  # out to the right is as good as out to the left
        elif style.indent < -WINDOW_WIDTH / 2 and left_edge(style) >= 0:
            style.slack = min(width, WINDOW_WIDTH) / 2  # it may be centred
    if clips or down == css.CLIP_WORD:
        height = _size(w, style, parent, css.HEIGHT) + length(w, style, css.PADDING_BOTTOM)
        style.is_clipped |= height * style.scale < SLIVER
        style.has_no_height = style.line_height == 0 and not w.declared & (css.SIZES | css.SPACING)
    if word_of(w, css.POSITION) not in (0, css.STATIC):
        style.is_anchor_clipped = style.is_clipped


def _scrolls(overflow: int) -> bool:
    """Which makes a box clip in both directions."""
    return overflow not in (0, css.VISIBLE, css.CLIP_WORD)
