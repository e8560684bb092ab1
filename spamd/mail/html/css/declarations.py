"""Lists of declarations: the block of a rule, or a `style` attribute."""

from spamd.mail.html.characters import CLOSE_CURLY, COLON, MINUS, OPEN_CURLY, SEMICOLON
from spamd.mail.html.css import properties as css
from spamd.mail.html.css.properties import (
    PENDING,
)
from spamd.mail.html.css.tokens import (
    END,
    FUNCTION,
    IDENT,
    accept_word,
    advance,
    hash_name,
    seek,
    skip_to,
)
from spamd.mail.html.css.values import add, add_all, has_room, read_value
from spamd.mail.html.names import define, intern
from spamd.mail.html.workspace import Workspace

VAR, _IMPORTANT = define("var important")


def read_declarations(w: Workspace, at: int, end: int, may_nest: bool) -> bool:
    """Passes over any nested rules. False if there was no room for all."""
    token = w.css
    while at < end and has_room(w):
        seek(w, at, end)
        name, start = token.name, token.start
        is_custom = token.kind == IDENT and w.data[start] == MINUS and w.data[start + 1] == MINUS
        if is_custom:
            name = intern(w, hash_name(w, w.seed, start, False))
        is_read = token.kind == IDENT and (is_custom or w.names[name].grammar != 0)
        if is_read:
            advance(w)
            is_read = token.kind == COLON
        value = token.at if is_read else start
        at = skip_to(w, value, end, SEMICOLON, OPEN_CURLY if may_nest and not is_custom else SEMICOLON)
        if at < end and w.data[at] == OPEN_CURLY:
            at = skip_to(w, at + 1, end, CLOSE_CURLY, CLOSE_CURLY)
        elif is_read:
            _declaration(w, name, value, at, is_custom)
        at += 1
    return at >= end


def _declaration(w: Workspace, name: int, start: int, end: int, is_custom: bool) -> None:
    first, bang, has_function = w.declaration_count, w.skipped.bang, w.skipped.has_function
    if bang:
        seek(w, bang + 1, end)
        if not accept_word(w, _IMPORTANT) or w.css.kind != END:
            return
        end = bang
    if is_custom:
        add(w, css.CUSTOM, PENDING, 0.0)
    elif has_function and _uses_variable(w, start, end):
        add_all(w, name, PENDING)
        w.has_content |= w.names[name].grammar == css.AS_CONTENT
    else:
        read_value(w, name, start, end)
    for index in range(first, w.declaration_count):
        declaration = w.declarations[index]
        declaration.name, declaration.start, declaration.end = name, start, end
        declaration.is_important = bang != 0


def _uses_variable(w: Workspace, start: int, end: int) -> bool:
    seek(w, start, end)
    while w.css.kind != END and not (w.css.kind == FUNCTION and w.css.name == VAR):
        advance(w)
    return w.css.kind != END
