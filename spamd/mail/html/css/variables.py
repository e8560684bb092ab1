"""Custom properties. Those in force are a stack, and each name points at its innermost."""

from spamd.mail.html.characters import CLOSE_ROUND, COMMA, SPACE
from spamd.mail.html.css.declarations import VAR
from spamd.mail.html.css.properties import INHERIT, UNKNOWN, UNSET
from spamd.mail.html.css.tokens import END, FUNCTION, IDENT, advance, hash_name, seek, skip_to
from spamd.mail.html.css.values import has_room, read_value
from spamd.mail.html.names import look_up
from spamd.mail.html.records import Declaration, Value
from spamd.mail.html.workspace import MAX_NESTING, MAX_VARIABLES, SCRATCH, SCRATCH_END, Workspace

_IN_DOUBT, _UNDEFINED = -1, -2
_STEPS_PER_VALUE = 2**14


def offer_variable(w: Workspace, declaration: Declaration, rank: int, depth: int, is_sure: bool) -> None:
    name = w.names[declaration.name]
    variable = w.variables[name.variable]
    if not name.variable or variable.depth < depth:
        if w.variable_count == MAX_VARIABLES or not declaration.name:
            w.doubts_variables = w.is_cut_short = True
            return
        variable = w.variables[w.variable_count]
        variable.name, variable.outer = declaration.name, name.variable
        variable.depth, variable.rank = depth, 0
        name.variable = w.variable_count
        w.variable_count += 1
    if rank > variable.rank:
        variable.rank = rank
        variable.start, variable.end = declaration.start if is_sure else _IN_DOUBT, declaration.end


def drop_variables(w: Workspace, count: int) -> None:
    while w.variable_count > count:
        w.variable_count -= 1
        variable = w.variables[w.variable_count]
        w.names[variable.name].variable = variable.outer


def resolve(w: Workspace, value: Value, depth: int) -> None:
    """Reads a declaration that uses var(), now that its element is known."""
    declaration, first = w.declarations[value.declaration], w.declaration_count
    end = substitute(w, declaration.start, declaration.end, depth)
    value.kind = UNKNOWN if end == _IN_DOUBT or w.doubts_variables or not has_room(w) else UNSET
    if value.kind == UNSET and end != _UNDEFINED:
        read_value(w, declaration.name, SCRATCH, end)
    for index in range(first, w.declaration_count):
        found = w.declarations[index]
        if found.longhand == declaration.longhand:
            value.kind = UNKNOWN if found.kind in (UNSET, INHERIT) else found.kind
            value.number = found.number
    w.declaration_count = first


def substitute(w: Workspace, start: int, end: int, depth: int) -> int:
    """Writes the tokens at `SCRATCH`, with a space after each, and returns where they end."""
    token, written, level = w.css, SCRATCH, 0
    last_step = min(w.steps + _STEPS_PER_VALUE, w.max_steps)
    seek(w, start, end)
    while level or token.kind != END:
        w.steps += 4 + token.at - start
        start = token.at
        if w.steps > last_step or level == MAX_NESTING or written + token.at - token.start + 1 >= SCRATCH_END:
            return _IN_DOUBT
        if token.kind == END:
            level -= 1
            outer = w.expansions[level]
            start, end, depth = outer.at, outer.end, outer.depth
        elif token.kind == FUNCTION and token.name == VAR:
            close, outer = skip_to(w, token.at, end, CLOSE_ROUND, CLOSE_ROUND), w.expansions[level]
            w.steps += close - token.at
            outer.at, outer.end, outer.depth = min(close + 1, end), end, depth
            start, end, depth = _meaning(w, close, depth)
            if start < 0:
                return start if level == 0 and not w.has_animations else _IN_DOUBT
            level += 1
        else:
            for at in range(token.start, token.at):
                w.data[written] = w.data[at]
                written += 1
            w.data[written] = SPACE
            written += 1
        seek(w, start, end)
    return written


def _meaning(w: Workspace, close: int, depth: int) -> tuple[int, int, int]:
    """The text that a var() stands for, and the depth of the element at which that is to be read."""
    advance(w)
    if w.css.kind != IDENT:
        return _IN_DOUBT, 0, 0
    number = w.names[look_up(w, hash_name(w, w.seed, w.css.start, False))].variable
    while number and w.variables[number].depth > depth:
        number = w.variables[number].outer
        w.steps += 1
    if number:
        return w.variables[number].start, w.variables[number].end, w.variables[number].depth
    advance(w)
    return w.css.at if w.css.kind == COMMA else _UNDEFINED, close, depth
