"""Colours, as numbers of the form 0xAARRGGBB."""

import webcolors

from spamd.mail.html.characters import (
    BACKSLASH,
    BLANK,
    CLOSE_ROUND,
    COMMA,
    HASH,
    SLASH,
    find,
    hex_digit,
    is_a,
    skip,
)
from spamd.mail.html.css.properties import INVALID, PLAIN, UNKNOWN, role
from spamd.mail.html.css.tokens import (
    DIMENSION,
    FUNCTION,
    HASH_NAME,
    IDENT,
    NUMBER,
    PERCENTAGE,
    accept,
    advance,
    has_role,
    seek,
    skip_component,
)
from spamd.mail.html.names import define, word_at
from spamd.mail.html.workspace import Workspace

UNKNOWN_COLOUR, CURRENT_COLOUR, TRANSPARENT = -1, -2, 0
BLACK, WHITE, BLUE, YELLOW = 0xFF000000, 0xFFFFFFFF, 0xFF0000EE, 0xFFFFFF00
_LEGACY_BYTES = 128

_NAMED = {name: BLACK | int(webcolors.name_to_hex(name)[1:], 16) for name in webcolors.names()} | {
    "rebeccapurple": 0xFF663399,
    "transparent": TRANSPARENT,
    "currentcolor": CURRENT_COLOUR,
    "canvas field window background menu infobackground appworkspace scrollbar": WHITE,
    "canvastext fieldtext windowtext menutext infotext captiontext buttontext marktext": BLACK,
    """accentcolor accentcolortext activetext buttonborder buttonface graytext highlight highlighttext
    linktext mark activecaption inactivecaption
    selecteditem selecteditemtext visitedtext activeborder inactiveborder inactivecaptiontext buttonhighlight
    buttonshadow threeddarkshadow threedface threedhighlight threedlightshadow threedshadow windowframe
    -webkit-link -webkit-activelink -webkit-focus-ring-color -webkit-text""": UNKNOWN_COLOUR,
}
for _spellings, _colour in _NAMED.items():
    define(_spellings, meaning=_colour)
_IS_COLOUR = role(" ".join(_NAMED))
_IS_SYSTEM_COLOUR = role(" ".join(names for names in _NAMED if " " in names) + " currentcolor")
_RGB, _RGBA, _HSL, _HSLA, _HWB = define("rgb rgba hsl hsla hwb")
_LAB, _LCH, _OKLAB, _OKLCH, _DEG = define("lab lch oklab oklch deg")


def read_colour(w: Workspace, may_lack_hash: bool) -> int:
    """Leaves it in `w.number`. A colour of a form that is not worked out is `UNKNOWN`."""
    token = w.css
    if token.kind == FUNCTION:
        return _function(w)
    if has_role(w, IDENT, _IS_COLOUR):
        colour = w.names[token.name].meaning
    elif token.kind == HASH_NAME or (may_lack_hash and token.kind in (IDENT, NUMBER, DIMENSION)):
        colour = _hexadecimal(w, token.start + (token.kind == HASH_NAME), token.at)
        is_odd = token.kind in (NUMBER, DIMENSION) and token.at - token.start != 6
        if is_odd or find(w, BACKSLASH, token.start, token.at) < token.at:
            colour = UNKNOWN_COLOUR
        elif colour < 0:
            return INVALID
    else:
        return INVALID
    w.number = colour
    advance(w)
    return PLAIN


def _hexadecimal(w: Workspace, start: int, end: int) -> int:
    count, colour = end - start, 0
    if count not in (3, 4, 6, 8):
        return UNKNOWN_COLOUR
    for at in range(start, end):
        digit = hex_digit(w, at)
        if digit < 0:
            return UNKNOWN_COLOUR
        colour = colour << 8 | digit * 17 if count < 6 else colour << 4 | digit
    return BLACK | colour if count in (3, 6) else (colour & 0xFF) << 24 | colour >> 8


def _function(w: Workspace) -> int:
    name, start, values = w.css.name, w.css.start, w.arguments
    is_rgb, is_ok = name in (_RGB, _RGBA), name in (_OKLAB, _OKLCH)
    advance(w)
    count = commas = percentages = 0
    values[3] = 1.0
    while count < 4 and (
        w.css.kind == NUMBER or (w.css.kind == DIMENSION and w.css.name in (PERCENTAGE, _DEG))
    ):
        is_percentage = w.css.name == PERCENTAGE
        whole = 100 if is_percentage else 1 if count == 3 or is_ok else 255 if is_rgb else 100
        values[count] = w.css.number / whole
        percentages += is_percentage and count < 3
        count += 1
        advance(w)
        commas += accept(w, COMMA)
        if count == 3 and not commas and not accept(w, SLASH):
            break
    is_regular = commas == 0 or (commas == count - 1 and percentages in ((0, 3) if is_rgb else (2, 2)))
    if count >= 3 and is_regular and _to_rgb(w, name) and accept(w, CLOSE_ROUND):
        w.number = _byte(values[3]) << 24 | _byte(values[0]) << 16 | _byte(values[1]) << 8 | _byte(values[2])
        return PLAIN
    seek(w, start, w.css.end)
    skip_component(w)
    return UNKNOWN


def _share(number: float) -> float:
    return max(0.0, min(number, 1.0))


def _byte(share: float) -> int:
    return int(_share(share) * 255 + 0.5)


def _to_rgb(w: Workspace, name: int) -> bool:
    """In place, in `w.arguments` (CSS Color 7.1 and 8.1). Of the perceptual spaces, only white and black."""
    values = w.arguments
    hue, second, third = values[0] * 100, _share(values[1]), _share(values[2])
    if name in (_LAB, _LCH, _OKLAB, _OKLCH):
        is_grey = values[1] == 0 and (values[2] == 0 or name in (_LCH, _OKLCH))
        values[1] = values[2] = values[0]
        return is_grey and not 0.05 < values[0] < 0.9
    if name not in (_HSL, _HSLA, _HWB):
        return name in (_RGB, _RGBA)
    for channel in range(3):
        turn = (12 - 4 * channel + hue / 30) % 12
        swing = max(-1.0, min(min(turn - 3, 9 - turn), 1.0))
        if name != _HWB:
            values[channel] = third - second * min(third, 1 - third) * swing
        elif second + third >= 1:
            values[channel] = second / (second + third)
        else:
            values[channel] = (1 - swing) / 2 * (1 - second - third) + second
    return True


def legacy_colour(w: Workspace, start: int, end: int) -> int:
    """An attribute's, which makes a colour of any text (HTML 2.3.6). `TRANSPARENT` stands for none."""
    start, end = skip(w, BLANK, start, end), min(end, start + 2 * _LEGACY_BYTES)
    while end > start and is_a(w, end - 1, BLANK):
        end -= 1
    if start >= end or end - start >= _LEGACY_BYTES:
        return TRANSPARENT if start >= end else UNKNOWN_COLOUR
    name = w.names[word_at(w, start, end)]
    if name.roles & _IS_COLOUR:
        return UNKNOWN_COLOUR if name.roles & _IS_SYSTEM_COLOUR else name.meaning
    if w.data[start] == HASH:
        start += 1
        if end - start == 3 and _hexadecimal(w, start, end) >= 0:
            return _hexadecimal(w, start, end)
    length = max((end - start + 2) // 3, 1)
    skipped = max(length - 8, 0)
    while length - skipped > 2 and not (
        _digit(w, start + skipped, end)
        or _digit(w, start + length + skipped, end)
        or _digit(w, start + 2 * length + skipped, end)
    ):
        skipped += 1
    colour = 0xFF
    for channel in range(3):
        at = start + channel * length + skipped
        colour = colour << 8 | (
            _digit(w, at, end) if length == 1 else _digit(w, at, end) * 16 + _digit(w, at + 1, end)
        )
    for at in range(start, end):
        if w.data[at] >= 0x80:  # browsers count such a character differently
            return UNKNOWN_COLOUR
    return colour


def _digit(w: Workspace, at: int, end: int) -> int:
    return max(hex_digit(w, at), 0) if at < end else 0


def alpha(colour: int) -> float:
    return (colour >> 24) / 255


def blend(colour: int, behind: int) -> int:
    """What is seen where one is painted on the other."""
    if colour < 0 or colour >= BLACK:
        return colour
    if behind < 0:
        return UNKNOWN_COLOUR
    seen = BLACK
    for shift in (0, 8, 16):
        above, below = colour >> shift & 0xFF, behind >> shift & 0xFF
        seen |= int(below + (above - below) * alpha(colour) + 0.5) << shift
    return seen


def contrast(colour: int, behind: int) -> float:
    """The largest difference in a channel, up to 255. What is unknown differs as much as it can."""
    if colour < 0 or behind < 0:
        return 255.0 if colour < 0 else 255 * alpha(colour)
    difference = 0
    for shift in (0, 8, 16):
        difference = max(difference, abs((colour >> shift & 0xFF) - (behind >> shift & 0xFF)))
    return difference * alpha(colour)
