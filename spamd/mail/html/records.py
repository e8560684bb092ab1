"""Records of fixed size, which Python and compiled code both read by the names of their fields.

An index past the end of an array raises IndexError in both.
"""

import ctypes
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin

Byte = Annotated[int, ctypes.c_uint8]
Long = Annotated[int, ctypes.c_int64]

Fields = TypeVar("Fields")
_PLAIN = {int: ctypes.c_int32, float: ctypes.c_double, bool: ctypes.c_bool}


def record(declared: type[Fields]) -> type[Fields]:
    """Makes a C structure of a class's annotations. `Annotated[list[Item], 8]` is an array of eight."""
    fields = [(name, _c_type(annotation)) for name, annotation in declared.__annotations__.items()]
    return cast(type[Fields], type(declared.__name__, (ctypes.Structure,), {"_fields_": fields}))


def _c_type(annotation: Any) -> Any:
    if get_origin(annotation) is not Annotated:
        return _PLAIN.get(annotation, annotation)
    inner, detail = get_args(annotation)
    return _c_type(get_args(inner)[0]) * detail if get_origin(inner) is list else detail


@record
class Name:
    hash: Long
    meaning: Long  # of a colour, an entity or a keyword
    size: float  # of a unit
    traits: int  # of a tag
    roles: Long  # in a style sheet
    unit: Byte  # the kind of length
    grammar: Byte  # of a property, with the longhands that it sets
    first_longhand: Byte
    longhands: Byte
    slot: int
    # The rest hold for one page.
    place: int  # of the innermost open element of this name
    last_tag: int  # where the last tag with this attribute starts
    rule: int  # the last that is filed under this name
    variable: int


@record
class Token:
    kind: int
    name: int
    start: int
    end: int
    first_attribute: int
    closes_itself: bool
    is_blank: bool


@record
class Attribute:
    name: int
    start: int
    end: int
    has_entity: bool


@record
class Node:
    tag: int  # 0 for text
    start: int  # of its text, or of its attributes
    end: int
    parent: int
    first: int
    last: int
    previous: int
    next: int
    place: int  # among the open elements
    first_key: int  # of its id and classes, which end at a 0
    position: int  # among the elements of its parent, from 1
    weight: int  # bytes of text in it
    is_foreign: bool  # SVG or MathML
    is_doubtful: bool  # a limit was met, so it may lack styles that a browser gives it


@record
class Open:
    """An open element, with the places of the nearest ones that end a search down the stack."""

    node: int
    same_name: int
    scope: int
    special: int
    list_item_scope: int


@record
class CssToken:
    kind: int
    name: int
    number: float
    start: int
    at: int  # where it ends
    end: int  # where the text being read ends
    follows_space: bool


@record
class Skipped:
    """What `skip_to` passed on its way."""

    bang: int
    has_function: bool
    has_block: bool


@record
class Declaration:
    number: float
    name: int  # of the property as it was written
    start: int
    end: int
    longhand: Byte
    kind: Byte
    is_important: bool


@record
class Part:
    """A simple selector or a combinator."""

    kind: Byte
    operator: Byte
    ignores_case: bool
    name: int
    start: int  # of an attribute's value; or the A and B of An+B; or the first part of a list
    end: int


@record
class Rule:
    first_part: int
    end_part: int
    first_declaration: int
    end_declaration: int
    specificity: int
    key: int
    earlier: int  # under the same key
    pseudo_element: int
    truth: Byte
    is_layered: bool
    is_for_first_line: bool


@record
class InlineStyle:
    """A `style` attribute that was read. Mail repeats them, and comparing is faster than reading."""

    start: int
    end: int
    first_declaration: int
    end_declaration: int


@record
class Group:
    """An at-rule, or a rule with others nested in it."""

    truth: int
    is_layered: bool
    nesting: int


@record
class Value:
    rank: Long
    number: float
    kind: int
    declaration: int


@record
class Variable:
    rank: Long
    name: int
    start: int
    end: int
    depth: int
    outer: int


@record
class Expansion:
    """Where to go on after a variable's value."""

    at: int
    end: int
    depth: int


@record
class Style:
    """What an element passes on to its text and its children."""

    colour: Long
    fill: Long
    background: Long
    opacity: float
    font_size: float
    line_height: float
    scale: float
    indent: float
    x: float  # how far it was moved
    y: float
    stretch: float  # how far its left side alone was moved
    anchor_x: float  # the same for the box that absolute positions are counted from
    anchor_y: float
    slack: float  # how far to the right it may have been before it was moved
    width: float  # of the nearest box that has one
    display: int
    gap: int  # what parts it from its neighbours
    link: int
    only_child: int  # that is shown: -1 for none, and 0 for all
    variables: int
    is_gone: bool  # it has no box
    is_erased: bool  # nothing in it can be seen, whatever its children say
    is_invisible: bool
    is_clipped: bool
    is_anchor_clipped: bool
    has_anchor: bool
    is_on_paint: bool
    is_inline_paint: bool  # which is not painted behind the blocks in it
    is_outlined: bool
    is_filtered: bool
    has_no_height: bool  # it clips, and its own lines are flat
    keeps_right: bool
    is_loose: bool  # it was moved, and may lie under other text
    has_one_line: bool
    keeps_lines: bool
