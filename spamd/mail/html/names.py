"""Names as numbers: of tags, attributes, classes, properties, keywords and entities.

Modules `define` the ones that they know, and a page adds its own. A name is known by a hash of 62 bits
with a secret seed, so that a sender can neither make two names collide nor crowd the table.
"""

from spamd.mail.html.characters import lower
from spamd.mail.html.workspace import MAX_NAMES, SLOTS, Workspace

_MASK, _MULTIPLIER = 2**62 - 1, 0x1E3779B97F4A7C15
_BITS = ("traits", "roles")  # fields that add up, when a word is defined twice

VOCABULARY: dict[str, dict[str, float]] = {"": {}}
_NUMBERS = {"": 0}


def define(spellings: str, **fields: float) -> list[int]:
    """Gives each word's number, and sets those fields of its `Name`."""
    for spelling in spellings.split():
        _NUMBERS.setdefault(spelling, len(_NUMBERS))
        known = VOCABULARY.setdefault(spelling, {})
        known |= fields | {field: int(known.get(field, 0)) | int(fields.get(field, 0)) for field in _BITS}
    return [_NUMBERS[spelling] for spelling in spellings.split()]


def mix(hashed: int, byte: int) -> int:
    return ((hashed ^ (hashed >> 31) ^ byte) * _MULTIPLIER) & _MASK


def hash_text(w: Workspace, hashed: int, start: int, end: int, ignores_case: bool) -> int:
    for at in range(start, end):
        hashed = mix(hashed, lower(w, at) if ignores_case else w.data[at])
    return hashed


def _slot(w: Workspace, hashed: int) -> int:
    slot = (hashed >> 40) & (SLOTS - 1)
    while w.slots[slot] and w.names[w.slots[slot]].hash != hashed:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


def look_up(w: Workspace, hashed: int) -> int:
    return w.slots[_slot(w, hashed)]


def word_at(w: Workspace, start: int, end: int) -> int:
    return look_up(w, hash_text(w, w.seed, start, end, True))


def intern(w: Workspace, hashed: int) -> int:
    """Gives 0 if the name is new and the table is full."""
    slot = _slot(w, hashed)
    if not w.slots[slot] and w.name_count < MAX_NAMES:
        name = w.names[w.name_count]
        name.hash, name.slot, w.slots[slot] = hashed, slot, w.name_count
        w.name_count += 1
    return w.slots[slot]


def forget_names(w: Workspace) -> None:
    """Leaves the vocabulary as it was before the last page."""
    for number in range(w.keywords):
        _forget_uses(w, number)
    for number in range(w.known_names, w.name_count):
        _forget_uses(w, number)
        w.slots[w.names[number].slot] = 0
    w.name_count = w.known_names


def _forget_uses(w: Workspace, number: int) -> None:
    name = w.names[number]
    name.place = name.last_tag = name.rule = name.variable = 0


def learn_name(w: Workspace, spelling: bytes, first_hash: int) -> int:
    hashed = first_hash
    for byte in spelling:
        hashed = mix(hashed, byte)
    return intern(w, hashed)
