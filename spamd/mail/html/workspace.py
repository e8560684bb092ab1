"""All the memory that reading a page needs, and so all of the limits.

There is one workspace, `w`, which every page uses in turn. Only the part that a page touches is ever
resident. Text is named by where it starts and ends in `w.data`, and nodes, names and rules by their
index, where 0 means none.
"""

from typing import Annotated

from spamd.mail.html.records import (
    Attribute,
    Byte,
    CssToken,
    Declaration,
    Expansion,
    Group,
    InlineStyle,
    Long,
    Name,
    Node,
    Open,
    Part,
    Rule,
    Skipped,
    Style,
    Token,
    Value,
    Variable,
    record,
)

SOURCE_BYTES = 8 * 2**20  # what follows is not read
TEXT_BYTES = 2**20  # of shown text, of hidden text, and of links
MAX_LINKS = 2000
MAX_NODES = MAX_ATTRIBUTES = 2**19  # past these, the rest of the text counts as shown
MAX_NAMES = 2**18
MAX_KEYS = 2**20  # uses of ids and classes
MAX_RULES = 2**17  # selectors that could match something, and that could change what is shown
MAX_PARTS = 2**18
MAX_DECLARATIONS = 2**19
MAX_VARIABLES = 2**14
MAX_STEPS = 24_000_000  # of matching and applying rules
MAX_DEPTH = 1024  # twice what browsers allow
MAX_FORMATTING = 4096
MAX_NESTING = 64  # of brackets, at-rules and variables

SCRATCH = SOURCE_BYTES + 64  # where a value is put together, after the source and some zeros
SCRATCH_END = SCRATCH + 2048
INLINE_STYLES = 256
SLOTS = 2 * MAX_NAMES


@record
class Text:
    size: int
    gap: int  # owed before the next character
    data: Annotated[list[Byte], TEXT_BYTES]


@record
class Link:
    node: int
    start: int  # of its shown text
    end: int


@record
class Workspace:
    seed: Long
    entity_seed: Long
    size: int
    is_quirky: bool
    is_cut_short: bool  # a limit was met
    steps: Long
    all_steps: Long
    max_steps: Long  # of those, for the work at hand
    classes: Annotated[list[Byte], 256]
    known_names: int
    keywords: int
    name_count: int

    token: Token
    node_count: int
    attribute_count: int
    key_count: int
    sheet_count: int
    address_count: int
    depth: int
    formatting_count: int
    form: int
    in_body: bool

    css: CssToken
    skipped: Skipped
    number: float  # of the value that was last read
    declaration_count: int
    sheet_declarations: int
    part_count: int
    rule_count: int
    variable_count: int
    layer_count: int
    has_content: bool
    has_animations: bool
    has_variables: bool
    has_loose_paint: bool
    colour_scheme: int  # the attribute that names it
    doubts_variables: bool
    doubts_group: bool
    lacks_keys: bool
    declared: Long  # a bit for each longhand that has a value
    values: Annotated[list[Value], 64]
    top_ranks: Annotated[list[Long], 64]  # for each longhand, of all rules
    has_lost_rules: bool
    arguments: Annotated[list[float], 16]
    brackets: Annotated[list[Byte], MAX_NESTING]
    groups: Annotated[list[Group], MAX_NESTING]
    expansions: Annotated[list[Expansion], MAX_NESTING]
    moved: Annotated[list[int], MAX_NESTING]

    link_count: int
    link_colour: Long
    body_colour: Long
    root_font_size: float
    pen: float  # how far the line has come, while that is left of the window
    flow: float  # how far down the page has come, at most

    styles: Annotated[list[Style], MAX_DEPTH + 2]
    inline_styles: Annotated[list[InlineStyle], INLINE_STYLES]
    formatting: Annotated[list[int], MAX_FORMATTING]
    links: Annotated[list[Link], MAX_LINKS + 1]
    variables: Annotated[list[Variable], MAX_VARIABLES]
    slots: Annotated[list[int], SLOTS]
    names: Annotated[list[Name], MAX_NAMES]
    nodes: Annotated[list[Node], MAX_NODES]
    open: Annotated[list[Open], MAX_NODES]
    sheets: Annotated[list[int], MAX_NODES]
    attributes: Annotated[list[Attribute], MAX_ATTRIBUTES]
    keys: Annotated[list[int], MAX_KEYS + MAX_NODES + 2]
    declarations: Annotated[list[Declaration], MAX_DECLARATIONS]
    parts: Annotated[list[Part], MAX_PARTS]
    rules: Annotated[list[Rule], MAX_RULES]
    shown: Text
    hidden: Text
    targets: Text
    addresses: Text
    markup: Text
    data: Annotated[list[Byte], SCRATCH_END + 64]
