"""Lengths and numbers. A reader takes one from `w.css`, puts it in `w.number` and returns its kind."""

from spamd.mail.html.characters import CLOSE_ROUND, COMMA, MINUS, PLUS, SLASH, STAR
from spamd.mail.html.css.properties import (
    AUTO,
    EMS,
    INVALID,
    IS_AUTO,
    PERCENT,
    PIXELS,
    PLAIN,
    ROOT_EMS,
    UNKNOWN,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
)
from spamd.mail.html.css.tokens import (
    DIMENSION,
    FUNCTION,
    IDENT,
    LARGEST,
    NUMBER,
    accept,
    advance,
    has_role,
    seek,
    skip_component,
)
from spamd.mail.html.names import define
from spamd.mail.html.workspace import Workspace

_UNITS = {
    PIXELS: {
        "px": 1, "pt": 96 / 72, "pc": 16, "in": 96, "cm": 96 / 2.54, "mm": 96 / 25.4, "q": 96 / 101.6,
        "vw vi vmax svw lvw dvw svi lvi dvi svmax lvmax dvmax cqw cqi cqmax": WINDOW_WIDTH / 100,
        "vh vb vmin svh lvh dvh svb lvb dvb svmin lvmin dvmin cqh cqb cqmin": WINDOW_HEIGHT / 100,
    },
    EMS: {"em ic": 1, "ex ch": 0.5, "cap": 0.7, "lh": 1.2},
    ROOT_EMS: {"rem ric": 1, "rex rch": 0.5, "rcap": 0.7, "rlh": 1.2},
    PERCENT: {"%": 0.01},
}  # fmt: skip
for _kind, _sizes in _UNITS.items():
    for _spellings, _size in _sizes.items():
        define(_spellings, unit=_kind, size=_size)
_CALC, _MIN, _MAX, _CLAMP = define("calc min max clamp")


def bounded(number: float) -> float:
    return max(-LARGEST, min(number, LARGEST))


def read_quantity(w: Workspace) -> int:
    """A bare number is `PLAIN`."""
    if w.css.kind == FUNCTION:
        return _math(w)
    return _simple_quantity(w)


def _simple_quantity(w: Workspace) -> int:
    token, unit = w.css, w.names[w.css.name]
    if token.kind == NUMBER:
        kind, w.number = PLAIN, token.number
    elif token.kind == DIMENSION and unit.unit:
        kind, w.number = unit.unit, token.number * unit.size
    else:
        return INVALID
    advance(w)
    return kind


def read_length(w: Workspace, may_lack_unit: bool) -> int:
    if has_role(w, IDENT, IS_AUTO):
        advance(w)
        return AUTO
    kind = read_quantity(w)
    if kind == PLAIN:
        return PIXELS if may_lack_unit or w.number == 0 else INVALID
    return kind


def read_factor(w: Workspace) -> int:
    kind = read_quantity(w)
    return PLAIN if kind in (PLAIN, PERCENT) else UNKNOWN if kind == UNKNOWN else INVALID


def _math(w: Workspace) -> int:
    """Works out calc(), min(), max() and clamp() of one unit and with no brackets inside."""
    function, start = w.css.name, w.css.start
    advance(w)
    kind, result, count = _sum(w), w.number, 1
    while kind != UNKNOWN and accept(w, COMMA):
        kind = kind if _sum(w) == kind else UNKNOWN
        count += 1
        is_ceiling = function == _MIN or (function == _CLAMP and count == 3)
        result = min(result, w.number) if is_ceiling else max(result, w.number)
    is_whole = (
        count == 1 if function == _CALC else count == 3 if function == _CLAMP else function in (_MIN, _MAX)
    )
    if kind != UNKNOWN and is_whole and accept(w, CLOSE_ROUND):
        w.number = result
        return kind
    seek(w, start, w.css.end)
    skip_component(w)
    return UNKNOWN


def _sum(w: Workspace) -> int:
    kind, total = _product(w), w.number
    while w.css.kind in (PLUS, MINUS) and w.css.follows_space:
        sign = 1 if w.css.kind == PLUS else -1
        advance(w)
        kind = kind if w.css.follows_space and _product(w) == kind else UNKNOWN
        total += sign * w.number
    w.number = bounded(total)
    return kind


def _product(w: Workspace) -> int:
    kind, product = _simple_quantity(w), w.number
    while kind != INVALID and w.css.kind in (STAR, SLASH):
        divides = w.css.kind == SLASH
        advance(w)
        other = _simple_quantity(w)
        if other == INVALID or (other != PLAIN and (divides or kind != PLAIN)) or (divides and w.number == 0):
            return UNKNOWN
        kind, product = max(kind, other), bounded(product / w.number if divides else product * w.number)
    w.number = product
    return UNKNOWN if kind == INVALID else kind
