"""CSS's tokenizer (CSS Syntax 4). `w.css` is the token at hand, and punctuation is its own kind."""

from spamd.mail.html.characters import (
    APOSTROPHE,
    AT,
    BACKSLASH,
    BANG,
    BLANK,
    CLOSE_CURLY,
    CLOSE_ROUND,
    CLOSE_SQUARE,
    CSS_SYNTAX,
    DIGIT,
    DOT,
    HASH,
    IN_CSS_NAME,
    LETTER_E,
    MINUS,
    NEWLINE,
    OPEN_CURLY,
    OPEN_ROUND,
    OPEN_SQUARE,
    PERCENT,
    PLUS,
    QUOTE,
    SLASH,
    STAR,
    ZERO,
    find,
    hex_digit,
    is_a,
    lower,
    put_character,
    skip,
    skip_until,
    within,
)
from spamd.mail.html.names import define, hash_text, look_up, mix, word_at
from spamd.mail.html.workspace import MAX_NESTING, SCRATCH_END, Workspace

END, IDENT, FUNCTION, AT_KEYWORD, HASH_NAME, STRING, NUMBER, DIMENSION, URL, BAD_STRING = range(256, 266)
LARGEST = 1e9
PERCENTAGE, _URL = define("% url")


def seek(w: Workspace, start: int, end: int) -> None:
    """Reads the first token of that text."""
    w.css.at, w.css.end = start, end
    advance(w)


def advance(w: Workspace) -> None:
    token, end = w.css, w.css.end
    at = token.start = _skip_space(w, token.at, end)
    byte, token.name = w.data[at], 0
    if at >= end:
        token.kind, token.at = END, end
    elif _starts_name(w, at):
        _identifier(w, at)
    elif _starts_number(w, at):
        _numeric(w, at)
    elif byte in (QUOTE, APOSTROPHE):
        token.at = _string_end(w, at, end)
        token.kind = BAD_STRING if token.at < end and w.data[token.at - 1] != byte else STRING
    elif byte in (HASH, AT) and at + 1 < end and (is_a(w, at + 1, IN_CSS_NAME) or _is_escape(w, at + 1)):
        token.kind = HASH_NAME if byte == HASH else AT_KEYWORD
        token.name = look_up(w, hash_name(w, w.seed, at + 1, True))
    else:
        token.kind, token.at = byte, at + 1


def accept(w: Workspace, kind: int) -> bool:
    """Moves on if the token is of that kind."""
    if w.css.kind != kind:
        return False
    advance(w)
    return True


def accept_word(w: Workspace, name: int) -> bool:
    return w.css.name == name and accept(w, IDENT)


def has_role(w: Workspace, kind: int, roles: int) -> bool:
    return w.css.kind == kind and w.names[w.css.name].roles & roles != 0


def skip_component(w: Workspace) -> None:
    """Moves past one token, or past a whole function or block."""
    kind = w.css.kind
    if kind in (FUNCTION, OPEN_ROUND, OPEN_SQUARE, OPEN_CURLY):
        close = CLOSE_ROUND if kind in (FUNCTION, OPEN_ROUND) else kind + 2
        w.css.at = skip_to(w, w.css.at, w.css.end, close, close) + 1
    advance(w)


def _skip_space(w: Workspace, at: int, end: int) -> int:
    w.css.follows_space = False
    while at < end:
        if is_a(w, at, BLANK):
            w.css.follows_space, at = True, at + 1
        elif w.data[at] == SLASH and w.data[at + 1] == STAR:
            at = _comment_end(w, at, end)
        else:
            break
    return at


def _comment_end(w: Workspace, at: int, end: int) -> int:
    at = find(w, SLASH, at + 3, end)
    while at < end and w.data[at - 1] != STAR:
        at = find(w, SLASH, at + 1, end)
    return min(at + 1, end)


def _is_newline(w: Workspace, at: int) -> bool:
    return w.data[at] == NEWLINE or 12 <= w.data[at] <= 13


def _string_end(w: Workspace, at: int, end: int) -> int:
    """A line end breaks a string off."""
    quote = w.data[at]
    at += 1
    while at < end and not _is_newline(w, at):
        if w.data[at] == quote:
            return at + 1
        at = read_escape(w, at, end)[1] if w.data[at] == BACKSLASH else at + 1
    return min(at, end)


def _is_escape(w: Workspace, at: int) -> bool:
    return w.data[at] == BACKSLASH and not _is_newline(w, at + 1)


def read_escape(w: Workspace, start: int, end: int) -> tuple[int, int]:
    """Puts its character at `SCRATCH_END`. Returns where that ends, and where the escape does."""
    at, code = start + 1, 0
    while at < min(end, start + 7) and hex_digit(w, at) >= 0:
        code, at = code * 16 + hex_digit(w, at), at + 1
    if at == start + 1:
        w.data[SCRATCH_END] = w.data[at]
        return SCRATCH_END + (not _is_newline(w, at)), min(at + 1, end)
    return put_character(w, SCRATCH_END, code), at + (at < end and is_a(w, at, BLANK))


def _starts_name(w: Workspace, at: int) -> bool:
    at += w.data[at] == MINUS
    return at < w.css.end and (
        w.classes[w.data[at]] & (IN_CSS_NAME | DIGIT) == IN_CSS_NAME or _is_escape(w, at)
    )


def hash_name(w: Workspace, hashed: int, at: int, ignores_case: bool) -> int:
    """Also makes the token end where the name does."""
    at, end = within(at, w.css.end)
    while at < end:
        if is_a(w, at, IN_CSS_NAME):
            hashed, at = mix(hashed, lower(w, at) if ignores_case else w.data[at]), at + 1
        elif _is_escape(w, at):
            written, at = read_escape(w, at, end)
            hashed = hash_text(w, hashed, SCRATCH_END, written, ignores_case)
        else:
            break
    w.css.at = at
    return hashed


def _identifier(w: Workspace, at: int) -> None:
    token = w.css
    token.kind, token.name = IDENT, look_up(w, hash_name(w, w.seed, at, True))
    if token.at < token.end and w.data[token.at] == OPEN_ROUND:
        token.kind, token.at = FUNCTION, token.at + 1
        if token.name == _URL and not _is_quoted(w, token.at, token.end):
            token.kind, token.at = URL, _url_end(w, token.at, token.end)


def _is_quoted(w: Workspace, at: int, end: int) -> bool:
    byte = w.data[skip(w, BLANK, at, end)]
    return byte in (QUOTE, APOSTROPHE)


def _url_end(w: Workspace, at: int, end: int) -> int:
    while at < end and w.data[at] != CLOSE_ROUND:
        at += 2 if w.data[at] == BACKSLASH else 1
    return min(at + 1, end)


def _is_sign(w: Workspace, at: int) -> bool:
    return w.data[at] == PLUS or w.data[at] == MINUS


def _starts_number(w: Workspace, at: int) -> bool:
    at += _is_sign(w, at)
    at += w.data[at] == DOT
    return at < w.css.end and is_a(w, at, DIGIT)


def _digits(w: Workspace, at: int) -> tuple[float, int]:
    number = 0.0
    while at < w.css.end and is_a(w, at, DIGIT):
        number, at = min(number * 10 + (w.data[at] - ZERO), LARGEST), at + 1
    return number, at


def _numeric(w: Workspace, start: int) -> None:
    token, end = w.css, w.css.end
    number, at = _digits(w, start + _is_sign(w, start))
    if at + 1 < end and w.data[at] == DOT and is_a(w, at + 1, DIGIT):
        unit, at = 0.1, at + 1
        while at < end and is_a(w, at, DIGIT):
            number, unit, at = number + unit * (w.data[at] - ZERO), unit / 10, at + 1
    digit = at + 1 + _is_sign(w, at + 1)
    if digit < end and lower(w, at) == LETTER_E and is_a(w, digit, DIGIT):
        exponent, after = _digits(w, digit)
        power = 10.0 ** min(exponent, 200.0)
        number, at = min(number / power if w.data[at + 1] == MINUS else number * power, LARGEST), after
    token.kind, token.number, token.at = NUMBER, -number if w.data[start] == MINUS else number, at
    if at < end and w.data[at] == PERCENT:
        token.kind, token.name, token.at = DIMENSION, PERCENTAGE, at + 1
    elif _starts_name(w, at):
        token.kind, token.name = DIMENSION, look_up(w, hash_name(w, w.seed, at, True))


def skip_to(w: Workspace, at: int, end: int, stop: int, other_stop: int) -> int:
    """Finds either outside all brackets, strings and comments, or else `end`. Fills `w.skipped`."""
    skipped, depth = w.skipped, 0
    skipped.bang = 0
    skipped.has_function = skipped.has_block = False
    while True:
        at = skip_until(w, CSS_SYNTAX, at, end)
        byte = w.data[at]
        if at >= end or (depth == 0 and byte in (stop, other_stop)):
            return min(at, end)
        if byte in (QUOTE, APOSTROPHE):
            at = _string_end(w, at, end)
        elif byte == SLASH and w.data[at + 1] == STAR:
            at = _comment_end(w, at, end)
        elif byte == OPEN_ROUND and _is_bare_url(w, at, end):
            at = _url_end(w, at, end)
        else:
            depth = _nest(w, at, depth)
            at += 2 if byte == BACKSLASH else 1


def _is_bare_url(w: Workspace, at: int, end: int) -> bool:
    if at < 4 or is_a(w, at - 4, IN_CSS_NAME):
        return False
    return word_at(w, at - 3, at) == _URL and not _is_quoted(w, at + 1, end)


def _nest(w: Workspace, at: int, depth: int) -> int:
    """A bracket closes only its own kind. Past `MAX_NESTING`, any does."""
    byte = w.data[at]
    if byte in (OPEN_ROUND, OPEN_SQUARE, OPEN_CURLY):
        w.skipped.has_function |= byte == OPEN_ROUND
        w.skipped.has_block |= byte == OPEN_CURLY
        if depth < MAX_NESTING:
            w.brackets[depth] = CLOSE_ROUND if byte == OPEN_ROUND else byte + 2
        return depth + 1
    if depth and byte in (CLOSE_ROUND, CLOSE_SQUARE, CLOSE_CURLY):
        return depth - (depth > MAX_NESTING or w.brackets[depth - 1] == byte)
    if byte == BANG and not depth:
        w.skipped.bang = at
    return depth
