"""A property's value, as declarations of its longhands. One that a browser drops is dropped."""

from spamd.mail.html.characters import COMMA, SLASH
from spamd.mail.html.css import properties as css
from spamd.mail.html.css.colours import read_colour
from spamd.mail.html.css.effects import (
    read_clip,
    read_clip_path,
    read_filter,
    read_scale,
    read_shift,
    read_transform,
)
from spamd.mail.html.css.lengths import read_factor, read_length, read_quantity
from spamd.mail.html.css.properties import (
    AUTO,
    EMS,
    INHERIT,
    INITIAL,
    INVALID,
    PIXELS,
    PLAIN,
    UNKNOWN,
    UNSET,
)
from spamd.mail.html.css.tokens import (
    DIMENSION,
    END,
    FUNCTION,
    IDENT,
    NUMBER,
    STRING,
    URL,
    accept,
    accept_word,
    advance,
    has_role,
    seek,
    skip_component,
)
from spamd.mail.html.names import define
from spamd.mail.html.workspace import MAX_DECLARATIONS, Workspace

_INSET, _DARK, _LIGHT = define("inset dark light")
_LARGER, _SMALLER, _TEXT = define("larger smaller text")
_WIDEST_BORDER = 40
_GENERAL = {"inherit": INHERIT, "initial": INITIAL, "unset": UNSET, "revert revert-layer": UNKNOWN}
_SUITS_ANY = css.role(" ".join(_GENERAL))
for _spellings, _kind in _GENERAL.items():
    define(_spellings, meaning=_kind)
_IS_FONT_SIZE = css.role(
    "xx-small x-small small medium large x-large xx-large xxx-large -webkit-xxx-large math"
)


def add(w: Workspace, longhand: int, kind: int, number: float) -> None:
    declaration = w.declarations[w.declaration_count]
    declaration.longhand, declaration.kind, declaration.number = longhand, kind, number
    w.declaration_count += 1


def add_all(w: Workspace, name: int, kind: int) -> None:
    first = w.names[name].first_longhand
    for longhand in range(first, first + w.names[name].longhands):
        add(w, longhand, kind, w.number)


def has_room(w: Workspace) -> bool:
    return w.declaration_count < MAX_DECLARATIONS - 4 * css.LONGHANDS


def read_value(w: Workspace, name: int, start: int, end: int) -> None:
    """Adds a declaration for each of the property's longhands, or none if the value is invalid."""
    first = w.declaration_count
    seek(w, start, end)
    word = w.css.name
    if w.css.kind == END:
        return
    if has_role(w, IDENT, _SUITS_ANY):
        advance(w)
        kind = w.names[word].meaning
    else:
        kind = _read_by_grammar(w, name)
    if kind == INVALID or (kind != UNKNOWN and w.css.kind != END):
        w.declaration_count = first
    elif kind == UNKNOWN or w.declaration_count == first:
        w.declaration_count = first
        add_all(w, name, kind)


def _read_by_grammar(w: Workspace, name: int) -> int:
    """A reader either adds its longhands, or leaves the one value of them all in `w.number`."""
    grammar, longhand, count = w.names[name].grammar, w.names[name].first_longhand, w.names[name].longhands
    if grammar in (css.AS_OFFSETS, css.AS_SIZES):
        return _sides(w, longhand, count, grammar == css.AS_OFFSETS)
    if grammar == css.AS_COLOUR:
        return read_colour(w, w.is_quirky and longhand != css.FILL_COLOR)
    if grammar == css.AS_FONT_SIZE:
        return _font_size(w, w.is_quirky)
    if grammar == css.AS_LINE_HEIGHT:
        return _line_height(w)
    if grammar == css.AS_FONT:
        return _font(w)
    if grammar == css.AS_BACKGROUND:
        return _background(w)
    if grammar == css.AS_DISPLAY:
        return _display(w)
    if grammar == css.AS_KEYWORD:
        return _keyword(w, longhand)
    if grammar == css.AS_OVERFLOW:
        return _overflow(w, longhand, count)
    if grammar == css.AS_ALL:
        return INVALID
    if has_role(w, IDENT, css.IS_AUTO) and longhand != css.OPACITY:
        advance(w)
        return INITIAL if w.css.kind == END else UNKNOWN
    return _effect(w, grammar)


def _effect(w: Workspace, grammar: int) -> int:
    if grammar == css.AS_FACTOR:
        return read_factor(w)
    if grammar == css.AS_CLIP:
        return read_clip(w)
    if grammar == css.AS_CLIP_PATH:
        return read_clip_path(w)
    if grammar == css.AS_SCALE:
        return read_scale(w, False)
    if grammar == css.AS_FILTER:
        return read_filter(w)
    if grammar == css.AS_TRANSFORM and read_transform(w) == PLAIN:
        add(w, css.TRANSFORM_SCALE, PLAIN, w.number)
        return _add_shift(w, css.TRANSFORM_X)
    if grammar == css.AS_TRANSLATE and read_shift(w, False) == PIXELS:
        return _add_shift(w, css.TRANSLATE_X)
    if grammar == css.AS_SHADOW:
        return UNKNOWN if _mentions(w, _INSET, 0) else INITIAL
    if grammar == css.AS_SCHEME:
        return PLAIN if is_only_dark(w) else INITIAL
    if grammar == css.AS_PAINTED_AREA:
        return UNKNOWN if _mentions(w, _TEXT, 0) else INITIAL
    if grammar == css.AS_BORDER:
        return _border(w)
    w.has_content |= grammar == css.AS_CONTENT
    return UNKNOWN


def _add_shift(w: Workspace, longhand: int) -> int:
    add(w, longhand, PIXELS, w.arguments[0])
    add(w, longhand + 1, PIXELS, w.arguments[1])
    return PLAIN


def _border(w: Workspace) -> int:
    """Only one that is wide enough to push text back into the window is of interest."""
    while w.css.kind != END:
        if w.css.kind in (NUMBER, DIMENSION) and w.css.number > _WIDEST_BORDER:
            return UNKNOWN
        skip_component(w)
    return INITIAL


def is_only_dark(w: Workspace) -> bool:
    return _mentions(w, _DARK, _LIGHT)


def _mentions(w: Workspace, word: int, but_not: int) -> bool:
    is_found = is_ruled_out = False
    while w.css.kind != END:
        is_found |= w.css.name == word
        is_ruled_out |= but_not != 0 and w.css.name == but_not
        advance(w)
    return is_found and not is_ruled_out


def _word(w: Workspace, roles: int) -> int:
    if not has_role(w, IDENT, roles):
        return UNKNOWN if w.css.kind == FUNCTION else INVALID
    w.number = w.css.name
    advance(w)
    return PLAIN


def _keyword(w: Workspace, longhand: int) -> int:
    roles = css.IS_POSITION if longhand == css.POSITION else 1 << longhand & css.KEYWORD_ROLES
    if roles:
        return _word(w, roles)
    w.number = w.css.name
    return PLAIN if accept(w, IDENT) and w.css.kind == END else UNKNOWN


def _display(w: Workspace) -> int:
    kind = _word(w, css.IS_DISPLAY)
    return UNKNOWN if w.number != css.NONE and has_role(w, IDENT, css.IS_DISPLAY) else kind


def _overflow(w: Workspace, longhand: int, count: int) -> int:
    kind = _word(w, css.IS_OVERFLOW)
    if kind == PLAIN and count == 2 and w.css.kind != END:
        add(w, longhand, PLAIN, w.number)
        kind = _word(w, css.IS_OVERFLOW)
        add(w, longhand + 1, PLAIN, w.number)
    return kind


def _sides(w: Workspace, top: int, count: int, may_be_negative: bool) -> int:
    """One length, or up to four for the top, right, bottom and left."""
    first = w.declaration_count
    for side in range(count):
        if w.css.kind == END:
            like = w.declarations[first + (side == 3)]
            add(w, top + side, like.kind, like.number)
            continue
        kind = read_length(w, w.is_quirky)
        if kind == INVALID or (kind >= PIXELS and w.number < 0 and not may_be_negative):
            return INVALID
        add(w, top + side, kind, w.number)
    return PLAIN


def _font_size(w: Workspace, may_lack_unit: bool) -> int:
    if has_role(w, IDENT, _IS_FONT_SIZE):
        w.number = css.MEDIUM
        advance(w)
        return PIXELS
    w.number = 1.2 if w.css.name == _LARGER else 1 / 1.2
    if accept_word(w, _LARGER) or accept_word(w, _SMALLER):
        return EMS
    kind = read_length(w, may_lack_unit)
    return INVALID if kind == AUTO or (kind != UNKNOWN and w.number < 0) else kind


def _line_height(w: Workspace) -> int:
    if accept_word(w, css.NORMAL):
        return INITIAL
    kind = read_quantity(w)
    return INVALID if kind != UNKNOWN and w.number < 0 else EMS if kind == PLAIN else kind


def _font(w: Workspace) -> int:
    if has_role(w, IDENT, css.IS_SYSTEM_FONT):
        return UNKNOWN
    while has_role(w, IDENT, css.BEFORE_FONT_SIZE) or (w.css.kind == NUMBER and 1 <= w.css.number <= 1000):
        advance(w)
    if w.css.kind == DIMENSION and not w.names[w.css.name].unit:  # the angle of `oblique`
        return UNKNOWN
    size = _font_size(w, False)
    add(w, css.FONT_SIZE, size, w.number)
    height = _line_height(w) if accept(w, SLASH) else INITIAL
    add(w, css.LINE_HEIGHT, height, w.number)
    if size == INVALID or height == INVALID:
        return INVALID
    while accept(w, STRING) or accept(w, IDENT):
        while w.css.kind == IDENT:
            advance(w)
        if not accept(w, COMMA):
            return PLAIN
    return INVALID


def _background(w: Workspace) -> int:
    colour, colour_kind = 0.0, INITIAL
    while w.css.kind != END:
        if has_role(w, IDENT, css.IN_BACKGROUND) or w.css.kind in (NUMBER, DIMENSION, SLASH):
            advance(w)
            continue
        if w.css.kind in (URL, COMMA) or colour_kind == PLAIN:
            return UNKNOWN
        colour_kind = read_colour(w, False)
        if colour_kind != PLAIN:
            return UNKNOWN
        colour = w.number
    add(w, css.BACKGROUND_COLOR, colour_kind, colour)
    add(w, css.BACKGROUND_IMAGE, INITIAL, 0.0)
    return PLAIN
