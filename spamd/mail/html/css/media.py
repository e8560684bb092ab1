"""Conditions, judged for a desktop window in light mode with scripts off. A truth may be in doubt."""

from spamd.mail.html.characters import CLOSE_ROUND, COLON, COMMA, EQUALS, GREATER, LESS, OPEN_ROUND
from spamd.mail.html.css.lengths import read_length
from spamd.mail.html.css.properties import (
    EMS,
    MEDIUM,
    PIXELS,
    ROOT_EMS,
    UNKNOWN,
    WINDOW_HEIGHT,
    WINDOW_WIDTH,
    role,
)
from spamd.mail.html.css.tokens import (
    END,
    IDENT,
    accept,
    accept_word,
    advance,
    has_role,
    seek,
    skip_component,
    skip_to,
)
from spamd.mail.html.css.values import has_room, read_value
from spamd.mail.html.names import define
from spamd.mail.html.workspace import Workspace

NO, MAYBE, YES = range(3)  # so that `and` is the smaller, `or` the larger, and `not` what is left of YES
_NOT, _ONLY, _AND, _OR, _ALL, _SCREEN = define("not only and or all screen")
_IS_WIDTH = role("width min-width max-width device-width min-device-width max-device-width")
_IS_HEIGHT = role("height min-height max-height device-height min-device-height max-device-height")
_IS_LEAST = role("min-width min-device-width min-height min-device-height")
_IS_MOST = role("max-width max-device-width max-height max-device-height")
_SETTINGS = {
    "prefers-color-scheme": "light",
    "prefers-reduced-motion": "no-preference",
    "orientation": "landscape",
    "forced-colors scripting": "none",
}
_IS_SETTING = role(" ".join(_SETTINGS))
for _features, _value in _SETTINGS.items():
    define(_features, meaning=define(_value)[0])


def judge_media(w: Workspace, start: int, end: int) -> int:
    seek(w, start, end)
    truth = YES if w.css.kind == END else NO
    while w.css.kind != END:
        truth = max(truth, _query(w))
        seek(w, skip_to(w, w.css.start, end, COMMA, COMMA) + 1, end)
    return truth


def _query(w: Workspace) -> int:
    is_negated = accept_word(w, _NOT)
    accept_word(w, _ONLY)
    if w.css.kind == IDENT:
        truth = YES if w.css.name in (_ALL, _SCREEN) else NO
        advance(w)
        truth = min(truth, _conditions(w, False)) if accept_word(w, _AND) else truth
    else:
        truth = _conditions(w, False)
    if w.css.kind not in (COMMA, END):
        return NO
    return YES - truth if is_negated else truth


def judge_supports(w: Workspace, start: int, end: int) -> int:
    seek(w, start, end)
    truth = YES - _conditions(w, True) if accept_word(w, _NOT) else _conditions(w, True)
    return truth if w.css.kind == END else MAYBE


def _conditions(w: Workspace, are_declarations: bool) -> int:
    truth, is_and = YES, True
    while True:
        is_negated = accept_word(w, _NOT)
        one = _bracket(w, are_declarations)
        one = YES - one if is_negated else one
        truth = min(truth, one) if is_and else max(truth, one)
        is_and = w.css.name == _AND
        if not (accept_word(w, _AND) or accept_word(w, _OR)):
            return truth


def _bracket(w: Workspace, is_declaration: bool) -> int:
    if w.css.kind != OPEN_ROUND:
        skip_component(w)
        return MAYBE
    start, end = w.css.at, w.css.end
    close = skip_to(w, start, end, CLOSE_ROUND, CLOSE_ROUND)
    seek(w, start, close)
    truth = _is_supported(w) if is_declaration else _feature(w)
    seek(w, close + 1, end)
    return truth


def _is_supported(w: Workspace) -> int:
    name, first = w.css.name, w.declaration_count
    if not (accept(w, IDENT) and w.css.kind == COLON and w.names[name].grammar and has_room(w)):
        return MAYBE
    read_value(w, name, w.css.at, w.css.end)
    is_understood = w.declaration_count > first and w.declarations[first].kind != UNKNOWN
    w.declaration_count = first
    return YES if is_understood else MAYBE


def _feature(w: Workspace) -> int:
    feature = w.names[w.css.name]
    if has_role(w, IDENT, _IS_SETTING):
        advance(w)
        return MAYBE if not accept(w, COLON) else YES if w.css.name == feature.meaning else NO
    if not has_role(w, IDENT, _IS_WIDTH | _IS_HEIGHT):
        return MAYBE
    advance(w)
    sign = w.css.kind
    if not (accept(w, COLON) or accept(w, LESS) or accept(w, GREATER)):
        return MAYBE
    or_equal = sign == COLON or accept(w, EQUALS)
    kind = read_length(w, False)
    if kind not in (PIXELS, EMS, ROOT_EMS) or w.css.kind != END:
        return MAYBE
    excess = (WINDOW_WIDTH if feature.roles & _IS_WIDTH else WINDOW_HEIGHT) - w.number * (
        1.0 if kind == PIXELS else MEDIUM
    )
    if excess == 0:
        return YES if or_equal else NO
    if excess > 0:
        return YES if sign == GREATER or feature.roles & _IS_LEAST else NO
    return YES if sign == LESS or feature.roles & _IS_MOST else NO
