"""Values that shrink, move, clip or fade a box. Each reader takes a whole value from `w.css`."""

import math

from spamd.mail.html.characters import CLOSE_ROUND, COMMA
from spamd.mail.html.css.lengths import bounded, read_factor, read_length
from spamd.mail.html.css.properties import (
    AUTO,
    EMS,
    INVALID,
    MEDIUM,
    PERCENT,
    PIXELS,
    PLAIN,
    ROOT_EMS,
    UNKNOWN,
    WINDOW_WIDTH,
)
from spamd.mail.html.css.tokens import DIMENSION, END, FUNCTION, accept, accept_word, advance
from spamd.mail.html.names import define
from spamd.mail.html.workspace import Workspace

SLIVER = 3.5  # pixels, in which no letter can be read
_RECT, _INSET, _CIRCLE, _ELLIPSE, _POLYGON, _XYWH, _AT = define("rect inset circle ellipse polygon xywh at")
_SCALE, _SCALE_X, _SCALE_Y, _SCALE_3D, _MATRIX = define("scale scalex scaley scale3d matrix")
_TRANSLATE, _TRANSLATE_X, _TRANSLATE_Y, _TRANSLATE_3D = define("translate translatex translatey translate3d")
_ROTATE_X, _ROTATE_Y, _DEG, _OPACITY, _ROUND = define("rotatex rotatey deg opacity round")
_CENTER, _ROTATE = define("center rotate")
_MAX_ARGUMENTS = 16


def _read_lengths(w: Workspace, may_lack_unit: bool, has_commas: bool, is_shift: bool) -> int:
    """Into `w.arguments`, and returns how many. A percentage is of the window, and `auto` is infinite."""
    count = 0
    while count < _MAX_ARGUMENTS and w.css.kind not in (CLOSE_ROUND, END) and w.css.name not in (_AT, _ROUND):
        kind = read_length(w, may_lack_unit)
        if kind in (INVALID, UNKNOWN):
            return 0
        if kind == PERCENT and is_shift and w.number > -10:  # of its own size, which is not known
            return 0
        unit = MEDIUM if kind in (EMS, ROOT_EMS) else WINDOW_WIDTH if kind == PERCENT else 1.0
        w.arguments[count] = math.inf if kind == AUTO else w.number * unit
        count += 1
        if has_commas:
            accept(w, COMMA)
    return count


def _is_empty_rectangle(w: Workspace) -> bool:
    top, right, bottom, left = w.arguments[0], w.arguments[1], w.arguments[2], w.arguments[3]
    top, left = 0.0 if top == math.inf else top, 0.0 if left == math.inf else left
    return bottom - top < SLIVER or right - left < SLIVER


def read_clip(w: Workspace) -> int:
    """`w.number` is 1 if it leaves nothing."""
    if w.css.name != _RECT or not accept(w, FUNCTION) or _read_lengths(w, w.is_quirky, True, False) != 4:
        return UNKNOWN
    w.number = _is_empty_rectangle(w)
    return PLAIN if accept(w, CLOSE_ROUND) else UNKNOWN


def read_clip_path(w: Workspace) -> int:
    """`w.number` is 1 if it leaves nothing."""
    shape, sizes, is_function = w.css.name, w.arguments, w.css.kind == FUNCTION
    if not is_function:
        return UNKNOWN
    advance(w)
    count = _read_lengths(w, False, shape == _POLYGON, False)
    if shape == _INSET and 1 <= count <= 4:
        right = sizes[min(1, count - 1)]
        down, across = sizes[0] + sizes[2 if count > 2 else 0], right + (sizes[3] if count > 3 else right)
        w.number = WINDOW_WIDTH <= max(down, across) < math.inf
    elif (shape == _CIRCLE and count == 1) or (shape == _ELLIPSE and count == 2):
        w.number = 0 <= 2 * min(sizes[0], sizes[count - 1]) < SLIVER
    elif shape in (_RECT, _XYWH) and count == 4:
        w.number = _is_empty_rectangle(w) if shape == _RECT else 0 <= min(sizes[2], sizes[3]) < SLIVER
    elif shape == _POLYGON and count and count % 2 == 0:
        w.number = min(_spread(w, 0, count), _spread(w, 1, count)) < SLIVER
    else:
        return UNKNOWN
    if accept_word(w, _AT) or accept_word(w, _ROUND):
        is_empty = w.number
        w.number = is_empty if _read_lengths(w, False, False, False) or accept_word(w, _CENTER) else 0.0
    return PLAIN if accept(w, CLOSE_ROUND) else UNKNOWN


def _spread(w: Workspace, first: int, count: int) -> float:
    spread = 0.0
    for index in range(first, count, 2):
        spread = max(spread, abs(bounded(w.arguments[index]) - bounded(w.arguments[first])))
    return spread


def read_scale(w: Workspace, has_commas: bool) -> int:
    """`w.number` is the smaller of the first two factors."""
    kind, smallest = read_factor(w), abs(w.number)
    for index in range(2):
        if kind == PLAIN and (accept(w, COMMA) if has_commas else w.css.kind != END):
            kind = read_factor(w)
            smallest = smallest if index else min(smallest, abs(w.number))
    w.number = smallest
    return PLAIN if kind == PLAIN else UNKNOWN


def read_shift(w: Workspace, has_commas: bool) -> int:
    """Leaves how far right and down in `w.arguments`."""
    count = _read_lengths(w, False, has_commas, True)
    if count == 1:
        w.arguments[1] = 0.0
    return PIXELS if 1 <= count <= 3 and max(w.arguments[0], w.arguments[1]) < math.inf else UNKNOWN


def read_transform(w: Workspace) -> int:
    """Leaves the scale in `w.number`, and how far right and down in `w.arguments`."""
    scale, x, y, is_turned = 1.0, 0.0, 0.0, False
    while w.css.kind == FUNCTION:
        name, factor = w.css.name, 1.0
        advance(w)
        if name in (_SCALE, _SCALE_X, _SCALE_Y, _SCALE_3D) and read_scale(w, True) == PLAIN:
            factor = w.number
        elif (
            name in (_TRANSLATE, _TRANSLATE_X, _TRANSLATE_Y, _TRANSLATE_3D) and read_shift(w, True) == PIXELS
        ):
            x += 0.0 if name == _TRANSLATE_Y else scale * w.arguments[0]
            y += scale * w.arguments[0 if name == _TRANSLATE_Y else 1]
        elif name == _MATRIX and _read_lengths(w, True, True, False) == 6:
            factor = _matrix_scale(w)
            x, y = x + scale * bounded(w.arguments[4]), y + scale * bounded(w.arguments[5])
        elif name in (_ROTATE, _ROTATE_X, _ROTATE_Y) and w.css.kind == DIMENSION and w.css.name == _DEG:
            factor = 1.0 if name == _ROTATE else abs(math.cos(math.radians(w.css.number)))
            is_turned = True
            advance(w)
        else:
            return UNKNOWN
        if not accept(w, CLOSE_ROUND):
            return UNKNOWN
        scale = bounded(scale * factor)
    w.number, w.arguments[0], w.arguments[1] = scale, bounded(x), bounded(y)
    return UNKNOWN if is_turned and scale * MEDIUM >= SLIVER else PLAIN


def _matrix_scale(w: Workspace) -> float:
    terms = w.arguments
    return bounded(min(abs(terms[0]) + abs(terms[1]), abs(terms[2]) + abs(terms[3])))


def read_filter(w: Workspace) -> int:
    """`w.number` is the opacity, if that is all that it changes."""
    if w.css.name == _OPACITY and accept(w, FUNCTION) and read_factor(w) == PLAIN and accept(w, CLOSE_ROUND):
        return PLAIN if w.number >= 0 else INVALID
    return UNKNOWN
