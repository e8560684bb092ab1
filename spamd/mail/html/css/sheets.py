"""Style sheets to rules. Each is filed under a name that its element must have, so that few are ever tried.

A rule is dropped if it names something that the page lacks, or sets nothing that bears on what is seen.
So padding a sheet with such rules uses up no limit.
"""

from spamd.mail.html import tags
from spamd.mail.html.characters import (
    CLOSE_CURLY,
    COMMA,
    GREATER,
    LESS,
    MINUS,
    OPEN_CURLY,
    PLUS,
    SEMICOLON,
    TILDE,
)
from spamd.mail.html.css import properties as css
from spamd.mail.html.css.declarations import read_declarations
from spamd.mail.html.css.matching import index_elements
from spamd.mail.html.css.media import MAYBE, NO, YES, judge_media, judge_supports
from spamd.mail.html.css.selectors import (
    DESCENDANT,
    KEY,
    TOP_SPECIFICITY,
    has_room_for_selector,
    read_selector,
)
from spamd.mail.html.css.tokens import AT_KEYWORD, END, accept, advance, seek, skip_component, skip_to
from spamd.mail.html.names import define, word_at
from spamd.mail.html.nodes import attribute, attribute_word
from spamd.mail.html.records import Group, Rule
from spamd.mail.html.workspace import MAX_NESTING, MAX_RULES, Workspace

_MEDIA, _SUPPORTS, _LAYER, _CONTAINER, _SCOPE = define("media supports layer container scope")
_KEYFRAMES, _WEBKIT_KEYFRAMES, _PROPERTY = define("keyframes -webkit-keyframes property")
_NAMESPACE, _TEXT_CSS, _COMMENT_OPEN, _COMMENT_CLOSE = define("namespace text/css <!-- -->")
_MAX_NESTED_RULES = 4

# The origins of a declaration, from the weakest.
HINT, LAYERED, SHEET, INLINE, IMPORTANT_SHEET, IMPORTANT_LAYERED, IMPORTANT_INLINE = range(1, 8)
TOP_RANK = 8 << 48


def rank(origin: int, specificity: int, order: int) -> int:
    return origin << 48 | specificity << 24 | order


def rank_in_rule(w: Workspace, rule: Rule, index: int) -> int:
    if rule.is_for_first_line:  # which lies inside the element
        return TOP_RANK if css.COLOR <= w.declarations[index].longhand <= css.FONT_SIZE else 0
    if w.declarations[index].is_important:
        return rank(IMPORTANT_LAYERED if rule.is_layered else IMPORTANT_SHEET, rule.specificity, index)
    return rank(LAYERED if rule.is_layered else SHEET, rule.specificity, index)


def read_sheets(w: Workspace) -> None:
    w.rule_count = w.declaration_count = 1
    w.part_count = w.layer_count = 0
    w.has_content = w.has_animations = w.has_lost_rules = w.lacks_keys = False
    for longhand in range(css.LONGHANDS + 1):
        w.top_ranks[longhand] = 0
    if w.sheet_count:
        index_elements(w)
    for index in range(w.sheet_count):
        sheet = w.sheets[index]
        text, media = w.nodes[w.nodes[sheet].first], w.attributes[attribute(w, sheet, tags.MEDIA)]
        kind = w.attributes[attribute(w, sheet, tags.TYPE)]
        truth = judge_media(w, media.start, media.end)
        if (
            truth
            and not text.tag
            and (kind.start == kind.end or attribute_word(w, sheet, tags.TYPE) == _TEXT_CSS)
        ):
            is_optional = attribute(w, sheet, tags.TITLE) != 0
            w.groups[0].truth = min(truth, MAYBE) if is_optional or w.lacks_keys else truth
            _read_sheet(w, text.start, text.end)
    w.sheet_declarations = w.declaration_count


def _read_sheet(w: Workspace, at: int, end: int) -> None:
    depth = 0
    while at < end:
        seek(w, at, end)
        start, kind, group = w.css.start, w.css.kind, w.groups[depth]
        if kind == END:
            return
        if depth and kind == CLOSE_CURLY:
            at, depth = start + 1, depth - 1
        elif not depth and _markup_comment_end(w, start):
            at = _markup_comment_end(w, start)
        else:
            name, prelude = w.css.name, w.css.at
            brace = _prelude_end(w, start, end, kind == AT_KEYWORD or group.nesting > 0, depth > 0)
            at = brace + (w.data[brace] != CLOSE_CURLY)
            if kind == AT_KEYWORD and name == _NAMESPACE:
                group.truth = MAYBE
            if brace < end and w.data[brace] == OPEN_CURLY:
                inner = w.groups[min(depth + 1, MAX_NESTING - 1)]
                inner.truth, inner.is_layered, inner.nesting = group.truth, group.is_layered, group.nesting
                if kind == AT_KEYWORD:
                    at = _at_rule(w, inner, name, prelude, brace, end)
                else:
                    at = _style_rule(w, inner, start, brace, end)
                depth = min(depth + (inner.truth != NO), MAX_NESTING - 2)


def _markup_comment_end(w: Workspace, at: int) -> int:
    """A sheet may stand between `<!--` and `-->`."""
    if w.data[at] == LESS and word_at(w, at, at + 4) == _COMMENT_OPEN:
        return at + 4
    return at + 3 if w.data[at] == MINUS and word_at(w, at, at + 3) == _COMMENT_CLOSE else 0


def _prelude_end(w: Workspace, at: int, end: int, may_be_statement: bool, is_in_group: bool) -> int:
    if not may_be_statement and not is_in_group:
        return skip_to(w, at, end, OPEN_CURLY, OPEN_CURLY)
    if not may_be_statement:
        return skip_to(w, at, end, OPEN_CURLY, CLOSE_CURLY)
    seek(w, at, end)
    while w.css.kind not in (OPEN_CURLY, END):
        if w.css.kind == SEMICOLON or (is_in_group and w.css.kind == CLOSE_CURLY):
            break
        skip_component(w)
    return min(w.css.start, end)


def _at_rule(w: Workspace, group: Group, name: int, start: int, brace: int, end: int) -> int:
    """Returns where to go on: in its block if the group's truth is not NO, and otherwise after it."""
    truth = MAYBE if name in (_CONTAINER, _SCOPE) else NO
    w.has_animations |= name in (_KEYFRAMES, _WEBKIT_KEYFRAMES, _PROPERTY)
    if name == _MEDIA:
        truth = judge_media(w, start, brace)
    elif name == _SUPPORTS:
        truth = judge_supports(w, start, brace)
    elif name == _LAYER:  # the order of several is not worked out
        truth, group.is_layered = MAYBE if w.layer_count else YES, True
        w.layer_count += 1
    group.truth = min(group.truth, truth)
    if group.truth == NO:
        return skip_to(w, brace + 1, end, CLOSE_CURLY, CLOSE_CURLY) + 1
    if group.nesting:  # declarations in it belong to the rule around it
        group.nesting += 1
        return _style_rule(w, group, brace, brace, end)
    return brace + 1


def _style_rule(w: Workspace, group: Group, start: int, brace: int, end: int) -> int:
    """Returns where to go on, as `_at_rule` does. The rules nested in one are in doubt."""
    close = skip_to(w, brace + 1, end, CLOSE_CURLY, CLOSE_CURLY)
    has_block, first_rule, first_part = w.skipped.has_block, w.rule_count, w.part_count
    _read_selectors(w, group, start, brace)
    group.truth = NO
    if w.rule_count == first_rule:
        return close + 1
    first = w.declaration_count
    w.has_lost_rules |= not read_declarations(w, brace + 1, close, True)
    if w.declaration_count == first:
        w.rule_count, w.part_count = first_rule, first_part
    else:
        _note_top_ranks(w, first_rule, first)
    for number in range(first_rule, w.rule_count):
        _file(w, number, first)
    if has_block and group.nesting < _MAX_NESTED_RULES:
        group.truth, group.nesting = MAYBE, group.nesting + 1
        return brace + 1
    w.has_lost_rules |= has_block
    return close + 1


def _read_selectors(w: Workspace, group: Group, start: int, end: int) -> None:
    first_rule, first_part = w.rule_count, w.part_count
    w.doubts_group = False
    seek(w, start, end)
    while True:
        if w.rule_count == MAX_RULES or not has_room_for_selector(w):
            w.has_lost_rules = True
            return
        rule = w.rules[w.rule_count]
        rule.truth, rule.is_layered = group.truth, group.is_layered
        if group.nesting and w.css.kind in (GREATER, PLUS, TILDE):
            advance(w)
        if not read_selector(w, rule) and not (group.nesting and start == end):
            w.rule_count, w.part_count = first_rule, first_part
            return
        if group.truth == MAYBE and (group.nesting or group.is_layered):
            rule.specificity = TOP_SPECIFICITY
        if rule.truth == NO:
            w.part_count = rule.first_part
        else:
            w.rule_count += 1
        if not accept(w, COMMA):
            break
    for number in range(first_rule, w.rule_count if w.doubts_group else 0):
        w.rules[number].truth = MAYBE  # a browser that does not know one selector drops them all


def _note_top_ranks(w: Workspace, first_rule: int, first: int) -> None:
    strongest = w.rules[first_rule]
    for number in range(first_rule, w.rule_count):
        if w.rules[number].specificity > strongest.specificity:
            strongest = w.rules[number]
    for index in range(first, w.declaration_count):
        longhand = w.declarations[index].longhand
        w.top_ranks[longhand] = max(w.top_ranks[longhand], rank_in_rule(w, strongest, index))


def _file(w: Workspace, number: int, first: int) -> None:
    rule = w.rules[number]
    rule.first_declaration, rule.end_declaration = first, w.declaration_count
    name = w.names[rule.key]
    if name.rule and number == w.rule_count - 1 and _replaces(w, rule, w.rules[name.rule]):
        w.rules[name.rule].first_declaration, w.rules[name.rule].end_declaration = first, rule.end_declaration
        w.rule_count, w.part_count = number, rule.first_part
    else:
        rule.earlier, name.rule = name.rule, number


def _replaces(w: Workspace, rule: Rule, earlier: Rule) -> bool:
    """Whether it has the same selector and sets the same properties, so that the earlier one is of no use."""
    parts, count = rule.end_part - rule.first_part, rule.end_declaration - rule.first_declaration
    if (
        parts != earlier.end_part - earlier.first_part
        or count != earlier.end_declaration - earlier.first_declaration
    ):
        return False
    is_same = rule.truth == earlier.truth == YES and rule.is_layered == earlier.is_layered
    is_same = (
        is_same and rule.specificity == earlier.specificity and rule.pseudo_element == earlier.pseudo_element
    )
    for offset in range(parts):
        part, other = w.parts[rule.first_part + offset], w.parts[earlier.first_part + offset]
        is_plain = part.kind <= KEY or part.kind >= DESCENDANT
        is_same = is_same and is_plain and part.kind == other.kind and part.name == other.name
    for offset in range(count):
        new = w.declarations[rule.first_declaration + offset]
        old = w.declarations[earlier.first_declaration + offset]
        is_same = is_same and new.name == old.name and new.is_important == old.is_important
    return is_same
