"""Selectors, as runs of `w.parts` from left to right. One that is not understood may match, or may not."""

from spamd.mail.html.characters import (
    AMPERSAND,
    BACKSLASH,
    BAR,
    BLANK,
    CARET,
    CLOSE_ROUND,
    CLOSE_SQUARE,
    COLON,
    COMMA,
    DIGIT,
    DOLLAR,
    DOT,
    EQUALS,
    GREATER,
    HASH,
    LETTER_N,
    MINUS,
    OPEN_SQUARE,
    PLUS,
    STAR,
    TILDE,
    ZERO,
    find,
    is_a,
    lower,
    skip,
)
from spamd.mail.html.css.media import MAYBE, NO, YES
from spamd.mail.html.css.properties import role
from spamd.mail.html.css.tokens import (
    END,
    FUNCTION,
    HASH_NAME,
    IDENT,
    STRING,
    accept,
    accept_word,
    advance,
    has_role,
    hash_name,
    seek,
    skip_component,
    skip_to,
)
from spamd.mail.html.names import define, look_up, mix, word_at
from spamd.mail.html.records import Rule
from spamd.mail.html.workspace import MAX_PARTS, Workspace

# Kinds of part. A list stands before and after its members, with `OR` between them.
TYPE, KEY, ATTRIBUTE, STATE, NTH, ANY_OF, NONE_OF, OR, DESCENDANT, CHILD, NEXT, LATER = range(12)
_BY_ID, _BY_CLASS, _BY_TYPE = 1 << 16, 1 << 8, 1
TOP_SPECIFICITY = (1 << 24) - 1
_MAX_PARTS = 250  # of one selector

ROOT, EMPTY, LINK, ANY_LINK, CHECKED = define("root empty link any-link checked")
FIRST_CHILD, LAST_CHILD, ONLY_CHILD = define("first-child last-child only-child")
FIRST_OF_TYPE, LAST_OF_TYPE, ONLY_OF_TYPE = define("first-of-type last-of-type only-of-type")
NTH_CHILD, NTH_LAST_CHILD, NTH_OF_TYPE, NTH_LAST_OF_TYPE = define(
    "nth-child nth-last-child nth-of-type nth-last-of-type"
)
BEFORE, AFTER, _FIRST_LINE, _FIRST_LETTER = define("before after first-line first-letter")
_NOT, _IS, _WHERE, _ODD, _EVEN, _I = define("not is where odd even i")
_IS_STATE = role(
    """root empty link any-link checked first-child last-child only-child first-of-type last-of-type
    only-of-type
    hover active focus focus-within focus-visible visited target"""  # these last never hold
)
_MAY_HOLD = role(
    """not is where has lang dir scope defined enabled disabled read-only read-write required optional
    valid invalid in-range out-of-range default indeterminate placeholder-shown open host host-context
    window-inactive
    nth-child nth-last-child nth-of-type nth-last-of-type -webkit-any -webkit-any-link""",
)
_HAS_CASELESS_VALUE = role("align bgcolor color dir face lang media method rel target text type valign")


def key_seed(w: Workspace, mark: int) -> int:
    """An id or a class is named with its `#` or dot."""
    return mix(w.seed, mark)


def _add(w: Workspace, kind: int, name: int) -> None:
    part = w.parts[w.part_count]
    part.kind, part.name = kind, name
    w.part_count += 1


def has_room_for_selector(w: Workspace) -> bool:
    return w.part_count < MAX_PARTS - 2 * _MAX_PARTS


def _doubt(rule: Rule) -> None:
    rule.truth, rule.specificity = min(rule.truth, MAYBE), TOP_SPECIFICITY


def _count(rule: Rule, specificity: int) -> None:
    rule.specificity = min(rule.specificity + specificity, TOP_SPECIFICITY)


def read_selector(w: Workspace, rule: Rule) -> bool:
    """Reads up to a comma. False if it is invalid, which makes a browser drop the others of its group too.

    The rule's truth becomes NO if it names something that the page does not have.
    """
    rule.first_part, rule.specificity, rule.pseudo_element = w.part_count, 0, 0
    rule.is_for_first_line = False
    while True:
        rule.key, is_compound = 0, False
        while not (is_compound and w.css.follows_space) and _starts_simple(w, is_compound):
            if w.part_count - rule.first_part > _MAX_PARTS:
                w.part_count, rule.key = rule.first_part, 0
                _doubt(rule)
            if not _top_level_simple(w, rule):
                return False
            is_compound = True
        rule.end_part, sign = w.part_count, w.css.kind
        if not is_compound or sign in (COMMA, END):
            return is_compound
        if sign in (GREATER, PLUS, TILDE):
            advance(w)
        elif not w.css.follows_space:
            return False
        _add(
            w,
            CHILD if sign == GREATER else NEXT if sign == PLUS else LATER if sign == TILDE else DESCENDANT,
            0,
        )


def _starts_simple(w: Workspace, is_later: bool) -> bool:
    kind = w.css.kind
    return kind in (DOT, HASH_NAME, OPEN_SQUARE, COLON, AMPERSAND, BAR) or (
        not is_later and kind in (IDENT, STAR)
    )


def _top_level_simple(w: Workspace, rule: Rule) -> bool:
    first = w.part_count
    if w.css.kind == COLON:
        start = w.css.start
        advance(w)
        if w.css.kind == FUNCTION and w.css.name in (_NOT, _IS, _WHERE):
            _list(w, rule)
            return True
        seek(w, start, w.css.end)
    if not _simple(w, rule):
        return False
    part = w.parts[first]
    if w.part_count > first and part.kind <= ATTRIBUTE:
        rule.truth = rule.truth if part.name else NO
        rule.key = rule.key if part.kind == ATTRIBUTE else part.name
    return True


def _simple(w: Workspace, rule: Rule) -> bool:
    token, kind = w.css, w.css.kind
    if kind == OPEN_SQUARE:
        return _attribute(w, rule)
    if kind == COLON:
        return _pseudo(w, rule)
    if kind == DOT:
        advance(w)
        if token.kind != IDENT or token.follows_space:
            return False
        _add(w, KEY, look_up(w, hash_name(w, key_seed(w, DOT), token.start, w.is_quirky)))
        _count(rule, _BY_CLASS)
    elif kind == HASH_NAME:
        if is_a(w, token.start + 1, DIGIT):
            return False
        _add(w, KEY, look_up(w, hash_name(w, key_seed(w, HASH), token.start + 1, w.is_quirky)))
        _count(rule, _BY_ID)
    elif kind == IDENT:
        _add(w, TYPE, token.name)
        _count(rule, _BY_TYPE)
    elif kind != STAR:  # nesting, or a namespace
        _doubt(rule)
        if kind == BAR:
            advance(w)
    advance(w)
    return True


def _attribute(w: Workspace, rule: Rule) -> bool:
    token, part = w.css, w.parts[w.part_count]
    advance(w)
    _add(w, ATTRIBUTE, token.name)
    _count(rule, _BY_CLASS)
    part.operator = 0
    if not accept(w, IDENT):
        return False
    if token.kind in (EQUALS, TILDE, BAR, CARET, DOLLAR, STAR):
        part.operator = token.kind
        advance(w)
        if (part.operator != EQUALS and not accept(w, EQUALS)) or token.kind not in (IDENT, STRING):
            return False
        part.start, part.end = token.start + (token.kind == STRING), token.at - (token.kind == STRING)
        if find(w, BACKSLASH, part.start, part.end) < part.end:
            part.operator = 0
            _doubt(rule)
        advance(w)
        part.ignores_case = accept_word(w, _I) or w.names[part.name].roles & _HAS_CASELESS_VALUE != 0
    return accept(w, CLOSE_SQUARE)


def _pseudo(w: Workspace, rule: Rule) -> bool:
    token = w.css
    advance(w)
    is_element = accept(w, COLON)
    if token.kind not in (IDENT, FUNCTION) or token.follows_space:
        return False
    if token.name in (BEFORE, AFTER):
        rule.pseudo_element = token.name
        _count(rule, _BY_TYPE)
    elif token.name in (_FIRST_LINE, _FIRST_LETTER):
        _doubt(rule)
        rule.is_for_first_line = True
    elif is_element or not w.names[token.name].roles & (_IS_STATE | _MAY_HOLD):
        rule.truth = NO
        w.doubts_group = True
    elif has_role(w, IDENT, _IS_STATE):
        _add(w, STATE, token.name)
        _count(rule, _BY_CLASS)
    elif (
        token.kind == FUNCTION
        and token.name in (NTH_CHILD, NTH_LAST_CHILD, NTH_OF_TYPE, NTH_LAST_OF_TYPE)
        and _nth(w)
    ):
        _count(rule, _BY_CLASS)
    else:
        _doubt(rule)
        w.doubts_group = True
    skip_component(w)
    return True


def _list(w: Workspace, rule: Rule) -> None:
    """Of :not(), :is() or :where(), if its members have no combinators and no lists of their own."""
    name, start, first = w.css.name, w.css.start, w.part_count
    truth, before, most = rule.truth, rule.specificity, 0
    _add(w, NONE_OF if name == _NOT else ANY_OF, 0)
    advance(w)
    rule.truth, rule.specificity, is_later, is_understood = YES, 0, False, True
    while is_understood and w.css.kind != CLOSE_ROUND:
        if is_later and accept(w, COMMA):
            _add(w, OR, 0)
            rule.specificity, is_later = 0, False
        has_room = w.part_count - rule.first_part < _MAX_PARTS
        is_next = _starts_simple(w, is_later) and not (is_later and w.css.follows_space)
        is_understood = has_room and is_next and _simple(w, rule)
        most, is_later = max(most, rule.specificity), True
    is_understood = is_understood and is_later and rule.truth == YES
    rule.truth, rule.specificity = truth, before
    if is_understood:
        _add(w, w.parts[first].kind, 0)
        w.parts[w.part_count - 1].start = first
        _count(rule, 0 if name == _WHERE else most)
    else:
        w.part_count = first
        _doubt(rule)
    seek(w, start, w.css.end)
    skip_component(w)


def _nth(w: Workspace) -> bool:
    """Reads An+B, without moving on."""
    end = skip_to(w, w.css.at, w.css.end, CLOSE_ROUND, CLOSE_ROUND)
    at = skip(w, BLANK, w.css.at, end)
    word = word_at(w, at, end)
    if word in (_ODD, _EVEN):
        step, offset, at = 2, int(word == _ODD), end
    else:
        step = 0
        offset, at = _signed(w, at, end)
        if at < end and lower(w, at) == LETTER_N:
            step, offset, at = offset, 0, skip(w, BLANK, at + 1, end)
            if at < end and (w.data[at] == PLUS or w.data[at] == MINUS):
                offset, at = _signed(w, at, end)
    if at < end or not (is_a(w, end - 1, DIGIT | BLANK) or step):
        return False
    part = w.parts[w.part_count]
    part.start, part.end = step, offset
    _add(w, NTH, w.css.name)
    return True


def _signed(w: Workspace, at: int, end: int) -> tuple[int, int]:
    """A sign alone is one."""
    sign = -1 if w.data[at] == MINUS else 1
    at = first = skip(w, BLANK, at + (sign < 0 or w.data[at] == PLUS), end)
    number = 0
    while at < end and is_a(w, at, DIGIT):
        number, at = min(number * 10 + w.data[at] - ZERO, 10**6), at + 1
    return sign * (number if at > first else 1), skip(w, BLANK, at, end)
