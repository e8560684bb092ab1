"""The properties that bear on whether text is seen, and the words in their values."""

from itertools import count

from spamd.mail.html.names import define

WINDOW_WIDTH, WINDOW_HEIGHT, MEDIUM = 1280.0, 800.0, 16.0

# Longhands. Those of one shorthand are next to each other.
(
    DISPLAY, VISIBILITY, COLOR, FILL_COLOR, BACKGROUND_COLOR, BACKGROUND_IMAGE, FONT_SIZE, LINE_HEIGHT,
    WHITE_SPACE, TEXT_INDENT, TEXT_SHADOW, TEXT_STROKE, CONTENT, FLOAT, COLOR_SCHEME,
    BACKGROUND_CLIP, TEXT_ALIGN, DIRECTION,
    MARGIN_TOP, MARGIN_RIGHT, MARGIN_BOTTOM, MARGIN_LEFT,
    PADDING_TOP, PADDING_RIGHT, PADDING_BOTTOM, PADDING_LEFT, CLIP_MARGIN, BORDER,
    WIDTH, MAX_WIDTH, MIN_WIDTH, HEIGHT, MAX_HEIGHT, MIN_HEIGHT, FLEX, OVERFLOW_X, OVERFLOW_Y,
    POSITION, TOP, RIGHT, BOTTOM, LEFT,
    OPACITY, CLIP, CLIP_PATH, TRANSFORM_SCALE, TRANSFORM_X, TRANSFORM_Y, SCALE, TRANSLATE_X, TRANSLATE_Y,
    ZOOM, FILTER, BLEND_MODE, BACKDROP_FILTER, BOX_SHADOW, CONTENT_VISIBILITY, CONTAIN, ANIMATION,
    LONGHANDS,
) = range(60)  # fmt: skip
CUSTOM = LONGHANDS


def _bits(*longhands: int) -> int:
    return sum(1 << longhand for longhand in longhands)


# Groups of them in `w.declared`, so that an element that sets none is soon done with.
RARELY_SET = _bits(
    BACKGROUND_CLIP,
    DIRECTION,
    FILL_COLOR,
    VISIBILITY,
    WHITE_SPACE,
    TEXT_INDENT,
    TEXT_SHADOW,
    TEXT_STROKE,
    COLOR_SCHEME,
)
MARGINS = _bits(*range(MARGIN_TOP, MARGIN_LEFT + 1))
SPACING = _bits(*range(MARGIN_TOP, PADDING_LEFT + 1))
SIZES = _bits(*range(WIDTH, MIN_HEIGHT + 1))
MOVES = _bits(POSITION, TRANSFORM_X, TRANSLATE_X)
CLIPS = _bits(OVERFLOW_X, OVERFLOW_Y, CLIP, CLIP_PATH, CONTENT_VISIBILITY, CONTAIN)
EFFECTS = _bits(*range(OPACITY, LONGHANDS))

# Kinds of value. A colour, a keyword and a factor are all `PLAIN` numbers.
INVALID, UNSET, INITIAL, INHERIT, UNKNOWN, PENDING, PLAIN, AUTO, PIXELS, EMS, ROOT_EMS, PERCENT = range(12)

# Grammars of values.
(
    AS_KEYWORD, AS_DISPLAY, AS_COLOUR, AS_BACKGROUND, AS_PRESENCE, AS_FONT, AS_FONT_SIZE, AS_LINE_HEIGHT,
    AS_OFFSETS, AS_SIZES, AS_OVERFLOW, AS_FACTOR, AS_CLIP, AS_CLIP_PATH, AS_TRANSFORM, AS_SCALE, AS_TRANSLATE,
    AS_FILTER, AS_CONTENT, AS_SHADOW, AS_SCHEME, AS_ALL, AS_BORDER, AS_PAINTED_AREA,
) = range(1, 25)  # fmt: skip


def _property(spellings: str, grammar: int, first: int, longhands: int = 1) -> None:
    define(spellings, grammar=grammar, first_longhand=first, longhands=longhands)


def _sides(shorthand: str, prefix: str, grammar: int, top: int) -> None:
    _property(shorthand, grammar, top, 4)
    logical = ("block-start", "inline-end", "block-end", "inline-start")
    for offset, side in enumerate(("top", "right", "bottom", "left")):
        _property(f"{prefix}{side} {shorthand}-{logical[offset]}", grammar, top + offset)


_property("all", AS_ALL, 0, LONGHANDS)
_property("display", AS_DISPLAY, DISPLAY)
_property("visibility", AS_KEYWORD, VISIBILITY)
_property("color", AS_COLOUR, COLOR)
_property("-webkit-text-fill-color", AS_COLOUR, FILL_COLOR)
_property("background", AS_BACKGROUND, BACKGROUND_COLOR, 2)
_property("background-color", AS_COLOUR, BACKGROUND_COLOR)
_property("background-image", AS_PRESENCE, BACKGROUND_IMAGE)
_property("font", AS_FONT, FONT_SIZE, 2)
_property("font-size", AS_FONT_SIZE, FONT_SIZE)
_property("line-height", AS_LINE_HEIGHT, LINE_HEIGHT)
_property("white-space", AS_KEYWORD, WHITE_SPACE)
_property("text-indent", AS_OFFSETS, TEXT_INDENT)
_property("text-shadow", AS_PRESENCE, TEXT_SHADOW)
_property("-webkit-text-stroke -webkit-text-stroke-width", AS_PRESENCE, TEXT_STROKE)
_property("content", AS_CONTENT, CONTENT)
_property("background-clip -webkit-background-clip", AS_PAINTED_AREA, BACKGROUND_CLIP)
_property("text-align", AS_KEYWORD, TEXT_ALIGN)
_property("overflow-clip-margin", AS_PRESENCE, CLIP_MARGIN)
_property("direction writing-mode", AS_KEYWORD, DIRECTION)
_property("border border-width border-left border-left-width border-top border-top-width", AS_BORDER, BORDER)
_property("float", AS_KEYWORD, FLOAT)
_property("color-scheme", AS_SCHEME, COLOR_SCHEME)
_sides("margin", "margin-", AS_OFFSETS, MARGIN_TOP)
_sides("padding", "padding-", AS_SIZES, PADDING_TOP)
_sides("inset", "", AS_OFFSETS, TOP)
for _offset, _limit in enumerate(("", "max-", "min-")):
    _property(f"{_limit}width {_limit}inline-size", AS_SIZES, WIDTH + _offset)
    _property(f"{_limit}height {_limit}block-size", AS_SIZES, HEIGHT + _offset)
_property("overflow", AS_OVERFLOW, OVERFLOW_X, 2)
_property("overflow-x overflow-inline", AS_OVERFLOW, OVERFLOW_X)
_property("overflow-y overflow-block", AS_OVERFLOW, OVERFLOW_Y)
_property("flex flex-grow flex-basis -webkit-flex -webkit-box-flex", AS_PRESENCE, FLEX)
_property("position", AS_KEYWORD, POSITION)
_property("opacity -webkit-opacity", AS_FACTOR, OPACITY)
_property("clip", AS_CLIP, CLIP)
_property("clip-path -webkit-clip-path", AS_CLIP_PATH, CLIP_PATH)
_property("transform -webkit-transform", AS_TRANSFORM, TRANSFORM_SCALE, 3)
_property("scale", AS_SCALE, SCALE)
_property("translate", AS_TRANSLATE, TRANSLATE_X, 2)
_property("zoom", AS_FACTOR, ZOOM)
_property("filter -webkit-filter", AS_FILTER, FILTER)
_property("mix-blend-mode", AS_PRESENCE, BLEND_MODE)
_property("backdrop-filter", AS_PRESENCE, BACKDROP_FILTER)
_property("box-shadow -webkit-box-shadow", AS_SHADOW, BOX_SHADOW)
_property("content-visibility", AS_KEYWORD, CONTENT_VISIBILITY)
_property("contain", AS_KEYWORD, CONTAIN)
_property("animation animation-name -webkit-animation -webkit-animation-name", AS_PRESENCE, ANIMATION)


_FREE_BITS = count(FLOAT + 1)


def role(spellings: str) -> int:
    """Gives a bit that those words, and no others, have in their `roles`."""
    bit = 1 << next(_FREE_BITS)
    define(spellings, roles=bit)
    return bit


# The first bits are the longhands that take these keywords.
define("visible hidden collapse", roles=1 << VISIBILITY)
define("normal nowrap pre pre-wrap pre-line break-spaces wrap collapse preserve", roles=1 << WHITE_SPACE)
define("none left right inline-start inline-end", roles=1 << FLOAT)
KEYWORD_ROLES = 1 << VISIBILITY | 1 << WHITE_SPACE | 1 << FLOAT
IS_POSITION = role("static relative absolute fixed sticky")
IS_OVERFLOW = role("visible hidden clip scroll auto overlay")
IS_INLINE = role("inline ruby ruby-text math")
IS_INLINE_BOX = role(
    "inline-block inline-table inline-flex inline-grid -webkit-inline-box -webkit-inline-flex"
)
IS_FLEX = role(
    "flex grid inline-flex inline-grid -webkit-box -webkit-flex -webkit-inline-box -webkit-inline-flex"
)
IS_TABLE = role(
    "table inline-table table-row table-cell table-row-group table-header-group table-footer-group"
)
IS_DISPLAY = IS_INLINE | IS_INLINE_BOX | IS_FLEX | IS_TABLE
IS_DISPLAY |= role(
    "none contents block flow flow-root list-item table-caption table-column table-column-group"
)
IS_AUTO = role(
    """auto none normal min-content max-content fit-content stretch -webkit-fill-available
    -webkit-fit-content -webkit-min-content -webkit-max-content""",
)
BEFORE_FONT_SIZE = role(
    """normal italic oblique small-caps bold bolder lighter condensed expanded semi-condensed semi-expanded
    extra-condensed extra-expanded ultra-condensed ultra-expanded""",
)
IS_SYSTEM_FONT = role(
    """caption icon menu message-box small-caption status-bar -webkit-control -webkit-small-control
    -webkit-mini-control""",
)
IN_BACKGROUND = role(
    """none repeat repeat-x repeat-y no-repeat space round scroll fixed local left right top bottom center
    cover contain auto border-box padding-box content-box""",
)

NONE, HIDDEN, VISIBLE, COLLAPSE, NORMAL, NOWRAP, PRE = define(
    "none hidden visible collapse normal nowrap pre"
)
PRE_WRAP, PRE_LINE, BREAK_SPACES, PAINT, STRICT, CONTENT_WORD = define(
    "pre-wrap pre-line break-spaces paint strict content"
)
BLOCK, INLINE, INLINE_BLOCK, CONTENTS, TABLE, TABLE_CELL = define(
    "block inline inline-block contents table table-cell"
)
LEFT_WORD, CENTER, START, JUSTIFY, LTR, GRID = define("left center start justify ltr grid")
TABLE_COLUMN, TABLE_COLUMN_GROUP = define("table-column table-column-group")
STATIC, RELATIVE, ABSOLUTE, FIXED, CLIP_WORD, SCROLL = define("static relative absolute fixed clip scroll")
